"""Measurements, derived morphology and Fourier filters against SciPy's."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
from support import assert_close, assert_same, host

import array_api_gpu as xp
from array_api_gpu.scipy import ndimage

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients

STATISTICS = ["sum", "variance", "standard_deviation", "median", "minimum", "maximum"]
POSITIONS = ["minimum_position", "maximum_position"]
FOURIER = ["fourier_gaussian", "fourier_uniform", "fourier_ellipsoid", "fourier_shift"]


def cpu(values):
    return xp.asarray(values, device="cpu")


def plain(result):
    return np.array([host(x) for x in result]) if type(result) is tuple else host(result)


def scene(rng, dtype="float64"):
    """Distinct values, so that no extreme is a tie."""
    return rng.permutation(120).reshape(10, 12).astype(dtype), rng.integers(0, 5, (10, 12))


@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8"])
@pytest.mark.parametrize("name", STATISTICS + POSITIONS)
def test_measurements(rng, name, dtype):
    image, labels = scene(rng, dtype)
    x, names = cpu(image)[::-1].T, cpu(labels)[::-1].T
    image, labels = image[::-1].T, labels[::-1].T
    ours, theirs = getattr(ndimage, name), getattr(scipy.ndimage, name)
    np.testing.assert_allclose(plain(ours(x)), theirs(image), 1e-6)
    for index in None, 2, [3, 1, 3, 0]:
        np.testing.assert_allclose(plain(ours(x, names, index)), theirs(image, labels, index), 1e-6)
    assert len(ours(x, names, [])) == 0


@pytest.mark.portable
def test_measurements_in_kernels(gpu, rng):
    image, labels = scene(rng, "float32")
    x, names, index = xp.asarray(image, device=gpu), xp.asarray(labels, device=gpu), [4, 1]
    for found, expected in zip(
        ndimage.extrema(x, names, index), scipy.ndimage.extrema(image, labels, index), strict=True
    ):
        assert_same(found, np.array(expected))
    assert_same(ndimage.median(x, names, index), scipy.ndimage.median(image, labels, index))
    assert ndimage.find_objects(names) == scipy.ndimage.find_objects(labels)


def test_missing_labels_ties_and_nan():
    x, labels, index = cpu([2, np.nan, 1, 5, 5, np.inf]), cpu([1, 1, 1, 2, 2, 3]), [1, 2, 3, 9]
    assert_same(ndimage.minimum(x, labels, index), np.array([np.nan, 5, np.inf, 0]))
    assert ndimage.maximum_position(x, labels, index).tolist() == [[1], [3], [5], [0]]
    assert_same(ndimage.median(x, labels, index), np.array([2, 5, np.inf, np.nan]))
    assert xp.isnan(ndimage.median(x, labels, 1))
    assert_same(ndimage.variance(x, labels, index), np.array([np.nan, 0, np.nan, np.nan]))
    assert ndimage.maximum(x[:0], labels[:0], index).tolist() == [0] * 4
    for arguments in (x, labels, 9), (x[:0],):
        with pytest.raises(ValueError, match="minimum: no element"):
            ndimage.minimum(*arguments)


def test_histogram(rng):
    image, labels = scene(rng)
    image[0, 0] = np.nan
    for index in None, 2, [3, 1, 3]:
        expected = scipy.ndimage.histogram(image, 10, 100, 9, labels, index)
        assert_same(ndimage.histogram(cpu(image), 10, 100, 9, labels, index), np.stack(expected))
    assert ndimage.histogram(cpu(image), 0, 1, 2, labels, [9]).tolist() == [[0, 0]]
    with pytest.raises(ValueError, match="histogram: needs"):
        ndimage.histogram(cpu(image), 1, 0, 2)


def test_objects(rng):
    for shape in [(), (1,), (40,), (9, 2), (5, 6, 7)]:
        labels = np.asarray(rng.integers(-2, 30, shape))
        for most in 0, 4, 40:
            assert ndimage.find_objects(cpu(labels), most) == scipy.ndimage.find_objects(
                labels, most
            )
    found = ndimage.value_indices(cpu(labels), ignore_value=3)
    expected = scipy.ndimage.value_indices(labels, ignore_value=3)
    assert list(found) == list(expected)
    for value, indices in expected.items():
        assert_same(xp.stack(found[value]), np.stack(indices))
    assert ndimage.find_objects(cpu(labels[:0]), 2) == [None, None]
    assert ndimage.value_indices(cpu(labels[:0])) == {}
    with pytest.raises(ValueError, match="limit"):
        ndimage.find_objects(cpu([1 << 40]))


@pytest.mark.parametrize("index", [None, 2, [4, 9, 1]])
def test_labeled_comprehension(rng, index):
    image, labels = scene(rng)
    rest = labels, index, lambda values, at: (values * at).sum(), float, -1, True
    expected = scipy.ndimage.labeled_comprehension(image, *rest)
    assert_same(ndimage.labeled_comprehension(cpu(image), *rest), np.asarray(expected))


@pytest.mark.parametrize(
    "name", ["white_tophat", "black_tophat", "morphological_gradient", "morphological_laplace"]
)
def test_residues(rng, name):
    for dtype in "float32", "uint8", "int64":
        image = scene(rng, dtype)[0] + 5
        for options in (
            {"size": (2, 3)},
            {"structure": [[1, 0, 2]], "mode": "constant", "cval": 5, "axes": (0, 1)},
        ):
            expected = getattr(scipy.ndimage, name)(image, **options)
            assert_same(getattr(ndimage, name)(cpu(image), **options), expected)


def test_hit_or_miss_and_iterated_structures(rng):
    image = rng.random((30, 31)) > 0.5
    for arguments in (), ([[1, 0], [0, 1]],), ([[1, 1, 0]], [[0], [1]], None, (0, 1), (-1, 0)):
        expected = scipy.ndimage.binary_hit_or_miss(image, *arguments)
        assert_same(ndimage.binary_hit_or_miss(cpu(image), *arguments), expected)
    for structure in image[:3, :3], image[:2, :4]:
        found, origin = ndimage.iterate_structure(structure, 3, -1)
        assert_same(found, scipy.ndimage.iterate_structure(structure, 3))
        assert origin == [-3, -3]


@pytest.mark.parametrize("name", FOURIER)
def test_fourier_filters(rng, name):
    for shape in [(8,), (5, 6), (4, 1, 7), (0, 3)]:
        for dtype in "complex64", "complex128", "float32", "int32":
            image = (9 * rng.random(shape)).astype(dtype)
            for arguments in (0.07,), ([2.5, 1, 3][: len(shape)], 11, 0):
                expected = getattr(scipy.ndimage, name)(image, *arguments)
                tolerance = 1e-5 if dtype in ("complex64", "float32") else 1e-11
                assert_close(getattr(ndimage, name)(cpu(image), *arguments), expected, 0, tolerance)


def test_a_fourier_shift_is_a_roll(gpu, rng):
    image = scene(rng, "float32")[0]
    spectrum = xp.asarray(np.fft.rfft2(image), device=gpu)
    moved = np.fft.irfft2(host(ndimage.fourier_shift(spectrum, (3, -2), 12)))
    np.testing.assert_allclose(moved, np.roll(image, (3, -2), (0, 1)), atol=1e-4)


@pytest.mark.parametrize("name", STATISTICS + FOURIER)
def test_derivatives(rng, name):
    f, image, labels = getattr(ndimage, name), rng.random((3, 4)), np.arange(12).reshape(3, 4) % 3
    if name in FOURIER:
        check_gradients(f, image, np.array([1.5, 0.7]), device="cpu")
    else:
        check_gradients(lambda x: f(x, labels, [2, 1]) + f(x, labels), image, device="cpu")
