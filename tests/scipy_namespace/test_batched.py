"""Every public function under `vmap` and `jvp`. Each case is a function of one square matrix."""

import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, assert_same, host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import fft, interpolate, linalg as dense, ndimage, signal, sparse
from array_api_gpu.scipy.sparse import linalg
from array_api_gpu.scipy.spatial import distance

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_forward

N = 4


def members(dtype="float64", size=N, device="cpu"):
    """Three matrices of different scales, in a stack whose strides are all unusual."""
    values = sample(np.random.default_rng(5), (3, 2 * size, size), dtype)
    values = values * np.array([0.1, 1, 3], dtype)[:, None, None]
    return xp.asarray(values, device=device)[::-1, ::2].mT


def definite(a):
    return a @ xp.conj(a.T) + xp.eye(a.shape[0], dtype=a.dtype, device=a.device)


def vector(a):
    return xp.sum(a, axis=0)


def positive(a):
    return xp.real(a) > 0


def banded(size, device="cpu"):
    values = 3 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1)
    return sparse.csr_array(values, device=device)


SHARED = {size: banded(size) for size in (0, N)}


def shared(a):
    return SHARED[a.shape[0]] if a.device == SHARED[0].device else ON_GPU[a.device]


ON_GPU = {}


def own(a):
    """A sparse matrix with each member's entries."""
    A = shared(a).astype(a.dtype)
    A.data = A.data + xp.reshape(a, (-1,))[: A.nnz] / 20
    return A


def products(A, a):
    return A @ a, A @ vector(a), a @ A, A.T @ a, A @ xp.ones(A.shape[1], device=A.device)


def entries(A, a):
    B = (abs(-A * a / 4) ** 2).conj()
    return A.toarray(), B.data, A.sum(0), A.sum(1), A.mean(), A.diagonal(1), A.trace(), A + a


def operator(a):
    return linalg.LinearOperator(
        a.shape, lambda x: a @ x, lambda x: xp.conj(a.T) @ x, dtype=a.dtype
    )


def each(names, make):
    return {name: lambda a, name=name: make(getattr(ndimage, name), a) for name in names.split()}


