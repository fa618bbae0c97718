"""The same elements under other shapes and in other orders."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axes, as_axis, as_int, as_ints, as_shape, is_unreadable
from .._api.array_object import Array
from .._api.composite import composite
from .._api.joining import is_device_integer, known_shift
from ._common import Axes, check_choice, flat, flat_unless, is_column_major, on_host
from ._operands import ArrayLike, as_array, as_arrays, as_places, device_of, is_scalar

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast", "broadcast_arrays", "broadcast_to",
    "expand_dims", "flip", "fliplr", "flipud", "matrix_transpose", "moveaxis", "permute_dims",
    "ravel", "repeat", "reshape", "resize", "roll", "rollaxis", "rot90", "squeeze", "swapaxes",
    "tile", "transpose", "trim_zeros", "unstack",
]  # fmt: skip


def reshape(a: ArrayLike, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Array:
    """The elements under another shape, read and placed by rows ("C") or by columns ("F").

    >>> reshape([1, 2, 3, 4], (2, 2), order="F").tolist()
    [[1, 3], [2, 4]]
    """
    x = as_array("reshape", a)
    if order == "K":
        raise ValueError("reshape: order must be 'C', 'F' or 'A', got 'K'")
    if order != "C" and is_column_major("reshape", order, x):
        return xp.reshape(x.T, as_ints("reshape", "shape", shape)[::-1], copy=copy).T
    return xp.reshape(x, shape, copy=copy)


def ravel(a: ArrayLike, order: Any = "C") -> Array:
    """The elements in one axis: a view if they are contiguous in `order`, and else a copy."""
    return as_array("ravel", a).ravel(order.upper() if isinstance(order, str) else order)


@composite
def resize(a: ArrayLike, new_shape: Any) -> Array:
    """An array of another shape, filled with as many rounds of the elements as it takes."""
    x, shape = flat(as_array("resize", a)), as_shape("resize", new_shape)
    if not x.size:
        return xp.zeros(shape, dtype=x.dtype, device=x.device)
    size = math.prod(shape)
    return xp.reshape(xp.tile(x[:size], (-(-size // x.size),))[:size], shape)


def transpose(a: ArrayLike, axes: Axes = None) -> Array:
    """A view with the axes in the given order, or reversed."""
    x = as_array("transpose", a)
    return x.T if axes is None else xp.permute_dims(x, axes)


permute_dims = transpose


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped."""
    return xp.matrix_transpose(as_array("matrix_transpose", x))


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""
    return xp.swapaxes(as_array("swapaxes", a), axis1, axis2)


def moveaxis(a: ArrayLike, source: Axes, destination: Axes) -> Array:
    """A view with some axes moved, and the others in their order."""
    return xp.moveaxis(as_array("moveaxis", a), source, destination)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """A view with `axis` moved to just before the axis that is now at `start`."""
    x = as_array("rollaxis", a)
    axis = as_axis("rollaxis", axis, x.ndim)
    start = start if start == x.ndim else as_axis("rollaxis", start, x.ndim)
    return xp.moveaxis(x, axis, start - (axis < start))


def expand_dims(a: ArrayLike, axis: Axes) -> Array:
    """A view with new axes of size 1."""
    return xp.expand_dims(as_array("expand_dims", a), axis)


def squeeze(a: ArrayLike, axis: Axes = None) -> Array:
    """A view without the given axes of size 1, or without all of them."""
    return xp.squeeze(as_array("squeeze", a), axis)


def with_axes(x: Array, ndim: int) -> Array:
    """`x` with leading axes of size 1, if it has fewer than `ndim`."""
    return x if x.ndim >= ndim else xp.reshape(x, (1,) * (ndim - x.ndim) + x.shape)


def _one_or_all(arrays: list[Array]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def atleast_1d(*arys: ArrayLike) -> Any:
    """Each argument as an array with at least one axis."""
    return _one_or_all([with_axes(x, 1) for x in as_arrays("atleast_1d", *arys)])


def atleast_2d(*arys: ArrayLike) -> Any:
    """Each argument as an array with at least two axes. A vector becomes a row."""
    return _one_or_all([with_axes(x, 2) for x in as_arrays("atleast_2d", *arys)])


def atleast_3d(*arys: ArrayLike) -> Any:
    """Each argument as an array with at least three axes. A matrix gains a last one."""
    arrays = as_arrays("atleast_3d", *arys)
    return _one_or_all([x if x.ndim > 2 else with_axes(x, 2)[..., None] for x in arrays])


def broadcast_to(array: ArrayLike, shape: Any, subok: bool = False) -> Array:
    """A view stretched to `shape`. It is read-only where elements repeat."""
    return xp.broadcast_to(as_array("broadcast_to", array), shape)


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Array, ...]:
    """Views of the arrays, all with the shape that they broadcast to."""
    return xp.broadcast_arrays(*as_arrays("broadcast_arrays", *args))


