"""The Array class: operators, conversion to Python values, views and NumPy's methods."""

import copy
import enum
import math
import operator
from collections import deque
from decimal import Decimal
from fractions import Fraction
from unittest.mock import ANY

import numpy as np
import pytest
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp

A = np.array([[7, -3, 12], [0, 5, -8]], np.int32)
B = np.array([2, 3, 1], np.int32)
ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift", "pow"]


@pytest.mark.parametrize("name", ARITHMETIC)
def test_operator_in_its_three_forms(device, name):
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    x, y = xp.asarray(A, device=device, copy=True), xp.asarray(B, device=device)
    assert_same(plain(x, y), plain(A, B))
    assert_same(plain(5, y), plain(5, B))
    view = x[::-1]
    assert in_place(x, y) is x
    assert_same(view, plain(A, B)[::-1])


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne", "truediv"])
def test_comparison_and_true_division(device, name):
    function, x = getattr(operator, name), xp.asarray(A, device=device)
    assert_same(function(x, 5), function(A, 5))
    assert_same(function(x, 2**40), function(A, 2**40))


def test_unary_operators_divmod_and_matmul(device):
    x = xp.asarray(A, device=device, copy=True)
    for function in (operator.neg, operator.pos, operator.invert, abs):
        assert_same(function(x), function(A))
    assert (+x).allocation_id != x.allocation_id
    for got, expected in zip(divmod(x, 4), divmod(A, 4)):
        assert_same(got, expected)
    x @= x.T @ x
    assert_same(x, A @ (A.T @ A))


def test_in_place_operators_keep_shape_and_kind(device):
    x = xp.ones(3, dtype=xp.float32, device=device)
    x += xp.full(3, 0.1, device=device)
    assert_same(x, np.full(3, 1.1, np.float32))
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        x += xp.ones((2, 3), device=device)
    with pytest.raises(TypeError, match="complex64"):
        x *= 1j
    n = xp.asarray(B, device=device)
    with pytest.raises(TypeError, match="float64"):
        n /= 2
    assert_same(n, B)


def test_broadcast_views_are_read_only(device):
    x = xp.broadcast_to(xp.zeros(3, device=device), (2, 3))
    for write in (
        lambda: x.__setitem__(0, 1),
        lambda: x.__iadd__(1),
        lambda: x.copy_from(np.ones((2, 3))),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()


def test_numpy_scalars_are_operands_of_their_own_dtype(device):
    x, level = xp.asarray(B, device=device), enum.IntEnum("Level", ["LOW", "HIGH"])
    for scalar in (np.float32(2), np.int64(2), np.array(2.0)):
        assert_same(scalar * x, scalar * B)
    assert_same(x * level.HIGH, B * 2)


def test_host_arrays_are_not_operands(device):
    x = xp.asarray(B, device=device)
    for mix in (lambda: x + B, lambda: B + x, lambda: x == B, lambda: B @ x):
        with pytest.raises(TypeError, match="asarray"):
            mix()
    with pytest.raises(TypeError):
        x + "1"


def test_operands_on_two_devices_name_the_fix(gpu):
    with pytest.raises(xp.DeviceMismatchError, match="to_device"):
        xp.ones(2, device=gpu) + xp.ones(2, device="cpu")


def test_scalar_conversion(device):
    x = xp.asarray([-2.75, 0.0], dtype=xp.float32, device=device)
    assert (float(x[0]), int(x[0]), complex(x[0]), round(x[0], 1)) == (-2.75, -2, -2.75, -2.8)
    assert (bool(x[0]), bool(x[1:])) == (True, False)
    assert f"{x[0]:.1f} {x[1]} {x}" == "-2.8 0.0 [-2.75  0.  ]"
    assert "abc"[xp.asarray(1, device=device)] == "b"
    y = xp.asarray(A, device=device)
    assert (y.item(4), y.item(0, 2), y.item((1, 2))) == (5, 12, -8)
    assert (y.T.tolist(), y.T.tobytes()) == (A.T.tolist(), A.T.tobytes())
    for convert, error in ((bool, ValueError), (float, TypeError), (operator.index, TypeError)):
        with pytest.raises(error, match=r"shape \(2,\)"):
            convert(x)


def test_a_scalar_is_a_download_of_its_own_bytes(gpu):
    x = xp.asarray(np.arange(2000, dtype=np.int16), device=gpu)  # too long for the host to keep
    with counting(gpu) as change:
        assert int(x[777]) == 777
    assert (change.downloaded_bytes, change.dispatches) == (2, 0)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (2, 3), (5000,), (70, 4, 50), (1, 2000, 1)])
