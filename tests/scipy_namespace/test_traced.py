"""SciPy's functions under `jit` and in the bodies of loops."""

import numpy as np
import pytest
import scipy.sparse as reference
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
from array_api_gpu.scipy import linalg as dense, ndimage, sparse, special
from array_api_gpu.scipy.sparse import linalg

N = 12
BANDED = reference.diags_array([-1, np.linspace(2.1, 6, N), -1], offsets=[-1, 0, 1], shape=(N, N))
SHORT = ["cg", "bicgstab", "minres"]


def system(device, dtype="float64"):
    b = np.cos(np.arange(N)).astype(dtype)
    return sparse.csr_array(BANDED.astype(dtype), device=device), xp.asarray(b, device=device)


def assert_all_same(found, expected):
    for x, y in zip(*[x if isinstance(x, tuple) else (x,) for x in (found, expected)], strict=True):
        assert_same(x, host(y))


# Solvers


@pytest.mark.parametrize("name", SHORT)
def test_solvers_under_jit(device, name):
    A, b = system(device)
    solve = getattr(linalg, name)
    compiled = xp.jit(lambda b: solve(A, b))
    for right in (b, b * 1e200, b * 0, b * np.nan):
        (x, info), (expected, code) = compiled(right), solve(A, right)
        assert (info.shape, int(info)) == ((), code)
        assert_same(x, host(expected))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("name", SHORT)
def test_a_trace_serves_every_scale(name, dtype):
    A, b = system("cpu", dtype)
    entries, M = A.data.copy(), sparse.diags_array(1 / A.diagonal())

    def solve(b):
        return getattr(linalg, name)(A, b, "Mb", M=M, maxiter=4)

    compiled = xp.jit(solve)
    for size in (1, 1e-30, 1e30):
        A.data[...] = entries * size
        (x, info), (expected, code) = compiled(b), solve(b)
        assert int(info) == code
        assert_same(x, host(expected))


def test_solvers_raise_the_same_under_jit():
    A, b = system("cpu")
    skew = A + sparse.eye_array(N, k=1, device="cpu")
    with pytest.raises(ValueError, match="A is not symmetric"):
        xp.jit(lambda b: linalg.minres(skew, b, check=True))(b)
    with pytest.raises(ValueError, match="not positive definite"):
        xp.jit(lambda b: linalg.minres(A, b, M=-A))(b)


@pytest.mark.parametrize(
    "call",
    [
        lambda A, b: linalg.gmres(A, b, callback=lambda x: None, callback_type="x"),
        lambda A, b: linalg.cg(A, b, callback=lambda x: None),
        lambda A, b: linalg.eigsh(A, 2, v0=b),
        lambda A, b: linalg.svds(A, 2, v0=b),
    ],
)
def test_solvers_that_decide_on_the_host_are_refused(call):
    A, b = system("cpu")
    with pytest.raises(TypeError, match="needs an array's values"):
        xp.jit(lambda b: call(A, b))(b)


def test_a_solver_in_the_body_of_a_loop(device):
    A, b = system(device)
    found = xp.fori_loop(0, 2, lambda i, x: linalg.cg(A, x)[0], b)
    assert_same(found, host(linalg.cg(A, linalg.cg(A, b)[0])[0]))


@pytest.mark.parametrize("name", [*SHORT, "gmres", "lsqr"])
def test_a_repeated_solve_is_not_traced_again(gpu, monkeypatch, name):
    solve = getattr(linalg, name)
    solve(*system(gpu))
    monkeypatch.setattr(xp, "while_loop", None)
    A, b = system(gpu)
    A *= 3
    with counting(gpu) as change:
        x = solve(A, b)[0]
    assert change.host_syncs <= 5
    assert_close(A @ x, host(b), rtol=0, atol=1e-3)


def test_operators_of_every_kind(gpu):
    A, b = system(gpu)
    expected, out, scale = host(linalg.cg(A, b)[0]), xp.empty_like(b), [1.0]

    def into_a_buffer(x):
        out[...] = A @ x
        return out

    def by_the_host(x):
        return (A @ x).to_device("cpu").to_device(gpu)

    for matvec in (into_a_buffer, by_the_host, lambda x: A @ x if xp.any(x) else x):
        x, info = linalg.cg(linalg.LinearOperator(A.shape, matvec, dtype=A.dtype), b)
        assert info == 0
        assert_same(x, expected)
    changing = linalg.LinearOperator(A.shape, lambda x: A @ x * scale[0], dtype=A.dtype)
    for scale[0] in (1.0, 2.0, 4.0):
        assert_same(linalg.cg(changing, b)[0], expected / scale[0])


