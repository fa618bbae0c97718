"""The library's own exceptions."""

import contextlib
import os
import sys
from types import FrameType

import numpy as np

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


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


class TracedValueError(TypeError):
    """A function asked for values while it was being traced."""


def needs_values(function: str) -> TracedValueError:
    return TracedValueError(
        f"{function} needs an array's values, at {callers_line()}, but a traced function must work "
        "for any values. Branch with cond or where, loop with while_loop or fori_loop, name a "
        "Python number that decides a shape or a branch in static_argnums, or do this step outside"
    )


def callers_frame() -> tuple[FrameType, int]:
    """The frame outside this library that led here, and its `stacklevel` for a warning."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith((_PACKAGE, contextlib.__file__)):
        frame, level = frame.f_back, level + 1
    return frame, level


def callers_line() -> str:
    frame, _ = callers_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
