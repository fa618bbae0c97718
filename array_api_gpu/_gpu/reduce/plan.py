"""The kernel and parameters for one pass of a reduction."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..._core.backend import Reduction
from ..._core.dtypes import DType
from ..._core.layout import Shape, collapse, contiguous
from ..._core.trace import INDEX, Program
from ..compiler import Binding, Field
from ..expression import Expression, Packer, scalars_of, sources_of
from ..map import Plan, bytes_read, work_per_element
from .order import IN_TURN, THREADS, Order

if TYPE_CHECKING:
    from ..backend import GpuBackend

# Copies of the expression, beyond those that the order asks for, may add up to this cost.
_MAX_UNROLLED_COST = 256
_BLOCK_FROM = 1 << 17


class Pass(NamedTuple):
    """What a plan is made from, beside its program."""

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


def make_plan(gpu: GpuBackend, program: Program, job: Pass, pages: Shape) -> Plan:
    """`pages` counts those of each leaf, then those of each output."""
    order, sources, cost = job.order, sources_of(program), gpu.cost_of(program) + 4
    inputs = [source for source in sources if source.layout is not None]
    strides = [source.layout.strides for source in sources if source.layout is not None]
    kept_sizes, kept = _collapse(job.shape, order.kept, strides)
    term_sizes, term = _collapse(job.shape, order.reduced, strides)
    terms, outputs = math.prod(term_sizes), math.prod(kept_sizes)

    width, depth, lane_axis = order.width, order.depth, len(kept_sizes) - 1
    if width == 1 and outputs * order.team >= _BLOCK_FROM:
        # Outputs that read the same terms of a broadcast operand share a thread and those loads.
        for axis in reversed(range(len(kept_sizes))):
            if kept_sizes[axis] >= 16 and any(any(t) and not k[axis] for k, t in zip(kept, term)):
                lane_axis = axis
                width = max(min(job.max_lanes, _MAX_UNROLLED_COST // (cost * depth)), 1)
    lanes = width * depth
    unroll = max(min(job.max_lanes // lanes, _MAX_UNROLLED_COST // (cost * lanes)), 1)

    operands, wide = [], {}
    for source, k, t in zip(inputs, kept, term):
        vector, count, along, others = "depth", depth, t[-1], (*k, *t[:-1])
        if depth == 1:
            others = (*k[:lane_axis], *k[lane_axis + 1 :], *t)
            vector, count, along = "width", width, k[lane_axis]
        whole = source.kind is not INDEX and count in (2, 4) and along == 1
        whole = whole and not any(n % count for n in (source.misalignment, *others))
        wide[source.name] = count if whole and count * source.dtype.itemsize >= 4 else 1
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

    arrays = [
        (x.name, x.dtype, "read", wide.get(x.name, 1)) for x in sources if x.kind is not INDEX
    ]
    arrays += [(f"out_{field}", dtype, "write", 1) for field, dtype in job.outputs]
    bindings = tuple(Binding(*array, count) for array, count in zip(arrays, pages))  # type: ignore[arg-type]
    scalars = scalars_of(program)
    options = {
        "T": job.inputs[-1],
        "kind": job.kind,
        "expression": Expression.of(program, job.inputs),
        "merging": job.merging,
        "fields": tuple(field for field, _ in job.outputs),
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
    fields = (*map(Field, words), *(Field(*scalar) for scalar in scalars))
    kernel = gpu.compiler.kernel("reduce/reduce", THREADS, bindings, fields, options)
    head = struct.pack(f"<{len(words)}I", *(word & 0xFFFFFFFF for word in words.values()))
    pack = Packer([dtype for _, dtype in scalars], len(bindings)).pack
    work = terms * outputs * work_per_element(gpu, program, ())
    written = outputs * order.chunks * sum(dtype.itemsize for _, dtype in job.outputs)
    nbytes = bytes_read(program, terms * outputs) + written
    return Plan(kernel, head, pack, tiles * order.chunks, work, nbytes)
