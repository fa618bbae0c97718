"""Medians and quantiles. Sorting puts NaN last, so skipping it only shortens each row."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import straight_through
from .._api.array_object import Array
from .._api.composite import composite
from .._api.extras import median_of
from .._api.precision import in_float64
from .._core.dtypes import SCALAR_TYPES
from .._core.layout import contiguous
from ._common import (
    Axes,
    check_choice,
    check_ndim,
    flat,
    floating,
    refuse,
    row_major,
    rows_of,
    trusted,
)
from ._moments import aligned_weights
from ._operands import ArrayLike, as_array, as_places, cast_to, device_of, numpy_for_scalars, store
from ._reductions import deliver

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Hyndman and Fan's alpha and beta, for their continuous estimates.
_PLOTTING = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_DISCRETE = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_DISCRETE, *_PLOTTING)


def _rank(method: str, n: Any, q: Array) -> Array:
    """The position of quantile `q` among `n` sorted values, which may lie between two."""
    if method in _PLOTTING:
        alpha, beta = _PLOTTING[method]
        return n * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return xp.ceil(n * q - 1)
    if method == "averaged_inverted_cdf":
        return (xp.ceil(n * q - 1) + xp.floor(n * q)) / 2
    if method == "closest_observation":
        return xp.round(n * q) - 1
    rank = (n - 1) * q
    if method == "midpoint":
        return (xp.floor(rank) + xp.ceil(rank)) / 2
    return {"lower": xp.floor, "higher": xp.ceil, "nearest": xp.round}.get(method, xp.asarray)(rank)


def _at(ordered: Array, rank: Array) -> Array:
    index = xp.clip(xp.astype(rank, xp.int64), 0, ordered.shape[-1] - 1)
    index = xp.broadcast_to(
        trusted(index, ordered.shape[-1]), (*ordered.shape[:-1], rank.shape[-1])
    )
    return xp.take_along_axis(ordered, index)


def _count(function: str, ordered: Array) -> Array:
    """How many elements of each row take part."""
    if function.startswith("nan") and ordered.dtype.kind in "fc":
        return xp.sum(~xp.isnan(ordered), axis=-1, keepdims=True)
    return xp.full((1,), ordered.shape[-1], device=ordered.device)


def _spoiled(function: str, ordered: Array, result: Array) -> Array:
    """`result`, or NaN for the rows that hold one which is not skipped."""
    if function.startswith("nan") or ordered.dtype.kind not in "fc":
        return result
    return xp.where(xp.isnan(ordered[..., -1:]), ordered[..., -1:], result)


@composite
@numpy_for_scalars
def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle value along `axis`, or the mean of the middle two. The input is never changed."""
    middle = median_of(as_array("median", a)._tensor, axis, keepdims)
    # Like `nanmedian` and `quantile`, this gives a 0-d array that `+=` updates in place.
    return deliver("median", Array(middle if middle.ndim else middle.view(contiguous(()))), out)


