"""Sparse arrays against SciPy's."""

import copy
import operator
import pickle

import numpy as np
import pytest
import scipy.sparse as reference
from support import DTYPES, PAGE_BYTES, assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu._core.errors import LimitError
from array_api_gpu.scipy import sparse

FORMATS = ["csr", "csc", "coo"]


def random(rng, shape=(13, 9), dtype="float64", format="csr"):
    """Whole numbers, so that the order of a sum does not matter."""
    dense = rng.integers(-4, 5, shape) * (rng.random(shape) < 0.4)
    dense = {"c": dense * (1 + 2j), "u": abs(dense)}.get(np.dtype(dtype).kind, dense)
    return reference.csr_array(dense.astype(dtype)).asformat(format)


def with_rows(rng, lengths, width):
    indices = [np.sort(rng.choice(width, length, replace=False)) for length in lengths]
    data = rng.integers(-4, 5, sum(lengths)).astype(float)
    parts = data, np.concatenate(indices), np.cumsum([0, *lengths])
    return reference.csr_array(parts, shape=(len(lengths), width))


def put(matrix, device="cpu"):
    return getattr(sparse, f"{matrix.format}_array")(matrix, device=device)


def assert_matches(ours, expected):
    np.testing.assert_array_equal(ours.to_scipy().toarray(), expected.toarray(), strict=True)
    assert ours.nnz == expected.nnz
    assert ours.tocsr().to_scipy().has_canonical_format


# Making them


def test_repeats_are_summed(device, rng):
    row, col, data = rng.integers(0, 13, 200), rng.integers(0, 9, 200), rng.integers(1, 9, 200) / 2
    expected = reference.csr_array((data, (row, col)))
    data, row, col = (xp.asarray(np.repeat(x, 2), device=device)[::2] for x in (data, row, col))
    for kind in (sparse.csr_array, sparse.csc_array, sparse.coo_array):
        assert_matches(kind((data, (row, col))), expected)
    unsorted = [1.0, 2.0, 3.0, 4.0], [2, 0, 2, 1], [0, 3, 3, 4]
    ours = sparse.csr_array(unsorted, device=device)
    assert_same(ours.data, [2.0, 4.0, 4.0])
    assert_same(ours.indices, np.int32([0, 2, 1]))
    assert_same(ours.indptr, np.int32([0, 2, 2, 3]))


def test_dense_round_trip_keeps_nan(device, rng):
    dense = random(rng).toarray()
    dense[2, 3] = np.nan
    for kind in (sparse.csr_array, sparse.csc_array):
        ours = kind(xp.asarray(dense, device=device))
        assert (ours.nnz, ours.device) == (np.count_nonzero(dense), device)
        assert_same(ours.toarray(), dense)
        assert_same(ours.T.toarray(order="C"), dense.T)


@pytest.mark.parametrize("source", [*FORMATS, "dia", "lil"])
@pytest.mark.parametrize("target", FORMATS)
def test_conversions(rng, source, target):
    matrix = random(rng, format=source)
    ours = getattr(sparse, f"{target}_array")(matrix, device="cpu")
    expected = matrix.tocsr().asformat(target)
    assert ours.format == ours.to_scipy().format == target
    for other in (ours.tocsr(), ours.tocsc(), ours.tocoo(), ours.T.T, copy.deepcopy(ours)):
        assert_matches(other, expected)
    assert_matches(pickle.loads(pickle.dumps(ours.T)), expected.T)
    coo = ours.T.tocoo()
    assert_same(coo.data, expected.T.toarray()[host(coo.row), host(coo.col)])


def test_transfers_are_counted(gpu, rng):
    matrix = random(rng)
    nbytes = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    with counting(gpu) as change:
        ours = sparse.csr_array(matrix, device=gpu)
    assert (change.uploaded_bytes, change.downloaded_bytes) == (nbytes, 0)
    with counting(gpu) as change:
        moved = ours.to_device("cpu")
    assert (change.uploaded_bytes, change.downloaded_bytes) == (0, nbytes)
    assert_matches(moved.to_device(gpu), matrix)
    assert ours.to_device(gpu) is ours
    with pytest.raises(xp.DeviceMismatchError):
        ours @ xp.ones(9, device="cpu")
    with pytest.raises(xp.DeviceMismatchError):
        ours + moved


