"""Creation functions, dtype functions and the inspection namespace."""

import itertools

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_close, assert_same, counting, sample

import array_api_gpu as xp


@pytest.mark.parametrize("dtype", [None, bool, xp.uint8, np.dtype("float16"), xp.complex64])
def test_constants_of_every_shape(device, dtype):
    for shape in ((), 0, 5, (2, 3)):
        assert_same(xp.zeros(shape, dtype=dtype, device=device), np.zeros(shape, dtype))
        assert_same(xp.ones(shape, dtype=dtype, device=device), np.ones(shape, dtype))
        assert_same(xp.full(shape, 3, dtype=dtype, device=device), np.full(shape, 3, dtype))


def test_like_functions_inherit_dtype_and_device(device):
    x = xp.empty((2, 3), dtype=xp.int16, device=device)
    for made, value in ((xp.zeros_like(x), 0), (xp.ones_like(x), 1), (xp.full_like(x, 7.9), 7)):
        assert made.device == device
        assert_same(made, np.full((2, 3), value, np.int16))
    other = xp.empty_like(x, dtype=bool, device="cpu")
    assert (other.shape, other.dtype, str(other.device)) == ((2, 3), bool, "cpu")


def test_an_array_as_the_fill_value_needs_no_download(gpu):
    value = xp.asarray([1.5], dtype=xp.float32, device=gpu)[0]
    with counting(gpu) as change:
        x = xp.full((2, 2), value)
        x[0, 0] = 0
    assert change.downloaded_bytes == 0
    assert_same(x, np.array([[0, 1.5], [1.5, 1.5]], np.float32))
    with pytest.raises(xp.DeviceMismatchError):
        xp.full_like(x, value.to_device("cpu"))


@pytest.mark.portable
@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [
        ((5,), None),
        ((5, 2), None),
        ((9, -9, -4), None),
        ((0.1, 1.0, 0.1), None),
        ((1.0, 2.0, np.inf), None),
        ((np.int32(2), np.float64(4.5)), None),
        ((2**62, 2**62 + 3), None),
        ((-128, 128, 255), "int8"),
        ((250, 0, -100), "uint8"),
        ((0.5, 4), "int32"),
        ((7,), "float32"),
        ((3,), "complex64"),
    ],
)
def test_arange(device, bounds, dtype):
    assert_same(xp.arange(*bounds, dtype=dtype, device=device), np.arange(*bounds, dtype=dtype))


def test_arange_reaches_the_top_of_uint64(device):
    got = xp.arange(2**64 - 1, 0, -(2**63), dtype=xp.uint64, device=device)
    assert got.tolist() == [2**64 - 1, 2**63 - 1]


@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [
        ((0, 1, 0), None),
        ((2, 3, 1), None),
        ((-0.3, 7.1, 13), None),
        ((4, 4, 3), None),
        ((0, 1, 7), "float32"),
        ((-5, 5, 4), "int32"),
        ((1, 2j, 5), None),
    ],
)
def test_linspace(device, arguments, dtype, endpoint):
    got = xp.linspace(*arguments, dtype=dtype, endpoint=endpoint, device=device)
    assert_same(got, np.linspace(*arguments, dtype=dtype, endpoint=endpoint))


def test_linspace_between_float32_ends_has_numpys_bits(device, rng):
    for start, stop in rng.random((20, 2), "float32"):
        got = xp.linspace(start, stop, 11, dtype=xp.float32, device=device)
        assert_same(got, np.linspace(start, stop, 11, dtype="float32"))


def test_linspace_whose_span_overflows(device):
    assert_close(
        xp.linspace(-1.5e308, 1.5e308, 5, device=device), np.arange(-2, 3) * 7.5e307, 1e-15
    )


@pytest.mark.parametrize("k", [-9, -1, 0, 2, 2**70])
def test_eye_and_triangles(device, rng, k):
    near = min(k, 9)
    for shape in ((3, 5), (0, 2)):
        assert_same(xp.eye(*shape, k=k, dtype=xp.int8, device=device), np.eye(*shape, near, "i1"))
        values = np.where(rng.random((2, *shape)) < 0.2, np.nan, 1.5)
        assert_same(xp.tril(xp.asarray(values, device=device), k=k), np.tril(values, near))
        assert_same(xp.triu(xp.asarray(values > 1, device=device), k=k), np.triu(values > 1, near))


@pytest.mark.parametrize("indexing", ["xy", "ij"])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_meshgrid(device, indexing, count):
    vectors = [np.arange(2.0 + i) for i in range(count)]
    grids = xp.meshgrid(*(xp.asarray(v, device=device) for v in vectors), indexing=indexing)
    for grid, expected in zip(grids, np.meshgrid(*vectors, indexing=indexing), strict=True):
        grid += 1
        assert_same(grid, expected + 1)


def test_created_arrays_fuse_with_their_users(gpu):
    with counting(gpu) as change:
        rows, columns = xp.meshgrid(xp.linspace(0, 1, 64, device=gpu), xp.arange(64, device=gpu))
        xp.evaluate(xp.tril(rows * columns) + xp.eye(64, device=gpu))
    assert (change.dispatches, change.uploaded_bytes) == (1, 0)


