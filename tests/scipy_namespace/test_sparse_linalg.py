"""The iterative solvers against SciPy's."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as reference
import scipy.sparse.linalg as theirs
from matplotlib import image
from support import assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import sparse
from array_api_gpu.scipy.sparse import linalg

SOLVERS = ["cg", "bicgstab", "gmres", "minres"]
N = 60


def banded(dtype="float64", skew=0.0):
    """Positive definite, and Hermitian unless `skew`."""
    upper = -1j if np.dtype(dtype).kind == "c" else -1.0
    diagonals = [np.conj(upper) - skew, np.linspace(2.1, 6, N), upper]
    return reference.diags_array(diagonals, offsets=[-1, 0, 1], shape=(N, N), dtype=dtype).tocsr()


def system(device, rng, dtype="float64", skew=0.0):
    a, b = banded(dtype, skew), sample(rng, N, dtype)
    return a, b, sparse.csr_array(a, device=device), xp.asarray(b, device=device)


@pytest.mark.parametrize("name", SOLVERS)
def test_solvers_agree_with_scipy(rng, name):
    a, b, A, B = system("cpu", rng, skew=0.3 * (name in ("bicgstab", "gmres")))
    for named in ({"rtol": 1e-11}, {"rtol": 1e-11, "maxiter": 1}):
        named |= {"restart": 4} if name == "gmres" else {}
        x, info = getattr(linalg, name)(A, B, **named)
        expected, expected_info = getattr(theirs, name)(a, b, **named)
        assert info == expected_info
        assert_close(x, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("name", SOLVERS)
def test_preconditioners_guesses_and_dtypes(rng, name, dtype):
    a, b, A, B = system("cpu", rng, dtype)
    rtol, diagonal = 100 * np.finfo(dtype).eps, A.diagonal()
    jacobi = linalg.LinearOperator(A.shape, lambda x: x / diagonal, device="cpu")
    expected = np.linalg.solve(a.toarray(), b)
    for M, x0 in ((jacobi, None), (sparse.diags_array(1 / diagonal), "Mb"), (None, B[::-1])):
        x, info = getattr(linalg, name)(A, B[:, None], x0, rtol=rtol, M=M)
        assert info == 0
        assert_close(x, expected, rtol=0, atol=100 * rtol)
    assert_same(B, b)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", [*SOLVERS, "lsqr"])
def test_steps_past_convergence_change_nothing(gpu, rng, name, exact):
    _, _, A, B = system(gpu, rng)
    if exact:  # the residual becomes zero, and later steps would divide by it
        A, B = sparse.eye_array(N, device=gpu), xp.eye(N, device=gpu)[0]

    def reading(x):
        float(x[0])
        return A @ x

    stepwise = getattr(linalg, name)(
        linalg.LinearOperator(A.shape, reading, reading, dtype=float), B
    )
    found = getattr(linalg, name)(A, B)
    assert found[1:9] == stepwise[1:9]
    if name == "gmres":  # its loop also sums the rows of the basis that are still zero
        assert_close(found[0], host(stepwise[0]), rtol=0, atol=1e-14)
    else:
        assert_same(found[0], host(stepwise[0]))


def test_cg_seldom_waits(gpu, rng):
    a, b, A, B = system(gpu, rng)
    steps = []
    expected, _ = theirs.cg(a, b, rtol=2e-3, callback=steps.append)
    with counting(gpu) as change:
        x, info = linalg.cg(A, B, rtol=2e-3)
    assert info == 0
    assert_close(x, expected, rtol=0, atol=1e-12)
    assert change.host_syncs <= 6 + len(steps) // 4 < len(steps)
    assert change.uploaded_bytes == change.downloaded_bytes == 0


@pytest.mark.parametrize("name", [*SOLVERS, "lsqr"])
def test_two_eigenvalues_take_two_steps(device, name):
    entries = np.resize([1.0, 2.0], N)
    A, b = sparse.csr_array(np.diag(entries), device=device), xp.asarray(np.ones(N), device=device)
    x, info = getattr(linalg, name)(A, b)[:2]
    assert info == (name == "lsqr")
    assert_close(x, 1 / entries, rtol=1e-13)


@pytest.mark.parametrize("name", SOLVERS)
def test_nan_does_not_converge(rng, name):
    _, _, A, B = system("cpu", rng)
    for arguments in ((A, B * np.nan), (A * np.nan, B)):
        assert getattr(linalg, name)(*arguments, maxiter=7)[1] == 7


@pytest.mark.parametrize("name", [*SOLVERS, "lsqr"])
def test_odd_right_sides(name):
    solve, a = getattr(linalg, name), banded("float32")
    A, expected = sparse.csr_array(a, device="cpu"), np.linalg.solve(a.toarray(), np.ones(N, "f"))
    for size in (1e-30, 1e30, 0):
        x = solve(A, xp.full(N, size, dtype=xp.float32, device="cpu"))[0]
        assert_close(x, expected * np.float32(size), rtol=1e-2)
    assert_close(solve(A, xp.ones(N, dtype=int, device="cpu"))[0], expected.astype(float), 1e-2)
    x, info = solve(sparse.csr_array((0, 0), device="cpu"), xp.ones(0, device="cpu"))[:2]
    assert (x.shape, info) == ((0,), 0)


def test_breakdowns_and_singular_systems():
    swap, b = xp.asarray([[0.0, 1], [1, 0]], device="cpu"), xp.asarray([1.0, 0], device="cpu")
    assert linalg.bicgstab(swap, b)[1] < 0
    assert_close(linalg.minres(swap, b, shift=3)[0], [-3 / 8, -1 / 8], rtol=1e-14)
    singular, ones = xp.diag(xp.asarray([1.0, 2, 0], device="cpu")), xp.ones(3, device="cpu")
    for solve, converges in ((linalg.gmres, False), (linalg.minres, True)):
        x, info = solve(singular, ones)
        assert (info == 0) == converges
        assert_close(singular @ x, [1.0, 1, 0], rtol=1e-12)


def test_gmres_callbacks(rng):
    a, b, A, B = system("cpu", rng, skew=0.5)
    for kind in ("pr_norm", "legacy", "x"):
        found, expected, named = [], [], {"restart": 4, "maxiter": 6, "callback_type": kind}
        info = linalg.gmres(A, B, callback=found.append, **named)[1]
        assert info == theirs.gmres(a, b, callback=lambda x, to=expected: to.append(+x), **named)[1]
        np.testing.assert_allclose(np.array(found), expected, rtol=1e-8)
        assert found[0].shape == expected[0].shape


def check_lsqr(rng, dtype, device="cpu", **named):
    a = reference.vstack([banded(dtype), reference.eye_array(N // 2, N)]).tocsr()
    b = sample(rng, a.shape[0], dtype)
    ours = {key: xp.asarray(x, device=device) if key == "x0" else x for key, x in named.items()}
    found = linalg.lsqr(sparse.csr_array(a, device=device), xp.asarray(b, device=device), **ours)
    expected = theirs.lsqr(a, b, **named)
    assert found[1:3] == expected[1:3]
    assert_close(found[0], expected[0], rtol=0, atol=1e-7)
    np.testing.assert_allclose(found[3:9], expected[3:9], rtol=1e-4)
    assert_close(found[9], expected[9], rtol=1e-4)


@pytest.mark.parametrize(
    "named", [{"damp": 0.7, "calc_var": True}, {"iter_lim": 3}, {"conlim": 5}, {"x0": np.ones(N)}]
)
def test_lsqr_options(rng, named):
    check_lsqr(rng, "float64", atol=1e-3, **named)


def test_complex_and_scalar_lsqr(rng):
    check_lsqr(rng, "complex128", atol=1e-3)
    assert_close(linalg.lsqr(xp.asarray([[1.0, 2.0]], device="cpu"), 5.0)[0], [1.0, 2.0], 1e-14)


def test_operators(rng):
    a, x = sample(rng, (4, 4), "complex128"), sample(rng, (4, 3), "complex128")
    dense, X = xp.asarray(a, device="cpu"), xp.asarray(x, device="cpu")

    class Subclass(linalg.LinearOperator):
        def _matvec(self, v):
            return dense @ v

        def _rmatvec(self, v):
            return xp.conj(dense).T @ v

    made = Subclass(dense.dtype, dense.shape)
    functions = linalg.LinearOperator((4, 4), made.matvec, made.rmatvec)
    calls = [lambda A: A, lambda A: A.T, lambda A: (2j * A - A @ A.H / 3).H, lambda A: (A**2).T]
    for A in (made, functions, *map(linalg.aslinearoperator, (dense, sparse.coo_array(dense)))):
        for call in calls:
            expected = call(theirs.aslinearoperator(a))
            assert_close(call(A) @ X, expected @ x, rtol=1e-12)
            assert_close(X[:, 0] @ call(A), x[:, 0] @ expected, rtol=1e-12)
    solution, _ = linalg.gmres(functions, X[:, 0], rtol=1e-13)
    assert_close(solution, np.linalg.solve(a, x[:, 0]), 1e-10)


def check_pairs(a, values, vectors, expected, m=None, tolerance=1e-10):
    assert_close(values, expected, rtol=0, atol=tolerance)
    w, v = host(values), host(vectors)
    weighted = v if m is None else m @ v
    np.testing.assert_allclose(a @ v, weighted * w, atol=tolerance)
    np.testing.assert_allclose(v.conj().T @ weighted, np.eye(w.size), atol=tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_eigsh(which, dtype):
    a = banded(dtype) - 4.3 * reference.eye_array(N, dtype=dtype)
    w = np.linalg.eigvalsh(a.toarray())
    sized = w[np.argsort(abs(w))]
    chosen = {"LM": sized[-3:], "SM": sized[:3], "LA": w[-3:], "SA": w[:3], "BE": w[[0, -2, -1]]}
    found = linalg.eigsh(sparse.csr_array(a, device="cpu"), 3, which=which)
    check_pairs(a, *found, np.sort(chosen[which]), tolerance=2000 * np.finfo(dtype).eps)


def test_eigsh_in_kernels(gpu):
    a = banded() + reference.diags_array(500.0 * (np.arange(N) == 7))
    found = linalg.eigsh(sparse.csr_array(a, device=gpu), 1, ncv=4)
    check_pairs(a, *found, np.linalg.eigvalsh(a.toarray())[-1:])


def test_eigsh_of_a_pair_and_near_a_shift():
    a, m = banded()[:24, :24], reference.diags_array(np.linspace(1, 2, 24) ** 2)
    A, M = sparse.csr_array(a, device="cpu"), sparse.csr_array(m, device="cpu")
    w = scipy.linalg.eigh(a.toarray(), m.toarray(), eigvals_only=True)
    inverse, nearest = xp.linalg.inv((A - 1.5 * M).toarray()), w[np.argsort(abs(w - 1.5))[:3]]
    for named in ({}, {"Minv": M**-1.0}):
        check_pairs(a, *linalg.eigsh(A, 3, M, **named), w[-3:], m)
    for named in ({}, {"OPinv": inverse}):
        check_pairs(a, *linalg.eigsh(A, 3, M, 1.5, **named), np.sort(nearest), m)


@pytest.mark.parametrize("diagonal", [[1.0] * N, [0.0] * N, [3.0, 3.0] + [0.0] * N, [1.0, 2, 3, 4]])
def test_eigsh_through_invariant_subspaces(diagonal):
    found = linalg.eigsh(sparse.diags_array(diagonal, device="cpu"), 3)
    check_pairs(np.diag(diagonal), *found, np.sort(diagonal)[-3:])


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_spectra_whose_squares_are_out_of_range(size):
    A = sparse.csr_array(banded("float32") * size, device="cpu")
    expected = np.linalg.eigvalsh(banded("float32").toarray())[-2:] * size
    assert_close(linalg.eigsh(A, 2, return_eigenvectors=False), expected, rtol=1e-5)
    assert_close(linalg.svds(A, 2)[1], expected, rtol=1e-5)


def test_eigsh_reports_what_converged():
    a = banded() + reference.diags_array(500.0 * (np.arange(N) == 7))
    A = sparse.csr_array(a, device="cpu")
    with pytest.raises(linalg.ArpackNoConvergence, match="1 of 3") as caught:
        linalg.eigsh(A, 3, maxiter=1)
    error = caught.value
    check_pairs(a, error.eigenvalues, error.eigenvectors, np.linalg.eigvalsh(a.toarray())[-1:])
    with pytest.raises(linalg.ArpackNoConvergence, match="0 of 3"):
        linalg.eigsh(A * np.nan, 3)


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(50, 30), (30, 50)])
@pytest.mark.parametrize("which", ["LM", "SM"])
def test_svds(rng, which, shape, dtype):
    a = rng.integers(-9, 9, shape) if dtype == "int64" else sample(rng, shape, dtype)
    A, every = sparse.csr_array(a, device="cpu"), np.linalg.svd(a, compute_uv=False)[::-1]
    u, s, vh = map(host, linalg.svds(A, 4, which=which, rng=rng))
    np.testing.assert_allclose(s, every[-4:] if which == "LM" else every[:4], rtol=1e-11)
    np.testing.assert_allclose(u.conj().T @ a, s[:, None] * vh, atol=1e-10)
    np.testing.assert_allclose(a @ vh.conj().T, u * s, atol=1e-10)
    assert_close(linalg.svds(A, 4, which=which, return_singular_vectors=False), s, rtol=1e-11)


def test_bad_arguments(gpu, rng):
    a, b, A, B = system("cpu", rng, skew=0.5)
    calls = [
        (ValueError, "cg: A must be square", lambda: linalg.cg(A[1:], B)),
        (ValueError, "cg: b must have shape", lambda: linalg.cg(A, B[1:])),
        (ValueError, "gmres: M must be", lambda: linalg.gmres(A, B, M=A[1:, 1:])),
        (ValueError, "bicgstab: atol", lambda: linalg.bicgstab(A, B, atol=-1)),
        (ValueError, "cg: maxiter", lambda: linalg.cg(A, B, maxiter=0)),
        (ValueError, "not symmetric", lambda: linalg.minres(A, B, check=True)),
        (ValueError, "not positive definite", lambda: linalg.minres(A, B, M=-A)),
        (ValueError, "eigsh: k must be", lambda: linalg.eigsh(A, N)),
        (ValueError, "returned shape", lambda: linalg.LinearOperator((2, 3), lambda x: x)),
        (TypeError, "cg: A is SciPy's", lambda: linalg.cg(a, B)),
        (TypeError, "cg: needs an array", lambda: linalg.cg(A, b)),
        (xp.DeviceMismatchError, "cg: A is on", lambda: linalg.cg(A, B.to_device(gpu))),
        (NotImplementedError, "show", lambda: linalg.lsqr(A, B, show=True)),
        (ValueError, "other than 0", lambda: linalg.eigsh(A, sigma=0, mode="cayley")),
        (NotImplementedError, "solver", lambda: linalg.svds(A, solver="lobpcg")),
    ]
    for error, message, call in calls:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("mode", ["normal", "buckling", "cayley"])
def test_shifted_modes_keep_every_digit(rng, mode):
    a, m = (x @ x.T + 0.1 * np.eye(6) for x in rng.random((2, 6, 6)))
    w = scipy.linalg.eigvalsh(a, m)
    sizes = abs({"normal": 1, "buckling": w, "cayley": w + 0.5}[mode] / (w - 0.5))
    A, M = (xp.asarray(x, device="cpu") for x in (a, m))
    values, vectors = linalg.eigsh(A, 2, M, sigma=0.5, mode=mode)
    assert_close(values, np.sort(w[np.argsort(sizes)[-2:]]), 1e-13)
    assert_close(A @ vectors, host(M @ vectors * values), 0, 2e-13)


def test_a_tolerance_of_one_still_ranks_the_values():
    A = sparse.diags_array(1.5 ** np.arange(30), device="cpu")
    assert_close(linalg.svds(A, 2, tol=1)[1], 1.5 ** np.array([28, 29]), 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("largest", [False, True])
def test_lobpcg(rng, dtype, largest):
    a, b = banded(dtype).toarray(), np.diag(np.linspace(1, 2, N)).astype(dtype)
    w, v = scipy.linalg.eigh(a, b)
    w, v = (w[::-1], v[:, ::-1]) if largest else (w, v)
    A, B, Y, X = (xp.asarray(x, device="cpu") for x in (a, b, v[:, :1], sample(rng, (N, 3), dtype)))
    tol = 1e-4 if dtype == "float32" else 1e-11
    values, vectors = linalg.lobpcg(A, X, B, Y=Y, tol=tol, maxiter=300, largest=largest)
    assert_close(values, w[1:4], tol)
    assert_close(A @ vectors, host(B @ vectors * values), 0, 2 * tol)
    with pytest.warns(UserWarning, match="after 2 steps"):
        assert len(linalg.lobpcg(A, X, M=B, maxiter=2, tol=tol, retLambdaHistory=True)[2]) == 3
    with pytest.raises(ValueError, match="independent"):
        linalg.lobpcg(A, xp.ones_like(X))


def test_poisson_example_draws_the_direct_solution(tmp_path, monkeypatch):
    picture = tmp_path / "potential.png"
    monkeypatch.setattr(sys, "argv", ["", "--size=8", f"--output={picture}"])
    names = runpy.run_path(
        str(Path(__file__).parents[2] / "examples/poisson.py"), run_name="__main__"
    )
    stencil = theirs.LaplacianNd((8, 8), boundary_conditions="dirichlet", dtype=float).toarray()
    expected = np.linalg.solve(-81 * stencil, host(names["density"]).ravel())
    assert_close(names["solution"], expected, rtol=0, atol=1e-7 * expected.max())
    assert image.imread(picture).shape == (8, 8, 4)


@pytest.mark.parametrize("size", [1e-36, 1e-24, 1e-4, 1e24, 1e36])
@pytest.mark.parametrize("name", [*SOLVERS, "lsqr"])
def test_matrices_whose_squares_are_out_of_range(name, size):
    a, solve = banded("float32"), getattr(linalg, name)
    A, b = sparse.csr_array(a * size, device="cpu"), xp.ones(N, dtype=xp.float32, device="cpu")
    expected = np.linalg.solve(a.toarray(), np.ones(N, "f")) / np.float32(size)
    jacobi = {"M": sparse.diags_array(1 / A.diagonal()), "x0": "Mb"}
    for named in [{}] if name == "lsqr" else [{}, jacobi]:
        x, info = solve(A, b, **named)[:2]
        assert info == (name == "lsqr")
        assert_close(x, expected, rtol=2e-3)


def test_tiny_entries_in_kernels(gpu):
    entries = np.resize(np.float32([1e-30, 2e-30]), N)
    A, b = sparse.diags_array(entries, device=gpu), xp.ones(N, dtype=xp.float32, device=gpu)
    assert_close(linalg.minres(A, b)[0], 1 / entries, rtol=1e-5)


def test_lsqr_reports_in_the_units_of_its_matrix(rng):
    a, b, A, B = system("cpu", rng)
    named = {"damp": 2e60, "calc_var": True, "atol": 1e-3}
    found, expected = linalg.lsqr(A * 1e60, B, **named), theirs.lsqr(a * 1e60, b, **named)
    np.testing.assert_allclose(found[4:9], expected[4:9], rtol=1e-4)
    np.testing.assert_allclose(found[3], np.linalg.norm(a * 1e60 @ host(found[0]) - b), rtol=1e-8)
    assert_close(found[9], expected[9], rtol=1e-4)


@pytest.mark.parametrize("make", [xp.asarray, sparse.csr_array, sparse.csc_array])
def test_an_operator_sees_writes_to_its_matrix(make):
    A, x = make(np.array([[1j, 2], [0, 3]]), device="cpu"), xp.ones(2, device="cpu")
    operator = linalg.aslinearoperator(A)
    adjoint = operator.H
    A *= 2
    assert (operator @ x).tolist() == [4 + 2j, 6]
    assert (adjoint @ x).tolist() == [-2j, 10]


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_eigsh_finds_every_copy(rng, which):
    w = np.r_[[-9] * 4, [0.01] * 4, np.linspace(1, 8, 47), [10] * 5]
    q = np.linalg.qr(rng.normal(size=(N, N)))[0]
    a = q * w @ q.T
    chosen = {"LM": w[-4:], "SM": w[4:8], "LA": w[-4:], "SA": w[:4], "BE": w[[0, 1, -2, -1]]}
    check_pairs(a, *linalg.eigsh(xp.asarray(a, device="cpu"), 4, which=which), chosen[which])


def test_eigsh_looks_beyond_the_part_that_v0_is_in():
    A = sparse.diags_array(np.arange(1.0, 101), device="cpu")
    v0 = xp.astype(xp.arange(100, device="cpu") < 50, xp.float64)
    assert_close(linalg.eigsh(A, 1, v0=v0)[0], [100.0], rtol=1e-12)


def test_svds_finds_every_copy():
    A = sparse.diags_array(np.r_[1:50, [51.0] * 4], device="cpu")
    assert_close(linalg.svds(A, 4)[1], [51.0] * 4, rtol=1e-12)


@pytest.mark.parametrize(
    ("dtype", "large"), [("float32", 1e6), ("float64", 1e20), ("float64", 1e70)]
)
@pytest.mark.parametrize("factors", [[1], [-1, 1, 1], np.linspace(1, 2, 30)])
def test_small_values_beside_large_ones(dtype, large, factors):
    A = sparse.diags_array(np.r_[1:50, np.multiply(factors, large)].astype(dtype), device="cpu")
    expected, rtol = np.array([1, 2], dtype), 1000 * np.finfo(dtype).eps
    assert_close(linalg.eigsh(A, 2, which="SM")[0], expected, rtol=rtol)
    assert_close(linalg.svds(A, 2, which="SM")[1], expected, rtol=rtol)


@pytest.mark.parametrize(
    ("dtype", "large"), [("float32", 1e9), ("float64", 1e20), ("float64", 1e40)]
)
def test_small_values_beside_too_many_large_ones_are_refused(dtype, large):
    A = sparse.diags_array(np.r_[1:50, np.linspace(1, 2, 300) * large].astype(dtype), device="cpu")
    for solver in (linalg.eigsh, linalg.svds):
        with pytest.raises(linalg.ArpackNoConvergence, match="rounding errors"):
            solver(A, 2, which="SM")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_true_zero_is_not_taken_for_a_lost_value(dtype):
    path = np.diag(np.r_[1, np.full(298, 2), 1]) - np.eye(300, k=1) - np.eye(300, k=-1)
    for dense in (np.diag(np.arange(300)), path, np.pad(path, (0, 1))):
        found = linalg.eigsh(sparse.csr_array(dense.astype(dtype), device="cpu"), 2, which="SA")[0]
        exact = np.linalg.eigvalsh(dense)
        assert abs(found.get() - exact[:2]).max() < 30 * np.finfo(dtype).eps * exact[-1]
