"""The one path by which data moves between devices, and is counted."""

from __future__ import annotations

import numpy as np

from .._core.dtypes import as_dtype
from .._core.layout import inverse, memory_order
from .._core.tensor import Tensor
from .._gpu.backend import GpuBackend
from .._host.backend import HostBackend
from .device import CPU, HOST, Device


def transfer(tensor: Tensor, device: Device) -> Tensor:
    """`tensor` on `device`: itself if it is there, else a copy with the same order in memory."""
    source, target = tensor.backend, device._backend
    if source is target:
        return tensor
    order = memory_order(tensor.layout)
    tensor = tensor.permute(order)
    data = source.as_numpy(tensor) if isinstance(source, HostBackend) else _download(tensor)
    if isinstance(target, GpuBackend):
        moved = target.empty(tensor.shape, tensor.dtype)
        _upload(moved, data)
    else:
        assert isinstance(target, HostBackend)
        moved = target.adopt(data.copy() if isinstance(source, HostBackend) else data)
    return moved.permute(inverse(order))


def _download(tensor: Tensor) -> np.ndarray:
    gpu = tensor.backend
    assert isinstance(gpu, GpuBackend)
    with gpu.lock:
        data = gpu.read(tensor)
        gpu.device.domain._downloaded_bytes += data.nbytes
    return data


def _upload(target: Tensor, data: np.ndarray) -> None:
    gpu = target.backend
    assert isinstance(gpu, GpuBackend)
    with gpu.lock:
        gpu.write(target, np.ascontiguousarray(data))
        gpu.device.domain._uploaded_bytes += data.nbytes


def from_numpy(array: np.ndarray, device: Device) -> Tensor:
    """A NumPy array on `device`. On "cpu" it shares the array's memory where it can."""
    dtype = as_dtype("asarray", array.dtype)
    if array.dtype != dtype or any(stride % dtype.itemsize for stride in array.strides):
        array = array.astype(dtype)
    return transfer(HOST.adopt(array), device)


def to_numpy(tensor: Tensor) -> np.ndarray:
    """The tensor's values on the host: a view if it is on "cpu", else a download."""
    return HOST.as_numpy(transfer(tensor, CPU))
