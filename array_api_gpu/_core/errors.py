"""The library's own exceptions."""

import numpy as np


class DeviceMismatchError(ValueError):
    """The operands of one call are on different devices."""


class DeviceUnavailableError(RuntimeError):
    """The adapter or feature that was asked for does not exist in this process."""


class DeviceLostError(RuntimeError):
    """The driver gave up the device. Its arrays are gone; a new `Domain` works."""


class OutOfMemoryError(MemoryError):
    """An array does not fit in the device's memory or under the domain's `memory_limit`."""


class KernelError(RuntimeError):
    """wgpu refused a shader or a command."""


class LinAlgError(np.linalg.LinAlgError):
    """A matrix is singular or not positive definite, or an iteration did not converge."""


class AxisError(np.exceptions.AxisError):
    """An axis is out of range. Like NumPy's, it is both a `ValueError` and an `IndexError`."""


class LimitError(ValueError):
    """A launch needs more bindings, or a wider index, than one kernel has."""
