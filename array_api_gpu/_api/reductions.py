"""What the functions that reduce share."""

from __future__ import annotations

import math
from typing import TypeAlias

from .._core import ops
from .._core.checks import raise_where
from .._core.dtypes import INT32, real_of
from .._core.layout import Shape, expanded
from .._core.operation import REAL
from .._core.primitives import (
    Reduction,
)
from .._core.selections import Selected, Uncounted, identity_of, ndim_of, reduce_filled
from .._core.stack import current
from .._core.tensor import Tensor, apply, where
from .arguments import as_axes, as_axis, tensor_of
from .array_object import Array

Axis: TypeAlias = int | tuple[int, ...] | None

_UNCOUNTED = ("sum", "prod", "min", "max")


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
    ndim = ndim_of(x)
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    return tuple(sorted(as_axes(function, axis, ndim)))


def count_along(x: Tensor, axes: Shape) -> int:
    return math.prod(map(x.layout.shape.__getitem__, axes))


def reduce_axes(kind: Reduction, x: Tensor, axes: Shape, keepdims: bool) -> Tensor:
    if not axes:
        return x.backend.reduce(kind, x.reshape((1, x.size)), (0,)).reshape(x.shape)
    result = None
    if type(x.storage) is Selected and kind in _UNCOUNTED:
        with x.backend.lock:
            result = (chosen := Uncounted.of(x)) and chosen.reduce(kind)
    result = result or x.backend.reduce(kind, x, axes)
    return result.view(expanded(result.layout, axes)) if keepdims else result


def divisor_of_mean(x: Tensor, axes: Shape) -> Tensor | int:
    """The number of terms. That of a selection stays on the device, in the precision of `x`."""
    if type(x.storage) is Selected and axes and x.dtype.kind in "fc":
        with x.backend.lock:
            if chosen := Uncounted.of(x):
                ones = chosen.mask.astype(INT32)
                count = x.backend.reduce("sum", ones, tuple(range(ones.ndim)))
                return count.astype(real_of(x.dtype))
    return count_along(x, axes)


def extreme(kind: Reduction, x: Array, axis: Axis, keepdims: bool) -> Array:
    tensor = tensor_of(kind, x, REAL)
    if kind.startswith("arg") and axis is not None:
        axis = as_axis(kind, axis, tensor.ndim)
    axes = sorted_axes(kind, axis, tensor)
    is_chosen = type(tensor.storage) is Selected and kind in _UNCOUNTED and axes
    if is_chosen and (result := _extreme_of_selection(kind, tensor)):
        return Array(result.reshape((1,)) if keepdims else result)
    if not count_along(tensor, axes):
        raise ValueError(_no_elements(kind, tensor.shape, axes))
    return Array(reduce_axes(kind, tensor, axes, keepdims))


def _no_elements(kind: Reduction, shape: Shape, axes: Shape) -> str:
    return (
        f"{kind}: an array of shape {shape} has no elements along axes {axes}; check its size first"
    )


def _extreme_of_selection(kind: Reduction, x: Tensor) -> Tensor | None:
    """None if the selection must be counted after all."""
    with x.backend.lock:
        if not (chosen := Uncounted.of(x)):
            return None
        whole, mask, _ = chosen
        if current():
            some = x.backend.reduce("sum", mask, tuple(range(mask.ndim)))
            raise_where(~some, ValueError, _no_elements(kind, (0,), (0,)))
            return chosen.reduce(kind)
        best = reduce_filled(kind, whole, mask)
        # The identity may mean that nothing is chosen. Which zero or NaN wins depends on the order.
        in_doubt = apply(ops.EQUAL, best, identity_of(kind, x.dtype))
        if x.dtype.kind == "f":
            in_doubt = in_doubt | ~(abs(best) > 0)
        in_doubt = in_doubt.astype(INT32)  # the reduction's own kernel can store a whole word
    return None if x.backend.peek(in_doubt) else best
