"""`scipy.linalg` and `scipy.special`, against SciPy's."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg as theirs
from support import PAGE_BYTES, assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import linalg as ours, special

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients  # noqa: E402

CASES = [("float64", (2, 9, 9)), ("complex64", (9, 9)), ("float64", (300, 300))]


def on(device, *arrays):
    return [xp.asarray(x, device=device) for x in arrays]


def assert_near(x, expected):
    slack = 300 * np.finfo(expected.dtype).eps * max(expected.shape[-2:])
    assert_close(x, expected, 0, slack * abs(expected).max())


def definite(rng, shape, dtype):
    a = sample(rng, shape, dtype)
    return a @ a.conj().mT + shape[-1] * np.eye(shape[-1], dtype=dtype)


@pytest.mark.parametrize(("dtype", "shape"), CASES)
def test_solve_triangular_reads_one_triangle(device, rng, dtype, shape):
    a, b = definite(rng, shape, dtype) / (2 * shape[-1]), sample(rng, (shape[-1], 3), dtype)
    for trans, lower, unit in [(0, False, False), ("T", False, True), (2, True, False)]:
        read = np.tri(shape[-1], k=-unit, dtype=bool)
        given = on(device, np.where(read if lower else read.T, a, np.nan), b)
        x = ours.solve_triangular(*given, trans, lower, unit, check_finite=False)
        assert_near(x, theirs.solve_triangular(a, b, trans, lower, unit))


@pytest.mark.parametrize(("dtype", "shape"), CASES)
def test_lu(device, rng, dtype, shape):
    a, b = sample(rng, shape, dtype), sample(rng, (shape[-1], 3), dtype)
    factors = ours.lu_factor(*on(device, a))
    for trans, matrix in enumerate((a, a.mT, a.conj().mT)):
        expected = np.linalg.solve(matrix, b)
        assert_near(ours.lu_solve(factors, *on(device, b), trans), expected)
        assert_near(
            ours.lu_solve(on(device, *theirs.lu_factor(a)), *on(device, b), trans), expected
        )
    assert_near(ours.lu_solve(factors, *on(device, b[:, 0])), np.linalg.solve(a, b[:, 0]))


@pytest.mark.portable
@pytest.mark.parametrize("shape", [(1, 1), (2, 9, 9), (9, 4), (4, 9)], ids=str)
def test_lu_factors_are_lapacks(device, rng, shape):
    a = sample(rng, shape, "float32") * np.geomspace(1e-30, 1e30, shape[-1], dtype="f4")
    (lu, piv), expected = ours.lu_factor(on(device, a.mT.copy())[0].mT), theirs.lu_factor(a)
    assert_same(piv, expected[1])
    assert_close(lu, expected[0], 1e-3)
    if shape[-1] == shape[-2]:
        x = np.linalg.solve(a, a[..., :1].astype("f8")).astype("f4")
        assert_close(ours.lu_solve((lu, piv), *on(device, a[..., :1])), x, 0, 1e-3)


@pytest.mark.parametrize("shape", [(270, 300), (300, 270)], ids=str)
def test_lu_of_several_panels_gives_back_the_matrix(device, rng, shape):
    a, k = sample(rng, shape, "float64"), min(shape)
    lu, piv = map(host, ours.lu_factor(*on(device, a)))
    a = a.copy()
    for step, row in enumerate(piv):
        a[[step, row]] = a[[row, step]]
    lower = np.tril(lu[:, :k], -1) + np.eye(shape[0], k)
    assert abs(lower).max() < 1.01
    np.testing.assert_allclose(lower @ np.triu(lu[:k]), a, atol=1e-12)


def test_a_stack_of_many_pages(paged, rng):
    a = definite(rng, (2 * PAGE_BYTES // (8 * 81), 9, 9), "float64")[:, ::-1]
    x, b = on(paged, a, a[..., :3])
    assert_near(ours.lu_solve(ours.lu_factor(x), b), np.linalg.solve(a, a[..., :3]))


@pytest.mark.parametrize(("dtype", "shape"), CASES[:2])
@pytest.mark.parametrize("lower", [False, True])
def test_cholesky(device, rng, dtype, shape, lower):
    a, b = definite(rng, shape, dtype), sample(rng, (shape[-1], 3), dtype)
    factor = ours.cho_factor(*on(device, np.tril(a) if lower else np.triu(a)), lower)
    assert_near(factor[0], np.linalg.cholesky(a, upper=not lower))
    assert_near(ours.cho_solve(factor, *on(device, b)), np.linalg.solve(a, b))


def test_solving_with_factors_need_not_wait(gpu, rng):
    a, b = on(gpu, definite(rng, (2, 9, 9), "float64"), sample(rng, (9, 3), "float64"))
    lu, cholesky = ours.lu_factor(a), ours.cho_factor(a)
    with counting(gpu) as change:
        xp.evaluate(ours.lu_solve(lu, b, 1, check_finite=False))
        xp.evaluate(ours.cho_solve(cholesky, b, check_finite=False))
    assert change.host_syncs == 0


@pytest.mark.parametrize(("dtype", "shape"), CASES[:2])
@pytest.mark.parametrize(("kind", "lower"), [(1, True), (2, False), (3, True)])
def test_eigh_of_a_pair(device, rng, dtype, shape, kind, lower):
    a, b = definite(rng, shape, dtype) - 20, definite(rng, shape[-2:], dtype)
    halves = on(device, *map(np.tril if lower else np.triu, (a, b)))
    w, v = ours.eigh(*halves, lower=lower, type=kind)
    values, vectors = theirs.eigh(a, b, type=kind)
    assert_near(w, values)
    assert_near(
        (v * w[..., None, :]) @ xp.conj(v.mT), vectors * values[..., None, :] @ vectors.conj().mT
    )


def test_eigh_subsets(rng):
    a, b = definite(rng, (9, 9), "float64"), definite(rng, (9, 9), "float64")
    for options in ({"subset_by_index": [2, 4]}, {"subset_by_value": (1, np.inf)}):
        for pair in ((a,), (a, b)):
            values, vectors = theirs.eigh(*pair, **options)
            assert_near(ours.eigh(*on("cpu", *pair), eigvals_only=True, **options), values)
            assert_near(abs(ours.eigh(*on("cpu", *pair), **options)[1]), abs(vectors))


@pytest.mark.parametrize(("dtype", "shape"), CASES[:2])
def test_expm(device, rng, dtype, shape):
    a = sample(rng, shape, dtype)
    a[0] *= 1e-3
    for scale in (0, 1, 5):
        result, expected = ours.expm(*on(device, a * scale)), theirs.expm(a * scale)
        for index in np.ndindex(shape[:-2]):
            assert_near(result[index], expected[index])


def test_expm_of_awkward_matrices():
    a = [[[1, 1e8], [0, -1]], [[-49, 24], [-64, 31]], [[0, 1e300], [0, 0]], [[-1e300, 0], [0, 0]]]
    expected = [*theirs.expm(np.array(a[:2])), [[1, 1e300], [0, 1]], [[0, 0], [0, 1]]]
    result = ours.expm(*on("cpu", [*a, [[np.inf, 0], [0, 1]]]))
    assert_close(result, [*expected, np.full((2, 2), np.nan)], 1e-12)
    assert_close(ours.expm(*on("cpu", 2)), [[np.e**2]], 1e-15)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("block_diag", [(2, 3), (), (4,), (0, 2), (0,)]),
        ("block_diag", [(2, 1, 3), (2, 2)]),
        ("toeplitz", [(4,)]),
        ("toeplitz", [(2, 3), (5,)]),
        ("toeplitz", [(), (1,)]),
        ("toeplitz", [(0,), (3,)]),
    ],
)
def test_special_matrices(device, rng, name, shapes):
    for dtypes in (["int8"] * 5, ["complex64", "int8", "bool", "float32", "float64"]):
        arrays = [sample(rng, *pair) for pair in zip(shapes, dtypes)]
        assert_same(getattr(ours, name)(*on(device, *arrays)), getattr(theirs, name)(*arrays))


def test_lists_integers_and_empty_arrays(device):
    with xp.default_device(device):
        assert_close(ours.lu_solve(ours.lu_factor([[0, 2], [4, 0]]), [2, 2]), [0.5, 1], 1e-15)
        assert ours.block_diag().shape == (1, 0)
        for shape in [(0, 0), (0, 2, 2)]:
            a = xp.ones(shape)
            results = [ours.expm(a), ours.solve_triangular(a, a), ours.eigh(a, a)[1]]
            results += [ours.lu_solve(ours.lu_factor(a), a), ours.cho_solve(ours.cho_factor(a), a)]
            assert {x.shape for x in results} == {shape}


def test_singular_matrices(device):
    (a,) = on(device, np.array([[0.0, 1], [0, 2]]))
    with pytest.warns(ours.LinAlgWarning):
        assert_same(ours.lu_factor(a)[0], host(a))
    for function in (ours.solve_triangular, ours.eigh):
        with pytest.raises(ours.LinAlgError, match=function.__name__):
            function(a, a)


EYE = [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("error", "name", "arguments", "options"),
    [
        (ValueError, "solve_triangular", (EYE, [1, np.nan]), {}),
        (ValueError, "solve_triangular", (EYE, [1, 2, 3]), {}),
        (ValueError, "solve_triangular", (EYE, [1, 2], 3), {}),
        (ValueError, "lu_factor", ([[np.inf]],), {}),
        (ValueError, "lu_solve", ((EYE, [0, 2]), [1, 2]), {}),
        (TypeError, "lu_solve", (None, [1, 2]), {}),
        (np.linalg.LinAlgError, "cho_factor", ([[-1]],), {}),
        (np.linalg.LinAlgError, "expm", ([[1, 2]],), {}),
        (NotImplementedError, "eigh", (EYE,), {"driver": "evr"}),
        (ValueError, "eigh", (EYE, [[1]]), {}),
        (ValueError, "eigh", (EYE,), {"subset_by_index": (1, 2)}),
    ],
)
def test_bad_arguments(error, name, arguments, options):
    with xp.default_device("cpu"), pytest.raises(error, match=f"^{name}: "):
        getattr(ours, name)(*arguments, **options)


def shifted(a):
    return a + 9 * xp.eye(3, device=a.device)


FUNCTIONS = {
    "upper": lambda a, b: ours.solve_triangular(shifted(a), b[0, 0], "C"),
    "lower": lambda a, b: ours.solve_triangular(a[0], b, lower=True, unit_diagonal=True),
    "lu": lambda a, b: [ours.lu_solve(ours.lu_factor(a), b, trans) for trans in (0, 2)],
    "tall and wide": lambda a, b: [ours.lu_factor(x)[0] for x in (a[..., :2], b[:, :2])],
    "cholesky": lambda a, b: ours.cho_solve(ours.cho_factor(shifted(a)), b),
    "eigh": lambda a, b: [abs(x) ** 2 for x in ours.eigh(a, shifted(b))],
    "expm": lambda a, b: [ours.expm(2 * a), ours.expm(0 * b)],
    "forms": lambda a, b: [ours.block_diag(a, b[0]) ** 2, ours.toeplitz(a[0], b[0, 0]) ** 2],
}


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients(rng, name, dtype):
    check_gradients(FUNCTIONS[name], *sample(rng, (2, 2, 3, 3), dtype), device="cpu")


def test_a_gradient_on_the_gpu(gpu, rng):
    check_gradients(FUNCTIONS["lu"], *sample(rng, (2, 2, 3, 3), "float64"), device=gpu, order=1)


def test_special_has_the_same_functions():
    assert [getattr(special, name) for name in special.__all__] == [
        getattr(xp.special, name) for name in xp.special.__all__
    ]


@pytest.mark.parametrize(("dtype", "fast"), [("float32", 3e8), ("float64", 1e18)])
def test_expm_keeps_slow_rates_beside_a_fast_one(device, dtype, fast):
    a = np.array([[-fast, 3 * fast, 0], [0, -2, 2], [0, 0, -1]], dtype)
    middle, passed = np.exp(-2), 2 * (np.exp(-1) - np.exp(-2))
    e = np.array([[0, 3 * middle, 3 * passed], [0, middle, passed], [0, 0, np.exp(-1)]], dtype)
    given, expected = (np.stack([x, x.T, x[np.ix_([1, 0, 2], [1, 0, 2])]]) for x in (a, e))
    assert_close(ours.expm(*on(device, given)), expected, 30 * np.finfo(dtype).eps)


def test_expm_of_triangular_matrices():
    rates = np.array([1e4, 1, -700, 1e18j])
    with np.errstate(over="ignore"):
        assert_close(ours.expm(*on("cpu", np.diag(rates))), np.diag(np.exp(rates)), 1e-15)
    check_gradients(ours.expm, np.array([[-9.0, 2], [0, 1]]), device="cpu")
