"""The two back ends of a shared domain, which compute on the same storages."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from .._core.compound import announce_export
from .._core.dtypes import DType, as_dtype
from .._core.layout import Shape, inverse, memory_order, strided
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor
from .._gpu.backend import GpuBackend
from .._host.backend import HostBackend
from .._host.memory import as_numpy
from .._runtime.memory import Allocation
from .._runtime.runtime import Runtime
from .._runtime.shared import SharedStream, region_of


class SharedGpuBackend(GpuBackend):
    """The GPU's side."""

    movable = False  # the host may hold the address

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self.careful = True

    def record_carefully(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        # Deferred work is refused now, as it might run only after the memory is unmapped.
        for x in operands:
            if type(x) is Tensor and x.backend is self and x.storage.allocation is not None:
                region_of(x.storage.allocation).refuse_if_open()
        return super().record_carefully(primitive, operands)

    def note_use(self, allocations: list[Allocation]) -> None:
        period = cast(SharedStream, self.runtime.stream).period
        for allocation in allocations:
            region_of(allocation).last_used = period


class SharedHostBackend(HostBackend):
    """The host's side. Its results lie in the domain's memory too."""

    def __init__(self, gpu: GpuBackend) -> None:
        self.gpu = gpu

    def bytes_of(self, storage: Storage) -> np.ndarray:
        # The caller may write, so the work that reads the storage runs first.
        with self.gpu.lock:
            self.gpu.make_writable(storage)
            stream = cast(SharedStream, self.gpu.runtime.stream)
            return stream.lend(storage.allocation)[: storage.nbytes]

    def allocate(self, shape: Shape, dtype: DType) -> Tensor:
        return on(self, self.gpu.allocate(shape, dtype))

    def adopt(self, array: np.ndarray) -> Tensor:
        """A copy in the domain, with the same order in memory."""
        order = memory_order(strided(array.shape, array.strides))
        array = array.transpose(order)
        tensor = self.allocate(array.shape, as_dtype("asarray", array.dtype))
        as_numpy(tensor)[...] = array
        return tensor.permute(inverse(order))

    def synchronize(self) -> None:
        self.gpu.synchronize()


def on(backend: Backend, tensor: Tensor) -> Tensor:
    """The same elements, for the other back end of their domain."""
    return Tensor(backend, tensor.storage, tensor.dtype, tensor.layout, tensor.offset)


def host_view(
    function: str, tensor: Tensor, *, writable: bool
) -> contextlib.AbstractContextManager[np.ndarray]:
    """Opens a NumPy view of the tensor, and keeps the GPU off its memory meanwhile."""
    device = tensor.backend.device
    if device.domain is not None and not device.domain.shared:
        raise ValueError(
            f"{function}: the host cannot address the memory of {device}; copy the array with "
            'x.to_device("cpu"), or make it in a Domain(shared=True)'
        )
    announce_export(function, tensor, writable=writable)
    return _open(on(device.domain.cpu._backend, tensor) if device.domain else tensor, writable)


@contextlib.contextmanager
def _open(tensor: Tensor, writable: bool) -> Iterator[np.ndarray]:
    host = cast(HostBackend, tensor.backend)
    with _mapped(host, tensor) if isinstance(host, SharedHostBackend) else contextlib.nullcontext():
        view = as_numpy(tensor)
        view.flags.writeable &= writable
        try:
            yield view
        finally:
            view.flags.writeable = False


@contextlib.contextmanager
def _mapped(host: SharedHostBackend, tensor: Tensor) -> Iterator[None]:
    with host.gpu.lock:
        host.gpu.make_writable(tensor.storage)
        region = region_of(tensor.storage.allocation)
        region.open_views += 1
    try:
        yield
    finally:
        with host.gpu.lock:
            region.open_views -= 1
