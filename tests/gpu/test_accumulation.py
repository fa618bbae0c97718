"""The scatter-add primitive, against `ufunc.at`."""

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu._core.accumulation import ScatterAdd

UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def scatter_add(target, values, *indices, kind="sum"):
    ScatterAdd(kind)(*[x._tensor for x in (target, values, *indices)])


def check(device, target, values, *indices, kind="sum", view=...):
    x, *operands = (xp.asarray(a, device=device, copy=True) for a in (target, values, *indices))
    scatter_add(x[view], *operands, kind=kind)
    expected = target.copy()
    with np.errstate(all="ignore"):
        UFUNCS[kind].at(expected[view], indices, values)
    assert_same(x, expected)


def whole(rng, shape, dtype):
    """Values whose sums are exact in any order."""
    if np.dtype(dtype).kind in "biu":
        return sample(rng, shape, dtype)
    return np.round(sample(rng, shape, dtype) * 2)


@pytest.mark.parametrize("dtype", DTYPES)
def test_sums_of_every_dtype(device, rng, dtype):
    check(device, whole(rng, 7, dtype), whole(rng, 300, dtype), rng.integers(1, 6, 300))


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.parametrize("kind", ["prod", "min", "max"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float64", "complex64"])
def test_other_kinds(device, rng, kind, dtype):
    target, values = whole(rng, 90, dtype), whole(rng, 300, dtype)
    if values.dtype.kind in "fc":
        values[5] = target[3] = np.nan
    check(device, target, values, rng.integers(0, 89, 300), kind=kind)


@pytest.mark.portable
@pytest.mark.parametrize("size", [0, 1, 128, 129, 4097, 140_001])
def test_segments_of_every_length(device, rng, size):
    for index in (np.zeros(size), np.arange(size) % 999, np.minimum(rng.zipf(1.5, size), 999)):
        check(device, whole(rng, 1000, "f4"), whole(rng, size, "f4"), index.astype(np.int64))


def test_several_indices_and_slices_of_a_strided_target(device, rng):
    rows, columns = rng.integers(0, 3, (2, 20, 30))
    target, values = whole(rng, (6, 3, 4, 5), "f4"), whole(rng, (20, 30, 4, 3), "f4")
    check(device, target, values, rows, columns, view=np.s_[::-2, :, :, ::2])
    check(device, target, values[0, 0], np.asarray(1), np.asarray(2), view=np.s_[..., ::2])


def test_operands_may_be_parts_of_the_target(device):
    x = xp.asarray([1, 2, 0, 1], device=device)
    scatter_add(x, x, x)
    assert_same(x, np.array([1, 4, 2, 1]))


def test_float16_is_accumulated_in_float32(device):
    x = xp.zeros(1, dtype=xp.float16, device=device)
    ones = xp.ones(4000, dtype=xp.float16, device=device)
    scatter_add(x, ones, xp.zeros(4000, dtype=xp.int64, device=device))
    assert_same(x, np.float16([4000]))


def test_collisions_take_few_launches_and_no_wait_and_repeat_their_bits(gpu, rng):
    values, index = rng.random(140_001, np.float32), rng.integers(0, 3, 140_001)
    operands = xp.asarray(values, device=gpu), xp.asarray(index, device=gpu)
    results = [xp.zeros(1000, dtype=xp.float32, device=gpu) for _ in range(2)]
    with counting(gpu) as change:
        for x in results:
            scatter_add(x, *operands)
            xp.evaluate(x)
    assert change.host_syncs == 0 and change.dispatches <= 2 * 14
    assert_same(results[0], host(results[1]))
    assert_close(results[0], np.bincount(index, values, 1000).astype("f4"), rtol=1e-6)


@pytest.mark.parametrize(("slots", "writes"), [(40, 0.1), (0.001, 3)])
def test_operands_of_many_pages(paged, rng, slots, writes):
    slots, writes = (int(pages * PAGE_BYTES // 4) for pages in (slots, writes))
    index = rng.integers(0, slots, writes)
    check(paged, whole(rng, slots, "f4"), whole(rng, writes, "f4"), index)
