"""The scatter kernel, on as many parts of its operands as their pages demand."""

from __future__ import annotations

import math

from ..._core.dtypes import UINT32, UINT64
from ..._core.errors import LimitError
from ..._core.tensor import Tensor
from ..launch import axes, launch, planned_write
from ..paging import MAX_SPAN
from .pieces import groups_for, halves, reach


@planned_write
def write_slots(target: Tensor, slots: Tensor, values: Tensor, distinct: bool) -> None:
    """Write each slice of `values` to its slot: a row-major index into the leading axes."""
    try:
        _write(target, slots, values, distinct)
    except LimitError:
        for part in in_two_parts(target, slots, values):
            write_slots(*part, distinct)


def in_two_parts(
    target: Tensor, slots: Tensor, values: Tensor
) -> list[tuple[Tensor, Tensor, Tensor]]:
    """The same writes, cut along the axis that spans the most memory."""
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
    return parts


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
            "slot": axes(target.shape[:rank], out=target.strides[:rank]),
            "slice": axes(values.shape[1:], out=target.strides[rank:], values=values.strides[1:]),
        },
        options={"elected": not distinct},
        work=64 * slots.size + 2 * values.nbytes,
    )
