"""The nearest zero of each element, found along one axis after another.

The first axis takes a search among bits, and each other a lower envelope of the costs so far.
Many short lines get a thread and a stack each; otherwise the threads of a line share a tree.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..._core.dtypes import FLOAT64, INT32, UINT32, DType
from ..._core.image import Metric
from ..._core.layout import ceil_div
from ..._core.tensor import Tensor
from ..launch import launch, planned
from ..ordering.pieces import groups_for
from .filters import check_reach, cost_of, fill_for

# The cost of an element that has found no zero. Adding a distance to it does not overflow.
_FAR = {UINT32: 1 << 31, FLOAT64: 1e300}
# The kernel divides by the weights.
_LEAST_WEIGHT = 1e-200
# A thread for each line needs this many lines to fill a GPU, and its loops must stay short.
_MANY_LINES = 1 << 14
_SHORT_LINE = 1 << 10
_STACK_THREADS = 64


class _Sweep(NamedTuple):
    """A pass along one axis, which gives each element a cost and the position of a zero."""

    axis: int
    height: int
    """That of a binary tree over the axis."""
    metric: Metric
    weight: float
    dtype: DType
    """That of the costs, which for the Euclidean metric are squared distances."""


def nearest_zero(mask: Tensor, *, metric: Metric, sampling: tuple[float, ...]) -> Tensor:
    check_reach(mask)
    start, unit = mask.ndim - len(sampling), max(sampling)
    weights = [max((step / unit) ** 2, _LEAST_WEIGHT) if unit else 1 for step in sampling]
    longest = sum((n - 1) ** (2 if metric == "euclidean" else 1) for n in mask.shape[start:])
    dtype = UINT32 if min(weights) == 1 and longest < _FAR[UINT32] else FLOAT64
    state: tuple[Tensor, ...] = (mask.contiguous(),)
    for axis, weight in enumerate(weights, start):
        sweep = _Sweep(axis, (mask.shape[axis] - 1).bit_length(), metric, weight, dtype)
        if axis == start:
            state = _search_bits(*state, sweep=sweep)
        elif _suits_stacks(mask, sweep):
            state = _search_stacks(*state, sweep=sweep)
        else:
            state = _search_trees(*state, sweep=sweep)
    return state[-1]


def _suits_stacks(mask: Tensor, sweep: _Sweep) -> bool:
    # Stacks and trees round float costs differently, so a batch's size would decide near ties.
    outer, length, inner = _extents(mask, sweep.axis)
    return sweep.dtype is UINT32 and length <= _SHORT_LINE and outer * inner >= _MANY_LINES


@planned
def _search_bits(mask: Tensor, *, sweep: _Sweep) -> tuple[Tensor, ...]:
    outer, length, inner = _extents(mask, sweep.axis)
    levels, words = max(ceil_div(sweep.height, 5), 1), ceil_div(length, 32)
    bits = mask.backend.empty((outer, levels, words, inner), UINT32)
    shared = {"inner": inner, "levels": levels, "words": words}
    for level in range(levels):
        made = ceil_div(length, 32)
        count = outer * made * inner
        launch(
            "image/zero_bits",
            groups_for(count),
            reads={} if level else {"mask": mask},
            writes={"bits": bits},
            params={**shared, "count": count, "length": length, "made": made, "level": level},
            options={"first": not level},
            work=128 * count,
        )
        length = made
    return _choose("image/nearest_bit", mask, sweep, {"bits": bits}, shared)


@planned
def _search_stacks(costs: Tensor, earlier: Tensor, *, sweep: _Sweep) -> tuple[Tensor, ...]:
    outer, length, inner = _extents(costs, sweep.axis)
    gpu, lines, last = costs.backend, outer * inner, sweep.axis == costs.ndim - 1
    # The last axis is written transposed, so that adjacent threads store to adjacent words.
    positions = gpu.empty((length, *costs.shape[:-1]) if last else costs.shape, INT32)
    offers = {} if last else {"offers": gpu.empty(costs.shape, sweep.dtype)}
    sizes = {"lines": lines, "length": length, "inner": inner, "across": lines if last else inner}
    launch(
        "image/nearest_stack",
        groups_for(lines, _STACK_THREADS),
        threads=_STACK_THREADS,
        reads={"costs": costs, "earlier": earlier},
        writes={"stacks": gpu.empty((length, lines), UINT32), "positions": positions, **offers},
        params={**sizes, **_scalars(costs, sweep)},
        options={"T": sweep.dtype, "metric": sweep.metric, "last": last},
        work=32 * costs.size,
    )
    if last:
        positions = positions.moveaxis(0, -1).contiguous()
    return (*offers.values(), positions)


@planned
def _search_trees(costs: Tensor, positions: Tensor, *, sweep: _Sweep) -> tuple[Tensor, ...]:
    outer, length, inner = _extents(costs, sweep.axis)
    tree = costs.backend.empty((outer, 1 << sweep.height, inner), UINT32)
    shared = {"inner": inner, "leaves": 1 << sweep.height}
    for level in range(1, sweep.height + 1):
        nodes = ceil_div(length, 1 << level)
        count = outer * nodes * inner
        sizes = {"count": count, "length": length, "nodes": nodes, "span": 1 << level}
        launch(
            "image/crossings",
            groups_for(count),
            reads={"costs": costs},
            writes={"tree": tree},
            params={**shared, **sizes, **_scalars(costs, sweep)},
            options={"T": sweep.dtype, "metric": sweep.metric},
            work=count * level * (8 * level + 2 * cost_of(costs)),
        )
    reads = {"costs": costs, "tree": tree, "earlier": positions}
    return _choose("image/nearest", costs, sweep, reads, shared)


def _choose(
    template: str, like: Tensor, sweep: _Sweep, reads: dict[str, Tensor], params: dict[str, Any]
) -> tuple[Tensor, ...]:
    """The new costs, unless this is the last axis, and the positions of their zeros."""
    gpu, last = like.backend, sweep.axis == like.ndim - 1
    offers, positions = gpu.empty(like.shape, sweep.dtype), gpu.empty(like.shape, INT32)
    results = {"positions": positions} if last else {"offers": offers, "positions": positions}
    sizes = {"count": like.size, "length": like.shape[sweep.axis]}
    launch(
        template,
        groups_for(like.size),
        reads=reads,
        writes=results,
        params={**params, **sizes, **_scalars(offers, sweep)},
        options={"T": sweep.dtype, "metric": sweep.metric, "last": last},
        work=like.size * (16 + 2 * sweep.height + cost_of(offers)),
    )
    return tuple(results.values())


def _extents(x: Tensor, axis: int) -> tuple[int, int, int]:
    return math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])


def _scalars(costs: Tensor, sweep: _Sweep) -> dict[str, Any]:
    return {"far": fill_for(costs, _FAR[sweep.dtype]), "weight": fill_for(costs, sweep.weight)}
