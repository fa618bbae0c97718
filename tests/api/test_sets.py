"""Set and searching functions, against NumPy."""

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_same, counting, on_hardware, sample

import array_api_gpu as xp

WIDTHS = DTYPES if on_hardware() else ["bool", "int8", "int64", "float32", "complex64"]


def check_unique(a, device):
    x = xp.asarray(a, device=device)
    values, first, inverse, counts = np.unique(a, True, True, True, equal_nan=False)
    for got, expected in [
        *zip(xp.unique_all(x), (values, first, inverse, counts)),
        *zip(xp.unique_counts(x), (values, counts)),
        *zip(xp.unique_inverse(x), (values, inverse)),
        (xp.unique_values(x), values),
    ]:
        assert_same(got, expected)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_unique_of_every_width(dtype, device, rng):
    check_unique(rng.choice(sample(rng, 30, dtype), (8, 10)), device)


@pytest.mark.portable
@pytest.mark.parametrize("shape", [(), (0, 2), (1,), (5000,)] + [(3_000_000,)] * on_hardware())
@pytest.mark.parametrize("spread", [5, 3000, 2**40])
def test_unique_integers(shape, spread, device, rng):
    check_unique(np.asarray(rng.integers(-spread, spread, shape)), device)


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_nan_is_unique_and_zeros_are_one(dtype, device):
    check_unique(np.array([np.nan, -0.0, 2, 0.0, np.nan, np.inf, 2], dtype), device)


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.numeric
def test_subnormals_are_distinct(dtype, device):
    a = np.finfo(dtype).smallest_subnormal * np.array([2, 0, 1, -1, 2], dtype)
    check_unique(a, device)
    x = xp.asarray(a, device=device)
    assert_same(xp.isin(x, x[:1]), np.isin(a, a[:1]))
    assert_same(xp.nonzero(x)[0], np.flatnonzero(a))


def test_labels_index_their_values_without_a_wait(gpu, rng):
    a = rng.integers(0, 5, 300)
    values, inverse = xp.unique_inverse(xp.asarray(a, device=gpu))
    with counting(gpu) as change:
        restored = values[inverse]
    assert change.host_syncs == 0
    assert_same(restored, a)


@pytest.mark.parametrize("members", [0, 1, 40])
@pytest.mark.parametrize("invert", [False, True])
def test_isin(members, invert, device, rng):
    a, b = rng.integers(0, 60, (9, 11)), rng.integers(10, 50, members).astype(np.int8)
    x, y = xp.asarray(a, device=device), xp.asarray(b, device=device)
    assert_same(xp.isin(x, y, invert=invert), np.isin(a, b, invert=invert))


def test_isin_with_scalars_and_mixed_signs(device):
    x = xp.asarray([1, -1, 2**62 + 1], device=device)
    y = xp.asarray([2**64 - 1, 2**62, 1], dtype=xp.uint64, device=device)
    assert_same(xp.isin(x, y), [True, False, False])
    assert_same(xp.isin(-1, x), True)
    assert_same(xp.isin(xp.astype(x, xp.int8), 257), [False] * 3)


@pytest.mark.portable
@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(dtype, side, device, rng):
    needles = sample(rng, (30, 10), dtype)
    if needles.dtype.kind == "f":
        needles[0, :5] = np.nan, -0.0, 0.0, np.inf, -np.inf
    a = np.sort(np.concatenate([needles[:9].ravel()] * 2))
    found = xp.searchsorted(*(xp.asarray(v, device=device) for v in (a, needles)), side=side)
    assert_same(found, np.searchsorted(a, needles, side))


def test_searchsorted_with_a_sorter_a_scalar_or_nothing(device):
    x = xp.asarray([30, 10, 20], dtype=xp.int8, device=device)
    assert_same(xp.searchsorted(x, x, sorter=xp.argsort(x)), [2, 0, 1])
    assert_same(xp.searchsorted(x[1:], 15.5), 1)
    assert_same(xp.searchsorted(x[1:], 1000), 2)
    assert_same(xp.searchsorted(x[:0], x), [0, 0, 0])
    with pytest.raises(ValueError, match="side"):
        xp.searchsorted(x, x, side="up")


def test_nonzero(device, rng):
    a = rng.integers(-1, 2, (5, 1, 9)) * np.float32([1, np.nan, -0.0, 2, 3, 4, 5, 6, 7])
    for got, expected in zip(xp.nonzero(xp.asarray(a, device=device).mT), np.nonzero(a.mT)):
        assert_same(got, expected)
    with pytest.raises(ValueError, match="0-d"):
        xp.nonzero(xp.asarray(1, device=device))


@pytest.mark.portable
def test_arrays_of_several_pages(paged, rng):
    a = rng.integers(0, 50_000, 2 * PAGE_BYTES // 4 + 7).astype(np.int32)
    check_unique(a, paged)
    x = xp.asarray(a, device=paged)
    assert_same(xp.searchsorted(xp.sort(x), x), np.searchsorted(np.sort(a), a))


@pytest.mark.parametrize(
    ("dtype", "low", "span"),
    [
        ("int8", -128, 256),
        ("int32", 3, 40),
        ("int32", -5000, 12_000),
        ("int64", -(2**63), 12_000),
        ("uint64", 2**64 - 40, 40),
    ],
)
def test_integers_of_a_narrow_range_are_not_sorted(device, dtype, low, span):
    data = np.random.default_rng(0).integers(low, low + span, (90, 100), dtype=dtype)
    data[0, :2] = low, low + span - 1
    values, inverse, counts = np.unique(data.T, return_inverse=True, return_counts=True)
    x = xp.asarray(data, device=device).T
    with xp.profile() as profile:
        found = xp.unique_values(x), *xp.unique_counts(x), *xp.unique_inverse(x)
        for got, expected in zip(found, (values, values, counts, values, inverse)):
            np.testing.assert_array_equal(got.get(), expected, strict=True)
    assert not [event for event in profile.events if "sort" in event.name]


def test_counts_of_skewed_integers(device, rng):
    data = np.minimum(rng.zipf(1.3, 70_001), 5000).astype("int32")
    found = xp.unique_counts(xp.asarray(data, device=device))
    for got, expected in zip(found, np.unique(data, return_counts=True)):
        assert_same(got, expected)
