"""The two back ends of a shared domain, which compute on the same cells."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from .._core.backend import Backend
from .._core.cell import Cell
from .._core.dtypes import DType, as_dtype
from .._core.layout import Layout, Shape, inverse, memory_order, strided
from .._core.operation import Signature
from .._core.tensor import Tensor
from .._gpu.backend import GpuBackend
from .._host.backend import HostBackend
from .._runtime.shared import SharedStream, region_of


class SharedGpuBackend(GpuBackend):
    """The GPU's side."""

    movable = False  # the host may hold the address

    def map(
        self, signature: Signature, args: Sequence[Any], storage: Layout, result: Layout
    ) -> Tensor:
        # Deferred work is refused now, as it might run only after the memory is unmapped.
        with self.lock:
            for arg in args:
                if isinstance(arg, Tensor) and arg.cell.allocation is not None:
                    region_of(arg.cell.allocation).refuse_if_open()
            return super().map(signature, args, storage, result)


class SharedHostBackend(HostBackend):
    """The host's side. Its results lie in the domain's memory too."""

    def __init__(self, gpu: GpuBackend) -> None:
        self.gpu = gpu

    def bytes_of(self, cell: Cell) -> np.ndarray:
        # The caller may write, so the expressions that read the cell run first.
        with self.gpu.lock:
            self.gpu.prepare_write(cell)
            return cast(SharedStream, self.gpu.runtime.stream).lend(cell.allocation)[: cell.nbytes]

    def empty(self, shape: Shape, dtype: DType) -> Tensor:
        return on(self, self.gpu.empty(shape, dtype))

    def adopt(self, array: np.ndarray) -> Tensor:
        """A copy in the domain, with the same order in memory."""
        order = memory_order(strided(array.shape, array.strides))
        array = array.transpose(order)
        tensor = self.empty(array.shape, as_dtype("asarray", array.dtype))
        self.as_numpy(tensor)[...] = array
        return tensor.permute(inverse(order))

    def synchronize(self) -> None:
        self.gpu.synchronize()


def on(backend: Backend, tensor: Tensor) -> Tensor:
    """The same elements, for the other back end of their domain."""
    return Tensor(backend, tensor.cell, tensor.dtype, tensor.layout, tensor.offset)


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
    return _open(on(device.domain.cpu._backend, tensor) if device.domain else tensor, writable)


@contextlib.contextmanager
def _open(tensor: Tensor, writable: bool) -> Iterator[np.ndarray]:
    host = cast(HostBackend, tensor.backend)
    with _mapped(host, tensor) if isinstance(host, SharedHostBackend) else contextlib.nullcontext():
        view = host.as_numpy(tensor)
        view.flags.writeable &= writable
        try:
            yield view
        finally:
            view.flags.writeable = False


@contextlib.contextmanager
def _mapped(host: SharedHostBackend, tensor: Tensor) -> Iterator[None]:
    with host.gpu.lock:
        host.gpu.prepare_write(tensor.cell)
        region = region_of(tensor.cell.allocation)
        region.open_views += 1
    try:
        yield
    finally:
        with host.gpu.lock:
            region.open_views -= 1
