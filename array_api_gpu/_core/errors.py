"""The library's own exceptions."""

import functools
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class DeviceMismatchError(ValueError):
    """The operands of one call are on different devices."""


class DeviceUnavailableError(RuntimeError):
    """The adapter or feature that was asked for does not exist in this process."""


class DeviceLostError(RuntimeError):
    """The driver gave up the device. Its arrays are gone; a new `Domain` works."""


class OutOfMemoryError(MemoryError):
    """An array does not fit in the device's memory or under the domain's `memory_limit`."""


class LinAlgError(np.linalg.LinAlgError):
    """A matrix is singular or not positive definite, or an iteration did not converge."""


class AxisError(np.exceptions.AxisError):
    """An axis is out of range. Like NumPy's, it is both a `ValueError` and an `IndexError`."""


class LimitError(ValueError):
    """A launch needs more bindings, or a wider index, than one kernel has."""


def named_errors(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a public function that leaves checks to the ones it calls: their errors take its name."""

    @functools.wraps(function)
    def call(*args: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        try:
            return function(*args, **options)
        except (TypeError, ValueError, IndexError, OverflowError, BufferError) as error:
            message = re.sub(r"^([\w.]+: )?", f"{function.__name__}: ", str(error))
            if message == str(error) or isinstance(error, UnicodeError):
                raise
            raise type(error)(message) from error

    return call
