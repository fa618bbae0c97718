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


def is_on_host(tensor: Tensor) -> bool:
    """Whether NumPy can read the tensor without a download."""
    return isinstance(tensor.backend, HostBackend)


def from_numpy(array: np.ndarray, device: Device, *, copy: bool = False) -> Tensor:
    """A NumPy array on `device`. On "cpu" it shares the array's memory, if it can and may."""
    dtype, target = as_dtype("asarray", array.dtype), device._backend
    if array.dtype != dtype or any(stride % dtype.itemsize for stride in array.strides):
        array = array.astype(dtype)
    elif copy and device is CPU:
        array = array.copy("K")
    if isinstance(target, GpuBackend) and array.flags.c_contiguous:
        tensor = target.empty(array.shape, dtype)
        _upload(tensor, array)
        return tensor
    return transfer(HOST.adopt(array), device)


def to_numpy(tensor: Tensor) -> np.ndarray:
    """The tensor's values on the host: a view if it is on "cpu", else a download."""
    if isinstance(tensor.backend, GpuBackend) and tensor.layout.is_contiguous:
        return _download(tensor)
    return HOST.as_numpy(transfer(tensor, CPU))


def overwrite(target: Tensor, data: np.ndarray) -> None:
    """Copy host data to a tensor of its shape and dtype."""
    backend, order = target.backend, memory_order(target.layout)
    target, data = target.permute(order), data.transpose(order)
    start = target.offset * target.dtype.itemsize
    end = start + target.nbytes
    # An upload writes whole words, so it must not share one with the cell's other elements.
    whole_words = start % 4 == 0 and (end % 4 == 0 or end == target.cell.nbytes)
    if isinstance(backend, HostBackend):
        backend.as_numpy(target)[...] = data
    elif target.layout.is_contiguous and whole_words:
        _upload(target, data)
    else:
        backend.assign(target, from_numpy(data, backend.device), consume=True)
