"""Sorting functions."""

from __future__ import annotations

from .._core.primitives import (
    Argsort,
    Sort,
)
from .arguments import as_axis, tensor_of
from .array_object import Array
from .composite import composite

__all__ = ["argsort", "sort"]


@composite
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort `x` along an axis, in the order that `sort` describes.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> x[xp.argsort(x)].tolist()
    [1, 2, 3]
    """
    tensor = tensor_of("argsort", x)
    axis = as_axis("argsort", axis, tensor.ndim)
    order = Argsort(bool(descending))(tensor.moveaxis(axis, -1))
    return Array(order.moveaxis(-1, axis).contiguous())


@composite
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A copy of `x` sorted along an axis.

    Equal elements, such as -0 and 0, always keep their order, and NaN comes last in either
    direction. Complex numbers go by their real parts first.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.sort(x, descending=True).tolist()
    [3, 2, 1]
    """
    tensor = tensor_of("sort", x)
    axis = as_axis("sort", axis, tensor.ndim)
    ordered = Sort(bool(descending))(tensor.moveaxis(axis, -1))
    return Array(ordered.moveaxis(-1, axis))
