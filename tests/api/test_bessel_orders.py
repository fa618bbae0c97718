"""`jv`, `iv` and `kv` against mpmath, in each region that has a method of its own."""

import itertools

import mpmath
import numpy as np
import pytest
import scipy.special
from support import assert_close, host, on_hardware

import array_api_gpu as xp

COUNT = 300 if on_hardware() else 10
EXACT = {"jv": mpmath.besselj, "iv": mpmath.besseli, "kv": mpmath.besselk}
NAMES = [*EXACT]


def arguments(rng, count=COUNT):
    def uniform(low, high):
        return rng.uniform(low, high, count)

    def signs():
        return rng.choice([-1, 1], count)

    large = uniform(50, 400)
    return np.hstack(
        [
            [uniform(-60, 60), uniform(0, 80)],
            [uniform(-1, 1) ** 3, 10 ** uniform(-300, 1)],
            [signs() * 10 ** uniform(-3, 2.3), 10 ** uniform(-2, 2.7)],
            [np.round(uniform(-40, 40)), uniform(0, 40)],
            [np.round(uniform(-30, 0)) + signs() * 10 ** uniform(-14, -2), uniform(0, 20)],
            [signs() * large, large + 12 * np.cbrt(large) * uniform(-1, 1)],
        ]
    )


def size_and_value(name, v, x):
    """The size is that of the terms where the function is a sum that can cancel."""
    if name == "kv" and abs(v) >= 1:  # where mpmath needs hundreds of digits, and seconds
        return [scipy.special.kv(v, x)] * 2
    with mpmath.workdps(30):
        v, x = mpmath.mpf(float(v)), mpmath.mpf(float(x))
        value = EXACT[name](v, x)
        size = abs(value)
        if name == "jv" and x > abs(v):
            size = mpmath.hypot(value, mpmath.besselj(v + 1, x))
        elif name != "kv":
            size += abs(EXACT[name](abs(v), x))
        return float(size), float(value)


@pytest.mark.numeric
@pytest.mark.parametrize("name", ["jv", "iv", pytest.param("kv", marks=pytest.mark.portable)])
def test_values(gpu, rng, name):
    v, x = arguments(rng)
    size, expected = np.transpose([size_and_value(name, *pair) for pair in zip(v, x)])
    found = host(getattr(xp.special, name)(xp.asarray(v, device=gpu), xp.asarray(x, device=gpu)))
    inside = (size > 1e-300) & (size < 1e300)
    assert np.all(abs(found[inside] - expected[inside]) <= 1e-12 * size[inside])
    assert np.all(abs(found[size <= 1e-300]) < 2e-300) and np.all(abs(found[size >= 1e300]) > 1e299)


def test_large_orders_and_arguments(gpu):
    def jv(v, x):
        return xp.special.jv(xp.asarray(v, device=gpu), xp.asarray(x, device=gpu))

    v, x = np.array([0.3, -7.25, 40, 2]), np.array([1e8, 1e15, -1e20, 1e300])
    with mpmath.workdps(400):
        expected = np.array([float(mpmath.besselj(*pair)) for pair in zip(v, x)])
    assert_close(jv(v, x), expected, 1e-12)
    v, x = np.array([1e5, -1e5 - 0.3, 1e6]), np.array([1e5, 1e5 - 50, 1e6 + 200])
    assert_close(jv(v, x), scipy.special.jv(v, x), 1e-8)
    assert np.isnan(host(jv(np.array([2e6, -np.inf]), np.array([2e6, 1])))).all()


@pytest.mark.parametrize("name", NAMES)
def test_edges(gpu, name):
    orders, points = [-3, -2, -1.5, -0.5, 0, 0.5, 1, 2, np.nan], [-5, -1, 0, 1, 2, np.nan]
    v, x = np.array([*itertools.product(orders, points)]).T
    expected = getattr(scipy.special, name)(v, x)
    # At a pole SciPy's sign, or NaN, depends on its method. These are the limits from above.
    at_pole = (x == 0) & (v % 1 == 0.5) & (v < 0) & (name != "kv")
    expected[at_pole] = np.inf * scipy.special.gammasgn(v[at_pole] + 1)
    expected[np.isnan(v)] = np.nan
    function = getattr(xp.special, name)
    assert_close(function(xp.asarray(v, device=gpu), xp.asarray(x, device=gpu)), expected, 1e-13)
    far = host(function(xp.full(2, 1.5, device=gpu), xp.asarray([1e200, np.inf], device=gpu)))
    assert np.all(far == np.inf) if name == "iv" else np.all(abs(far) < 1e-100)


def test_float32_integers_and_empty_input(device):
    x = np.linspace(0.1, 30, 40, dtype="float32")
    found = xp.special.kv(2.5, xp.asarray(x, device=device)[::2])
    assert_close(found, scipy.special.kv(2.5, x[::2].astype(float)).astype("float32"), 1e-6)
    assert_close(
        xp.special.jv(xp.arange(3, device="cpu"), 3), scipy.special.jv([0, 1, 2], 3), 1e-14
    )
    assert xp.special.iv(1, xp.zeros((0, 2), device=device)).shape == (0, 2)


@pytest.mark.parametrize("name", NAMES)
def test_derivatives(name):
    function, x = getattr(xp.special, name), np.array([0.3, 1.9, 2, 7.5])
    first = xp.grad(lambda x: function(-1.3, x))
    for n, slope in enumerate([first, xp.grad(first)], 1):
        expected = getattr(scipy.special, f"{name}p")(-1.3, x, n)
        assert_close(xp.vmap(slope)(xp.asarray(x, device="cpu")), expected, 1e-12)
    with pytest.raises(NotImplementedError, match="by the order"):
        xp.grad(lambda v: function(v, 2.0))(xp.asarray(1.5, device="cpu"))
