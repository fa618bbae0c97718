"""Evenly spaced numbers, as deferred expressions."""

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy as np

from .._core import ops
from .._core.dtypes import (
    COMPLEX128,
    FLOAT64,
    INT64,
    SCALAR_TYPES,
    DType,
    DTypeLike,
    as_dtype,
    convert_scalar,
    narrowed,
)
from .._core.primitives import Export
from .._core.tensor import Backend, announce_read, apply, where
from .._devices.known import can_know, note_values
from .._devices.placement import DeviceLike, as_device
from .._transforms.traced import number_of
from .arguments import as_int, as_shape
from .array_object import Array
from .composite import composite
from .host_data import check_cast


def _as_number(function: str, name: str, value: Any) -> Any:
    """A Python scalar from a scalar or a 0-d array."""
    if type(value) is Array:
        number = number_of(value._tensor) if function != "arange" else None
        if number:
            return _as_number(function, name, number.specialise(function))
        announce_read(function, value._tensor, Export)
    if isinstance(value, (Array, np.ndarray, np.generic)) and not value.ndim:
        value = value.item()
    for base in SCALAR_TYPES:
        if isinstance(value, base):
            return base(value)
    raise TypeError(f"{function}: {name} must be a number, got {type(value).__name__}")


def _device_of(function: str, device: DeviceLike | None, *bounds: Any) -> Backend:
    """The back end of `device`, else of a bound that is an array, else the default."""
    if device is None:
        device = next((bound.device for bound in bounds if type(bound) is Array), None)
    return as_device(function, device)._backend


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """The values from `start` up to but not including `stop`, `step` apart.

    >>> import array_api_gpu as xp
    >>> xp.arange(2, 10, 3).tolist()
    [2, 5, 8]
    """
    result = _arange(start, stop, step, dtype=dtype, device=device)
    are_integers = type(start) is type(step) is int and (stop is None or type(stop) is int)
    if are_integers and (x := result._tensor).dtype.kind in "iu" and can_know(x):
        bounds: Any = (0, start, step) if stop is None else (start, stop, step)
        note_values(x, range(*bounds).__getitem__)
    return result


@composite
def _arange(
    start: Any, stop: Any, step: Any, *, dtype: DTypeLike | None, device: DeviceLike | None
) -> Array:
    backend = _device_of("arange", device, start, stop, step)
    kept = [x.dtype for x in (start, stop, step) if isinstance(x, (Array, np.ndarray))]
    if stop is None:
        start, stop = 0, start
    bounds = [_as_number("arange", "each bound and the step", x) for x in (start, stop, step)]
    if complex in map(type, bounds):
        raise TypeError("arange: the bounds and the step must be real; use linspace")
    start, stop, step = bounds
    if not step:
        raise ValueError("arange: step must not be zero")
    exact = float not in map(type, bounds)
    element = (
        (INT64 if exact else narrowed(FLOAT64, *kept))
        if dtype is None
        else as_dtype("arange", dtype)
    )
    if exact:
        count = -((start - stop) // step)
    elif math.isnan(steps := (stop - start) / step) or steps == math.inf:
        raise ValueError(f"arange: cannot count from {start} to {stop} in steps of {step}")
    else:  # a step so large that the quotient vanishes still leaves the start
        count = math.ceil(max(steps, 0)) or int(start != stop and (stop > start) == (step > 0))
    (count,) = as_shape("arange", max(count, 0))
    if count < 2:
        return Array(backend.full((count,), start if count else 0, element))

    backend.refuse_impossible(count * element.itemsize)
    values = backend.arange(count)
    if element.kind in "iu":
        start, step = int(start), int(start + step) - int(start)
        for end in (start, start + (count - 1) * step):
            convert_scalar("arange", end, element)
        # Every value fits, so arithmetic that wraps around in the dtype is exact.
        values, step = values.astype(element), _wrapped(step, element)
    else:
        values, step = values.astype(FLOAT64), (start + step) - start
    if step != 1:
        values = values * step
    return Array((values + start if start else values).astype(element))


def _wrapped(value: int, dtype: DType) -> int:
    modulus = 1 << 8 * dtype.itemsize
    lowest = -modulus // 2 if dtype.kind == "i" else 0
    return (value - lowest) % modulus + lowest


@composite
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced values from `start` to `stop`, which `endpoint=False` leaves out.

    >>> import array_api_gpu as xp
    >>> xp.linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    return spaced("linspace", start, stop, num, dtype, device, endpoint)


def spaced(
    function: str, start: Any, stop: Any, num: int, dtype: Any, device: Any, endpoint: bool
) -> Array:
    backend = _device_of(function, device, start, stop)
    typed = {x.dtype for x in (start, stop) if isinstance(x, (Array, np.ndarray, np.generic))}
    kept = [x.dtype for x in (start, stop) if isinstance(x, (Array, np.ndarray))]
    start, stop = _as_number(function, "start", start), _as_number(function, "stop", stop)
    (count,) = as_shape(function, as_int(function, "num", num))
    wide = COMPLEX128 if complex in (type(start), type(stop)) else FLOAT64
    element = narrowed(wide, *kept) if dtype is None else as_dtype(function, dtype)
    check_cast(function, wide, element)
    start, stop = (convert_scalar(function, end, wide) for end in (start, stop))
    intervals = max(count - 1 if endpoint else count, 1)

    backend.refuse_impossible(count * element.itemsize)
    index = backend.arange(count)
    position, span = index.astype(FLOAT64), stop - start
    if typed == {element} and (step := _narrow_step(start, stop, intervals, element)):
        values = index.astype(element) * step + start
    elif not cmath.isfinite(span):  # perhaps only the difference overflows
        half = position * ((stop / 2 - start / 2) / intervals)
        values = half + start + half
    elif span / intervals:
        values = position * (span / intervals) + start
    else:
        values = position / intervals * span + start
    if endpoint and count > 1:
        values = where(index < count - 1, values, stop)
    if element.kind in "iu":
        values = apply(ops.FLOOR_DIVIDE, values, 1.0)
    return Array(values.astype(element))


@np.errstate(all="ignore")
def _narrow_step(start: complex, stop: complex, intervals: int, dtype: DType) -> float:
    """The step between two float32 ends in their own precision, or 0 if there is no such step.

    NumPy computes so, and the last bit of a histogram's edge decides the bin of a value on it.
    """
    if dtype != np.float32 or intervals > 1 << 24:
        return 0
    step = (dtype.type(stop) - dtype.type(start)) / intervals
    return float(step) if np.finfo(dtype).smallest_normal <= abs(step) < np.inf else 0