SMOOTH = {
    **each(
        "sobel prewitt laplace spline_filter spline_filter1d", lambda f, a: f(a, output=a.dtype)
    ),
    **each(
        "gaussian_filter gaussian_filter1d gaussian_laplace gaussian_gradient_magnitude "
        "uniform_filter uniform_filter1d",
        lambda f, a: f(a, 2),
    ),
    **each(
        "correlate convolve",
        lambda f, a: (f(a, [[1, 2.0]]), f(a, a.sum() * a[:2, :3].sum(keepdims=True))),
    ),
    **each(
        "correlate1d convolve1d",
        lambda f, a: (f(a, [1, 2.0]), f(a, a.sum() * xp.arange(3, device=a.device))),
    ),
    **each("sum_labels mean center_of_mass", lambda f, a: (f(a), f(a, positive(a), [1, 1]))),
    **each(
        "sum variance standard_deviation",
        lambda f, a: f(a, xp.ones(a.shape, dtype=xp.int8, device=a.device), [1, 1]),
    ),
    **each(
        "median minimum maximum minimum_position maximum_position extrema",
        lambda f, a: f(xp.real(a), positive(a), [0, 1]),
    ),
    **each(
        "fourier_gaussian fourier_uniform fourier_ellipsoid fourier_shift",
        lambda f, a: f(a, xp.real(a).sum() / 9),
    ),
    "zoom": lambda a: ndimage.zoom(a, 1.5, order=1),
    "shift": lambda a: ndimage.shift(a, xp.real(a).sum() / 9, order=1),
    "rotate": lambda a: ndimage.rotate(a, xp.real(a).sum(), reshape=False, order=1),
    "affine_transform": lambda a: ndimage.affine_transform(a, [[1, 0.5], [0, 1]], order=2),
    "map_coordinates": lambda a: ndimage.map_coordinates(a, [xp.real(a)] * 2, order=1, mode="wrap"),
    "block_diag": lambda a: dense.block_diag(a, vector(a)),
    "toeplitz": lambda a: dense.toeplitz(vector(a)),
    "solve_banded": lambda a: dense.solve_banded(
        (1, 1), xp.stack([a.sum(0), 9 + a.sum(1), a.sum(0)]), a
    ),
    "solve_triangular": lambda a: dense.solve_triangular(definite(a), a, trans="C"),
    "cho_factor": lambda a: dense.cho_factor(definite(a))[0],
    "cho_solve": lambda a: dense.cho_solve(dense.cho_factor(definite(a)), vector(a)),
    "lu_factor": dense.lu_factor,
    "lu_solve": lambda a: dense.lu_solve(dense.lu_factor(a), vector(a), trans=1),
    "expm": dense.expm,
    "solve": lambda a: dense.solve(definite(a), vector(a), assume_a="her"),
    "inv": lambda a: dense.inv(definite(a), assume_a="pos"),
    "det": dense.det,
    "cholesky": lambda a: dense.cholesky(definite(a)),
    "qr": lambda a: [abs(x) for x in dense.qr(a)],
    "svd": lambda a: [abs(x) for x in dense.svd(a)],
    "svdvals": dense.svdvals,
    "lstsq": lambda a: dense.lstsq(a, vector(a))[0],
    "pinv": lambda a: dense.pinv(a, atol=1e-9),
    "norm": lambda a: (dense.norm(a), dense.norm(vector(a))),
    "eig": lambda a: [abs(x) for x in dense.eig(a)],
    "eigvals": dense.eigvals,
    "eigvalsh": lambda a: dense.eigvalsh(definite(a)),
    "eigh": lambda a: [abs(x) for x in dense.eigh(definite(a.T), definite(a))],
    "sparray": lambda a: products(shared(a), a),
    "csr_array": lambda a: (products(own(a), a), entries(own(a), a)),
    "csc_array": lambda a: products(sparse.csc_array(own(a)), a),
    "coo_array": lambda a: entries(sparse.coo_array(own(a)), a),
    **{
        name: lambda a, name=name: getattr(sparse, name.replace("sp", "csr_"))(own(a)) * a
        for name in ("spmatrix", "csr_matrix", "csc_matrix", "coo_matrix")
    },
    "LinearOperator": lambda a: (operator(a).H + 2 * operator(a)) @ a,
    "aslinearoperator": lambda a: linalg.aslinearoperator(own(a)).H @ a,
}
SLANTED = [[1, 1, 0], [0, 1, 0], [0, 0, 1]]
ORDERED = {
    **each(
        "minimum_filter minimum_filter1d maximum_filter maximum_filter1d median_filter",
        lambda f, a: f(a, 3),
    ),
    **each("rank_filter percentile_filter", lambda f, a: f(a, 2, 3)),
    **each(
        "grey_erosion grey_dilation grey_opening grey_closing white_tophat black_tophat "
        "morphological_gradient morphological_laplace",
        lambda f, a: (
            f(a, 2),
            f(a, None, SLANTED, xp.stop_gradient(a).sum() * xp.eye(3, device=a.device)),
        ),
    ),
}
BINARY = {
    **each("binary_opening binary_closing", lambda f, a: f(a > 0)),
    **each(
        "binary_erosion binary_dilation",
        lambda f, a: (f(a > 0, SLANTED, 0, a.T > -0.1), f(a > 0, [[1, 0, 1]], 41)),
    ),
    "binary_propagation": lambda a: ndimage.binary_propagation(a > 1, mask=a > 0),
    **each(
        "binary_hit_or_miss distance_transform_edt distance_transform_cdt distance_transform_bf",
        lambda f, a: f(a > -0.2),
    ),
    "histogram": lambda a: ndimage.histogram(a, -1, 1, 3, a > 0, [1, 0]),
    "binary_fill_holes": lambda a: ndimage.binary_fill_holes(a > -0.2),
    "integer images": lambda a: [
        ndimage.correlate1d(xp.astype(9 * a, xp.int32), a.sum() * xp.asarray(w, device=a.device))
        for w in ([0.1, 0.8, 0.1], [0.1, 0.3, -0.1], [0.1, 0.9])
    ],
}
SOLVERS = {
    "cg": lambda a: linalg.cg(shared(a), vector(a), rtol=1e-12),
    "minres": lambda a: linalg.minres(definite(a), vector(a), rtol=1e-12),
    "bicgstab": lambda a: linalg.bicgstab(own(a), xp.ones(len(a), device=a.device), rtol=1e-12),
    "gmres": lambda a: linalg.gmres(own(a), vector(a), rtol=1e-12, restart=3),
    "lsqr": lambda a: linalg.lsqr(own(a), vector(a), 0.5, iter_lim=3, calc_var=True),
}
# These read indices to learn how many entries there are, so `jit` refuses them.
NEW_PATTERNS = {
    "kron": lambda a: sparse.kron(own(a), shared(a)).toarray(),
    "eye_array": lambda a: (sparse.eye_array(len(a), device="cpu") * a.sum()) @ a,
    "diags_array": lambda a: sparse.diags_array([1.0] * len(a), device="cpu") @ a,
    "diags": lambda a: sparse.diags([1.0] * len(a), device="cpu") * a,
    "eye": lambda a: sparse.eye(len(a), device="cpu") * a,
    "identity": lambda a: sparse.identity(len(a), device="cpu") * a,
    "hstack": lambda a: sparse.hstack([own(a), shared(a)]).toarray(),
    "vstack": lambda a: sparse.vstack([own(a), shared(a)]).toarray(),
    "indexing": lambda a: own(a)[1:, ::2].toarray(),
    "coordinates": lambda a: sparse.csr_array((a[0], ([1, 0, 1, 2], [2, 0, 2, 1]))) @ a[:3],
}
CASES = SMOOTH | ORDERED | BINARY | SOLVERS | NEW_PATTERNS
REFUSED = {
    "label": (ndimage.label, "returns a count"),
    "find_objects": (lambda a: ndimage.find_objects(a > 0), "each member has its own"),
    "value_indices": (lambda a: ndimage.value_indices(xp.astype(a, xp.int8)), "member"),
    "labeled_comprehension": (
        lambda a: ndimage.labeled_comprehension(a, a > 0, 1, xp.sum, float, 0),
        "each member has its own",
    ),
    "iterate_structure": (lambda a: ndimage.iterate_structure(a > 0, 2), "each member has its own"),
    "eigsh": (lambda a: linalg.eigsh(definite(a), 1), "shapes of its basis"),
    "lobpcg": (lambda a: linalg.lobpcg(definite(a), a[:, :1]), "shapes of its basis"),
    "svds": (lambda a: linalg.svds(a, 1), "shapes of its basis"),
    "from dense": (sparse.csr_array, "pattern depends on values"),
    "diagonal": (lambda a: sparse.diags_array(a[0]), "pattern depends on values"),
    "sum": (lambda a: own(a) + shared(a), "pattern depends on values"),
    "count": (lambda a: own(a).count_nonzero(), "each member has its own"),
    "by value": (lambda a: dense.eigh(a, subset_by_value=(0, 1)), "each member has its own"),
    "footprint": (lambda a: ndimage.median_filter(a, footprint=a > 0), "each member has its own"),
    "outside": (lambda a: setattr(shared(a), "data", own(a).data), "every member would give"),
}
WITHOUT_ARRAYS = {"generate_binary_structure", "issparse"}
WITHOUT_ARRAYS |= {"rand", "random"}
WITHOUT_ARRAYS |= {"isspmatrix", "isspmatrix_coo", "isspmatrix_csc", "isspmatrix_csr"}

