"""The kernel and parameters for one pass of a reduction."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._core.dtypes import DType
from ..._core.layout import Shape, collapse, contiguous
from ..._core.primitives import Reduction
from ..._core.tensor import Tensor
from ..._schedule.tasks import Buffer, Expression, Region
from ..expression import Formula, bytes_read, work_per_element
from ..launch import Spec, launch_spec
from .order import IN_TURN, THREADS, Order

FIELDS = {
    **dict.fromkeys(("sum", "prod", "min", "max"), ("value",)),
    "argmin": ("index", "value"),
    "argmax": ("index", "value"),
    "deviance": ("value", "mean", "count"),
}
"""The fields of each kind's state, the result first."""

# Copies of the expression, beyond those that the order asks for, may add up to this cost.
_MAX_UNROLLED_COST = 256
_BLOCK_FROM = 1 << 17


class Stage(NamedTuple):
    """One launch, without what it reads."""

    kind: Reduction
    shape: Shape
    order: Order
    inputs: tuple[DType, ...]
    """The terms' dtype, or those of the fields of the states that an earlier pass left."""
    outputs: tuple[tuple[str, DType], ...]
    """The fields of the state to store."""
    merging: bool
    max_lanes: int


class _Operand(NamedTuple):
    name: str
    kept: Shape
    """The kept axes along which it moves."""
    term: Shape
    """Likewise the reduced axes."""
    vector: str | None = None


def _collapse(shape: Shape, axes: Shape, strides: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
    sizes, steps = collapse(*(tuple(x[axis] for axis in axes) for x in (shape, *strides)))
    return (sizes, steps) if sizes else ((1,), [(0,)] * len(strides))


def _moving(strides: Shape) -> Shape:
    return tuple(axis for axis, stride in enumerate(strides) if stride)


def launch_merge(stage: Stage, states: Sequence[Tensor], writes: Mapping[str, Tensor]) -> None:
    """Merge the states that an earlier launch has left, one array for each field."""
    loads = Expression.loading(*[Region(Buffer(x.nbytes), x.dtype, x.layout, 0) for x in states])
    reads = {source.name: x for source, x in zip(loads.sources, states)}
    launch_spec(spec_of(stage, loads), reads=reads, writes=writes)


def spec_of(stage: Stage, expression: Expression) -> Spec:
    order, cost = stage.order, expression.cost + 4
    inputs = [source for source in expression.sources if source.kind != "table"]
    strides = [source.region.layout.strides for source in inputs]
    kept_sizes, kept = _collapse(stage.shape, order.kept, strides)
    term_sizes, term = _collapse(stage.shape, order.reduced, strides)
    terms, outputs = math.prod(term_sizes), math.prod(kept_sizes)

    width, depth, lane_axis = order.width, order.depth, len(kept_sizes) - 1
    if width == 1 and outputs * order.team >= _BLOCK_FROM:
        # Outputs that read the same terms of a broadcast operand share a thread and those loads.
        for axis in reversed(range(len(kept_sizes))):
            if kept_sizes[axis] >= 16 and any(any(t) and not k[axis] for k, t in zip(kept, term)):
                lane_axis = axis
                width = max(min(stage.max_lanes, _MAX_UNROLLED_COST // (cost * depth)), 1)
    lanes = width * depth
    unroll = max(min(stage.max_lanes // lanes, _MAX_UNROLLED_COST // (cost * lanes)), 1)

    operands, wide = [], {}
    for source, k, t in zip(inputs, kept, term):
        vector, count, along, others = "depth", depth, t[-1], (*k, *t[:-1])
        if depth == 1:
            others = (*k[:lane_axis], *k[lane_axis + 1 :], *t)
            vector, count, along = "width", width, k[lane_axis]
        whole = source.kind == "load" and count in (2, 4) and along == 1
        whole = whole and not any(n % count for n in (source.region.offset, *others))
        wide[source.name] = count if whole and count * source.region.dtype.itemsize >= 4 else 1
        operands.append(
            _Operand(source.name, _moving(k), _moving(t), vector if wide[source.name] > 1 else None)
        )

    slot_sizes = list(kept_sizes)
    slot_sizes[lane_axis] = -(-kept_sizes[lane_axis] // width)
    slots, outers = math.prod(slot_sizes), THREADS // (order.inner * order.team)
    tiles = -(-slots // (outers * order.inner))
    words = {"inner": order.inner, "team": order.team, "outers": outers, "tiles": tiles}
    words |= {"slots": slots, "chunk": order.chunk, "terms": terms}
    words["lane_end"] = kept_sizes[lane_axis]
    words |= {f"kept_size{axis}": n for axis, n in enumerate(slot_sizes) if axis}
    words |= {f"term_size{axis}": n for axis, n in enumerate(term_sizes) if axis}
    for axis, stride in enumerate(contiguous(kept_sizes).strides):
        words[f"out_kept{axis}"] = stride * order.chunks
    for operand, k, t in zip(operands, kept, term):
        words |= {f"{operand.name}_kept{axis}": k[axis] for axis in operand.kept}
        words |= {f"{operand.name}_term{axis}": t[axis] for axis in operand.term}

    options = {
        "T": stage.inputs[-1],
        "kind": stage.kind,
        "expression": Formula.of(expression, stage.inputs),
        "merging": stage.merging,
        "fields": tuple(field for field, _ in stage.outputs),
        "inputs": tuple(operands),
        "output": _Operand("out", tuple(range(len(kept_sizes))), ()),
        "kept_rank": len(kept_sizes),
        "term_rank": len(term_sizes),
        "lane_axis": lane_axis,
        "width": width,
        "depth": depth,
        "unroll": unroll,
        "in_turn": depth > 1 and terms <= IN_TURN and outputs > 1,
        "ragged": depth > 1 and outputs == 1,
    }
    written = outputs * order.chunks * sum(dtype.itemsize for _, dtype in stage.outputs)
    return Spec.of(
        "reduce/reduce",
        tiles * order.chunks,
        threads=THREADS,
        params=words,
        options=options,
        lanes=wide,
        work=terms * outputs * work_per_element(expression),
        nbytes=bytes_read(expression, terms * outputs) + written,
    )
