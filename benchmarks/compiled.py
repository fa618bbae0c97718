"""The programs under `jit`, here and in JAX, each with its library's own loop functions."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import gradients, programs
from .libraries import OURS, PEERS, Ours
from .rows import Measured, Row, Scale, centred, device_of, measured

_JAX = "jax.numpy"
_CALLS = 20


def _loops(xp: Any) -> Any:
    return importlib.import_module("jax.lax") if xp.__name__ == _JAX else xp


def _assigned(xp: Any, x: Any, index: Any, value: Any) -> Any:
    if xp.__name__ == _JAX:
        return x.at[index].set(value)
    x[index] = value
    return x


def _added(xp: Any, x: Any, index: Any, value: Any) -> Any:
    if xp.__name__ == _JAX:
        return x.at[index].add(value)
    x[index] += value
    return x


def heat(xp: Any, start: Any) -> Any:
    def step(_: Any, u: Any) -> Any:
        neighbours = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        return _added(xp, u, (slice(1, -1),) * 2, 0.2 * (neighbours - 4 * u[1:-1, 1:-1]))

    return _loops(xp).fori_loop(0, 50, step, start)


def n_body(xp: Any, position: Any, velocity: Any, mass: Any) -> Any:
    def step(_: Any, state: Any) -> Any:
        return programs.n_body_step(xp, mass, *state)

    return _loops(xp).fori_loop(0, 3, step, (position, velocity))


def k_means(xp: Any, points: Any) -> Any:
    clusters = xp.arange(25, device=device_of(points))

    def step(_: Any, centres: Any) -> Any:
        return programs.k_means_step(xp, points, clusters, centres)

    return _loops(xp).fori_loop(0, 5, step, points[:25])


def conjugate_gradients(xp: Any, b: Any) -> Any:
    size = xp.sum(b * b)
    goal = 1e-16 * size
    return _loops(xp).while_loop(
        lambda state: state[3] > goal,
        lambda state: programs.conjugate_step(xp, *state),
        (xp.zeros_like(b), b, b, size),
    )[0]


def oscillators(xp: Any, x: Any, v: Any) -> Any:
    return _loops(xp).fori_loop(0, 500, lambda _, state: programs.midpoint_step(*state), (x, v))


def transformer(xp: Any, x: Any, *weights: Any) -> Any:
    def layer(x: Any, own: Any) -> Any:
        return programs.transformer_layer(xp, x, *own), None

    return _loops(xp).scan(layer, x, weights)[0]


def training(xp: Any, x: Any, y: Any, w1: Any, w2: Any) -> Any:
    """A slice cannot start at a traced number, so the batches get an axis of their own."""
    xs, ys = (xp.reshape(each, (5, -1, each.shape[1])) for each in (x, y))

    def step(i: Any, weights: Any) -> Any:
        rate = xp.astype(0.05 / (1 + 0.1 * i), x.dtype)
        return programs.descent_step(xp, xs[i % 5], ys[i % 5], rate, *weights)

    start = w1, w2, xp.zeros_like(w1[0]), xp.zeros_like(w2[0])
    return _loops(xp).fori_loop(0, 30, step, start)[:2]


def masked_updates(xp: Any, c: Any) -> Any:
    """JAX cannot compile an assignment through a mask, so both libraries choose with `where`."""

    def step(_: Any, x: Any) -> Any:
        return xp.where(xp.abs(x**3 - c) > 1e-9 * c, (2 * x + c / x**2) / 3, x)

    return _loops(xp).fori_loop(0, 20, step, c + 1)


def row_sweep(xp: Any, start: Any, source: Any) -> Any:
    rows, loop = start.shape[0], _loops(xp).fori_loop

    def forward(i: Any, u: Any) -> Any:
        change = 0.25 * (u[i - 1, 2:] + u[i - 1, :-2]) - 0.1 * source[i, 1:-1]
        return _added(xp, u, (i, slice(1, -1)), change)

    def backward(turn: Any, u: Any) -> Any:
        i = rows - 2 - turn
        return _assigned(xp, u, i, 0.5 * (u[i] + u[i + 1]))

    return loop(0, rows - 1, backward, loop(1, rows, forward, start))


def triangular_loop(xp: Any, x: Any) -> Any:
    """A loop keeps its shapes, so each turn computes a whole row and masks its start."""
    n, device = x.shape[1], device_of(x)
    columns = xp.arange(n, device=device)

    def step(i: Any, c: Any) -> Any:
        return _assigned(xp, c, i, xp.where(columns >= i, x[:, i] @ x, 0.0))

    return _loops(xp).fori_loop(0, n, step, xp.zeros((n, n), dtype=x.dtype, device=device))


_WITH_LOOP_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    programs.heat: heat,
    programs.n_body: n_body,
    programs.k_means: k_means,
    programs.conjugate_gradients: conjugate_gradients,
    programs.oscillators: oscillators,
    programs.transformer: transformer,
    programs.training: training,
    programs.masked_updates: masked_updates,
    programs.row_sweep: row_sweep,
    programs.triangular_loop: triangular_loop,
}


def _under_jit(row: Row, against: tuple[str, ...]) -> Row:
    """Libraries without a compiler run the row's own source, which is how results are checked."""
    source = _WITH_LOOP_FUNCTIONS.get(row.run, row.run)
    jitted = functools.cache(lambda xp: xp.jit(functools.partial(source, xp)))

    def run(xp: Any, *arrays: Any) -> Any:
        if xp.__name__ == OURS:
            return jitted(xp)(*arrays)
        return (source if xp.__name__ == _JAX else row.run)(xp, *arrays)

    changes: dict[str, Any] = {"group": "compiled", "compiled": True, "memory": False}
    return dataclasses.replace(row, run=run, against=against, **changes)


