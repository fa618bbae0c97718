"""Statistical functions, and the other reductions."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from .._core import dtypes, ops
from .._core.backend import Reduction
from .._core.dtypes import BOOL, FLOAT64, INT64, UINT64, DType, DTypeLike
from .._core.layout import Layout, Shape, cached, strided
from .._core.operation import REAL
from .._core.tensor import Tensor, apply
from .arguments import as_axes, as_axis, tensor_of
from .array import Array

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]

Axis: TypeAlias = int | tuple[int, ...] | None

_NOT_REAL = (complex, np.datetime64, np.timedelta64, np.flexible)  # though they have __float__
_WIDENED = {"b": INT64, "i": INT64, "u": UINT64}


def _sorted_axes(function: str, axis: Axis, x: Tensor) -> Shape:
    ndim = len(x.layout.shape)
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    return tuple(sorted(as_axes(function, axis, ndim)))


def _count(x: Tensor, axes: Shape) -> int:
    return math.prod(map(x.layout.shape.__getitem__, axes))


def _reduce(kind: Reduction, x: Tensor, axes: Shape, keepdims: bool) -> Tensor:
    if not axes:
        return x.backend.reduce(kind, x.reshape((1, x.size)), (0,)).reshape(x.shape)
    result = x.backend.reduce(kind, x, axes)
    return result.view(_with_axes(result.layout, axes)) if keepdims else result


@cached
def _with_axes(layout: Layout, axes: Shape) -> Layout:
    shape, strides = list(layout.shape), list(layout.strides)
    for axis in axes:
        shape.insert(axis, 1)
        strides.insert(axis, 0)
    return strided(tuple(shape), tuple(strides))


def _total(kind: Reduction, x: Array, axis: Axis, dtype: DTypeLike | None, keepdims: bool) -> Array:
    tensor = tensor_of(kind, x)
    if dtype is None:
        dtype = _WIDENED.get(tensor.dtype.kind, tensor.dtype)
    axes = _sorted_axes(kind, axis, tensor)
    return Array(_reduce(kind, tensor.astype(dtypes.as_dtype(kind, dtype)), axes, keepdims))


def _extreme(kind: Reduction, x: Array, axis: Axis, keepdims: bool) -> Array:
    tensor = tensor_of(kind, x, REAL)
    if kind.startswith("arg") and axis is not None:
        axis = as_axis(kind, axis, tensor.ndim)
    axes = _sorted_axes(kind, axis, tensor)
    if not _count(tensor, axes):
        raise ValueError(
            f"{kind}: an array of shape {tensor.shape} has no elements along axes {axes}; "
            "check its size first"
        )
    return Array(_reduce(kind, tensor, axes, keepdims))


def _floating(function: str, x: Tensor, dtype: DTypeLike | None) -> DType:
    if dtype is not None:
        return dtypes.as_dtype(function, dtype)
    return x.dtype if x.dtype.kind in "fc" else FLOAT64


def _divided(total: Tensor, count: float) -> Tensor:
    """Complex numbers are divided part by part, so that NaN in one part stays out of the other."""
    if total.dtype.kind != "c":
        return total / count
    parts = total.contiguous().reshape((total.size,)).reinterpret(dtypes.real_of(total.dtype))
    return (parts / count).reinterpret(total.dtype).reshape(total.shape)


def _variance(function: str, x: Array, axis: Axis, correction: Any, keepdims: bool) -> Tensor:
    """The variance, in the dtype that it was accumulated in."""
    tensor = tensor_of(function, x)
    axes = _sorted_axes(function, axis, tensor)
    is_scalar = hasattr(correction, "__float__") and not getattr(correction, "ndim", 0)
    if not is_scalar or isinstance(correction, _NOT_REAL):
        raise TypeError(f"{function}: correction must be a real number, got {correction!r}")
    if tensor.dtype.kind == "c":
        real, imaginary = apply(ops.REAL_PART, tensor), apply(ops.IMAG, tensor)
        spread = _reduce("spread", real, axes, keepdims)
        spread = spread + _reduce("spread", imaginary, axes, keepdims)
    else:
        wide = dtypes.accumulator_of(_floating(function, tensor, None))
        spread = _reduce("spread", tensor.astype(wide), axes, keepdims)
    freedom = _count(tensor, axes) - dtypes.convert_scalar(function, correction, FLOAT64).real
    return spread / (freedom if freedom > 0 else math.nan)


def sum(
    x: Array, /, *, axis: Axis = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    """The sum along `axis`, formed as a tree. Integers and bools are summed in 64 bits."""
    return _total("sum", x, axis, dtype, keepdims)


def prod(
    x: Array, /, *, axis: Axis = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    """The product along `axis`. Integers and bools are multiplied in 64 bits."""
    return _total("prod", x, axis, dtype, keepdims)


def min(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """The least element along `axis`, or NaN if there is one."""
    return _extreme("min", x, axis, keepdims)


def max(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """The greatest element along `axis`, or NaN if there is one."""
    return _extreme("max", x, axis, keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN or least element along `axis`, or in the flattened array."""
    return _extreme("argmin", x, axis, keepdims)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN or greatest element along `axis`, or in the flattened array."""
    return _extreme("argmax", x, axis, keepdims)


def mean(
    x: Array, /, *, axis: Axis = None, keepdims: bool = False, dtype: DTypeLike | None = None
) -> Array:
    """The mean along `axis`, in `dtype` if that is given. That of integers is float64."""
    tensor = tensor_of("mean", x)
    axes, result = _sorted_axes("mean", axis, tensor), _floating("mean", tensor, dtype)
    total = _reduce("sum", tensor.astype(dtypes.accumulator_of(result)), axes, keepdims)
    return Array(_divided(total, _count(tensor, axes)).astype(result))


def var(
    x: Array, /, *, axis: Axis = None, correction: int | float = 0.0, keepdims: bool = False
) -> Array:
    """The variance along `axis`, with divisor n - `correction`. A large mean costs no digits."""
    variance = _variance("var", x, axis, correction, keepdims)
    return Array(variance.astype(dtypes.real_of(_floating("var", x._tensor, None))))


def std(
    x: Array, /, *, axis: Axis = None, correction: int | float = 0.0, keepdims: bool = False
) -> Array:
    """The standard deviation along `axis`: the square root of `var`."""
    deviation = apply(ops.SQRT, _variance("std", x, axis, correction, keepdims))
    return Array(deviation.astype(dtypes.real_of(_floating("std", x._tensor, None))))


def all(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """Whether every element along `axis` is true."""
    truth = tensor_of("all", x).astype(BOOL)
    return Array(_reduce("prod", truth, _sorted_axes("all", axis, truth), keepdims))


def any(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """Whether some element along `axis` is true."""
    truth = tensor_of("any", x).astype(BOOL)
    return Array(_reduce("sum", truth, _sorted_axes("any", axis, truth), keepdims))


def count_nonzero(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """The number of true elements along `axis`."""
    truth = tensor_of("count_nonzero", x).astype(BOOL).astype(INT64)
    return Array(_reduce("sum", truth, _sorted_axes("count_nonzero", axis, truth), keepdims))
