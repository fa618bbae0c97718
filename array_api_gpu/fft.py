"""Discrete Fourier transforms, of any length in O(n log n).

Single precision stays single, float16 is computed as float32, and integers as float64. The relative
error is within 2 eps log2(n), or three times that where n has a prime factor above 127.
"""

from ._api.fft import *  # noqa: F403
from ._api.fft import __all__ as __all__
