"""The derivatives and the batching rules of recursive filters and of tridiagonal systems."""

from __future__ import annotations

from typing import Any

from .._core.layout import strided
from .._core.recurrence import Recurrence, SolveTridiagonal
from .._core.tensor import Tensor
from .batching import Batching, batching_rule
from .batching_rules import on_stacks
from .rules import RESULT, Call, rule


@rule(Recurrence, needs={0: [1], 1: [0, 1, 2], 2: [1]})
def _recurrence(call: Call, g: list[Any], x: Tensor, taps: Tensor, state: Tensor) -> Any:
    """A section satisfies b * x - a * y + state = (zeros, final state), where * convolves."""
    backend, length, (sections, order) = taps.backend, x.shape[-1], state.shape[-2:]
    g_y, g_final = (
        backend.full(like.shape, 0, x.dtype) if each is None else each
        for each, like in zip(g, (x, state))
    )
    g_state, g_taps, signals = backend.empty(state.shape, x.dtype), None, [x]
    if call.wants(1):
        g_taps = backend.empty((*x.shape[:-1], *taps.shape[-2:]), x.dtype)
        for n in range(sections):
            section = taps[..., n : n + 1, :], state[..., n : n + 1, :]
            signals.append(Recurrence()(signals[-1], *section)[0])
    for n in reversed(range(sections)):
        b, a = taps[..., n, : order + 1].conj(), taps[..., n, order + 1 :].conj()
        adjoint = _adjoint(a, g_y, g_final[..., n, :])
        g_state[..., n, :] = adjoint[..., :order]
        shifted = _shifts(adjoint, length)
        if g_taps:
            g_taps[..., n, : order + 1] = _sum(shifted * signals[n].conj()[..., None, :], -1)
            g_taps[..., n, order + 1 :] = -_sum(
                shifted[..., 1:, :] * signals[n + 1].conj()[..., None, :], -1
            )
        g_y = _sum(shifted * b[..., None], -2)
    return g_y, g_taps, g_state


def _adjoint(a: Tensor, g_y: Tensor, g_final: Tensor) -> Tensor:
    """The multipliers of those equations. They end in `g_final`, and the poles run back from it."""
    backend, length, order = a.backend, g_y.shape[-1], a.shape[-1]
    poles = backend.full((*a.shape[:-1], 2 * order + 1), 0, a.dtype)
    poles[..., 0] = 1
    poles[..., order + 1 :] = a
    padded = backend.full((*a.shape[:-1], 2 * order - 1), 0, a.dtype)
    padded[..., :order] = a
    start = -_sum(_shifts(padded, order) * g_final[..., None, :], -1)
    found, _ = Recurrence()(g_y[..., ::-1], poles[..., None, :], start[..., None, :])
    adjoint = backend.empty((*g_y.shape[:-1], length + order), a.dtype)
    adjoint[..., :length] = found[..., ::-1]
    adjoint[..., length:] = g_final
    return adjoint


def _shifts(x: Tensor, length: int) -> Tensor:
    """A view whose element [..., k, t] is x[..., k + t]."""
    shape = (*x.shape[:-1], x.shape[-1] - length + 1, length)
    return x.view(strided(shape, (*x.strides, x.strides[-1])))


def _sum(x: Tensor, axis: int) -> Tensor:
    return x.backend.reduce("sum", x, (x.ndim + axis,))


@batching_rule(Recurrence)
def _batched(batch: Batching, run: Recurrence, x: Tensor, taps: Tensor, state: Tensor) -> Any:
    filters = batch.stacked(taps) if batch.follows(taps) else taps[None]
    return run(batch.stacked(x), filters, batch.stacked(state))


@rule(SolveTridiagonal, needs={0: [0, RESULT], 1: [0]})
def _tridiagonal(call: Call, g: list[Any], bands: Tensor, b: Tensor) -> Any:
    # For each band, its columns that lie in the matrix, and the rows in which they do.
    early, every, late = slice(None, -1), slice(None), slice(1, None)
    places = list(enumerate([(late, early), (every, every), (early, late)]))
    adjoint = bands.backend.full(bands.shape, 0, bands.dtype)
    for band, (columns, rows) in places:
        adjoint[..., 2 - band, rows] = bands[..., band, columns].conj()
    back, _ = SolveTridiagonal()(adjoint, g[0])
    if not call.wants(0):
        return None, back
    g_bands, x = bands.backend.full(bands.shape, 0, bands.dtype), call.result[0].conj()
    for band, (columns, rows) in places if bands.shape[-1] > 1 else places[1:2]:
        g_bands[..., band, columns] = -_sum(back[..., rows, :] * x[..., columns, :], -1)
    return g_bands, back


batching_rule(SolveTridiagonal)(on_stacks)
