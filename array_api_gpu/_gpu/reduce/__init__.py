"""Reductions: passes of one kernel, with huge and tiny cases rewritten as other work."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from ..._core import ops
from ..._core.dtypes import FLOAT16, FLOAT32, INT64, DType
from ..._core.layout import Layout, Shape, contiguous, inverse, memory_order, permuted
from ..._core.primitives import Reduction
from ..._core.tensor import Tensor, apply, where
from ..launch import gpu_of, launch_fused, launch_spec
from ..paging import MAX_SPAN
from .order import lanes_of, order_of
from .plan import FIELDS, ReductionStage

_COMBINE = {"sum": ops.ADD, "prod": ops.MULTIPLY, "min": ops.MINIMUM, "max": ops.MAXIMUM}
_FEW_TERMS = 4
# For fewer elements, a pass costs less than tracing each term's expression would.
_FUSE_FROM = 1 << 22
_MAX_ELEMENTS = 1 << 30
_STATE_BYTES_PER_THREAD = 64
_MAX_FUSED_COST = 400


def reduce(x: Tensor, kind: Reduction, axes: Shape) -> Tensor:
    """One launch over the terms, then any that merge the states of its chunks."""
    gpu, positional = gpu_of(x), kind[0] == "a"
    reach = (gpu.hardware.max_bindings - 4) * gpu.hardware.page_bytes
    if detour := _detour(kind, x.dtype, x.layout, axes, reach):
        return detour(kind, x, axes)
    fields = [(field, INT64 if field == "index" else x.dtype) for field in FIELDS[kind]]
    lanes = min(_STATE_BYTES_PER_THREAD // (len(fields) * max(x.dtype.itemsize, 4)), 4)
    if not gpu.hardware.types[x.dtype].native:
        lanes = 1
    # Where it can, the order is the same for every kind, so that they can share a pass.
    order = order_of(x.layout, axes, positional=positional, max_lanes=min(lanes, lanes_of(x.dtype)))
    kept, shape = order.kept, tuple(x.shape[axis] for axis in order.kept)
    states: list[Tensor] = []
    while True:
        outputs = tuple(fields[:1] if order.chunks == 1 else fields)
        writes = {
            f"out_{name}": gpu.empty((*shape, order.chunks), dtype) for name, dtype in outputs
        }
        if states:
            dtypes = tuple(state.dtype for state in states)
            stage = ReductionStage(kind, states[0].shape, order, dtypes, outputs, True, 4)
            launch_spec(stage, reads={f"in{n}": x for n, x in enumerate(states)}, writes=writes)
        else:
            stage = ReductionStage(kind, x.shape, order, (x.dtype,), outputs, False, lanes)
            launch_fused(stage, x, _MAX_FUSED_COST, writes=writes)
        states = list(writes.values())
        if order.chunks == 1:
            return states[0].view(permuted(contiguous(shape), inverse(kept)))
        order = order_of(states[0].layout, (len(shape),), positional=positional, max_lanes=1)


def _detour(
    kind: Reduction, dtype: DType, layout: Layout, axes: Shape, reach: int
) -> Callable[[Reduction, Tensor, Shape], Tensor] | None:
    """The function to call if the case is not one for the kernel."""
    terms = math.prod([layout.shape[axis] for axis in axes])
    span = max(layout.high - layout.low, layout.size)
    if not layout.size:
        return _of_nothing
    if dtype is FLOAT16:
        return _in_float32
    if terms == 1 or (terms <= _FEW_TERMS and kind in _COMBINE and layout.size >= _FUSE_FROM):
        return _as_elementwise
    if layout.size > _MAX_ELEMENTS or span > min(reach // dtype.itemsize, MAX_SPAN):
        return _in_halves
    return None


def _of_nothing(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    kept = tuple(n for axis, n in enumerate(x.shape) if axis not in axes)
    return x.backend.full(kept, kind == "prod", INT64 if kind[0] == "a" else x.dtype)


def _in_float32(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    result = reduce(x.astype(FLOAT32), kind, axes)
    return result if kind[0] == "a" else result.astype(FLOAT16)


def _as_elementwise(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    """Combine a few slices. Unlike a pass, this fuses with whatever uses the result."""
    slices = [x]
    for axis in reversed(axes):
        slices = [s[(slice(None),) * axis + (i,)] for s in slices for i in range(x.shape[axis])]
    if kind == "deviance":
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
        first, second = (reduce(half, kind, axes) for half in halves)
        axis -= sum(reduced < axis for reduced in axes)
        shape = (*first.shape[:axis], middle + second.shape[axis], *first.shape[axis + 1 :])
        result = gpu.empty(shape, first.dtype)
        result.narrow(axis, 0, middle).assign(first)
        result.narrow(axis, middle, shape[axis]).assign(second)
        return result
    if kind in _COMBINE:
        return apply(_COMBINE[kind], *(reduce(half, kind, axes) for half in halves))

    terms = tuple(n if axis in axes else 1 for axis, n in enumerate(x.shape))
    kept = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))
    count = math.prod(terms)
    if kind == "deviance":
        deviations = x - reduce(x, "sum", axes).reshape(kept) / count
        drift = reduce(deviations, "sum", axes)
        return apply(
            ops.MAXIMUM, reduce(deviations * deviations, "sum", axes) - drift / count * drift, 0
        )
    best = reduce(x, "min" if kind == "argmin" else "max", axes).reshape(kept)
    found = apply(ops.EQUAL, x, best) | apply(ops.ISNAN, x)
    return reduce(where(found, gpu.arange(count).reshape(terms), count), "min", axes)
