"""CuPy's extensions: `import array_api_gpu.cupyx as cupyx`."""

from . import jit as jit, profiler as profiler, scipy as scipy
from ._functions import *  # noqa: F403
