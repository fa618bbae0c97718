"""Run a product's plan on tensors, reading a pending operand in place where that pays."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._core.dtypes import real_of
from ..._core.layout import strided
from ..._core.tensor import Tensor
from ..._core.trace import INDEX, Node, Program, Trace
from ..._runtime.stream import Page
from ..compiler import Binding, Field
from ..expression import Expression, Packer, scalars_of, sources_of
from ..launch import Axes, dispatch, gpu_of
from ..map import Plan as Launch
from ..paging import is_on_single_pages, pages_of
from .plan import Plan, View, plan_product
from .product import Pass, Update

if TYPE_CHECKING:
    from ..backend import GpuBackend

# A smaller operand is stored in less time than a launch takes, and is not worth a new kernel.
FUSE_FROM = 1 << 22
# A kernel holds a few dozen copies of a fused expression.
_MAX_FUSED_COST = 64


class _Input(NamedTuple):
    """How a kernel reads one input of a fused operand."""

    name: str
    axes: tuple[int, ...]
    """Those along which it moves: 0 is the free axis, and 1 the inner."""
    vector: bool


def run_product(out: Tensor, a: Tensor, b: Tensor, update: Update) -> None:
    """Compute a product without empty axes, or raise `LimitError` before changing `out`."""
    gpu = gpu_of(out)
    same_start = a.cell is b.cell and a.offset == b.offset
    views = (
        (out.dtype, out.layout, out.offset & 3),
        (a.dtype, a.layout, a.offset & 3),
        (b.dtype, b.layout, b.offset & 3),
    )
    key = (*views, same_start, update)
    with gpu.lock:
        plan: Plan | None = gpu.plans.get(key)
        if plan is None:
            result, left, right = map(View._make, views)
            plan = plan_product(gpu.hardware, result, left, right, same_start, update)
            gpu.plans.keep(key, plan)
        operands = {"a": b, "b": a} if plan.swapped else {"a": a, "b": b}
        if plan.first.reads_only_a:
            del operands["b"]
        fused = None
        if a.cell.signature is not None or b.cell.signature is not None:
            name = _choose_fused(gpu, plan.first, operands, out)
            gpu.evaluate([x for other, x in operands.items() if other != name])
            if name and (traced := _trace(gpu, plan.first, name, operands[name])):
                fused = name, traced
                del operands[name]
        gpu.prepare_write(out.cell)
        if plan.second is None:
            _run(gpu, plan.first, operands, out, fused)
        else:
            partial = gpu.empty((plan.partial_size,), plan.first.product.dtype)
            _run(gpu, plan.first, operands, partial, fused)
            _run(gpu, plan.second, {"a": partial}, out)


def _choose_fused(
    gpu: GpuBackend, step: Pass, operands: dict[str, Tensor], out: Tensor
) -> str | None:
    """The largest pending operand that the kernel reads only once, if any is worth fusing.

    The plan does not depend on this, so neither does the result.
    """
    pending = {
        name: x.size
        for name, x in operands.items()
        if name in step.read_once
        and x.cell.signature is not None
        and x.cell.depth <= _MAX_FUSED_COST
        and x.cell.nbytes >= FUSE_FROM
        and not x.layout.is_broadcast
    }
    # An expression that reads `out` must be stored before `out` changes.
    if not pending or step.product.batch or out.cell.readers:
        return None
    name = max(pending, key=pending.__getitem__)
    others = [out, *(x for other, x in operands.items() if other != name)]
    if any(x.cell.nbytes > gpu.runtime.pool.page_bytes for x in others):
        return None
    return name


def _trace(gpu: GpuBackend, step: Pass, name: str, x: Tensor) -> Trace | None:
    """The program of an operand, over its free and inner axes; None if it has been stored."""
    product = step.product
    free, matrix = (product.rows, product.a) if name == "a" else (product.columns, product.b)
    x = x.view(strided((free, product.depth), (matrix.down, matrix.across)))
    traced = gpu.fuse(x, outputs=2, max_cost=_MAX_FUSED_COST)
    if not is_on_single_pages(traced, gpu.runtime.pool.page_bytes):
        gpu.evaluate((x,))
    return None if x.cell.signature is None else traced


def _run(
    gpu: GpuBackend,
    step: Pass,
    operands: dict[str, Tensor],
    out: Tensor,
    fused: tuple[str, Trace] | None = None,
) -> None:
    nodes: list[Node] = [(x.cell, x.dtype, x.layout, x.offset) for x in (*operands.values(), out)]
    scalars: tuple[Any, ...] = step.scalars
    name = program = None
    if fused:
        name, traced = fused
        nodes += traced.leaves
        scalars = (*scalars, *traced.scalars, *(node[3] for node in traced.indices))
        program = traced.program
    pages: list[Page] = []
    access, offsets = [], []
    for cell, dtype, layout, offset in nodes:
        bound, offset = pages_of(cell.allocation, dtype.itemsize, layout, offset)
        pages += bound
        access.append((len(bound), cell is out.cell))
        offsets.append(offset)
    key = (step, name, program, *access)
    launch = gpu.plans.get(key)
    if launch is None:
        launch = gpu.plans.keep(key, _compile(gpu, step, [*operands], name, program, access))
    params = launch.head + launch.pack(*scalars, *offsets)
    dispatch(gpu, launch.kernel, pages, params, launch.groups, launch.work, launch.nbytes)


def _compile(
    gpu: GpuBackend,
    step: Pass,
    stored: list[str],
    fused: str | None,
    program: Program | None,
    access: list[tuple[int, bool]],
) -> Launch:
    """`access` has the pages of each array, and whether it lies in the cell that is written."""
    product, words = step.product, dict(step.words)
    matrices = {"a": product.a, "b": product.b, "out": product.out}
    arrays = [(name, matrices[name].dtype, "read", step.sides[name].lanes) for name in stored]
    arrays.append(("out", product.out.dtype, "write", step.out_lanes))
    scalars = [(name, real_of(product.dtype)) for name in ("alpha", "beta") if step.scalars]
    options = {**step.options, **step.sides, "out_lanes": step.out_lanes, "fused": fused}
    work = step.work

    if fused and program:
        lanes, lane_axis = step.sides[fused].lanes, int(step.sides[fused].along_depth)
        inputs = []
        for name, kind, dtype, layout, misalignment in sources_of(program):
            vector = False
            if layout is not None:
                along, between = layout.strides[lane_axis], layout.strides[1 - lane_axis]
                vector = kind is not INDEX and lanes > 1 and lanes * dtype.itemsize >= 4
                vector = vector and along == 1 and not (between % lanes or misalignment % lanes)
                axes = tuple(axis for axis, stride in enumerate(layout.strides) if stride)
                words |= {f"{name}_stride{axis}": layout.strides[axis] for axis in axes}
                inputs.append(_Input(name, axes, vector))
            if kind is not INDEX:
                arrays.append((name, dtype, "read", lanes if vector else 1))
        scalars += scalars_of(program)
        options["expression"] = Expression.of(program, (matrices[fused].dtype,))
        options["inputs"] = tuple(inputs)
        free = product.rows if fused == "a" else product.columns
        work += free * product.depth * gpu.cost_of(program) // 4

    batch = Axes(product.batch, a=product.a.batch, b=product.b.batch, out=product.out.batch)
    values = [word & 0xFFFFFFFF for word in (*words.values(), *batch.words)]
    fields = (
        *map(Field, words),
        Field("batch", None, batch.rank, batch.operands),
        *(Field(*scalar) for scalar in scalars),
    )
    bindings = tuple(Binding(*array, *how) for array, how in zip(arrays, access))  # type: ignore[arg-type]
    kernel = gpu.compiler.kernel(step.template, step.threads, bindings, fields, options)
    head = struct.pack(f"<{len(values)}I", *values)
    pack = Packer([dtype for _, dtype in scalars], len(bindings)).pack
    return Launch(kernel, head, pack, step.groups, work, product.nbytes)