@pytest.mark.parametrize(
    "parts, shape, message",
    [
        (([1.0], ([2], [0])), (2, 2), "row index is 2"),
        (([1.0], ([0], [-1])), (2, 2), "negative"),
        (([1.0], ([0], [2**32])), (2, 2), "column index is 4294967296"),
        (([1.0], ([0, 1], [0])), (2, 2), "one shape"),
        (([1.0, 1.0], [0, 2], [0, 1, 2]), (2, 2), "index is 2"),
        (([1.0, 1.0], [0, -1], [0, 1, 2]), (2, 2), "negative"),
        (([1.0, 1.0], [0, 1], [0, 2, 1]), (2, 2), "never fall"),
        (([1.0, 1.0], [0, 1], [1, 1, 2]), (2, 2), "start at 0"),
        (([1.0, 1.0], [0, 1], [0, 1, 3]), (2, 2), "within"),
        (([1.0, 1.0], [0, 1], [0, 2]), (2, 2), "needs 3"),
        (([], ([], [])), None, "shape must be given"),
        ([[1.0]], (2, 2), "has shape"),
    ],
)
def test_bad_indices_raise(device, parts, shape, message):
    with pytest.raises(ValueError, match=f"csr_array: .*{message}"):
        sparse.csr_array(parts, shape, device=device)


def test_checked_indices_cannot_be_changed():
    indices, indptr = (xp.asarray(x, dtype=xp.int32, device="cpu") for x in ([0, 1], [0, 1, 2]))
    ours = sparse.csr_array((xp.ones(2, device="cpu"), indices, indptr))
    for each in (indices, indptr, ours.indices, ours.indptr):
        each[...] = 99
    ours.data[0] = 3
    ours *= 2
    assert_same(ours.toarray(), [[6.0, 0], [0, 2]])


def test_what_is_not_built_says_so(rng):
    ours = put(random(rng))
    calls = {
        "format='dia'": lambda: ours.asformat("dia"),
        "out": lambda: ours.sum(out=ours.data),
        "two axes": lambda: ours[0],
        "scalar": lambda: ours + 1,
        "comparisons": lambda: ours == ours,
        "broadcasting": lambda: ours * ours[:1],
    }
    for message, call in calls.items():
        with pytest.raises(NotImplementedError, match=message):
            call()
    for call in (lambda: ours @ np.ones(9), lambda: ours + random(rng), lambda: np.asarray(ours)):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(TypeError, match="integers"):
        sparse.coo_array(([1.0], ([0.5], [0])), device="cpu")
    with pytest.raises(ValueError, match="matmul"):
        ours @ ours
    with pytest.raises(LimitError, match="int32"):
        sparse.csr_array((1, 2**31), device="cpu")


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 2)])
def test_empty(device, shape):
    zeros, expected = np.zeros(shape), reference.csr_array(shape)
    for ours in (sparse.csr_array(shape, device=device), sparse.csc_array(zeros, device=device)):
        assert_same(ours.toarray(), zeros)
        assert_same(ours @ xp.ones(shape[1], device=device), np.zeros(shape[0]))
        assert_same(ours.sum(0), np.zeros(shape[1]))
        assert_same(ours.diagonal(), np.zeros(min(shape)))
        assert_matches(ours + ours.T.tocsr().T, expected)
        assert_matches(ours @ ours.T, expected @ expected.T)
        assert_matches(ours[1:], expected[1:])
        assert_matches(put(ours.to_scipy(), device), expected)
        assert sparse.kron(ours, ours).shape == (shape[0] ** 2, shape[1] ** 2)


