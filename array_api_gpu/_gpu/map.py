"""Plan the elementwise loop."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core.layout import Shape, collapse, contiguous, strided
from .._schedule.tasks import MapTask, Region
from .expression import Formula, bytes_read, work_per_element
from .hardware import Hardware
from .launch import VECTORISE_FROM, Spec
from .paging import MAX_SPAN, Course, boxes

_THREADS = 256
_TILE = 32
_STRANDS = 8
# A costlier expression is bound by arithmetic, and several copies of it only compile slower.
_MAX_UNROLLED_COST = 160


class _Operand(NamedTuple):
    name: str
    access: str
    dense: bool
    """Whether its position is the row-major index itself."""
    axes: tuple[int, ...]
    """Otherwise, the axes along which it moves."""


def plan_map(hardware: Hardware, task: MapTask) -> Iterator[tuple[Spec, MapTask]]:
    """One launch, or one for each box of the index space if arrays have pages or the job is long."""
    expression, targets = task
    regions = [source.region for source in expression.sources if source.kind != "table"] + targets
    dtypes = [x.dtype for x in regions] + [x.signature.output for x in expression.operations]
    weight = work_per_element(expression, [target.dtype for target in targets])
    max_size = min(hardware.most_work(dtypes) // weight, MAX_SPAN)
    tables = [source.region for source in expression.sources if source.kind == "table"]
    huge = any(x.buffer.nbytes > hardware.unpaged_bytes for x in regions + tables)
    indices = [source.region.layout for source in expression.sources if source.kind == "index"]
    shape = targets[0].layout.shape
    if (
        not huge
        and targets[0].layout.size <= max_size
        and all(x.high - x.low < MAX_SPAN for x in indices)
    ):
        yield _spec(task, weight, False), task
        return
    courses = [
        Course(x.layout.strides, x.offset, hardware.page_bytes // x.dtype.itemsize)
        if x.buffer.nbytes > hardware.unpaged_bytes
        else Course(x.layout.strides, x.offset, MAX_SPAN)
        for x in regions
    ]
    for box, starts in boxes(shape, courses, max_size):
        parts = iter(
            [
                Region(x.buffer, x.dtype, strided(box, x.layout.strides), at)
                for x, at in zip(regions, starts)
            ]
        )
        sources = [
            x if x.kind == "table" else x._replace(region=next(parts)) for x in expression.sources
        ]
        part = MapTask(expression._replace(sources=sources), list(parts))
        yield _spec(part, weight, huge), part


def _spec(task: MapTask, weight: int, huge: bool) -> Spec:
    expression, targets = task
    inputs = [source for source in expression.sources if source.kind != "table"]
    indices = {source.name for source in inputs if source.kind == "index"}
    names = [source.name for source in inputs] + [f"out{i}" for i in range(len(targets))]
    regions = [source.region for source in inputs] + targets
    size = targets[0].layout.size
    shape, strides = collapse(targets[0].layout.shape, *(x.layout.strides for x in regions))
    if not shape:
        shape, strides = (1,), [(1,)] * len(names)

    narrowest = min(x.dtype.itemsize for name, x in zip(names, regions) if name not in indices)
    lanes = min(16 // narrowest, 4)
    if size < VECTORISE_FROM or expression.cost > _MAX_UNROLLED_COST:
        lanes = 1
    across = _transposed_axis(shape, strides[: len(inputs)]) if lanes > 1 else None
    if across is not None:
        order = [*(a for a in range(len(shape) - 1) if a != across), across, len(shape) - 1]
        shape, *strides = (tuple(x[a] for a in order) for x in (shape, *strides))
        lanes = 4

    row_major = contiguous(shape).strides if len(shape) > 1 else (1,)
    dense = [across is None and x == row_major for x in strides]
    in_rows = len(shape) == 1 or shape[-1] % lanes == 0
    whole = [
        lanes > 1
        and name not in indices
        and (is_dense or (in_rows and x[-1] == 1 and not any(s % lanes for s in x[:-1])))
        and not region.offset % lanes
        for name, x, region, is_dense in zip(names, strides, regions, dense)
    ]
    vectors = all(whole[len(inputs) :])
    arrangement = "interleaved" if not vectors else "row" if in_rows else "flat"
    operands = []
    for name, x, is_dense, is_whole in zip(names, strides, dense, whole):
        same = not any(x) or (arrangement == "row" and not x[-1])
        access = "vector" if vectors and is_whole else "same" if same else "each"
        axes = () if is_dense else tuple(axis for axis, stride in enumerate(x) if stride)
        operands.append(_Operand(name, access, is_dense, axes))

    params = {"size": size}
    params |= {f"size{a}": n for a, n in enumerate(shape) if a or across is not None}
    for operand, x in zip(operands, strides):
        params |= {f"{operand.name}_stride{axis}": x[axis] for axis in operand.axes}
    if across is None:
        groups = -(-size // (_THREADS * lanes))
    else:
        groups = math.prod(shape[:-2]) * -(-shape[-2] // _TILE) * -(-shape[-1] // _TILE)
    options = {
        "expression": Formula.of(expression, [target.dtype for target in targets]),
        "arrangement": arrangement if across is None else "tile",
        "strands": _STRANDS if huge and across is None else 1,
        "rank": len(shape),
        "lanes": lanes,
        "vectors": vectors,
        "operands": tuple(operands),
        "inputs": tuple(operands[: len(inputs)]),
        "outputs": tuple(operands[len(inputs) :]),
    }
    return Spec(
        "map",
        groups,
        _THREADS,
        tuple(params.items()),
        tuple(options.items()),
        tuple([(x.name, lanes) for x in operands if x.access == "vector"]),
        work=size * weight,
        nbytes=bytes_read(expression, size) + size * sum(x.dtype.itemsize for x in targets),
    )


def _transposed_axis(shape: Shape, inputs: Sequence[Shape]) -> int | None:
    """An axis along which some input is dense while it jumps along the last, if tiles would pay."""
    for strides in inputs:
        if abs(strides[-1]) >= 8 and shape[-1] >= _TILE // 2:
            for axis, (n, stride) in enumerate(zip(shape, strides)):
                if abs(stride) == 1 and n >= _TILE // 2:
                    return axis
    return None
