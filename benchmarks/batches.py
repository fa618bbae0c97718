"""Many small problems under `jit(vmap(f))`, and a Jacobian, here and in JAX."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .rows import Row, Scale, centred, uniform


def _tools(xp: Any) -> tuple[Any, Any]:
    """Where a library keeps its transformations, and its loops."""
    if xp.__name__ == "jax.numpy":
        return importlib.import_module("jax"), importlib.import_module("jax.lax")
    return xp, xp


def sample_gradients(xp: Any, x: Any, y: Any, *weights: Any) -> Any:
    def loss(weights: Any, x: Any, y: Any) -> Any:
        w1, b1, w2, b2 = weights
        return xp.sum((xp.tanh(x @ w1 + b1) @ w2 + b2 - y) ** 2)

    tools, _ = _tools(xp)
    return tools.vmap(tools.grad(loss), (None, 0, 0))(weights, x, y)


def stencil_jacobian(xp: Any, u: Any) -> Any:
    """Of the residual of Bratu's equation with advection, between fixed ends."""

    def residual(u: Any) -> Any:
        edge = xp.zeros_like(u[:1])
        v = xp.concat([edge, u, edge])
        return v[2:] - 2 * u + v[:-2] + 0.1 * u * (v[2:] - v[:-2]) + 0.01 * xp.exp(u)

    return _tools(xp)[0].jacobian(residual)(u)


def newton_fits(xp: Any, times: Any, seen: Any, start: Any) -> Any:
    """Eight Gauss-Newton steps for a peak on a background, for each row of `seen`."""
    tools, loops = _tools(xp)

    def fit(data: Any) -> Any:
        def residuals(p: Any) -> Any:
            return p[0] * xp.exp(-(((times - p[1]) / p[2]) ** 2)) + p[3] - data

        def step(_: Any, p: Any) -> Any:
            jacobian = tools.jacfwd(residuals)(p)
            return p - xp.linalg.solve(jacobian.T @ jacobian, jacobian.T @ residuals(p))

        return loops.fori_loop(0, 8, step, start)

    return tools.vmap(fit)(seen)


def lorenz_ensemble(xp: Any, starts: Any) -> Any:
    """The classical Runge-Kutta method, on a state of three numbers."""
    tools, loops = _tools(xp)

    def slope(s: Any) -> Any:
        x, y, z = s[0], s[1], s[2]
        return xp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    def step(_: Any, s: Any) -> Any:
        dt = 0.005
        k1 = slope(s)
        k2 = slope(s + dt / 2 * k1)
        k3 = slope(s + dt / 2 * k2)
        return s + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(s + dt * k3))

    return tools.vmap(lambda s: loops.fori_loop(0, 1000, step, s))(starts)


def _peaks(count: int) -> tuple[np.ndarray, ...]:
    times, start = np.linspace(-1, 1, 32), np.array([1, 0, 0.4, 0.2])
    height, centre, width, floor = (start + 0.2 * centred(count, 4, dtype="float64")).T[..., None]
    noise = 0.02 * centred(count, 32, dtype="float64", seed=1)
    return times, height * np.exp(-(((times - centre) / width) ** 2)) + floor + noise, start


def _row(name: str, program: Callable[..., Any], inputs: Callable[[], Any]) -> Row:
    jitted = functools.cache(lambda xp: _tools(xp)[0].jit(functools.partial(program, xp)))

    def run(xp: Any, *arrays: Any) -> Any:
        return jitted(xp)(*arrays)

    return Row("batches", name, run, inputs, compiled=True, against=("jax.jit",))


def batches(scale: Scale) -> Iterator[Row]:
    samples, points, fits, orbits = map(scale.length, (1024, 500, 100_000, 10_000))
    shapes = (samples, 30), (samples, 10), (30, 64), (64,), (64, 10), (10,)
    yield _row(
        "gradients of a 30 x 64 x 10 network for each of 1,024 float32 samples",
        sample_gradients,
        lambda: tuple(centred(*shape, seed=n) for n, shape in enumerate(shapes)),
    )
    name = "Jacobian of a nonlinear stencil, 500 x 500 float64"
    yield _row(name, stencil_jacobian, lambda: (centred(points, dtype="float64"),))
    name = "Newton fits, 100,000 of 4 parameters to 32 float64"
    yield _row(name, newton_fits, lambda: _peaks(fits))
    name = "Lorenz oscillators, 10,000 float64, 1,000 steps"
    yield _row(name, lorenz_ensemble, lambda: (1 + 9 * uniform(orbits, 3, dtype="float64"),))


FAMILIES = [batches]
