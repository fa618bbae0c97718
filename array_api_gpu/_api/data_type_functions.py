"""Data type functions."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from .._core.dtypes import (
    SCALAR_TYPES,
    DType,
    DTypeLike,
    OperandType,
    as_dtype,
    numpy_promote,
    promote,
    real_of,
    weakened,
)
from .._core.operation import INTEGER
from .._devices.placement import DeviceLike
from .arguments import array_of
from .array_object import Array
from .conversion import convert

__all__ = [
    "FloatInfo",
    "IntegerInfo",
    "astype",
    "can_cast",
    "finfo",
    "iinfo",
    "isdtype",
    "result_type",
]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating dtype, as Python numbers. Those after `dtype` are NumPy's."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType
    tiny: float
    smallest_subnormal: float
    resolution: float
    precision: int
    nmant: int
    minexp: int
    maxexp: int


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype, as Python numbers."""

    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(function: str, value: Any) -> DType:
    if type(value) is Array:
        return value._tensor.dtype
    return as_dtype(function, value.dtype if isinstance(value, (np.ndarray, np.generic)) else value)


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """`x` converted to `dtype`. With `copy=False`, `x` itself if nothing has to change.

    A float becomes an integer by truncation, saturating at the limits, with NaN as 0.

    >>> import array_api_gpu as xp
    >>> xp.astype(xp.asarray([1.9, -1.9]), xp.int32).tolist()
    [1, -1]
    """
    x = array_of("astype", x)
    return convert("astype", x, as_dtype("astype", dtype), device, True if copy else None)


def can_cast(from_: DTypeLike | Array, to: DTypeLike, /) -> bool:
    """Whether promoting the two dtypes gives `to`."""
    target = as_dtype("can_cast", to)
    return numpy_promote(_dtype_of("can_cast", from_), target) is target


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    """The limits of a floating dtype, or of the components of a complex one."""
    return _float_info(_dtype_of("finfo", type))


@functools.cache
def _float_info(dtype: DType) -> FloatInfo:
    if dtype.kind not in "fc":
        raise ValueError(f"finfo: needs a floating dtype, got {dtype}; for integers use iinfo")
    info = np.finfo(dtype)
    names = [field.name for field in dataclasses.fields(FloatInfo) if field.name != "dtype"]
    limits = {name: np.asarray(getattr(info, name)).item() for name in names}
    return FloatInfo(dtype=real_of(dtype), **limits)


def iinfo(type: DTypeLike | Array, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = _dtype_of("iinfo", type)
    if dtype.kind not in INTEGER:
        raise ValueError(f"iinfo: needs an integer dtype, got {dtype}; for floats use finfo")
    return _integer_info(dtype)


@functools.cache
def _integer_info(dtype: DType) -> IntegerInfo:
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether `dtype` is a given dtype, is of a named kind, or matches one of a tuple of those.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """
    try:
        return _isdtype(dtype, kind)
    except TypeError:  # perhaps only because the cache cannot hash an argument
        return is_of_kind("isdtype", dtype, kind)


@functools.lru_cache(maxsize=1024, typed=True)
def _isdtype(dtype: Any, kind: Any) -> bool:
    return is_of_kind("isdtype", dtype, kind)


def is_of_kind(function: str, dtype: Any, kind: Any) -> bool:
    # Libraries also ask about NumPy's other dtypes, such as those of string labels.
    element = dtype if isinstance(dtype, np.dtype) else as_dtype(function, dtype)
    matches = []
    for item in kind if isinstance(kind, tuple) else (kind,):
        if not isinstance(item, str):
            matches.append(element == as_dtype(function, item))
        elif item in _KINDS:
            matches.append(element.kind in _KINDS[item])
        else:
            raise ValueError(
                f"{function}: unknown kind {item!r}; use a dtype or one of {[*_KINDS]}"
            )
    return any(matches)


def result_type(*arrays_and_dtypes: Array | DTypeLike | complex) -> DType:
    """The dtype that promotion gives. A Python scalar raises the kind, never the precision."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: needs at least one array or dtype")
    operands: list[OperandType] = [
        type(x) if type(x) in SCALAR_TYPES else _dtype_of("result_type", x)
        for x in map(weakened, arrays_and_dtypes)
    ]
    return promote(*operands)
