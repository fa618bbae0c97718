"""Banded systems against SciPy."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg as reference
from support import host, sample

import array_api_gpu as xp
from array_api_gpu.scipy.linalg import LinAlgError, solve_banded

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients


def solved(widths, ab, b, device="cpu", **options):
    arrays = [xp.asarray(x, device=device) for x in (ab, b)]
    return host(solve_banded(widths, *arrays, **options))


@pytest.mark.parametrize("widths", [(0, 0), (0, 1), (1, 0), (1, 1), (2, 1)])
@pytest.mark.parametrize("size", [1, 2, 3, 8, 13])
def test_stacks(rng, widths, size):
    ab = sample(rng, (2, 1, sum(widths) + 1, size), "complex128")
    for shape in (size,), (3, size, 2):
        b = sample(rng, shape, "float64")
        expected = reference.solve_banded(widths, ab, b.astype(complex))
        np.testing.assert_allclose(solved(widths, ab, b), expected, 1e-9, strict=True)


@pytest.mark.portable
@pytest.mark.numeric
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_zero_diagonal_needs_pivots(device, rng, dtype):
    ab, b = sample(rng, (20, 3, 6), dtype), sample(rng, (6, 2), dtype)
    ab[0, 1] = 0
    expected = reference.solve_banded((1, 1), ab, b)
    np.testing.assert_allclose(solved((1, 1), ab, b, device), expected, 1e-3, strict=True)


@pytest.mark.parametrize("kind", ["random", "oscillating", "graded"])
def test_a_long_system_has_a_small_residual(rng, kind):
    ab, b = rng.normal(size=(3, 20_001)), rng.normal(size=20_001)
    if kind == "oscillating":
        ab[:] = [[1], [-1.7], [1]]
    elif kind == "graded":
        ab *= 10.0 ** rng.uniform(-3, 3, ab.shape)
    x = solved((1, 1), ab, b)
    terms = ab * x
    residual = terms[1] + np.r_[terms[0, 1:], 0] + np.r_[0, terms[2, :-1]] - b
    assert abs(residual).max() < 1e-14 * abs(ab).max() * abs(x).max()


def test_integers_empty_arrays_and_unused_corners():
    assert solved((1, 1), [[9, 1], [2, 2], [0, 9]], [4, 4]).tolist() == [1.0, 2.0]
    ab = [[np.nan, 1], [2, 2], [0, np.nan]]
    assert solved((1, 1), ab, [4, 4], check_finite=False).tolist() == [1.0, 2.0]
    assert solved((1, 1), np.ones((3, 0)), np.ones((0, 2))).shape == (0, 2)


@pytest.mark.numeric
def test_a_singular_matrix_is_named(device):
    ab = np.tile([[-0.3], [0.6], [-0.3]], (2, 1, 11))
    ab[1, 1, [0, -1]] = 0.3
    with pytest.raises(LinAlgError, match=r"matrix \[1\] of the stack is singular"):
        solved((1, 1), ab, np.ones(11), device)


def test_errors():
    ab = np.ones((3, 11))
    with pytest.raises(LinAlgError, match="singular"):
        solved((0, 1), [np.ones(5000), np.arange(5000) != 77], np.ones(5000))
    with pytest.raises(LinAlgError, match="singular"):
        solved((0, 0), [[1, 0]], [1, 1])
    with pytest.raises(ValueError, match="infinities or NaN"):
        solved((0, 0), [[np.nan]], [1])
    with pytest.raises(ValueError, match="must have l"):
        solved((1, 0), ab, np.ones(11))
    with pytest.raises(ValueError, match="not compatible"):
        solved((1, 1), ab, np.ones(10))
    with pytest.raises(NotImplementedError, match="4,096"):
        solved((2, 2), np.ones((5, 5000)), np.ones(5000))


@pytest.mark.parametrize("size", [1, 5])
def test_derivatives(rng, size):
    ab, b = sample(rng, (3, size), "complex128"), sample(rng, (size, 2), "complex128")
    check_gradients(lambda *xs: solve_banded((1, 1), *xs), ab, b, device="cpu")


def test_a_long_system_has_derivatives(rng):
    ab, b = rng.normal(size=(3, 4100)) + np.array([[0], [9], [0]]), xp.ones(4100, device="cpu")
    slope = xp.grad(lambda b: xp.sum(solve_banded((1, 1), xp.asarray(ab, device="cpu"), b)))(b)
    transposed = np.roll(ab[2], 1), ab[1], np.roll(ab[0], -1)
    np.testing.assert_allclose(host(slope), reference.solve_banded((1, 1), transposed, host(b)))
