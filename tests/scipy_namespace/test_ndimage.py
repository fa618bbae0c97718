"""`scipy.ndimage` against SciPy's."""

import inspect
import itertools
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
from matplotlib.image import imread
from support import DTYPES, assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu._gpu.image import filters, labels
from array_api_gpu.scipy import ndimage

BOUNDARIES = ["reflect", "constant", "nearest", "mirror", "wrap"]
MODES = [*BOUNDARIES, "grid-constant", "grid-wrap"]
RING = np.array([[1, 1, 0, 1], [0, 0, 1, 1], [1, 0, 0, 0]], bool)
TOLERANCES = {"float32": 1e-5, "complex64": 1e-5, "float64": 1e-12, "complex128": 1e-12}


def check(device, name, image, *arguments, **options):
    """Floats agree to a share of the largest value, and all else exactly."""
    expected = getattr(scipy.ndimage, name)(image, *arguments, **options)
    found = getattr(ndimage, name)(xp.asarray(image, device=device), *arguments, **options)
    assert found.device == device
    if expected.dtype.kind in "fc":
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        assert_close(found, expected, 0, TOLERANCES[expected.dtype.name] * scale)
    else:
        assert_same(found, expected)


def on_gpu(device):
    return str(device) != "cpu"


def test_signatures_are_scipys():
    for name in ndimage.__all__:
        ours, theirs = (
            [
                (x.name, x.kind, x.default)
                for x in inspect.signature(getattr(m, name)).parameters.values()
            ]
            for m in (ndimage, scipy.ndimage)
        )
        assert ours == theirs, name


# Linear filters


@pytest.mark.portable
@pytest.mark.parametrize("mode", BOUNDARIES)
def test_lines(device, rng, mode):
    for shape in [(1,), (2,), (37,), (5, 1, 19), (21, 70)]:
        image = sample(rng, shape, "float32")
        for size, axis in itertools.product([1, 4, 9, 45], range(len(shape))):
            weights, origin = sample(rng, size, "float32"), -(size // 3)
            for name in ("correlate1d", "convolve1d"):
                check(device, name, image, weights, axis, mode=mode, cval=1.5, origin=origin)


@pytest.mark.portable
@pytest.mark.parametrize("mode", BOUNDARIES)
def test_windows(device, rng, mode):
    for shape, window in [
        ((40,), (4,)),
        ((33, 41), (3, 4)),
        ((2, 1), (5, 3)),
        ((6, 7, 8), (2, 3, 4)),
    ]:
        image, weights = sample(rng, shape, "float32"), sample(rng, window, "float32")
        for name in ("correlate", "convolve"):
            check(device, name, image, weights, mode=mode, cval=-2, origin=-1)
    check(device, "convolve", image, weights[0], mode=mode, origin=(1, -1), axes=(2, 0))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "uint8", "int32"])
def test_named_linear_filters(device, rng, dtype):
    image = (sample(rng, (9, 6, 11), dtype) / (1 + 99 * (dtype == "int32"))).astype(dtype)
    check(device, "gaussian_filter", image, (1, 0, 2.5), mode=["wrap", "nearest", "mirror"])
    check(device, "gaussian_filter", image, 1.2, order=(1, 3), radius=(2, 5), axes=(2, 0))
    check(device, "gaussian_filter1d", image, 2, 1, 2, truncate=2, mode="constant", cval=3)
    check(device, "gaussian_laplace", image, 1.1, truncate=3)
    check(device, "uniform_filter", image, (3, 0, 4), origin=(1, 0, -2))
    check(device, "uniform_filter1d", image, 7, 0, mode="constant", cval=2)
    check(device, "sobel", image, 1)
    check(device, "prewitt", image, mode="wrap")
    check(device, "laplace", image, axes=(0, 2))
    if dtype.startswith("float"):
        check(device, "gaussian_gradient_magnitude", image, 1.5)


@pytest.mark.portable
def test_flat_integer_images_are_cut_as_scipy_cuts_them(device):
    image = np.repeat(np.arange(256, dtype="uint8")[:, None], 5, axis=1)
    for sigma in (0.7, 1, 2, 3.3):
        check(device, "gaussian_filter", image, sigma)
    check(device, "uniform_filter", image, 7)
    check(device, "correlate1d", image, np.full(6, 1 / 6))
    check(device, "correlate", image, np.full((3, 3), 1 / 9))


