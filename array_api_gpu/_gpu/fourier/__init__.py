"""The Fourier transforms in kernels.

`transforms` reduces every case to complex transforms of smooth length, `plan` cuts those into
passes over memory, `schedule` lays out one pass in a workgroup, and `launches` launches it.
"""

from .transforms import half_to_real, real_to_half, transform

__all__ = ["half_to_real", "real_to_half", "transform"]
