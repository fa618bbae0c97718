"""Joining and splitting arrays, and adding or removing slices."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axis, as_int, as_ints, is_unreadable
from .._api.array_object import Array
from .._api.composite import composite
from .._core.dtypes import SCALAR_TYPES, as_dtype
from .._devices.device import Device
from ._common import check_ndim, cut, flat, is_sequence, positions, refuse, resized, trusted
from ._operands import (
    ArrayLike,
    as_array,
    as_arrays,
    as_places,
    cast_to,
    device_of,
    is_scalar,
    store,
)
from ._shapes import atleast_3d, with_axes

__all__ = [
    "append", "array_split", "block", "column_stack", "concat", "concatenate", "delete", "dsplit",
    "dstack", "hsplit", "hstack", "insert", "row_stack", "split", "stack", "vsplit", "vstack",
]  # fmt: skip


# Each section is a Python object, and this many of them take about a gigabyte.
_MAX_SECTIONS = 1 << 22


def _pieces(function: str, arrays: Any) -> list[Array]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{function}: needs a sequence of arrays, got {type(arrays).__name__}")
    pieces = as_arrays(function, *arrays)
    if not pieces:
        raise ValueError(f"{function}: needs at least one array")
    return pieces


def _join(
    function: str,
    join: Callable[..., Array],
    pieces: list[Array],
    axis: Any,
    out: Any = None,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Array:
    if out is not None and dtype is not None:
        raise TypeError(f"{function}: takes out or dtype, not both")
    if dtype is not None or out is not None or casting != "same_kind":
        dtype = getattr(out, "dtype", dtype)
        dtype = xp.result_type(*pieces) if dtype is None else as_dtype(function, dtype)
        for x in pieces:
            if not np.can_cast(x.dtype, dtype, casting):
                raise TypeError(f"{function}: cannot cast {x.dtype} to {dtype} under {casting!r}")
        pieces = [cast_to(x, dtype) for x in pieces]
    result = join(pieces, axis=axis)
    if type(out) is Array and out.shape != result.shape:
        raise ValueError(f"{function}: the result has shape {result.shape}, but out {out.shape}")
    return store(function, result, out)


@composite
def concatenate(
    arrays: Any,
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
) -> Array:
    """The arrays end to end along `axis`, or flattened if that is None.

    >>> concatenate([[1, 2], [3]]).tolist()
    [1, 2, 3]
    """
    pieces = _pieces("concatenate", arrays)
    if axis is None and any(type(x) in SCALAR_TYPES for x in arrays):
        common = xp.result_type(
            *(v if type(v) in SCALAR_TYPES else x for v, x in zip(arrays, pieces))
        )
        pieces = [cast_to(x, common) for x in pieces]
    return _join("concatenate", xp.concat, pieces, axis, out, dtype, casting)


concat = concatenate


@composite
def stack(
    arrays: Any,
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays of one shape, side by side along a new axis."""
    return _join("stack", xp.stack, _pieces("stack", arrays), axis, out, dtype, casting)


@composite
def vstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Array:
    """The arrays one below the other. A vector is a row."""
    pieces = [with_axes(x, 2) for x in _pieces("vstack", tup)]
    return _join("vstack", xp.concat, pieces, 0, None, dtype, casting)


row_stack = vstack


@composite
def hstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Array:
    """The arrays joined along the second axis, or vectors end to end."""
    pieces = [with_axes(x, 1) for x in _pieces("hstack", tup)]
    return _join("hstack", xp.concat, pieces, int(pieces[0].ndim > 1), None, dtype, casting)


@composite
def dstack(tup: Any) -> Array:
    """The arrays joined along the third axis."""
    return xp.concat([atleast_3d(x) for x in _pieces("dstack", tup)], axis=2)


@composite
def column_stack(tup: Any) -> Array:
    """The arrays joined along the second axis. A vector is a column."""
    pieces = _pieces("column_stack", tup)
    return xp.concat([x if x.ndim > 1 else with_axes(x, 2).T for x in pieces], axis=1)


@composite
def block(arrays: Any) -> Array:
    """An array from nested lists of blocks. The innermost lists are joined along the last axis."""

    def load(item: Any, device: Device | None) -> tuple[Any, int, int]:
        """The tree with arrays for leaves, its depth, and the most axes of a leaf."""
        if isinstance(item, tuple):
            raise TypeError("block: arrange the blocks in lists, not tuples")
        if not isinstance(item, list):
            x = as_array("block", item, device)
            return x, 0, x.ndim
        parts = [load(part, device) for part in item]
        if len({depth for _, depth, _ in parts}) != 1:
            raise ValueError("block: the lists must be equally deep, and none empty")
        return [part[0] for part in parts], parts[0][1] + 1, max(part[2] for part in parts)

    def join(item: Any, level: int) -> Array:
        if not level:
            return with_axes(item, max(depth, ndim))
        return xp.concat([join(part, level - 1) for part in item], axis=-level)

    tree, depth, ndim = load(arrays, device_of(arrays))
    return join(tree, depth) if depth else tree.copy()


@composite
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """`arr` followed by `values` along `axis`, or both flattened."""
    return xp.concat(as_arrays("append", arr, values), axis=axis)


