"""NumPy's names and signatures, over the same `Array`: `import array_api_gpu.numpy as np`."""

# ruff: noqa: F403
from ._ufuncs import *
