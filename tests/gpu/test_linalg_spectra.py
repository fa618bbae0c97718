"""Eigenvalues and singular values, against the error bounds of LAPACK's own tests."""

import numpy as np
import pytest
from spectra_cases import (
    INEXACT,
    adjoint,
    assert_orthonormal,
    assert_small,
    cases,
    hard_matrices,
    hard_spectra,
    longest_emulated,
    norm,
    unit_of,
    unitary,
    wide,
    with_extremes,
)
from support import assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu import linalg

# One launch takes up to 32 rows, and one workgroup conquers up to 64.
HERMITIAN = cases([1, 7, 33], [2, 32, 64, 65, 130], [16, 17, 129, 300, 1030])
RECTANGLES = cases(
    [(1, 1), (7, 7), (33, 33), (11, 3)],
    [(5, 12), (32, 32), (64, 64), (65, 65), (300, 40)],
    [(17, 17), (70, 130), (300, 300), (3000, 50), (1050, 1030)],
) + longest_emulated((16, 16))
# The QR sweeps change their window past 16 rows, and move it past 32 or 64.
GENERAL = cases([2, 7], [1, 3, 16, 17, 33, 50], [64, 65, 200, 1010]) + longest_emulated(20, 27)


def affordable(stack):
    """Past 1,000 rows the host's checks are slow, so take a dense and a clustered matrix."""
    return stack[[0, 4]] if stack.shape[-1] > 1000 else stack


def hermitian_matrices(rng, n, dtype):
    a, q = hard_matrices(rng, n, n, dtype), unitary(rng, n, dtype)
    signs = 1 - 2 * (np.arange(n) % 3 == 2)
    clustered = [(q * values * signs) @ adjoint(q) for values in hard_spectra(n, dtype)]
    stack = np.concatenate([a[:1], clustered, a[8:]])
    return with_extremes(affordable(stack + adjoint(stack)) / 2, dtype)


@pytest.mark.numeric
@pytest.mark.parametrize("dtype, n", HERMITIAN)
def test_eigh(gpu, rng, dtype, n):
    a = hermitian_matrices(rng, n, dtype)
    x = xp.asarray(np.tril(a) + np.triu(np.full_like(a, np.nan), 1), device=gpu)
    values, vectors = linalg.eigh(x)
    assert (values.dtype, vectors.dtype) == (np.finfo(dtype).dtype, dtype)

    unit = unit_of(wide(a))
    a, w, q = wide(a) * unit, wide(values) * unit[..., 0], wide(vectors)
    assert np.all(np.diff(w) >= 0)
    assert_orthonormal(q, n, dtype)
    assert_small(norm(a @ q - q * w[:, None]), n, dtype, norm(a))
    alone = wide(linalg.eigvalsh(x)) * unit[..., 0]
    assert_small(abs(alone - np.linalg.eigvalsh(a)).max(-1), n, dtype, norm(a))


@pytest.mark.parametrize("dtype, shape", RECTANGLES)
def test_svd(gpu, rng, dtype, shape):
    (m, n), k, size = shape, min(shape), max(shape)
    given = with_extremes(affordable(hard_matrices(rng, m, n, dtype)), dtype)
    x, unit = xp.asarray(given, device=gpu), unit_of(wide(given))
    a = wide(given) * unit
    for full in (False, True) if m != n and size < 1000 else (False,):
        u, s, vh = map(wide, linalg.svd(x, full_matrices=full))
        assert (u.shape[1:], vh.shape[1:]) == (((m, m), (n, n)) if full else ((m, k), (k, n)))
        s = s * unit[..., 0]
        assert np.all(np.diff(s) <= 0) and np.all(s >= 0)
        assert_orthonormal(u, size, dtype)
        assert_orthonormal(adjoint(vh), size, dtype)
        assert_small(norm((u[..., :k] * s[:, None]) @ vh[:, :k] - a), size, dtype, norm(a))
    alone = wide(linalg.svdvals(x)) * unit[..., 0]
    assert_small(abs(alone - np.linalg.svdvals(a)).max(-1), size, dtype, norm(a))


@pytest.mark.parametrize("dtype, n", GENERAL)
def test_eig(gpu, rng, dtype, n):
    cycle = np.roll(np.eye(n), 1, axis=0)  # stalls the usual shifts
    stack = np.concatenate([hard_matrices(rng, n, n, dtype), [cycle]])
    given = with_extremes(affordable(stack), dtype)
    x, unit = xp.asarray(given, device=gpu), unit_of(wide(given))
    values, vectors = linalg.eig(x)
    assert values.dtype == vectors.dtype == np.result_type(dtype, np.complex64)

    a, w, v = wide(given) * unit, wide(values) * unit[..., 0], wide(vectors)
    assert_small(abs(np.linalg.norm(v, axis=1) - 1), n, dtype)
    assert_small(np.linalg.norm(a @ v - v * w[:, None], axis=1).max(-1), n, dtype, norm(a))
    for found in (w, wide(linalg.eigvals(x)) * unit[..., 0]):
        assert_small(abs(found.sum(-1) - np.linalg.trace(a)), n, dtype, n**0.5 * norm(a))
        # A dense matrix has well separated eigenvalues, so each must be found once.
        distances = abs(found[0][:, None] - np.linalg.eigvals(a[0]))
        assert sorted(distances.argmin(1)) == list(range(n))


