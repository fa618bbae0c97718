"""Cholesky, LU and QR, against the error bounds of LAPACK's own tests."""

import math

import numpy as np
import pytest
from spectra_cases import (
    adjoint,
    assert_orthonormal,
    assert_small,
    cases,
    hard_matrices,
    norm,
    unit_of,
    unitary,
    wide,
    with_extremes,
)
from support import assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu import linalg

# One launch takes up to 16 rows, or 32 or 64 on a real GPU; a panel has 256 columns.
SQUARES = cases([1, 3, 16, 17], [64, 65, 256, 257], [5, 9, 32, 33, 513, 1100])
# A panel has up to 64 columns, and a block of a tree up to 256 rows, or 2,048 on a real GPU.
RECTANGLES = cases(
    [(1, 1), (16, 16), (5, 12), (11, 3)],
    [(256, 16), (257, 16), (4200, 5), (64, 64), (70, 65), (40, 70)],
    [(4, 4), (33, 33), (2049, 8), (20_000, 50), (300, 300), (1100, 1030)],
)


def near_extremes(matrix, dtype):
    return with_extremes(matrix[None], dtype)[1:]


def invertible_matrices(rng, n, dtype):
    """Dense, ill-conditioned, graded, permuted and extreme ones."""
    dense, eps = wide(sample(rng, (n, n), dtype)), np.finfo(dtype).eps
    if n > 300:
        return dense[None].astype(dtype)
    u, v = unitary(rng, n, dtype), unitary(rng, n, dtype)
    grades = np.logspace(0, np.log10(eps), n)
    stack = [
        dense,
        (u * grades**0.75) @ v,
        grades[::-1, None] * dense,
        grades[:, None] * dense * grades,
        np.eye(n)[rng.permutation(n)],
        u - np.diag(np.diag(u)) + eps * np.eye(n),
    ]
    return np.concatenate([stack, near_extremes(u, dtype)]).astype(dtype)


def definite_matrices(rng, n, dtype):
    dense, eps = wide(sample(rng, (n, n), dtype)), np.finfo(dtype).eps
    gram = dense @ adjoint(dense) / n + np.eye(n)
    if n > 300:
        return gram[None].astype(dtype)
    u, grades = unitary(rng, n, dtype), np.logspace(0, np.log10(eps), n)
    stack = [gram, (u * grades**0.6) @ adjoint(u), grades[:, None] * gram * grades, np.eye(n)]
    largest = gram / abs(gram).max() * np.finfo(dtype).max
    return np.concatenate([stack, near_extremes(gram, dtype), [largest]]).astype(dtype)


def assert_solves(a, x, b):
    """The backward error is small."""
    n, dtype = a.shape[-1], a.dtype
    a, x, b = wide(a), wide(x), wide(b)
    of_a, of_x = unit_of(a), unit_of(x)
    a, x, b = a * of_a, x * of_x, b * of_a * of_x
    assert_small(norm(a @ x - b), n, dtype, norm(a) * norm(x))


def assert_cholesky(a, factor):
    n, dtype = a.shape[-1], a.dtype
    assert factor.dtype == dtype and factor.shape == a.shape
    factor = wide(factor)
    assert not np.triu(factor, 1).any()
    diagonal = factor.diagonal(0, -2, -1)
    assert (diagonal.real > 0).all() and not diagonal.imag.any()
    # The bound holds for the matrix scaled to a unit diagonal, however it is graded.
    scale = 1 / np.sqrt(wide(a).diagonal(0, -2, -1).real)[..., None]
    factor, a = factor * scale, wide(a) * scale * scale.mT
    assert_small(abs(factor @ adjoint(factor) - a).max(axis=(-2, -1)), n, dtype)


def assert_qr(a, q, r):
    size, dtype = max(a.shape[-2:]), a.dtype
    assert q.dtype == r.dtype == dtype
    unit = unit_of(wide(a))
    a, q, r = wide(a) * unit, wide(q), wide(r) * unit
    assert not np.tril(r, -1).any()
    assert_orthonormal(q, size, dtype)
    assert_small(norm(q @ r - a), size, dtype, norm(a))


@pytest.mark.numeric
@pytest.mark.parametrize(("dtype", "n"), SQUARES)
def test_cholesky(device, rng, dtype, n):
    a = definite_matrices(rng, n, dtype)
    unread = np.triu(np.full((n, n), np.nan, dtype), 1)
    assert_cholesky(a, linalg.cholesky(xp.asarray(a + unread, device=device)))
    upper = linalg.cholesky(xp.asarray(a + unread.T, device=device), upper=True)
    assert_cholesky(a, adjoint(host(upper)))


