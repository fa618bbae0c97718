"""Plan and launch the elementwise loop."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .._core.cell import Cell
from .._core.dtypes import DType
from .._core.layout import Layout, Shape, collapse, contiguous, strided
from .._core.operation import POSITION
from .._core.tensor import Table, Tensor
from .._core.trace import INDEX, LOAD, SCALAR, TABLE, Program, Trace
from .._runtime.memory import Allocation
from .._runtime.stream import Kernel, Page
from .compiler import Binding, Field
from .expression import Expression, Packer, scalars_of, sources_of
from .launch import VECTORISE_FROM
from .paging import MAX_SPAN, Walk, pages_of, windows

if TYPE_CHECKING:
    from .backend import GpuBackend

Target: TypeAlias = tuple[Allocation, DType, Layout, int]

_THREADS = 256
_TILE = 32
_STRANDS = 8
# A costlier expression is bound by arithmetic, and several copies of it only compile slower.
_MAX_UNROLLED_COST = 160


class Plan(NamedTuple):
    """All of a launch that does not depend on offsets or scalar values."""

    kernel: Kernel
    head: bytes
    pack: Callable[..., bytes]
    groups: int
    work: int
    nbytes: int


class _Paging(NamedTuple):
    tables: Shape = ()
    """The number of pages of each array that is read at random."""
    huge: bool = False
    """Whether any array has several pages."""


_UNPAGED = _Paging()


class _Operand(NamedTuple):
    name: str
    access: str
    dense: bool
    """Whether its position is the row-major index itself."""
    axes: tuple[int, ...]
    """Otherwise, the axes along which it moves."""


class Mapper:
    """Runs traced programs."""

    def __init__(self, gpu: GpuBackend) -> None:
        self._gpu = gpu
        self._dispatch = gpu.runtime.stream.dispatch
        self._plans = gpu.plans

    def store_directly(self, cell: Cell) -> bool:
        """Store one operation on stored arrays, in half the time that tracing it would take."""
        key: list[Any] = [cell.signature, cell.layout]
        pages, offsets, values = [], [], []
        for arg in cell.args:
            if type(arg) is not Tensor:
                key.append(type(arg))
                values.append(arg)
            elif arg.cell.signature is None:
                key += (arg.dtype, arg.layout, arg.offset & 3)
                pages += arg.cell.allocation.pages
                offsets.append(arg.offset)
            else:
                return False
        plan = self._plans.get(known := tuple(key)) or self._plan_directly(cell, known)
        if plan is None or len(pages) > len(offsets):
            return False
        allocation = self._gpu.allocate(cell.nbytes)
        kernel, head, pack, groups, work, nbytes = plan
        pages += allocation.pages
        self._dispatch(kernel, pages, head + pack(*values, *offsets, 0), groups, work, nbytes)
        cell.fill(allocation)
        return True

    def _plan_directly(self, cell: Cell, key: tuple[Any, ...]) -> Plan | None:
        tensors = [arg for arg in cell.args if isinstance(arg, Tensor)]
        if cell.signature is POSITION or Table in map(type, tensors):
            return None
        if cell.nbytes > self._gpu.runtime.pool.max_unpaged:
            return None
        numbers = iter(range(1, len(tensors) + 1))
        operands = [next(numbers) if type(arg) is Tensor else SCALAR for arg in cell.args]
        loads = [(LOAD, x.dtype, x.layout, x.offset & 3) for x in tensors]
        program = ((cell.signature, *operands), *loads)
        return self._plans.keep(key, self._plan((program, cell.dtype, cell.layout, 0, False)))

    def run(self, traced: Trace, targets: Sequence[Target]) -> None:
        program, leaves, indices, values = traced
        if indices:
            values = values + [node[3] for node in indices]
        key: list[Any] = [program]
        pages, offsets = [], []
        for cell, _, _, offset in leaves:
            pages += cell.allocation.pages
            offsets.append(offset)
        for allocation, dtype, layout, offset in targets:
            page = allocation.pages[0]
            key += (dtype, layout, offset & 3, page in pages and tuple([p is page for p in pages]))
            pages += allocation.pages
            offsets.append(offset)
        plan = self._plan(tuple(key)) if len(pages) == len(offsets) else None
        if plan is None:
            self._run_in_windows(traced, targets)
        else:
            kernel, head, pack, groups, work, nbytes = plan
            self._dispatch(kernel, pages, head + pack(*values, *offsets), groups, work, nbytes)

    def _plan(self, key: tuple[Any, ...], paging: _Paging = _UNPAGED) -> Plan | None:
        full_key = key if paging is _UNPAGED else (key, paging)
        try:
            return self._plans[full_key]
        except KeyError:
            targets = [key[i : i + 4] for i in range(1, len(key), 4)]
        return self._plans.keep(full_key, _make_plan(self._gpu, key[0], targets, paging))

    def _run_in_windows(self, traced: Trace, targets: Sequence[Target]) -> None:
        """Launch a program piece by piece, for arrays of several pages and for long jobs."""
        program, leaves, indices, scalars = traced
        views: list[Target] = [(x[0].allocation, *x[1:]) for x in leaves] + list(targets)
        kinds = [step[0] for step in program if step[0] is LOAD or step[0] is TABLE]
        tables = {
            i: pages_of(v[0], v[1].itemsize, *v[2:])
            for i, v in enumerate(views[: len(kinds)])
            if kinds[i] is TABLE
        }
        huge = any(len(view[0].pages) > 1 for view in views)
        paging = _Paging(tuple(len(pages) for pages, _ in tables.values()), huge)
        shape = targets[0][2].shape
        walks = [
            Walk(
                (0,) * len(shape) if i in tables else layout.strides,
                offset,
                allocation.pages[0].size // dtype.itemsize,
            )
            for i, (allocation, dtype, layout, offset) in enumerate(views)
        ]
        walks += [Walk(layout.strides, offset, MAX_SPAN) for _, _, layout, offset in indices]
        weight = work_per_element(self._gpu, program, [target[1] for target in targets])
        for box, starts in windows(shape, walks, _max_size(self._gpu, weight)):
            layouts = [strided(box, walk.strides) for walk in walks]
            pages: list[Page] = []
            offsets = []
            for i, (allocation, dtype, _, _) in enumerate(views):
                bound = tables.get(i) or pages_of(allocation, dtype.itemsize, layouts[i], starts[i])
                pages += bound[0]
                offsets.append(bound[1] & 0xFFFFFFFF)
            boxed = _with_layouts(program, layouts[: len(leaves)], offsets, layouts[len(views) :])
            key: list[Any] = [boxed]
            for i, (allocation, dtype, _, _) in enumerate(targets, len(leaves)):
                aliases = tuple(view[0] is allocation for view in views[:i])
                key += (dtype, layouts[i], offsets[i] & 3, any(aliases) and aliases)
            plan = self._plan(tuple(key), paging)
            assert plan is not None
            params = plan.head + plan.pack(*scalars, *starts[len(views) :], *offsets)
            self._dispatch(plan.kernel, pages, params, plan.groups, plan.work, plan.nbytes)


def _with_layouts(
    program: Program, leaves: Sequence[Layout], offsets: Sequence[int], indices: Sequence[Layout]
) -> Program:
    leaf, index = iter(zip(leaves, offsets)), iter(indices)
    steps = []
    for step in program:
        if step[0] is INDEX:
            step = (INDEX, next(index))
        elif step[0] is LOAD or step[0] is TABLE:
            layout, offset = next(leaf)
            step = (LOAD, step[1], layout, offset & 3) if step[0] is LOAD else step
        steps.append(step)
    return tuple(steps)


def work_per_element(gpu: GpuBackend, program: Program, outputs: Sequence[DType]) -> int:
    """The work for one element, in bytes moved."""
    dtypes = [source.dtype for source in sources_of(program) if source.kind is not INDEX]
    return sum(dtype.itemsize for dtype in (*dtypes, *outputs)) + gpu.cost_of(program) // 4


def bytes_read(program: Program, size: int) -> int:
    """What a program of `size` elements reads, counting a broadcast element once."""
    total = 0
    for _, kind, dtype, layout, _ in sources_of(program):
        moving = (
            [n for n, stride in zip(layout.shape, layout.strides) if stride] if layout else [size]
        )
        total += 0 if kind is INDEX else math.prod(moving) * dtype.itemsize
    return total


def _max_size(gpu: GpuBackend, weight: int) -> int:
    return min(gpu.hardware.max_work // weight, MAX_SPAN)


def _make_plan(
    gpu: GpuBackend, program: Program, targets: Sequence[Any], paging: _Paging
) -> Plan | None:
    """The plan for one launch, or None if the work must be cut into several."""
    sources = sources_of(program)
    output_dtypes = [target[0] for target in targets]
    size, weight = targets[0][1].size, work_per_element(gpu, program, output_dtypes)
    inputs = [(x.name, x.dtype, x.layout, x.misalignment) for x in sources if x.layout is not None]
    outputs = [(f"out{i}", *target[:3]) for i, target in enumerate(targets)]
    if size > _max_size(gpu, weight) or any(x[2].high - x[2].low >= MAX_SPAN for x in inputs):
        return None

    names, dtypes, layouts, misalignments = zip(*inputs, *outputs)
    shape, strides = collapse(targets[0][1].shape, *(layout.strides for layout in layouts))
    if not shape:
        shape, strides = (1,), [(1,)] * len(names)
    indices = {source.name for source in sources if source.kind is INDEX}
    narrowest = min(dtype.itemsize for name, dtype in zip(names, dtypes) if name not in indices)
    lanes = min(16 // narrowest, 4)
    if size < VECTORISE_FROM or gpu.cost_of(program) > _MAX_UNROLLED_COST:
        lanes = 1
    across = _transposed_axis(shape, strides[: len(inputs)]) if lanes > 1 else None
    if across is not None:
        order = [*(a for a in range(len(shape) - 1) if a != across), across, len(shape) - 1]
        shape, *strides = (tuple(x[a] for a in order) for x in (shape, *strides))
        lanes = 4

    row_major = contiguous(shape).strides if size > 1 else (1,)
    dense = [across is None and x == row_major for x in strides]
    in_rows = len(shape) == 1 or shape[-1] % lanes == 0
    whole = [
        lanes > 1
        and name not in indices
        and not misalignment % lanes
        and (is_dense or (in_rows and x[-1] == 1 and not any(s % lanes for s in x[:-1])))
        for name, x, misalignment, is_dense in zip(names, strides, misalignments, dense)
    ]
    vectors = all(whole[len(inputs) :])
    arrangement = "spread" if not vectors else "row" if in_rows else "flat"
    operands = []
    for name, x, is_dense, is_whole in zip(names, strides, dense, whole):
        same = not any(x) or (arrangement == "row" and not x[-1])
        access = "vector" if vectors and is_whole else "same" if same else "each"
        axes = () if is_dense else tuple(axis for axis, stride in enumerate(x) if stride)
        operands.append(_Operand(name, access, is_dense, axes))

    words = {"size": size}
    words |= {f"size{a}": n for a, n in enumerate(shape) if a or across is not None}
    for operand, x in zip(operands, strides):
        words |= {f"{operand.name}_stride{axis}": x[axis] for axis in operand.axes}
    if across is None:
        groups = -(-size // (_THREADS * lanes))
    else:
        groups = math.prod(shape[:-2]) * -(-shape[-2] // _TILE) * -(-shape[-1] // _TILE)

    wide = {x.name: lanes if x.access == "vector" else 1 for x in operands}
    pages = dict(zip((x.name for x in sources if x.kind is TABLE), paging.tables))
    bindings = [
        Binding(
            x.name,
            x.dtype,
            "read",
            wide.get(x.name, 1),
            pages.get(x.name, 1),
            any(target[3] and target[3][i] for target in targets),
        )
        for i, x in enumerate(sources)
        if x.kind is not INDEX
    ]
    bindings += [Binding(x[0], t, "write", wide[x[0]]) for x, t in zip(outputs, output_dtypes)]
    scalars = scalars_of(program)
    options = {
        "expression": Expression.of(program, output_dtypes),
        "arrangement": arrangement if across is None else "tile",
        "strands": _STRANDS if paging.huge and across is None else 1,
        "rank": len(shape),
        "lanes": lanes,
        "vectors": vectors,
        "operands": tuple(operands),
        "inputs": tuple(operands[: len(inputs)]),
        "outputs": tuple(operands[len(inputs) :]),
    }
    fields = (*map(Field, words), *(Field(*scalar) for scalar in scalars))
    kernel = gpu.compiler.kernel("map", _THREADS, tuple(bindings), fields, options)
    head = [0, 0, groups, *(word & 0xFFFFFFFF for word in words.values())]
    packer = Packer([dtype for _, dtype in scalars], len(bindings))
    nbytes = bytes_read(program, size) + size * sum(dtype.itemsize for dtype in output_dtypes)
    packed = struct.pack(f"<{len(head)}I", *head)
    return Plan(kernel, packed, packer.pack, groups, size * weight, nbytes)


def _transposed_axis(shape: Shape, inputs: Sequence[Shape]) -> int | None:
    """An axis along which some input is dense while it jumps along the last, if tiles would pay."""
    for strides in inputs:
        if abs(strides[-1]) >= 8 and shape[-1] >= _TILE // 2:
            for axis, (n, stride) in enumerate(zip(shape, strides)):
                if abs(stride) == 1 and n >= _TILE // 2:
                    return axis
    return None
