"""SciPy's signatures for the transforms of `xp.fft`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import array_api_gpu as xp

from ..._api.arguments import as_axis, as_int, as_ints
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core.layout import Shape
from ...numpy import fft as numpy_fft
from ...numpy._operands import ArrayLike, as_array
from .._lines import floating

Transform = Callable[..., Array]


def operand(name: str, x: ArrayLike, workers: int | None, plan: object = None) -> Array:
    """The array to transform, once the options that mean nothing here have been checked."""
    if plan is not None:
        raise NotImplementedError(f"{name}: plan is not supported; plans are cached by themselves")
    if workers is not None and not as_int(name, "workers", workers):
        raise ValueError(f"{name}: workers must not be zero")
    return floating(as_array(name, x))


def lengths_and_axes(name: str, x: Array, s: Any, axes: Any) -> tuple[Shape | None, Shape]:
    """SciPy's reading of `s` and `axes`. A length of -1 keeps that of the axis."""
    try:
        s = None if s is None else as_ints(name, "s", s)
        axes = None if axes is None else as_ints(name, "axes", axes)
    except TypeError as error:
        raise ValueError(str(error)) from None
    if axes is None:
        if s is not None and len(s) > x.ndim:
            raise ValueError(f"{name}: shape requires more axes than are present in {x.shape}")
        axes = range(-(x.ndim if s is None else len(s)), 0)
    axes = tuple([as_axis(name, axis, x.ndim) for axis in axes])
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name}: all axes must be unique, got {axes}")
    if s is None:
        return None, axes
    if len(s) != len(axes):
        raise ValueError(f"{name}: s {s} and axes {axes} must have the same length")
    return tuple([x.shape[axis] if n == -1 else n for n, axis in zip(s, axes)]), axes


def named(function: Transform, name: str, doc: str | None) -> Transform:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return composite(function)


def _along_one(standard: Transform) -> Transform:
    name = standard.__name__

    def transform(
        x: ArrayLike,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> Array:
        return standard(operand(name, x, workers, plan), n=n, axis=axis, norm=norm)

    return named(transform, name, standard.__doc__)


def _along_several(standard: Transform, default: Shape | None = None) -> Transform:
    name = standard.__name__.strip("_")[:-1] + ("2" if default else "n")

    def transform(
        x: ArrayLike,
        s: Any = None,
        axes: Any = default,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> Array:
        array = operand(name, x, workers, plan)
        s, axes = lengths_and_axes(name, array, s, axes)
        if not axes and standard in (xp.fft.fftn, xp.fft.ifftn):
            return array.copy()
        return standard(array, s=s, axes=axes, norm=norm)

    doc = f"`{name[:-1]}n`, by default over the last two axes."
    return named(transform, name, doc if default else standard.__doc__)


def opposite(norm: Any) -> Any:
    """The norm that gives one direction the scale that `norm` gives the other."""
    return "forward" if norm in (None, "backward") else "backward" if norm == "forward" else norm


def _hfftn(x: Array, *, s: Shape | None, axes: Shape, norm: Any) -> Array:
    """The real spectrum of a Hermitian signal, from its first half along the last of `axes`."""
    return xp.fft.irfftn(xp.conj(x), s=s, axes=axes, norm=opposite(norm))


def _ihfftn(x: Array, *, s: Shape | None, axes: Shape, norm: Any) -> Array:
    """The inverse of `hfftn`."""
    return xp.conj(xp.fft.rfftn(x, s=s, axes=axes, norm=opposite(norm)))


fft, ifft = _along_one(xp.fft.fft), _along_one(xp.fft.ifft)
rfft, irfft = _along_one(xp.fft.rfft), _along_one(xp.fft.irfft)
hfft, ihfft = _along_one(xp.fft.hfft), _along_one(xp.fft.ihfft)
fftn, fft2 = _along_several(xp.fft.fftn), _along_several(xp.fft.fftn, (-2, -1))
ifftn, ifft2 = _along_several(xp.fft.ifftn), _along_several(xp.fft.ifftn, (-2, -1))
rfftn, rfft2 = _along_several(xp.fft.rfftn), _along_several(xp.fft.rfftn, (-2, -1))
irfftn, irfft2 = _along_several(xp.fft.irfftn), _along_several(xp.fft.irfftn, (-2, -1))
hfftn, hfft2 = _along_several(_hfftn), _along_several(_hfftn, (-2, -1))
ihfftn, ihfft2 = _along_several(_ihfftn), _along_several(_ihfftn, (-2, -1))


def fftfreq(n: int, d: Any = 1.0, *, xp: Any = None, device: Any = None) -> Array:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart. `xp` is ignored."""
    return numpy_fft.fftfreq(n, d, device)


def rfftfreq(n: int, d: Any = 1.0, *, xp: Any = None, device: Any = None) -> Array:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart. `xp` is ignored."""
    return numpy_fft.rfftfreq(n, d, device)


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on with no prime factor above 11, or above 5 if `real`.

    >>> next_fast_len(4001), next_fast_len(4001, real=True)
    (4032, 4050)
    """
    if (target := as_int("next_fast_len", "target", target)) < 0:
        raise ValueError(f"next_fast_len: target must not be negative, got {target}")
    if target >= 1 << 62:
        raise ValueError("next_fast_len: target is too large for a transform")
    odds = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for odd in odds:  # the list grows as it is read, which yields every power
            if odd < target:
                odds.append(odd * prime)
    return target and min(odd << (-(-target // odd) - 1).bit_length() for odd in odds)