@pytest.mark.parametrize(("dtype", "n"), SQUARES)
def test_solve(device, rng, dtype, n):
    a = invertible_matrices(rng, n, dtype)
    b = a[..., ::-1][..., :1] / 2 + a[..., :1] / 4
    x = linalg.solve(xp.asarray(a, device=device), xp.asarray(b, device=device))
    assert x.dtype == dtype and x.shape == b.shape
    # NumPy's LAPACK does not scale, and fails on the last matrices.
    checked = slice(6 if device.domain is None else None)
    assert_solves(a[checked], host(x)[checked], b[checked])


@pytest.mark.parametrize(("dtype", "n"), SQUARES)
def test_inv(device, rng, dtype, n):
    a = invertible_matrices(rng, n, dtype)[:6]
    assert_solves(a, linalg.inv(xp.asarray(a, device=device)), np.eye(n))


@pytest.mark.parametrize(("dtype", "n"), SQUARES)
def test_determinants(device, rng, dtype, n):
    u = unitary(rng, n, dtype)
    a = np.stack([u, u[::-1], u * rng.uniform(0.7, 1.4, n), np.eye(n)[rng.permutation(n)]])
    a = a.astype(dtype)
    x, bound = xp.asarray(a, device=device), 30 * n * np.finfo(dtype).eps
    assert_close(linalg.det(x), np.linalg.det(wide(a)).astype(dtype), bound)
    sign, logarithm = linalg.slogdet(x)
    expected = np.linalg.slogdet(wide(a))
    assert_close(sign, expected.sign.astype(dtype), bound)
    assert_close(logarithm, expected.logabsdet.astype(a.real.dtype), bound, bound)


@pytest.mark.numeric
@pytest.mark.parametrize("n", [4, 70])
def test_only_the_determinant_itself_can_overflow(gpu, rng, n):
    u = unitary(rng, n, "float32")
    balanced = u * np.repeat([2.0**120, 2.0**-120], n // 2)
    a = np.stack([balanced, u * 2.0**127, u * 2.0**-124]).astype("float32")
    x, bound = xp.asarray(a, device=gpu), 30 * n * 2.0**-23
    sign, logarithm = np.linalg.slogdet(wide(a))
    assert_close(linalg.det(x), np.float32(sign * [1, np.inf, 0]), bound)
    assert_close(linalg.slogdet(x).logabsdet, np.float32(logarithm), 1e-6, bound)


def test_small_integers_come_out_exactly(gpu):
    a = xp.asarray([[4, 2], [2, 10]], device=gpu)
    assert_same(linalg.det(a), 36.0)
    assert_same(linalg.cholesky(a), [[2.0, 0.0], [1.0, 3.0]])
    assert_same(linalg.solve(a, xp.asarray([8, 22], device=gpu)), [1.0, 2.0])


@pytest.mark.numeric
@pytest.mark.parametrize(("dtype", "shape"), RECTANGLES)
def test_qr(device, rng, dtype, shape):
    m, n = shape
    if max(shape) > 300:
        a = sample(rng, (1, m, n), dtype)
        a[..., n // 2] = a[..., 0]
    else:
        a = with_extremes(hard_matrices(rng, m, n, dtype), dtype)
    x = xp.asarray(a, device=device)
    q, r = linalg.qr(x)
    assert q.shape == (len(a), m, min(shape)) and r.shape == (len(a), min(shape), n)
    assert_qr(a, q, r)
    if n < m <= 300:
        q, r = linalg.qr(x, mode="complete")
        assert q.shape == (len(a), m, m) and r.shape == a.shape
        assert_qr(a, q, r)


@pytest.mark.parametrize("n", [3, 40])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_singular_matrices_are_named(gpu, rng, dtype, n):
    for spoil in (np.s_[1, 2, :, 1], np.s_[1, 2, -1], np.s_[1, 2]):
        a = sample(rng, (2, 4, n, n), dtype)
        a[spoil] = a[1, 3] = 0
        x = xp.asarray(a, device=gpu)
        for call in (
            linalg.inv,
            lambda x: linalg.solve(x, x),
            lambda x: linalg.matrix_power(x, -1),
        ):
            with pytest.raises(np.linalg.LinAlgError, match=r"matrix \[1, 2\] .* is singular"):
                call(x)
        assert_same(linalg.det(x)[1, 2], np.zeros((), dtype))
        sign, logarithm = linalg.slogdet(x[1, 2])
        assert (complex(sign), float(logarithm)) == (0, -math.inf)


@pytest.mark.parametrize("n", [3, 40])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_equal_rows_cancel_exactly(gpu, rng, dtype, n):
    a = sample(rng, (3 if n < 16 else 1, n, n), dtype)
    a[:, -1] = a[:, 0]
    assert not host(linalg.det(xp.asarray(a, device=gpu))).any()


@pytest.mark.parametrize("n", [3, 70])
@pytest.mark.parametrize("value", [0, -1, math.nan])
def test_indefinite_matrices_are_named(device, n, value):
    a = np.tile(np.eye(n, dtype="float32"), (4, 1, 1))
    a[2, -1, -1] = a[3, 0, 0] = value
    with pytest.raises(linalg.LinAlgError, match=r"matrix \[2\] .* not positive definite"):
        linalg.cholesky(xp.asarray(a, device=device))
    with pytest.raises(linalg.LinAlgError, match="cholesky: the matrix is not"):
        linalg.cholesky(xp.ones((n, n), dtype=xp.float32, device=device))


def test_a_failure_is_found_in_a_long_stack(gpu):
    a = xp.ones((20_000, 1, 1), dtype=xp.float32, device=gpu)
    assert_same(linalg.inv(a), host(a))
    a[19_998] = 0
    with pytest.raises(linalg.LinAlgError, match=r"\[19998\]"):
        linalg.inv(a)


@pytest.mark.parametrize("n", [4, 70])
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_nan_stays_in_its_matrix(gpu, rng, n, value):
    a = sample(rng, (3, n, n), "float32")
    a[1, 2] = value
    x = xp.asarray(a, device=gpu)
    inverse, (q, r) = host(linalg.inv(x)), map(host, linalg.qr(x))
    assert_solves(a[::2], inverse[::2], np.eye(n))
    assert_qr(a[::2], q[::2], r[::2])
    assert np.isnan(inverse[1]).any() and not np.isfinite(r[1]).all()
    assert list(np.isfinite(host(linalg.slogdet(x).logabsdet))) == [True, False, True]


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3), (2, 0, 70, 70)])
def test_empty_matrices_and_stacks(device, shape):
    a = np.zeros(shape, "float32")
    x = xp.asarray(a, device=device)
    for name in ("cholesky", "inv", "det"):
        assert_same(getattr(linalg, name)(x), getattr(np.linalg, name)(a))
    assert_same(linalg.solve(x, x), a)
    for ours, expected in zip(linalg.slogdet(x), np.linalg.slogdet(a)):
        assert_same(ours, expected)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 4, 2), (2, 0, 0)])
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_empty_qr(device, shape, mode):
    a = np.zeros(shape, "float32")
    for ours, expected in zip(
        linalg.qr(xp.asarray(a, device=device), mode=mode), np.linalg.qr(a, mode)
    ):
        assert_same(ours, expected)


