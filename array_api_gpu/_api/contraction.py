"""Any contraction of two tensors, as a stack of matrix products or a fused sum."""

from __future__ import annotations

import math
from typing import NamedTuple

from .._core.dtypes import BOOL, accumulator_of, numpy_promote, promote
from .._core.layout import Layout, Shape, cached, collapse, inverse
from .._core.primitives import (
    MATMUL,
)
from .._core.tensor import Tensor

AxisPair = tuple[Shape, Shape]

# Free axes that do not merge become a batch if that leaves matrices this tall, or are copied.
_LEAST_ROWS = 32
# Inner axes do likewise if that leaves them this deep, and the products are then summed.
_LEAST_DEPTH = 32
# A batch pads each matrix to whole tiles. That is weighed against a copy, which takes as long for
# an element as this many multiplications, and longer if it changes the fastest axis.
_TILE, _PRODUCTS_PER_COPY, _TRANSPOSING = 64, 64, 2
# One more launch takes as long as copying this many elements.
_LAUNCH = 1 << 20


def sum_over(x: Tensor, axes: Shape) -> Tensor:
    """The sum over sorted axes in `x`'s own dtype, which for bool is "or"."""
    if not axes:
        return x
    if not x.size:
        shape = tuple(n for axis, n in enumerate(x.shape) if axis not in axes)
        return x.backend.full(shape, 0, x.dtype)
    return x.backend.reduce("max" if x.dtype is BOOL else "sum", x, axes)


