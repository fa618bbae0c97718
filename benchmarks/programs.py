"""Whole programs, written as a NumPy user would write them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .rows import Row, Scale, centred, device_of, uniform


def normal_cdf(xp: Any, x: Any) -> Any:
    """Formula 26.2.17 of Abramowitz and Stegun, since the standard has no `erf`."""
    t = 1 / (1 + 0.2316419 * xp.abs(x))
    series = 0.31938153 + t * (
        -0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))
    )
    tail = xp.exp(-0.5 * x * x) / math.sqrt(2 * math.pi) * t * series
    return xp.where(x > 0, 1 - tail, tail)


def option_pricing(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    call = spot * normal_cdf(xp, d1) - discounted * normal_cdf(xp, d1 - spread)
    return call, call - spot + discounted


def heat(xp: Any, start: Any) -> Any:
    u = xp.asarray(start, copy=True)
    for _ in range(50):
        neighbours = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.2 * (neighbours - 4 * u[1:-1, 1:-1])
    return u


def n_body_step(xp: Any, mass: Any, position: Any, velocity: Any) -> Any:
    offset = position[None, :, :] - position[:, None, :]
    pull = mass[None, :] * (xp.sum(offset**2, axis=-1) + 0.01) ** -1.5
    velocity = velocity + 1e-3 * xp.sum(offset * pull[:, :, None], axis=1)
    return position + 1e-3 * velocity, velocity


def n_body(xp: Any, position: Any, velocity: Any, mass: Any) -> Any:
    for _ in range(3):
        position, velocity = n_body_step(xp, mass, position, velocity)
    return position, velocity


def k_means_step(xp: Any, points: Any, clusters: Any, centres: Any) -> Any:
    distances = xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1)
    members = xp.astype(xp.argmin(distances, axis=1)[:, None] == clusters, points.dtype)
    return members.T @ points / xp.sum(members, axis=0)[:, None]


def k_means(xp: Any, points: Any) -> Any:
    centres, clusters = points[:25], xp.arange(25, device=points.device)
    for _ in range(5):
        centres = k_means_step(xp, points, clusters, centres)
    return centres


def conjugate_step(xp: Any, x: Any, residual: Any, direction: Any, size: Any) -> Any:
    image = 2.1 * direction - xp.roll(direction, 1) - xp.roll(direction, -1)
    step = size / xp.sum(direction * image)
    x = x + step * direction
    residual = residual - step * image
    size, previous = xp.sum(residual * residual), size
    return x, residual, residual + size / previous * direction, size


def conjugate_gradients(xp: Any, b: Any) -> Any:
    x, residual, direction = xp.zeros_like(b), b, b
    size = xp.sum(residual * residual)
    goal = 1e-16 * float(size)
    while float(size) > goal:
        x, residual, direction, size = conjugate_step(xp, x, residual, direction, size)
    return x


def softmax_and_layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    weights = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    softmax = weights / xp.sum(weights, axis=-1, keepdims=True)
    mean, variance = xp.mean(x, axis=-1, keepdims=True), xp.var(x, axis=-1, keepdims=True)
    return softmax, (x - mean) / xp.sqrt(variance + 1e-5) * gain + bias


def monte_carlo(xp: Any, u: Any, v: Any) -> Any:
    normal = xp.sqrt(-2 * xp.log(1 - u)) * xp.cos(2 * math.pi * v)
    price = 100 * xp.exp(0.03 + 0.2 * normal)
    return xp.mean(xp.where(price > 105, price - 105, 0.0))


def midpoint_step(x: Any, v: Any) -> Any:
    dt = 0.002

    def force(x: Any, v: Any) -> Any:
        return 1.5 * (1 - x * x) * v - x

    x_half, v_half = x + dt / 2 * v, v + dt / 2 * force(x, v)
    return x + dt * v_half, v + dt * force(x_half, v_half)


def oscillators(xp: Any, x: Any, v: Any) -> Any:
    """Van der Pol's equation, by the midpoint method."""
    for _ in range(500):
        x, v = midpoint_step(x, v)
    return x, v


