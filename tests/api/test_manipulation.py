"""Manipulation functions, and the NumPy functions beyond the standard."""

import numpy as np
import pytest
from support import assert_close, assert_same, counting, sample

import array_api_gpu as xp

GRID = np.arange(24, dtype=np.int32).reshape(2, 3, 4)

VIEWS = [
    "broadcast_to(x[:, :1], (5, 2, 3, 4))",
    "broadcast_arrays(x[0, 0], x)[0]",
    "expand_dims(x, axis=(0, -1, 2))",
    "flip(x)",
    "flip(x, axis=(0, -1))",
    "moveaxis(x, (0, 1), (-1, 0))",
    "permute_dims(x, (2, -3, 1))",
    "reshape(x, (4, -1))",
    "reshape(x[:, :, ::-2], (6, 1, 2), copy=False)",
    "squeeze(x[:1, 1:2], axis=(0, -2))",
    "unstack(x, axis=1)[2]",
    "swapaxes(x, 0, -1)",
    "diagonal(x, -1, 2, 1)",
    "diag(x[1], k=1)",
]
COPIES = [
    "reshape(x, (24,), copy=True)",
    "reshape(x.T, (2, 12))",
    "tile(x, (1,))",
    "tile(x.T, (2, 1))",
    "tile(x[0, 0, ::-1], (2, 1, 3))",
    "tile(x, (0, 2))",
    "diag(x[0, 0], k=-2)",
    "dot(x, x[0].T)",
    "dot(x, x.mT)",
    "dot(x, x[0, 0])",
    "dot(x[0, 0, 2], x)",
    "around(x * 5, -1)",
]


@pytest.mark.parametrize("call", VIEWS + COPIES)
def test_matches_numpy_and_shares_memory_like_it(device, call):
    x = xp.asarray(GRID, device=device)
    got = eval(call, {**vars(xp), "x": x})
    assert_same(got, eval(call, {**vars(np), "x": GRID}))
    assert (got.allocation_id == x.allocation_id) == (call in VIEWS)


def test_views_launch_nothing(gpu):
    x = xp.asarray(GRID, device=gpu)
    with counting(gpu) as change:
        xp.evaluate(*(eval(call, {**vars(xp), "x": x}) for call in VIEWS))
    assert change.dispatches == 0


def test_broadcast_shapes():
    assert xp.broadcast_shapes() == ()
    assert xp.broadcast_shapes((2, 1, 0), (3, 1), ()) == (2, 3, 0)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("broadcast_to(x, (3, 4))", ValueError),
        ("broadcast_to(x, (2, 1, 4))", ValueError),
        ("broadcast_arrays(x, x.T)", ValueError),
        ("broadcast_shapes((2,), (3,))", ValueError),
        ("expand_dims(x, axis=4)", IndexError),
        ("expand_dims(x, axis=(0, -5))", ValueError),
        ("flip([1, 2])", TypeError),
        ("moveaxis(x, (0, 1), 2)", ValueError),
        ("permute_dims(x, (0, 1))", ValueError),
        ("reshape(x, (5, -1))", ValueError),
        ("reshape(x, (-1, -1))", ValueError),
        ("reshape(x, (-2, -12))", ValueError),
        ("reshape(x, (24.0,))", TypeError),
        ("reshape(x[:0], (0, -1))", ValueError),
        ("reshape(x.T, (24,), copy=False)", ValueError),
        ("squeeze(x, axis=0)", ValueError),
        ("tile(x, (-1,))", ValueError),
        ("unstack(x, axis=3)", IndexError),
        ("diag(x)", ValueError),
        ("dot(x, x)", ValueError),
        ("convolve(x[0], x[0, 0])", ValueError),
        ("convolve(x[0, 0], x[0, 0], mode='wrap')", ValueError),
    ],
)
def test_errors_name_the_function(call, error):
    with pytest.raises(error, match=call.partition("(")[0]):
        eval(call, {**vars(xp), "x": xp.asarray(GRID, device="cpu")})


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("dtype", ["bool", "int32", "complex64"])
def test_convolve(device, rng, mode, dtype):
    for sizes in ((9, 4), (3, 9), (1, 1)):
        a, b = (sample(rng, n, dtype) for n in sizes)
        got = xp.convolve(xp.asarray(a, device=device), xp.asarray(b, device=device), mode)
        assert_close(got, np.convolve(a, b, mode), rtol=0, atol=1e-5)


def test_convolve_keeps_an_infinite_tap_local(device):
    a, b = xp.asarray([1.0, 2.0, 3.0], device=device), xp.asarray([xp.inf, 1.0], device=device)
    assert_same(xp.convolve(a, b), [np.inf, np.inf, np.inf, 3.0])


def test_nansum(device):
    values = np.array([[1, np.nan], [np.nan, np.nan], [2, 4]], np.float32)
    assert_same(xp.nansum(xp.asarray(values, device=device), axis=1), np.nansum(values, axis=1))


def test_around_and_logspace(device):
    values = np.array([0.125 + 2.675j, -31.45 - 0.05j])
    assert_same(xp.around(xp.asarray(values, device=device), 2), np.around(values, 2))
    assert_close(xp.logspace(-2, 3, 7, base=2, device=device), np.logspace(-2, 3, 7, base=2), 1e-15)


@pytest.mark.parametrize("equal_nan", [False, True])
def test_closeness_and_equality(device, equal_nan):
    a = np.array([1, 1 + 1e-6, 1.1, 0, 1e-9, np.inf, -np.inf, np.nan])
    x = xp.asarray(a, device=device)
    got = xp.isclose(x[:, None], x, equal_nan=equal_nan)
    assert_same(got, np.isclose(a[:, None], a, equal_nan=equal_nan))
    assert xp.allclose(x, x * (1 + 1e-7), equal_nan=equal_nan) is equal_nan
    assert xp.allclose(x[:2], 1) is True
    assert xp.array_equal(x, x, equal_nan=equal_nan) is equal_nan
    assert xp.array_equal(x[:1], x[0]) is False
