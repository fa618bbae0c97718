"""Reading and writing elements by index or by mask."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, overload

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_shape
from .._api.array_object import Array
from .._api.composite import composite
from .._api.lending import writes_to
from .._core.dtypes import SCALAR_TYPES
from ._common import (
    as_indices,
    check_choice,
    check_ndim,
    flat,
    flat_unless,
    is_column_major,
    is_row_major,
    refuse,
    row_major,
    target_of,
    trusted,
)
from ._operands import (
    ArrayLike,
    as_array,
    as_arrays,
    as_operands,
    as_places,
    cast_to,
    device_of,
    numpy_for_scalars,
    scalars_only,
    store,
)
from ._shapes import resize, with_axes

__all__ = [
    "argwhere", "choose", "compress", "copyto", "extract", "fill_diagonal", "flatnonzero",
    "ndenumerate", "nonzero", "place", "put", "put_along_axis", "putmask", "ravel_multi_index",
    "select", "take", "take_along_axis", "unravel_index", "where",
]  # fmt: skip

_MODES = ("raise", "wrap", "clip")


def _confined(function: str, index: Array, size: int, mode: str, strict: bool = False) -> Array:
    """Indices under a `mode`. With `strict`, "raise" refuses negative ones too."""
    check_choice(function, "mode", mode, _MODES)
    if mode != "raise" and size:
        return trusted(index % size if mode == "wrap" else xp.clip(index, 0, size - 1), size)
    if strict:
        outside = (index < 0) | (index >= size)
        refuse(
            outside, ValueError, f"{function}: an index is outside the range from 0 to {size - 1}"
        )
    return index


_PLAIN = frozenset({Array, bool, int, float, complex})


@composite
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    mode: str = "raise",
) -> Array:
    """The slices at `indices` along `axis`. Those out of range can "raise", "wrap" or "clip"."""
    x, axis = flat_unless("take", as_array("take", a, device_of(indices)), axis)
    if type(indices) is not int or mode != "raise":
        indices = _confined("take", as_indices("take", indices, x), x.shape[axis], mode)
    return store("take", xp.take(x, indices, axis=axis), out)


@composite
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: Any = -1) -> Array:
    """The elements that each line of `indices` names in the matching line of `arr`."""
    x = as_array("take_along_axis", arr, device_of(indices))
    return xp.take_along_axis(x, as_places("take_along_axis", indices, x.device), axis=axis)


@writes_to("arr")
def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Write `values` to the elements that `take_along_axis` would read."""
    x, new = as_arrays("put_along_axis", target_of("put_along_axis", arr), values)
    index = as_places("put_along_axis", indices, x.device)
    if axis is None:
        check_ndim("put_along_axis", index, 1, 1)
        put(x, index, xp.broadcast_to(new, index.shape))
    else:
        xp.put_along_axis(x, index, new, axis)


@writes_to("a")
def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Write `v`, repeated as needed, to some positions of the flattened array."""
    x = target_of("put", a)
    index = _confined("put", flat(as_indices("put", ind, x)), x.size, mode)
    values = cast_to(as_array("put", v, x.device), x.dtype)
    if values.size:
        line = flat(x)
        line[index] = resize(values, index.shape)
        if x.ndim > 1 and not is_row_major(x):
            x[...] = xp.reshape(line, x.shape)


def _mask_for(function: str, x: Array, mask: ArrayLike) -> Array:
    chosen = cast_to(as_places(function, mask, x.device), xp.bool)
    if chosen.size != x.size:
        raise ValueError(f"{function}: the mask has {chosen.size} elements, and the array {x.size}")
    return xp.reshape(chosen, x.shape)


@writes_to("a")
def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` holds, write the element of `values`, repeated as needed, at that position."""
    chosen = _mask_for("putmask", target_of("putmask", a), mask)
    new = cast_to(as_array("putmask", values, a.device), a.dtype)
    if new.size:
        a[...] = xp.where(chosen, resize(new, a.shape if new.size > 1 else ()), a)


@writes_to("arr")
def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write `vals` in turn, repeated as needed, to the elements at which `mask` holds."""
    chosen = _mask_for("place", target_of("place", arr), mask)
    new = flat(cast_to(as_array("place", vals, arr.device), arr.dtype))
    if new.size:
        turns = trusted((xp.cumulative_sum(flat(chosen)) - 1) % new.size, new.size)
        arr[...] = xp.where(chosen, xp.reshape(xp.take(new, turns), arr.shape), arr)
    elif xp.any(chosen):
        raise ValueError("place: there are no values to write")


@writes_to("dst")
def copyto(dst: Array, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True) -> None:
    """Write `src`, broadcast, to `dst` where `where` holds."""
    x = target_of("copyto", dst)
    if type(src) in SCALAR_TYPES:
        src = xp.asarray(src, dtype=xp.result_type(x, src), device=x.device)
    values = as_array("copyto", src, x.device)
    while values.ndim > x.ndim and values.shape[0] == 1:
        values = values[0]
    store("copyto", values, x, where, casting)


@writes_to("a")
def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Write `val`, repeated as needed, to the main diagonal; with `wrap`, on down a tall matrix."""
    x = target_of("fill_diagonal", a)
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError(f"fill_diagonal: needs a matrix or equal axes, got shape {x.shape}")
    if wrap and x.ndim == 2:
        put(x, xp.arange(0, x.size, x.shape[1] + 1, device=x.device), val)
        return
    while x.ndim > 1:
        x = xp.diagonal(x)
    values = cast_to(as_array("fill_diagonal", val, x.device), x.dtype)
    if values.size:
        x[...] = resize(values, x.shape) if values.ndim else values


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array: ...
@numpy_for_scalars
def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    """`x` where `condition` holds, else `y`. With neither, `nonzero(condition)`.

    >>> where([True, False], [1, 2], 0).tolist()
    [1, 0]
    """
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("where: needs both x and y, or neither")
    if (
        type(condition) is Array
        and Array in (kinds := (type(x), type(y)))
        and _PLAIN.issuperset(kinds)
    ):
        return xp.where(condition, x, y)
    chosen = as_array("where", condition, device_of(x, y) if type(condition) is not Array else None)
    return xp.where(*as_operands("where", cast_to(chosen, xp.bool), x, y))


