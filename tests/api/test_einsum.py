"""einsum against NumPy."""

import numpy as np
import pytest
from support import assert_same

import array_api_gpu as xp


def operands(rng, device, shapes, dtype="float32"):
    arrays = [rng.integers(-3, 4, shape).astype(dtype) for shape in shapes]
    return arrays, [xp.asarray(a, device=device) for a in arrays]


@pytest.mark.parametrize(
    "subscripts, shapes",
    [
        ("ij,jk->ik", [(3, 4), (4, 5)]),
        ("ba, aC", [(3, 4), (4, 5)]),
        ("ii", [(4, 4)]),
        ("iji->ji", [(3, 2, 3)]),
        ("ij->", [(3, 4)]),
        ("i,j", [(3,), (4,)]),
        (",->", [(), ()]),
        ("ij,ij->j", [(6, 4), (6, 4)]),
        ("ij,kl->ki", [(3, 4), (5, 6)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j,j->...i", [(3, 2, 5, 4), (4,)]),
        ("...i->i", [(3,)]),
        ("ij,ij->ij", [(3, 1), (1, 4)]),
        ("ij,jk->ik", [(3, 1), (4, 5)]),
        ("ij,jk->ki", [(1, 4), (4, 1)]),
        ("ij,jk->ik", [(3, 0), (0, 5)]),
        ("ij,jk,kl->li", [(0, 3), (3, 5), (5, 2)]),
        ("i,i,i->", [(5,), (5,), (5,)]),
        ("ab,bc,cd,da,e->ea", [(2, 3), (3, 4), (4, 5), (5, 2), (3,)]),
    ],
)
def test_subscripts(device, rng, subscripts, shapes):
    arrays, xs = operands(rng, device, shapes)
    assert_same(xp.einsum(subscripts, *xs), np.einsum(subscripts, *arrays))


def test_random_contractions(rng):
    """The arrangement of axes is the same on every device, so the fastest one checks it."""
    for _ in range(300):
        sizes = dict(zip("abcde", rng.choice([1, 2, 3, 33], 5, p=[0.2, 0.3, 0.3, 0.2]).tolist()))
        terms = ["".join(rng.choice([*sizes], rng.integers(4))) for _ in range(rng.integers(1, 4))]
        used = sorted(set("".join(terms)))
        output = "".join(rng.permutation(used)[: rng.integers(min(len(used), 4) + 1)])
        subscripts = f"{','.join(terms)}->{output}"
        shapes = [[sizes[letter] for letter in term] for term in terms]
        arrays, xs = operands(rng, "cpu", shapes, "int64")
        assert_same(xp.einsum(subscripts, *xs), np.einsum(subscripts, *arrays, optimize=True))


def test_sublists(device, rng):
    (a, b), (x, y) = operands(rng, device, [(2, 3, 4), (4, 5)])
    for output in [], [[30, ..., 0]]:
        expected = np.einsum(a, [..., 0, 1], b, [1, 30], *output)
        assert_same(xp.einsum(x, [..., 0, 1], y, [1, 30], *output), expected)


@pytest.mark.parametrize("optimize", [False, "greedy", "optimal", ["einsum_path", (0, 2), (0, 1)]])
def test_every_order_gives_the_result(device, rng, optimize):
    (a, b, c), xs = operands(rng, device, [(3, 4), (4, 5), (5, 6)])
    assert_same(xp.einsum("ij,jk,kl", *xs, optimize=optimize), a @ b @ c)


def test_the_order_avoids_large_intermediates(rng):
    domain = xp.Domain()
    (a, b, c), xs = operands(rng, domain.gpu, [(2000, 2), (2, 2000), (2000,)])
    assert_same(xp.einsum("ij,jk,k->i", *xs), a @ (b @ c))
    assert domain.stats().peak_bytes < 2000 * 2000


def test_operands_are_promoted_before_any_sum(device):
    a, b = np.full((3, 2), 100, np.int8), np.ones(2, np.float32)
    x, y = xp.asarray(a, device=device), xp.asarray(b, device=device)
    assert_same(xp.einsum("ij,j->j", x, y), np.float32([300, 300]))
    assert_same(xp.einsum("ij->j", x), np.einsum("ij->j", a))


def test_a_diagonal_is_a_view(device, rng):
    (a,), (x,) = operands(rng, device, [(3, 3)])
    xp.einsum("ii->i", x)[...] = 7
    np.fill_diagonal(a, 7)
    assert_same(x, a)


@pytest.mark.parametrize(
    "error, message, call",
    [
        (ValueError, "needs subscripts and an array", lambda x: xp.einsum("i")),
        (ValueError, "names 2 operands, got 1", lambda x: xp.einsum("ij,jk", x)),
        (ValueError, "does not fit shape", lambda x: xp.einsum("i", x)),
        (ValueError, "does not fit shape", lambda x: xp.einsum("ijk...", x)),
        (ValueError, "only letters", lambda x: xp.einsum("i1", x)),
        (ValueError, "only letters", lambda x: xp.einsum("...i...", x)),
        (ValueError, "'i' has sizes 2 and 3", lambda x: xp.einsum("ii", x)),
        (ValueError, "'i' has sizes 1 and 3", lambda x: xp.einsum("ii", x[:1])),
        (ValueError, "'j' has sizes 3 and 2", lambda x: xp.einsum("ij,jk", x, x)),
        (ValueError, "each letter of the result", lambda x: xp.einsum("ij->k", x)),
        (ValueError, "each letter of the result", lambda x: xp.einsum("ij->ii", x)),
        (ValueError, "from 0 to 51", lambda x: xp.einsum(x, [0, 52])),
        (TypeError, "a list of labels", lambda x: xp.einsum(x, x)),
        (TypeError, "needs an array", lambda x: xp.einsum("i", [1, 2])),
        (TypeError, "optimize must be", lambda x: xp.einsum("ij", x, optimize=1.5)),
        (ValueError, "optimize must be", lambda x: xp.einsum("ij", x, optimize="best")),
        (
            ValueError,
            "a path",
            lambda x: xp.einsum("ij,ij", x, x, optimize=["einsum_path", (0, 2)]),
        ),
    ],
)
def test_bad_arguments(rng, error, message, call):
    with pytest.raises(error, match=f"einsum: .*{message}"):
        call(xp.zeros((2, 3), device="cpu"))