def multipliable(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Operands for `MATMUL`, which promotes as NumPy does whatever the default dtype."""
    dtype = promote(a.dtype, b.dtype)
    return (
        (a, b) if dtype is numpy_promote(a.dtype, b.dtype) else (a.astype(dtype), b.astype(dtype))
    )


def dot(a: Tensor, b: Tensor, axes: Shape) -> Tensor:
    """The sum of `a * b` over sorted axes. Pending operands and the product are never stored."""
    dtype = promote(a.dtype, b.dtype)
    wide = accumulator_of(dtype)
    if wide is dtype:
        return sum_over(a * b, axes)
    return sum_over(a.astype(wide) * b.astype(wide), axes).astype(dtype)


def contract(a: Tensor, b: Tensor, contracting: AxisPair, batch: AxisPair) -> Tensor:
    """Sum over pairs of axes. The result has the batch axes, then the rest of `a`'s and `b`'s."""
    a, b = multipliable(a, b)
    dtype = promote(a.dtype, b.dtype)
    plan = _arrange(a.layout, b.layout, contracting, batch, accumulator_of(dtype) is dtype)
    a, b = plan.a.of(a), plan.b.of(b)
    if plan.batch is None:
        result = dot(a, b, plan.summed)
    else:
        a, b = a.broadcast_to(plan.batch + a.shape[-2:]), b.broadcast_to(plan.batch + b.shape[-2:])
        result = sum_over(MATMUL(a, b.mT), plan.summed)
    return result.reshape(plan.result_shape).permute(plan.result_order)


class _Reading(NamedTuple):
    """How to permute and reshape an operand, so that its inner axes come last."""

    order: Shape
    shape: Shape
    transposed: bool = False

    def of(self, x: Tensor) -> Tensor:
        x = x.permute(self.order).reshape(self.shape)
        return x.mT if self.transposed else x


class _Arrangement(NamedTuple):
    """How to read the operands, and then sum, reshape and permute their product."""

    a: _Reading
    b: _Reading
    result_shape: Shape
    result_order: Shape
    summed: Shape
    batch: Shape | None = None
    """None for an elementwise product, where no element is worth sharing."""


@cached
def _arrange(
    a: Layout, b: Layout, contracting: AxisPair, batch: AxisPair, may_split: bool
) -> _Arrangement:
    """`may_split` allows partial sums in the dtype of the result."""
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
            _Reading(batch[0] + free_a + contracting[0], a_shape),
            _Reading(
                batch[1] + free_b + contracting[1], shared + (1,) * len(down) + across + depth
            ),
            shape,
            tuple(range(len(shape))),
            summed=tuple(range(len(a_shape) - len(depth), len(a_shape))),
        )

    # Either operand may choose the order of the inner axes, and the slower ones may be a batch.
    pairs = [pair for pair in zip(*contracting) if a.shape[pair[0]] != 1]
    options = []
    for side, x in enumerate((a, b)):
        inner_a, inner_b = zip(*sorted(pairs, key=lambda pair: -abs(x.strides[pair[side]])))
        for cut in range(len(pairs) if may_split else 1):
            if cut and math.prod(_sizes(a, inner_a[cut:])) < _LEAST_DEPTH:
                break
            left = _as_matrices(a, free_a, inner_a, cut, math.prod(columns))
            right = _as_matrices(b, free_b, inner_b, cut, math.prod(rows))
            partial = _LAUNCH + math.prod(shape + _sizes(a, inner_a[:cut])) if cut else 0
            options.append((left.cost + right.cost + partial, cut, left, right))
    _, cut, left, right = min(options, key=lambda option: option[:2])
    outer_a, merged_a, outer_b, merged_b = left.outer, left.merged, right.outer, right.merged
    stack_a, stack_b = _sizes(a, outer_a), _sizes(b, outer_b)
    common = _sizes(a, left.inner[:cut]) + shared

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
        left.reading(a, batch[0], cut, common + stack_a + (1,) * len(stack_b)),
        right.reading(b, batch[1], cut, common + (1,) * len(stack_a) + stack_b),
        tuple(shape[place] for place in places),
        inverse(places),
        batch=common + stack_a + stack_b,
        summed=tuple(range(cut)),
    )


class _Matrices(NamedTuple):
    """An operand's axes as those of a stack of matrices."""

    outer: Shape
    """The free axes that join the batch."""
    merged: Shape
    """The free axes that merge into one."""
    inner: Shape
    transposed: bool
    """Whether the free axis is the faster, which a copy had best keep."""
    cost: float
    """In elements copied."""

    def reading(self, x: Layout, shared: Shape, cut: int, stack: Shape) -> _Reading:
        first, second = self.merged, self.inner[cut:]
        if self.transposed:
            first, second = second, first
        order = self.inner[:cut] + shared + self.outer + first + second
        units = tuple(axis for axis in range(len(x.shape)) if axis not in order)
        matrix = math.prod(_sizes(x, first)), math.prod(_sizes(x, second))
        return _Reading(units + order, stack + matrix, self.transposed)


def _as_matrices(x: Layout, free: Shape, inner: Shape, cut: int, partners: int) -> _Matrices:
    """The cheapest form, when `cut` inner axes are a batch and each row meets `partners` others."""
    free, depth = _slowest_first(x, free), inner[cut:]
    moving = [axis for axis in free + inner if x.shape[axis] > 1 and x.strides[axis]]
    fastest = _slowest_first(x, tuple(moving))[-1] if moving else None
    transposed = fastest in free
    in_order = transposed or fastest is None or fastest == depth[-1]
    cost = _LAUNCH + x.size * (1 if in_order else _TRANSPOSING)
    copy = _Matrices((), free, inner, transposed, cost)
    if not _merges(x, depth) or fastest in inner[:cut]:
        return copy
    start = next(start for start in range(len(free) + 1) if _merges(x, free[start:]))
    if not start:
        return copy._replace(cost=0)
    rows = math.prod(_sizes(x, free[start:]))
    waste = x.size * (-rows % _TILE / rows) * partners / _PRODUCTS_PER_COPY
    if rows < _LEAST_ROWS or waste > copy.cost:
        return copy
    return _Matrices(free[:start], free[start:], inner, transposed, waste)


def _merges(x: Layout, axes: Shape) -> bool:
    sizes, _ = collapse(_sizes(x, axes), tuple(x.strides[axis] for axis in axes))
    return len(sizes) <= 1


def _slowest_first(layout: Layout, axes: Shape) -> Shape:
    return tuple(sorted(axes, key=lambda axis: -abs(layout.strides[axis])))


def _sizes(layout: Layout, axes: Shape) -> Shape:
    return tuple(layout.shape[axis] for axis in axes)