SECTIONS = [[0.2, 0.4, 0.2, 1, -0.3, 0.2]]
FILTER = SECTIONS[0][:3], SECTIONS[0][3:]


def record(a):
    return xp.tile(xp.reshape(a, (-1,)), (3,))


def knots(a):
    return xp.arange(len(a), dtype=a.dtype, device=a.device)


def by(module, names, call):
    return {
        name: (module, lambda a, name=name: call(getattr(module, name), a))
        for name in names.split()
    }


TRANSFORMS = " ".join(x for x in fft.__all__ if not x.endswith(("freq", "len")))
# These have their own tests of other dtypes and of empty input.
SIGNALS = (
    by(fft, TRANSFORMS, lambda f, a: f(a))
    | by(signal, "convolve correlate convolve2d correlate2d", lambda f, a: f(a, a[:2]))
    | by(signal, "fftconvolve oaconvolve", lambda f, a: f(a, a[:2]))
    | by(signal, "lfilter filtfilt", lambda f, a: f(*FILTER, record(a)))
    | by(signal, "sosfilt sosfiltfilt", lambda f, a: f(SECTIONS, record(a)))
    | by(signal, "decimate resample", lambda f, a: f(record(a), 3))
    | by(signal, "upfirdn", lambda f, a: f(a[0], record(a), 2, 3))
    | by(signal, "resample_poly", lambda f, a: f(record(a), 2, 3))
    | by(signal, "savgol_filter", lambda f, a: f(record(a), 5, 2))
    | by(signal, "detrend hilbert periodogram", lambda f, a: f(a))
    | by(signal, "spectrogram stft welch", lambda f, a: f(record(a), nperseg=8))
    | by(signal, "csd", lambda f, a: f(record(a), record(a.T), nperseg=8))
    | by(signal, "istft", lambda f, a: f(a))
    | by(distance, "cdist", lambda f, a: f(a, a.T))
    | by(distance, "pdist", lambda f, a: f(a))
    | by(distance, "squareform", lambda f, a: f(a[0, :3]))
    | by(interpolate, "interpn", lambda f, a: f((knots(a), knots(a)), a, xp.sin(a[:, :2]) + 1))
    | by(interpolate, "CubicSpline PchipInterpolator", lambda f, a: f(knots(a), a)(a[0]))
)