def test_a_callback_sees_each_step(gpu):
    A, b = system(gpu)
    seen, steps = [], []
    reference.linalg.cg(BANDED, host(b), callback=steps.append)
    linalg.cg(A, b, callback=seen.append)
    assert len(seen) == len(steps)
    assert_same(seen[-1], host(linalg.cg(A, b)[0]))


def test_gmres_with_a_basis_too_large_for_one_loop(gpu, monkeypatch):
    A, b = system(gpu)
    expected = host(linalg.gmres(A, b, restart=6)[0])
    monkeypatch.setattr(linalg._gmres, "_MOST_IN_SHORT_CYCLE", 0)
    assert_close(linalg.gmres(A, b, restart=6)[0], expected, rtol=0, atol=1e-14)


# Sparse matrices

SPARSE = {
    "product": lambda A, x: A @ x,
    "transposed": lambda A, x: A.T @ x + x @ A,
    "converted": lambda A, x: A.tocsc().tocsr() @ x,
    "scaled": lambda A, x: (A * x / 2).T @ x,
    "sums": lambda A, x: A.sum(axis=0) + A.mean(axis=1) + A.diagonal(),
    "dense": lambda A, x: A.toarray()[0] + A[1, 2],
    "empty": lambda A, x: sparse.csc_array(A.shape, device=A.device) @ x,
}


@pytest.mark.parametrize("call", SPARSE.values(), ids=SPARSE)
@pytest.mark.parametrize("in_loop", [False, True])
def test_a_matrix_is_first_used_in_a_trace(device, call, in_loop):
    A, x = system(device)
    compiled = xp.jit(lambda x: call(A, x))
    looped = xp.jit(lambda x: xp.fori_loop(0, 1, lambda i, x: call(A, x), x))
    for _ in range(2):
        assert_all_same((looped if in_loop else compiled)(x), call(A, x))
        A.data *= 3


def test_new_entries_are_seen(device):
    A, x = system(device)
    compiled = xp.jit(lambda x: A.T @ x)
    compiled(x)
    A.data = A.data * (A.data > 0)
    assert_all_same(compiled(x), A.T @ x)
    A.eliminate_zeros()
    A.data[0] = 7
    assert_all_same(compiled(x), A.T @ x)


def test_a_trace_may_write_entries_but_not_replace_them():
    A, x = system("cpu")

    def write(x):
        A.data *= 2
        B = A.copy()
        B.data = B.data + 1
        return B.sum()

    def replace(x):
        A.data = A.data * 2

    compiled = xp.jit(write)
    for factor in (2, 4):
        assert float(compiled(x)) == pytest.approx(factor * BANDED.sum() + A.nnz)
    with pytest.raises(TypeError, match="cannot give other arrays"):
        xp.jit(replace)(x)
    assert_same(A.toarray(), 4 * BANDED.toarray())


@pytest.mark.parametrize(
    "make",
    [
        lambda A, x: A + A.T,
        lambda A, x: A @ A,
        lambda A, x: A[1:],
        lambda A, x: sparse.diags_array(x),
        lambda A, x: sparse.kron(A, A),
        lambda A, x: sparse.csr_array(x[None]),
        lambda A, x: sparse.csr_array((A.data, A.indices, A.indptr)),
    ],
)
def test_a_new_pattern_is_refused(make):
    A, x = system("cpu")
    with pytest.raises(TypeError, match="needs an array's values"):
        xp.jit(lambda x: make(A, x).sum())(x)
    assert_same(A.T.tocsr().toarray(), BANDED.toarray())


def test_a_dropped_zero_keeps_its_derivative_in_a_trace():
    def total(v, run):
        A = sparse.diags_array(v)
        return run(lambda x: (2 * A) @ x, xp.ones(2, device="cpu")).sum()

    v = xp.asarray([0.0, 3.0], device="cpu")
    for run in (lambda f, x: xp.jit(f)(x), lambda f, x: xp.fori_loop(0, 1, lambda i, x: f(x), x)):
        assert xp.grad(total)(v, run).tolist() == [2, 2]


# Images, dense matrices and special functions, each of one positive definite matrix

FILTERS = ["sobel", "prewitt", "laplace", "spline_filter", "spline_filter1d", "center_of_mass"]
SIZED = [
    *["gaussian_filter", "gaussian_filter1d", "gaussian_laplace", "gaussian_gradient_magnitude"],
    *["uniform_filter", "uniform_filter1d", "median_filter", "shift", "zoom", "rotate"],
    *["minimum_filter", "minimum_filter1d", "maximum_filter", "maximum_filter1d"],
    *["grey_erosion", "grey_dilation", "grey_opening", "grey_closing"],
]
BINARY = ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"]


