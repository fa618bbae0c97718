"""Small pieces of array code for work along the last axis."""

from __future__ import annotations

from typing import Any

import array_api_gpu as xp

from .._api.array_object import Array
from .._core.dtypes import DType, accumulator_of, complex_of, floating_of, real_of


def floating(x: Array) -> Array:
    """`x` in the dtype that SciPy transforms it in."""
    return xp.astype(x, accumulator_of(floating_of(x.dtype)), copy=False)


def steps(count: int, like: Array, dtype: DType | None = None) -> Array:
    """0, 1, 2 ... on the device of `like`, by default in its real dtype."""
    return xp.arange(count, dtype=dtype or real_of(like.dtype), device=like.device)


def padded(x: Array, before: int, after: int, value: Any = 0) -> Array:
    """`x` between two runs of `value`."""
    if not before and not after:
        return x
    left, right = (
        xp.full((*x.shape[:-1], n), value, dtype=x.dtype, device=x.device) for n in (before, after)
    )
    return xp.concat([left, x, right], axis=-1)


def resized(x: Array, n: int) -> Array:
    """`x` cut or padded with zeros to `n` elements."""
    return padded(x[..., :n], 0, max(n - x.shape[-1], 0))


def joined(real: Array, imag: Array) -> Array:
    """The complex array with these parts. Unlike `real + 1j * imag`, it keeps their NaNs apart."""
    result = xp.astype(real, complex_of(real.dtype))
    result.imag = imag
    return result