def test_complex_weights(device, rng):
    weights = sample(rng, (3, 2), "complex64")
    for dtype, cval in [("float32", 2), ("complex64", 1 - 2j)]:
        image = sample(rng, (7, 9), dtype)
        for name in ("correlate", "convolve"):
            check(device, name, image, weights, mode="constant", cval=cval)
            check(device, f"{name}1d", image, weights[:, 0], mode="constant", cval=cval)


def test_nan_spreads_as_far_as_the_weights(device, rng):
    image = sample(rng, (15, 17), "float32")
    image[7, 8], image[0, 1] = np.nan, np.inf
    check(device, "gaussian_filter", image, 0.7)
    check(device, "correlate", image, RING)
    check(device, "correlate", image, RING, mode="constant", cval=np.nan)
    check(device, "shift", image[2:], 0.5, order=1)
    x, spoilt = xp.asarray(image, device=device), np.isnan(image)
    near = scipy.ndimage.maximum_filter(spoilt, 3)
    for name in ("minimum_filter", "maximum_filter"):
        expected = getattr(scipy.ndimage, name)(np.where(spoilt, 0, image), 3)
        assert_same(getattr(ndimage, name)(x, 3), np.where(near, np.nan, expected))
    last = np.where(spoilt, np.inf, image)
    assert_same(ndimage.median_filter(x, 3), scipy.ndimage.median_filter(last, 3))
    assert_same(xp.isnan(ndimage.rank_filter(-x, -1, 3)), near)


# Order and morphology


@pytest.mark.parametrize("mode", BOUNDARIES)
def test_extremes(device, rng, mode):
    image, options = sample(rng, (23, 31), "float32"), {"mode": mode, "cval": 0.5}
    for name in ("minimum_filter", "maximum_filter"):
        check(device, name, image, (4, 11), origin=(1, -3), **options)
        check(device, name, image, footprint=RING, origin=(0, 1), **options)
        check(device, f"{name}1d", image, 30, 0, **options)


@pytest.mark.portable
@pytest.mark.parametrize("size", [(2, 3), (5, 5), (6, 7), (8, 9)])
def test_ranks(device, rng, size):
    image = sample(rng, (19, 23), "float32").round(1)
    for mode, rank in zip(BOUNDARIES, [0, 1, 4, -2, -1]):
        check(device, "rank_filter", image, rank, size, mode=mode, cval=0.25)
    check(device, "median_filter", image, size, origin=(0, 1))
    check(device, "percentile_filter", image, -30, size)
    check(device, "median_filter", image, footprint=RING)


def test_the_networks_sort(rng):
    for size in filters._NETWORKS:
        keys = rng.random((size, 20_000)) < rng.random(20_000)
        expected = np.sort(keys, axis=0)
        for pair in map(list, filters._network(size)):
            keys[pair] = np.sort(keys[pair], axis=0)
        np.testing.assert_array_equal(keys, expected)


