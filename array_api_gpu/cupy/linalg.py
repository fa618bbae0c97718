"""`cupy.linalg`, which has NumPy's functions."""

from ..numpy.linalg import *  # noqa: F403
from ..numpy.linalg import __all__ as __all__
