"""Choosing the default real dtype, and keeping float64 inside the formulas that need it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from .._core.dtypes import (
    FLOAT32,
    FLOAT64,
    SINGLE_OF,
    DType,
    DTypeLike,
    as_dtype,
    defaulting_to,
    is_single,
    may_be_single,
)
from .._core.layout import WEAK
from .._transforms.trees import leaves, map_leaves
from .array_object import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])


def default_dtype(dtype: DTypeLike) -> contextlib.AbstractContextManager[DType]:
    """Within a `with` block, make float32 or float64 the default real dtype.

    The default complex dtype follows it, and data that has a dtype keeps it. The choice belongs to
    the current thread or asyncio task.

    >>> import array_api_gpu as xp
    >>> with xp.default_dtype(xp.float32):
    ...     (xp.arange(3) / 2).dtype
    dtype('float32')
    """
    with contextlib.suppress(TypeError):
        if (chosen := as_dtype("default_dtype", dtype)) in (FLOAT32, FLOAT64):
            return defaulting_to(chosen)
        raise ValueError(f"default_dtype: needs float32 or float64, got {chosen}")
    raise TypeError(f"default_dtype: needs float32 or float64, got {dtype!r}")


def in_float64(function: _Function) -> _Function:
    """For a function whose formula needs float64, and which calls none of the user's.

    It runs with that as the default. If the caller's is float32 and no argument has or names double
    precision, its results are then rounded.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not (may_be_single and is_single()):
            return function(*args, **kwargs)
        with defaulting_to(FLOAT64):
            result = function(*args, **kwargs)
        return result if real_for(args, kwargs) is FLOAT64 else map_leaves(_rounded, result)

    return cast(_Function, call)


def real_for(*arguments: Any) -> DType:
    """The default real dtype, or float64 if an argument has or names double precision."""
    return FLOAT32 if is_single() and not any(map(_is_double, leaves(arguments))) else FLOAT64


def _is_double(x: Any) -> bool:
    if type(x) is Array:
        return x.dtype in SINGLE_OF and x._tensor.layout is not WEAK
    if isinstance(x, (np.dtype, type, str)):
        with contextlib.suppress(TypeError):  # most strings are options
            return as_dtype("", x) in SINGLE_OF
    dtype = None if isinstance(x, np.generic) else getattr(x, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.newbyteorder("=") in SINGLE_OF


def _rounded(x: Any) -> Any:
    if type(x) is Array and x.dtype in SINGLE_OF:
        return Array(x._tensor.astype(SINGLE_OF[x.dtype]))
    return x
