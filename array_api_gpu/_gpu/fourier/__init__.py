"""The Fourier transforms in kernels.

`transforms` reduces every case to complex transforms of smooth length, `plan` cuts those into
passes over memory, and `schedule` lays out one pass in a workgroup.
"""

from .tables import forget_tables
from .transforms import half_to_real, real_to_half, transform

__all__ = ["forget_tables", "half_to_real", "real_to_half", "transform"]