@pytest.mark.parametrize(
    "diagonals, named",
    [
        ([1.0, 2.0, 3.0], {}),
        ([1.0, 0.0, 3.0], {"offsets": -2}),
        ([1.0, -2.0, 1.0], {"offsets": [1, 0, -1], "shape": (5, 7)}),
        ([[1.0, 2.0, 3.0], [4.0, 5.0], [6j]], {"offsets": [0, -1, 2]}),
        ([[1, 2, 3]], {"offsets": [1], "shape": (6, 3), "dtype": "int8"}),
    ],
)
def test_diags_array(diagonals, named):
    expected = reference.diags_array(diagonals, **named, format="csr")
    assert_matches(sparse.diags_array(diagonals, **named, device="cpu"), expected)


def test_eye_and_kron(device, rng):
    a, b = random(rng), random(rng, (4, 5), format="csc")
    assert_matches(sparse.kron(put(a, device), put(b, device)), reference.kron(a, b, "csr"))
    eye = sparse.eye_array(3, 5, k=1, format="coo", device=device)
    assert_matches(eye, reference.eye_array(3, 5, k=1))
    assert_matches(sparse.kron(b.toarray(), eye), reference.kron(b, eye.to_scipy(), "csr"))


# Products with dense arrays

_LENGTHS = {
    "short": [7] * 700,
    "empty rows": [0] * 2500 + [3] + [0] * 2500,
    "every length": [*range(0, 90), *range(200, 2000, 131)],
    "on tile edges": [1791, 1792, 1790, 0, 767, 768, 1279, 1280, 255, 256],
    "long rows": [5000, 1, 0, 9000, 9000, 2],
}


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.parametrize("name", _LENGTHS)
def test_product_with_uneven_rows(device, rng, name):
    matrix = with_rows(rng, _LENGTHS[name], 9000)
    ours, x = put(matrix, device), rng.integers(-4, 5, (9000, 6)).astype(float)
    dense = xp.asarray(x, device=device)
    assert_same(ours @ dense[::-1, 1], matrix @ x[::-1, 1])
    assert_same(ours @ dense[:, ::2], matrix @ x[:, ::2])
    assert_same(ours.sum(axis=1), matrix.sum(axis=1))


@pytest.mark.portable
def test_product_with_many_columns(gpu, rng):
    matrix = with_rows(rng, [0] * 300 + [*range(600)] + [255, 256, 0], 600)
    x = rng.integers(-4, 5, (600, 37)).astype(float)
    with xp.profile() as recorded:
        assert_same(put(matrix, gpu) @ xp.asarray(x, device=gpu), matrix @ x)
    assert "sparse/columns" in recorded.table()


def test_rows_longer_than_a_workgroup_of_tiles(gpu, rng):
    lengths = [400_000, 3, 1_000_000, 0, 70_000]
    indices = np.concatenate([np.arange(n, dtype=np.int32) for n in lengths])
    parts = rng.integers(-4, 5, indices.size).astype(float), indices, np.cumsum([0, *lengths])
    x = rng.integers(-4, 5, 1_000_000).astype(float)
    ours = sparse.csr_array(parts, device=gpu)
    assert_same(ours @ xp.asarray(x, device=gpu), reference.csr_array(parts) @ x)


def test_product_is_two_launches_and_repeats_its_bits(gpu, rng):
    matrix = with_rows(rng, _LENGTHS["long rows"], 9000)
    ours, x = put(matrix, gpu), xp.asarray(sample(rng, 9000, "float64"), device=gpu)
    first = host(ours @ x)
    with counting(gpu) as change:
        xp.evaluate(second := ours @ x)
    assert (change.dispatches, change.host_syncs) == (2, 0)
    assert_same(second, first)
    assert_close(second, matrix @ host(x), rtol=1e-12)


def test_nan_and_infinity_stay_in_their_rows(device, rng):
    matrix, x = with_rows(rng, [40, 2, 0, 700, 3] * 5, 9000), np.ones(9000)
    x[matrix.indices[41]], matrix.data[-1] = np.nan, np.inf
    assert_same(put(matrix, device) @ xp.asarray(x, device=device), matrix @ x)


def check_product(device, rng, left, right):
    matrix, x = random(rng, (90, 70), left), random(rng, (70, 1), right).toarray()[:, 0]
    assert_same(put(matrix, device) @ xp.asarray(x, device=device), matrix @ x)


