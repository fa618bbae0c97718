"""Plan the elementwise loop."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core.layout import Shape, collapse, common_lanes, contiguous, strided
from .._schedule.fusion import MAX_CODE
from .._schedule.tasks import MapTask, Region
from .expression import Formula, bytes_read, work_per_element
from .hardware import Hardware
from .job import Job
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


def is_one_launch(hardware: Hardware, task: MapTask) -> bool:
    indices = [x.layout for _, kind, x in task.expression.sources if kind == "index"]
    return (
        not _is_paged(hardware, task)
        and task.targets[0].layout.size <= _most_elements(hardware, task)
        and all(x.high - x.low < MAX_SPAN for x in indices)
    )


def _is_paged(hardware: Hardware, task: MapTask) -> bool:
    regions = [*[source.region for source in task.expression.sources], *task.targets]
    return any(x.buffer.nbytes > hardware.unpaged_bytes for x in regions)


def _most_elements(hardware: Hardware, task: MapTask) -> int:
    expression, outputs = task.expression, [x.dtype for x in task.targets]
    dtypes = [x.region.dtype for x in expression.sources] + outputs
    dtypes += [x.signature.output for x in expression.operations]
    return min(hardware.most_work(dtypes) // work_per_element(expression, outputs), MAX_SPAN)


def plan_map(hardware: Hardware, task: MapTask) -> Iterator[Job]:
    """One launch, or one for each box of the index space if arrays are paged or the job is long."""
    if is_one_launch(hardware, task):
        yield map_job(task)
        return
    expression, targets = task.expression, task.targets
    regions = [source.region for source in expression.sources if source.kind != "table"] + targets
    courses = [
        Course(x.layout.strides, x.offset, hardware.page_bytes // x.dtype.itemsize)
        if x.buffer.nbytes > hardware.unpaged_bytes
        else Course(x.layout.strides, x.offset, MAX_SPAN)
        for x in regions
    ]
    for box, starts in boxes(targets[0].layout.shape, courses, _most_elements(hardware, task)):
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
        yield map_job(part, huge=_is_paged(hardware, task))


def map_job(task: MapTask, *, huge: bool = False, span: int = 0) -> Job:
    """With a `span`, it is a phase, in which each workgroup has that many elements in a row."""
    expression, targets = task.expression, task.targets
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
    is_long = expression.cost > _MAX_UNROLLED_COST or lanes * expression.code_size > MAX_CODE
    if size < VECTORISE_FROM or is_long or expression.has_loops:
        lanes = 1
    if span:
        is_dense = all(x.layout.is_contiguous and not x.offset for x in targets)
        lanes = common_lanes(lanes, span) if is_dense and narrowest >= 4 else 1
    across = _transposed_axis(shape, strides[: len(inputs)]) if lanes > 1 and not span else None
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
    spec = Spec(
        "map",
        groups,
        _THREADS,
        tuple(params.items()),
        tuple(options.items()),
        tuple([(x.name, lanes) for x in operands if x.access == "vector"]),
        work=size * work_per_element(expression, [x.dtype for x in targets]),
        nbytes=bytes_read(expression, size) + size * sum(x.dtype.itemsize for x in targets),
    )
    return Job(spec, [(f"out{i}", "write", x) for i, x in enumerate(targets)], expression)


def _transposed_axis(shape: Shape, inputs: Sequence[Shape]) -> int | None:
    """An axis along which some input is dense while it jumps along the last, if tiles would pay."""
    for strides in inputs:
        if abs(strides[-1]) >= 8 and shape[-1] >= _TILE // 2:
            for axis, (n, stride) in enumerate(zip(shape, strides)):
                if abs(stride) == 1 and n >= _TILE // 2:
                    return axis
    return None
