"""How pieces of arrays are copied into a new one: joined, rolled or repeated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import ops
from .._core.compound import Compound
from .._core.dtypes import INT64, promote
from .._core.errors import LimitError
from .._core.layout import Layout, Shape, cached, collapse, contiguous, strided
from .._core.operation import WRAP
from .._core.tensor import Tensor, apply
from .._devices.known import known_integer
from .._transforms.batching import Batching, batching_rule
from .._transforms.rules import Call, rule
from .arguments import array_of, as_axis, as_shape, tensors_of
from .array_object import Array
from .selection import pick

# The axes that a roll moves, each with the index of the element that comes first.
_Cuts = tuple[tuple[int, int], ...]
_WRAP = WRAP.typed((INT64,) * 5, INT64)


def pieces_of(function: str, arrays: Sequence[Array]) -> list[Tensor]:
    if type(arrays) is np.ndarray:
        arrays = array_of(function, arrays)  # type: ignore[assignment]
    if not isinstance(arrays, (list, tuple, Array)):
        raise TypeError(f"{function}: needs a list or tuple of arrays, got {type(arrays).__name__}")
    if getattr(arrays, "ndim", 1) == 0 or not len(arrays):
        raise ValueError(f"{function}: needs at least one array")
    return tensors_of(function, *arrays)


def join(function: str, pieces: list[Tensor], axis: int) -> Tensor:
    first = max((piece.shape for piece in pieces), key=len)
    for other in (piece.shape for piece in pieces):
        others_agree = other[:axis] == first[:axis] and other[axis + 1 :] == first[axis + 1 :]
        if len(other) != len(first) or not others_agree:
            raise ValueError(
                f"{function}: shapes {first} and {other} may differ only in axis {axis}"
            )
    shape = list(first)
    shape[axis] = sum(piece.shape[axis] for piece in pieces)
    dtype = promote(*dict.fromkeys(piece.dtype for piece in pieces))
    result, start = pieces[0].backend.empty(as_shape(function, shape), dtype), 0
    for piece in pieces:
        result.narrow(axis, start, start + piece.shape[axis]).assign(piece)
        start += piece.shape[axis]
    return result


@cached
def cuts_of(shape: Shape, shifts: Shape, axes: Shape) -> _Cuts:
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
        positions = apply(_WRAP, positions, index, n - cut, ahead, ahead - n * stride, dense)
    return positions


def roll_at(x: Tensor, cuts: _Cuts) -> Tensor:
    try:
        return x.backend.gather(x, _rolled(x, cuts)) if cuts else x.copy()
    except LimitError:
        for axis, cut in cuts:
            x = join("roll", [x.narrow(axis, cut, x.shape[axis]), x.narrow(axis, 0, cut)], axis)
        return x


class Roll(Compound):
    """(x) -> `roll_at`. Its derivative rolls back, where that of a gather would scatter."""

    cuts: _Cuts

    def compute(self, *operands: Tensor) -> Tensor:
        return roll_at(operands[0], self.cuts)


@rule(Roll)
def _roll_back(call: Call, g: Tensor, x: Tensor) -> Tensor:
    return Roll(tuple((axis, x.shape[axis] - cut) for axis, cut in call.primitive.cuts))(g)


@batching_rule(Roll)
def _roll_each(batch: Batching, roll: Roll, x: Tensor) -> Tensor:
    return Roll(tuple((axis + 1, cut) for axis, cut in roll.cuts))(batch.stacked(x))


def is_device_integer(value: object, beside: Array) -> bool:
    """Whether it is one integer on the device of another array, so that using it needs no wait."""
    is_integer = type(value) is Array and not value.ndim and value.dtype.kind == "i"
    return is_integer and value.device is beside.device  # type: ignore[attr-defined]


def known_shift(shift: Any) -> Any:
    """A shift as a Python integer if the host knows it, and else as it is."""
    value = known_integer(shift._tensor) if type(shift) is Array else None
    return shift if value is None else value


def rolled_by(x: Tensor, shift: Tensor, axis: int) -> Tensor:
    n = x.shape[axis]
    shift = apply(ops.REMAINDER, shift.astype(INT64), n)
    return pick(x, apply(ops.REMAINDER, x.backend.arange(n) - shift, n), axis)


def check_count(count: int) -> None:
    if count < 0:
        raise ValueError(f"repeat: a count cannot be negative, got {count}")


def repeat_all(x: Tensor, count: int, axis: int) -> Tensor:
    check_count(count)
    sizes, steps, end = x.shape, x.strides, axis + 1
    shape = as_shape("repeat", (*sizes[:axis], sizes[axis] * count, *sizes[end:]))
    if 0 in shape:
        return x.backend.empty(shape, x.dtype)
    # Collapsed, so that the extra axis never passes the limit on their number.
    spread, (strides,) = collapse(
        (*sizes[:end], count, *sizes[end:]), (*steps[:end], 0, *steps[end:])
    )
    return x.view(strided(spread, strides)).copy().view(contiguous(shape))
