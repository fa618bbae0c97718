"""matmul, tensordot, vecdot, dot_general and matrix_transpose against NumPy."""

import numpy as np
import pytest
from support import DTYPES, assert_close, assert_same, counting, host, sample

import array_api_gpu as xp


def exact(rng, shape, dtype="float32"):
    """Values whose sums of products do not depend on their order."""
    values = sample(rng, shape, dtype)
    return np.asarray(np.round(2 * values)) if values.dtype.kind in "fc" else values


def pair(rng, device, shape, dtype="float32"):
    values = exact(rng, shape, dtype)
    return values, xp.asarray(values, device=device)


@pytest.mark.portable
@pytest.mark.parametrize("dtype", DTYPES)
def test_matmul_of_every_dtype(device, rng, dtype):
    (a, x), (b, y) = pair(rng, device, (5, 3), dtype), pair(rng, device, (3, 7), dtype)
    assert_same(x @ y, a @ b)


@pytest.mark.parametrize(
    "first, second",
    [
        ("int8", "uint8"),
        ("int32", "float32"),
        ("float64", "float32"),
        ("bool", "float16"),
        ("float64", "complex64"),
    ],
)
def test_matmul_promotes(device, rng, first, second):
    (a, x), (b, y) = pair(rng, device, (5, 3), first), pair(rng, device, (3, 7), second)
    assert_same(x @ y, a @ b)
    assert_same(x[0] @ y[:, 0], a[0] @ b[:, 0])


@pytest.mark.parametrize(
    "first, second",
    [
        ((4,), (4,)),
        ((4,), (4, 6)),
        ((5, 4), (4,)),
        ((4,), (2, 3, 4, 6)),
        ((2, 3, 5, 4), (4,)),
        ((3, 5, 4), (4, 6)),
        ((5, 4), (3, 4, 6)),
        ((3, 1, 5, 4), (1, 2, 4, 6)),
        ((1, 1), (1, 1)),
        ((0,), (0,)),
        ((6, 0), (0, 5)),
        ((0, 4), (4, 5)),
        ((0, 2, 4), (4, 5)),
    ],
)
def test_matmul_shapes(device, rng, first, second):
    (a, x), (b, y) = pair(rng, device, first), pair(rng, device, second)
    assert_same(xp.matmul(x, y), a @ b)


def test_matmul_reads_views_in_place(device, rng):
    a, x = pair(rng, device, (12, 12))
    views = [
        lambda m, _: m[:6, 3:9].T,
        lambda m, _: m[::-2, ::2],
        lambda m, ns: ns.broadcast_to(m[1, 6:], (6, 6)),
        lambda m, ns: ns.broadcast_to(m[2:8, 1:2], (6, 6)),
    ]
    for left in views:
        for right in views:
            assert_same(left(x, xp) @ right(x, xp), left(a, np) @ right(a, np))


def test_float16_is_summed_in_float32(device):
    ones = xp.asarray(np.ones((2, 5000), np.float16), device=device)
    assert_same(ones @ ones.T, np.full((2, 2), 5000, np.float16))
    large = xp.asarray(np.array([300, 300, 1], np.float16), device=device)
    signed = xp.asarray(np.array([300, -300, 1], np.float16), device=device)
    assert_same(large @ signed, np.float16(1))
    assert_same(xp.vecdot(large, signed), np.float16(1))


@pytest.mark.numeric
def test_a_long_float32_sum_stays_accurate(device, rng):
    a = rng.random((100_000, 6), np.float32)
    x = xp.asarray(a, device=device)
    assert_close(x.T @ x, (a.T.astype(float) @ a).astype(np.float32), rtol=2e-5)


@pytest.mark.numeric
@pytest.mark.parametrize("size", [7, 71])
def test_nan_and_infinity_reach_only_their_own_row(device, rng, size):
    a = np.full((size + 2, size + 2), np.nan, np.float32)
    a[1:-1, 1:-1] = exact(rng, (size, size))
    a[2, 3], a[4, 1] = np.nan, np.inf
    b = exact(rng, (size, size))
    with np.errstate(invalid="ignore"):
        expected = np.sum(a[1:-1, 1:-1, None] * b, axis=1)
    x, y = xp.asarray(a, device=device), xp.asarray(b, device=device)
    assert_same(x[1:-1, 1:-1] @ y, expected)


def test_a_product_ignores_later_writes(device, rng):
    a, x = pair(rng, device, (6, 6))
    expected = [a @ a, np.outer(a[0], a[1]), np.vecdot(a, a), a @ a]
    results = [x @ x, xp.tensordot(x[0], x[1], axes=0), xp.vecdot(x, x)]
    x @= x
    for result, wanted in zip([*results, x], expected):
        assert_same(result, wanted)


@pytest.mark.parametrize(
    "first, second, axes",
    [
        ((3, 4, 5), (4, 5, 6), 2),
        ((3, 4), (5,), 0),
        ((), (), 0),
        ((3, 4), (3, 4), 2),
        ((3, 4, 5), (5, 6, 3), ([-1, 0], [0, 2])),
        ((3, 4, 40), (6, 4, 33), (1, 1)),
        ((3, 1), (1, 1, 2), 1),
        ((3, 0), (0, 2), 1),
        ((2, 0, 3), (3, 2), 1),
    ],
)
def test_tensordot(device, rng, first, second, axes):
    (a, x), (b, y) = pair(rng, device, first), pair(rng, device, second)
    assert_same(xp.tensordot(x, y, axes=axes), np.tensordot(a, b, axes))


