"""NumPy's functions, mended where they depart from the standard or from the kernels.

Operands have one dtype, and floating-point warnings are off.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy import ndarray


def _join(real: ndarray, imag: ndarray) -> ndarray:
    """A complex array. `real + 1j * imag` would turn an infinity into NaN."""
    z = np.empty(np.shape(real), np.result_type(real, np.complex64))
    z.real, z.imag = real, imag
    return z


def floor_divide(a: ndarray, b: ndarray) -> ndarray:
    if a.dtype.kind != "f":
        return a // b
    return np.where(np.isinf(a) | np.isinf(b), a / b, a // b)


def power(base: ndarray, exponent: ndarray) -> ndarray:
    if base.dtype.kind == "i":
        # A negative power is truncated towards zero.
        negative = exponent < 0
        whole = np.power(base, np.where(negative, exponent & 1, exponent))
        return np.where(negative & (np.abs(base) != 1), 0, whole)
    if base.dtype.kind == "f" and not any(exponent.strides) and np.all(exponent == 0.5):
        return half_power(base)  # NumPy would take a plain square root
    if base.dtype == np.complex64:  # whose logarithm has too few digits to be multiplied
        return np.power(base, exponent, dtype=np.complex128)
    return np.power(base, exponent)


def whole_power(z: ndarray, exponent: ndarray) -> ndarray:
    """NumPy multiplies out an exponent below 100 itself, but gives 0 for either sign of zero."""
    count = np.abs(exponent.real)
    return np.where(count == 1, z, np.power(z, np.where(count < 100, np.floor(count), 0)))


def half_power(x: ndarray) -> ndarray:
    if x.dtype.kind == "c":
        return np.sqrt(x)
    return np.where(x == -np.inf, np.inf, np.abs(np.sqrt(x)))


def nextafter(x: ndarray, towards: ndarray) -> ndarray:
    return np.where(x == towards, towards, np.nextafter(x, towards))


def sign(x: ndarray) -> ndarray:
    if x.dtype.kind != "c":
        return np.sign(x)
    # Halving keeps the modulus finite.
    huge = np.isinf(np.abs(x))
    unit = np.sign(np.where(huge, _join(x.real / 2, x.imag / 2), x))
    return np.where(np.isnan(x), complex(np.nan, np.nan), unit)


def expm1(x: ndarray) -> ndarray:
    if x.dtype.kind != "c":
        return np.expm1(x)
    near = np.where(x == 0, _join(np.abs(x.real), x.imag), np.expm1(x))
    return np.where((np.abs(x.real) < 1) & np.isfinite(x), near, np.exp(x) - 1)


def log1p(x: ndarray) -> ndarray:
    if x.dtype.kind != "c":
        return np.log1p(x)
    a, b = x.real, x.imag
    near = _join(np.log1p(a * (2 + a) + b * b) / 2, np.arctan2(b, 1 + a))
    return np.where(np.abs(x) < 0.5, near, np.log(_join(1 + a, b)))


def tanh(x: ndarray) -> ndarray:
    result = np.tanh(x)
    if x.dtype.kind != "c":
        return result
    real = np.where(x.real == 0, x.real, result.real)
    return _join(real, np.where(np.isinf(x.real), np.copysign(0, x.imag), result.imag))


def _in_float64(function: Callable[[ndarray], ndarray]) -> Callable[[ndarray], ndarray]:
    """Computes a formula of several roundings in the widest real dtype."""
    return functools.wraps(function)(lambda x: function(x.astype(np.float64, copy=False)))


def _times_sigmoid(factor: ndarray | float, x: ndarray) -> ndarray:
    # In two halves, since the factor may keep the product from underflowing.
    half = np.exp(-np.abs(x) / 2)
    return np.where(x < 0, factor * half * half, factor) / (1 + half * half)


@_in_float64
def sigmoid(x: ndarray) -> ndarray:
    return _times_sigmoid(1.0, x)


@_in_float64
def silu(x: ndarray) -> ndarray:
    return _times_sigmoid(np.maximum(x, -2000), x)


@_in_float64
def softplus(x: ndarray) -> ndarray:
    return np.logaddexp(x, 0)


@_in_float64
def gelu(x: ndarray) -> ndarray:
    x = np.maximum(x, -100)
    return x / 2 * np.asarray(np.frompyfunc(math.erfc, 1, 1)(-x / math.sqrt(2)), np.float64)
