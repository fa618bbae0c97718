"""CuPy's names, over the same `Array`: `import array_api_gpu.cupy as cp`.

This is `array_api_gpu.numpy` with CuPy's transfers, devices, streams, events and pools.
"""

# ruff: noqa: F403
import numpy as _host

import array_api_gpu.cupy.fft as _fft
import array_api_gpu.cupy.linalg as _linalg
import array_api_gpu.cupy.random as _random
import array_api_gpu.cupy.testing as _testing

from .. import numpy as _numpy
from ..numpy import *
from ..numpy._absent import ABSENT as _ABSENT
from . import cuda as cuda
from ._arrays import *  # type: ignore[assignment]
from ._kernels import *
from .cuda import is_available as is_available
from .cuda.memory import get_default_memory_pool as get_default_memory_pool
from .cuda.pinned_memory import get_default_pinned_memory_pool as get_default_pinned_memory_pool

__version__ = "14.0.0"
"""The release of CuPy whose names these are. Packages compare it with the one that they need."""

# The star import brought NumPy's modules of these names.
globals().update(fft=_fft, linalg=_linalg, random=_random, testing=_testing)

# CuPy keeps these names, which NumPy 2 has dropped or moved.
float_, complex_, cfloat = _host.float64, _host.complex128, _host.complex128
singlecomplex = _host.complex64
round_, product, cumproduct = _numpy.round, _numpy.prod, _numpy.cumprod
AxisError, ComplexWarning = _host.exceptions.AxisError, _host.exceptions.ComplexWarning


def __getattr__(name: str) -> object:
    reason = f": {_ABSENT[name]}" if name in _ABSENT else ""
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{reason}")