def spectral_filter(xp: Any, image: Any) -> Any:
    (rows, columns), device = image.shape, device_of(image)
    down = xp.arange(rows, dtype=image.dtype, device=device) / rows
    down = xp.minimum(down, 1 - down)
    across = xp.arange(columns // 2 + 1, dtype=image.dtype, device=device) / columns
    gain = xp.exp(-(down[:, None] ** 2 + across[None, :] ** 2) / 0.01)
    return xp.fft.irfftn(xp.fft.rfftn(image) * gain, s=(rows, columns), axes=(0, 1))


def transformer_layer(xp: Any, x: Any, attention: Any, widen: Any, narrow: Any) -> Any:
    (tokens, width), heads = x.shape, 8

    def normalised(v: Any) -> Any:
        mean, variance = xp.mean(v, axis=-1, keepdims=True), xp.var(v, axis=-1, keepdims=True)
        return (v - mean) / xp.sqrt(variance + 1e-5)

    def split(v: Any) -> Any:
        return xp.permute_dims(xp.reshape(v, (tokens, heads, -1)), (1, 0, 2))

    h = normalised(x)
    q, k, v = (split(h @ attention[i]) for i in range(3))
    scores = q @ xp.permute_dims(k, (0, 2, 1)) / math.sqrt(width / heads)
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    mixed = weights / xp.sum(weights, axis=-1, keepdims=True) @ v
    x = x + xp.reshape(xp.permute_dims(mixed, (1, 0, 2)), x.shape) @ attention[3]
    h = normalised(x) @ widen
    return x + 0.5 * h * (1 + xp.tanh(0.79788456 * (h + 0.044715 * h**3))) @ narrow


def transformer(xp: Any, x: Any, attention: Any, widen: Any, narrow: Any) -> Any:
    for layer in range(attention.shape[0]):
        x = transformer_layer(xp, x, attention[layer], widen[layer], narrow[layer])
    return x


def descent_step(xp: Any, x: Any, y: Any, rate: Any, *weights: Any) -> Any:
    w1, w2, b1, b2 = weights
    hidden = xp.tanh(x @ w1 + b1)
    error = (hidden @ w2 + b2 - y) / x.shape[0]
    back = error @ w2.T * (1 - hidden * hidden)
    w2, b2 = w2 - rate * (hidden.T @ error), b2 - rate * xp.sum(error, axis=0)
    w1, b1 = w1 - rate * (x.T @ back), b1 - rate * xp.sum(back, axis=0)
    return w1, w2, b1, b2


def training(xp: Any, x: Any, y: Any, w1: Any, w2: Any) -> Any:
    """Gradient descent on a network of two layers, with the derivatives written out."""
    weights, batch = (w1, w2, xp.zeros_like(w1[0]), xp.zeros_like(w2[0])), x.shape[0] // 5
    for step in range(30):
        rows = slice(step % 5 * batch, (step % 5 + 1) * batch)
        weights = descent_step(xp, x[rows], y[rows], 0.05 / (1 + 0.1 * step), *weights)
    return weights[:2]


def masked_updates(xp: Any, c: Any) -> Any:
    """Newton's method for cube roots, on those that have not converged."""
    x = c + 1
    for _ in range(20):
        active = xp.abs(x**3 - c) > 1e-9 * c
        x[active] = (2 * x[active] + c[active] / x[active] ** 2) / 3
    return x


def row_sweep(xp: Any, start: Any, source: Any) -> Any:
    """An implicit step's forward and backward sweeps."""
    u = xp.asarray(start, copy=True)
    for i in range(1, u.shape[0]):
        u[i, 1:-1] += 0.25 * (u[i - 1, 2:] + u[i - 1, :-2]) - 0.1 * source[i, 1:-1]
    for i in range(u.shape[0] - 2, -1, -1):
        u[i] = 0.5 * (u[i] + u[i + 1])
    return u


def triangular_loop(xp: Any, x: Any) -> Any:
    """The upper half of a covariance matrix, whose shapes are new at every step."""
    c = xp.zeros((x.shape[1], x.shape[1]), dtype=x.dtype, device=x.device)
    for i in range(x.shape[1]):
        c[i, i:] = x[:, i] @ x[:, i:]
    return c


def loops(scale: Scale) -> Iterator[Row]:
    tokens, width = scale.length(200), 8 * max(scale.side(384) // 8, 2)
    yield Row(
        "programs",
        "transformer, 6 layers of 200 x 384 float32",
        transformer,
        lambda: (
            centred(tokens, width),
            centred(6, 4, width, width, seed=1) / width**0.5,
            centred(6, width, 4 * width, seed=2) / width**0.5,
            centred(6, 4 * width, width, seed=3) / width**0.5,
        ),
        flops=144 * tokens * width**2,
        compiled=True,
    )
    samples = 5 * scale.length(250)
    yield Row(
        "programs",
        "training, 30 steps of a 100 x 130 x 10 network, float32",
        training,
        lambda: (
            centred(samples, 100),
            centred(samples, 10, seed=1),
            centred(100, 130, seed=2) / 5,
            centred(130, 10, seed=3) / 5,
        ),
    )
    roots = scale.length(1_000_003)
    name = "masked updates, 1e6 float64, 20 steps"
    yield Row(
        "programs", name, masked_updates, lambda: (1 + 999 * uniform(roots, dtype="float64"),)
    )
    grid = 150, scale.length(3001)
    name = "row sweep, 150 x 3,001 float32"
    yield Row("programs", name, row_sweep, lambda: (uniform(*grid), uniform(*grid, seed=1)))
    data = scale.side(1200), scale.side(1400)
    name = "triangular loop, 1,200 x 1,400 float64"
    yield Row("programs", name, triangular_loop, lambda: (uniform(*data, dtype="float64"),))


def programs(scale: Scale) -> Iterator[Row]:
    n = scale.length(30_000_000)
    yield Row(
        "programs",
        "option pricing, 3e7 float32",
        option_pricing,
        lambda: (5 + 25 * uniform(n), 1 + 99 * uniform(n, seed=1), 0.25 + 9 * uniform(n, seed=2)),
        20 * n,
        compiled=True,
    )
    grid = scale.side(4000), scale.side(4100)
    name = "heat stencil, 4000 x 4100 float32, 50 steps"
    yield Row("programs", name, heat, lambda: (uniform(*grid),), 400 * math.prod(grid))
    bodies = scale.side(10_000)
    yield Row(
        "programs",
        "n-body, 10,000 float32, 3 steps",
        n_body,
        lambda: (uniform(bodies, 3), centred(bodies, 3, seed=1), uniform(bodies, seed=2)),
        flops=60 * bodies**2,
        memory=True,
    )
    points = scale.length(500_000) + 25 * (scale.factor < 0.01)
    yield Row(
        "programs",
        "k-means, 500,000 x 30 float64, 25 centres, 5 steps",
        k_means,
        lambda: (uniform(points, 30, dtype="float64"),),
        5 * 240 * points,
        5 * 4500 * points,
        memory=True,
    )
    unknowns = scale.length(2_000_000)
    yield Row(
        "programs",
        "conjugate gradients, 2e6 float64",
        conjugate_gradients,
        lambda: (centred(unknowns, dtype="float64"),),
        60 * 64 * unknowns,
    )
    rows = scale.length(50_000)
    yield Row(
        "programs",
        "softmax and layer norm, 50,000 x 1,000 float32",
        softmax_and_layer_norm,
        lambda: (uniform(rows, 1000), uniform(1000, seed=1), uniform(1000, seed=2)),
        12_000 * rows,
        compiled=True,
    )
    draws = scale.length(50_000_000)
    yield Row(
        "programs",
        "Monte Carlo, 5e7 float32",
        monte_carlo,
        lambda: (uniform(draws), uniform(draws, seed=1)),
        8 * draws,
        compiled=True,
    )
    name = "ODE, 2,000 float64, 500 steps"
    yield Row(
        "programs",
        name,
        oscillators,
        lambda: tuple(centred(2, 2000, dtype="float64")),
        compiled=True,
    )
    image = scale.side(3000), scale.side(5000)
    name = "spectral filter, 3000 x 5000 float32"
    yield Row("programs", name, spectral_filter, lambda: (uniform(*image),), 24 * math.prod(image))
    yield from loops(scale)


FAMILIES = [programs]
