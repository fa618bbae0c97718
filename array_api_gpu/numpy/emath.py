"""`numpy.emath`: results are complex where no real one exists, which takes a wait to learn."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.array_object import Array
from .._core.dtypes import COMPLEX128, narrowed
from ._operands import ArrayLike, as_array, as_arrays, beside, scalars_only

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]


def _in_domain(x: Array, low: float = 0.0, high: float = math.inf) -> Array:
    """`x`, as complex numbers if one lies outside a range."""
    if x.dtype.kind == "c" or not xp.any((x < low) | (x > high)):
        return x
    narrow = x.dtype == xp.float32 or (x.dtype.kind in "iu" and x.itemsize <= 2)
    return xp.astype(x, xp.complex64 if narrow else narrowed(COMPLEX128, x.dtype))


def _extended(name: str, function: Any, *domain: float) -> Any:
    def extended(x: ArrayLike) -> Any:
        if scalars_only(x):
            return getattr(np.emath, name)(x)
        return function(_in_domain(as_array(name, x), *domain))

    extended.__name__ = extended.__qualname__ = name
    extended.__doc__ = f"`{name}`, complex outside its real domain."
    return extended


sqrt, log = _extended("sqrt", xp.sqrt), _extended("log", xp.log)
log2, log10 = _extended("log2", xp.log2), _extended("log10", xp.log10)
arccos, arcsin = _extended("arccos", xp.acos, -1.0, 1.0), _extended("arcsin", xp.asin, -1.0, 1.0)
arctanh = _extended("arctanh", xp.atanh, -1.0, 1.0)


def logn(n: ArrayLike, x: ArrayLike) -> Any:
    """The logarithm of `x` to base `n`."""
    if scalars_only(n, x):
        return np.emath.logn(n, x)
    base, values = as_arrays("logn", n, x)
    with beside(base, values):
        return log(values) / log(base)


def power(x: ArrayLike, p: ArrayLike) -> Any:
    """`x` to the power `p`, complex if `x` has a negative element."""
    if scalars_only(x, p):
        return np.emath.power(x, p)
    base, exponent = as_arrays("power", x, p)
    if exponent.dtype.kind == "i" and xp.any(exponent < 0):
        exponent = exponent * 1.0
    return _in_domain(base) ** exponent
