"""Accumulating at integer indices: sort the writes by slot, and combine each slot's segment.

Sums into few slots need no sort, and are left to `bins.py`.
"""

from __future__ import annotations

import math

from ..._core import ops
from ..._core.accumulation import Accumulation
from ..._core.dtypes import UINT32, UINT64, real_of
from ..._core.errors import LimitError
from ..._core.tensor import Tensor, apply
from ..launch import axes, gpu_of, planned_write, prepare
from ..paging import MAX_SPAN
from .bins import add_by_tables, plan_tables
from .gather import select
from .pieces import groups_for, pieces, widened
from .slots import in_two_parts
from .sorting import argsort
from .writing import as_slots

_BITS = 5
_BLOCK = 1 << _BITS


def scatter_add(target: Tensor, values: Tensor, *indices: Tensor, kind: Accumulation) -> None:
    if not values.size:
        return
    target, slots, values = as_slots(target, values, indices)
    slots, values = (x.copy() if x.storage is target.storage else x for x in (slots, values))
    for piece in pieces(slots):
        _accumulate(target, slots.narrow(0, *piece), values.narrow(0, *piece), kind)


@planned_write
def _accumulate(target: Tensor, slots: Tensor, values: Tensor, kind: Accumulation) -> None:
    count = math.prod(target.shape[: target.ndim - values.ndim + 1])
    try:
        if kind == "sum" and (tables := plan_tables(values, count)):
            add_by_tables(target, slots, values, tables)
        else:
            _combine_segments(target, slots, values, kind)
    except LimitError:
        for part in in_two_parts(target, slots, values):
            _accumulate(*part, kind)


def _combine_segments(target: Tensor, slots: Tensor, values: Tensor, kind: Accumulation) -> None:
    if max(values.size, target.size) > MAX_SPAN:
        raise LimitError("too many elements for one launch")
    rank, dtype = target.ndim - values.ndim + 1, widened(target.dtype)
    terms, count, width = slots.size, math.prod(target.shape[:rank]), math.prod(values.shape[1:])
    # Keys of 32 bits, in a known range, are sorted in few passes and with no wait.
    keys = apply(ops.MINIMUM, slots.reinterpret(UINT64), count).astype(UINT32)
    order = argsort(keys.bounded((0, count)))
    run = prepare(
        "index/segments",
        reads={"keys": select(keys, order), "order": order, "values": values},
        writes={
            "out": target,
            "partials": gpu_of(target).empty((groups_for(terms, _BLOCK), width), dtype),
        },
        varying=("starts", "span", "levels"),
        params={
            "terms": terms,
            "slots": count,
            "width": width,
            "step": values.strides[0],
            "slot": axes(target.shape[:rank], out=target.strides[:rank]),
            "slice": axes(values.shape[1:], out=target.strides[rank:], values=values.strides[1:]),
        },
        options={"S": target.dtype, "T": dtype, "R": real_of(dtype), "kind": kind, "bits": _BITS},
    )
    levels, work = 0, 64 * terms + 2 * values.nbytes
    while terms > 4 * (span := _BLOCK << _BITS * levels):
        starts = groups_for(terms, span)
        run(groups_for(starts * width), starts, span, levels, work=work * _BLOCK // span)
        levels += 1
    run(groups_for(values.size), terms, 1, levels, work=work)
