"""Indexing, for reading and writing, against NumPy."""

from unittest import mock

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_same, counting, on_hardware, sample

import array_api_gpu as xp
from array_api_gpu._gpu import launch
from array_api_gpu._gpu.ordering import gather, writing

WIDTHS = ["bool", "int8", "float16", "float32", "int64", "complex128"]
EXAMPLES = 300 if on_hardware() else 40


def placed(key, device):
    """The key with its NumPy arrays on a device."""
    items = key if type(key) is tuple else (key,)
    return tuple(xp.asarray(i, device=device) if type(i) is np.ndarray else i for i in items)


def check_read_and_write(a, key, device, rng):
    x, moved = xp.asarray(a, device=device, copy=True), placed(key, device)
    assert_same(x[moved], a[key])
    values, expected = sample(rng, np.shape(a[key]), a.dtype), a.copy()
    x[moved] = xp.asarray(values, device=device)
    # One element at a time, since NumPy itself does not promise which write wins.
    positions = np.arange(a.size).reshape(a.shape)[key]
    expected.reshape(-1)[np.ravel(positions)] = values.ravel()
    assert_same(x, expected)


@st.composite
def shapes_and_keys(draw):
    """Keys of every kind of item. Some are invalid."""
    shape = tuple(draw(st.lists(st.sampled_from([3, 4, 2, 1, 5, 0]), min_size=1, max_size=4)))
    rng = np.random.default_rng(draw(st.integers(0, 1 << 16)))
    kinds = ["array", "slice", "mask", "int", "list", "new", "ellipsis", "bool"]
    key, axis = [], 0
    for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=len(shape) + 1)):
        size = max(shape[min(axis, len(shape) - 1)], 1)
        if kind in ("array", "list"):
            item = rng.integers(-size, size, draw(st.sampled_from([(3,), (2, 1), (1,), (), (0,)])))
            key.append(item.tolist() if kind == "list" else np.asarray(item))
        elif kind == "slice":
            key.append(draw(st.slices(size)))
        elif kind == "mask":
            key.append(np.asarray(rng.random(shape[axis : axis + draw(st.integers(1, 2))]) < 0.6))
            axis += key[-1].ndim - 1
        elif kind == "int":
            key.append(draw(st.integers(-size, size)))
        else:
            key.append({"new": None, "ellipsis": ..., "bool": bool(rng.integers(4))}[kind])
            continue
        axis += 1
    return shape, tuple(key)


def compare_with_numpy(shape, key, device):
    a = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    try:
        chosen = a[key]
    except IndexError:
        x = xp.asarray(a, device=device)
        with pytest.raises(IndexError):
            x[placed(key, device)]
        with pytest.raises(IndexError):
            x[placed(key, device)] = -1
        assert_same(x, a)
        return
    check_read_and_write(a, key, device, np.random.default_rng(0))
    x, row = xp.asarray(a, device=device, copy=True), -np.ones(np.shape(chosen)[-1:], np.int32)
    x[placed(key, device)] = xp.asarray(row, device=device)
    a[key] = row
    assert_same(x, a)


@pytest.mark.filterwarnings("error::DeprecationWarning")
@hypothesis.settings(max_examples=600)
@hypothesis.given(shapes_and_keys())
def test_any_key_on_the_host(case):
    try:
        compare_with_numpy(*case, "cpu")
    except DeprecationWarning:  # NumPy is about to refuse such a key
        hypothesis.reject()


@pytest.mark.filterwarnings("error::DeprecationWarning")
@hypothesis.settings(max_examples=EXAMPLES)
@hypothesis.given(shapes_and_keys())
def test_any_key_on_the_gpu(gpu, case):
    try:
        compare_with_numpy(*case, gpu)
    except DeprecationWarning:
        hypothesis.reject()


@pytest.mark.parametrize(
    "key",
    [
        np.s_[np.array([2, 0]), :, np.array([[1], [-1]])],
        np.s_[:, np.array([2, 0]), np.array([1, 3])],
        np.s_[1, ::-1, np.array([3, 3, 0])],
        np.s_[..., np.array([True, False, True, True, False])],
        np.s_[np.eye(3, 4, dtype=bool), None, 1:],
    ],
)
def test_where_the_axes_of_arrays_go(key, device, rng):
    check_read_and_write(sample(rng, (3, 4, 5), "int32"), key, device, rng)


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.parametrize("dtype", DTYPES if on_hardware() else WIDTHS)
def test_every_width(dtype, device, rng):
    a = sample(rng, 301, dtype)
    check_read_and_write(a, rng.integers(-301, 301, 700), device, rng)
    check_read_and_write(a, rng.random(301) < 0.5, device, rng)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_moves_keep_every_bit(dtype, device):
    tiny = np.finfo(dtype).smallest_subnormal
    a = np.array([tiny, -0.0, -tiny, np.inf, 1], dtype)
    x, bits = xp.asarray(a, device=device), f"u{a.itemsize}"
    assert_same(x[xp.asarray(a != 1, device=device)].view(bits), a[:4].view(bits))
    assert_same(x[[2, 1, 0]].view(bits), a[[2, 1, 0]].view(bits))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint64"])
