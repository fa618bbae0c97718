"""Signal processing under SciPy's names: convolution, filtering, resampling and spectra.

Single precision stays single. Coefficients and windows may be host data, which is uploaded.
"""

from ..._api.names import missing_from as _missing_from
from . import windows as windows
from ._convolution import (
    choose_conv_method,
    convolve,
    convolve2d,
    correlate,
    correlate2d,
    fftconvolve,
    oaconvolve,
)
from ._recursive import decimate, filtfilt, lfilter, sosfilt, sosfiltfilt
from ._resampling import hilbert, resample, resample_poly, upfirdn
from ._spectra import csd, get_window, istft, periodogram, spectrogram, stft, welch
from ._trends import detrend, savgol_filter

__all__ = [
    "choose_conv_method",
    "convolve",
    "convolve2d",
    "correlate",
    "correlate2d",
    "csd",
    "decimate",
    "detrend",
    "fftconvolve",
    "filtfilt",
    "get_window",
    "hilbert",
    "istft",
    "lfilter",
    "oaconvolve",
    "periodogram",
    "resample",
    "resample_poly",
    "savgol_filter",
    "sosfilt",
    "sosfiltfilt",
    "spectrogram",
    "stft",
    "upfirdn",
    "welch",
]

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
