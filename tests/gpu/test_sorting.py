"""Sorts and the median, against NumPy."""

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_same, counting, host, on_hardware, sample

import array_api_gpu as xp
from array_api_gpu._gpu.ordering import radix

WIDTHS = ["bool", "int8", "uint32", "int64", "float16", "float64", "complex64"]
# By counting, within a workgroup, and a launch for each digit.
PATHS = [9, 200, 9000]


def stable_order(a, axis=-1, descending=False):
    return np.argsort((-a if a.dtype.kind in "fc" else ~a) if descending else a, axis, "stable")


def check(a, device, axis=-1, descending=False):
    x, order = xp.asarray(a, device=device), stable_order(a, axis, descending)
    assert_same(xp.argsort(x, axis=axis, descending=descending), order)
    ordered = host(xp.sort(x, axis=axis, descending=descending))
    expected = np.take_along_axis(a, order, axis)
    np.testing.assert_array_equal(ordered, expected, strict=True)
    if a.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(ordered[a == a]), np.signbit(expected[a == a]))


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.parametrize(
    "length",
    [0, 1, 2, 96, 97, 511, 513, 1024, 1025, 4096, 4097, 70_001]
    + [262_145, 1_048_577, 5_000_011] * on_hardware(),
)
def test_lengths_across_the_thresholds(length, device, rng):
    check(np.round(sample(rng, length, "float32"), 2), device)


@pytest.mark.parametrize("length", PATHS)
@pytest.mark.parametrize("dtype", DTYPES if on_hardware() else WIDTHS)
def test_every_width(dtype, length, device, rng):
    a = rng.choice(sample(rng, length // 2, dtype), length)
    check(a, device)
    check(a, device, descending=True)


@pytest.mark.numeric
@pytest.mark.parametrize("length", PATHS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("descending", [False, True])
def test_nan_comes_last_and_zeros_keep_their_order(dtype, length, descending, device, rng):
    tiny = np.finfo(dtype).smallest_subnormal
    odd = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny, 1], dtype)
    check(rng.permutation(np.resize(odd, length)), device, descending=descending)


@pytest.mark.numeric
@pytest.mark.parametrize("length", PATHS[1:])
def test_stable_whatever_the_order_of_atomics(length, gpu, rng, monkeypatch):
    monkeypatch.setattr(radix, "_LANE_FLIP", 31)
    check(np.round(sample(rng, (3, length), "float32"), 1), gpu)


def test_complex_nan(device, rng):
    parts = [np.nan, 1.0, -2.0]
    a = np.array([complex(re, im) for re in parts for im in parts], np.complex64)
    a = rng.permutation(a)
    assert_same(xp.argsort(xp.asarray(a, device=device)), stable_order(a))


@pytest.mark.portable
@pytest.mark.parametrize("low", [-3, -(2**63), 2**63 - 300])
def test_integers_of_a_narrow_range(low, device, rng):
    a = low + rng.integers(0, 300, 5000)
    check(a, device)
    check(a, device, descending=True)


def test_a_narrow_range_saves_passes(gpu, rng):
    def dispatches(a):
        x = xp.asarray(a, device=gpu)
        with counting(gpu) as change:
            xp.evaluate(xp.argsort(x))
        return change.dispatches

    assert 3 * dispatches(rng.integers(0, 9, 5000)) < dispatches(sample(rng, 5000, "int64"))


@pytest.mark.numeric
@pytest.mark.parametrize(
    "shape", [(1000, 3), (37, 50), (11, 100), (5, 7, 130), (3, 5000), (0, 4), (600, 600)]
)
def test_rows_and_columns(shape, device, rng):
    a = np.round(sample(rng, shape, "float32"), 1)
    check(a, device, axis=-1)
    check(a, device, axis=0, descending=True)


def test_views_and_the_input_stay_as_they_are(device, rng):
    a = sample(rng, (4, 700), "float32")
    x = xp.asarray(a, device=device, copy=True)
    assert_same(xp.sort(x[::-1, ::-3]), np.sort(a[::-1, ::-3]))
    assert_same(xp.sort(x[1, 1:]), np.sort(a[1, 1:]))
    assert_same(xp.sort(xp.broadcast_to(x[0], (2, 700))), np.sort(a[[0, 0]]))
    xp.sort(x)[...] = 0
    assert_same(x, a)


@pytest.mark.parametrize("axis", [None, 0, 1, (0, 2)])
@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_median(axis, dtype, device, rng):
    a = rng.integers(-99, 99, (4, 5, 3)).astype(dtype)
    x = xp.asarray(a, device=device)
    assert_same(xp.median(x, axis=axis, keepdims=True), np.median(a, axis=axis, keepdims=True))


def test_median_of_nan_or_nothing(device):
    assert_same(xp.median(xp.asarray([[1, np.nan, 3], [1, 9, 3]], device=device), 1), [np.nan, 3])
    assert_same(xp.median(xp.zeros(0, device=device)), np.nan)


def test_bad_arguments(device):
    with pytest.raises(ValueError, match="axis"):
        xp.sort(xp.zeros(3, device=device), axis=1)
    with pytest.raises(TypeError):
        xp.argsort([2, 1])


@pytest.mark.portable
def test_arrays_of_several_pages(paged, rng):
    a = np.round(sample(rng, 5 * PAGE_BYTES // 4 + 40, "float32"), 2)
    check(a, paged)
    check(a.reshape(-1, 40), paged)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_rows_beyond_one_kernel_are_merged(dtype, gpu, rng, monkeypatch):
    monkeypatch.setattr(radix, "MAX_SPAN", 60)
    a = rng.integers(-9, 9, (2, 121)) / 2
    a[0, ::7], a[0, ::11] = np.nan if dtype == "float32" else 0, -0.0
    check(a.astype(dtype), gpu)
    check(a.astype(dtype), gpu, descending=True)
