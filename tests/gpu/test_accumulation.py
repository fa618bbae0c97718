"""The scatter-add primitive, against `ufunc.at`."""

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
import array_api_gpu.numpy as gnp
from array_api_gpu._core.accumulation import ScatterAdd
from array_api_gpu._core.dtypes import FLOAT64
from array_api_gpu._gpu.launch import gpu_of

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
@pytest.mark.parametrize("slots", [7, 40_000], ids=["tables", "sort"])
def test_sums_of_every_dtype(device, rng, dtype, slots):
    check(device, whole(rng, slots, dtype), whole(rng, 300, dtype), rng.integers(1, 6, 300))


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
@pytest.mark.parametrize("slots", [1000, 40_000], ids=["tables", "sort"])
@pytest.mark.parametrize("size", [0, 1, 128, 129, 4097, 140_001])
def test_segments_of_every_length(device, rng, size, slots):
    for index in (np.zeros(size), np.arange(size) % 999, np.minimum(rng.zipf(1.5, size), 999)):
        check(device, whole(rng, slots, "f4"), whole(rng, size, "f4"), index.astype(np.int64))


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


@pytest.mark.parametrize(("slots", "launches"), [(1000, 2), (40_000, 14)])
def test_collisions_take_few_launches_and_no_wait_and_repeat_their_bits(gpu, rng, slots, launches):
    values, index = rng.random(140_001, np.float32), rng.integers(0, 3, 140_001)
    operands = xp.asarray(values, device=gpu), xp.asarray(index, device=gpu)
    results = [xp.zeros(slots, dtype=xp.float32, device=gpu) for _ in range(2)]
    xp.evaluate(*results)
    with counting(gpu) as change:
        for x in results:
            scatter_add(x, *operands)
            xp.evaluate(x)
    assert change.host_syncs == 0 and change.dispatches <= 2 * launches
    assert_same(results[0], host(results[1]))
    assert_close(results[0], np.bincount(index, values, slots).astype("f4"), rtol=1e-6)


