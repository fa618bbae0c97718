"""Reductions: passes of one kernel, with huge and tiny cases rewritten as other work."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..._core import ops
from ..._core.backend import Reduction
from ..._core.cell import Cell
from ..._core.dtypes import FLOAT16, FLOAT32, INT64, DType
from ..._core.layout import Layout, Shape, cached, memory_order
from ..._core.tensor import Tensor, apply, where
from ..._core.trace import Trace
from ..._runtime.stream import Page
from ..launch import dispatch, gpu_of
from ..paging import MAX_SPAN, pages_of
from .schedule import FIELDS, make_schedule

if TYPE_CHECKING:
    from ..backend import GpuBackend

_COMBINE = {"sum": ops.ADD, "prod": ops.MULTIPLY, "min": ops.MINIMUM, "max": ops.MAXIMUM}
_FEW_TERMS = 4
# For fewer elements, a pass costs less than tracing each term's expression would.
_FUSE_FROM = 1 << 22
_MAX_ELEMENTS = 1 << 30


def reduce(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    """See `Backend.reduce`. The caller holds the lock."""
    gpu, positional = gpu_of(x), kind[0] == "a"
    reach = (gpu.hardware.max_bindings - 4) * gpu.runtime.pool.page_bytes
    terms, detour = _route(kind, x.dtype, x.layout, axes, reach)
    if detour:
        return detour(kind, x, axes)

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
    for plan, sizes, page_counts in schedule.passes:
        # The last pass's states are still held here, so these cannot be given their memory.
        states = list(map(gpu.allocate, sizes))
        written: list[Page] = []
        for state, count in zip(states, page_counts):
            written += state.pages[:count]
        starts = [0] * len(states)
        params = plan.head + plan.pack(*values, *offsets, *starts)
        dispatch(gpu, plan.kernel, pages + written, params, plan.groups, plan.work, plan.nbytes)
        pages, values, offsets = written, [], starts
    cell = Cell(INT64 if positional else x.dtype, schedule.storage, states[0])
    if positional:
        cell.bounds = (0, terms - 1)
    return Tensor(gpu, cell, cell.dtype, schedule.result)


@cached
def _route(
    kind: Reduction, dtype: DType, layout: Layout, axes: Shape, reach: int
) -> tuple[int, Callable[[Reduction, Tensor, Shape], Tensor] | None]:
    """The number of terms, and the function to call if the case is not one for the kernel."""
    terms = math.prod([layout.shape[axis] for axis in axes])
    span = max(layout.high - layout.low, layout.size)
    if not layout.size:
        return terms, _of_nothing
    if dtype is FLOAT16:
        return terms, _in_float32
    if terms == 1 or (terms <= _FEW_TERMS and kind in _COMBINE and layout.size >= _FUSE_FROM):
        return terms, _as_elementwise
    if layout.size > _MAX_ELEMENTS or span > min(reach // dtype.itemsize, MAX_SPAN):
        return terms, _in_halves
    return terms, None


def _of_nothing(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    kept = tuple(n for axis, n in enumerate(x.shape) if axis not in axes)
    return x.backend.full(kept, kind == "prod", INT64 if kind[0] == "a" else x.dtype)


def _in_float32(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    result = reduce(kind, x.astype(FLOAT32), axes)
    return result if kind[0] == "a" else result.astype(FLOAT16)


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
