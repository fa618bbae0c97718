"""Checks of derivatives against central differences, and of batches against loops."""

import contextlib
import os

import numpy as np
import pytest
from support import assert_close, host, sample

import array_api_gpu as xp

STEP = 1e-6
OTHERS_ON_ANY_DEVICE = "GRADIENT_TEST_DEVICE" in os.environ


def inner(a, b):
    return xp.sum(xp.real(xp.conj(a) * b))


def like(rng, x):
    return xp.asarray(sample(rng, x.shape, x.dtype), device=x.device)


def check_forward(f, inputs, tolerance=1e-6):
    """`jvp` is the adjoint of `vjp`: <g, J t> = <J^T g, t>."""
    rng = np.random.default_rng(3)
    tangents = [like(rng, x) for x in inputs]
    values, slopes = xp.jvp(f, inputs, tangents)
    expected, pullback = xp.vjp(f, *inputs)
    cotangents = xp.tree.map(lambda y: like(rng, y), expected)
    for y, slope, z in zip(*map(xp.tree.leaves, (values, slopes, expected)), strict=True):
        assert_close(y, host(z), tolerance, tolerance)
        assert (slope.shape, slope.dtype) == (y.shape, y.dtype)
    pairs = zip(xp.tree.leaves(cotangents), xp.tree.leaves(slopes))
    forward = sum(float(inner(g, t)) for g, t in pairs if t.dtype.kind in "fc")
    backward = sum(float(inner(g, t)) for g, t in zip(pullback(cotangents), tangents))
    np.testing.assert_allclose(forward, backward, tolerance, tolerance, equal_nan=False)


def check_batched(f, inputs, tolerance=1e-6):
    """`vmap` agrees with a loop, with all the arguments batched and with each alone."""
    count = len(inputs)
    for chosen in dict.fromkeys([tuple(range(count)), *[(n,) for n in range(count)]]):
        members = [
            [x * scale if n in chosen else x for n, x in enumerate(inputs)]
            for scale in (1.0, 0.97, 1.02)
        ]
        # The function gets copies, since it may write to an argument that the members share.
        loop = [xp.tree.leaves(f(*[+x for x in args])) for args in members]
        stacks = [
            xp.stack(xs, axis=-1) if n in chosen else xs[0] for n, xs in enumerate(zip(*members))
        ]
        axes = [-1 if n in chosen else None for n in range(count)]
        found = xp.tree.leaves(xp.vmap(lambda *xs: f(*[+x for x in xs]), axes)(*stacks))
        for y, rows in zip(found, zip(*loop), strict=True):
            assert_close(y, host(xp.stack(rows)), tolerance, tolerance)


def check_gradients(f, *inputs, device, order=2, tolerance=1e-6, counts=False):
    """Compare, along random directions, the derivatives of a random projection of `f`.

    The differences are taken on "cpu", so that a GPU compiles only the kernels under test. There,
    this checks `jvp` and `vmap` too. The latter must refuse a function that `counts` a mask.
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

    if on("cpu", inputs)[0].device is on(device, inputs)[0].device or OTHERS_ON_ANY_DEVICE:
        check_forward(f, on(device, inputs), tolerance)
        for function in f, xp.grad(first, numbers):
            with pytest.raises(TypeError, match="vmap") if counts else contextlib.nullcontext():
                check_batched(function, on(device, inputs), tolerance)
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