def test_index_dtypes(dtype, device):
    a, index = np.arange(300), np.array([127, 0, -1 if dtype == "int8" else 255], dtype)
    assert_same(xp.asarray(a, device=device)[xp.asarray(index, device=device)], a[index])


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("size", [0, 1, 17, 4096, 4097, 70_001] + [5_000_003] * on_hardware())
@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_masks_across_tiles(size, density, device, rng):
    a, mask = sample(rng, size + 3, "float32"), rng.random(size + 3) < density
    x, m = xp.asarray(a, device=device), xp.asarray(mask, device=device)
    assert_same(x[:size][m[:size]], a[:size][mask[:size]])
    assert_same(x[3:][m[3:]], a[3:][mask[3:]])
    assert_same(xp.nonzero(m[:size])[0], np.flatnonzero(mask[:size]))


@pytest.mark.parametrize(
    ("dtype", "width"),
    [("float32", 4), ("float32", 6), ("float64", 50), ("uint8", 12), ("bool", 3)],
)
def test_whole_rows(dtype, width, device, rng):
    a, rows = sample(rng, (900, width), dtype), rng.integers(0, 899, 6000)
    x, index = xp.asarray(a, device=device), xp.asarray(rows, device=device)
    assert_same(xp.take(x, index, axis=0), a[rows])
    assert_same(xp.take(x[1:, 1:], index, axis=0), a[1:, 1:][rows])


@pytest.mark.numeric
@pytest.mark.parametrize("table", [1 << 24, 0], ids=["elected", "sorted"])
def test_the_last_write_wins(table, device, rng, monkeypatch):
    monkeypatch.setattr(writing, "_SMALL_TABLE", table)
    count = 1_000_000 if on_hardware() else 3000
    index = rng.integers(0, 40, count) * (2 * count)
    x = xp.zeros(80 * count, dtype=xp.int8, device=device)
    values = sample(rng, count, "int8")
    x[xp.asarray(index, device=device)] = xp.asarray(values, device=device)
    last = dict(zip(index.tolist(), values.tolist()))
    assert_same(x[:: 2 * count], np.int8([last[slot] for slot in sorted(last)]))


@pytest.mark.parametrize("bad", [5, -6, 2**32, 2**32 + 1, -(2**63), 2**63 - 1])
def test_out_of_range_raises_and_writes_nothing(bad, device):
    x, index = xp.arange(5, device=device), xp.asarray([1, bad, 2], device=device)
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds for axis 0 with size 5"):
        x[index]
    with pytest.raises(IndexError):
        x[index] = 9
    with pytest.raises(IndexError):
        xp.take(x, index)
    with pytest.raises(IndexError):
        xp.put_along_axis(x, index, 9)
    assert_same(x, np.arange(5))


def test_a_known_range_ends_with_a_write(device):
    x = xp.asarray([3.0, 1.0, 2.0], device=device)
    for spoil in (np.s_[1:2], np.s_[[1]], np.array([False, True, False])):
        order = xp.argsort(x)
        chosen = x[order]
        order[placed(spoil, device)] = 3
        with pytest.raises(IndexError):
            x[order]
        assert_same(chosen, [1.0, 2.0, 3.0])
    order = xp.argsort(x)
    order += 1
    with pytest.raises(IndexError):
        x[order]


def test_a_wide_known_range_is_no_error(device):
    x, order = xp.arange(3, device=device), xp.argsort(xp.arange(100, device=device))
    assert_same(x[order[:3]], np.arange(3))


def test_writes_act_as_if_their_operands_were_copied(device, rng):
    a = rng.permutation(500)
    for write in (
        lambda x: x.__setitem__(x, x[::-1]),
        lambda x: x.__setitem__(x[:250], x[250:]),
        lambda x: x.__setitem__(x < 250, x[100:350]),
        lambda x: x.__setitem__(np.s_[1:], x[:-1]),
        lambda x: x.__setitem__(np.s_[:], x[x]),
    ):
        x, expected = xp.asarray(a, device=device, copy=True), a.copy().view(_CopiesOperands)
        write(x)
        write(expected)
        assert_same(x, np.asarray(expected))


class _CopiesOperands(np.ndarray):
    def __setitem__(self, key, value):
        super().__setitem__(key if type(key) is slice else key.copy(), value.copy())


