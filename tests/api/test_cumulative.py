"""Running totals, `repeat` and `bincount`, against NumPy."""

import numpy as np
import pytest
from support import (
    DTYPES,
    PAGE_BYTES,
    assert_close,
    assert_same,
    counting,
    host,
    on_hardware,
    sample,
)

import array_api_gpu as xp

WIDTHS = ["bool", "int8", "uint64", "float16", "float64", "complex64"]


def check_sum(a, device, **options):
    result = xp.cumulative_sum(xp.asarray(a, device=device), **options)
    assert_same(result, np.cumulative_sum(a, **options))


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.parametrize(
    "length",
    [0, 1, 5, 1024, 1025, 16_383, 16_384, 16_385, 70_001] + [4_194_305, 40_000_003] * on_hardware(),
)
@pytest.mark.parametrize("initial", [False, True])
def test_lengths_across_the_thresholds(length, initial, device, rng):
    check_sum(sample(rng, length, "int32"), device, dtype=np.int32, include_initial=initial)


@pytest.mark.numeric
@pytest.mark.parametrize(
    "shape",
    [(3, 4), (700, 3), (9000, 5), (3, 20_000), (300, 64), (5, 130, 7), (2, 140_000), (0, 3)]
    + [(3000, 2052), (200_000, 50)] * on_hardware(),
)
def test_every_axis(shape, device, rng):
    a = sample(rng, shape, "int32")
    for axis in range(a.ndim):
        check_sum(a, device, axis=axis, dtype=np.int32)
    check_sum(a, device, axis=0, dtype=np.int32, include_initial=True)


def test_views(device, rng):
    a = sample(rng, (40, 50), "int32")
    x = xp.asarray(a, device=device)
    for view in (lambda x: x.T, lambda x: x[::-1, ::-3], lambda x: x[1:, None, 1:]):
        result = xp.cumulative_sum(view(x), axis=-1, dtype=xp.int32)
        assert_same(result, np.cumsum(view(a), -1, np.int32))


@pytest.mark.portable
@pytest.mark.parametrize("dtype", DTYPES if on_hardware() else WIDTHS)
def test_every_width(dtype, device, rng):
    exact = np.dtype(dtype).kind in "biu"
    check_sum(
        sample(rng, 1500, dtype) if exact else rng.integers(-1, 2, 1500).astype(dtype), device
    )


@pytest.mark.parametrize("dtype", ["int8", "bool", "float32"])
def test_the_dtype_argument_casts_first(dtype, device, rng):
    check_sum(rng.integers(0, 300, 100), device, dtype=np.dtype(dtype))


@pytest.mark.numeric
def test_float_sums_are_accurate_and_repeatable(gpu, rng):
    a = rng.random(20_000_000 if on_hardware() else 100_000, np.float32)
    x = xp.asarray(a, device=gpu)
    assert_close(xp.cumulative_sum(x), np.cumsum(a, dtype=np.float64).astype(np.float32), 2e-6)
    assert_same(xp.cumulative_sum(x), host(xp.cumulative_sum(x)))


def sparse_weights(rng, shape, dtype):
    """Non-negative, of many magnitudes, and mostly zero."""
    return (rng.random(shape) ** 8 * (rng.random(shape) < 0.4)).astype(dtype)


