"""Statistical functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core import dtypes, ops
from .._core.dtypes import FLOAT64, INT64, UINT64, DType, DTypeLike, as_dtype
from .._core.primitives import (
    Reduction,
    Scan,
    ScanKind,
)
from .._core.tensor import Tensor, apply
from .arguments import array_of, as_axis, tensor_of
from .array_object import Array
from .composite import composite
from .reductions import Axis, count_along, divisor_of_mean, extreme, reduce_axes, sorted_axes

__all__ = ["cumulative_prod", "cumulative_sum", "max", "mean", "min", "prod", "std", "sum", "var"]


_NOT_REAL = (complex, np.datetime64, np.timedelta64, np.flexible)  # though they have __float__
_WIDENED = {"b": INT64, "i": INT64, "u": UINT64}


def _total(kind: Reduction, x: Array, axis: Axis, dtype: DTypeLike | None, keepdims: bool) -> Array:
    tensor = tensor_of(kind, x)
    if dtype is None:
        dtype = _WIDENED.get(tensor.dtype.kind, tensor.dtype)
    axes = sorted_axes(kind, axis, tensor)
    return Array(reduce_axes(kind, tensor.astype(dtypes.as_dtype(kind, dtype)), axes, keepdims))


def _floating(function: str, x: Tensor, dtype: DTypeLike | None) -> DType:
    if dtype is not None:
        return dtypes.as_dtype(function, dtype)
    return dtypes.floating_of(x.dtype)


def _divided(total: Tensor, count: Tensor | float) -> Tensor:
    """Complex numbers are divided part by part, so that NaN in one part stays out of the other."""
    if total.dtype.kind != "c":
        return total / count
    parts = total.contiguous().reshape((total.size,)).reinterpret(dtypes.real_of(total.dtype))
    return (parts / count).reinterpret(total.dtype).reshape(total.shape)


def _variance(function: str, x: Array, axis: Axis, correction: Any, keepdims: bool) -> Tensor:
    """The variance, in the dtype that it was accumulated in."""
    tensor = tensor_of(function, x)
    axes = sorted_axes(function, axis, tensor)
    is_scalar = hasattr(correction, "__float__") and not getattr(correction, "ndim", 0)
    if not is_scalar or isinstance(correction, _NOT_REAL):
        raise TypeError(f"{function}: correction must be a real number, got {correction!r}")
    if tensor.dtype.kind == "c":
        real, imaginary = apply(ops.REAL_PART, tensor), apply(ops.IMAG, tensor)
        spread = reduce_axes("deviance", real, axes, keepdims)
        spread = spread + reduce_axes("deviance", imaginary, axes, keepdims)
    else:
        wide = dtypes.accumulator_of(_floating(function, tensor, None))
        spread = reduce_axes("deviance", tensor.astype(wide), axes, keepdims)
    freedom = count_along(tensor, axes) - dtypes.convert_scalar(function, correction, FLOAT64).real
    return spread / (freedom if freedom > 0 else math.nan)


@composite
def sum(
    x: Array, /, *, axis: Axis = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    """The sum along `axis`, formed as a tree. Integers and bools are summed in 64 bits.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> float(xp.sum(x)), xp.sum(x, axis=0).tolist()
    (10.0, [4.0, 6.0])
    """
    return _total("sum", x, axis, dtype, keepdims)


@composite
def prod(
    x: Array, /, *, axis: Axis = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    """The product along `axis`. Integers and bools are multiplied in 64 bits."""
    return _total("prod", x, axis, dtype, keepdims)


@composite
def min(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """The least element along `axis`, or NaN if there is one.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> float(xp.min(x))
    1.0
    """
    return extreme("min", x, axis, keepdims)


@composite
def max(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """The greatest element along `axis`, or NaN if there is one.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.max(x, axis=1).tolist()
    [2.0, 4.0]
    """
    return extreme("max", x, axis, keepdims)


@composite
def mean(
    x: Array, /, *, axis: Axis = None, keepdims: bool = False, dtype: DTypeLike | None = None
) -> Array:
    """The mean along `axis`, in `dtype` if that is given. That of integers is a float.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.mean(x, axis=1, keepdims=True).tolist()
    [[1.5], [3.5]]
    """
    tensor = tensor_of("mean", x)
    axes, result = sorted_axes("mean", axis, tensor), _floating("mean", tensor, dtype)
    terms = tensor.astype(dtypes.accumulator_of(result))
    total = reduce_axes("sum", terms, axes, keepdims)
    return Array(_divided(total, divisor_of_mean(terms, axes)).astype(result))


def _correction(function: str, correction: Any, ddof: Any) -> Any:
    if ddof is not None and correction != 0:
        raise ValueError(f"{function}: ddof is another name for correction; pass only one")
    return correction if ddof is None else ddof


@composite
def var(
    x: Array,
    /,
    *,
    axis: Axis = None,
    correction: int | float = 0.0,
    keepdims: bool = False,
    ddof: int | float | None = None,
) -> Array:
    """The variance along `axis`, with divisor n - `correction`. A large mean costs no digits.

    `ddof` is NumPy's name for `correction`, which xarray uses.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.var(x, axis=0).tolist()
    [1.0, 1.0]
    """
    x = array_of("var", x)
    variance = _variance("var", x, axis, _correction("var", correction, ddof), keepdims)
    return Array(variance.astype(dtypes.real_of(_floating("var", x._tensor, None))))


@composite
def std(
    x: Array,
    /,
    *,
    axis: Axis = None,
    correction: int | float = 0.0,
    keepdims: bool = False,
    ddof: int | float | None = None,
) -> Array:
    """The standard deviation along `axis`: the square root of `var`.

    >>> import array_api_gpu as xp
    >>> float(xp.std(xp.asarray([1.0, 3.0, 5.0]), correction=1))
    2.0
    """
    x = array_of("std", x)
    correction = _correction("std", correction, ddof)
    deviation = _variance("std", x, axis, correction, keepdims)
    if deviation.size != x.size:  # that of one element is always 0, where the root has no slope
        deviation = apply(ops.SQRT, deviation)
    return Array(deviation.astype(dtypes.real_of(_floating("std", x._tensor, None))))


@composite
def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along an axis, after a zero if `include_initial`.

    Only a vector may omit `axis`. Integers are summed in 64 bits unless `dtype` says otherwise.
    Floats are added in a tree, so the last bits can differ from those of a sequential sum.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.cumulative_sum(x, include_initial=True).tolist()
    [0, 3, 4, 6]
    """
    return _scan("sum", x, axis, dtype, include_initial)


