"""The supported dtypes, the default one, and the rules for mixing them and scalars."""

import contextlib
import contextvars
import functools
import math
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = np.dtype[Any] | type | str
Scalar: TypeAlias = bool | int | float | complex
# What promotion knows of an operand: an array's dtype, or a Python scalar's type.
OperandType: TypeAlias = DType | type

BOOL: DType = np.dtype("bool")
INT8: DType = np.dtype("int8")
INT16: DType = np.dtype("int16")
INT32: DType = np.dtype("int32")
INT64: DType = np.dtype("int64")
UINT8: DType = np.dtype("uint8")
UINT16: DType = np.dtype("uint16")
UINT32: DType = np.dtype("uint32")
UINT64: DType = np.dtype("uint64")
FLOAT16: DType = np.dtype("float16")
FLOAT32: DType = np.dtype("float32")
FLOAT64: DType = np.dtype("float64")
COMPLEX64: DType = np.dtype("complex64")
COMPLEX128: DType = np.dtype("complex128")

INTEGERS = (INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)
STANDARD = (BOOL, *INTEGERS, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)
ALL = (*STANDARD, FLOAT16)

SCALAR_TYPES: tuple[type[Any], ...] = (bool, int, float, complex)
PYTHON_DTYPES: dict[type, DType] = {bool: BOOL, int: INT64, float: FLOAT64, complex: COMPLEX128}
SINGLE_OF = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}

# Equal dtypes need not be one object. Everything below the API compares them with `is`.
_CANONICAL: dict[Any, DType] = {
    **{dtype: dtype for dtype in ALL},
    **{dtype.type: dtype for dtype in ALL},
}
_RANGES = {dtype: range(int(np.iinfo(dtype).min), np.iinfo(dtype).max + 1) for dtype in INTEGERS}
_REALS = frozenset({int, float})
_LARGEST = {dtype: float(np.finfo(dtype).max) for dtype in (FLOAT16, FLOAT32, FLOAT64)}

_VARIABLE = "ARRAY_API_GPU_DEFAULT_DTYPE"
_chosen = contextvars.ContextVar[DType | None]("default_dtype", default=None)
_UNCHANGED = contextlib.nullcontext()

may_be_single = {"environment"}
"""What may have made float32 a default. While it is empty, a call need not ask `is_single`."""


@functools.cache
def _process_default() -> DType:
    """The variable is read at first need, so a program may still set it after the import."""
    name = os.environ.get(_VARIABLE) or "float64"
    if name not in ("float32", "float64"):
        raise ValueError(f"{_VARIABLE}: must be float32 or float64, got {name!r}")
    if name == "float64":
        may_be_single.discard("environment")
    return _CANONICAL[np.dtype(name)]


def is_single() -> bool:
    """Whether float32 is the default real dtype of this thread or task."""
    if not may_be_single:
        return False
    chosen = _chosen.get()
    return (_process_default() if chosen is None else chosen) is FLOAT32


@contextlib.contextmanager
def defaulting_to(dtype: DType) -> Iterator[DType]:
    """Make float32 or float64 the default for a block."""
    if dtype is FLOAT32:
        may_be_single.add("block")  # for good, since a task that starts in a block may outlive it
    token = _chosen.set(dtype)
    try:
        yield dtype
    finally:
        _chosen.reset(token)


def precision_of(*dtypes: DType) -> contextlib.AbstractContextManager[Any]:
    """A block in which Python's numbers become double arrays if one of these dtypes is double."""
    if is_single() and not SINGLE_OF.keys().isdisjoint(dtypes):
        return defaulting_to(FLOAT64)
    return _UNCHANGED


def default_real() -> DType:
    return FLOAT32 if is_single() else FLOAT64


def default_for(kind: type) -> DType:
    """The dtype that Python scalars of a type get when none is named."""
    return narrowed(PYTHON_DTYPES[kind])


def narrowed(dtype: DType, *sources: OperandType) -> DType:
    """`dtype`, unless it has double precision, which neither the default nor a source asks for."""
    if dtype not in SINGLE_OF or not is_single():
        return dtype
    is_asked = any(isinstance(x, np.dtype) and x in SINGLE_OF for x in sources)
    return dtype if is_asked else SINGLE_OF[dtype]


def floating_of(dtype: DType) -> DType:
    """A floating dtype as it is, and the default in place of integers and bools."""
    return dtype if dtype.kind in "fc" else default_real()