def test_text_is_numpys(device, shape):
    values = np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape).T / 8
    x = xp.asarray(values, device=device)
    assert str(x) == str(values)
    assert repr(x).startswith(f"Array({np.array2string(values, separator=', ', prefix='Array(')}, ")
    assert repr(x).endswith(f"dtype=float32, device='{device}')")


def test_repr_downloads_only_what_it_prints(gpu):
    x = xp.reshape(xp.arange(10**10, device=gpu), (10**5, 10**5))
    with counting(gpu) as change:
        text = repr(x)
    assert "9999999999]], shape=(100000, 100000)" in text
    assert change.downloaded_bytes == 6 * 6 * 8


def test_length_iteration_and_membership(device):
    x = xp.asarray(A, device=device)
    assert len(x) == 2
    assert [[int(item) for item in row] for row in x] == A.tolist()
    assert 12 in x and 13 not in x and "12" not in x
    for function in (len, iter):
        with pytest.raises(TypeError):
            function(x[0, 0])


def test_attributes(device):
    x = xp.asarray(A, device=device).T
    for name in ("shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides"):
        assert getattr(x, name) == getattr(A.T, name)
    assert_same(x.mT, A)
    with pytest.raises(ValueError, match="2 axes"):
        _ = x[0].mT


def test_real_and_imag_write_through(device):
    z = xp.asarray([[1 + 2j, 3 + 4j]], dtype=xp.complex64, device=device) * 2
    z[:, ::-1].imag[0, 0] = 9
    z.real *= 10
    assert_same(z, np.array([[20 + 4j, 60 + 9j]], np.complex64))
    assert_same(z.real.imag, np.zeros((1, 2), np.float32))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "int64"])
def test_view_reinterprets_and_shares_memory(device, dtype):
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    x = xp.asarray(values, device=device) + 1
    values = values + 1
    view = x[1:, 2:].view(dtype)
    assert_same(view, values[1:, 2:].view(dtype))
    view[0, 0] = values[1:, 2:].view(dtype)[0, 0] = 77
    assert x.tobytes() == values.tobytes()


def test_view_refuses_what_strides_cannot_express(device):
    x = xp.zeros((4, 6), dtype=xp.uint8, device=device)
    for part in (x.T, x[0, 0], x, x[0, 1:5]):
        with pytest.raises(ValueError, match="view"):
            part.view(xp.int32)


def test_copies_are_independent_and_stay_on_the_device(device):
    x = xp.asarray(A, device=device, copy=True)
    copies = [x.copy(), x.copy("F"), copy.copy(x), copy.deepcopy(x), x.flatten().reshape(2, 3)]
    x.fill(0)
    for duplicate in copies:
        assert duplicate.device == device
        assert_same(duplicate, A)


METHOD_CALLS = """
    all() any(0) argmax(1) argmin() max(1,keepdims=True) min() sum(0) prod(1) mean(axis=0) var()
    std(1,ddof=1) cumsum() cumprod(1) reshape(3,2) reshape((-1,)) ravel() reshape(1,6,1).squeeze()
    transpose() transpose(1,0) swapaxes(0,-1) diagonal(1) trace() astype('int8') clip(0,1) conj()
    round(1) argsort() nonzero()[1] repeat(2,axis=1) take(4)
"""


@pytest.mark.parametrize("call", METHOD_CALLS.split())
def test_methods_match_numpy(device, call):
    values = A.astype(np.float32) / 8
    got = eval(f"x.{call}", {"x": xp.asarray(values, device=device)})
    assert_close(got, eval(f"x.{call}", {"x": values}), rtol=1e-6)


