"""The one path by which data moves between devices, and is counted."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

import numpy as np

from .._core.dtypes import as_dtype
from .._core.layout import Shape, inverse, memory_order
from .._core.primitives import Export, Read, Uploaded
from .._core.stack import active, current, seen_by
from .._core.tensor import Tensor, announce_read
from .._gpu.backend import GpuBackend
from .._host.backend import HostBackend
from .._host.memory import as_numpy
from .._runtime import recording
from .._runtime.recording import span
from .device import CPU, HOST, Device
from .known import can_know, known_number, note_values
from .shared import SharedHostBackend, on

_Result = TypeVar("_Result")


def transfer(tensor: Tensor, device: Device) -> Tensor:
    """`tensor` on `device`: itself if it is there, the same memory within a shared domain, and
    else a copy with the same order in memory."""
    if tensor.backend is device._backend:
        return tensor
    announce_read("to_device", tensor, Export)
    return _move(tensor, device)


def _move(tensor: Tensor, device: Device) -> Tensor:
    source, target = tensor.backend, device._backend
    if source.device.domain is device.domain:
        source.evaluate((tensor,))
        return on(target, tensor)
    order = memory_order(tensor.layout)
    tensor = tensor.permute(order)
    return _place(as_numpy(tensor) if source is HOST else _download(tensor), order, device)


def transfer_async(
    tensor: Tensor, device: Device, wrap: Callable[[Tensor], _Result]
) -> Coroutine[Any, Any, _Result]:
    """`transfer`, with the download left to a coroutine. It gives the values as they are now."""
    gpu = tensor.backend
    if not isinstance(gpu, GpuBackend) or gpu.device.domain is device.domain:
        return _ready(wrap(transfer(tensor, device)))
    announce_read("to_device_async", tensor, Export)
    order = memory_order(tensor.layout)
    snapshot = tensor.permute(order).copy()
    gpu.evaluate((snapshot,))

    async def finish() -> _Result:
        data = np.empty(snapshot.shape, snapshot.dtype)
        with span("download", "read", data.nbytes):
            raw = data.reshape(-1).view(np.uint8)
            await gpu.runtime.staging.read_async(snapshot.storage.allocation, raw, gpu.lock)
        gpu.device.domain._count(downloaded=data.nbytes)
        if device is CPU:
            return wrap(_place(data, order, device))
        return wrap(await asyncio.to_thread(_place, data, order, device))

    return finish()


async def _ready(result: _Result) -> _Result:
    return result


def _place(data: np.ndarray, order: Shape, device: Device) -> Tensor:
    """Host data on `device`, with its axes back from `order`. On "cpu" it is not copied."""
    if device is CPU:
        return HOST.adopt(data).permute(inverse(order))
    moved = cast(Any, device._backend).allocate(data.shape, as_dtype("to_device", data.dtype))
    _upload(moved, data)
    return moved.permute(inverse(order))


def _download(tensor: Tensor) -> np.ndarray:
    """A row-major copy of a tensor that lies in a domain."""
    backend = tensor.backend
    if isinstance(backend, GpuBackend):
        data = backend.read(tensor)
    else:
        with span("download", "read", tensor.nbytes):
            data = as_numpy(tensor).copy()
    backend.device.domain._count(downloaded=data.nbytes)
    return data


def _upload(target: Tensor, data: np.ndarray) -> None:
    backend = target.backend
    if isinstance(backend, GpuBackend):
        backend.write(target, np.ascontiguousarray(data))
    else:
        with span("upload", "write", data.nbytes):
            as_numpy(target)[...] = data
    backend.device.domain._count(uploaded=data.nbytes)


def is_on_host(tensor: Tensor) -> bool:
    """Whether NumPy can read the tensor without a download."""
    return isinstance(tensor.backend, HostBackend)


def from_numpy(array: np.ndarray, device: Device, *, copy: bool = False) -> Tensor:
    """A NumPy array on `device`. On "cpu" it shares the array's memory, if it can and may."""
    if interpreter := current():
        interpreter.before_upload()
        with seen_by(None):
            tensor = from_numpy(array, device, copy=copy)
        return Uploaded()(tensor) or tensor
    dtype, target = as_dtype("asarray", array.dtype), device._backend
    if array.dtype != dtype or any(stride % dtype.itemsize for stride in array.strides):
        array = array.astype(dtype)
    elif copy and device is CPU:
        array = array.copy("K")
    if isinstance(target, GpuBackend) and array.flags.c_contiguous:
        tensor = target.allocate(array.shape, dtype)
        if can_know(tensor):
            array = array.copy()  # the caller's may change later
            _upload(tensor, array)
            note_values(tensor, array.item)
        else:
            _upload(tensor, array)
        return tensor
    return transfer(HOST.adopt(array), device)


def to_numpy(tensor: Tensor, function: str = "asarray", kind: type[Read] = Export) -> np.ndarray:
    """The tensor's values on the host: a view if it is there, else a download.

    `kind` tells the interpreters what will become of them.
    """
    announce_read(function, tensor, kind)
    if isinstance(tensor.backend, SharedHostBackend):
        # A write through it could not wait for the GPU, as `host_write` does.
        view = as_numpy(tensor)
        view.flags.writeable = False
        return view
    if isinstance(tensor.backend, GpuBackend) and tensor.layout.is_contiguous:
        return _download(tensor)
    return as_numpy(tensor if tensor.backend is HOST else _move(tensor, CPU))


def to_number(tensor: Tensor, function: str, kind: type[Read]) -> Any:
    """The only element as a Python scalar. It is a download, unless the host has it already."""
    if tensor.storage.facts and (value := known_number(tensor)) is not None:
        return value
    backend = tensor.backend
    if active or recording.active or type(backend) is not GpuBackend:
        return to_numpy(tensor, function, kind).item()
    value = backend.read_number(tensor)
    backend.device.domain._count(downloaded=tensor.dtype.itemsize)
    return value


def overwrite(target: Tensor, data: np.ndarray) -> None:
    """Copy host data to a tensor of its shape and dtype."""
    backend, order = target.backend, memory_order(target.layout)
    target, data = target.permute(order), data.transpose(order)
    start = target.offset * target.dtype.itemsize
    end = start + target.nbytes
    # An upload writes whole words, so it must not share one with the storage's other elements.
    whole_words = start % 4 == 0 and (end % 4 == 0 or end == target.storage.nbytes)
    if current():  # which must see the write
        backend.assign(target, from_numpy(data, backend.device))
    elif backend is HOST:
        as_numpy(target)[...] = data
    elif is_on_host(target) or (target.layout.is_contiguous and whole_words):
        _upload(target, data)
    else:
        backend.assign(target, from_numpy(data, backend.device))
