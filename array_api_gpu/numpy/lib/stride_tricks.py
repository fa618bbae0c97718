"""Views whose elements overlap."""

from __future__ import annotations

from typing import Any

from ..._api.arguments import as_axis, as_ints, as_shape
from ..._api.array_object import Array
from ..._core.layout import contiguous, strided
from .._operands import ArrayLike, as_array

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: ArrayLike,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """A view with any shape and strides in bytes, within the memory that `x` spans.

    It is read-only exactly if its elements overlap, whatever `writeable` asks.
    """
    name, array = "as_strided", as_array("as_strided", x)
    sizes = array.shape if shape is None else as_shape(name, shape)
    tensor, steps = array._tensor, contiguous(sizes).strides
    if strides is not None or shape is None:
        in_bytes = array.strides if strides is None else as_ints(name, "strides", strides)
        if len(in_bytes) != len(sizes) or any(step % array.itemsize for step in in_bytes):
            raise ValueError(f"{name}: needs a stride of whole elements for each axis of {sizes}")
        steps = tuple(step // array.itemsize for step in in_bytes)
    layout = strided(sizes, steps)
    inside = tensor.size and tensor.layout.low <= layout.low and layout.high <= tensor.layout.high
    if layout.size and not inside:
        raise ValueError(f"{name}: the view would reach outside the array")
    return Array(tensor.view(layout))


def sliding_window_view(
    x: ArrayLike,
    window_shape: Any,
    axis: Any = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """Every window of a shape, with its own axes last. Windows that overlap are read-only.

    >>> sliding_window_view([1, 2, 3], 2).tolist()
    [[1, 2], [2, 3]]
    """
    name = "sliding_window_view"
    if writeable:
        raise NotImplementedError(f"{name}: writeable=True is not supported, as windows overlap")
    tensor, window = as_array(name, x)._tensor, as_shape(name, window_shape)
    named = range(tensor.ndim) if axis is None else as_ints(name, "axis", axis)
    axes = [as_axis(name, one, tensor.ndim) for one in named]
    if len(axes) != len(window):
        raise ValueError(f"{name}: needs a size for each of {len(axes)} axes, got {window}")
    shape = list(tensor.shape)
    for one, size in zip(axes, window):
        if size > shape[one]:
            raise ValueError(f"{name}: a window of {window} does not fit in shape {tensor.shape}")
        shape[one] -= size - 1
    strides = (*tensor.strides, *(tensor.strides[one] for one in axes))
    return Array(tensor.view(strided(as_shape(name, (*shape, *window)), strides)))
