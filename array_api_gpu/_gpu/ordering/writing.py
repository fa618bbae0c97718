"""Writing at integer indices. Where several writes name one element, the last wins."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..._core.dtypes import UINT32, UINT64
from ..._core.errors import LimitError
from ..._core.layout import contiguous
from ..._core.tensor import Tensor
from ..launch import Axes, gpu_of, launch
from ..paging import MAX_SPAN
from .gather import dot, select
from .pieces import flat, groups_for, halves, reach
from .radix import argsort
from .searching import search

# Repeats are settled in a table with a word for each slot, unless that would dwarf the writes.
_SMALL_TABLE = 1 << 24
_SLOTS_PER_WRITE = 64


def scatter(
    target: Tensor, indices: Sequence[Tensor], values: Tensor, *, distinct: bool = False
) -> None:
    if not values.size:
        return
    gpu, rank = gpu_of(target), len(indices)
    # Slots are numbered in the order of memory, so that half of them are in half of the pages.
    order = sorted(range(rank), key=lambda axis: -abs(target.strides[axis]))
    target = target.permute((*order, *range(rank, target.ndim)))
    grid = contiguous(target.shape[:rank])
    slots = flat(dot([indices[axis] for axis in order], grid.strides))
    values = values.reshape((slots.size, *target.shape[rank:]))
    distinct = distinct or not values.strides[0]  # or equal, which is as good
    with gpu.lock:
        if not distinct and grid.size > max(_SMALL_TABLE, _SLOTS_PER_WRITE * slots.size):
            values, distinct = select(values, (_last_alike(slots, grid.size),), 0), True
        slots, values = (x.copy() if x.cell is target.cell else x for x in (slots, values))
        gpu.evaluate((slots, values))
        _write_in_pieces(target, slots, values, distinct)


def _last_alike(slots: Tensor, count: int) -> Tensor:
    """For each write, the number of the last one that names its slot."""
    slots = slots.copy()
    slots.cell.bounds = (0, count - 1)
    order = argsort(slots)
    return select(order, (search(select(slots, (order,), 0), slots, right=True) - 1,), 0)


def _write_in_pieces(target: Tensor, slots: Tensor, values: Tensor, distinct: bool) -> None:
    try:
        _write(target, slots, values, distinct)
        return
    except LimitError:
        rank = target.ndim - values.ndim + 1
    spans = [reach(target, axis) for axis in range(target.ndim)]
    for axis in range(1, values.ndim):
        spans[rank + axis - 1] = max(spans[rank + axis - 1], reach(values, axis))
    axis = spans.index(max(spans))
    if max(reach(slots, 0), reach(values, 0)) >= spans[axis]:
        parts = list(zip((target, target), halves(slots, 0), halves(values, 0)))
    elif axis >= rank:
        parts = list(zip(halves(target, axis), (slots, slots), halves(values, axis - rank + 1)))
    else:
        first, second = halves(target, next(a for a in range(rank) if target.shape[a] > 1))
        parts = [(first, slots, values), (second, slots - math.prod(first.shape[:rank]), values)]
    for part in parts:
        _write_in_pieces(*part, distinct)


def _write(target: Tensor, slots: Tensor, values: Tensor, distinct: bool) -> None:
    if max(values.size, target.size) > MAX_SPAN:
        raise LimitError("too many elements for one launch")
    rank = target.ndim - values.ndim + 1
    counts = {"writes": slots.size, "slots": math.prod(target.shape[:rank])}
    reads = {"slots": slots.reinterpret(UINT64)}
    if not distinct:
        winners = target.backend.empty((counts["slots"],), UINT32)
        for bidding in (0, 1):
            launch(
                "index/elect",
                groups_for(slots.size),
                reads=reads,
                atomics={"winners": winners},
                params={**counts, "bidding": bidding},
                work=64 * slots.size,
            )
        reads["winners"] = winners
    launch(
        "index/scatter",
        groups_for(values.size),
        reads={**reads, "values": values},
        writes={"out": target},
        params={
            **counts,
            "width": values.size // slots.size,
            "step": values.strides[0],
            "slot": Axes(target.shape[:rank], out=target.strides[:rank]),
            "slice": Axes(values.shape[1:], out=target.strides[rank:], values=values.strides[1:]),
        },
        options={"elected": not distinct},
        work=64 * slots.size + 2 * values.nbytes,
    )
