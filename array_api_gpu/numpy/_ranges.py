"""Evenly spaced values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axis, as_int, as_shape
from .._api.array_object import Array
from .._api.composite import composite
from .._api.precision import in_float64
from .._core.dtypes import SCALAR_TYPES, as_dtype
from .._devices.placement import as_device
from ._common import along, from_parts, positions, refuse, resized
from ._creation import placed
from ._operands import ArrayLike, as_array, as_arrays, cast_to, device_of, is_scalar

__all__ = ["arange", "geomspace", "linspace", "logspace"]


# The standard's function is compiled, and notes the values. A second program around it would not.
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: Any = None,
    *,
    device: Any = None,
    like: Any = None,
) -> Array:
    """The values from `start` up to but not including `stop`, `step` apart.

    >>> arange(2, 10, 3).tolist()
    [2, 5, 8]
    """
    if start is None and stop is None:
        raise TypeError("arange: needs a stop")
    start, step = 0 if start is None else start, 1 if step is None else step
    return xp.arange(start, stop, step, dtype=dtype, device=placed(device, like))


def _ends(function: str, start: Any, stop: Any, device: Any) -> list[Array]:
    """Both ends of a range, in one floating dtype and shape."""
    home = device_of(start, stop) or as_device(function, device)
    ends = [as_array(function, end, home) for end in (start, stop)]
    kinds = [v if type(v) in SCALAR_TYPES else x.dtype for v, x in zip((start, stop), ends)]
    dtype = np.result_type(*kinds, 1.0)
    return list(xp.broadcast_arrays(*(xp.asarray(x, dtype=dtype, device=device) for x in ends)))


@composite
@in_float64
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """`num` evenly spaced values. Ends that are arrays give a range for each element.

    >>> linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    (num,) = as_shape("linspace", as_int("linspace", "num", num))
    steps = num - 1 if endpoint else num
    if isinstance(start, SCALAR_TYPES) and isinstance(stop, SCALAR_TYPES):
        as_axis("linspace", axis, 1)
        values = xp.linspace(start, stop, num, dtype=dtype, device=device, endpoint=endpoint)
        step = np.result_type(start, stop, 1.0).type((stop - start) / max(steps, 1))
    else:
        first, last = _ends("linspace", start, stop, device)
        index = along(positions(num, first), 0, first.ndim + 1)
        step = (last - first) / max(steps, 1)
        values = xp.astype(index, first.dtype) * step + first
        if endpoint and num > 1:
            values = xp.where(index == steps, last, values)
        if dtype is not None and as_dtype("linspace", dtype).kind in "iu":
            values = xp.floor(values)
        values = cast_to(xp.moveaxis(values, 0, axis), dtype)
    return (values, step if steps > 0 else math.nan) if retstep else values


@composite
@in_float64
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Array:
    """`base` to the power of `linspace(start, stop, num)`."""
    if not is_scalar(base):
        start, stop, base = xp.broadcast_arrays(*as_arrays("logspace", start, stop, base))
    powers = xp.pow(base, linspace(start, stop, num, endpoint))
    return cast_to(xp.moveaxis(powers, 0, axis), dtype)


@composite
@in_float64
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, each a fixed multiple of the one before."""
    first, last = _ends("geomspace", start, stop, None)
    plain = is_scalar(start) and is_scalar(stop)
    message = "geomspace: a geometric sequence cannot include zero"
    if not plain:
        refuse((first == 0) | (last == 0), ValueError, message)
    elif not (start and stop):
        raise ValueError(message)
    wide = np.result_type(first.dtype, np.float64, np.float64 if dtype is None else dtype)
    first, last = cast_to(first, wide), cast_to(last, wide)
    sign = xp.sign(first)
    exponents = linspace(xp.log10(first / sign), xp.log10(last / sign), num, endpoint)
    if wide.kind == "c":  # the angle is turned apart, which keeps a real sequence exactly real
        size, angle = 10.0**exponents.real, exponents.imag * math.log(10)
        values = from_parts(size * xp.cos(angle), size * xp.sin(angle)) * sign
    else:
        values = 10.0**exponents * sign
    index = xp.reshape(positions(num, first), resized((1,) * values.ndim, 0, num))
    values = xp.where(index == num - 1, last, values) if endpoint else values
    return cast_to(xp.moveaxis(xp.where(index == 0, first, values), 0, axis), dtype)
