"""What the functions that reduce share."""

from __future__ import annotations

import math
from typing import TypeAlias

from .._core import ops
from .._core.layout import Layout, Shape, cached, strided
from .._core.operation import REAL
from .._core.primitives import (
    Reduction,
)
from .._core.tensor import Tensor, apply, where
from .arguments import as_axes, as_axis, tensor_of
from .array_object import Array

Axis: TypeAlias = int | tuple[int, ...] | None


def reduced(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    """A reduction that broadcasts against `x`."""
    if not axes or not x.size:
        return x
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    return x.backend.reduce(kind, x, axes).reshape(shape)


def log_of_sum(terms: Tensor, leading: Tensor, axes: Shape) -> tuple[Tensor, Tensor]:
    """The logarithm of a sum's magnitude, and the sum.

    The `leading` terms are added apart from the others, which would be lost beside them.
    """
    peak = reduced("sum", where(leading, terms, 0), axes)
    rest = reduced("sum", where(leading, 0, terms), axes)
    total, small = peak + rest, abs(rest) < 0.5 * abs(peak)
    excess = apply(ops.LOG1P, where(small, rest, 0) / where(small, peak, 1))
    return apply(ops.LOG, abs(where(small, peak, total))) + excess, total


def sorted_axes(function: str, axis: Axis, x: Tensor) -> Shape:
    ndim = len(x.layout.shape)
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    return tuple(sorted(as_axes(function, axis, ndim)))


def count_along(x: Tensor, axes: Shape) -> int:
    return math.prod(map(x.layout.shape.__getitem__, axes))


def reduce_axes(kind: Reduction, x: Tensor, axes: Shape, keepdims: bool) -> Tensor:
    if not axes:
        return x.backend.reduce(kind, x.reshape((1, x.size)), (0,)).reshape(x.shape)
    result = x.backend.reduce(kind, x, axes)
    return result.view(_with_axes(result.layout, axes)) if keepdims else result


@cached
def _with_axes(layout: Layout, axes: Shape) -> Layout:
    shape, strides = list(layout.shape), list(layout.strides)
    for axis in axes:
        shape.insert(axis, 1)
        strides.insert(axis, 0)
    return strided(tuple(shape), tuple(strides))


def extreme(kind: Reduction, x: Array, axis: Axis, keepdims: bool) -> Array:
    tensor = tensor_of(kind, x, REAL)
    if kind.startswith("arg") and axis is not None:
        axis = as_axis(kind, axis, tensor.ndim)
    axes = sorted_axes(kind, axis, tensor)
    if not count_along(tensor, axes):
        raise ValueError(
            f"{kind}: an array of shape {tensor.shape} has no elements along axes {axes}; "
            "check its size first"
        )
    return Array(reduce_axes(kind, tensor, axes, keepdims))
