"""Means and variances."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axes
from .._api.array_object import Array
from .._api.composite import composite
from .._core.dtypes import as_dtype, real_of
from ._common import Axes, floating, refuse
from ._operands import ArrayLike, as_array, as_arrays, cast_to, numpy_for_scalars
from ._reductions import deliver, mask_of

__all__ = ["average", "mean", "std", "var"]


def _widened(x: Array, dtype: Any) -> tuple[Array, np.dtype[Any]]:
    """`x` in the dtype in which it is averaged, and the dtype of its mean."""
    result = floating(x).dtype if dtype is None else as_dtype("mean", dtype)
    return cast_to(x, np.float32 if result == np.float16 else result), result


def _mean_where(x: Array, mask: Array, axis: Axes, keepdims: bool) -> Array:
    total = floating(xp.sum(xp.where(mask, x, False), axis=axis, keepdims=keepdims))
    return total / xp.astype(xp.sum(mask, axis=axis, keepdims=keepdims), real_of(total.dtype))


@composite
@numpy_for_scalars
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The mean along `axis` of the elements at which `where` holds.

    >>> mean([1, 2, 6], where=[True, True, False]).item()
    1.5
    """
    x = as_array("mean", a)
    if where is True:
        return deliver("mean", xp.mean(x, axis=axis, keepdims=keepdims, dtype=dtype), out)
    x, result = _widened(x, dtype)
    average = _mean_where(x, mask_of("mean", x, where), axis, keepdims)
    return deliver("mean", cast_to(average, result), out)


def spread(
    function: str,
    a: ArrayLike,
    axis: Axes,
    dtype: Any,
    out: Any,
    ddof: Any,
    keepdims: bool,
    where: ArrayLike,
    centre: ArrayLike,
    correction: Any,
) -> Array:
    """The variance or, if `function` ends in "std", its root."""
    if correction is not None and ddof != 0:
        raise ValueError(f"{function}: takes ddof or correction, not both")
    ddof = ddof if correction is None else correction
    x = as_array(function, a)
    result = real_of(floating(x).dtype) if dtype is None else as_dtype(function, dtype)
    if dtype is not None and result.kind in "fc":
        x = cast_to(x, np.result_type(result, 1j) if x.dtype.kind == "c" else result)
    if where is True and centre is None and ddof <= 0:
        moment = getattr(xp, function[-3:])(x, axis=axis, correction=ddof, keepdims=keepdims)
        return deliver(function, cast_to(moment, result), out)
    x, _ = _widened(x, None)
    alone = None
    if where is True and centre is None:
        if math.prod(x.shape[i] for i in as_axes(function, axis, x.ndim)) > ddof:
            variance = xp.var(x, axis=axis, correction=ddof, keepdims=keepdims)
        else:
            variance = xp.var(x, axis=axis, keepdims=keepdims) / 0.0
    else:
        mask = mask_of(function, x, where)
        count = xp.sum(mask, axis=axis, keepdims=keepdims)
        if centre is None:
            centre, alone = _mean_where(x, mask, axis, True), count == 1
        gaps = xp.where(mask, x - as_array(function, centre, x.device), 0)
        squares = (
            gaps.real * gaps.real + gaps.imag * gaps.imag if gaps.dtype.kind == "c" else gaps * gaps
        )
        total = xp.sum(squares, axis=axis, keepdims=keepdims)
        freedom = xp.astype(count, total.dtype) - ddof
        variance = total / xp.where(freedom > 0, freedom, math.nan if "nan" in function else 0.0)
    moment = xp.sqrt(variance) if function.endswith("std") else variance
    if alone is not None and function.endswith("std"):
        moment = xp.where(alone, variance, moment)  # always 0, where the root has no slope
    return deliver(function, cast_to(moment, result), out)


@composite
@numpy_for_scalars
def var(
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
    """The variance along `axis`, with divisor n - `ddof`."""
    return spread("var", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@composite
@numpy_for_scalars
def std(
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
    """The standard deviation along `axis`: the square root of `var`."""
    return spread("std", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def aligned_weights(function: str, x: Array, weights: Array, axis: Axes) -> Array:
    """Weights with the shape of `x`, from those that have its shape or that of some axes."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError(f"{function}: weights of another shape than the array's need an axis")
    axes = as_axes(function, axis, x.ndim)
    if weights.shape != tuple(x.shape[i] for i in axes):
        raise ValueError(f"{function}: weights of shape {weights.shape} do not match axis {axis}")
    weights = xp.reshape(weights, weights.shape + (1,) * (x.ndim - len(axes)))
    return xp.broadcast_to(xp.moveaxis(weights, tuple(range(len(axes))), axes), x.shape)


@composite
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean along `axis`, and with `returned` also the sum of the weights.

    Given weights, it waits to raise `ZeroDivisionError` if they add up to zero.
    """
    if weights is None:
        x = as_array("average", a)
        result = xp.mean(x, axis=axis, keepdims=keepdims)
        total = xp.full_like(result, x.size / max(result.size, 1))
    else:
        x, given = as_arrays("average", a, weights)
        dtype = xp.result_type(floating(x), given)
        given = aligned_weights("average", x, cast_to(given, dtype), axis)
        total = xp.sum(given, axis=axis, keepdims=keepdims)
        refuse(total == 0, ZeroDivisionError, "average: the weights add up to zero")
        result = xp.sum(x * given, axis=axis, keepdims=keepdims) / total
    return (result, total) if returned else result
