"""Reductions: passes of one kernel, with huge and tiny cases rewritten as other work."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING

from ..._core import ops
from ..._core.backend import Reduction
from ..._core.cell import Cell
from ..._core.dtypes import FLOAT16, FLOAT32, INT64
from ..._core.layout import Shape, memory_order
from ..._core.tensor import Tensor, apply, where
from ..._core.trace import Trace
from ..._runtime.stream import Page
from ..launch import dispatch, gpu_of
from ..paging import MAX_SPAN, pages_of
from .order import VECTORISE_FROM
from .schedule import FIELDS, make_schedule

if TYPE_CHECKING:
    from ..backend import GpuBackend

_COMBINE = {"sum": ops.ADD, "prod": ops.MULTIPLY, "min": ops.MINIMUM, "max": ops.MAXIMUM}
_FEW_TERMS = 4
_MAX_ELEMENTS = 1 << 30


def reduce(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    """See `Backend.reduce`. The caller holds the lock."""
    gpu, shape, positional = gpu_of(x), x.shape, kind[0] == "a"
    terms = math.prod([shape[axis] for axis in axes])
    if not x.size:
        kept = tuple(n for axis, n in enumerate(shape) if axis not in axes)
        return gpu.full(kept, kind == "prod", INT64 if positional else x.dtype)
    if x.dtype is FLOAT16:
        result = reduce(kind, x.astype(FLOAT32), axes)
        return result if positional else result.astype(FLOAT16)
    if terms == 1 or (terms <= _FEW_TERMS and kind in _COMBINE and x.size >= 4 * VECTORISE_FROM):
        return _as_elementwise(kind, x, axes)
    span = (x.layout.high - x.layout.low) * x.dtype.itemsize
    reach = (gpu.hardware.max_bindings - 4) * gpu.runtime.pool.page_bytes
    if x.size > _MAX_ELEMENTS or max(span, x.nbytes) > min(reach, MAX_SPAN * x.dtype.itemsize):
        return _in_halves(kind, x, axes)

    traced = gpu.fuse(x, outputs=len(FIELDS[kind]))
    pages: list[Page] = []
    counts, offsets = [], []
    for cell, dtype, layout, offset in traced.leaves:
        bound, offset = pages_of(cell.allocation, dtype.itemsize, layout, offset)
        pages += bound
        counts.append(len(bound))
        offsets.append(offset)
    key = (kind, traced.program, x.layout, axes, *counts)
    schedule = gpu.plans.get(key)
    if schedule is None:
        if x.cell.signature is not None and not _is_within_reach(gpu, traced, len(pages)):
            x = x.clone()
            gpu.evaluate((x,))
            return reduce(kind, x, axes)
        schedule = gpu.plans.keep(key, make_schedule(gpu, kind, traced.program, x, axes, counts))

    values = traced.scalars + [node[3] for node in traced.indices]
    for plan, arrays in schedule.passes:
        # The last pass's states are still held here, so these cannot be given their memory.
        states = [gpu.allocate(nbytes) for nbytes, _ in arrays]
        written = [page for state, (_, n) in zip(states, arrays) for page in state.pages[:n]]
        params = plan.head + plan.pack(*values, *offsets, *[0] * len(states))
        dispatch(gpu, plan.kernel, pages + written, params, plan.groups, plan.work, plan.nbytes)
        pages, values, offsets = written, [], [0] * len(states)
    cell = Cell(INT64 if positional else x.dtype, schedule.storage, states[0])
    if positional:
        cell.bounds = (0, terms - 1)
    return Tensor(gpu, cell, cell.dtype, schedule.result)


def _is_within_reach(gpu: GpuBackend, traced: Trace, pages: int) -> bool:
    """Whether one kernel can bind and address all that an expression reads."""
    spans = [node[2].high - node[2].low for node in traced.leaves + traced.indices]
    return pages + 3 <= gpu.hardware.max_bindings and max(spans, default=0) <= MAX_SPAN


def _as_elementwise(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    """Combine a few slices. Unlike a pass, this fuses with whatever uses the result."""
    slices = [x]
    for axis in reversed(axes):
        slices = [s[(slice(None),) * axis + (i,)] for s in slices for i in range(x.shape[axis])]
    if kind == "spread":
        return slices[0] - slices[0]  # zero, or NaN as in NumPy
    if kind not in _COMBINE:
        return x.backend.full(slices[0].shape, 0, INT64)
    if len(slices) == 1:
        return slices[0].clone()
    return functools.reduce(lambda a, b: apply(_COMBINE[kind], a, b), slices)


def _in_halves(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    """Reduce an array that is too large for one kernel to reach."""
    gpu = gpu_of(x)
    axis = next(axis for axis in memory_order(x.layout) if x.shape[axis] > 1)
    middle = 1 << (x.shape[axis] - 1).bit_length() - 1
    halves = x.narrow(axis, 0, middle), x.narrow(axis, middle, x.shape[axis])
    if axis not in axes:
        first, second = (reduce(kind, half, axes) for half in halves)
        axis -= sum(reduced < axis for reduced in axes)
        shape = (*first.shape[:axis], middle + second.shape[axis], *first.shape[axis + 1 :])
        result = gpu.empty(shape, first.dtype)
        result.narrow(axis, 0, middle).assign(first)
        result.narrow(axis, middle, shape[axis]).assign(second)
        return result
    if kind in _COMBINE:
        return apply(_COMBINE[kind], *(reduce(kind, half, axes) for half in halves))

    terms = tuple(n if axis in axes else 1 for axis, n in enumerate(x.shape))
    kept = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))
    count = math.prod(terms)
    if kind == "spread":
        deviations = x - reduce("sum", x, axes).reshape(kept) / count
        drift = reduce("sum", deviations, axes)
        return apply(
            ops.MAXIMUM, reduce("sum", deviations * deviations, axes) - drift / count * drift, 0
        )
    best = reduce("min" if kind == "argmin" else "max", x, axes).reshape(kept)
    found = apply(ops.EQUAL, x, best) | apply(ops.ISNAN, x)
    return reduce("min", where(found, gpu.arange(count).reshape(terms), count), axes)
