"""Fourier, cosine and sine transforms under SciPy's names, of any length in O(n log n).

Single precision stays single, float16 is computed as float32, and integers as float64. No input is
overwritten, whatever `overwrite_x` allows, and `workers` has no effect.
"""

from ..._api.names import missing_from as _missing_from
from ...numpy.fft import fftshift, ifftshift
from ._cosine import dct, dctn, dst, dstn, idct, idctn, idst, idstn
from ._fourier import (
    fft,
    fft2,
    fftfreq,
    fftn,
    hfft,
    hfft2,
    hfftn,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    ihfft2,
    ihfftn,
    irfft,
    irfft2,
    irfftn,
    next_fast_len,
    rfft,
    rfft2,
    rfftfreq,
    rfftn,
)  # fmt: skip

__all__ = [
    "dct", "dctn", "dst", "dstn", "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2",
    "hfftn", "idct", "idctn", "idst", "idstn", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft",
    "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "next_fast_len", "rfft", "rfft2", "rfftfreq",
    "rfftn",
]  # fmt: skip

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
