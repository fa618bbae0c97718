"""Making arrays. Beside NumPy's keywords, most of these take `device`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axis, as_int, as_shape
from .._api.array_object import Array
from .._core.dtypes import SCALAR_TYPES, as_dtype
from .._devices.placement import as_device
from ._common import along, from_parts, is_column_major, is_row_major, positions, resized
from ._operands import ArrayLike, as_array, as_arrays, cast_to, device_of, is_scalar

__all__ = """
    arange array asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray astype copy
    empty empty_like eye from_dlpack full full_like geomspace identity linspace logspace ones
    ones_like require zeros zeros_like
""".split()  # noqa: SIM905


def placed(device: Any, like: Any) -> Any:
    """The device that `device=` or `like=` names, if either does."""
    return like.device if device is None and type(like) is Array else device


def _in_order(function: str, x: Array, order: Any) -> Array:
    """`x`, or a copy if it is not laid out as `order` asks."""
    by_columns = is_column_major(function, order, x)
    if order is None or order.upper() in "KA" or is_row_major(x.T if by_columns else x):
        return x
    return x.copy("F" if by_columns else "C")


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    like: Any = None,
    device: Any = None,
) -> Array:
    """A new array from an array, nested lists or host data, which is uploaded.

    >>> array([[1, 2], [3, 4]], float).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    x = xp.asarray(object, dtype=dtype, device=placed(device, like), copy=copy)
    ordered = _in_order("array", x, order)
    if ordered is not x and copy is False:
        raise ValueError(f"array: order {order!r} needs a copy, but copy=False; pass copy=None")
    return ordered[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else ordered


def asarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """`a` itself if it is an array as asked for, else a converted or uploaded copy."""
    if order is None and like is None:
        return xp.asarray(a, dtype=dtype, device=device, copy=copy)
    return array(a, dtype, copy=copy, order=order, like=like, device=device)


asanyarray = asarray


def ascontiguousarray(a: Any, dtype: Any = None, *, like: Any = None) -> Array:
    """`asarray`, row-major and with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


def asfortranarray(a: Any, dtype: Any = None, *, like: Any = None) -> Array:
    """`asarray`, column-major and with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


def asarray_chkfinite(a: Any, dtype: Any = None, order: Any = None) -> Array:
    """`asarray`, which raises `ValueError` for NaN or infinity."""
    x = asarray(a, dtype, order)
    if not xp.all(xp.isfinite(x)):
        raise ValueError("asarray_chkfinite: the array holds NaN or infinity")
    return x


def require(a: Any, dtype: Any = None, requirements: Any = None, *, like: Any = None) -> Array:
    """`asarray`, copied if that is needed to meet flags such as "C", "F", "W" and "O"."""
    names = "C CONTIGUOUS C_CONTIGUOUS F FORTRAN F_CONTIGUOUS A ALIGNED W WRITEABLE O OWNDATA E"
    wanted = {flag.upper() for flag in requirements or ()}
    flags = {flag[0] for flag in wanted}
    if not wanted <= {*names.split(), "ENSUREARRAY"} or {"C", "F"} <= flags:
        raise ValueError(f"require: cannot meet the requirements {sorted(wanted)}")
    x = asarray(a, dtype, "F" if "F" in flags else "C" if "C" in flags else None, like=like)
    copies = "O" in flags or ("W" in flags and x._tensor.layout.is_broadcast)
    return x.copy("K") if copies else x


def copy(a: ArrayLike, order: Any = "K", subok: bool = False) -> Array:
    """A copy, by default laid out like `a`."""
    return array(a, order=order)


def astype(x: ArrayLike, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    """`x` converted to `dtype`."""
    return xp.astype(as_array("astype", x), dtype, copy=copy, device=device)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """An array from any object with `__dlpack__`."""
    return xp.from_dlpack(x, device=device, copy=copy)


def _blank(make: Callable[..., Array], shape: Any, dtype: Any, order: Any, device: Any) -> Array:
    if order != "C" and is_column_major(make.__name__, order):
        return make(as_shape(make.__name__, shape)[::-1], dtype=dtype, device=device).T
    return make(shape, dtype=dtype, device=device)


def _like(function: str, a: Any, dtype: Any, order: Any, shape: Any, device: Any) -> Any:
    """The shape, dtype, order and device of an array like `a`."""
    x = as_array(function, a, None if device is None else as_device(function, device))
    order = "F" if is_column_major(function, order, x) else "C"
    shape = x.shape if shape is None else shape
    return shape, x.dtype if dtype is None else dtype, order, device or x.device


def empty(
    shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> Array:
    """An array whose elements are whatever its memory held."""
    return _blank(xp.empty, shape, dtype, order, placed(device, like))


def zeros(
    shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> Array:
    """An array of zeros.

    >>> zeros((2, 3), int).tolist()
    [[0, 0, 0], [0, 0, 0]]
    """
    return _blank(xp.zeros, shape, dtype, order, placed(device, like))


def ones(
    shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> Array:
    """An array of ones."""
    return _blank(xp.ones, shape, dtype, order, placed(device, like))


def full(
    shape: Any,
    fill_value: ArrayLike,
    dtype: Any = None,
    order: Any = "C",
    *,
    device: Any = None,
    like: Any = None,
) -> Array:
    """An array of one value, or of an array that broadcasts to `shape`."""
    device = placed(device, like)
    if not is_scalar(fill_value):
        fill_value = as_array("full", fill_value, device and as_device("full", device))
    return _in_order("full", xp.full(shape, fill_value, dtype=dtype, device=device), order)


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    """`empty`, by default with the shape, dtype and device of `prototype`."""
    return _blank(xp.empty, *_like("empty_like", prototype, dtype, order, shape, device))


def zeros_like(
    a: ArrayLike,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    """`zeros`, by default with the shape, dtype and device of `a`."""
    return _blank(xp.zeros, *_like("zeros_like", a, dtype, order, shape, device))


def ones_like(
    a: ArrayLike,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    """`ones`, by default with the shape, dtype and device of `a`."""
    return _blank(xp.ones, *_like("ones_like", a, dtype, order, shape, device))


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    """`full`, by default with the shape, dtype and device of `a`."""
    shape, dtype, order, device = _like("full_like", a, dtype, order, shape, device)
    return full(shape, fill_value, dtype, order, device=device)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = float,
    order: Any = "C",
    *,
    device: Any = None,
    like: Any = None,
) -> Array:
    """A matrix with ones on diagonal `k` and zeros elsewhere."""
    return _in_order("eye", xp.eye(N, M, k=k, dtype=dtype, device=placed(device, like)), order)


def identity(n: int, dtype: Any = None, *, like: Any = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, like=like)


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
    if not (start and stop) if plain else xp.any((first == 0) | (last == 0)):
        raise ValueError("geomspace: a geometric sequence cannot include zero")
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