@pytest.mark.parametrize("n", [3, 70])
def test_a_right_side_without_columns(device, n):
    a, b = (xp.eye(n, k, dtype=xp.float32, device=device) for k in (n, 0))
    assert linalg.solve(a, b).shape == (n, 0)


@pytest.mark.parametrize(
    ("left", "right"),
    [((), ()), ((2,), ()), ((), (3, 1)), ((2, 1), (3, 2)), ((2,), (2, 37)), ((2, 3), (1, 3, 2))],
)
def test_solve_broadcasts(device, rng, left, right):
    a = sample(rng, (*left, 4, 4), "float32") + 4 * np.eye(4, dtype="float32")
    b = sample(rng, (*right[:-1], 4, *right[-1:]), "float32")
    x = linalg.solve(xp.asarray(a, device=device), xp.asarray(b, device=device))
    assert_close(x, np.linalg.solve(a, b), 1e-4, 1e-5)


@pytest.mark.parametrize("n", [5, 70])
def test_views_are_read_and_never_written(gpu, rng, n):
    a = definite_matrices(rng, 2 * n, "float32")[:1]
    base = xp.asarray(a, device=gpu)
    x = xp.broadcast_to(base[:, ::-2, ::-2].mT, (2, n, n))
    seen = host(x)
    assert_cholesky(seen, linalg.cholesky(x))
    assert_solves(seen, linalg.solve(x, x[..., ::3]), seen[..., ::3])
    assert_qr(seen, *linalg.qr(x))
    assert_same(base, a)


@pytest.mark.parametrize(("given", "result"), [("int8", "float64"), ("float16", "float16")])
def test_result_dtypes(device, given, result):
    a = np.array([[4, 2], [2, 10]])
    x = xp.asarray(a.astype(given), device=device)
    for name in ("cholesky", "inv", "det"):
        assert_close(getattr(linalg, name)(x), getattr(np.linalg, name)(a).astype(result), 1e-3)
    assert {y.dtype.name for y in (*linalg.qr(x), *linalg.slogdet(x), linalg.solve(x, x))} == {
        result
    }


