"""The Fourier transforms in kernels.

`transforms` reduces every case to complex transforms of smooth length, `plan` cuts those into
passes over memory, `schedule` lays out one pass in a workgroup, and `execute` launches it.
"""

from .tables import forget_tables
from .transforms import half_to_real, real_to_half, transform

__all__ = ["forget_tables", "half_to_real", "real_to_half", "transform"]
