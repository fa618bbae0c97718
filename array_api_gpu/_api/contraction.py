"""Any contraction of two tensors, as a stack of matrix products or a fused sum."""

from __future__ import annotations

import math
from typing import NamedTuple

from .._core.dtypes import BOOL, accumulator_of, promote
from .._core.layout import Layout, Shape, cached, collapse, inverse
from .._core.primitives import (
    MATMUL,
)
from .._core.tensor import Tensor

AxisPair = tuple[Shape, Shape]

# Free axes that do not merge become a batch if that leaves matrices this tall, or are copied.
_LEAST_ROWS = 32


def sum_over(x: Tensor, axes: Shape) -> Tensor:
    """The sum over sorted axes in `x`'s own dtype, which for bool is "or"."""
    if not axes:
        return x
    if not x.size:
        shape = tuple(n for axis, n in enumerate(x.shape) if axis not in axes)
        return x.backend.full(shape, 0, x.dtype)
    return x.backend.reduce("max" if x.dtype is BOOL else "sum", x, axes)


def dot(a: Tensor, b: Tensor, axes: Shape) -> Tensor:
    """The sum of `a * b` over sorted axes. Pending operands and the product are never stored."""
    dtype = promote(a.dtype, b.dtype)
    wide = accumulator_of(dtype)
    if wide is dtype:
        return sum_over(a * b, axes)
    return sum_over(a.astype(wide) * b.astype(wide), axes).astype(dtype)


def contract(a: Tensor, b: Tensor, contracting: AxisPair, batch: AxisPair) -> Tensor:
    """Sum over pairs of axes. The result has the batch axes, then the rest of `a`'s and `b`'s."""
    plan = _arrange(a.layout, b.layout, contracting, batch)
    a = a.permute(plan.a_order).reshape(plan.a_shape)
    b = b.permute(plan.b_order).reshape(plan.b_shape)
    if plan.summed is not None:
        result = dot(a, b, plan.summed)
    else:
        a, b = a.broadcast_to(plan.batch + a.shape[-2:]), b.broadcast_to(plan.batch + b.shape[-2:])
        result = MATMUL(a, b)
    return result.reshape(plan.result_shape).permute(plan.result_order)


class _Arrangement(NamedTuple):
    """How to permute and reshape the operands, and then reshape and permute the result."""

    a_order: Shape
    a_shape: Shape
    b_order: Shape
    b_shape: Shape
    result_shape: Shape
    result_order: Shape
    batch: Shape = ()
    summed: Shape | None = None
    """The axes of an elementwise product to sum over, if no element is worth sharing."""


@cached
def _arrange(a: Layout, b: Layout, contracting: AxisPair, batch: AxisPair) -> _Arrangement:
    free_a, free_b = (
        tuple(axis for axis in range(len(x.shape)) if axis not in summed and axis not in shared)
        for x, summed, shared in zip((a, b), contracting, batch)
    )
    shared, depth = _sizes(a, batch[0]), _sizes(a, contracting[0])
    rows, columns = _sizes(a, free_a), _sizes(b, free_b)
    shape = shared + rows + columns
    if math.prod(depth) == 1 or math.prod(rows) == math.prod(columns) == 1:
        depth = tuple(n for n in depth if n != 1)
        down, across = (tuple(size for size in sizes if size != 1) for sizes in (rows, columns))
        a_shape = shared + down + (1,) * len(across) + depth
        return _Arrangement(
            batch[0] + free_a + contracting[0],
            a_shape,
            batch[1] + free_b + contracting[1],
            shared + (1,) * len(down) + across + depth,
            shape,
            tuple(range(len(shape))),
            summed=tuple(range(len(a_shape) - len(depth), len(a_shape))),
        )

    # The larger operand chooses the order of the inner axes, so that it needs no copy.
    larger, axes = (a, contracting[0]) if a.size >= b.size else (b, contracting[1])
    order = [axes.index(axis) for axis in _slowest_first(larger, axes)]
    inner_a, inner_b = (tuple(axes[i] for i in order) for axes in contracting)
    (outer_a, merged_a), (outer_b, merged_b) = _split_free(a, free_a), _split_free(b, free_b)
    stack_a, stack_b = _sizes(a, outer_a), _sizes(b, outer_b)
    m, k, n = math.prod(_sizes(a, merged_a)), math.prod(depth), math.prod(_sizes(b, merged_b))

    place_a = {axis: len(shared) + i for i, axis in enumerate(free_a)}
    place_b = {axis: len(shared) + len(free_a) + i for i, axis in enumerate(free_b)}
    places = list(range(len(shared)))
    for axes, place in (
        (outer_a, place_a),
        (outer_b, place_b),
        (merged_a, place_a),
        (merged_b, place_b),
    ):
        places += [place[axis] for axis in axes]
    return _Arrangement(
        batch[0] + outer_a + merged_a + inner_a,
        shared + stack_a + (1,) * len(stack_b) + (m, k),
        batch[1] + outer_b + inner_b + merged_b,
        shared + (1,) * len(stack_a) + stack_b + (k, n),
        tuple(shape[place] for place in places),
        inverse(places),
        batch=shared + stack_a + stack_b,
    )


def _split_free(layout: Layout, free: Shape) -> tuple[Shape, Shape]:
    """The free axes that join the batch, and those that merge into one axis of the matrices."""
    axes = _slowest_first(layout, free)
    for start in range(len(axes)):
        merged = axes[start:]
        sizes, _ = collapse(_sizes(layout, merged), tuple(layout.strides[axis] for axis in merged))
        if len(sizes) <= 1 and math.prod(sizes) >= _LEAST_ROWS:
            return axes[:start], merged
    return (), axes


def _slowest_first(layout: Layout, axes: Shape) -> Shape:
    return tuple(sorted(axes, key=lambda axis: -abs(layout.strides[axis])))


def _sizes(layout: Layout, axes: Shape) -> Shape:
    return tuple(layout.shape[axis] for axis in axes)
