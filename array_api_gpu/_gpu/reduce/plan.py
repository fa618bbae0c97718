"""The kernel and parameters for one pass of a reduction."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._core import ops
from ..._core.dtypes import FLOAT64, DType
from ..._core.layout import Shape, collapse, contiguous
from ..._core.operation import Op
from ..._core.primitives import Reduction
from ..._schedule.fusion import MAX_CODE
from ..._schedule.tasks import Expression, Region, Source
from ..expression import Formula, bytes_read, work_per_element
from ..job import Job
from ..launch import Spec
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
# Their results have no sign, which shortens an emulated sum of them.
_UNSIGNED = ops.SQUARE, ops.ABS


class ReductionStage(NamedTuple):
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

    @property
    def is_exact(self) -> bool:
        """Whether any order gives the same bits. A maximum of floats may be either zero."""
        return self.kind[0] == "a" or self.inputs[-1].kind not in "fc"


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


class _Fold(NamedTuple):
    inputs: tuple[int, ...]
    """Which results of the expression it takes."""
    merging: bool
    centred: bool


def workgroup_bytes(stage: ReductionStage, expression: Expression) -> int:
    """At most what the states of a reduction take."""
    state = len(FIELDS[stage.kind]) * max(stage.inputs[-1].itemsize, 4)
    width = stage.order.width
    may_share = width == 1 and _outputs(stage) * stage.order.team >= _BLOCK_FROM
    is_blocked = may_share and shares_loads(stage, expression)
    return THREADS * state * (stage.max_lanes if is_blocked else width)


def _outputs(stage: ReductionStage) -> int:
    return math.prod([stage.shape[axis] for axis in stage.order.kept])


def _strides_of(expression: Expression) -> list[Shape]:
    return [x.layout.strides for _, kind, x in expression.sources if kind != "table"]


def shares_loads(stage: ReductionStage, expression: Expression) -> bool:
    """Whether outputs that read the same terms of a broadcast operand should share a thread."""
    strides, order = _strides_of(expression), stage.order
    sizes, kept = _collapse(stage.shape, order.kept, strides)
    _, term = _collapse(stage.shape, order.reduced, strides)
    return _shared_axis(stage, sizes, kept, term) is not None


def _shared_axis(
    stage: ReductionStage, sizes: Shape, kept: list[Shape], term: list[Shape]
) -> int | None:
    if stage.order.width == 1 and _outputs(stage) * stage.order.team >= _BLOCK_FROM:
        for axis, size in enumerate(sizes):
            if size >= 16 and any(any(t) and not k[axis] for k, t in zip(kept, term)):
                return axis
    return None


def reduction_job(
    expression: Expression, targets: Sequence[Region], folds: Sequence[tuple[ReductionStage, Any]]
) -> Job:
    """A pass that stores the first results to `targets`, and folds the others to their outputs."""
    stage = folds[0][0]
    order, cost = stage.order, expression.cost + 4 * len(folds)
    most_lanes = min([each.max_lanes for each, _ in folds])
    inputs = [source for source in expression.sources if source.kind != "table"]
    stores = [Source(f"out{n}", "load", x) for n, x in enumerate(targets)]
    strides = _strides_of(expression) + [x.layout.strides for x in targets]
    kept_sizes, kept = _collapse(stage.shape, order.kept, strides)
    term_sizes, term = _collapse(stage.shape, order.reduced, strides)
    terms, outputs = math.prod(term_sizes), math.prod(kept_sizes)

    width, depth, lane_axis = order.width, order.depth, len(kept_sizes) - 1
    copies = min(_MAX_UNROLLED_COST // cost, MAX_CODE // max(expression.code_size, 1))
    is_blocked = shares_loads(stage, expression)
    if is_blocked and (axis := _shared_axis(stage, kept_sizes, kept, term)) is not None:
        lane_axis = axis
        width = max(min(most_lanes, copies // depth), 1)
    lanes = width * depth
    unroll = max(min(most_lanes // lanes, copies // lanes), 1)

    operands, wide = list[Any](), {}
    for source, k, t in zip(inputs + stores, kept, term):
        vector, count, along, others = "depth", depth, t[-1], (*k, *t[:-1])
        if depth == 1:
            others = (*k[:lane_axis], *k[lane_axis + 1 :], *t)
            vector, count, along = "width", width, k[lane_axis]
        whole = source.kind == "load" and count in (2, 4) and along == 1
        whole = whole and not any(n % count for n in (source.region.offset, *others))
        whole = whole and not (is_blocked and len(operands) >= len(inputs))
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

    dtypes, described = [x.dtype for x in targets], []
    for each, _ in folds:
        places = tuple(range(len(dtypes), len(dtypes) + len(each.inputs)))
        described.append(_Fold(places, each.merging, each.kind == "deviance"))
        dtypes += each.inputs
    options = {
        "expression": Formula.of(expression, dtypes),
        "folds": tuple(described),
        "inputs": tuple(operands[: len(inputs)]),
        "stores": tuple(operands[len(inputs) :]),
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
    written = [*targets, *[x for _, regions in folds for x in regions]]
    spec = Spec.of(
        "reduce/reduce",
        tiles * order.chunks,
        threads=THREADS,
        params=words,
        options=options,
        lanes=wide,
        work=terms * outputs * work_per_element(expression, dtypes[: len(targets)]),
        nbytes=bytes_read(expression, terms * outputs)
        + sum([x.layout.size * x.dtype.itemsize for x in written]),
    )
    made_by = {f"v{n}": x.signature.op for n, x in enumerate(expression.operations)}
    parts = [
        _states_job(each, regions, width, made_by.get(expression.results[fold.inputs[0]]))
        for (each, regions), fold in zip(folds, described)
    ]
    return Job(spec, [(name, "write", x) for name, _, x in stores], expression, (), parts)


def _states_job(stage: ReductionStage, outputs: Sequence[Region], width: int, op: Op | None) -> Job:
    """`op` makes the terms, if they are computed in this kernel."""
    fields = tuple([field for field, _ in stage.outputs])
    options = {"T": stage.inputs[-1], "kind": stage.kind, "merging": stage.merging}
    options["unsigned"] = stage.kind == "sum" and stage.inputs[-1] is FLOAT64 and op in _UNSIGNED
    spec = Spec.of("reduce/states", 0, options={**options, "fields": fields, "width": width})
    return Job(spec, [(f"out_{field}", "write", x) for field, x in zip(fields, outputs)])