def test_a_selection_never_sees_a_later_write(device):
    x, index = xp.arange(4, device=device), xp.asarray([3, 0], device=device)
    chosen, element = x[index], x[1]
    x[:], index[:] = 7, 1
    assert_same(chosen, [3, 0])
    assert_same(element, 1)


def test_writes_through_a_strided_view(device, rng):
    a = sample(rng, (6, 8), "int16")
    x = xp.asarray(a, device=device, copy=True)
    for array in (a, x):
        view = array[::-2, 1::3].T
        view[[2, 0], [0, 1]] = [5, 6]
        view[view < 0] = 0
    assert_same(x, a)


def test_host_waits(gpu, rng):
    x = xp.asarray(sample(rng, (200, 4), "float32"), device=gpu)
    index, column = xp.asarray(rng.integers(0, 200, 50), device=gpu), x[:, 0]

    def waits(work):
        with counting(gpu) as change:
            work()
        assert change.downloaded_bytes == 0
        return change.host_syncs

    assert waits(lambda: x.__setitem__(x < -1, 0)) == 0
    assert waits(lambda: x.__setitem__(column > 1, x[0])) == 0
    assert waits(lambda: x[column > 0]) == 0
    assert waits(lambda: x[column > 0].shape) == 1
    assert waits(lambda: x[[3, -1]]) == 0
    assert waits(lambda: x[xp.argsort(column)[:9]]) == 0
    assert waits(lambda: x[xp.arange(200, device=gpu), xp.argmax(x, axis=1)]) == 0
    assert waits(lambda: (x[index], column[index], x[index[:5]])) <= 1


@pytest.mark.parametrize(
    "key", [1.5, "a", [0.5], (0, 0, 0), (..., ...), [True], ([0, 1], [0, 1, 2]), 2**70, {}]
)
def test_invalid_keys(key, device):
    with pytest.raises(IndexError):
        xp.zeros((2, 3), device=device)[key]


def test_invalid_values(device):
    x = xp.zeros(3, dtype=xp.int8, device=device)
    for key in (np.s_[:2], [0, 1], xp.asarray([True, True, False], device=device)):
        with pytest.raises(ValueError, match="cannot be broadcast"):
            x[key] = xp.ones(3, device=device)
        with pytest.raises(OverflowError):
            x[key] = 300
        with pytest.raises(TypeError):
            x[key] = "a"
    assert_same(x, np.zeros(3, np.int8))


def test_indices_on_another_device(gpu):
    with pytest.raises(xp.DeviceMismatchError):
        xp.arange(3, device=gpu)[xp.arange(2, device="cpu")]


def test_take_and_along_axis(device, rng):
    a, index = sample(rng, (4, 6, 3), "int32"), rng.integers(-6, 6, (4, 2, 1))
    x, i = xp.asarray(a, device=device, copy=True), xp.asarray(index, device=device)
    assert_same(xp.take(x, i[0, :, 0], axis=-2), np.take(a, index[0, :, 0], axis=-2))
    assert_same(xp.take(x, 2, axis=1), a[:, 2])
    assert_same(xp.take_along_axis(x, i, axis=1), np.take_along_axis(a, index, axis=1))
    xp.put_along_axis(x, i, 7, axis=1)
    np.put_along_axis(a, index, 7, axis=1)
    assert_same(x, a)


@pytest.mark.portable
def test_arrays_of_several_pages(paged, rng):
    size = 3 * PAGE_BYTES // 4 + 5
    a = sample(rng, size, "float32")
    check_read_and_write(a, rng.integers(0, size, size), paged, rng)
    check_read_and_write(a, rng.random(size) < 0.7, paged, rng)
    check_read_and_write(a[:-5].reshape(-1, 8), rng.integers(0, size // 8, 5000), paged, rng)


def test_more_elements_than_a_kernel_can_count(paged, rng, monkeypatch):
    for module in (launch, gather):
        monkeypatch.setattr(module, "MAX_SPAN", PAGE_BYTES // 2)
    a = sample(rng, 2 * PAGE_BYTES + 5, "int8")
    index = np.hstack([0, a.size - 1, rng.integers(0, a.size, 500)])
    x, moved = (xp.asarray(each, device=paged) for each in (a, index))
    with mock.patch.object(
        launch.Gpu, "gather", autospec=True, side_effect=launch.Gpu.gather
    ) as passes:
        assert_same(x[::-1][moved], a[::-1][index])
    assert passes.call_count >= 5


def test_more_pages_than_a_kernel_can_bind(paged, rng):
    pages = paged._backend.hardware.max_bindings + 1
    a = sample(rng, pages * PAGE_BYTES // 8, "int64")
    x, index = xp.asarray(a, device=paged), rng.permutation(a.size)[:500]
    moved = xp.asarray(index, device=paged)
    assert_same(x[::-1][moved], a[::-1][index])
    x[moved], a[index] = moved, index
    assert_same(x, a)
