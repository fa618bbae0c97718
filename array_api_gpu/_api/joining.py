"""The manipulation functions that copy pieces into a new array."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.dtypes import INT64, promote
from .._core.errors import LimitError
from .._core.layout import Layout, Shape, cached, contiguous, strided
from .._core.operation import WRAP
from .._core.tensor import Tensor
from .arguments import as_axis, as_ints, as_shape, tensor_of, tensors_of
from .array import Array

__all__ = ["concat", "roll", "stack"]

# The axes that a roll moves, each with the index of the element that comes first.
_Cuts = tuple[tuple[int, int], ...]
_WRAP = WRAP.typed((INT64,) * 5, INT64)


def _pieces(function: str, arrays: Sequence[Array]) -> list[Tensor]:
    if not isinstance(arrays, (list, tuple, Array)):
        raise TypeError(f"{function}: needs a list or tuple of arrays, got {type(arrays).__name__}")
    if getattr(arrays, "ndim", 1) == 0 or not len(arrays):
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
    cuts = _cuts(tensor.shape, as_ints("roll", "shift", shift), as_ints("roll", "axis", axis))
    try:
        tensor = tensor.backend.gather(tensor, _rolled(tensor, cuts)) if cuts else tensor.copy()
    except LimitError:
        for along, cut in cuts:
            halves = [tensor.narrow(along, cut, tensor.shape[along]), tensor.narrow(along, 0, cut)]
            tensor = _join("roll", halves, along)
    return Array(tensor if tensor.shape == source.shape else tensor.reshape(source.shape))


@cached
def _cuts(shape: Shape, shifts: Shape, axes: Shape) -> _Cuts:
    if 1 not in (len(shifts), len(axes)) and len(shifts) != len(axes):
        raise ValueError(f"roll: shift {shifts} and axis {axes} differ in length")
    totals = [0] * len(shape)
    for shift, axis in zip(shifts * len(axes), axes * len(shifts) if len(axes) == 1 else axes):
        totals[as_axis("roll", axis, len(shape))] += shift
    if 0 in shape:
        return ()
    return tuple((axis, -t % n) for axis, (t, n) in enumerate(zip(totals, shape)) if t % n)


@cached
def _index_along(shape: Shape, axis: int) -> Layout:
    return strided(shape, tuple(int(each == axis) for each in range(len(shape))))


def _rolled(x: Tensor, cuts: _Cuts) -> Tensor:
    """Where each element of the rolled array is in memory. As a gather, a roll fuses."""
    layout = x.layout
    low, shape, dense = layout.low, layout.shape, contiguous(layout.shape)
    counter = x.backend.arange(max(layout.high - low + 1, *shape))
    positions = counter.view(layout, -low)
    for axis, cut in cuts:
        n, stride = shape[axis], layout.strides[axis]
        ahead, low = cut * stride + low, 0
        index = counter.view(_index_along(shape, axis))
        positions = x.backend.map(
            _WRAP, (positions, index, n - cut, ahead, ahead - n * stride), dense, dense
        )
    return positions