def check_monotonic(a, x, axis):
    sums = host(xp.cumulative_sum(x, axis=axis, include_initial=True))
    steps = np.diff(sums, axis=axis)
    assert (steps >= 0).all()
    assert not steps[a == 0].any()
    exact = np.cumulative_sum(a, axis=axis, dtype=np.longdouble, include_initial=True)
    limits = np.finfo(a.dtype)
    np.testing.assert_allclose(sums, exact, rtol=16 * limits.eps, atol=limits.tiny)


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1000,), 0), ((9000,), 0), ((80_001,), 0), ((70, 130), 1), ((9001, 5), 0)]
    + [((20_000_000,), 0), ((300_000, 40), 0)] * on_hardware(),
)
def test_a_sum_of_weights_never_falls_and_stands_still_at_a_zero(shape, axis, dtype, gpu, rng):
    a = sparse_weights(rng, shape, "float32")
    a = (a / max(shape[axis] // 100_000, 1)).astype(dtype)
    check_monotonic(a, xp.asarray(a, device=gpu), axis)


@pytest.mark.portable
def test_a_sum_of_weights_never_falls_between_pages(paged, rng):
    a = sparse_weights(rng, 20 * PAGE_BYTES // 4 + 12, "float32")
    check_monotonic(a[::-1], xp.asarray(a, device=paged)[::-1], 0)


@pytest.mark.numeric
def test_a_sum_does_not_fall_after_a_subnormal(gpu):
    sums = host(xp.cumulative_sum(xp.asarray(np.float32([1e-40, 0, 0]), device=gpu)))
    assert sums[0] == sums[1] == sums[2]


@pytest.mark.numeric
def test_a_product_of_probabilities_never_rises(gpu, rng):
    a = 1 - sparse_weights(rng, 80_001, "float32") / 100
    steps = np.diff(host(xp.cumulative_prod(xp.asarray(a, device=gpu), include_initial=True)))
    assert (steps <= 0).all()
    assert not steps[a == 1].any()


@pytest.mark.numeric
def test_special_values_reach_only_what_follows(device):
    a = np.ones(20_000, np.float32)
    a[[7001, 19_001]] = np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        check_sum(a, device)
    zeros = xp.cumulative_sum(xp.full(2000, -0.0, dtype=xp.float32, device=device))
    assert np.signbit(host(zeros)).all()


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", ["int64", "float32", "complex128"])
def test_products(dtype, device, rng):
    a = sample(rng, 20_000, dtype)
    a = a | 1 if dtype == "int64" else 1 + a / 100
    result = xp.cumulative_prod(xp.asarray(a, device=device), include_initial=True)
    expected = np.cumulative_prod(a, include_initial=True)
    if dtype == "int64":
        assert_same(result, expected)
    else:
        assert_close(result, expected, 500 * np.finfo(dtype).eps)


@pytest.mark.numeric
def test_products_overflow_only_where_a_loop_would(device):
    a = np.full(20_000, 2.0**100, np.float32)
    a[0] = 0
    assert_same(xp.cumulative_prod(xp.asarray(a, device=device)), np.zeros_like(a))
    a = np.resize(np.float32([2.0**-100, 2.0**100, 2.0**100, 2.0**-100]), 20_000)
    assert_same(xp.cumulative_prod(xp.asarray(a, device=device)), np.cumprod(a))


def test_a_matrix_needs_an_axis(device):
    with pytest.raises(ValueError, match="needs an axis"):
        xp.cumulative_sum(xp.ones((2, 2), device=device))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_repeat(axis, device, rng):
    a = sample(rng, (30, 7), "int16")
    x, counts = xp.asarray(a, device=device), rng.integers(0, 5, np.size(a, axis))
    for repeats in (0, 3, counts, counts[:1], 0 * counts):
        moved = repeats if type(repeats) is int else xp.asarray(repeats, device=device)
        assert_same(xp.repeat(x, moved, axis=axis), np.repeat(a, repeats, axis))


@pytest.mark.parametrize("counts", [-1, [1, -1, 1], [1, 2], [2**62] * 3])
def test_invalid_repeats(counts, device):
    counts = counts if type(counts) is int else xp.asarray(counts, device=device)
    with pytest.raises(ValueError, match="repeat"):
        xp.repeat(xp.ones(3, device=device), counts)


@pytest.mark.portable
@pytest.mark.parametrize("bins", [3, 33, 4096, 4097])
def test_bincount(bins, device, rng):
    a, weights = rng.integers(0, bins, 9000), rng.integers(-9, 9, 9000) / 4
    a[::2] = bins - 1
    x, w = xp.asarray(a, device=device), xp.asarray(weights, device=device)
    assert_same(xp.bincount(x), np.bincount(a))
    assert_same(xp.bincount(x, weights=w, minlength=5), np.bincount(a, weights, 5))


def test_bincount_of_nothing_or_negative_values(device):
    assert_same(xp.bincount(xp.arange(0, device=device), minlength=2), [0, 0])
    with pytest.raises(ValueError, match="negative"):
        xp.bincount(xp.asarray([1, -1], device=device))


def test_bincount_of_a_known_range_does_not_wait(gpu):
    labels = xp.argmax(xp.eye(4, device=gpu), axis=1)
    with counting(gpu) as change:
        counts = xp.bincount(labels, minlength=4)
    assert change.host_syncs == 0
    assert_same(counts, [1, 1, 1, 1])


@pytest.mark.portable
def test_arrays_of_several_pages(paged, rng):
    a = sample(rng, 6 * PAGE_BYTES // 4 + 12, "int32")
    check_sum(a, paged, dtype=np.int32)
    for axis in (0, 1):
        check_sum(a.reshape(-1, 12), paged, axis=axis, dtype=np.int32)
    assert_same(xp.bincount(xp.asarray(a & 63, device=paged)), np.bincount(a & 63))
