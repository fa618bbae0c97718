"""Values and gradients of the same array code, here and with PyTorch's autograd."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .libraries import OURS
from .rows import Row, Scale, centred, uniform


def network(xp: Any, *arrays: Any) -> Any:
    """The cross-entropy of a network with two hidden layers."""
    w1, b1, w2, b2, w3, b3, x, targets = arrays
    scores = xp.tanh(xp.tanh(x @ w1 + b1) @ w2 + b2) @ w3 + b3
    scores = scores - xp.max(scores, axis=1, keepdims=True)
    return xp.mean(xp.log(xp.sum(xp.exp(scores), axis=1)) - xp.sum(scores * targets, axis=1))


def gaussian_process(xp: Any, logs: Any, x: Any, y: Any) -> Any:
    """The negative log-likelihood, by the logarithms of a length, a variance and a noise."""
    length, variance, noise = xp.exp(logs[0]), xp.exp(logs[1]), xp.exp(logs[2])
    identity = xp.eye(x.shape[0], dtype=x.dtype, device=x.device)
    kernel = variance * xp.exp(-0.5 * ((x[:, None] - x[None, :]) / length) ** 2)
    factor = xp.linalg.cholesky(kernel + noise * identity)
    white = xp.linalg.solve(factor, y)
    return 0.5 * xp.sum(white * white) + xp.sum(xp.log(xp.linalg.diagonal(factor)))


def stencil(xp: Any, start: Any, end: Any) -> Any:
    """How far a diffusion of 100 steps, written in place, ends from `end`."""
    u = 1 * start
    for _ in range(100):
        neighbours = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.2 * (neighbours - 4 * u[1:-1, 1:-1])
    return xp.sum((u - end) ** 2)


def differentiated(f: Callable[..., Any], count: int, xp: Any, *arrays: Any) -> tuple[Any, ...]:
    """The value of `f`, and its gradients by the first `count` arrays."""
    if xp.__name__ == OURS:
        value, gradients = xp.value_and_grad(f, tuple(range(1, count + 1)))(xp, *arrays)
        return value, *gradients
    if xp.__name__.endswith("torch"):
        leaves = [x.detach().requires_grad_() for x in arrays[:count]]
        value = f(xp, *leaves, *arrays[count:])
        return value.detach(), *importlib.import_module("torch").autograd.grad(value, leaves)
    if xp is np:  # which is there only to check results, so the "cpu" device stands in for it
        ours = importlib.import_module(OURS)
        on_host = [ours.asarray(x, device="cpu") for x in arrays]
        return tuple(map(np.asarray, differentiated(f, count, ours, *on_host)))
    raise NotImplementedError("these rows compare with PyTorch alone")


def gradients(scale: Scale) -> Iterator[Row]:
    def row(name: str, f: Callable[..., Any], count: int, inputs: Any, **more: Any) -> Row:
        run = functools.partial(differentiated, f, count)
        return Row("gradients", name, run, inputs, memory=True, **more)

    samples, widths = scale.length(1024), (784, 256, 256, 10)

    def layers() -> Iterator[np.ndarray]:
        for seed, (m, n) in enumerate(zip(widths, widths[1:]), 1):
            yield centred(m, n, seed=seed) * (3 / math.sqrt(m))
            yield centred(n, seed=seed)
        yield centred(samples, widths[0])
        yield np.eye(widths[-1], dtype="float32")[np.arange(samples) % widths[-1]]

    name = "a 784 x 256 x 256 x 10 network, 1,024 float32 samples"
    yield row(name, network, 6, lambda: tuple(layers()))

    points = scale.side(2000)

    def observations() -> tuple[np.ndarray, ...]:
        x = 10 * uniform(points, dtype="float64")
        return np.log([0.7, 1.3, 0.1]), x, np.sin(x) + centred(points, dtype="float64", seed=1)

    name = "Gaussian-process likelihood, 2,000 float64"
    yield row(name, gaussian_process, 1, observations, tolerance=1e-8)

    grid = scale.side(1000), scale.side(1100)
    name = "stencil in place, 1000 x 1100 float32, 100 steps"
    yield row(name, stencil, 1, lambda: (uniform(*grid), uniform(*grid, seed=1)))


FAMILIES = [gradients]