def compiled_programs(scale: Scale) -> Iterator[Row]:
    for row in programs.programs(scale):
        peers = PEERS if row.run is programs.conjugate_gradients else ()
        yield _under_jit(row, ("jax.jit", *peers))


def compiled_gradients(scale: Scale) -> Iterator[Row]:
    for row in gradients.gradients(scale):
        yield _under_jit(dataclasses.replace(row, name=f"gradient of {row.name}"), ("torch",))


def elementwise_chain(xp: Any, turns: int, x: Any, y: Any) -> Any:
    for _ in range(turns):
        x = x * y + y
    return x


def product_chain(xp: Any, turns: int, x: Any, y: Any) -> Any:
    """Each product needs the whole of the one before, so each takes a launch."""
    for _ in range(turns):
        x = xp.tanh(y @ x)
    return x


def _call_seconds(ours: Ours, call: Callable[[], Any], queued: bool) -> float:
    """The wait for the GPU is outside the timing, and so is the queueing unless it is asked for."""
    times = []
    for _ in range(50):
        start = time.perf_counter()
        for _ in range(_CALLS if queued else 1):
            result = call()
            if queued:
                ours.force([result])
        times.append((time.perf_counter() - start) / (_CALLS if queued else 1))
        ours.force([result])
        ours.wait([result])
    return statistics.median(times)


def measurements(scale: Scale, names: Sequence[str]) -> Iterator[Measured]:
    """The host's time for a call whose function is traced and whose kernels are compiled."""
    ours = Ours()
    x, y = ours.put(centred(32, 32)), ours.put(centred(32, 32, seed=1))
    chains = {elementwise_chain: (1, 10, 100), product_chain: (4, 32)}
    for chain, turns in [(chain, n) for chain, lengths in chains.items() for n in lengths]:
        call = functools.partial(ours.xp.jit(functools.partial(chain, ours.xp, turns)), x, y)
        alone, queued = (_call_seconds(ours, call, each) for each in (False, True))
        before = ours.device.domain.stats().dispatches
        ours.force([call()])
        launches = ours.device.domain.stats().dispatches - before
        title = f"jit of {2 * turns} operations in {launches} launch{'es' * (launches > 1)}"
        yield measured("settled calls", f"{title}, called", {OURS: alone})
        yield measured("settled calls", f"{title}, called and queued", {OURS: queued})


FAMILIES = [compiled_programs, compiled_gradients]
