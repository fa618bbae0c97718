"""The derivatives and the batching rule of polyphase filtering."""

from __future__ import annotations

from typing import Any

from .._core.dtypes import BOOL
from .._core.polyphase import Polyphase
from .._core.tensor import Tensor, where
from .batching import Batching, batching_rule
from .rules import Call, rule


@rule(Polyphase, needs={0: [1], 1: [0]})
def _polyphase(call: Call, g: Tensor, x: Tensor, h: Tensor) -> Any:
    forward = call.primitive
    backward = Polyphase(forward.down, forward.up, h.size - 1 - forward.start, x.shape[-1])
    return call.wants(0) and backward(g, h[::-1]), call.wants(1) and _for_taps(forward, g, x, h)


def _for_taps(forward: Polyphase, g: Tensor, x: Tensor, h: Tensor) -> Tensor:
    total = g.backend.full(h.shape, 0, g.dtype)
    for results, taps, windows in forward.phases(x, h.size):
        products = windows * g[..., results, None]
        total[taps] = total[taps] + g.backend.reduce("sum", products, tuple(range(g.ndim)))
    return total


@batching_rule(Polyphase)
def _batched(batch: Batching, polyphase: Polyphase, x: Tensor, h: Tensor) -> Tensor:
    if not batch.follows(h):
        return polyphase(batch.stacked(x), h)
    return batch.for_each(_as_reductions, polyphase, x, h)


def _as_reductions(polyphase: Polyphase, x: Tensor, h: Tensor) -> Tensor:
    """The same sums in a form that lets each member have its own taps."""
    y = x.backend.full((*x.shape[:-1], polyphase.count), 0, x.dtype)
    exists = polyphase.phases(x.backend.full(x.shape[-1:], True, BOOL), h.size)
    for (results, taps, windows), (*_, inside) in zip(polyphase.phases(x, h.size), exists):
        y[..., results] = x.backend.reduce("sum", where(inside, windows * h[taps], 0), (x.ndim,))
    return y
