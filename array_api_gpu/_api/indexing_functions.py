"""Indexing functions."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._core.primitives import (
    Scatter,
    Select,
)
from .._core.tensor import Tensor
from .arguments import as_axis, tensor_of
from .array_object import Array, check_writable
from .composite import composite, composite_of_numbers
from .lending import writes_to
from .selection import check_rank, checked, pick
from .subscript import as_index, as_values, stretched

__all__ = ["put_along_axis", "take", "take_along_axis"]


@composite
def take(x: Array, indices: Array | int, /, *, axis: int | None = None) -> Array:
    """The slices of `x` at `indices` along an axis, or its flattened elements if `axis` is None.

    Negative indices count from the end, and one out of range raises `IndexError`. The axes of
    `indices` replace `axis`, so an integer removes it.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.take(x, xp.asarray([2, 0])).tolist()
    [2, 3]
    """
    tensor = tensor_of("take", x, beside=indices)
    if axis is None:
        tensor, axis = tensor.reshape((tensor.size,)), 0
    axis = as_axis("take", axis, tensor.ndim)
    if isinstance(indices, (int, np.integer)):
        if not -tensor.shape[axis] <= indices < tensor.shape[axis]:
            raise IndexError(
                f"take: index {indices} is out of bounds for axis {axis} with size "
                f"{tensor.shape[axis]}"
            )
        return Array(tensor[(*[slice(None)] * axis, operator.index(indices))].copy().as_scalar())
    index = as_index("take", indices, tensor)
    check_rank("take", tensor.ndim - 1 + index.ndim)
    (index,) = checked("take", (index,), tensor.shape[axis:], (axis,))
    return Array(pick(tensor, index, axis).contiguous())


@composite
def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """The elements that each line of `indices` names in the matching line of `x`.

    The other axes broadcast. With the result of `argsort`, this sorts `x`.
    """
    tensor = tensor_of("take_along_axis", x, beside=indices)
    if axis is None:
        tensor, axis = tensor.reshape((tensor.size,)), 0
    key = _along("take_along_axis", tensor, as_index("take_along_axis", indices, tensor), axis)
    return Array(Select()(tensor, *key))


@writes_to("x")
def put_along_axis(x: Array, indices: Array, /, values: Any, axis: int = -1) -> None:
    """Write `values` to the elements that `take_along_axis` would read. The last write wins."""
    name = "put_along_axis"
    tensor = tensor_of(name, x)
    check_writable(name, tensor)
    key = _along(name, tensor, as_index(name, indices, tensor), axis)
    written = as_values(name, values, tensor).astype(tensor.dtype)
    Scatter()(tensor, stretched(name, written, key[0].shape), *key)


def _along(function: str, x: Tensor, index: Tensor, axis: Any) -> list[Tensor]:
    """An index for every axis of `x`: the given one for `axis`, and all positions for the rest."""
    axis = as_axis(function, axis, x.ndim)
    if index.ndim != x.ndim:
        raise ValueError(
            f"{function}: indices must have the array's {x.ndim} axes, got {index.ndim}"
        )
    key = [
        index if other == axis else x.backend.arange(size)[(..., *[None] * (x.ndim - 1 - other))]
        for other, size in enumerate(x.shape)
    ]
    return checked(function, key, x.shape, range(x.ndim))


Array._at_indices = composite_of_numbers(Array._at_indices)  # type: ignore[method-assign]
Array._put_at_indices = composite(Array._put_at_indices)  # type: ignore[method-assign]
