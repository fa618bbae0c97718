"""Data in and out: asarray, packed bytes, NumPy, DLPack and pickle."""

import array
import ctypes
import fractions
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support import DTYPES, PAGE_BYTES, assert_same, counting, host, sample

import array_api_gpu as xp

GRID = np.arange(24.0).reshape(2, 3, 4)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


SOURCES = {
    "bool": True,
    "int": -3,
    "huge int": 2**64 - 1,
    "float": 2.5,
    "complex": 1 - 2j,
    "NumPy scalar": np.float16(0.1),
    "0-d": np.array(7, np.uint8),
    "nested": [[1, 2.5], (True, 4)],
    "empty": [[], []],
    "range": range(3, 20, 4),
    "list of NumPy arrays": [np.ones(2, np.float32), np.zeros(2, np.float32)],
    "bytearray": bytearray(b"abc"),
    "array.array": array.array("h", [1, -2, 3]),
    "memoryview": memoryview(GRID),
    "Fortran": np.asfortranarray(GRID),
    "reversed": GRID[::-1, :, ::-2],
    "broadcast": np.broadcast_to(GRID[0, 0], (5, 4)),
    "windows": np.lib.stride_tricks.sliding_window_view(np.arange(9), 4),
    "read-only": read_only(GRID),
    "unaligned": np.frombuffer(b"\0" + GRID.tobytes(), offset=1),
    "record field": np.array([(1, 2.5), (3, 4.5)], "i1, f8")["f1"],
    "big-endian": GRID.astype(">i4"),
    "Series": pd.Series([1.5, None]),
    "DataFrame": pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5]}),
}


@pytest.mark.parametrize("name", SOURCES)
def test_asarray_gives_numpys_result(device, name):
    expected = np.asarray(SOURCES[name])
    assert_same(xp.asarray(SOURCES[name], device=device), expected.astype(expected.dtype.name))
    converted = xp.asarray(SOURCES[name], dtype=xp.complex64, device=device)
    assert_same(converted, expected.astype(np.complex64))


def test_asarray_of_a_memory_map(device, tmp_path):
    np.save(tmp_path / "grid.npy", GRID)
    assert_same(xp.asarray(np.load(tmp_path / "grid.npy", mmap_mode="r"), device=device), GRID)


def test_asarray_of_numbers_held_as_objects(device):
    numbers = [2**70, fractions.Fraction(1, 4)]
    assert_same(xp.asarray(numbers, dtype=float, device=device), [2.0**70, 0.25])


def test_asarray_of_an_object_with_only_dlpack(device):
    class Tensor:
        __dlpack__, __dlpack_device__ = GRID.__dlpack__, GRID.__dlpack_device__

    assert_same(xp.asarray(Tensor(), device=device), GRID)


def endless_list():
    items = []
    items += [items, items]
    return items


@pytest.mark.parametrize(
    ("source", "dtype", "error", "cause"),
    [
        ([[1, 2], [3]], None, ValueError, "ragged"),
        (endless_list(), None, ValueError, "nested"),
        ("12", None, TypeError, "strings"),
        (["1.5"], float, TypeError, "strings"),
        (b"12", None, TypeError, "frombuffer"),
        ([1, None], float, TypeError, "NoneType"),
        ({1: 2}, None, TypeError, "dict"),
        (np.array([1, 2], object), None, TypeError, "dtype="),
        (np.ma.masked_less([1, 2], 2), None, TypeError, "mask"),
        ([np.ma.masked, 1.0], None, TypeError, "mask"),
        (np.array(["2020"], "M8[Y]"), int, TypeError, "M8"),
        (np.ones(2, complex), float, TypeError, "imaginary"),
        ([2**70], None, OverflowError, "64 bits"),
        ([300], "int8", OverflowError, "int8"),
        (-1, "uint8", OverflowError, "uint8"),
        ([1], "U3", TypeError, "not a supported dtype"),
    ],
)
def test_asarray_names_the_cause(device, source, dtype, error, cause):
    with pytest.raises(error, match=cause):
        xp.asarray(source, dtype=dtype, device=device)


def test_uploads_count_their_payload_and_scalars_count_nothing(gpu):
    with counting(gpu) as change:
        xp.evaluate(xp.asarray(3.0, device=gpu), xp.asarray(np.int8(3), device=gpu))
        xp.asarray([1.0, 2.0], dtype=xp.float32, device=gpu)
    assert change.uploaded_bytes == 8


def test_a_later_change_to_the_source_never_arrives(gpu):
    source = GRID.copy()
    x = xp.asarray(source, device=gpu)
    source[...] = -1
    assert_same(x, GRID)


