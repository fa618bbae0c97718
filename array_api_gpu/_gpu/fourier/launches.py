"""Launch a transform's passes. The first computes a pending input as it reads it."""

from __future__ import annotations

import functools

from ..._core.dtypes import DType, complex_of, real_of
from ..._core.errors import LimitError
from ..._core.layout import memory_order, permuted
from ..._core.tensor import Tensor
from ..._schedule.tasks import Expression
from ..expression import Formula, bytes_read
from ..hardware import Hardware
from ..launch import ONLY_LOADING, Spec, gpu_of, is_aligned, launch_fused
from . import tables
from .plan import Form, Pass, Side, lines_like, plan
from .schedule import Room, Schedule

MAX_LENGTH = 1 << 31
"""Bluestein's way pads to over twice the length, and positions have 32 bits."""
FUSE_FROM = 1 << 22
"""A smaller input is stored in less time than a launch takes, and is not worth fusing."""
# A kernel holds a copy of the expression for each term of a thread. A complex exponential in each
# takes seconds to compile, and pushes the terms out of their registers.
_MAX_FUSED_COST = 20
# With more, a thread is left too few registers.
_MAX_THREADS = 512


def empty_like(x: Tensor, length: int, dtype: DType) -> Tensor:
    """New lines of `length`, with the order of `x` in memory."""
    layout = lines_like(x.layout, length)
    return x.backend.empty(permuted(layout, memory_order(layout)).shape, dtype).view(layout)


def run_passes(
    n: int, x: Tensor, y: Tensor, inverse: bool, scale: float, load: Form, store: Form
) -> bool:
    """Transform lines of `n` complex terms into a new tensor, if there is a plan for them."""
    if n > MAX_LENGTH:
        raise LimitError
    gpu, dtype = gpu_of(x), complex_of(x.dtype)
    hardware = gpu.hardware
    native = hardware.types[dtype].native
    fusing = native and gpu.is_pending(x) and x.nbytes >= FUSE_FROM
    if load == "pairs" and not fusing and is_aligned(x, 2):
        x, load = x.reinterpret(dtype), "plain"
    if store == "pairs" and is_aligned(y, 2):
        y, store = y.reinterpret(dtype), "plain"
    room = Room(hardware.workgroup_bytes, min(hardware.max_threads, _MAX_THREADS), dtype.itemsize)
    passes = plan(n, Side(load, x.dtype, x.layout), Side(store, y.dtype, y.layout), room, native)
    if passes is None:
        return False

    sign = -1 if inverse else 1
    roots = gpu.table(tables.roots, dtype, 2 * n if "twisted" in (load, store) else n)
    for each in passes:
        last = each is passes[-1]
        out = y if last else empty_like(y, n, dtype)
        make = tables.stage_twiddles if isinstance(each.twiddles, Schedule) else tables.roots
        reads = {"roots": roots, "twiddles": gpu.table(make, dtype, each.twiddles)}
        spec = functools.partial(_spec, hardware, each, sign, scale if last else 1)
        cost = _MAX_FUSED_COST if fusing else ONLY_LOADING
        launch_fused(spec, x, cost, reads=reads, writes={"y": out})
        x, fusing = out, False
    return True


def _spec(hardware: Hardware, step: Pass, sign: int, scale: float, expression: Expression) -> Spec:
    dtype, source, target = step.options["T"], step.lines.source, step.lines.target
    inputs = {name: x.layout for name, kind, x in expression.sources if kind != "table"}
    words, lines = step.addressing(inputs)
    real, size = real_of(dtype).type, source.layout.size
    nbytes = bytes_read(expression, size) + target.layout.size * target.dtype.itemsize
    return Spec.of(
        step.template,
        step.groups,
        threads=step.threads,
        params={**words, "lines": lines, "sign": real(sign), "scale": real(scale)},
        options={**step.options, "expression": Formula.of(expression, (source.dtype,))},
        # A pass takes about as long as moving its terms, unless their arithmetic is emulated.
        work=nbytes * hardware.types[dtype].cost ** 2 // 2 + size * expression.cost // 4,
        nbytes=nbytes,
    )