def test_tensordot_copies_no_operand_with_separated_free_axes(gpu, rng):
    (a, x), (b, y) = pair(rng, gpu, (3, 4, 40)), pair(rng, gpu, (6, 4, 33))
    with counting(gpu) as counts:
        result = xp.tensordot(x, y, axes=([1], [1]))
        xp.evaluate(result)
    assert counts.dispatches == 1
    assert_same(result, np.tensordot(a, b, (1, 1)))


def test_dot_general_orders_batch_then_free_axes(device, rng):
    (a, x), (b, y) = pair(rng, device, (3, 5, 2, 4)), pair(rng, device, (2, 6, 4, 5, 7))
    result = xp.dot_general(x, y, contracting=((3,), (2,)), batch=((2, 1), (0, -2)))
    assert_same(result, np.einsum("iabk,bjkal->baijl", a, b))
    result = xp.dot_general(x, y, contracting=((), ()), batch=((1,), (3,)))
    assert_same(result, np.einsum("iabk,cjmal->aibkcjml", a, b))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float64", "complex64"])
def test_vecdot(device, rng, dtype):
    (a, x), (b, y) = pair(rng, device, (2, 5, 3), dtype), pair(rng, device, (5, 1), dtype)
    assert_same(xp.vecdot(x, y, axis=-2), np.vecdot(a, b, axis=-2))
    assert_same(xp.vecdot(x[:, :0], y[:0], axis=-2), np.zeros((2, 3), dtype))


def test_matrix_transpose_is_a_view(device, rng):
    a, x = pair(rng, device, (2, 3, 4))
    transposed = xp.matrix_transpose(x)
    assert transposed.allocation_id == x.allocation_id
    assert_same(transposed, a.mT)


@pytest.mark.parametrize(
    "error, message, call",
    [
        (ValueError, "matmul: both operands need an axis", lambda x: x[0, 0] @ x),
        (ValueError, r"matmul: shapes \(2, 3\) and \(2, 3\)", lambda x: x @ x),
        (ValueError, "matmul: .* broadcast", lambda x: x[..., None, None] @ x.T[..., None, None]),
        (TypeError, "matmul: needs an array", lambda x: xp.matmul(x, host(x))),
        (ValueError, "matrix_transpose: needs at least two", lambda x: xp.matrix_transpose(x[0])),
        (ValueError, "tensordot: axes must be from 0 to 2", lambda x: xp.tensordot(x, x, axes=-1)),
        (ValueError, "tensordot: .* must be equal", lambda x: xp.tensordot(x, x, axes=1)),
        (ValueError, "must be equal", lambda x: xp.tensordot(x, x, axes=([0, 1], [0]))),
        (ValueError, "twice", lambda x: xp.tensordot(x, x, axes=([0, 0], [0, 0]))),
        (IndexError, "out of bounds", lambda x: xp.tensordot(x, x, axes=([2], [0]))),
        (TypeError, "integer", lambda x: xp.tensordot(x, x, axes=(None, None))),
        (TypeError, "dot_general: contracting must", lambda x: xp.dot_general(x, x, contracting=1)),
        (ValueError, "share", lambda x: xp.dot_general(x, x, contracting=(0, 0), batch=(0, 0))),
        (ValueError, "vecdot: .* never broadcast", lambda x: xp.vecdot(x, x[:, :1])),
        (IndexError, "vecdot: axis -2", lambda x: xp.vecdot(x, x[0], axis=-2)),
    ],
)
def test_bad_arguments(device, rng, error, message, call):
    with pytest.raises(error, match=message):
        call(pair(rng, device, (2, 3))[1])


def test_operands_on_two_devices_are_refused(gpu, rng):
    x = pair(rng, gpu, (2, 2))[1]
    with pytest.raises(xp.DeviceMismatchError, match="matmul"):
        x @ x.to_device("cpu")


@pytest.mark.parametrize(
    ("left", "right", "axes", "copied"),
    [
        ((3, 4, 5, 40), (3, 6, 40), ((0, 3), (0, 2)), 0),  # the slower inner axis is a batch
        ((3, 9, 64), (9, 20), ((1,), (0,)), 0),  # so is the slower free axis
        ((30, 6, 7), (7, 6, 20), ((1, 2), (1, 0)), 1),  # only the smaller is reordered
        ((5, 6, 7, 8), (8, 9, 6, 3), ((1, 3), (2, 0)), 2),
    ],
)
def test_tensordot_copies_only_what_strides_demand(left, right, axes, copied, device, rng):
    (a, x), (b, y) = pair(rng, device, left), pair(rng, device, right)
    with xp.profile() as profile:
        got = xp.tensordot(x, y, axes=axes)
        xp.evaluate(got)
    kernels = [event.name for event in profile.events if event.kind == "kernel"]
    assert sum("copy" in name for name in kernels) <= copied
    assert_same(got, np.tensordot(a, b, axes))


def test_contractions_of_any_strides(rng):
    for _ in range(300):
        sizes = dict(zip("abcdef", rng.choice([1, 2, 3, 33], 6, p=[0.2, 0.3, 0.25, 0.25])))
        names = ["".join(rng.permutation([*"abcdef"])[: rng.integers(1, 5)]) for _ in "xy"]
        used = "".join(names)
        kept = "".join(n for n in sizes if used.count(n) == 1 or (n == "a" and n in used))
        if np.prod([sizes[n] for n in set(used)]) < 1e6:
            (a, x), (b, y) = (pair(rng, "cpu", tuple(int(sizes[n]) for n in m)) for m in names)
            formula = f"{names[0]},{names[1]}->{kept}"
            assert_same(xp.einsum(formula, x[::-1], y), np.einsum(formula, a[::-1], b))