def test_asarray_of_nested_arrays_stays_on_their_device(gpu):
    x = xp.asarray([1, 2], dtype=xp.float32, device=gpu)
    with counting(gpu) as change, xp.default_device("cpu"):
        got = xp.asarray([[x[1], 5.0], x, (x[0], x[0])])
    assert (got.device, change.uploaded_bytes, change.downloaded_bytes) == (gpu, 0, 0)
    assert_same(got, [[2.0, 5.0], [1, 2], [1, 1]])
    with pytest.raises(ValueError, match="ragged"):
        xp.asarray([x, x[0]])
    with pytest.raises(xp.DeviceMismatchError):
        xp.asarray([x, x.to_device("cpu")])


def test_asarray_copies_an_array_only_when_it_must(device):
    x = xp.asarray(GRID, device=device)
    for options in ({}, {"copy": False}, {"dtype": "float64"}, {"device": str(device)}):
        assert xp.asarray(x, **options) is x
    assert xp.asarray(x, copy=True).allocation_id != x.allocation_id
    with pytest.raises(ValueError, match="copy=False"):
        xp.asarray(x, dtype=xp.float32, copy=False)


def test_asarray_shares_host_memory_on_cpu_unless_told_to_copy(gpu):
    for copy, shared in ((None, True), (False, True), (True, False)):
        assert np.shares_memory(host(xp.asarray(GRID, device="cpu", copy=copy)), GRID) == shared
    for source in ([1], 1.0, SOURCES["big-endian"], SOURCES["record field"], SOURCES["DataFrame"]):
        with pytest.raises(ValueError, match="copy=False"):
            xp.asarray(source, device="cpu", copy=False)
    for source in (GRID, xp.asarray(GRID, device="cpu")):
        with pytest.raises(ValueError, match="copy=False"):
            xp.asarray(source, device=gpu, copy=False)


def test_frombuffer(device):
    values = np.arange(6, dtype=np.float16)
    packed = bytearray(values.tobytes())
    x = xp.frombuffer(packed, dtype=xp.float16, shape=(2, 3), device=device)
    packed[:] = bytes(12)
    assert_same(x, values.reshape(2, 3))
    assert_same(xp.frombuffer(b"\1\0", dtype=">u2", device=device), np.array([256], np.uint16))
    assert_same(xp.frombuffer(b"", dtype=bool, device=device), np.zeros(0, bool))
    with pytest.raises(ValueError, match="needs 10 bytes, got 12"):
        xp.frombuffer(packed, dtype=xp.float16, shape=5, device=device)
    with pytest.raises(ValueError, match="multiple of 8"):
        xp.frombuffer(packed, dtype=xp.float64, device=device)
    with pytest.raises(TypeError, match="list"):
        xp.frombuffer([1], dtype=xp.uint8, device=device)


@pytest.mark.parametrize("key", [np.s_[:], np.s_[4:], np.s_[4:7], np.s_[1:5], np.s_[::-2]])
def test_copy_from_leaves_the_neighbours_alone(device, key):
    values = np.arange(11, dtype=np.uint8)
    x = xp.asarray(values, device=device, copy=True)
    earlier = x + 1
    x[key].copy_from(values[key] + 100)
    assert_same(earlier, values + 1)
    values[key] += 100
    assert_same(x, values)


def test_copy_from_allocates_nothing():
    domain = xp.Domain()
    x = xp.empty((300, 201), dtype=xp.float16, device=domain.gpu).T
    values = np.arange(x.size, dtype=np.float32).reshape(x.shape)
    with counting(domain.gpu) as change:
        x.copy_from(values)
    assert (change.uploaded_bytes, change.peak_bytes, change.dispatches) == (x.nbytes, 0, 0)
    assert_same(x, values.astype(np.float16))


def test_copy_from_across_pages(paged):
    values = np.arange(PAGE_BYTES, dtype=np.int32)
    x = xp.zeros(PAGE_BYTES, dtype=xp.int32, device=paged)
    x[5:].copy_from(values[5:])
    assert_same(x, np.where(values < 5, 0, values))


def test_copy_from_checks_its_source(gpu):
    x = xp.zeros(2, dtype=xp.int32, device=gpu)
    for source, error in (([1], ValueError), (np.ones(2), TypeError), (x, TypeError)):
        with pytest.raises(error, match="copy_from"):
            x.copy_from(source)