class broadcast:
    """The `shape`, `size` and `ndim` that arrays broadcast to. It iterates over their elements."""

    def __init__(self, *arrays: ArrayLike) -> None:
        self._arrays = broadcast_arrays(*arrays)
        self.shape = self._arrays[0].shape if arrays else ()
        self.size, self.numiter = math.prod(self.shape), len(arrays)
        self.ndim = self.nd = len(self.shape)

    def __iter__(self) -> Iterator[tuple[Array, ...]]:
        return (tuple(x[index] for x in self._arrays) for index in np.ndindex(self.shape))


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """`x[i]` for each position along `axis`: views, or copies of a vector's elements."""
    return xp.unstack(as_array("unstack", x), axis=axis)


@composite
def flip(m: ArrayLike, axis: Axes = None) -> Array:
    """A view that is reversed along `axis`, or along every axis."""
    return xp.flip(as_array("flip", m), axis=axis)


@composite
def fliplr(m: ArrayLike) -> Array:
    """A view with the columns reversed."""
    return xp.flip(as_array("fliplr", m), axis=1)


@composite
def flipud(m: ArrayLike) -> Array:
    """A view with the rows reversed."""
    return xp.flip(as_array("flipud", m), axis=0)


@composite
def rot90(m: ArrayLike, k: int = 1, axes: Axes = (0, 1)) -> Array:
    """A view turned by `k` quarters, from the first of `axes` towards the second."""
    x = as_array("rot90", m)
    plane = as_axes("rot90", axes, x.ndim)
    if len(plane) != 2:
        raise ValueError(f"rot90: needs two axes, got {axes}")
    for _ in range(as_int("rot90", "k", k) % 4):
        x = xp.swapaxes(xp.flip(x, axis=plane[1]), *plane)
    return x[...]


def roll(a: ArrayLike, shift: Any, axis: Axes = None) -> Array:
    """The elements moved `shift` places along `axis`, those that fall off entering again."""
    return _roll(a, known_shift(shift), axis)


@composite
def _roll(a: ArrayLike, shift: Any, axis: Axes) -> Array:
    x = as_array("roll", a)
    if is_device_integer(shift, x):
        return xp.roll(x, shift, axis=axis)
    shifts = as_ints("roll", "shift", shift)
    return xp.roll(x, sum(shifts) if axis is None else shifts, axis=axis)


@composite
def tile(A: ArrayLike, reps: Any) -> Array:
    """The array repeated as a whole, `reps` times along each axis."""
    return xp.tile(as_array("tile", A), reps)


@composite
def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each slice along `axis` repeated, or each element of the flattened array."""
    x = with_axes(as_array("repeat", a, repeats.device if type(repeats) is Array else None), 1)
    if isinstance(repeats, (list, tuple)) and not repeats:
        repeats = xp.zeros(0, dtype=xp.int64, device=x.device)
    counts = int(repeats) if is_scalar(repeats) else as_places("repeat", repeats, x.device)
    if is_unreadable(counts) and not device_of(repeats):  # the host knows the result's shape
        x, axis = flat_unless("repeat", x, axis)
        sources = np.repeat(np.arange(x.shape[axis]), repeats)
        return xp.take(x, xp.asarray(sources, device=x.device), axis=axis)
    return xp.repeat(x, counts, axis=axis)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes = None) -> Array:
    """A view without the slices of zeros at the front ("f"), the back ("b") or both."""
    x, trim = as_array("trim_zeros", filt), trim.lower()
    check_choice("trim_zeros", "trim", trim, ("fb", "bf", "f", "b"))
    key = [slice(None)] * x.ndim
    for one in as_axes("trim_zeros", axis, x.ndim):
        (used,) = xp.nonzero(xp.any(x, axis=tuple(i for i in range(x.ndim) if i != one)))
        first, last = on_host(xp.stack([used[0], used[-1]])) if used.size else (0, -1)
        front, back = "f" in trim or not used.size, "b" in trim or not used.size
        key[one] = slice(int(first) if front else None, int(last) + 1 if back else None)
    return x[(*key, ...)]
