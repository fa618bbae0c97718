"""Making arrays. Beside NumPy's keywords, most of these take `device`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_shape
from .._api.array_object import Array
from .._api.composite import composite, composite_of_numbers
from .._devices.placement import as_device
from ._common import is_column_major, is_row_major, refuse
from ._operands import ArrayLike, as_array, is_scalar

__all__ = [
    "array", "asanyarray", "asarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray",
    "astype", "copy", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "identity",
    "ones", "ones_like", "require", "zeros", "zeros_like",
]  # fmt: skip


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
    refuse(~xp.isfinite(x), ValueError, "asarray_chkfinite: the array holds NaN or infinity")
    return x


def require(a: Any, dtype: Any = None, requirements: Any = None, *, like: Any = None) -> Array:
    """`asarray`, copied if that is needed to meet flags such as "C", "F", "W" and "O"."""
    names = "C CONTIGUOUS C_CONTIGUOUS F FORTRAN F_CONTIGUOUS A ALIGNED W WRITEABLE O OWNDATA E"
    wanted = {flag.upper() for flag in requirements or ()}
    flags = {flag[0] for flag in wanted}
    if not wanted <= {*names.split(), "ENSUREARRAY"} or {"C", "F"} <= flags:
        raise ValueError(f"require: cannot meet the requirements {sorted(wanted)}")
    x = asarray(a, dtype, "F" if "F" in flags else "C" if "C" in flags else None, like=like)
    copies = "O" in flags or ("W" in flags and not x.flags.writeable)
    return x.copy("K") if copies else x


def copy(a: ArrayLike, order: Any = "K", subok: bool = False) -> Array:
    """A copy, by default laid out like `a`."""
    return asarray(a).copy("A") if order in ("A", "a") else array(a, order=order)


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
    if type(a) is np.ndarray and a.ndim and a.dtype.kind in "biufc":
        # Its values play no part, so nothing has to move.
        own_dtype, own_order = a.dtype.newbyteorder("="), "F" if a.flags.fnc else "C"
        a = _blank(xp.zeros, a.shape, own_dtype, own_order, device)
    x = as_array(function, a, None if device is None else as_device(function, device))
    order = "F" if is_column_major(function, order, x) else "C"
    shape = x.shape if shape is None else shape
    return shape, x.dtype if dtype is None else dtype, order, device or x.device


def empty(
    shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> Array:
    """An array whose elements are whatever its memory held."""
    return _blank(xp.empty, shape, dtype, order, placed(device, like))


@composite
def zeros(
    shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> Array:
    """An array of zeros.

    >>> zeros((2, 3), int).tolist()
    [[0, 0, 0], [0, 0, 0]]
    """
    return _blank(xp.zeros, shape, dtype, order, placed(device, like))


@composite
def ones(
    shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> Array:
    """An array of ones."""
    return _blank(xp.ones, shape, dtype, order, placed(device, like))


@composite_of_numbers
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


@composite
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


@composite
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


@composite_of_numbers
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


@composite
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


@composite
def identity(n: int, dtype: Any = None, *, like: Any = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, like=like)
