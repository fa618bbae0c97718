"""Creation functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.dtypes import DTypeLike
from .._devices.placement import DeviceLike, as_device
from .._devices.transfer import from_numpy
from .array import Array

__all__ = ["asarray"]


def asarray(
    obj: Any, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Convert `obj` to an array."""
    return Array(from_numpy(np.array(obj, dtype), as_device("asarray", device)))
