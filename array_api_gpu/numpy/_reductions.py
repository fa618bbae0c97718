"""Reductions and running totals, with NumPy's keywords."""

from __future__ import annotations

import math
from typing import Any

import array_api_gpu as xp

from .._api.array_object import Array
from .._api.composite import composite
from .._core.dtypes import as_dtype
from .._core.selections import Uncounted, ndim_of
from ._common import Axes, flat_unless, rows_of, trusted
from ._operands import ArrayLike, as_array, cast_to, numpy_for_scalars, store

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "max", "min", "prod", "ptp", "sum",
]  # fmt: skip


def deliver(function: str, result: Array, out: Any) -> Array:
    """A reduction's `out` has the result's very shape, and any dtype."""
    if out is None:
        return result
    if type(out) is Array and out.shape != result.shape:
        raise ValueError(f"{function}: the result has shape {result.shape}, but out {out.shape}")
    return store(function, result, out, casting="unsafe")


def mask_of(function: str, x: Array, where: ArrayLike) -> Array:
    mask = as_array(function, where, x.device)
    if mask.dtype.kind != "b":
        raise TypeError(f"{function}: where must be boolean, got {mask.dtype}")
    return xp.broadcast_to(mask, x.shape)


def _masked(function: str, a: ArrayLike, where: ArrayLike, neutral: bool) -> Array:
    x = as_array(function, a)
    return x if where is True else xp.where(mask_of(function, x, where), x, neutral)


def _axis(x: Array, axis: Axes) -> Axes:
    """NumPy lets a 0-d array be reduced along axis 0 or -1."""
    is_only_axis = type(axis) is int and axis in (0, -1)
    return None if is_only_axis and ndim_of(x._tensor) <= 1 else axis


def _total(
    function: str, x: Array, axis: Axes, dtype: Any, out: Any, keepdims: bool, initial: Any
) -> Array:
    if dtype is None and type(out) is Array:
        dtype = xp.result_type(x, out)
    if dtype is not None:
        x = cast_to(x, as_dtype(function, dtype))
    result = getattr(xp, function)(x, axis=_axis(x, axis), dtype=dtype, keepdims=keepdims)
    if initial is not None:
        start = xp.asarray(initial, dtype=result.dtype, device=x.device)
        result = result + start if function == "sum" else result * start
    return deliver(function, result, out)


@composite
@numpy_for_scalars
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The sum along `axis` of the elements at which `where` holds.

    >>> sum([[1, 2], [3, 4]], 0).tolist()
    [4, 6]
    """
    return _total("sum", _masked("sum", a, where, False), axis, dtype, out, keepdims, initial)


@composite
@numpy_for_scalars
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The product along `axis` of the elements at which `where` holds."""
    return _total("prod", _masked("prod", a, where, True), axis, dtype, out, keepdims, initial)