def labels_of(a):
    return xp.astype(a > 0, xp.int32) + 1


TRACED = {
    **{name: getattr(ndimage, name) for name in FILTERS},
    **{name: lambda a, name=name: getattr(ndimage, name)(a, 2) for name in SIZED},
    **{name: lambda a, name=name: getattr(ndimage, name)(a >= 0, None, 2) for name in BINARY},
    "correlate": lambda a: (ndimage.correlate(a, a[:2, :3]), ndimage.convolve(a, [[1, 2.0]])),
    "correlate1d": lambda a: (ndimage.correlate1d(a, a[0, :3]), ndimage.convolve1d(a, [1, 2.0])),
    "ranks": lambda a: (ndimage.rank_filter(a, 1, 3), ndimage.percentile_filter(a, 30, 3)),
    "map_coordinates": lambda a: ndimage.map_coordinates(a, a[:2]),
    "affine_transform": lambda a: ndimage.affine_transform(a, [[1, 0.5], [0, 1]]),
    "whole": lambda a: (ndimage.sum_labels(a, a > 0), ndimage.mean(a, a > 0)),
    "labels": lambda a: ndimage.mean(a, labels_of(a), [1, 2]),
    "one label": lambda a: ndimage.mean(a, labels_of(a), 2),
    "output": lambda a: (ndimage.sobel(a, output=(out := xp.empty_like(a))), out)[1],
    "solve_triangular": lambda a: dense.solve_triangular(a, a[0]),
    "cho_solve": lambda a: dense.cho_solve(dense.cho_factor(a), a[0]),
    "lu_solve": lambda a: dense.lu_solve((a, xp.argmax(a, axis=0)), a[0]),
    "eigh": lambda a: dense.eigh(a, a @ a, subset_by_index=(1, 3)),
    "builders": lambda a: (dense.block_diag(a, a[0]), dense.toeplitz(a[0], a[1])),
    "fill_holes": lambda a: ndimage.binary_fill_holes(a > 0),
    "propagation": lambda a: ndimage.binary_propagation(a > 5, mask=a != 0),
    "lu_factor": dense.lu_factor,
    "expm": dense.expm,
}
REFUSED = {
    "label": ndimage.label,
    "footprint": lambda a: ndimage.median_filter(a, footprint=a[:3, :3] > 0),
    "eigh by value": lambda a: dense.eigh(a, subset_by_value=(0, 3)),
}


@pytest.mark.parametrize("name", TRACED)
def test_same_bits_under_jit(name):
    a, compiled = xp.asarray(BANDED.toarray(), device="cpu"), xp.jit(TRACED[name])
    for x in (a, a @ a):
        assert_all_same(compiled(x), TRACED[name](x))


@pytest.mark.parametrize("name", ["gaussian_filter", "median_filter", "zoom", "lu_solve"])
def test_same_bits_in_kernels(gpu, name):
    a = xp.asarray(BANDED.toarray(), dtype=xp.float32, device=gpu)
    assert_all_same(xp.jit(TRACED[name])(a), TRACED[name](a))


@pytest.mark.parametrize("name", REFUSED)
def test_what_needs_values_is_refused(device, name):
    with pytest.raises(TypeError, match="needs an array's values"):
        xp.jit(REFUSED[name])(xp.asarray(BANDED.toarray(), device=device))


@pytest.mark.parametrize("name", special.__all__)
def test_special_functions_under_jit(name):
    x = xp.linspace(0.1, 0.9, 5, device="cpu")
    pairs = ["gammainc", "gammaincc", "beta", "betaln", "zeta", "chdtr", "chdtrc", "stdtr"]
    pairs += ["xlogy", "xlog1py", "rel_entr", "jv", "iv", "kv"]
    first = {"polygamma": [2], "betainc": [x + 1, x + 2], "betaincc": [x + 1, x + 2]}
    arguments = *first.get(name, [x + 1] * (name in pairs)), x
    assert_all_same(xp.jit(getattr(special, name))(*arguments), getattr(special, name)(*arguments))


def test_checks_raise_under_jit(device):
    a = xp.eye(3, device=device)
    piv = xp.asarray([0, 1, 2], device=device)
    solve = xp.jit(lambda piv, b: dense.lu_solve((a, piv), b))
    assert_same(solve(piv, a[0]), host(a[0]))
    with pytest.raises(ValueError, match="piv must hold rows from 0 to 2"):
        solve(piv + 1000, a[0])
    with pytest.raises(ValueError, match="infinities or NaN"):
        solve(piv, a[0] / 0)
