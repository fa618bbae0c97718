"""Manipulation functions. Those that only rearrange give views where strides allow."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core import layout as layouts
from .._core.dtypes import INT64
from .._core.layout import Layout, Shape, cached, contiguous, strided
from .._core.operation import INTEGRAL, check_kind
from .._core.primitives import (
    Scan,
    Search,
)
from .._core.tensor import Tensor
from .arguments import as_axes, as_axis, as_ints, as_shape, tensor_of, tensors_of
from .array_object import Array
from .composite import composite
from .joining import (
    Roll,
    check_count,
    cuts_of,
    is_device_integer,
    join,
    known_shift,
    pieces_of,
    repeat_all,
    rolled_by,
)
from .selection import pick
from .subscript import as_index

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Views of the arrays, all with the shape that they broadcast to."""
    tensors = tensors_of("broadcast_arrays", *arrays)
    shape = _common_shape("broadcast_arrays", *[tensor.layout.shape for tensor in tensors])
    return tuple([Array(tensor.broadcast_to(shape)) for tensor in tensors])


@cached
def _common_shape(function: str, *shapes: Shape) -> Shape:
    return as_shape(function, layouts.broadcast_shapes(function, *shapes))


def broadcast_shapes(*shapes: Shape) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    checked = [as_shape("broadcast_shapes", shape) for shape in shapes]
    return layouts.broadcast_shapes("broadcast_shapes", *checked)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A view of `x` stretched to `shape`. It is read-only where elements repeat.

    >>> import array_api_gpu as xp
    >>> xp.broadcast_to(xp.arange(2), (2, 2)).tolist()
    [[0, 1], [0, 1]]
    """
    tensor, sizes = tensor_of("broadcast_to", x), as_shape("broadcast_to", shape)
    if _common_shape("broadcast_to", tensor.shape, sizes) != sizes:
        raise ValueError(
            f"broadcast_to: shape {tensor.shape} cannot be stretched to {sizes}; only axes of "
            "size 1 can change, and none can be dropped"
        )
    return Array(tensor.broadcast_to(sizes))


def expand_dims(x: Array, /, axis: int | Shape = 0) -> Array:
    """A view with new axes of size 1 at these positions of the result.

    >>> import array_api_gpu as xp
    >>> xp.expand_dims(xp.ones(3), axis=1).shape
    (3, 1)
    """
    tensor, wanted = tensor_of("expand_dims", x), as_ints("expand_dims", "axis", axis)
    return Array(tensor.view(_expanded(tensor.layout, wanted)))


@cached
def _expanded(layout: Layout, axes: Shape) -> Layout:
    shape, strides = list(layout.shape), list(layout.strides)
    for place in sorted(as_axes("expand_dims", axes, len(shape) + len(axes))):
        shape.insert(place, 1)
        strides.insert(place, 0)
    return strided(as_shape("expand_dims", shape), tuple(strides))


@composite
def flip(x: Array, /, *, axis: int | Shape | None = None) -> Array:
    """A view with the order of the elements reversed along `axis`, or along every axis.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.flip(x, axis=1).tolist()
    [[2.0, 1.0], [4.0, 3.0]]
    """
    tensor = tensor_of("flip", x)
    axes = as_axes("flip", axis, tensor.ndim)
    steps = [-1 if i in axes else 1 for i in range(tensor.ndim)]
    return Array(tensor[tuple(slice(None, None, step) for step in steps)])


def moveaxis(x: Array, source: int | Shape, destination: int | Shape, /) -> Array:
    """A view with the axes `source` moved to `destination`, and the others in their order."""
    tensor = tensor_of("moveaxis", x)
    moves = as_ints("moveaxis", "source", source), as_ints("moveaxis", "destination", destination)
    return Array(tensor.view(_moved(tensor.layout, *moves)))


@cached
def _moved(layout: Layout, source: Shape, destination: Shape) -> Layout:
    ndim = len(layout.shape)
    sources, places = as_axes("moveaxis", source, ndim), as_axes("moveaxis", destination, ndim)
    if len(sources) != len(places):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length"
        )
    order = [axis for axis in range(ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources)):
        order.insert(place, axis)
    return layouts.permuted(layout, tuple(order))


def permute_dims(x: Array, /, axes: Shape) -> Array:
    """A view whose axis `i` is axis `axes[i]` of `x`.

    >>> import array_api_gpu as xp
    >>> xp.permute_dims(xp.ones((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    tensor = tensor_of("permute_dims", x)
    order = as_axes("permute_dims", as_ints("permute_dims", "axes", axes), tensor.ndim)
    if len(order) != tensor.ndim:
        raise ValueError(f"permute_dims: axes must name each of {tensor.ndim} axes, got {axes}")
    return Array(tensor.permute(order))


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The elements in row-major order under `shape`, in which one size may be -1.

    The result is a view where strides allow one. `copy=True` always copies, and `copy=False`
    raises `ValueError` where a copy is needed.

    >>> import array_api_gpu as xp
    >>> xp.reshape(xp.arange(6), (2, -1)).tolist()
    [[0, 1, 2], [3, 4, 5]]
    """
    tensor = x._tensor if type(x) is Array else tensor_of("reshape", x)
    sizes, view = _plan_reshape(tensor.layout, as_ints("reshape", "shape", shape))
    if view is not None and not copy:
        return Array(Tensor(tensor.backend, tensor.storage, tensor.dtype, view, tensor.offset))
    if copy is False:
        raise ValueError(
            f"reshape: no view of this strided array has shape {sizes}, but copy=False; "
            "pass copy=None"
        )
    return Array(tensor.copy().view(contiguous(sizes)))


@cached
def _plan_reshape(layout: Layout, shape: Shape) -> tuple[Shape, Layout | None]:
    """The shape with its -1 worked out, and the view that has it, if one does."""
    if shape.count(-1) > 1:
        raise ValueError(f"reshape: only one size can be -1, got {shape}")
    known = math.prod(n for n in shape if n != -1)
    sizes = tuple(layout.size // known if n == -1 and known > 0 else n for n in shape)
    if math.prod(sizes) != layout.size or min(sizes, default=0) < 0:
        raise ValueError(
            f"reshape: the {layout.size} elements of shape {layout.shape} do not fill shape {shape}"
        )
    return sizes, layouts.reshaped(layout, as_shape("reshape", sizes))


def squeeze(x: Array, /, axis: int | Shape) -> Array:
    """A view without these axes, each of which has size 1.

    >>> import array_api_gpu as xp
    >>> xp.squeeze(xp.ones((1, 3)), axis=0).shape
    (3,)
    """
    tensor = tensor_of("squeeze", x)
    if axis is None:
        return x.squeeze()
    axes = as_axes("squeeze", axis, tensor.ndim)
    if any(tensor.shape[i] != 1 for i in axes):
        raise ValueError(f"squeeze: axis {axis} of shape {tensor.shape} must have size 1")
    return Array(tensor.reshape(tuple(n for i, n in enumerate(tensor.shape) if i not in axes)))


@composite
def tile(x: Array, repetitions: Shape, /) -> Array:
    """`x` repeated as a whole, the given number of times along each axis.

    >>> import array_api_gpu as xp
    >>> xp.tile(xp.arange(2), (3,)).tolist()
    [0, 1, 0, 1, 0, 1]
    """
    tensor, counts = tensor_of("tile", x), as_shape("tile", repetitions)
    counts = (1,) * (tensor.ndim - len(counts)) + counts
    tensor = tensor[(None,) * (len(counts) - tensor.ndim)]
    shape = as_shape("tile", [count * n for count, n in zip(counts, tensor.shape)])
    if 0 in shape:
        return Array(tensor.backend.empty(shape, tensor.dtype))
    # Each axis becomes two, of which the outer one stays in place.
    axes = [
        axis
        for count, n, stride in zip(counts, tensor.shape, tensor.strides)
        for axis in ((count, 0), (n, stride))
        if axis[0] > 1
    ]
    repeated = strided(tuple(n for n, _ in axes), tuple(stride for _, stride in axes))
    return Array(tensor.view(repeated).copy().view(contiguous(shape)))


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """`x[i]` for each position along `axis`: views, or copies of a vector's elements."""
    tensor = tensor_of("unstack", x)
    tensor = tensor.moveaxis(as_axis("unstack", axis, tensor.ndim), 0)
    positions = list(range(tensor.shape[0]))  # fails at once for an empty array's endless axis
    return tuple(map(Array(tensor).__getitem__, positions))


@composite
def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeat each slice along an axis, or each element of the flattened array if `axis` is None.

    `repeats` is one count for all, or a vector with a count for each. An array of counts makes
    this wait for the device, to learn the result's shape.

    >>> import array_api_gpu as xp
    >>> xp.repeat(xp.arange(2), 3).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    tensor = tensor_of("repeat", x)
    if axis is None:
        tensor, axis = tensor.reshape((tensor.size,)), 0
    axis = as_axis("repeat", axis, tensor.ndim)
    if isinstance(repeats, (int, np.integer)):
        return Array(repeat_all(tensor, int(repeats), axis))

    if type(repeats) is Array:
        check_kind("repeat", repeats.dtype, INTEGRAL)
        repeats = Array(repeats._tensor.astype(INT64)) if repeats.dtype.kind == "b" else repeats
    counts = as_index("repeat", repeats, tensor)
    if counts.shape not in ((), (1,), (tensor.shape[axis],)):
        raise ValueError(
            f"repeat: repeats must have one count or {tensor.shape[axis]}, got shape {counts.shape}"
        )
    if counts.size <= 1:
        count = tensor.backend.ranges((counts,), exact=True)[0][0] if counts.size else 0
        return Array(repeat_all(tensor, count, axis))
    ends = Scan("sum", 0, INT64)(counts)
    (least, most), (lowest_end, total) = tensor.backend.ranges((counts, ends), exact=True)
    check_count(least)
    if lowest_end < 0 or most >= 1 << 63:
        raise ValueError("repeat: the counts add up to more than an int64 can hold")
    sources = Search(True)(ends, tensor.backend.arange(total))
    return Array(pick(tensor, sources, axis).contiguous())


@composite
def concat(arrays: tuple[Array, ...] | list[Array], /, *, axis: int | None = 0) -> Array:
    """The arrays end to end along `axis`, or flattened and end to end if that is None.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.concat([x, x[:1]]).tolist()
    [3, 1, 2, 3]
    """
    pieces = pieces_of("concat", arrays)
    if axis is None:
        pieces, axis = [piece.reshape((piece.size,)) for piece in pieces], 0
    return Array(join("concat", pieces, as_axis("concat", axis, pieces[0].ndim)))


@composite
def stack(arrays: tuple[Array, ...] | list[Array], /, *, axis: int = 0) -> Array:
    """Arrays of one shape, side by side along a new axis.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.stack([x, -x], axis=1).tolist()
    [[3, -3], [1, -1], [2, -2]]
    """
    pieces = pieces_of("stack", arrays)
    first = pieces[0].shape
    axis = as_axis("stack", axis, len(first) + 1)
    for piece in pieces:
        if piece.shape != first:
            raise ValueError(f"stack: needs arrays of one shape, got {first} and {piece.shape}")
    shape = (*first[:axis], 1, *first[axis:])
    return Array(join("stack", [piece.reshape(shape) for piece in pieces], axis))


def roll(x: Array, /, shift: Any, *, axis: int | Shape | None = None) -> Array:
    """The elements moved `shift` places along `axis`, those that fall off one end entering at the
    other. Without an axis, the flattened array is rolled.

    >>> import array_api_gpu as xp
    >>> xp.roll(xp.arange(4), 1).tolist()
    [3, 0, 1, 2]
    """
    return _roll(x, known_shift(shift), axis)


@composite
def _roll(x: Array, shift: Any, axis: int | Shape | None) -> Array:
    source = tensor = tensor_of("roll", x)
    if axis is None:
        tensor, axis = tensor.reshape((tensor.size,)), 0
    axes = as_ints("roll", "axis", axis)
    if is_device_integer(shift, x) and len(axes) == 1 and tensor.size:
        tensor = rolled_by(tensor, shift._tensor, as_axis("roll", axes[0], tensor.ndim))
    else:
        tensor = Roll(cuts_of(tensor.shape, as_ints("roll", "shift", shift), axes))(tensor)
    return Array(tensor if tensor.shape == source.shape else tensor.reshape(source.shape))
