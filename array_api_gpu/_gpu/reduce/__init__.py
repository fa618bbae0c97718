"""Reductions: passes of one kernel, with huge and tiny cases rewritten as other work."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from ..._core import ops
from ..._core.backend import Reduction
from ..._core.dtypes import FLOAT16, FLOAT32, INT64, DType
from ..._core.layout import Shape, inverse, memory_order
from ..._core.tensor import Tensor, apply, where
from ..._core.trace import Trace, trace
from ..launch import dispatch, gpu_of
from ..paging import MAX_SPAN, pages_of
from .order import VECTORISE_FROM, order_of
from .plan import Pass, make_plan

_COMBINE = {"sum": ops.ADD, "prod": ops.MULTIPLY, "min": ops.MINIMUM, "max": ops.MAXIMUM}
# The fields of each kind's state, the result first.
_FIELDS = {
    **dict.fromkeys(_COMBINE, ("value",)),
    "argmin": ("index", "value"),
    "argmax": ("index", "value"),
    "spread": ("value", "mean", "count"),
}
_FEW_TERMS = 4
_MAX_ELEMENTS = 1 << 30
_STATE_BYTES_PER_THREAD = 64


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

    fields = _FIELDS[kind]
    traced = gpu.fuse(x, outputs=len(fields))
    if not _is_within_reach(x, traced):
        x = x.clone() if x.cell.signature is not None else x
        gpu.evaluate((x,))
        traced = gpu.fuse(x)
    state_bytes = len(fields) * max(x.dtype.itemsize, 4)
    max_lanes = min(_STATE_BYTES_PER_THREAD // state_bytes, 4)
    if not gpu.hardware.types[x.dtype].native:
        max_lanes = 1
    states, kept = _run_pass(kind, traced, [x], axes, max_lanes, merging=False)
    while states[0].ndim > len(kept):
        traced = trace([(s.cell, s.dtype, s.layout, 0) for s in states], gpu.store)
        states, _ = _run_pass(kind, traced, states, (len(kept),), 1, merging=True)
    if positional:
        states[0].cell.bounds = (0, terms - 1)
    return states[0] if len(kept) < 2 else states[0].permute(inverse(kept))


def _is_within_reach(x: Tensor, traced: Trace) -> bool:
    """Whether one kernel can bind and address all that an expression reads."""
    pages = 3
    for cell, dtype, layout, offset in traced.leaves:
        pages += len(pages_of(cell.allocation, dtype.itemsize, layout, offset)[0])
    spans = [node[2].high - node[2].low for node in traced.leaves + traced.indices]
    return pages <= gpu_of(x).hardware.max_bindings and max(spans, default=0) <= MAX_SPAN


def _run_pass(
    kind: Reduction,
    traced: Trace,
    inputs: Sequence[Tensor],
    axes: Shape,
    max_lanes: int,
    *,
    merging: bool,
) -> tuple[list[Tensor], Shape]:
    """The result or else the chunks' states, and which axes of the input theirs are."""
    x, gpu = inputs[-1], gpu_of(inputs[-1])
    order = order_of(x.layout, axes, positional=kind[0] == "a", max_lanes=max_lanes)
    shape = tuple([x.shape[axis] for axis in order.kept])
    fields: Sequence[str] = _FIELDS[kind]
    shape, fields = (shape, fields[:1]) if order.chunks == 1 else ((*shape, order.chunks), fields)
    states = [gpu.empty(shape, INT64 if field == "index" else x.dtype) for field in fields]

    pages: list[Any] = []
    counts, offsets = [], []
    for cell, dtype, layout, offset in traced.leaves + [
        (s.cell, s.dtype, s.layout, 0) for s in states
    ]:
        bound, offset = pages_of(cell.allocation, dtype.itemsize, layout, offset)
        pages += bound
        counts.append(len(bound))
        offsets.append(offset)
    key = (kind, traced.program, x.layout, axes, merging, *counts)
    plan = gpu.plans.get(key)
    if plan is None:
        outputs = tuple((field, state.dtype) for field, state in zip(fields, states))
        dtypes: tuple[DType, ...] = tuple(tensor.dtype for tensor in inputs)
        job = Pass(kind, x.shape, order, dtypes, outputs, merging, 4 if merging else max_lanes)
        plan = gpu.plans.keep(key, make_plan(gpu, traced.program, job, tuple(counts)))
    starts = [node[3] for node in traced.indices]
    params = plan.head + plan.pack(*traced.scalars, *starts, *offsets)
    dispatch(gpu, plan.kernel, pages, params, plan.groups, plan.work, plan.nbytes)
    return states, order.kept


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
