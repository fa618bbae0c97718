"""Between tensors on the host and NumPy arrays, for the modules of primitives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .._core.tensor import Tensor

if TYPE_CHECKING:
    from .backend import HostBackend


def as_numpy(tensor: Tensor) -> np.ndarray:
    """A NumPy view of the tensor's memory."""
    return cast("HostBackend", tensor.backend).as_numpy(tensor)


def as_tensor(array: Any, like: Tensor) -> Tensor:
    """A new NumPy result as a tensor on the device of `like`."""
    return cast("HostBackend", like.backend).adopt(np.asarray(array))
