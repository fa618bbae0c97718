"""The elementwise functions and comparisons that are not ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import binary
from .._api.array_object import Array
from .._api.composite import composite, composite_of_numbers
from .._api.implicit import is_uploadable
from .._api.lending import call_on_device
from .._core.activations import CLIP_ABOVE, CLIP_BELOW
from .._core.dtypes import SCALAR_TYPES
from .._core.smooth import Sinc
from ._common import check_choice, cut, flat_unless, floating, from_parts, positions, resized
from ._operands import (
    ArrayLike,
    as_array,
    as_arrays,
    as_operands,
    cast_to,
    device_of,
    numpy_for_scalars,
    store,
)

__all__ = [
    "allclose", "angle", "around", "array_equal", "array_equiv", "clip", "fix", "i0", "imag",
    "isclose", "iscomplex", "isneginf", "isposinf", "isreal", "nan_to_num", "packbits", "real",
    "real_if_close", "round", "sinc", "unpackbits",
]  # fmt: skip


@composite_of_numbers
@numpy_for_scalars
def clip(
    a: ArrayLike,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    out: Array | None = None,
    *,
    min: ArrayLike = None,
    max: ArrayLike = None,
    dtype: Any = None,
    where: ArrayLike = True,
    casting: str = "same_kind",
) -> Array:
    """The elements limited to a range, in the dtype that promotion with its ends gives.

    >>> clip([1, 5, 9], 2, 7.5).tolist()
    [2.0, 5.0, 7.5]
    """
    if (min is not None or max is not None) and (a_min is not None or a_max is not None):
        raise ValueError("clip: takes a_min and a_max, or min and max, not both")
    ends = (min if a_min is None else a_min, max if a_max is None else a_max)
    result = x = cast_to(
        as_array("clip", a, device_of(*ends) if type(a) is not Array else None), dtype
    )
    for end, upper in zip(ends, (False, True)):
        if type(end) is int and x.dtype.kind in "iu":  # an end beyond the dtype's limits nothing
            end = None if (end >= xp.iinfo(x).max if upper else end <= xp.iinfo(x).min) else end
        if end is not None:
            end = end if type(end) in SCALAR_TYPES else as_array("clip", end, x.device)
            result = _limited(result, end, upper)
    return store("clip", x.copy() if result is x else cast_to(result, dtype), out, where, casting)


def _limited(x: Array, end: Any, upper: bool) -> Array:
    dtype = xp.result_type(x, end)
    if dtype.kind != "c":
        return binary(CLIP_ABOVE if upper else CLIP_BELOW, x, end)
    x, end = cast_to(x, dtype), xp.asarray(end, dtype=dtype, device=x.device)
    low, high = (end, x) if upper else (x, end)
    beyond = (low.real < high.real) | ((low.real == high.real) & (low.imag < high.imag))
    return xp.where((beyond | xp.isnan(end)) & ~xp.isnan(x), end, x)


@composite
@numpy_for_scalars
def round(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Array:
    """The elements rounded to `decimals` places, halves to even."""
    x = as_array("round", a)
    return store(
        "round", xp.around(cast_to(x, xp.float16) if x.dtype.kind == "b" else x, decimals), out
    )


around = round


@composite
@numpy_for_scalars
def fix(x: ArrayLike, out: Array | None = None) -> Array:
    """The elements rounded towards zero."""
    x = as_array("fix", x)
    return store("fix", x.copy() if x.dtype.kind in "biu" else xp.trunc(x), out)


@numpy_for_scalars
def real(val: ArrayLike) -> Array:
    """A view of the real parts."""
    return as_array("real", val).real


@numpy_for_scalars
def imag(val: ArrayLike) -> Array:
    """A view of the imaginary parts; zeros for a real array."""
    return as_array("imag", val).imag


@composite
@numpy_for_scalars
def angle(z: ArrayLike, deg: bool = False) -> Array:
    """The argument of each complex number, in radians or with `deg` in degrees."""
    x = as_array("angle", z)
    radians = xp.atan2(x.imag if x.dtype.kind == "c" else 0, x.real)
    return radians * (180 / math.pi) if deg else radians


@composite
@numpy_for_scalars
def iscomplex(x: ArrayLike) -> Array:
    """Where the imaginary part is not zero."""
    return as_array("iscomplex", x).imag != 0


@composite
@numpy_for_scalars
def isreal(x: ArrayLike) -> Array:
    """Where the imaginary part is zero."""
    return as_array("isreal", x).imag == 0


@numpy_for_scalars
def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """The real parts if all imaginary ones are below `tol`, in epsilons if over 1; else `a`."""
    x = as_array("real_if_close", a)
    if x.dtype.kind != "c":
        return x
    return x.real if xp.all(abs(x.imag) < (tol * xp.finfo(x).eps if tol > 1 else tol)) else x


def _is_infinity(function: str, x: ArrayLike, end: float, out: Any) -> Array:
    x = as_array(function, x)
    if x.dtype.kind == "c":
        raise TypeError(f"{function}: a complex infinity has no sign; use isinf")
    return store(function, x == end, out)


@composite
@numpy_for_scalars
def isposinf(x: ArrayLike, out: Array | None = None) -> Array:
    """Where the element is positive infinity."""
    return _is_infinity("isposinf", x, math.inf, out)


@composite
@numpy_for_scalars
def isneginf(x: ArrayLike, out: Array | None = None) -> Array:
    """Where the element is negative infinity."""
    return _is_infinity("isneginf", x, -math.inf, out)


@composite
@numpy_for_scalars
def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike = None,
    neginf: ArrayLike = None,
) -> Array:
    """NaN replaced by `nan`, and infinities by the largest finite numbers or those given."""
    if not copy and is_uploadable(x):
        return call_on_device(nan_to_num, (x, copy, nan, posinf, neginf), {})
    x = as_array("nan_to_num", x)
    if x.dtype.kind not in "fc":
        return x.copy() if copy else x

    def finite(part: Array) -> Array:
        largest, result = xp.finfo(part).max, part
        for found, value in (
            (xp.isnan(part), nan),
            (part == math.inf, largest if posinf is None else posinf),
            (part == -math.inf, -largest if neginf is None else neginf),
        ):
            result = xp.where(found, as_operands("nan_to_num", part, value)[1], result)
        return cast_to(result, part.dtype)

    result = from_parts(finite(x.real), finite(x.imag)) if x.dtype.kind == "c" else finite(x)
    return result if copy else store("nan_to_num", result, x)


@composite
@numpy_for_scalars
def sinc(x: ArrayLike) -> Array:
    """sin(pi x) / (pi x), which is 1 at 0."""
    turns = floating(as_array("sinc", x)) * math.pi
    return Array(Sinc()(turns._tensor))


@numpy_for_scalars
def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order 0."""
    x = floating(as_array("i0", x))
    return cast_to(xp.special.i0(x), x.dtype)


