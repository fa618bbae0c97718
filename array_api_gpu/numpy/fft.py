"""`numpy.fft`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import array_api_gpu as xp

from .._api.array_object import Array
from .._api.composite import composite
from ._common import Axes, floating
from ._operands import ArrayLike, as_array, store

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip


def _named(function: Callable[..., Array], name: str, doc: str | None) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return composite(function)


def _along_one(standard: Callable[..., Array]) -> Callable[..., Array]:
    name = standard.__name__

    def transform(
        a: ArrayLike,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        out: Array | None = None,
    ) -> Array:
        x = floating(as_array(name, a))
        return store(
            name, standard(x, n=n, axis=axis, norm="backward" if norm is None else norm), out
        )

    return _named(transform, name, standard.__doc__)


def _along_several(standard: Callable[..., Array], default: Axes = None) -> Callable[..., Array]:
    name = standard.__name__[:-1] + ("2" if default else "n")

    def transform(
        a: ArrayLike,
        s: Any = None,
        axes: Axes = default,
        norm: str | None = None,
        out: Array | None = None,
    ) -> Array:
        x = as_array(name, a)
        if s is not None and axes is None:
            axes = tuple(range(-len(s), 0))
        result = standard(floating(x), s=s, axes=axes, norm="backward" if norm is None else norm)
        # With no axis to transform, NumPy gives the array itself.
        return store(name, x if isinstance(axes, (list, tuple)) and not axes else result, out)

    doc = f"`{standard.__name__}`, by default over the last two axes."
    return _named(transform, name, doc if default else standard.__doc__)


fft, ifft = _along_one(xp.fft.fft), _along_one(xp.fft.ifft)
rfft, irfft = _along_one(xp.fft.rfft), _along_one(xp.fft.irfft)
hfft, ihfft = _along_one(xp.fft.hfft), _along_one(xp.fft.ihfft)
fftn, fft2 = _along_several(xp.fft.fftn), _along_several(xp.fft.fftn, (-2, -1))
ifftn, ifft2 = _along_several(xp.fft.ifftn), _along_several(xp.fft.ifftn, (-2, -1))
rfftn, rfft2 = _along_several(xp.fft.rfftn), _along_several(xp.fft.rfftn, (-2, -1))
irfftn, irfft2 = _along_several(xp.fft.irfftn), _along_several(xp.fft.irfftn, (-2, -1))


def _spaced(make: Callable[..., Array], n: int, d: Any, device: Any) -> Array:
    if type(d) is Array:
        return make(n, device=device or d.device) / d
    return make(n, d=d, device=device)


@composite
def fftfreq(n: int, d: Any = 1.0, device: Any = None) -> Array:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart."""
    return _spaced(xp.fft.fftfreq, n, d, device)


@composite
def rfftfreq(n: int, d: Any = 1.0, device: Any = None) -> Array:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _spaced(xp.fft.rfftfreq, n, d, device)


@composite
def fftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """A spectrum with frequency zero moved to the centre."""
    return xp.fft.fftshift(as_array("fftshift", x), axes=axes)


@composite
def ifftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return xp.fft.ifftshift(as_array("ifftshift", x), axes=axes)