@composite
def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along an axis, after a one if `include_initial`.

    Only a vector may omit `axis`. Integers are multiplied in 64 bits unless `dtype` says otherwise.
    """
    return _scan("prod", x, axis, dtype, include_initial)


def _scan(
    kind: ScanKind, x: Array, axis: int | None, dtype: DTypeLike | None, initial: Any
) -> Array:
    name = f"cumulative_{kind}"
    tensor = tensor_of(name, x)
    tensor = tensor if tensor.ndim else tensor[None]
    if axis is None and tensor.ndim > 1:
        raise ValueError(f"{name}: an array of shape {tensor.shape} needs an axis")
    axis = as_axis(name, 0 if axis is None else axis, tensor.ndim)
    default = {"b": INT64, "i": INT64, "u": UINT64}.get(tensor.dtype.kind, tensor.dtype)
    result = default if dtype is None else as_dtype(name, dtype)
    if tensor.dtype.kind == "c" and result.kind not in "bc":
        raise TypeError(f"{name}: {tensor.dtype} values cannot become {result}; use real(x)")
    if result.kind == "b":  # "any" or "all" so far
        counts = _scan(kind, Array(tensor.astype(result)), axis, INT64, initial)
        return Array(counts._tensor.astype(result))
    return Array(Scan(kind, axis, result, bool(initial))(tensor))