@composite
@numpy_for_scalars
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Array:
    """Where `|a - b| <= atol + rtol * |b|`."""
    x, y, rtol, atol = as_operands("isclose", a, b, rtol, atol)
    if type(x) is not Array and type(y) is not Array:
        x = as_array("isclose", x, device_of(rtol, atol))
    return xp.isclose(x, y, rtol, atol, equal_nan)


@numpy_for_scalars
def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(xp.all(isclose(a, b, rtol, atol, equal_nan)))


@numpy_for_scalars
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements."""
    x, y = as_arrays("array_equal", a1, a2)
    return xp.array_equal(x, y, equal_nan)


@numpy_for_scalars
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether two arrays broadcast together, and then have the same elements."""
    x, y = as_arrays("array_equiv", a1, a2)
    fits = all(m == n or 1 in (m, n) for m, n in zip(x.shape[::-1], y.shape[::-1]))
    return fits and bool(xp.all(x == y))


def _shifts(function: str, bitorder: str, like: Array) -> Array:
    check_choice(function, "bitorder", bitorder, ("big", "little"))
    places = positions(8, like)
    return xp.astype(7 - places if bitorder == "big" else places, xp.uint8)


def _zero_padded(x: Array, length: int) -> Array:
    """`x` with its last axis cut or extended to `length`."""
    extra = resized(x.shape, x.ndim - 1, max(length - x.shape[-1], 0))
    zeros = xp.zeros(extra, dtype=x.dtype, device=x.device)
    return xp.concat([cut(x, x.ndim - 1, 0, length), zeros], axis=-1)


@composite
def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Each eight truth values along `axis` as the bits of a uint8."""
    x, axis = flat_unless("packbits", as_array("packbits", a), axis)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits: needs integers or bools, got {x.dtype}")
    count = -(-x.shape[axis] // 8)
    bits = _zero_padded(xp.astype(xp.moveaxis(x, axis, -1) != 0, xp.uint8), 8 * count)
    bits = xp.reshape(bits, (*bits.shape[:-1], count, 8)) << _shifts("packbits", bitorder, x)
    return xp.moveaxis(xp.sum(bits, axis=-1, dtype=xp.uint8), -1, axis)


@composite
def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of each uint8 along `axis`: `count` in all, or all but `-count`."""
    x, axis = flat_unless("unpackbits", as_array("unpackbits", a), axis)
    if x.dtype != np.uint8:
        raise TypeError(f"unpackbits: needs uint8, got {x.dtype}")
    length = 8 * x.shape[axis]
    bits = (xp.moveaxis(x, axis, -1)[..., None] >> _shifts("unpackbits", bitorder, x)) & 1
    bits = xp.reshape(bits, (*bits.shape[:-2], length))
    if count is not None:
        if count < -length:
            raise ValueError(f"unpackbits: cannot leave out {-count} of {length} bits")
        bits = _zero_padded(bits, count if count >= 0 else length + count)
    return xp.moveaxis(bits, -1, axis)