@composite
@numpy_for_scalars
def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """`median` of the elements that are not NaN."""
    function = "nanmedian"
    rows, shape = rows_of(function, as_array(function, a), axis, keepdims)
    dtype = floating(rows).dtype
    if not rows.shape[-1]:
        return deliver(function, xp.full(shape, math.nan, dtype=dtype, device=rows.device), out)
    ordered = xp.sort(rows)
    n, wide = _count(function, ordered), np.promote_types(dtype, np.float32)
    low, high = (cast_to(_at(ordered, rank), wide) for rank in ((n - 1) // 2, n // 2))
    middle = xp.where(n % 2 == 1, low, (low + high) / 2)
    return deliver(function, xp.reshape(cast_to(middle, dtype), shape), out)


def _levels(function: str, q: ArrayLike, x: Array) -> Array:
    """`q` as fractions. Checking it waits only if it is on the device."""
    whole = 100 if function.endswith("percentile") else 1
    levels = as_places(function, q, x.device)
    check_ndim(function, levels, 0, 2)
    given: Any = levels if device_of(q) else np.asarray(q)
    outside = ~((given >= 0) & (given <= whole))
    message = f"{function}: q must be in the range from 0 to {whole}"
    if given is levels:
        refuse(outside, ValueError, message)
    elif outside.any():
        raise ValueError(message)
    return levels / whole if whole > 1 else levels


def _interpolated(function: str, rows: Array, q: Array, method: str, dtype: Any) -> Array:
    ordered = xp.sort(rows)
    n = xp.astype(_count(function, ordered), xp.float64)
    rank = xp.clip(_rank(method, n, q), 0.0, xp.maximum(n - 1, 0.0))
    if method in _DISCRETE:
        return _spoiled(function, ordered, _at(ordered, xp.floor(rank)))
    # A rank that is whole still lies on a line between two elements, which gives it a slope.
    below = xp.minimum(xp.floor(rank), xp.maximum(n - 2, 0.0))
    low, high = (cast_to(_at(ordered, at), dtype) for at in (below, xp.minimum(below + 1, n - 1)))
    part, gap = cast_to(rank - below, dtype), high - low
    between = xp.where(part < 0.5, low + gap * part, high - gap * (1 - part))
    result = xp.where(part == 0, low, xp.where(rank == below + 1, high, between))
    result = straight_through(result, xp.where(xp.isfinite(gap), between, result))
    return _spoiled(function, ordered, result)


def _weighted(function: str, rows: Array, weights: Array, q: Array) -> Array:
    """The first value of each row at which the share of the weight so far reaches `q`."""
    order = xp.argsort(rows)
    ordered, weights = xp.take_along_axis(rows, order), xp.take_along_axis(weights, order)
    if function.startswith("nan"):
        weights = xp.where(xp.isnan(ordered), 0.0, weights)
    running = xp.cumulative_sum(weights, axis=-1)
    total = running[..., -1:]
    unusable = ~xp.isfinite(total) | ((total == 0) & ~xp.isnan(ordered[..., :1]))
    refuse(
        xp.any(weights < 0) | xp.any(unusable),
        ValueError,
        f"{function}: weights must be finite, not negative, and not all zero",
    )
    share = (running / total)[..., None, :]
    rank = xp.sum((share < q[:, None]) | (share == 0), axis=-1)
    return _spoiled(function, ordered, _at(ordered, rank))


def _quantile(
    function: str,
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes,
    out: Any,
    method: str,
    keepdims: bool,
    weights: ArrayLike,
) -> Array:
    check_choice(function, "method", method, _METHODS)
    if method == "linear" and function.endswith("quantile") and isinstance(q, int):
        method = "lower"  # the least or the greatest element, in its own dtype
    x = as_array(function, a, device_of(q, weights))
    if x.dtype.kind == "c" or (x.dtype.kind == "b" and method not in _DISCRETE):
        raise TypeError(f"{function}: needs real numbers, got {x.dtype}")
    levels = _levels(function, q, x)
    dtype = xp.result_type(floating(x), 1.0 if type(q) in SCALAR_TYPES else levels)
    rows, shape = rows_of(function, x, axis, keepdims)
    shape, fractions = levels.shape + shape, cast_to(flat(levels), xp.float64)
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{function}: weights need method='inverted_cdf', got {method!r}")
    if not rows.shape[-1]:
        return deliver(function, xp.full(shape, math.nan, dtype=dtype, device=x.device), out)
    if weights is None:
        result = _interpolated(function, rows, fractions, method, dtype)
    else:
        given = cast_to(as_array(function, weights, x.device), xp.float64)
        given, _ = rows_of(function, aligned_weights(function, x, given, axis), axis, False)
        result = _weighted(function, rows, given, fractions)
    result = row_major(xp.reshape(xp.moveaxis(result, -1, 0), shape))
    return store(function, result, out, casting="unsafe")


@composite
@in_float64
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """The values below which the fractions `q` of the elements lie, by any of NumPy's methods.

    The axes of `q` come first in the result. The input is never changed.
    """
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


@composite
@in_float64
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """`quantile`, with `q` from 0 to 100.

    >>> percentile([1, 2, 3, 4, 5], [25, 50]).tolist()
    [2.0, 3.0]
    """
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


@composite
@in_float64
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """`quantile` of the elements that are not NaN."""
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


@composite
@in_float64
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """`percentile` of the elements that are not NaN."""
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)