def test_product_of_all_dtypes(rng):
    dtypes = [dtype for dtype in DTYPES if dtype != "float16"]
    for left in dtypes:
        for right in dtypes:
            check_product("cpu", rng, left, right)


@pytest.mark.portable
@pytest.mark.parametrize(
    "pair", ["bool bool", "int8 uint8", "int64 int64", "float32 float32", "float32 complex128"]
)
def test_product_dtypes(gpu, rng, pair):
    check_product(gpu, rng, *pair.split())


def test_float16_is_summed_in_float32(device):
    ones = xp.ones(3000, dtype=xp.float16, device=device)
    assert_same(sparse.csr_array((ones, np.arange(3000), [0, 3000])) @ ones, np.float16([3000]))


@pytest.mark.portable
def test_product_of_more_pages_than_bindings(paged, rng):
    entries = paged._backend.hardware.max_bindings * PAGE_BYTES // 8
    matrix = with_rows(rng, [3000, 0, 17] * (entries // 3000), 3000)
    x = rng.integers(-4, 5, 3000).astype(float)
    assert_same(put(matrix).to_device(paged) @ xp.asarray(x, device=paged), matrix @ x)


# Algebra


def check_algebra(device, rng, left, right, dtype):
    a, b = random(rng, dtype=dtype, format=left), random(rng, format=right)
    A, B = put(a, device), put(b, device)
    for function in (operator.add, operator.sub, operator.mul, operator.ne):
        assert_matches(function(A, B), function(a, b))
    assert_matches(A @ B.T, a @ b.T)
    assert (A - A).nnz == 0
    dense = b.toarray() + 7
    D = xp.asarray(dense, device=device)
    assert_same(D - A, dense - a)
    assert_same(D.T @ A, dense.T @ a)
    assert_matches(A.multiply(D[0]), a.multiply(dense[0]))
    assert_matches(D * A, dense * a)
    for axis in (None, 0, -1):
        assert_same(A.sum(axis), a.sum(axis))
    for k in (0, 2, -11, 20):
        assert_same(A.diagonal(k), a.diagonal(k))
    for key in (slice(2, 9), slice(None, None, -2), [3, 3, -1], (slice(1, 5), slice(2, 8, 3))):
        assert_matches(A[key], a.tocsr()[key])


@pytest.mark.parametrize("dtype", ["float64", "int16", "complex64"])
@pytest.mark.parametrize("right", FORMATS)
@pytest.mark.parametrize("left", FORMATS)
def test_algebra(rng, left, right, dtype):
    check_algebra("cpu", rng, left, right, dtype)


def test_algebra_in_kernels(gpu, rng):
    check_algebra(gpu, rng, "csr", "csc", "float64")


@pytest.mark.parametrize("format", FORMATS)
def test_scaling_and_methods(rng, format):
    a = random(rng, dtype="complex128", format=format)
    A, mask = put(a), rng.random(13) < 0.5
    calls = [
        lambda m: 2 * m / 4,
        lambda m: np.float64(3) * -m,
        lambda m: m.conj(),
        lambda m: abs(m.imag),
        lambda m: m.real**2,
        lambda m: m.real.astype("int8"),
        lambda m: sum([m, m]),
        lambda m: m.tocsr()[mask],
        lambda m: m.tocsc()[:, [0, 4]],
    ]
    for call in calls:
        assert_matches(call(A), call(a))
    assert_close(A.mean(0), a.mean(0), rtol=1e-14, atol=1e-15)
    assert_same(A.trace(1), a.trace(1))
    assert_same(A[[1, 2, 5], [0, -1, 3]], a.toarray()[[1, 2, 5], [0, -1, 3]])
    assert_same(A[-2, 3], a.toarray()[-2, 3])
    A.data[::2] = 0
    assert A.count_nonzero() == A.nonzero()[0].size == a.nnz // 2
    A.eliminate_zeros()
    assert A.nnz == a.nnz // 2
    with pytest.raises(IndexError):
        A[[13]]


def test_nan_meets_absent_entries_as_in_scipy():
    a, b = reference.csr_array([[np.inf, 0, np.nan]]), reference.csr_array([[0, 1.0, 2.0]])
    assert_matches(put(a) * put(b), a * b)