@pytest.mark.parametrize(("slots", "writes"), [(40, 0.1), (0.001, 3)])
def test_operands_of_many_pages(paged, rng, slots, writes):
    slots, writes = (int(pages * PAGE_BYTES // 4) for pages in (slots, writes))
    index = rng.integers(0, slots, writes)
    check(paged, whole(rng, slots, "f4"), whole(rng, writes, "f4"), index)


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128"])
def test_few_slots_keep_special_values_and_what_is_not_named(gpu, dtype):
    info = np.finfo(dtype)
    target = np.array([0, 1, 2, 3, 0, -0.0, info.smallest_subnormal, -0.0, 0], dtype)
    values = np.array([np.nan, 1, np.inf, 1, np.inf, -np.inf, info.max, info.tiny, 0] * 40, dtype)
    values[15::9] = 0
    check(gpu, target, values, np.array([0, 0, 1, 1, 2, 2, 8, 4, 7] * 40))


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize(
    ("shape", "terms"),
    [((2,), 9000), ((3300,), 9000), ((10, 3), 2001), ((700, 7), 901), ((5, 2, 35), 301)],
)
def test_few_slots_of_any_width_take_two_launches(gpu, rng, shape, terms):
    target, values = whole(rng, shape, "f8"), whole(rng, (terms, *shape[1:]), "f8")
    index = rng.integers(0, shape[0], terms)
    x, *operands = (xp.asarray(a, device=gpu) for a in (target, values, index))
    with counting(gpu) as change:
        scatter_add(x, *operands)
        xp.evaluate(x)
    assert change.dispatches == 2
    np.add.at(target, index, values)
    assert_same(x, target)


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize("weighted", [False, True])
def test_bincount_of_a_known_range_takes_two_launches(gpu, rng, dtype, weighted):
    index = rng.integers(0, 200, 40_001).astype(dtype)
    weights = [rng.random(index.size)] if weighted else []
    operands = [xp.asarray(a, device=gpu) for a in (index, *weights)]
    first = host(xp.bincount(*operands, minlength=300))
    with counting(gpu) as change:
        xp.evaluate(again := xp.bincount(*operands, minlength=300))
    assert (change.dispatches, change.host_syncs) == (2, 0)
    assert_same(again, first)
    assert_close(again, np.bincount(index, *weights, minlength=300), rtol=1e-14)


@pytest.mark.parametrize("bins", [500, 2500])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_histogram_over_a_given_range_does_not_wait_or_sort(gpu, rng, bins, weighted):
    x, weights = rng.normal(size=20_000), whole(rng, 20_000, "f8") if weighted else None
    on_gpu = [a if a is None else xp.asarray(a, device=gpu) for a in (x, weights)]
    with counting(gpu) as change:
        xp.evaluate(counts := gnp.histogram(on_gpu[0], bins, (-2, 2), weights=on_gpu[1])[0])
    # The edges, each value's bin, and two launches. Emulated float64 finds the bin in two kernels.
    native = gpu_of(counts._tensor).hardware.types[FLOAT64].native
    assert change.dispatches <= (4 if native else 5) and change.host_syncs == 0
    assert_same(counts, np.histogram(x, bins, (-2, 2), weights=weights)[0])


def test_counts_of_many_bins(gpu, rng):
    for size in (4096, 4097, 8192, 13_000):
        index = rng.integers(0, size, 30_000)
        counts = xp.bincount(xp.asarray(index, device=gpu), minlength=size)
        assert_same(counts, np.bincount(index, minlength=size))


def test_weights_of_many_pages(paged, rng):
    index = rng.integers(0, 50, 3 * PAGE_BYTES // 4)
    weights = whole(rng, index.size, "f8")
    sums = xp.bincount(*(xp.asarray(a, device=paged) for a in (index, weights)))
    assert_same(sums, np.bincount(index, weights))


# Orders that are kept

BINS, TERMS = 40_000, 20_001


def added_at(index, weights):
    sums = xp.zeros(BINS, dtype=weights.dtype, device=weights.device)
    gnp.add.at(sums, index, weights)
    return sums


def weighed(index, weights):
    return xp.bincount(index, weights, BINS)


@pytest.fixture
def edges(gpu, rng):
    """Two columns of indices with many repeats, and weights whose sum depends on its order."""
    index, weights = rng.integers(0, 3000, (TERMS, 2)) * 13, rng.random(TERMS)
    return xp.asarray(index, device=gpu), xp.asarray(weights, device=gpu)


def run(gpu, function, *operands):
    with counting(gpu) as change:
        xp.evaluate(sums := function(*operands))
    return host(sums), change


def in_use(gpu):
    xp.synchronize(gpu)
    return gpu.domain.stats().bytes_in_use


@pytest.mark.parametrize(
    "function",
    [
        weighed,
        added_at,
        lambda index, weights: added_at(xp.astype(index % BINS, xp.int32) - BINS, weights),
        xp.jit(added_at),
    ],
    ids=["bincount", "add.at", "computed indices", "compiled"],
)
def test_unchanged_indices_are_sorted_no_more_and_give_the_same_bits(gpu, edges, function):
    index, weights = edges
    for step in range(4):
        for column in (0, 1):
            sums, change = run(gpu, function, index[:, column], weights)
            # The zeros, two levels of partial sums, and the segments.
            assert step < 2 or (change.dispatches <= 4 and change.host_syncs == 0)
            assert_same(function(xp.asarray(host(index)[:, column], device=gpu), weights), sums)
    assert_close(
        function(index[:, 1], weights),
        np.bincount(host(index)[:, 1], host(weights), BINS),
        rtol=1e-13,
    )


@pytest.mark.parametrize("function", [weighed, added_at, xp.jit(added_at)])
def test_a_write_forgets_the_order(gpu, edges, function):
    index, weights = edges

    def shift(x):
        x += 1

    def in_a_loop(x):
        x[...] = xp.fori_loop(0, 2, lambda _, y: y + 1, x)

    for write in (shift, xp.jit(shift), lambda x: x.__setitem__((5, 0), 7), in_a_loop):
        for _ in range(2):
            function(index[:, 0], weights)
        earlier, expected = index[:, 0] + 0, np.bincount(host(index)[:, 0], host(weights), BINS)
        write(index)
        sums = function(earlier, weights), function(index[:, 0] + 0, weights)
        assert_close(sums[0], expected, rtol=1e-13)
        for each in (sums[1], function(index[:, 0], weights)):
            assert_close(each, np.bincount(host(index)[:, 0], host(weights), BINS), rtol=1e-13)


def test_an_order_is_for_one_formula_of_the_same_arrays(gpu, edges):
    (index, weights), other = edges, xp.zeros(TERMS, dtype=xp.int64, device=gpu)
    xp.evaluate(other)
    for shift, step in [(1, 0), (2, 0), (2, 5)]:
        if step:
            other += step
        expected = np.bincount(host(index)[:, 0] + shift + step, host(weights), BINS)
        for _ in range(3):
            assert_close(added_at(index[:, 0] + shift + other, weights), expected, rtol=1e-13)


@pytest.mark.parametrize("ending", ["write", "deletion", "release", "shortage"])
def test_an_order_takes_memory_from_its_second_use_until_it_is_let_go(
    gpu, edges, ending, monkeypatch
):
    index, weights = xp.asarray(host(edges[0])[:, 0], device=gpu), edges[1]
    gpu.domain.release_memory()
    before = in_use(gpu)
    run(gpu, weighed, index, weights)
    assert in_use(gpu) < before + TERMS
    run(gpu, weighed, index, weights)
    assert in_use(gpu) >= before + 12 * TERMS
    if ending == "write":
        index[0] = 1
    elif ending == "deletion":
        del index
    elif ending == "release":
        gpu.domain.release_memory()
    else:
        pool = gpu.domain._runtime.pool

        def refuse_once(nbytes):
            monkeypatch.undo()
            raise xp.OutOfMemoryError("no room")

        monkeypatch.setattr(pool, "allocate", refuse_once)
        xp.evaluate(weights + 1)
    assert in_use(gpu) < before + TERMS


@pytest.mark.parametrize("minlength", [0, 5, 50_000])
def test_bincount_measures_its_range_once(gpu, edges, minlength):
    index = xp.astype(edges[1] * 100, xp.int64)
    xp.evaluate(index)
    with counting(gpu) as change:
        counts = [xp.bincount(index[1:], minlength=minlength) for _ in range(2)]
    assert change.host_syncs == 1
    assert_same(counts[1], np.bincount(host(index)[1:], minlength=minlength))
    index[1] = 60_000
    assert xp.bincount(index[1:], minlength=minlength).shape == (60_001,)
