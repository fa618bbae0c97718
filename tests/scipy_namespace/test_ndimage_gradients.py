"""Derivatives of `scipy.ndimage`, against differences of SciPy's results."""

import numpy as np
import pytest
import scipy.ndimage
from support import host

import array_api_gpu as xp
from array_api_gpu._transforms import image_rules
from array_api_gpu.scipy import ndimage

BOUNDARIES = ["reflect", "constant", "nearest", "mirror", "wrap"]
MODES = [*BOUNDARIES, "grid-constant", "grid-wrap"]


def check(device, rng, function, *inputs):
    """The slope along a random direction of each input. `function` takes a module first."""
    result = function(scipy.ndimage, *inputs)
    factors = rng.standard_normal(result.shape)
    moved = [xp.asarray(x, device=device) for x in (factors, *inputs)]

    def loss(*arrays):
        return xp.sum(xp.real(function(ndimage, *arrays) * moved[0] * (1 + 2j)))

    found = xp.grad(loss, tuple(range(len(inputs))))(*moved[1:])
    for place, gradient in enumerate(found):
        step = 1e-6 * rng.standard_normal(inputs[place].shape)
        up, down = (
            function(scipy.ndimage, *inputs[:place], inputs[place] + by, *inputs[place + 1 :])
            for by in (step, -step)
        )
        expected = np.sum(((up - down) / 2 * factors * (1 + 2j)).real)
        np.testing.assert_allclose(np.sum(host(gradient) * step), expected, 1e-6, 1e-12)


def modes_for(device, modes):
    return modes if str(device) == "cpu" else modes[:1]


def test_linear_filters(device, rng):
    image, weights = rng.standard_normal((6, 9)), rng.standard_normal((8, 3))
    for mode in modes_for(device, BOUNDARIES):
        options = {"mode": mode, "cval": 2, "origin": -1}
        check(device, rng, lambda m, x, w, o=options: m.convolve(x, w, **o), image, weights)
        check(
            device,
            rng,
            lambda m, x, w, o=options: m.correlate1d(x, w[:, 0], 0, **o),
            image,
            weights,
        )
        check(device, rng, lambda m, x, mode=mode: m.gaussian_filter(x, 4, mode=mode), image)


def test_complex_filters_and_sums_in_parts(rng, monkeypatch):
    monkeypatch.setattr(image_rules, "_MOST_PRODUCTS", 200)
    image, weights = rng.standard_normal((2, 7, 9)), rng.standard_normal((2, 2, 3))

    def correlate(module, x, w):
        return module.correlate(x[0] + 1j * x[1], w[0] + 1j * w[1])

    check("cpu", rng, correlate, image, weights)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_interpolation(device, rng, order):
    image, at = rng.standard_normal((20, 23)), rng.uniform(-30, 50, (2, 200))
    if order == 3 and str(device) != "cpu":
        image, at = image[0], at[:1]
    for mode in modes_for(device, MODES):
        options = {"order": order, "mode": mode, "cval": 0.5}
        check(device, rng, lambda m, x, at, o=options: m.map_coordinates(x, at, **o), image, at)


def test_transforms_and_measurements(rng):
    volume, names = rng.random((7, 3, 8)), rng.integers(0, 4, (7, 3, 8))
    check("cpu", rng, lambda m, x: m.rotate(x, 25, (0, 2)), volume)
    check("cpu", rng, lambda m, x: m.zoom(x, 1.4, order=1), volume)
    check("cpu", rng, lambda m, x: m.mean(x, names, [1, 3]), volume)
    check("cpu", rng, lambda m, x: m.center_of_mass(x, names, 2)[1], volume)


def test_second_derivatives(rng):
    image, weights = rng.standard_normal((5, 6)), rng.standard_normal((2, 3))
    x, w = (xp.asarray(each, device="cpu") for each in (image, weights))

    def slope(x):
        return xp.sum(xp.grad(lambda w: xp.sum(ndimage.correlate(x, w)))(w) * w)

    expected = xp.grad(lambda x: xp.sum(ndimage.correlate(x, w)))(x)
    np.testing.assert_allclose(host(xp.grad(slope)(x)), host(expected), atol=1e-12)


@pytest.mark.parametrize("name", ["median_filter", "maximum_filter", "grey_opening"])
def test_filters_by_order_raise(name):
    with pytest.raises(NotImplementedError, match="rank filters"):
        xp.grad(lambda x: xp.sum(getattr(ndimage, name)(x, 3)))(xp.ones((4, 4), device="cpu"))
