"""Scatters, `rsqrt`, and arrays on the host for transfers."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import numpy as ours
from .._api.array_object import Array
from ..numpy._operands import ArrayLike, as_array, store

__all__ = [
    "empty_like_pinned", "empty_pinned", "rsqrt", "scatter_add", "scatter_max", "scatter_min",
    "zeros_like_pinned", "zeros_pinned",
]  # fmt: skip


def _scatter(function: str, ufunc: Any, a: Array, slices: Any, value: ArrayLike) -> None:
    if type(a) is not Array:
        raise TypeError(f"{function}: needs an array_api_gpu array, got {type(a).__name__}")
    ufunc.at(a, slices, value)


def scatter_add(a: Array, slices: Any, value: ArrayLike) -> None:
    """`a[slices] += value`, in which an index that is repeated adds each time."""
    _scatter("scatter_add", ours.add, a, slices, value)


def scatter_max(a: Array, slices: Any, value: ArrayLike) -> None:
    """Raise each element of `a[slices]` to the largest value that is sent to it."""
    _scatter("scatter_max", ours.maximum, a, slices, value)


def scatter_min(a: Array, slices: Any, value: ArrayLike) -> None:
    """Lower each element of `a[slices]` to the smallest value that is sent to it."""
    _scatter("scatter_min", ours.minimum, a, slices, value)


def rsqrt(x: ArrayLike, /, out: Array | None = None) -> Array:
    """One over the square root of each element."""
    return store("rsqrt", 1 / ours.sqrt(as_array("rsqrt", x)), out)


def empty_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray:
    """A NumPy array for transfers. Those pass through staging buffers, so it is a plain one."""
    return np.empty(shape, dtype, order)


def zeros_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray:
    """`empty_pinned`, filled with zeros."""
    return np.zeros(shape, dtype, order)


def empty_like_pinned(
    a: Any, dtype: Any = None, order: Any = "K", subok: None = None, shape: Any = None
) -> np.ndarray:
    """`empty_pinned` with the shape, dtype and order of an array, on the host or on a device."""
    if subok is not None:
        raise TypeError("empty_like_pinned: subok is not supported")
    if type(a) is Array:
        # NumPy reads only the shape and the strides of this, never its elements.
        a = np.lib.stride_tricks.as_strided(np.empty(1, a.dtype), a.shape, a.strides)
    return np.empty_like(a, dtype, order, shape=shape)


def zeros_like_pinned(
    a: Any, dtype: Any = None, order: Any = "K", subok: None = None, shape: Any = None
) -> np.ndarray:
    """`empty_like_pinned`, filled with zeros."""
    result = empty_like_pinned(a, dtype, order, subok, shape)
    result.fill(0)
    return result
