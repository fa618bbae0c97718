"""Between tensors on the host and NumPy arrays, for the modules of primitives."""

from __future__ import annotations

import abc
from typing import Any, cast

import numpy as np

from .._core.storage import Storage
from .._core.tensor import Backend, Tensor


class HostMemory(Backend):
    """A back end whose storages NumPy can address."""

    on_host = True

    def bytes_of(self, storage: Storage) -> np.ndarray:
        return storage.allocation

    @abc.abstractmethod
    def adopt(self, array: np.ndarray) -> Tensor:
        """A tensor with the elements of a native-endian array that is strided in whole items."""


def as_numpy(tensor: Tensor) -> np.ndarray:
    """A NumPy view of the tensor's memory."""
    size, layout = tensor.dtype.itemsize, tensor.layout
    strides = [stride * size for stride in layout.strides]
    memory = cast(HostMemory, tensor.backend).bytes_of(tensor.storage)
    return np.ndarray(layout.shape, tensor.dtype, memory, tensor.offset * size, strides)


def as_tensor(array: Any, like: Tensor) -> Tensor:
    """A new NumPy result as a tensor on the device of `like`."""
    return cast(HostMemory, like.backend).adopt(np.asarray(array)).as_scalar()
