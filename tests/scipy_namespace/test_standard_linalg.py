"""The functions of `scipy.linalg` that the standard has too, with SciPy's defaults."""

import numpy as np
import pytest
import scipy.linalg
from support import assert_close, host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import linalg

STRUCTURES = [None, "sym", "her", "pos", "diagonal", "tridiagonal", "banded"]
STRUCTURES += ["upper triangular", "lower triangular"]


def matrix(*shape, dtype="float64"):
    return sample(np.random.default_rng(4), shape, dtype)


def compare(name, *arrays, device="cpu", through=lambda x: x, **options):
    found = getattr(linalg, name)(*[xp.asarray(x, device=device) for x in arrays], **options)
    expected = getattr(scipy.linalg, name)(*arrays, **options)
    assert isinstance(found, tuple) == isinstance(expected, tuple)
    for x, y in zip(xp.tree.leaves(found), xp.tree.leaves(expected), strict=True):
        tolerance = 1e-4 if arrays[0].dtype == "float32" else 1e-10
        assert x.shape == np.shape(y)
        np.testing.assert_allclose(through(host(x)), through(y), tolerance, tolerance)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("lower", [False, True])
def test_only_the_assumed_entries_are_read(structure, lower):
    a, b = matrix(4, 4) + 9 * np.eye(4), matrix(4, 2)
    z = a + 1j * (a.T - np.diag(np.diag(a)))
    compare("solve", z, b, assume_a=structure, lower=lower)
    compare("solve", a, b[:, 0], assume_a=structure, lower=lower)
    if structure == "diagonal":  # SciPy would leave the other entries as they were
        z = np.diag(np.diag(z))
    if structure not in ("banded", "tridiagonal"):
        compare("inv", z, assume_a=structure, lower=lower)


def test_square_matrices():
    a = matrix(2, 3, 3) + 5 * np.eye(3)
    for x in a, a[0].T, (3 * a[0]).astype(int), a[0, :0, :0]:
        for name in "inv", "det", "cholesky", "eigvalsh":
            compare(name, x)
        compare("cholesky", x, lower=True)
        compare("eigvals", x, through=np.sort_complex)
    compare("solve", a[0], a[1], transposed=True)
    values, vectors = map(host, linalg.eig(xp.asarray(a[0], device="cpu")))
    np.testing.assert_allclose(a[0] @ vectors, vectors * values, atol=1e-12)


@pytest.mark.parametrize("shape", [(5, 3), (3, 5)])
def test_oblong_matrices(shape):
    a = matrix(*shape)
    for mode in "full", "r", "economic":
        compare("qr", a, mode=mode, through=abs)
    for options in {}, {"full_matrices": False}, {"compute_uv": False}:
        compare("svd", a, through=abs, **options)
    compare("svdvals", a)
    for b in matrix(shape[0]), matrix(shape[0], 2) ** 2:
        compare("lstsq", a, b)
        # SciPy's residues for a lower rank changed in 1.18, from nothing to NaN.
        x, residues, rank, _ = linalg.lstsq(xp.asarray(a), xp.asarray(b), cond=0.9)
        expected, _, expected_rank, _ = scipy.linalg.lstsq(a, b, cond=0.9)
        np.testing.assert_allclose(host(x), expected, 1e-10, 1e-10)
        assert rank == expected_rank < 3 and np.isnan(host(residues)).all()
        assert residues.shape == (b.shape[1:] if shape[0] > shape[1] else (0,))
    for options in {}, {"atol": np.linalg.svdvals(a)[1:].mean()}, {"rtol": 0.9}:
        compare("pinv", a, return_rank=True, **options)
    for order in None, 1, 2, np.inf:
        compare("norm", a, ord=order)
        compare("norm", a[0], ord=order, keepdims=True)
        compare("norm", a, ord=order, axis=0)


def test_the_norm_of_a_vector_has_the_whole_range():
    for scale in 1e-300, 1e300, 0:
        assert_close(linalg.norm(xp.asarray([3.0, 4.0], device="cpu") * scale), 5.0 * scale, 1e-15)


def test_in_kernels(gpu):
    a = matrix(4, 4, dtype="float32") + 9 * np.eye(4, dtype="float32")
    compare("solve", a, a.T, device=gpu, assume_a="sym")


def test_bad_arguments():
    a = xp.ones((2, 2), device="cpu")
    for error, match, call in [
        (ValueError, "det: .* NaN", lambda: linalg.det(a * np.nan)),
        (ValueError, "assume_a", lambda: linalg.solve(a, a, assume_a="nice")),
        (ValueError, "b needs shape", lambda: linalg.solve(a, [1, 2, 3])),
        (linalg.LinAlgError, "singular", lambda: linalg.inv(a)),
        (linalg.LinAlgError, "solve: .* definite", lambda: linalg.solve(-a, a, assume_a="pos")),
        (NotImplementedError, "pivoting", lambda: linalg.qr(a, pivoting=True)),
        (NotImplementedError, "eig: b", lambda: linalg.eig(a, a)),
    ]:
        with pytest.raises(error, match=match):
            call()
