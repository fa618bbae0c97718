"""The products and sums of `linalg`, against NumPy."""

import math

import numpy as np
import pytest
from support import assert_close, assert_same, sample

import array_api_gpu as xp
from array_api_gpu import linalg

STANDARD = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def test_the_extension_is_complete():
    assert len(STANDARD) == 25
    assert [name for name in [*STANDARD, "lstsq"] if not getattr(linalg, name).__doc__] == []


@pytest.mark.parametrize(
    ("left", "right", "axis"), [((3,), (3,), -1), ((2, 3, 1), (3, 4), -2), ((0, 3), (3,), -1)]
)
def test_cross(device, rng, left, right, axis):
    a, b = rng.integers(-9, 9, left, "int16"), rng.integers(-9, 9, right, "int32")
    result = linalg.cross(xp.asarray(a, device=device), xp.asarray(b, device=device), axis=axis)
    assert_same(result, np.linalg.cross(a, b, axis=axis))


def test_outer_diagonal_and_trace(device, rng):
    a = rng.integers(-99, 99, (2, 3, 4), "int8")
    x = xp.asarray(a, device=device)
    assert_same(linalg.outer(x[0, 0], x[1, :, 1]), np.outer(a[0, 0], a[1, :, 1]))
    for offset in (-7, -1, 0, 2):
        assert_same(linalg.diagonal(x, offset=offset), np.linalg.diagonal(a, offset=offset))
        assert_same(linalg.trace(x, offset=offset), np.linalg.trace(a, offset=offset))
    assert_same(linalg.trace(x, dtype=xp.float32), np.linalg.trace(a, dtype="float32"))


@pytest.mark.parametrize("n", [-3, -1, 0, 1, 2, 5, 12])
def test_matrix_power(device, n):
    a = np.array([[[1, 1], [1, 0]], [[2, 1], [1, 1]]], "int32")
    x = xp.asarray(a, device=device)
    result = linalg.matrix_power(x, n)
    assert_close(result, np.linalg.matrix_power(a, n), 1e-13)
    assert result.allocation_id != x.allocation_id
    assert linalg.matrix_power(x[:0], n).shape == (0, 2, 2)


@pytest.mark.parametrize("ord", [2, 1, 0, -1, 2.5, math.inf, -math.inf])
@pytest.mark.parametrize(("dtype", "axis"), [("float32", (0, -1)), ("complex64", None)])
def test_vector_norm(device, rng, dtype, axis, ord):
    a = sample(rng, (3, 4, 5), dtype)
    if ord >= 0:
        a[0] = 0
    for keepdims in (False, True):
        options = {"axis": axis, "keepdims": keepdims, "ord": ord}
        norm = linalg.vector_norm(xp.asarray(a, device=device), **options)
        assert_close(norm, np.linalg.vector_norm(a, **options), 1e-5)


def test_vector_norm_at_the_edges(device):
    assert_same(linalg.vector_norm(xp.asarray([3, -4], device=device)), 5.0)
    assert_same(linalg.vector_norm(xp.asarray(-2.0, device=device)), 2.0)
    # The squares would overflow in float16.
    halves = xp.asarray([3000, 4000], dtype=xp.float16, device=device)
    assert_same(linalg.vector_norm(halves), np.float16(5000))
    for ord in (0, 1, 2, math.inf):
        assert_same(linalg.vector_norm(xp.zeros((2, 0), device=device), axis=1, ord=ord), [0.0] * 2)


def test_bad_arguments(device):
    x = xp.ones((3, 2), device=device)
    for error, message, call in [
        (ValueError, "cross: axis -1 must have size 3", lambda: linalg.cross(x, x)),
        (IndexError, "cross: axis -2 is out", lambda: linalg.cross(x, x[:, 0], axis=-2)),
        (ValueError, "outer: needs two vectors", lambda: linalg.outer(x, x)),
        (ValueError, "trace: needs shape", lambda: linalg.trace(x[0])),
        (ValueError, "matrix_power: needs square", lambda: linalg.matrix_power(x, 2)),
        (TypeError, "n must be an integer", lambda: linalg.matrix_power(x[:2], 0.5)),
        (TypeError, "ord must be a real number", lambda: linalg.vector_norm(x, ord="fro")),
        (ValueError, "ord=-inf", lambda: linalg.vector_norm(x[:0], ord=-math.inf)),
    ]:
        with pytest.raises(error, match=message):
            call()