def test_every_function_has_a_case_or_a_reason():
    public = {
        name: getattr(m, name) for m in (ndimage, dense, sparse, linalg) for name in m.__all__
    }
    errors = {k for k, x in public.items() if isinstance(x, type) and issubclass(x, Exception)}
    assert set(public) - errors - {"linalg"} <= {*CASES, *REFUSED, *WITHOUT_ARRAYS}


def check_against_loop(f, stack, compiles=True, tolerance=1e-9):
    rows = [
        [np.asarray(host(y) if hasattr(y, "device") else y) for y in xp.tree.leaves(f(a))]
        for a in stack
    ]
    for run in [xp.vmap(f), xp.jit(xp.vmap(f))][: 1 + compiles]:
        for y, expected in zip(xp.tree.leaves(run(stack)), zip(*rows), strict=True):
            assert_close(y, np.stack(expected), tolerance, tolerance)


@pytest.mark.parametrize("name", CASES)
def test_a_batch_agrees_with_a_loop(name):
    f, compiles = CASES[name], name not in NEW_PATTERNS
    check_against_loop(f, members(), compiles)
    if name not in ORDERED | BINARY:
        check_against_loop(f, members("complex128"), compiles=False)
    if name != "coordinates":
        check_against_loop(f, members(size=0), compiles=False)
    none, some = (xp.tree.leaves(xp.vmap(f)(members()[:n])) for n in (0, 1))
    assert [(y.shape, y.dtype) for y in none] == [(y[:0].shape, y.dtype) for y in some]


@pytest.mark.parametrize("name", SIGNALS)
def test_a_batch_of_signals_agrees_with_a_loop(name):
    check_against_loop(SIGNALS[name][1], members())


@pytest.mark.parametrize("name", SMOOTH | NEW_PATTERNS)
def test_forward_derivatives_agree_with_backward_ones(name):
    for stack in (members(), members("complex128"), members(size=0))[: 3 - (name == "coordinates")]:
        check_forward(CASES[name], [stack[1]])


@pytest.mark.parametrize("name", ORDERED | SOLVERS)
def test_what_has_no_backward_derivative_has_no_forward_one(name):
    a = members()[1]
    with pytest.raises(NotImplementedError, match="cannot be differentiated"):
        xp.jvp(lambda a: CASES[name](a)[0], [a], [a])


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_say_why(name):
    f, reason = REFUSED[name]
    with pytest.raises(TypeError, match=reason):
        xp.vmap(f)(members())
    assert_same(SHARED[N].toarray(), host(banded(N).toarray()))


@pytest.mark.parametrize("name", ["sobel", "median_filter", "shift", "grey_erosion", "csc_array"])
def test_batches_in_kernels(gpu, name):
    ON_GPU[gpu] = banded(N, gpu).astype("float32")
    try:
        check_against_loop(CASES[name], members("float32", device=gpu), False, 1e-4)
    finally:
        ON_GPU.clear()


def test_the_exponential_has_a_gradient_in_any_nesting():
    gradient = xp.grad(lambda a: xp.sum(dense.expm(10 * (a - a.T))[0]))
    check_against_loop(gradient, members())


def test_one_singular_member_warns():
    with pytest.warns(dense.LinAlgWarning):
        xp.vmap(dense.lu_factor)(members() * xp.arange(3, device="cpu")[:, None, None])


@pytest.mark.parametrize("name", SOLVERS)
def test_members_end_for_their_own_reasons(name):
    solve, limit = getattr(linalg, name), {"iter_lim" if name == "lsqr" else "maxiter": 1}
    stack = xp.asarray([[0.0] * N, [1, 2, 3, 5], [1e-200, 0, 0, 3e-200]], device="cpu")
    check_against_loop(lambda b: solve(SHARED[N], b, **limit)[:2], stack)


def test_what_a_matrix_keeps_outlives_a_batch_and_a_tangent():
    stack = members()
    for transform in (
        xp.vmap,
        lambda f: xp.jit(xp.vmap(f)),
        lambda f: lambda x: xp.jacfwd(f)(x[0]),
    ):
        A = banded(N)
        transform(lambda a, A=A: products(A, a))(stack)
        for y, expected in zip(products(A, stack[0]), products(banded(N), stack[0])):
            assert_same(y, host(expected))


def test_a_zero_that_is_not_stored_has_a_tangent():
    v = xp.asarray([0.0, 3.0], device="cpu")
    found = xp.jacfwd(lambda v: (2 * sparse.diags_array(v)) @ xp.ones_like(v))(v)
    assert_same(found, 2 * np.eye(2))
