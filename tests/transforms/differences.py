"""Checks of derivatives against central differences."""

import numpy as np
from support import host, sample

import array_api_gpu as xp

STEP = 1e-6


def inner(a, b):
    return xp.sum(xp.real(xp.conj(a) * b))


def check_gradients(f, *inputs, device, order=2, tolerance=1e-6):
    """Compare, along random directions, the derivatives of a random projection of `f`.

    The differences are taken on "cpu", so that a GPU compiles only the kernels under test.
    """
    rng, weights = np.random.default_rng(1), {}
    numbers = tuple(range(len(inputs)))

    def projected(level, results):
        total = 0
        for n, y in enumerate(results if isinstance(results, (tuple, list)) else [results]):
            if (level, n) not in weights:
                weights[level, n] = sample(rng, y.shape, y.dtype)
            total = total + inner(xp.asarray(weights[level, n], device=y.device), y)
        return total

    def first(*xs):
        return projected(1, f(*xs))

    def second(*xs):
        return projected(2, xp.grad(first, numbers)(*xs))

    def on(where, arrays):
        return [xp.asarray(np.asarray(x), device=where, copy=True) for x in arrays]

    for function in (first, second)[:order]:
        value, gradients = xp.value_and_grad(function, numbers)(*on(device, inputs))
        expected = float(function(*on("cpu", inputs)))
        np.testing.assert_allclose(float(value), expected, tolerance, tolerance)
        for n, (x, g) in enumerate(zip(inputs, map(host, gradients))):
            assert (g.shape, g.dtype) == (x.shape, x.dtype)
            direction = sample(rng, x.shape, x.dtype)
            up, down = (
                float(function(*on("cpu", [*inputs[:n], x + h * direction, *inputs[n + 1 :]])))
                for h in (STEP, -STEP)
            )
            np.testing.assert_allclose(
                np.vdot(g, direction).real,
                (up - down) / (2 * STEP),
                rtol=tolerance,
                atol=tolerance * (1 + np.linalg.norm(g)),
                equal_nan=False,
                err_msg=f"the {function.__name__} derivative by argument {n}",
            )
