"""The activations. Their errors in ULP on a GPU are in test_accuracy.py."""

import numpy as np
import pytest
import scipy.special
from support import FLOATS, assert_close, assert_same, counting, host

import array_api_gpu as xp

REFERENCES = {
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
    "sigmoid": scipy.special.expit,
    "softplus": lambda x: np.logaddexp(x, 0),
    "silu": lambda x: x * scipy.special.expit(x),
    "gelu": lambda x: x * scipy.special.ndtr(x),
}
RTOL = {"float16": 2e-3, "float32": 1e-6, "float64": 1e-13}


@pytest.mark.parametrize("dtype", RTOL)
@pytest.mark.parametrize("name", REFERENCES)
def test_values(device, name, dtype):
    x = np.linspace(-9, 9, 145, dtype=dtype)
    true = REFERENCES[name](x.astype(float)).astype(dtype)
    got = getattr(xp.nn, name)(xp.asarray(x, device=device))
    assert_close(got, true, RTOL[dtype], np.finfo(dtype).tiny)


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["relu", "sigmoid", "softplus", "silu", "gelu"])
def test_any_magnitude(device, name, dtype):
    x = np.array([1e4, np.finfo(dtype).max, np.inf], dtype)
    true = [*(np.ones(3) if name == "sigmoid" else x), 0, 0, 0, np.nan]
    got = getattr(xp.nn, name)(xp.asarray(np.array([*x, *-x, np.nan], dtype), device=device))
    assert_same(got, np.array(true, dtype))


def test_leaky_slopes(device):
    x = xp.asarray([-np.inf, -2, 3], dtype=xp.float32, device=device)
    assert_same(xp.nn.leaky_relu(x, 0.5), np.float32([-np.inf, -1, 3]))
    assert_same(xp.nn.leaky_relu(x, negative_slope=0), np.float32([0, 0, 3]))


def test_integers(device):
    x = xp.asarray([-1, 0, 2], device=device)
    assert_same(xp.nn.relu(x), [0, 0, 2])
    assert_close(xp.nn.sigmoid(x), scipy.special.expit([-1.0, 0, 2]), 1e-15)


@pytest.mark.parametrize("axis", [-1, 0, (0, 2), None])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(device, rng, name, axis):
    x = (1e4 + 3 * rng.standard_normal((4, 5, 33))).astype(np.float32)
    true = getattr(scipy.special, name)(x.astype(float), axis=axis).astype(np.float32)
    assert_close(getattr(xp.nn, name)(xp.asarray(x, device=device), axis=axis), true, 2e-6, 2e-7)


def test_softmax_at_the_edges(device):
    x = xp.asarray([0, -1e4, -np.inf], dtype=xp.float16, device=device)
    assert_same(xp.nn.softmax(x), np.float16([1, 0, 0]))
    assert_same(xp.nn.log_softmax(x), host(x))
    assert xp.nn.softmax(xp.zeros((3, 0), device=device)).shape == (3, 0)


def test_activations_fuse(gpu):
    x = xp.asarray(np.ones(10, np.float32), device=gpu)
    with counting(gpu) as change:
        xp.evaluate(xp.nn.gelu(2 * x + 1) * xp.nn.relu(x) + xp.nn.silu(x))
    assert change.dispatches == 1


@pytest.mark.parametrize("name", xp.nn.__all__)
def test_bad_operands_are_refused_by_name(device, name):
    for x in (xp.asarray([1j], device=device), "x"):
        with pytest.raises(TypeError, match=f"^{name}: "):
            getattr(xp.nn, name)(x)


def test_bad_options_are_refused(device):
    x = xp.ones(3, device=device)
    with pytest.raises(TypeError, match="negative_slope"):
        xp.nn.leaky_relu(x, "steep")
    with pytest.raises((ValueError, IndexError), match="softmax"):
        xp.nn.softmax(x, axis=1)