def test_numpy_reads_a_gpu_array_only_with_permission(gpu, monkeypatch):
    x = xp.asarray(GRID, device=gpu)
    with pytest.raises(TypeError) as refusal:
        np.asarray(x)
    for fix in ('to_device("cpu")', "array_api_dispatch=True", "SCIPY_ARRAY_API=1"):
        assert fix in str(refusal.value)

    with xp.allow_implicit_transfers(), counting(gpu) as change:
        np.testing.assert_array_equal(np.asarray(x), GRID)
        with ThreadPoolExecutor() as elsewhere, pytest.raises(TypeError, match="to_device"):
            elsewhere.submit(np.array_equal, x, GRID).result()
        with pytest.raises(ValueError, match="copy=False"):
            np.asarray(x, copy=False)
    assert change.downloaded_bytes == GRID.nbytes

    monkeypatch.setenv("ARRAY_API_GPU_IMPLICIT_TRANSFERS", "1")
    assert np.asarray(x, np.float32).dtype == np.float32


@pytest.mark.parametrize("dtype", DTYPES)
def test_dlpack_and_pickle_round_trips(device, rng, dtype):
    values = sample(rng, (3, 5), dtype)
    x = xp.from_dlpack(values, device=device).T
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), values.T, strict=True)
    loaded = pickle.loads(pickle.dumps(x))
    assert loaded.device == device
    assert_same(loaded, values.T)


def test_dlpack_shares_host_memory():
    x = xp.from_dlpack(GRID)
    assert (str(x.device), x.__dlpack_device__()) == ("cpu", (1, 0))
    assert np.shares_memory(np.from_dlpack(x, copy=False), GRID)
    assert not np.shares_memory(np.from_dlpack(x, copy=True), GRID)
    assert not np.shares_memory(host(xp.from_dlpack(GRID, copy=True)), GRID)


def test_dlpack_moves_data_only_when_asked(gpu):
    x = xp.asarray(GRID, device=gpu)
    assert x.__dlpack_device__() == ({"Vulkan": 7, "Metal": 8}[gpu.domain.adapter.backend], 0)
    assert xp.from_dlpack(x).allocation_id == x.allocation_id
    assert xp.from_dlpack(x, copy=True).allocation_id != x.allocation_id
    for refused in (
        lambda: np.from_dlpack(x),
        lambda: np.from_dlpack(x, device="cpu", copy=False),
        lambda: xp.from_dlpack(x, device="cpu", copy=False),
        lambda: xp.from_dlpack(GRID, device=gpu, copy=False),
    ):
        with pytest.raises(BufferError):
            refused()
    with pytest.raises(AttributeError, match="asarray"):
        xp.from_dlpack([1])


def test_a_download_is_flagged_as_numpy_flags_its_copies(gpu):
    def flags(capsule):
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        start = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        return ctypes.string_at(start + 24, 8)

    ours = xp.asarray(GRID, device=gpu).__dlpack__(max_version=(1, 0), dl_device=(1, 0))
    assert flags(ours) == flags(GRID.__dlpack__(max_version=(1, 0), copy=True)) != bytes(8)


STORED_PICKLE = (
    b"\x80\x04\x8c\rarray_api_gpu\x8c\x05Array\x93)\x81}(\x8c\x06formatK\x01\x8c\x05dtype"
    b"\x8c\x05int16\x8c\x05shapeK\x01K\x02\x86\x8c\x06device\x8c\x06gpu:99\x8c\x04data"
    b"C\x04\x01\x00\xfe\xffub."
)


def test_a_stored_pickle_loads_on_the_default_device_if_its_own_is_missing(device):
    with xp.default_device(device):
        x = pickle.loads(STORED_PICKLE)
    assert x.device == device
    x += 1
    assert_same(x, np.array([[2, -1]], np.int16))


def test_a_pickle_of_a_later_format_is_refused():
    with pytest.raises(ValueError, match="format 2"):
        pickle.loads(STORED_PICKLE.replace(b"formatK\x01", b"formatK\x02"))


def test_pickles_return_to_a_private_domain(paged):
    x, device = pickle.loads(pickle.dumps((xp.ones(2, device=paged), paged)))
    assert x.device == device == paged


def test_numpy_never_calls_equal_arrays_different(gpu):
    values = np.array([1.0, np.nan])
    x = xp.asarray(values, device=gpu)
    assert np.array_equal(x[:1], +x[:1]) and np.array_equal(x, a2=+x, equal_nan=True)
    assert not np.array_equal(x, x)
    for function in (np.array_equal, np.array_equiv, np.allclose, np.outer):
        with pytest.raises(TypeError, match="to_device"):
            function(x[:1], values[:1])
        with xp.allow_implicit_transfers():
            assert function(x[:1], values[:1])
    assert (np.shape(x), np.ndim(x)) == ((2,), 1)
