"""Reductions that skip NaN. One that meets nothing else gives NaN, without NumPy's warning."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.array_object import Array
from .._api.composite import composite
from .._api.extras import nan_replaced
from . import _moments, _reductions as plain
from ._common import Axes, refuse
from ._operands import ArrayLike, as_array, numpy_for_scalars

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod",
    "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _filled(function: str, a: ArrayLike, value: float) -> Array:
    return Array(nan_replaced(as_array(function, a)._tensor, value))


def _present(function: str, x: Array, where: ArrayLike, dtype: Any = None, out: Any = None) -> Any:
    """`where`, narrowed to the elements that are numbers."""
    if x.dtype.kind not in "fc":
        return where
    for wanted in (dtype, getattr(out, "dtype", None)):
        if wanted is not None and np.dtype(wanted).kind not in "fc":
            raise TypeError(f"{function}: the result may be NaN, so it cannot be {wanted}")
    return ~xp.isnan(x) if where is True else ~xp.isnan(x) & plain.mask_of(function, x, where)


@composite
@numpy_for_scalars
def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """`sum`, with NaN counted as zero."""
    return plain.sum(_filled("nansum", a, 0), axis, dtype, out, keepdims, initial, where)


@composite
@numpy_for_scalars
def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """`prod`, with NaN counted as one."""
    return plain.prod(_filled("nanprod", a, 1), axis, dtype, out, keepdims, initial, where)


@composite
def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """`cumsum`, with NaN counted as zero."""
    return plain.cumsum(_filled("nancumsum", a, 0), axis, dtype, out)


@composite
def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """`cumprod`, with NaN counted as one."""
    return plain.cumprod(_filled("nancumprod", a, 1), axis, dtype, out)


def _worst(kind: str, x: Array) -> Any:
    end = -math.inf if kind == "max" else math.inf
    return complex(end, end) if x.dtype.kind == "c" else end


def _extreme(
    kind: str, a: ArrayLike, axis: Axes, out: Any, keepdims: bool, initial: Any, where: ArrayLike
) -> Array:
    name = "nan" + kind
    x = as_array(name, a)
    if x.dtype.kind not in "fc":
        return plain.extreme(kind, x, axis, out, keepdims, initial, where)
    unset = initial is not None and initial != initial
    start = _worst(kind, x) if unset else initial
    result = plain.extreme(
        kind, _filled(name, x, _worst(kind, x)), axis, None, keepdims, start, where
    )
    if initial is None or unset:
        found = plain.any(_present(name, x, where), axis, keepdims=keepdims)
        result = xp.where(found, result, math.nan)
    return plain.deliver(name, result, out)


@composite
@numpy_for_scalars
def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The greatest element along `axis` that is not NaN."""
    return _extreme("max", a, axis, out, keepdims, initial, where)


@composite
@numpy_for_scalars
def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The least element along `axis` that is not NaN."""
    return _extreme("min", a, axis, out, keepdims, initial, where)


def _searchable(kind: str, a: ArrayLike, axis: int | None) -> Array:
    name = "nanarg" + kind
    x = as_array(name, a)
    if x.dtype.kind in "fc" and x.size:
        refuse(plain.all(xp.isnan(x), axis), ValueError, f"{name}: a slice holds nothing but NaN")
    return _filled(name, x, _worst(kind, x))


@composite
def nanargmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """`argmax` of the numbers. It waits, to raise `ValueError` for a slice that has none."""
    return plain.argmax(_searchable("max", a, axis), axis, out, keepdims=keepdims)


@composite
def nanargmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """`argmin` of the numbers. It waits, to raise `ValueError` for a slice that has none."""
    return plain.argmin(_searchable("min", a, axis), axis, out, keepdims=keepdims)


@composite
@numpy_for_scalars
def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The mean along `axis` of the elements that are not NaN.

    >>> nanmean([1.0, float("nan"), 2.0]).item()
    1.5
    """
    x = as_array("nanmean", a)
    present = _present("nanmean", x, where, dtype, out)
    return _moments.mean(x, axis, dtype, out, keepdims, where=present)


@composite
@numpy_for_scalars
def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """The variance along `axis` of the elements that are not NaN."""
    x = as_array("nanvar", a)
    present = _present("nanvar", x, where, dtype, out)
    return _moments.spread("nanvar", x, axis, dtype, out, ddof, keepdims, present, mean, correction)


@composite
@numpy_for_scalars
def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """The standard deviation along `axis` of the elements that are not NaN."""
    x = as_array("nanstd", a)
    present = _present("nanstd", x, where, dtype, out)
    return _moments.spread("nanstd", x, axis, dtype, out, ddof, keepdims, present, mean, correction)
