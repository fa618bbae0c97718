"""What the ufuncs compute where the standard has no function, or another one.

Operands are arrays that already have the dtypes of NumPy's loop.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import binary, straight_through, unary
from .._api.array_object import Array
from .._core import numpy_ops
from .._core.smooth import LogAddExp2

Formula = Callable[..., Any]

_LN2 = math.log(2)
_LARGEST_EXPONENT = 1 << 12


def _widened(formula: Formula) -> Formula:
    """Compute float16 in float32, so that the result is rounded once."""

    @functools.wraps(formula)
    def wide(x: Array, *others: Array) -> Array:
        if x.dtype != xp.float16:
            return formula(x, *others)
        operands = (y.astype(xp.float32) if y.dtype == x.dtype else y for y in (x, *others))
        return formula(*operands).astype(xp.float16)

    return wide


# Order. Complex numbers go by their real parts, and then by their imaginary ones.


def comparison(compare: Formula, strictly: Formula) -> Formula:
    """`compare` for every dtype, given the same comparison without its "or equal"."""

    def formula(a: Any, b: Any) -> Array:
        if (a if type(a) is Array else b).dtype.kind != "c":
            return compare(a, b)
        ahead = strictly(a.real, b.real) & (a.imag == a.imag) & (b.imag == b.imag)
        return ahead | ((a.real == b.real) & compare(a.imag, b.imag))

    return formula


less = comparison(xp.less, xp.less)
less_equal = comparison(xp.less_equal, xp.less)
greater = comparison(xp.greater, xp.greater)
greater_equal = comparison(xp.greater_equal, xp.greater)


def maximum(a: Any, b: Any) -> Array:
    if (a if type(a) is Array else b).dtype.kind != "c":
        return xp.maximum(a, b)
    return xp.where((a != a) | greater_equal(a, b), a, b)


def minimum(a: Any, b: Any) -> Array:
    if (a if type(a) is Array else b).dtype.kind != "c":
        return xp.minimum(a, b)
    return xp.where((a != a) | less_equal(a, b), a, b)


def fmax(a: Array, b: Array) -> Array:
    return xp.where(xp.isnan(b) | greater_equal(a, b), a, b)


def fmin(a: Array, b: Array) -> Array:
    return xp.where(xp.isnan(b) | less_equal(a, b), a, b)


def heaviside(x: Array, at_zero: Array) -> Array:
    return xp.where(x == 0, at_zero, xp.maximum(xp.sign(x), 0))


# Division


def reciprocal(x: Array) -> Array:
    return xp.reciprocal(x) if x.dtype.kind in "fc" else xp.where(abs(x) == 1, x, 0)


def floor_divide(a: Array, b: Array) -> Array:
    quotient = a // b
    if a.dtype.kind != "f":
        return quotient
    # With an infinite operand, NumPy's quotient agrees with the remainder; the standard's does not.
    quotient = xp.where(xp.isinf(b) & (a * b < 0), -1, quotient)
    return xp.where(xp.isinf(a) & (b != 0), math.nan, quotient)


def divmod(a: Array, b: Array) -> tuple[Array, Array]:
    return floor_divide(a, b), a % b


def fmod(a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        # `abs` and `copysign` would have a slope of zero at 0, and at each multiple of `b`.
        negative = xp.signbit(a)
        rest = xp.where(negative, -a, a) % abs(b)
        return straight_through(xp.copysign(rest, a), xp.where(negative, -rest, rest))
    rest = a % b
    return rest if a.dtype.kind == "u" else xp.where((rest != 0) & ((a ^ b) < 0), rest - b, rest)


def modf(x: Array) -> tuple[Array, Array]:
    whole = xp.trunc(x)
    rest = xp.where(xp.isinf(x), 0, x - whole)
    return straight_through(xp.copysign(rest, x), rest), whole


def gcd(a: Array, b: Array) -> Array:
    return binary(numpy_ops.GCD, a, b)


def lcm(a: Array, b: Array) -> Array:
    return abs(a // gcd(a, b)) * abs(b)


def lcm_or_zero(a: Array, b: Array) -> Array:
    """`lcm`, or 0 where it overflows."""
    factor = abs(a // gcd(a, b))
    product = factor * abs(b)
    return xp.where((product > 0) & (product // abs(b) == factor), product, 0)


def bitwise_count(x: Array) -> Array:
    return unary(numpy_ops.BIT_COUNT, abs(x).astype(f"u{x.itemsize}", copy=False)).astype(xp.uint8)


# Powers


def cbrt(x: Array) -> Array:
    return unary(numpy_ops.CBRT, x)


def exp2(x: Array) -> Array:
    if x.dtype.kind != "c":
        return unary(numpy_ops.EXP2, x)
    # Part by part, since a complex product would turn an infinite part into NaN.
    exponent = xp.empty_like(x)
    exponent.real, exponent.imag = x.real * _LN2, x.imag * _LN2
    return xp.exp(exponent)


@_widened
def logaddexp2(a: Array, b: Array) -> Array:
    return Array(LogAddExp2()(a._tensor, b._tensor))


def frexp(x: Array) -> tuple[Array, Array]:
    exponent = unary(numpy_ops.FREXP_EXPONENT, x).astype(xp.int32)
    return unary(numpy_ops.FREXP_FRACTION, x), exponent


@_widened
def ldexp(x: Array, exponent: Array) -> Array:
    limited = xp.clip(exponent, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    return binary(numpy_ops.LDEXP, x, limited.astype(x.dtype))


def spacing(x: Array) -> Array:
    # NumPy steps away from zero, but always upwards in float16.
    step = math.inf if x.dtype == xp.float16 else xp.where(x < 0, -math.inf, xp.abs(x) + math.inf)
    gap = xp.nextafter(x, step) - x
    tiny = xp.nextafter(xp.zeros_like(x), step)  # a subnormal, which a subtraction may flush
    small = abs(x) < float(np.finfo(x.dtype).smallest_normal)
    return xp.where(xp.isinf(x), math.nan, xp.where(small, tiny, gap))


@_widened
def degrees(x: Array) -> Array:
    return x * (180 / math.pi)


@_widened
def radians(x: Array) -> Array:
    return x * (math.pi / 180)


# Products


def matvec(matrix: Array, vector: Array) -> Array:
    return (matrix @ vector[..., None])[..., 0]


def vecmat(vector: Array, matrix: Array) -> Array:
    row = xp.conj(vector) if vector.dtype.kind == "c" else vector
    return (row[..., None, :] @ matrix)[..., 0, :]