def test_a_grid_that_another_recipe_reads_keeps_its_shape(gpu):
    axis = xp.linspace(0, 1, 64, device=gpu)
    xp.evaluate(axis)
    grid = axis[:, None] + axis
    doubled = grid * 2
    xp.evaluate(axis + 1)
    assert grid._tensor.storage.recipe.operands[0].shape == grid.shape
    assert_same(doubled, 2 * np.asarray(grid.to_device("cpu")))


def test_creation_across_pages(paged):
    assert_same(xp.arange(PAGE_BYTES, device=paged), np.arange(PAGE_BYTES))
    assert_same(xp.eye(300, k=1, device=paged), np.eye(300, k=1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("zeros(-1)", ValueError, "zeros.*negative"),
        ("ones((2, 1.5))", TypeError, "ones.*integer"),
        ("zeros((1,) * 65)", ValueError, "64"),
        ("empty(2**61)", MemoryError, "cannot allocate"),
        ("zeros((2**40, 2**40))", ValueError, "int64"),
        ("zeros(1, dtype='object')", TypeError, "zeros.*dtype"),
        ("zeros(1, device='cuda')", ValueError, "zeros.*'gpu'"),
        ("full(1, 256, dtype=uint8)", OverflowError, "uint8"),
        ("full(1, 'a')", TypeError, "full.*strings"),
        ("full(2, ones(3))", ValueError, "full.*shape"),
        ("arange(0, 1, 0)", ValueError, "zero"),
        ("arange(inf)", ValueError, "arange"),
        ("arange(1j)", TypeError, "real"),
        ("arange(300, dtype=int8)", OverflowError, "int8"),
        ("linspace(0, 1, -1)", ValueError, "linspace"),
        ("linspace(0, 1j, 2, dtype=float32)", TypeError, "imaginary"),
        ("tril(ones(3))", ValueError, "2 axes"),
        ("meshgrid(ones(3), indexing='yx')", ValueError, "'ij'"),
        ("astype(ones(1) * 1j, float64)", TypeError, "imaginary"),
        ("finfo(int8)", ValueError, "iinfo"),
        ("iinfo(bool)", ValueError, "integer"),
        ("isdtype(int8, 'int')", ValueError, "integral"),
        ("isdtype(int8, ['bool'])", TypeError, "isdtype"),
        ("result_type()", ValueError, "at least one"),
    ],
)
def test_bad_arguments(device, call, error, message):
    with xp.default_device(device), pytest.raises(error, match=message):
        eval(call, dict(vars(xp)))


def test_astype(device, rng):
    values = sample(rng, (3, 4), "float32") * 20
    x = xp.asarray(values, device=device)
    assert_same(xp.astype(x.T, xp.int16), values.T.astype(np.int16))
    assert xp.astype(x, xp.float32, copy=False) is x
    assert xp.astype(x, xp.float32).allocation_id != x.allocation_id
    assert str(xp.astype(x, xp.float32, copy=False, device="cpu").device) == "cpu"


def test_dtype_functions_follow_numpy():
    kinds = ["bool", "integral", "unsigned integer", "real floating", "numeric", ("bool", xp.int8)]
    for a, b in itertools.product(map(np.dtype, DTYPES), repeat=2):
        assert xp.result_type(a, b.type) == np.result_type(a, b)
        assert xp.can_cast(a, b) == np.can_cast(a, b)
    for name in DTYPES:
        dtype = getattr(xp, name)
        assert dtype is getattr(np, name)
        for scalar in (True, 1, 1.0, 1j, float, np.float32(1)):
            assert xp.result_type(dtype, scalar) == np.result_type(dtype, scalar)
        assert [xp.isdtype(dtype, k) for k in kinds] == [np.isdtype(dtype, k) for k in kinds]
    assert xp.result_type(int, float) == xp.float64
    assert not xp.isdtype(np.dtype("U3"), "numeric")


def test_limits_are_python_numbers():
    info = xp.finfo(xp.zeros(1, dtype=xp.complex64, device="cpu"))
    assert (info.bits, info.eps, info.smallest_normal) == (32, 2.0**-23, 2.0**-126)
    assert type(info.max) is float and info.dtype == xp.float32
    assert (xp.iinfo(xp.uint64).max, xp.iinfo(xp.int8).min) == (2**64 - 1, -128)


def test_inspection(device):
    info = xp.__array_namespace_info__()
    assert device in info.devices()
    with xp.default_device(device):
        assert info.default_device() == device
    assert sorted(info.dtypes(device=device)) == sorted(set(DTYPES) - {"float16"})
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    assert info.default_dtypes(device=device)["real floating"] == xp.zeros(1, device=device).dtype
    rank = info.capabilities()["max dimensions"]
    assert_same(xp.ones((1,) * rank, device=device) + 1, np.full((1,) * rank, 2.0))