def test_a_real_matrix_has_exactly_conjugate_eigenpairs(gpu, rng):
    values, vectors = map(host, linalg.eig(xp.asarray(sample(rng, (7, 7), "float32"), device=gpu)))
    (first,) = np.nonzero(values.imag > 0)
    assert first.size and np.count_nonzero(values.imag) == 2 * first.size
    np.testing.assert_array_equal(values[first + 1], values[first].conj())
    np.testing.assert_array_equal(vectors[:, first + 1], vectors[:, first].conj())


def test_a_tall_matrix_keeps_its_small_singular_values(device, rng):
    """The eigenvalues of `a.T @ a` would lose all below 3e-4."""
    values = np.logspace(0, -5, 7)
    a = np.linalg.qr(rng.standard_normal((500, 7)))[0] * values @ unitary(rng, 7, "float32")
    found = linalg.svdvals(xp.asarray(a, dtype=xp.float32, device=device))
    assert_close(found, values.astype("float32"), 0, 1e-6)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("shape", [(11, 3), (7, 7), (3, 11)])
def test_what_is_built_on_the_svd(device, rng, dtype, shape):
    a = sample(rng, (2, *shape), dtype)
    a[1, 1], a[1, :, 1] = 0, 0
    x, tolerance = xp.asarray(a, device=device), 300 * max(shape) * np.finfo(dtype).eps
    assert_same(linalg.matrix_rank(x), np.array([min(shape), min(shape) - 1]))
    assert_close(linalg.pinv(x), np.linalg.pinv(a, rtol=None), tolerance, tolerance)
    for order in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
        expected = np.linalg.matrix_norm(a, ord=order, keepdims=True)
        assert_close(linalg.matrix_norm(x, ord=order, keepdims=True), expected, 0, tolerance)
    for matrix, right in zip(a, (sample(rng, (shape[0], 2), dtype), a[0, :, 0])):
        got = linalg.lstsq(xp.asarray(matrix, device=device), xp.asarray(right, device=device))
        solution, residuals, rank, values = np.linalg.lstsq(matrix, right)
        assert int(got.rank) == rank
        for x_found, expected in zip((got[0], got[1], got[3]), (solution, residuals, values)):
            assert_close(x_found, expected, tolerance, tolerance)


def test_a_tolerance_for_each_matrix(device):
    x = xp.asarray([np.diag([1, 0.1, 0.01])] * 2, device=device)
    assert_same(linalg.matrix_rank(x, rtol=xp.asarray([0.5, 0.05], device=device)), [1, 2])


SOLVERS = [linalg.eigh, linalg.eigvalsh, linalg.svd, linalg.svdvals, linalg.eig, linalg.eigvals]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n", [7, 33])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_is_named(device, rng, solver, n, value):
    a = sample(rng, (2, 2, n, n), "float32")
    a[1, 0, 3, 2] = value
    with pytest.raises(np.linalg.LinAlgError, match=rf"{solver.__name__}.*\[1, 0\]"):
        solver(xp.asarray(a, device=device))


@pytest.mark.parametrize("solver", [*SOLVERS, linalg.pinv])
@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty_matrices_and_stacks(device, solver, shape):
    got, expected = solver(xp.ones(shape, device=device)), getattr(np.linalg, solver.__name__)
    expected = expected(np.ones(shape))
    pairs = zip(got, expected) if isinstance(got, tuple) else [(got, expected)]
    assert all(x.shape == y.shape for x, y in pairs)


@pytest.mark.parametrize("n", [7, 33])
def test_views_are_read_and_nothing_is_written_or_transferred(gpu, rng, n):
    a = sample(rng, (2 * n, n), "float32")
    x = xp.asarray(a, device=gpu)
    view = x[::-2].T
    with counting(gpu) as change:
        for function in (*SOLVERS, linalg.pinv, linalg.matrix_rank):
            function(view)
        linalg.lstsq(x, x[:, 0])
        values = linalg.svdvals(view)
    assert change.uploaded_bytes == change.downloaded_bytes == 0
    assert_close(values, np.linalg.svdvals(a[::-2]), 0, 1e-4)
    assert_same(x, a)


@pytest.mark.parametrize("shape", [(1000, 7, 7), (7000, 7)])
def test_several_pages(paged, rng, shape):
    a = sample(rng, shape, "float32")
    u, s, vh = map(host, linalg.svd(xp.asarray(a, device=paged), full_matrices=False))
    assert_small(norm((u * s[..., None, :]) @ vh - a), 7, "float32", norm(a))