@composite
def select(condlist: Any, choicelist: Any, default: ArrayLike = 0) -> Array:
    """For each element, the choice of the first condition that holds, or else `default`."""
    count = len(condlist)
    if count != len(choicelist) or not count:
        raise ValueError("select: needs as many choices as conditions, and at least one")
    device = device_of(*condlist, *choicelist, default)
    conditions = [as_array("select", condition, device) for condition in condlist]
    if any(condition.dtype.kind != "b" for condition in conditions):
        raise TypeError("select: the conditions must be boolean")
    _, *choices = as_operands("select", conditions[0], *choicelist, default)
    dtype = xp.result_type(*choices)
    result = xp.asarray(choices.pop(), dtype=dtype, device=conditions[0].device)
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        result = xp.where(condition, choice, result)
    return result


@composite
def choose(a: ArrayLike, choices: Any, out: Array | None = None, mode: str = "raise") -> Array:
    """For each element, that of the array among `choices` which `a` names."""
    index = as_indices("choose", as_places("choose", a, device_of(choices)))
    if not len(choices):
        raise ValueError("choose: needs at least one choice")
    index = _confined("choose", index, len(choices), mode, strict=True)
    conditions = [index == number for number in range(len(choices))]
    return store("choose", row_major(select(conditions, choices, choices[0])), out)


def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Array | None = None
) -> Array:
    """The slices along `axis` at which a vector is true."""
    x = as_array("compress", a, device_of(condition))
    chosen = as_places("compress", condition, x.device)
    check_ndim("compress", chosen, 1, 1)
    places = xp.nonzero(chosen)[0] if device_of(condition) else np.flatnonzero(condition)
    return take(x, places, axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """The elements at which `condition` holds, both flattened."""
    x = as_array("extract", arr, device_of(condition))
    return compress(flat(as_places("extract", condition, x.device)), x)


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, one array for each axis."""
    return xp.nonzero(as_array("nonzero", a))


def flatnonzero(a: ArrayLike) -> Array:
    """The positions in the flattened array of the elements that are not zero."""
    return xp.nonzero(flat(as_array("flatnonzero", a)))[0]


def argwhere(a: ArrayLike) -> Array:
    """The indices of the elements that are not zero, one row for each."""
    x = as_array("argwhere", a)
    return xp.stack(xp.nonzero(with_axes(x, 1)), axis=1)[:, : x.ndim]


def _steps(function: str, shape: tuple[int, ...], order: Any) -> list[int]:
    by_columns = is_column_major(function, order)
    return [math.prod(shape[:i] if by_columns else shape[i + 1 :]) for i in range(len(shape))]


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    """The flat positions of the elements with these indices along each axis."""
    name, shape = "ravel_multi_index", as_shape("ravel_multi_index", dims)
    if type(multi_index) is not Array and scalars_only(*multi_index):
        return np.ravel_multi_index(multi_index, shape, mode, order)
    modes = [mode] * len(shape) if isinstance(mode, str) else mode
    if not len(multi_index) == len(modes) == len(shape):
        raise ValueError(f"{name}: needs indices and a mode for each of {len(shape)} axes")
    device = device_of(multi_index)
    indices = [as_places(name, index, device) for index in multi_index]
    return sum(
        _confined(name, as_indices(name, index), size, how, strict=True) * step
        for index, size, how, step in zip(indices, shape, modes, _steps(name, shape, order))
    )


def unravel_index(indices: ArrayLike, shape: Any, order: Any = "C") -> tuple[Any, ...]:
    """The index along each axis of some flat positions."""
    name, sizes = "unravel_index", as_shape("unravel_index", shape)
    if scalars_only(indices):
        return np.unravel_index(indices, sizes, order)
    index = as_indices(name, as_places(name, indices))
    if index.ndim and not sizes:
        raise ValueError(f"{name}: shape () has one element, so it takes one index")
    index = _confined(name, index, math.prod(sizes), "raise", strict=True)
    steps = _steps(name, sizes, order)
    return tuple(trusted(index // max(step, 1) % max(n, 1), n) for n, step in zip(sizes, steps))


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each index in row-major order, with the element there as a 0-d array."""
    x = as_array("ndenumerate", arr)
    return ((index, x[index]) for index in np.ndindex(x.shape))
