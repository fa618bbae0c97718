"""`cupy.fft`, which has NumPy's functions."""

from typing import Any

from .._api.array_object import Array
from ..numpy import fft as _fft
from ..numpy.fft import *  # noqa: F403
from ..numpy.fft import __all__ as __all__
from ._arrays import asarray as _asarray


def fftshift(x: Any, axes: Any = None) -> Array:  # type: ignore[no-redef]
    """Move the zero frequency to the centre. As in CuPy, a NumPy array is uploaded."""
    return _fft.fftshift(_asarray(x), axes)


def ifftshift(x: Any, axes: Any = None) -> Array:  # type: ignore[no-redef]
    """The inverse of `fftshift`."""
    return _fft.ifftshift(_asarray(x), axes)
