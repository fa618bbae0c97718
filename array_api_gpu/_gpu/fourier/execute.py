"""Run a transform's passes. The first computes a pending input as it reads it."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any

from ..._core.dtypes import DType, complex_of, real_of
from ..._core.errors import LimitError
from ..._core.layout import Layout, Shape, cached, memory_order, permuted
from ..._core.tensor import Tensor
from ..._core.trace import INDEX, Program, Trace, loading
from ..._runtime.stream import Page
from ..compiler import Binding, Field
from ..expression import Expression, Packer, scalars_of, sources_of
from ..launch import dispatch, gpu_of, is_aligned
from ..map import Plan as Launch, bytes_read
from ..paging import is_on_single_pages, pages_of
from . import tables
from .plan import Form, Pass, Side, dense_like, plan
from .schedule import Room
from .tables import table

if TYPE_CHECKING:
    from ..backend import GpuBackend

MAX_LENGTH = 1 << 31
"""Bluestein's way pads to over twice the length, and positions have 32 bits."""
FUSE_FROM = 1 << 22
"""A smaller input is stored in less time than a launch takes, and is not worth fusing."""
# A kernel holds a copy of the expression for each term of a thread.
_MAX_FUSED_COST = 100
# With more, a thread is left too few registers.
_MAX_THREADS = 512
_WORD = 0xFFFFFFFF


def empty_like(x: Tensor, length: int, dtype: DType) -> Tensor:
    """New lines of `length`, with the order of `x` in memory."""
    layout, shape = _storage(x.layout, length)
    return x.backend.empty(shape, dtype).view(layout)


@cached
def _storage(like: Layout, length: int) -> tuple[Layout, Shape]:
    layout = dense_like(like, length)
    return layout, permuted(layout, memory_order(layout)).shape


def is_worth_fusing(x: Tensor) -> bool:
    return x.cell.signature is not None and x.nbytes >= FUSE_FROM


def run_passes(
    n: int, x: Tensor, y: Tensor, inverse: bool, scale: float, load: Form, store: Form
) -> bool:
    """Transform lines of `n` complex terms into a new tensor, if there is a plan for them."""
    if n > MAX_LENGTH:
        raise LimitError
    gpu, dtype = gpu_of(x), complex_of(x.dtype)
    hardware = gpu.hardware
    native = hardware.types[dtype].native
    fusing = native and is_worth_fusing(x) and y.cell.nbytes <= gpu.runtime.pool.page_bytes
    if load == "pairs" and not fusing and is_aligned(x, 2):
        x, load = x.reinterpret(dtype), "plain"
    if store == "pairs" and is_aligned(y, 2):
        y, store = y.reinterpret(dtype), "plain"
    room = Room(hardware.workgroup_bytes, min(hardware.max_threads, _MAX_THREADS), dtype.itemsize)
    passes = plan(n, Side(load, x.dtype, x.layout), Side(store, y.dtype, y.layout), room, native)
    if passes is None:
        return False

    sign = -1 if inverse else 1
    roots = table(tables.roots, gpu, dtype, 2 * n if "twisted" in (load, store) else n)
    for each in passes:
        last = each is passes[-1]
        out = y if last else empty_like(y, n, dtype)
        make = tables.roots if type(each.twiddles) is int else tables.stage_twiddles
        arrays = roots, table(make, gpu, dtype, each.twiddles), out
        source = _fused(gpu, x) if fusing else _stored(gpu, x)
        _run(gpu, each, source, arrays, sign, scale if last else 1)
        x, fusing = out, False
    return True


def _stored(gpu: GpuBackend, x: Tensor) -> Trace:
    if x.cell.signature is not None:
        gpu.evaluate((x,))
    return loading(x.cell, x.dtype, x.layout, x.offset)


def _fused(gpu: GpuBackend, x: Tensor) -> Trace:
    traced = gpu.fuse(x, outputs=3, max_cost=_MAX_FUSED_COST)
    return traced if is_on_single_pages(traced, gpu.runtime.pool.page_bytes) else _stored(gpu, x)


def _run(
    gpu: GpuBackend, step: Pass, source: Trace, arrays: tuple[Tensor, ...], sign: int, scale: float
) -> None:
    pages: list[Page] = []
    counts, offsets = [], []
    for cell, dtype, layout, offset in (
        *source.leaves,
        *[(x.cell, x.dtype, x.layout, x.offset) for x in arrays],
    ):
        bound, offset = pages_of(cell.allocation, dtype.itemsize, layout, offset)
        if offset + layout.high > _WORD:
            raise LimitError
        pages += bound
        counts.append(len(bound))
        offsets.append(offset)
    key = (step, source.program, *counts)
    launch = gpu.plans.get(key) or gpu.plans.keep(key, _compile(gpu, step, source.program, counts))
    starts = [node[3] for node in source.indices]
    params = launch.head + launch.pack(sign, scale, *source.scalars, *starts, *offsets)
    dispatch(gpu, launch.kernel, pages, params, launch.groups, launch.work, launch.nbytes)


def _compile(gpu: GpuBackend, step: Pass, program: Program, page_counts: list[int]) -> Launch:
    dtype, source, target = step.options["T"], step.lines.source, step.lines.target
    inputs = sources_of(program)
    words, lines = step.addressing({x.name: x.layout for x in inputs if x.layout is not None})
    scalars = [("sign", real_of(dtype)), ("scale", real_of(dtype)), *scalars_of(program)]
    fields = (
        *map(Field, words),
        Field("lines", None, lines.rank, lines.operands),
        *(Field(*scalar) for scalar in scalars),
    )
    arrays: list[Any] = [(x.name, x.dtype, "read") for x in inputs if x.kind is not INDEX]
    arrays += [("roots", dtype, "read"), ("twiddles", dtype, "read"), ("y", target.dtype, "write")]
    bindings = tuple(Binding(*array)._replace(pages=n) for array, n in zip(arrays, page_counts))
    options = {**step.options, "expression": Expression.of(program, (source.dtype,))}
    kernel = gpu.compiler.kernel(step.template, step.threads, bindings, fields, options)

    values = [word & _WORD for word in (*words.values(), *lines.words)]
    head = struct.pack(f"<{len(values)}I", *values)
    pack = Packer([dtype for _, dtype in scalars], len(bindings)).pack
    size = source.layout.size
    nbytes = bytes_read(program, size) + target.layout.size * target.dtype.itemsize
    # A pass takes about as long as moving its terms, unless their arithmetic is emulated.
    work = nbytes * gpu.hardware.types[dtype].cost ** 2 // 2 + size * gpu.cost_of(program) // 4
    return Launch(kernel, head, pack, step.groups, work, nbytes)