def test_bad_arguments(device):
    wide_matrix = xp.ones((2, 3), device=device)
    for function in (linalg.cholesky, linalg.inv, linalg.det, linalg.slogdet):
        with pytest.raises(ValueError, match=rf"{function.__name__}: needs square .* \(2, 3\)"):
            function(wide_matrix)
        with pytest.raises(TypeError, match="asarray"):
            function(np.eye(2))
    with pytest.raises(ValueError, match=r"x2\[..., None\]"):
        linalg.solve(xp.ones((2, 3, 3), device=device), wide_matrix)
    with pytest.raises(ValueError, match="mode must be"):
        linalg.qr(wide_matrix, mode="r")


@pytest.mark.parametrize("n", [16, 70])
def test_nothing_is_transferred(gpu, rng, n):
    x = xp.asarray(definite_matrices(rng, n, "float32")[:2], device=gpu)
    with counting(gpu) as change:
        xp.evaluate(linalg.det(x), *linalg.slogdet(x), *linalg.qr(x))
    assert change.uploaded_bytes == change.downloaded_bytes == change.host_syncs == 0
    with counting(gpu) as change:
        xp.evaluate(linalg.cholesky(x), linalg.inv(x), linalg.solve(x, x))
    assert (change.uploaded_bytes, change.downloaded_bytes, change.host_syncs) == (0, 0, 3)


def test_a_stack_of_small_matrices_takes_one_launch(gpu):
    x = xp.asarray(np.tile(np.eye(16, dtype="float32"), (300, 1, 1)), device=gpu)
    for function in (linalg.cholesky, linalg.inv, lambda x: linalg.solve(x, x[..., :1])):
        with counting(gpu) as change:
            xp.evaluate(function(x))
        assert change.dispatches == 1


@pytest.mark.portable
@pytest.mark.parametrize("shape", [(200, 16, 16), (40, 40, 40), (1, 170, 170)])
def test_several_pages(paged, rng, shape):
    dense = sample(rng, shape, "float32")
    a = dense @ dense.mT + shape[-1] * np.eye(shape[-1], dtype="float32")
    x = xp.asarray(a, device=paged)
    assert_cholesky(a, linalg.cholesky(x))
    assert_solves(a, linalg.solve(x, xp.asarray(dense, device=paged)), dense)
    assert_close(linalg.slogdet(x).logabsdet, np.linalg.slogdet(a).logabsdet, 1e-5)
    assert_qr(a, *linalg.qr(x))


@pytest.mark.portable
def test_a_tall_matrix_of_several_pages(paged, rng):
    a = sample(rng, (9000, 10), "float32")
    assert_qr(a, *linalg.qr(xp.asarray(a, device=paged)))


@pytest.mark.parametrize(
    ("dtype", "shape", "upper"),
    [("complex128", (5, 5), True), ("float64", (3, 1, 1), False), ("float64", (150, 150), False)],
)
def test_a_cholesky_factor_is_only_substituted_through(gpu, rng, dtype, shape, upper):
    a, b = sample(rng, shape, dtype), sample(rng, (4, *shape[:-1], 2), dtype)
    a = a @ a.conj().mT + shape[-1] * np.eye(shape[-1])
    x, expected = xp.asarray(b, device=gpu), np.linalg.cholesky(a, upper=upper)
    factor = xp.linalg.cholesky(xp.asarray(a, device=gpu), upper=upper)
    with counting(gpu) as change:
        found = xp.linalg.solve(factor, x), xp.linalg.solve(factor.mT, x[0]), xp.linalg.inv(factor)
    assert change.host_syncs == 0
    assert_close(found[0], np.linalg.solve(expected, b), 1e-12, 1e-14)
    assert_close(found[1], np.linalg.solve(expected.mT, b[0]), 1e-12, 1e-14)
    assert_close(found[2], np.linalg.inv(expected), 1e-12, 1e-14)
    factor += 0.01
    assert_close(xp.linalg.solve(factor, x), np.linalg.solve(expected + 0.01, b), 1e-11, 1e-13)


def test_a_gradient_by_a_cholesky_factor_covers_both_triangles(gpu):
    a = np.array([[4.0, 1], [1, 3]])
    inverse = np.linalg.inv(np.linalg.cholesky(a))
    factor = xp.linalg.cholesky(xp.asarray(a, device=gpu))
    gradient = xp.grad(lambda x: xp.sum(xp.linalg.inv(x)))(factor)
    assert_close(gradient, -np.outer(inverse.sum(0), inverse.sum(1)), 1e-13)
