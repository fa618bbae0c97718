"""Accumulating at integer indices: sort the writes by slot, and combine each slot's segment.

Sums into few slots need no sort, and are left to `bins.py`. Indices that come again
unchanged are sorted once (`orders.py`).
"""

from __future__ import annotations

import math
from typing import Any

from ..._core import ops
from ..._core.accumulation import Accumulation, ScatterAdd
from ..._core.dtypes import INT64, UINT32, UINT64, real_of
from ..._core.errors import LimitError
from ..._core.layout import contiguous
from ..._core.primitives import Histogram
from ..._core.program import Program
from ..._core.storage import Storage
from ..._core.tensor import Tensor, apply
from ..._schedule.graph import Graph
from ..._schedule.origins import is_integer_work
from ..launch import Gpu, axes, gpu_of, planned, planned_write, prepare
from ..paging import MAX_SPAN
from .bins import add_by_tables, plan_tables
from .gather import select
from .pieces import groups_for, piece_length, pieces, widened
from .slots import in_two_parts
from .sorting import argsort
from .writing import as_slots

_BITS = 5
_BLOCK = 1 << _BITS
# Fewer indices are sorted in one launch.
_LEAST_KEPT = 1 << 12
# Calling more equations one by one would take the host longer than the sort takes the device.
_MAX_EQUATIONS = 48


def scatter_add(target: Tensor, values: Tensor, *indices: Tensor, kind: Accumulation) -> None:
    if not values.size:
        return
    target, slots, values = as_slots(target, values, indices)
    slots, values = (x.copy() if x.storage is target.storage else x for x in (slots, values))
    count = math.prod(target.shape[: len(indices)])
    if _is_unpaged(target) and (order := kept_order(slots, values, count, kind)):
        combine_segments(target, values, *order, kind=kind)
        return
    for piece in pieces(slots):
        _accumulate(target, slots.narrow(0, *piece), values.narrow(0, *piece), kind)


def kept_order(slots: Tensor, values: Tensor, count: int, kind: Accumulation) -> tuple[Tensor, ...]:
    """What `combine_segments` needs, if these slots have come before and must be sorted."""
    gpu: Any = slots.backend
    if isinstance(gpu, Graph) or gpu.careful or not _is_worth_keeping(values, count, kind):
        return ()
    if not (_is_unpaged(slots) and _is_unpaged(values)):
        return ()
    return gpu.orders.get(gpu.window, slots, count, _sort)


def could_keep_order(gpu: Gpu, program: Program) -> bool:
    """Whether a short program sorts by indices that follow from its integer inputs alone.

    Only if its equations are called one by one can the order be kept from call to call.
    """
    equations: Any = program.equations
    if len(equations) > _MAX_EQUATIONS:
        return False
    if {ScatterAdd, Histogram}.isdisjoint([type(each.primitive) for each in equations]):
        return False
    given = {x.slot for x in program.inputs} - {program.inputs[n].slot for n in program.written}
    for each in equations:
        primitive, operands = each.primitive, each.operands
        if type(primitive) is ScatterAdd:
            target, values, *indices = operands
            count, kind = math.prod(target.layout.shape[: len(indices)]), primitive.kind
        elif type(primitive) is Histogram and len(operands) == 2:
            (*indices, values), count, kind = operands, primitive.size, "sum"
        else:
            if is_integer_work(each) and given.issuperset(each.reads()):
                given.add(each.makes()[0])
            continue
        index = indices[0].layout
        shape = index.size, *values.layout.shape[len(index.shape) :]
        rows = Tensor(gpu, Storage(), values.dtype, contiguous(shape))
        if given.issuperset([x.slot for x in indices]) and _is_worth_keeping(rows, count, kind):
            return True
    return False


def _is_worth_keeping(values: Tensor, count: int, kind: Accumulation) -> bool:
    is_long = _LEAST_KEPT < values.shape[0] <= piece_length(gpu_of(values))
    return is_long and not (kind == "sum" and plan_tables(values, count))


def _is_unpaged(x: Tensor) -> bool:
    """Whether a kernel is sure to reach it. If not, the work may be cut up and sorted in parts."""
    largest = max(x.nbytes, x.storage.nbytes)
    return largest <= gpu_of(x).hardware.unpaged_bytes and x.size <= MAX_SPAN


@planned_write
def _accumulate(target: Tensor, slots: Tensor, values: Tensor, kind: Accumulation) -> None:
    count = math.prod(target.shape[: target.ndim - values.ndim + 1])
    try:
        if kind == "sum" and (tables := plan_tables(values, count)):
            add_by_tables(target, slots, values, tables)
        elif max(values.size, target.size) > MAX_SPAN:
            raise LimitError("too many elements for one launch")
        else:
            _combine_segments(target, values, *_sort(slots, count), kind=kind)
    except LimitError:
        for part in in_two_parts(target, slots, values):
            _accumulate(*part, kind)


@planned
def _sort(slots: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The slots in order, with `count` for those outside the target, and where each came from."""
    # Keys of 32 bits, in a known range, are sorted in few passes and with no wait.
    keys = apply(ops.MINIMUM, slots.astype(INT64).reinterpret(UINT64), count).astype(UINT32)
    order = argsort(keys.bounded((0, count)))
    return select(keys, order), order


def _combine_segments(
    target: Tensor, values: Tensor, keys: Tensor, order: Tensor, *, kind: Accumulation
) -> None:
    """Combine the slices of `values`, taken in `order`, into the slots that sorted `keys` name."""
    rank, dtype = target.ndim - values.ndim + 1, widened(target.dtype)
    terms, count, width = keys.size, math.prod(target.shape[:rank]), math.prod(values.shape[1:])
    run = prepare(
        "index/segments",
        reads={"keys": keys, "order": order, "values": values},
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


combine_segments = planned_write(_combine_segments)
