"""Filters that multiply an image's Fourier transform."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import array_api_gpu as xp

from ..._api.arguments import as_axes, as_int
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._api.precision import real_for
from ..._core.dtypes import FLOAT32, FLOAT64, complex_of, real_of
from ..._core.tensor import where
from ._call import ImageCall, Output, along
from ._interpolation import reals

Lengths: TypeAlias = float | Array | Sequence[float | Array]

# Below this square of the radius, a ball's transform is a series, since its closed form cancels.
_SERIES_BELOW = 0.01


@composite
def fourier_gaussian(
    input: Array, sigma: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """A Fourier transform times that of a Gaussian.

    If `input` came from a real transform, give its `axis` and the length `n` before it. `sigma`
    may be or hold arrays on the image's device, and then has a derivative.
    """
    call = _spectrum_call("fourier_gaussian", input, output)
    return _times(call, [xp.exp(-2 * t * t) for t in _angles(call, "sigma", sigma, n, axis)])


@composite
def fourier_uniform(
    input: Array, size: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """A Fourier transform times that of a box. See `fourier_gaussian`."""
    call = _spectrum_call("fourier_uniform", input, output)
    return _times(call, [_ball(t * t, 1) for t in _angles(call, "size", size, n, axis)])


@composite
def fourier_ellipsoid(
    input: Array, size: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """A Fourier transform of up to three axes times an ellipsoid's. See `fourier_gaussian`."""
    call = _spectrum_call("fourier_ellipsoid", input, output)
    if call.x.ndim > 3:
        raise NotImplementedError(f"{call.name}: takes at most 3 axes, got shape {call.x.shape}")
    first, *rest = [t * t for t in _angles(call, "size", size, n, axis)]
    return _times(call, [_ball(sum(rest, first), call.x.ndim)])


@composite
def fourier_shift(
    input: Array, shift: Lengths, n: int = -1, axis: int = -1, output: Output = None
) -> Array:
    """The Fourier transform of the image after a periodic shift. See `fourier_gaussian`."""
    call = _spectrum_call("fourier_shift", input, output, is_complex=True)
    return _times(call, [xp.exp(-2j * t) for t in _angles(call, "shift", shift, n, axis)])


def _spectrum_call(name: str, image: Array, output: Output, is_complex: bool = False) -> ImageCall:
    call = ImageCall(name, image, output)
    if output is None and call.dtype.kind != "c":
        real = FLOAT32 if call.dtype is FLOAT32 and not is_complex else real_for(image)
        call.dtype = complex_of(real) if is_complex else real
    if call.dtype.kind not in ("c" if is_complex else "fc") or call.dtype.itemsize < 4:
        raise RuntimeError(f"{name}: output cannot have dtype {call.dtype}")
    return call


def _angles(call: ImageCall, name: str, lengths: Lengths, n: int, axis: int) -> list[Array]:
    """For each axis, pi times its entry of `lengths` times its frequencies, in float64."""
    x, n = call.x, as_int(call.name, "n", n)
    (axis,) = as_axes(call.name, as_int(call.name, "axis", axis), x.ndim)
    if n == 0 and x.shape[axis] > 1:
        raise ValueError(f"{call.name}: n must be positive, or negative for a complex transform")
    angles = []
    for each, (count, length) in enumerate(zip(x.shape, reals(call, name, lengths))):
        cycles, period = x.backend.arange(count), count
        if each == axis and n >= 0:
            period = n
        else:
            cycles = where(cycles < (count + 1) // 2, cycles, cycles - count)
        angle = cycles.astype(FLOAT64) * (length * math.pi / max(period, 1))
        angles.append(Array(along(angle, each, x.ndim)))
    return angles


def _ball(square: Array, rank: int) -> Array:
    """The transform of a ball of `rank` axes, at the angle whose square is given."""
    is_small = square < _SERIES_BELOW
    closed_forms: dict[int, Callable[[Array], Array]] = {
        1: lambda r: xp.sin(r) / r,
        2: lambda r: 2 * xp.special.j1(r) / r,
        3: lambda r: 3 * (xp.sin(r) - r * xp.cos(r)) / (r * r * r),
    }
    series = xp.ones_like(square)
    for k in range(4, 0, -1):
        series = 1 - series * square * (1 / (2 * k * (2 * k + rank)))
    return xp.where(is_small, series, closed_forms[rank](xp.sqrt(xp.where(is_small, 1, square))))


def _times(call: ImageCall, factors: list[Array]) -> Array:
    real = real_of(call.dtype)
    x, *rest = [
        y.astype(complex_of(real) if y.dtype.kind == "c" else real)
        for y in (call.x, *[factor._tensor for factor in factors])
    ]
    return call.result(x * math.prod(rest[1:], start=rest[0]))