def weakened(value: Any) -> Any:
    """`value`, or its Python number if it is NumPy's double scalar and float32 is the default.

    NumPy makes those of Python's numbers unasked, as in `np.sqrt(2)`.
    """
    if (type(value) is np.float64 or type(value) is np.complex128) and is_single():
        return value.item()
    return value


def as_dtype(function: str, value: Any) -> DType:
    """The supported dtype that `value` names, in native byte order."""
    try:
        return _CANONICAL[value]
    except (KeyError, TypeError):
        pass
    if value is float or value is complex:
        return default_for(value)
    if isinstance(value, (np.dtype, type, str)):
        try:
            return _CANONICAL[np.dtype(value).newbyteorder("=")]
        except (KeyError, TypeError, ValueError, SyntaxError):
            pass
    names = ", ".join(dtype.name for dtype in ALL)
    got = repr(value) if isinstance(value, (np.dtype, type, str)) else type(value).__name__
    raise TypeError(f"{function}: {got} is not a supported dtype; use one of {names}")


def _numpy_promote(*operands: OperandType) -> DType:
    """NumPy's common dtype, whatever the default: for primitives, and for exact comparisons."""
    samples = (operand() if isinstance(operand, type) else operand for operand in operands)
    return _CANONICAL[np.result_type(*samples)]


numpy_promote: Callable[..., DType] = functools.lru_cache(4096, typed=True)(_numpy_promote)


def promote(*operands: OperandType) -> DType:
    """The common dtype. A Python scalar type raises the kind, never the precision."""
    common = numpy_promote(*operands)
    return narrowed(common, *operands) if may_be_single else common


def python_type_of(dtype: DType) -> type:
    """The type of the Python scalars that hold its values."""
    return {"b": bool, "f": float, "c": complex}.get(dtype.kind, int)


def real_of(dtype: DType) -> DType:
    """The dtype of one component of a complex dtype; any other dtype unchanged."""
    return FLOAT32 if dtype is COMPLEX64 else FLOAT64 if dtype is COMPLEX128 else dtype


def complex_of(dtype: DType) -> DType:
    """The narrowest complex dtype that holds `dtype`."""
    return numpy_promote(dtype, COMPLEX64)


def inexact_of(dtype: DType) -> DType:
    """The narrowest floating dtype that holds `dtype`, as NumPy picks it for `sqrt`."""
    return promote(dtype, FLOAT16)


def accumulator_of(dtype: DType) -> DType:
    """The dtype in which long sums of `dtype` are formed."""
    return FLOAT32 if dtype is FLOAT16 else dtype


def convert_scalar(function: str, value: Any, dtype: DType) -> Scalar:
    """`value` as the Python scalar that an element of `dtype` is made from."""
    kind = dtype.kind
    if kind == "f" and type(value) in _REALS and -65504 <= value <= 65504:
        return float(value)
    if kind == "i" and type(value) is int and value in _RANGES[dtype]:
        return value
    if kind in "fc" and type(value) is int and abs(value) > _LARGEST[FLOAT64]:
        raise OverflowError(f"{function}: an integer of {value.bit_length()} bits fits no float")
    if kind == "c":
        number, part = complex(value), real_of(dtype)
        return complex(_saturate(number.real, part), _saturate(number.imag, part))
    if kind == "b":
        return bool(value)
    if type(value) is complex:
        raise TypeError(f"{function}: the complex value {value} cannot become {dtype}; use .real")
    if kind == "f":
        return _saturate(float(value), dtype)
    if (type(value) is float and not math.isfinite(value)) or int(value) not in _RANGES[dtype]:
        error = ValueError if value != value else OverflowError
        raise error(f"{function}: {value} is out of bounds for {dtype}; use a wider dtype")
    return int(value)


def _saturate(value: float, dtype: DType) -> float:
    if abs(value) <= _LARGEST[dtype]:
        return value
    with np.errstate(over="ignore"):
        return float(dtype.type(value))


def plain_range(dtype: DType) -> tuple[float, float]:
    """The real Python scalars that `convert_scalar` would leave as they are, but for their type."""
    if dtype.kind in "iu":
        return _RANGES[dtype].start, _RANGES[dtype].stop - 1
    largest = _LARGEST.get(real_of(dtype), 1)
    return -largest, largest