@composite
@numpy_for_scalars
def all(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether every element along `axis` is true."""
    x = _masked("all", a, where, True)
    return deliver("all", xp.all(x, axis=_axis(x, axis), keepdims=keepdims), out)


@composite
@numpy_for_scalars
def any(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether some element along `axis` is true."""
    x = _masked("any", a, where, False)
    return deliver("any", xp.any(x, axis=_axis(x, axis), keepdims=keepdims), out)


@composite
@numpy_for_scalars
def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The number of true elements along `axis`."""
    return xp.count_nonzero(as_array("count_nonzero", a), axis=axis, keepdims=keepdims)


def _complex_place(kind: str, rows: Array) -> Array:
    """In each row, the first NaN or else the extreme by real part and then imaginary part."""
    real, imag = (rows.real, rows.imag) if kind == "max" else (-rows.real, -rows.imag)
    leading = real == xp.max(real, axis=-1, keepdims=True)
    best = xp.max(xp.where(leading, imag, -math.inf), axis=-1, keepdims=True)
    missing = xp.isnan(rows)
    wanted = xp.where(xp.any(missing, axis=-1, keepdims=True), missing, leading & (imag == best))
    return trusted(xp.argmax(wanted, axis=-1, keepdims=True), rows.shape[-1])


def _extreme(kind: str, x: Array, axis: Axes, keepdims: bool) -> Array:
    if x.dtype.kind != "c":
        return getattr(xp, kind)(x, axis=_axis(x, axis), keepdims=keepdims)
    rows, shape = rows_of(kind, x, _axis(x, axis), keepdims)
    return xp.reshape(xp.take_along_axis(rows, _complex_place(kind, rows)), shape)


def _extreme_or_identity(kind: Any, x: Array, axis: Axes, keepdims: bool) -> Array | None:
    """The extreme of a selection that may be empty, or None if `x` needs the usual way."""
    with x._tensor.backend.lock:
        chosen = Uncounted.of(x._tensor)
        if not chosen or x.dtype.kind == "c" or _axis(x, axis) is not None:
            return None
        return Array(chosen.reduce(kind).reshape((1,) if keepdims else ()))


def extreme(
    kind: str, a: ArrayLike, axis: Axes, out: Any, keepdims: bool, initial: Any, where: ArrayLike
) -> Array:
    x = as_array(kind, a)
    if initial is None:
        if where is not True:
            raise ValueError(f"{kind}: where needs initial, the result if nothing is chosen")
        return deliver(kind, _extreme(kind, x, axis, keepdims), out)
    start = xp.asarray(initial, dtype=x.dtype, device=x.device)
    x = x if where is True else xp.where(mask_of(kind, x, where), x, start)
    result = _extreme_or_identity(kind, x, axis, keepdims) if not start.ndim else None
    if result is None:
        if not x.size:
            return deliver(kind, xp.full(rows_of(kind, x, axis, keepdims)[1], start), out)
        result = _extreme(kind, x, axis, keepdims)
    if x.dtype.kind == "c":
        result = _extreme(kind, xp.stack(xp.broadcast_arrays(start, result)), 0, False)
    else:
        result = getattr(xp, kind + "imum")(result, start)
    return deliver(kind, result, out)


@composite
@numpy_for_scalars
def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The greatest element along `axis`, or NaN if there is one."""
    return extreme("max", a, axis, out, keepdims, initial, where)


@composite
@numpy_for_scalars
def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The least element along `axis`, or NaN if there is one."""
    return extreme("min", a, axis, out, keepdims, initial, where)


amax, amin = max, min


@composite
@numpy_for_scalars
def ptp(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The greatest element along `axis` less the least."""
    x = as_array("ptp", a)
    return deliver("ptp", max(x, axis, None, keepdims) - min(x, axis, None, keepdims), out)


def _place(kind: str, a: ArrayLike, axis: int | None, out: Any, keepdims: bool) -> Array:
    name = "arg" + kind
    x = as_array(name, a)
    if x.dtype.kind != "c":
        return deliver(name, getattr(xp, name)(x, axis=_axis(x, axis), keepdims=keepdims), out)
    rows, shape = rows_of(name, x, _axis(x, axis), keepdims)
    return deliver(name, xp.reshape(_complex_place(kind, rows), shape), out)


@composite
@numpy_for_scalars
def argmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first NaN or greatest element along `axis`."""
    return _place("max", a, axis, out, keepdims)


@composite
@numpy_for_scalars
def argmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first NaN or least element along `axis`."""
    return _place("min", a, axis, out, keepdims)


@composite
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """The running sums along `axis`, or of the flattened array."""
    x, axis = flat_unless("cumsum", as_array("cumsum", a), axis)
    return deliver("cumsum", xp.cumulative_sum(x, axis=axis, dtype=dtype), out)


@composite
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """The running products along `axis`, or of the flattened array."""
    x, axis = flat_unless("cumprod", as_array("cumprod", a), axis)
    return deliver("cumprod", xp.cumulative_prod(x, axis=axis, dtype=dtype), out)


@composite
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along `axis`, after a zero if `include_initial`."""
    x = as_array("cumulative_sum", x)
    sums = xp.cumulative_sum(x, axis=axis, dtype=dtype, include_initial=include_initial)
    return deliver("cumulative_sum", sums, out)


@composite
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along `axis`, after a one if `include_initial`."""
    x = as_array("cumulative_prod", x)
    products = xp.cumulative_prod(x, axis=axis, dtype=dtype, include_initial=include_initial)
    return deliver("cumulative_prod", products, out)