def _split(function: str, ary: Any, parts: Any, axis: int, equal: bool = True) -> list[Array]:
    x = as_array(function, ary)
    axis = as_axis(function, axis, x.ndim)
    if is_sequence(parts):
        edges = [0, *as_ints(function, "each index", parts), x.shape[axis]]
    else:
        count = int(parts)
        if count <= 0:
            raise ValueError(f"{function}: needs at least one section, got {count}")
        if count > _MAX_SECTIONS:
            raise ValueError(
                f"{function}: {count:,} sections are more than the limit of {_MAX_SECTIONS:,}; "
                "reshape the array instead"
            )
        size, longer = divmod(x.shape[axis], count)
        if longer and equal:
            raise ValueError(
                f"{function}: {x.shape[axis]} does not divide by {count}; use array_split"
            )
        edges = [i * size + min(i, longer) for i in range(count + 1)]
    return [cut(x, axis, start, stop) for start, stop in itertools.pairwise(edges)]


@composite
def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of the parts between some indices, or of a number of nearly equal parts."""
    return _split("array_split", ary, indices_or_sections, axis, equal=False)


@composite
def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of the parts between some indices, or of a number of equal parts."""
    return _split("split", ary, indices_or_sections, axis)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the second axis, or along a vector."""
    x = as_array("hsplit", ary)
    return _split("hsplit", x, indices_or_sections, int(x.ndim > 1))


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the first of two or more axes."""
    x = as_array("vsplit", ary)
    check_ndim("vsplit", x, 2)
    return _split("vsplit", x, indices_or_sections, 0)


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return _split("dsplit", ary, indices_or_sections, 2)


def _with_axis(function: str, x: Array, axis: int | None) -> tuple[Array, int]:
    return (flat(x), 0) if axis is None else (x, as_axis(function, axis, x.ndim))


def _places(function: str, obj: Any, x: Array, size: int, last: int) -> Array:
    """The positions from 0 to `last` that a slice, a mask or some indices name along an axis."""
    if isinstance(obj, slice):
        return xp.arange(*obj.indices(size), device=x.device)
    index = as_places(function, obj, x.device)
    if index.dtype.kind == "b":
        if index.ndim != 1 or (last < size and index.size != size):
            raise ValueError(f"{function}: a mask must have shape ({size},), got {index.shape}")
        return (
            xp.nonzero(index)[0]
            if device_of(obj)
            else xp.asarray(np.flatnonzero(obj), device=x.device)
        )
    if index.dtype.kind not in "iu" and (index.size or type(obj) is Array):
        raise IndexError(f"{function}: indices must be integers, got {index.dtype}")
    index = cast_to(index, xp.int64)
    known = index if device_of(obj) else np.asarray(obj)
    message = f"{function}: an index is out of bounds for an axis of size {size}"
    refuse((known < -size) | (known > last), IndexError, message)
    # In a trace the error comes later, and until then all must be in range.
    return xp.clip(xp.where(index < 0, index + size, index), 0, max(last, 0))


def _place(function: str, obj: Any, size: int, last: int) -> int | None:
    """The position that `obj` names if it is one integer."""
    if not is_scalar(obj) or np.asarray(obj).dtype.kind not in "iu":
        return None
    index = as_int(function, "the index", obj)
    if not -size <= index <= last:
        raise IndexError(f"{function}: index {index} is out of bounds for an axis of size {size}")
    return index + size if index < 0 else index


@composite
def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """A copy without the slices that an index, a slice, indices or a mask name."""
    x, axis = _with_axis("delete", as_array("delete", arr, device_of(obj)), axis)
    size = x.shape[axis]
    if (place := _place("delete", obj, size, size - 1)) is not None:
        return xp.concat([cut(x, axis, 0, place), cut(x, axis, place + 1)], axis=axis)
    gone = _places("delete", obj, x, size, size - 1)
    if isinstance(obj, slice):
        gone = xp.sort(gone)
    elif device_of(obj):
        gone = xp.unique_values(gone)
    else:  # the host knows the result's shape
        named = np.asarray(obj)
        named = np.flatnonzero(named) if named.dtype.kind == "b" else named.astype(np.int64) % size
        gone = xp.asarray(np.unique(named), device=x.device)
    kept = positions(size - gone.size, x)
    skipped = xp.searchsorted(gone - positions(gone.size, x), kept, side="right")
    return xp.take(x, trusted(kept + skipped, size), axis=axis)


@composite
def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy with `values` put before the slices that an index, a slice or indices name."""
    x, new = as_arrays("insert", arr, values)
    x, axis = _with_axis("insert", x, axis)
    size, new = x.shape[axis], cast_to(new, x.dtype)
    place: Any = _place("insert", obj, size, size)
    if place is None:
        places = _places("insert", obj, x, size, size)
        check_ndim("insert", places, 0, 1)
        place = flat(places)[0] if places.size == 1 else None
    if place is not None:
        new = with_axes(new, x.ndim)
        if not isinstance(obj, (slice, list, tuple, range)) and not getattr(obj, "ndim", 0):
            new = xp.moveaxis(new, 0, axis)
        middle = xp.empty(resized(x.shape, axis, new.shape[axis]), dtype=x.dtype, device=x.device)
        middle[...] = new
        if is_unreadable(place):
            count = middle.shape[axis]
            at = positions(size + count, x)
            sources = xp.where(at < place + count, at - place + size, at - count)
            sources = trusted(xp.where(at < place, at, sources), size + count)
            return xp.take(xp.concat([x, middle], axis=axis), sources, axis=axis)
        place = int(place)
        return xp.concat([cut(x, axis, 0, place), middle, cut(x, axis, place)], axis=axis)
    total, order, old = size + places.size, xp.argsort(places), positions(size, x)
    result = xp.empty(resized(x.shape, axis, total), dtype=x.dtype, device=x.device)
    before = (slice(None),) * axis
    moved = old + xp.searchsorted(xp.take(places, order), old, side="right")
    result[(*before, trusted(moved, total))] = x
    result[(*before, trusted(places + xp.argsort(order), total))] = new
    return result