def test_sort_method_is_in_place(device):
    x = xp.asarray(A, device=device, copy=True)
    assert x.sort() is None
    assert_same(x, np.sort(A))


def test_numpy_reductions_dispatch_to_the_methods(gpu):
    x = xp.asarray(A, device=gpu)
    assert np.sum(x).device == gpu
    assert host(np.max(x, axis=0)).tolist() == [7, 5, 12]
    with pytest.raises(ValueError, match="sum: .* but out"):
        x.sum(out=x)


def test_array_namespace_versions(device):
    x = xp.zeros(1, device=device)
    for version in (None, "2023.12", "2024.12", "2025.12"):
        assert x.__array_namespace__(api_version=version) is xp
    with pytest.raises(ValueError, match="2025.12"):
        x.__array_namespace__(api_version="2021.12")


def test_remembered_keys_are_told_apart_from_equal_ones_of_another_type(device):
    x = xp.asarray(A, device=device)
    for key in ((1, ...), (True, ...), np.s_[:, 1:], np.s_[:, np.int8(1) :], -2, np.s_[1, 3:]):
        assert_same(x[key], A[key])
    for key, error in (((1.0, ...), IndexError), (np.s_[:, 1.0:], TypeError), (2, IndexError)):
        with pytest.raises(error):
            x[key]


def test_a_list_is_an_operand_in_place_too(device):
    x, rows = xp.asarray([1, 2], device=device), [10, 20]
    assert (rows + x).tolist() == [11, 22]
    rows += x
    expected = [10, 20]
    expected += np.asarray([1, 2])
    assert_same(rows, expected)


@pytest.mark.parametrize("other", [None, "auto", b"1", object(), {}, ..., slice(1)])
def test_what_is_no_number_differs_from_each_element(device, other):
    x = xp.asarray(B, device=device)
    for compare in (operator.eq, operator.ne):
        assert_same(compare(x, other), compare(B, other))
        assert_same(compare(other, x), compare(B, other))
    assert other not in x


@pytest.mark.parametrize("other", [Fraction(1), Decimal(1), deque([1, 1]), bytearray(2)], ids=repr)
def test_equality_never_falls_back_on_identity(other):
    x = xp.ones(2, device="cpu")
    for compare in (operator.eq, operator.ne):
        with pytest.raises(TypeError, match="convert it"):
            compare(x, other)
    assert x == ANY


def test_a_dtype_equals_no_element():
    x = xp.asarray(B, device="cpu")
    for compare in (operator.eq, operator.ne):
        assert_same(compare(x, B.dtype), compare(B, B.dtype))


@pytest.mark.parametrize("function", [math.floor, math.ceil])
def test_floor_and_ceil_refuse_what_has_no_integer(function):
    for value, error in [(1j, TypeError), (math.nan, ValueError), (math.inf, OverflowError)]:
        with pytest.raises(error, match=f"^{function.__name__}: "):
            function(xp.asarray(value, device="cpu"))


def test_flat_compares_its_elements():
    x = xp.asarray(A, device="cpu")
    for compare in (operator.eq, operator.ne, operator.lt, operator.ge):
        assert_same(compare(x.T.flat, 2), compare(A.T.flat, 2))
        assert_same(compare(x.T.flat, x.flat), compare(A.T.flat, A.flat))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_numpys_integers_as_factors_and_indices(device, dtype):
    a = np.arange(1, 7, dtype=dtype).reshape(2, 3)
    x, large, last = xp.asarray(a, device=device), np.int64(2**53 + 1), np.int64(-1)
    for got, expected in (large * x, large * a), (last - x, last - a), (x[:, last], a[:, last]):
        assert got.dtype == expected.dtype and got.tolist() == expected.tolist()
    x[last, np.int64(0)] = 9
    x[:, last][0] = 8
    assert x.tolist() == [[1, 2, 8], [9, 5, 6]]
    with pytest.raises(IndexError):
        x[:, np.int64(3)]