def test_order_filters_keep_every_dtype(device, rng):
    dtypes = ["uint8", "uint32", "int64", "float64"] if on_gpu(device) else DTYPES[:-2]
    for dtype in dtypes:
        image = sample(rng, (8, 9), dtype)
        x = xp.asarray(image, device=device)
        for size in (3, 9):
            windows = np.lib.stride_tricks.sliding_window_view(
                np.pad(image, size // 2, "symmetric"), (size, size)
            )
            ordered = np.sort(windows.reshape(8, 9, -1))
            assert_same(ndimage.median_filter(x, size), ordered[..., size**2 // 2])
        assert_same(ndimage.maximum_filter(x, size), ordered[..., -1])


def test_a_cval_that_the_dtype_cannot_hold(device, rng):
    image = sample(rng, (8, 9), "uint8")
    check(device, "minimum_filter", image, 3, mode="constant", cval=np.inf)
    check(device, "minimum_filter1d", image, 3, mode="constant", cval=-0.5, output="float64")


@pytest.mark.parametrize("name", ["erosion", "dilation", "opening", "closing"])
def test_morphology(device, rng, name):
    image, mask = rng.random((2, 25, 30)) < 0.7
    for structure in (None, RING, np.ones((2, 3)), np.zeros((3, 3))):
        check(device, f"binary_{name}", image, structure)
        check(device, f"binary_{name}", image * 0.5, structure, 2, mask=mask, border_value=1)
    check(device, f"binary_{name}", image, RING, origin=(-1, 1))
    check(device, f"binary_{name}", image, iterations=-1, mask=mask)
    check(device, f"binary_{name}", image, axes=(1,))
    grey, heights = sample(rng, image.shape, "float32"), rng.random(RING.shape)
    check(device, f"grey_{name}", grey, (2, 5), origin=(-1, 1))
    check(device, f"grey_{name}", grey, footprint=RING, mode="wrap", origin=(1, 0))
    check(device, f"grey_{name}", grey, footprint=RING, structure=heights, mode="constant")
    check(device, f"grey_{name}", grey, structure=heights)


def test_propagation(device, rng):
    image, seeds = rng.random((40, 45)) < 0.4, rng.random((40, 45)) < 0.002
    check(device, "binary_fill_holes", image)
    check(device, "binary_propagation", seeds, mask=~image)
    for rank, connectivity in itertools.product(range(4), repeat=2):
        expected = scipy.ndimage.generate_binary_structure(rank, connectivity)
        assert_same(ndimage.generate_binary_structure(rank, connectivity), expected)


# Interpolation


@pytest.mark.parametrize("order", [0, pytest.param(1, marks=pytest.mark.portable), 2, 3, 4, 5])
def test_map_coordinates(device, rng, order):
    # SciPy starts its recursion for "reflect" inexactly, which shows on short lines.
    image = sample(rng, (31, 34), "float32")
    at = rng.uniform(-80, 110, (2, 3000))
    at = np.concatenate([at, (2 * at).round() / 2, rng.uniform(-2, 36, at.shape)], axis=1)
    for mode, prefilter in itertools.product(MODES, [True, False]):
        options = {"order": order, "mode": mode, "cval": 1.5, "prefilter": prefilter}
        exact = (at * 1024).round() / 1024
        check(device, "map_coordinates", image, exact.astype("float32"), **options)
        if order == 3 or not on_gpu(device):
            check(device, "map_coordinates", image.astype("float64"), at, **options)


@pytest.mark.parametrize("shape", [(1,), (2,), (3, 1, 4), (3, 2, 4, 3)])
def test_interpolation_in_other_ranks(device, rng, shape):
    image, at = sample(rng, shape, "float32"), rng.uniform(-4, 7, (len(shape), 20, 9))
    for mode in ("mirror", "grid-wrap", "wrap", "constant", "grid-constant"):
        check(device, "map_coordinates", image, at.astype("float32"), mode=mode)


def test_splines_pass_through_the_samples_of_short_axes(rng):
    image = sample(rng, (3, 4), "float64")
    for order, mode in itertools.product(range(6), MODES):
        found = ndimage.shift(xp.asarray(image, device="cpu"), 0, order=order, mode=mode)
        assert_close(found, image, 0, 1e-13)


def test_the_longest_kernel_keeps_its_limits(rng):
    portable = xp.Domain(portable=True).gpu
    image, at = sample(rng, (4, 5, 3), "float64"), rng.uniform(-3, 7, (3, 50))
    check(portable, "map_coordinates", image, at, order=5, mode="mirror", prefilter=False)


def test_coordinates_that_are_not_finite(device):
    image = xp.asarray([[1, 2, 3]], dtype=xp.float32, device=device)
    at = np.array([[0] * 4, [np.nan, np.inf, -np.inf, 1e30]], "float32")
    for mode in MODES:
        found = host(ndimage.map_coordinates(image, at, order=1, mode=mode, cval=9))
        assert found[:3].tolist() == ([9, 3, 1] if mode == "nearest" else [9, 9, 9])
        assert found[3] == 9 if "constant" in mode else 1 <= found[3] <= 3


@pytest.mark.parametrize("order", [0, 1, pytest.param(3, marks=pytest.mark.portable)])
def test_transforms(device, rng, order):
    image, options = sample(rng, (20, 27), "float32"), {"order": order}
    matrix = np.array([[0.9, 0.31, -2], [-0.23, 1.1, 3], [0, 0, 1]])
    check(device, "affine_transform", image, matrix, output_shape=(25, 18), **options)
    check(device, "affine_transform", image, matrix[:2, :2], (1, 2), mode="mirror", **options)
    check(device, "affine_transform", image, [0.7, -1.3], (1, 20), **options)
    check(device, "shift", image, (2.5, -0.3), mode="nearest", **options)
    check(device, "zoom", image, (1.7, 0.6), **options)
    check(device, "zoom", image, 1.5, mode="grid-constant", grid_mode=True, **options)
    for angle in (90, 180, -270, 33, -100.5):
        check(device, "rotate", image, angle, **options)
    volume = sample(rng, (14, 3, 17), "float32")
    check(device, "rotate", volume, 20, (2, 0), False, mode="nearest", **options)


def test_interpolated_integers_round_and_saturate(device, rng):
    for dtype in ["uint8"] if on_gpu(device) else ["uint8", "int8", "int16", "uint32"]:
        check(device, "shift", sample(rng, (20, 27), dtype), (0.37, -1.2), cval=-7)
    check(device, "zoom", sample(rng, (20, 27), "complex64"), 1.3, cval=1j)


def test_spline_filters(device, rng):
    image = sample(rng, (40, 45), "float64")
    for order, mode in itertools.product(range(2, 6), MODES):
        check(device, "spline_filter", image, order, mode=mode)
    check(device, "spline_filter1d", image, 3, 0, "float32")


def test_a_zoom_keeps_its_last_element(device):
    ones = xp.ones((29, 29), dtype=xp.float32, device=device)
    for size in range(30, 60) if on_gpu(device) else range(30, 400):
        assert xp.all(ndimage.zoom(ones, (size / 29, 2 / 29), order=0) == 1)


# Measurements


def check_labels(device, image, structure=None):
    expected, count = scipy.ndimage.label(image, structure)
    found, number = ndimage.label(xp.asarray(image, device=device), structure)
    assert number == count
    assert_same(found, expected)


@pytest.mark.portable
@pytest.mark.parametrize("shape", [(), (3000,), (1, 70), (70, 1), (90, 2), (61, 133), (9, 14, 37)])
def test_label(device, rng, shape):
    for density in (0, 0.3, 0.6, 0.9, 1):
        image = np.asarray(rng.random(shape) < density)
        check_labels(device, image)
        for share in (0, 0.2, 0.4, 1) if shape else ():
            structure = rng.random((3,) * len(shape)) < share
            check_labels(device, image, structure | np.flip(structure))


def test_label_follows_a_long_winding_path(device):
    maze = np.zeros((1500, 201), bool)
    maze[:, ::2] = maze[0, 1::4] = maze[-1, 3::4] = True
    check_labels(device, maze)


def test_label_takes_more_rounds_where_threads_give_up(gpu, rng, monkeypatch):
    monkeypatch.setattr(labels, "_STEPS", 1)
    with counting(gpu) as change:
        check_labels(gpu, rng.random((61, 133)) < 0.65)
    assert change.host_syncs > 2


def test_measurements(device, rng):
    image = rng.random((30, 40))
    names, count = scipy.ndimage.label(image > 0.6)
    x, y = xp.asarray(image, device=device), xp.asarray(names, device=device)
    for name in ("sum_labels", "mean", "center_of_mass"):
        ours, theirs = getattr(ndimage, name), getattr(scipy.ndimage, name)
        for index in (None, 3, [5, 2, 5, 0, -1, count + 9], np.arange(1, count + 1)):
            found = ours(x, y, index)
            with np.errstate(invalid="ignore"):
                expected = theirs(image, names, index)
            assert isinstance(found, tuple) == isinstance(expected, tuple)
            assert_close(xp.stack(found) if isinstance(found, tuple) else found, expected, 1e-12)
    assert_close(ndimage.mean(x), image.mean(), 1e-12)


# All functions

CALLS = {
    "gaussian_filter": (1.5,),
    "correlate": (RING,),
    "minimum_filter": (3,),
    "median_filter": (3,),
    "binary_opening": (),
    "grey_closing": (None, RING),
    "shift": (0.4,),
    "zoom": (2,),
}


@pytest.mark.parametrize("name", CALLS)
def test_empty_strided_and_in_place(device, rng, name):
    function, arguments = getattr(ndimage, name), CALLS[name]
    check(device, name, np.zeros((0, 5), "float32"), *arguments)
    image = np.maximum(sample(rng, (40, 33), "float32"), -0.5) + 0.5
    x = xp.asarray(image, device=device).T[::-1, 1::2]
    expected = function(xp.asarray(image.T[::-1, 1::2].copy(), device=device), *arguments)
    assert_same(function(x, *arguments), host(expected))
    if name != "zoom":
        assert function(x, *arguments, output=x) is x
        assert_same(x, host(expected).astype("float32"))


def test_an_unchanged_image_is_a_copy(device):
    x = xp.ones((3, 3), device=device)
    for result in (ndimage.gaussian_filter(x, 0), ndimage.zoom(x, 1), ndimage.minimum_filter(x, 1)):
        result[...] = 0
    assert xp.all(x == 1)


def test_new_sizes_compile_nothing_and_move_nothing(gpu):
    def run(rows, columns, radius):
        with counting(gpu) as change:
            xp.evaluate(
                ndimage.gaussian_filter(images[rows, columns], radius),
                ndimage.maximum_filter(images[rows, columns], radius),
                ndimage.median_filter(images[rows, columns], radius + 7),
            )
        return change

    shapes = [(20, 30), (33, 71), (130, 9)]
    images = {shape: xp.asarray(np.ones(shape, "float32"), device=gpu) for shape in shapes}
    run(20, 30, 2), run(20, 30, 4)
    for shape, radius in zip(shapes, (3, 5, 9)):
        change = run(*shape, radius)
        assert change.kernels_compiled == change.host_syncs == 0
        assert change.uploaded_bytes == change.downloaded_bytes == 0


def test_images_of_several_pages(paged, rng):
    image = sample(rng, (130, 150), "float32")
    check(paged, "gaussian_filter", image, 2)
    check(paged, "median_filter", image, 3)
    check_labels(paged, image > 0)


@pytest.mark.parametrize(
    ("name", "arguments", "options", "error"),
    [
        ("correlate", ([1, 2],), {}, RuntimeError),
        ("correlate", (RING,), {"origin": 2}, ValueError),
        ("correlate1d", ([],), {}, RuntimeError),
        ("convolve1d", ([1], 2), {}, ValueError),
        ("gaussian_filter", (-1,), {}, ValueError),
        ("gaussian_filter", (np.nan,), {}, ValueError),
        ("gaussian_filter", ((1, 2, 3),), {}, RuntimeError),
        ("gaussian_filter", (1,), {"mode": "edge"}, RuntimeError),
        ("gaussian_filter", (1,), {"cval": 1j}, ValueError),
        ("uniform_filter1d", (0,), {}, RuntimeError),
        ("sobel", (), {"output": np.zeros((4, 5))}, TypeError),
        ("minimum_filter", (), {}, RuntimeError),
        ("minimum_filter", (), {"footprint": [[0]]}, ValueError),
        ("rank_filter", (9, 3), {}, RuntimeError),
        ("percentile_filter", (101, 3), {}, RuntimeError),
        ("binary_erosion", (), {"iterations": 1.5}, TypeError),
        ("binary_erosion", (), {"mask": [True]}, RuntimeError),
        ("grey_erosion", (), {}, ValueError),
        ("map_coordinates", ([[1.0]],), {}, RuntimeError),
        ("shift", (1,), {"order": 6}, RuntimeError),
        ("zoom", (-1,), {}, ValueError),
        ("rotate", (10, (0,)), {}, ValueError),
        ("affine_transform", (np.ones((3, 3)),), {}, ValueError),
        ("affine_transform", (np.ones(3),), {}, RuntimeError),
        ("label", (np.triu(np.ones((3, 3))),), {}, ValueError),
        ("sum_labels", (None, [1]), {}, ValueError),
    ],
)
def test_bad_arguments_name_the_function(name, arguments, options, error):
    function = getattr(ndimage, name)
    with pytest.raises(error, match=name):
        function(xp.ones((4, 5), device="cpu"), *arguments, **options)
    with pytest.raises(TypeError, match=name):
        function([[1.0]], *arguments, **options)


def test_operands_on_two_devices(gpu):
    x, y = xp.ones((3, 3), device=gpu), xp.ones((3, 3), device="cpu")
    for call in (ndimage.correlate, ndimage.sum_labels, lambda x, y: ndimage.sobel(x, output=y)):
        with pytest.raises(xp.DeviceMismatchError):
            call(x, y)


def test_the_example_counts_what_it_planted(tmp_path, monkeypatch):
    picture = tmp_path / "cells.png"
    monkeypatch.setattr(sys, "argv", ["", "--size=200", f"--output={picture}"])
    example = Path(__file__).parents[2] / "examples" / "count_objects.py"
    names = runpy.run_path(str(example), run_name="__main__")
    assert names["count"] == names["planted"] > 10
    assert np.abs(host(names["centres"]) % names["SPACING"] - 20).max() < 8
    assert imread(picture).shape == (500, 1000, 4)


# Signed zeros, long paths and limits


def test_the_sign_of_cval_is_not_remembered(device):
    x = xp.ones(2, device=device)
    for cval in (0.0, -0.0, 0.0):
        named = {"mode": "constant", "cval": cval}
        for found in (
            ndimage.shift(x, 5, order=0, **named),
            ndimage.minimum_filter1d(x, 3, **named),
            ndimage.minimum_filter(x, footprint=[1, 0, 0, 0, 0], **named),
        ):
            assert np.signbit(host(found)).tolist() == [np.signbit(cval)] * 2


def test_a_corridor_takes_no_pass_for_each_element(gpu):
    walls = np.ones((65, 65), bool)
    walls[1:-1:2, 1:-1] = walls[2:-1:4, -2] = walls[4:-1:4, 1] = walls[0, 1] = False
    with counting(gpu) as change:
        check(gpu, "binary_fill_holes", walls)
        check(gpu, "binary_erosion", walls | True, iterations=0, mask=~walls)
    assert change.dispatches < 100


def test_propagation_in_one_direction_takes_few_passes(gpu):
    with counting(gpu) as change:
        check(gpu, "binary_propagation", np.arange(3000) == 9, [0, 1, 1], np.arange(3000) != 2900)
    assert change.dispatches < 400


def test_limits_under_any_structure(device, rng):
    for n in range(4 if on_gpu(device) else 40):
        structure = rng.random(rng.integers(1, 5, 2)) < 0.6
        structure |= np.flip(structure) & bool(n % 2)
        seeds, mask = rng.random((2, 20, 23)) < [[[0.02]], [[0.65]]]
        check(device, "binary_fill_holes", ~mask, structure)
        structure[tuple(np.array(structure.shape) // 2)] = True
        named = {"iterations": 0, "mask": mask, "brute_force": True, "border_value": n % 3 == 0}
        check(device, "binary_dilation", seeds, structure, **named)
        check(device, "binary_erosion", ~seeds, structure, **named)


def test_an_image_that_cycles():
    x = xp.asarray([True, False], device="cpu")
    assert ndimage.binary_dilation(x, [1, 0, 1], 10**12 + 1).tolist() == [False, True]
    with pytest.raises(RuntimeError, match="never settles"):
        ndimage.binary_dilation(x, [1, 0, 1], 0)


def test_huge_arguments_are_refused_at_once(device):
    x = xp.ones((4, 4), device=device)
    for call in (
        lambda: ndimage.gaussian_filter(x, (1, 3e5)),
        lambda: ndimage.gaussian_laplace(x, 1e308),
        lambda: ndimage.gaussian_filter(x, 1, radius=10**12),
        lambda: ndimage.gaussian_filter(x, 1, order=10**9),
        lambda: ndimage.uniform_filter(x, 10**10),
        lambda: ndimage.median_filter(x, 30_000),
        lambda: ndimage.generate_binary_structure(30, 1),
    ):
        with pytest.raises(ValueError, match="limit"):
            call()
    with pytest.raises(MemoryError):
        ndimage.zoom(x, 1e7)
