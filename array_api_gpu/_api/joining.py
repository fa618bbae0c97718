"""The manipulation functions that copy pieces into a new array."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.dtypes import promote
from .._core.layout import Shape
from .._core.tensor import Tensor
from .arguments import as_axis, as_ints, as_shape, tensor_of, tensors_of
from .array import Array

__all__ = ["concat", "roll", "stack"]


def _pieces(function: str, arrays: Sequence[Array]) -> list[Tensor]:
    if not isinstance(arrays, (list, tuple, Array)):
        raise TypeError(f"{function}: needs a list or tuple of arrays, got {type(arrays).__name__}")
    if not len(arrays):
        raise ValueError(f"{function}: needs at least one array")
    return tensors_of(function, *arrays)


def _join(function: str, pieces: list[Tensor], axis: int) -> Tensor:
    shape = list(pieces[0].shape)
    shape[axis] = sum(piece.shape[axis] for piece in pieces)
    dtype = promote(*dict.fromkeys(piece.dtype for piece in pieces))
    result, start = pieces[0].backend.empty(as_shape(function, shape), dtype), 0
    for piece in pieces:
        result.narrow(axis, start, start + piece.shape[axis]).assign(piece)
        start += piece.shape[axis]
    return result


def concat(arrays: tuple[Array, ...] | list[Array], /, *, axis: int | None = 0) -> Array:
    """The arrays end to end along `axis`, or flattened and end to end if that is None."""
    pieces = _pieces("concat", arrays)
    if axis is None:
        pieces, axis = [piece.reshape((piece.size,)) for piece in pieces], 0
    first = pieces[0].shape
    axis = as_axis("concat", axis, len(first))
    for shape in (piece.shape for piece in pieces):
        others_agree = shape[:axis] == first[:axis] and shape[axis + 1 :] == first[axis + 1 :]
        if len(shape) != len(first) or not others_agree:
            raise ValueError(f"concat: shapes {first} and {shape} may differ only in axis {axis}")
    return Array(_join("concat", pieces, axis))


def stack(arrays: tuple[Array, ...] | list[Array], /, *, axis: int = 0) -> Array:
    """Arrays of one shape, side by side along a new axis."""
    pieces = _pieces("stack", arrays)
    first = pieces[0].shape
    axis = as_axis("stack", axis, len(first) + 1)
    for piece in pieces:
        if piece.shape != first:
            raise ValueError(f"stack: needs arrays of one shape, got {first} and {piece.shape}")
    shape = (*first[:axis], 1, *first[axis:])
    return Array(_join("stack", [piece.reshape(shape) for piece in pieces], axis))


def roll(x: Array, /, shift: int | Shape, *, axis: int | Shape | None = None) -> Array:
    """The elements moved `shift` places along `axis`, those that fall off one end entering at the
    other. Without an axis, the flattened array is rolled."""
    source = tensor = tensor_of("roll", x)
    if axis is None:
        tensor, axis = tensor.reshape((tensor.size,)), 0
    shifts = as_ints("roll", "shift", shift)
    axes = [as_axis("roll", item, tensor.ndim) for item in as_ints("roll", "axis", axis)]
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"roll: shift {shift} and axis {axis} differ in length")
    for along in dict.fromkeys(axes):
        n = tensor.shape[along]
        cut = -sum(s for s, a in zip(shifts, axes) if a == along) % max(n, 1)
        if cut:
            halves = [tensor.narrow(along, cut, n), tensor.narrow(along, 0, cut)]
            tensor = _join("roll", halves, along)
    return Array((tensor.copy() if tensor.cell is source.cell else tensor).reshape(source.shape))
