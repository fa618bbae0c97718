"""Sorting functions, and the median."""

from __future__ import annotations

import math

from .._core import ops
from .._core.dtypes import FLOAT64, accumulator_of
from .._core.operation import REAL
from .._core.tensor import apply, where
from .arguments import as_axes, as_axis, tensor_of
from .array import Array

__all__ = ["argsort", "median", "sort"]


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort `x` along an axis, in the order that `sort` describes."""
    tensor = tensor_of("argsort", x)
    axis = as_axis("argsort", axis, tensor.ndim)
    order = tensor.backend.ordering.argsort(tensor.moveaxis(axis, -1), descending=bool(descending))
    return Array(order.moveaxis(-1, axis))


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A copy of `x` sorted along an axis.

    Equal elements, such as -0 and 0, always keep their order, and NaN comes last in either
    direction. Complex numbers go by their real parts first.
    """
    tensor = tensor_of("sort", x)
    axis = as_axis("sort", axis, tensor.ndim)
    ordered = tensor.backend.ordering.sort(tensor.moveaxis(axis, -1), descending=bool(descending))
    return Array(ordered.moveaxis(-1, axis))


def median(
    x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """The middle value over some axes, or the mean of the middle two; float64 for integers.

    It is NaN where a value is NaN or there are none.
    """
    tensor = tensor_of("median", x, REAL)
    axes = as_axes("median", axis, tensor.ndim)
    kept = [other for other in range(tensor.ndim) if other not in axes]
    shape = tuple([tensor.shape[other] for other in kept])
    count = math.prod([tensor.shape[other] for other in axes])
    dtype = tensor.dtype if tensor.dtype.kind == "f" else FLOAT64
    if not count:
        middle = tensor.backend.full(shape, math.nan, dtype)
    else:
        rows = tensor.permute((*kept, *sorted(axes))).reshape((*shape, count))
        ordered, wide = tensor.backend.ordering.sort(rows), accumulator_of(dtype)
        middle, last = ordered[..., count // 2].astype(wide), ordered[..., -1]
        if not count % 2:
            middle = (ordered[..., count // 2 - 1].astype(wide) + middle) * 0.5
        middle = where(apply(ops.ISNAN, last), math.nan, middle).astype(dtype)
        tensor.backend.evaluate((middle,))  # lets go of the sorted copy
    if keepdims:
        middle = middle.reshape(tuple([1 if a in axes else n for a, n in enumerate(tensor.shape)]))
    return Array(middle)
