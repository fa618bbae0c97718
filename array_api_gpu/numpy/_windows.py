"""Windows for spectral analysis, as vectors of the default dtype on the default device."""

from __future__ import annotations

import math

import array_api_gpu as xp

from .._api.array_object import Array
from .._api.composite import composite
from .._api.precision import in_float64

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


def _span(count: float) -> Array:
    """`count` points from -1 to 1, exactly symmetric. A single one is 0."""
    count = float(count)
    return xp.arange(1 - count, count, 2.0) / (count - 1 or 1) if count >= 1 else xp.empty(0)


@composite
@in_float64
def bartlett(M: int) -> Array:
    """The triangular window of `M` points, with zeros at its ends."""
    return 1 - abs(_span(M))


@composite
@in_float64
def blackman(M: int) -> Array:
    """The Blackman window of `M` points."""
    phase = math.pi * _span(M)
    return 0.5 * xp.cos(phase) + (0.42 + 0.08 * xp.cos(2 * phase))


@composite
@in_float64
def hamming(M: int) -> Array:
    """The Hamming window of `M` points."""
    return 0.54 + 0.46 * xp.cos(math.pi * _span(M))


@composite
@in_float64
def hanning(M: int) -> Array:
    """The Hann window of `M` points."""
    return 0.5 + 0.5 * xp.cos(math.pi * _span(M))


@composite
@in_float64
def kaiser(M: int, beta: float) -> Array:
    """The Kaiser window of `M` points. A larger `beta` narrows it."""
    x = _span(M)
    return xp.special.i0(beta * xp.sqrt(1 - x * x)) / xp.special.i0(
        xp.full_like(x, beta, dtype=x.dtype)
    )
