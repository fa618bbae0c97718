"""The two back ends of a shared domain, which compute on the same storages."""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from .._core.dtypes import DType, as_dtype
from .._core.layout import Shape, inverse, memory_order, strided
from .._core.primitives import Export, ExportForWriting
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor, announce_read, map_tensors
from .._gpu.backend import GpuBackend
from .._host.backend import HostBackend
from .._host.memory import as_numpy
from .._runtime.memory import Allocation
from .._runtime.runtime import Runtime
from .._runtime.shared import SharedStream, region_of


class _Lent(Storage):
    """A storage that `host_write` has opened.

    NumPy cannot revoke the slices of a view, so its bytes may change unseen from then on.
    """

    loans: tuple[_WritableLoan, ...] = ()

    @property
    def facts(self) -> None:
        return None

    @facts.setter
    def facts(self, facts: Any) -> None:
        pass


class _WritableLoan:
    """Tells whether a slice of a `host_write` view has outlived the block."""

    def __init__(self, view: np.ndarray) -> None:
        # A slice refers to the base of the view, and not to the view.
        self._view, self._base = weakref.ref(view), weakref.ref(view.base)
        self._others = self._references()

    def _references(self) -> int:
        return sys.getrefcount(self._base()) - (self._view() is not None)

    def is_alive(self) -> bool:
        return self._base() is not None

    def has_slices(self) -> bool:
        return self.is_alive() and self._references() > self._others


def _can_change_unseen(storage: Storage) -> bool:
    return type(storage) is _Lent and any(loan.has_slices() for loan in storage.loans)


class SharedGpuBackend(GpuBackend):
    """The GPU's side."""

    movable = False  # the host may hold the address

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self.careful = True

    def record_carefully(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        # Deferred work is refused now, as it might run only after the memory is unmapped.
        storages = [x.storage for x in operands if type(x) is Tensor and x.backend is self]
        for storage in storages:
            if storage.allocation is not None:
                region_of(storage.allocation).refuse_if_open()
        results = super().record_carefully(primitive, operands)
        if any(map(_can_change_unseen, storages)):
            # The call must end now, or it might see a later write by the host, or undo one.
            map_tensors(lambda x: storages.append(x.storage), results)
            self.store(storages)
            self.synchronize()
        return results

    def note_use(self, allocations: list[Allocation]) -> None:
        period = cast(SharedStream, self.runtime.stream).period
        for allocation in allocations:
            region_of(allocation).last_used = period


class SharedHostBackend(HostBackend):
    """The host's side. Its results lie in the domain's memory too."""

    def __init__(self, gpu: GpuBackend) -> None:
        self.gpu, self.lock = gpu, gpu.lock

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
    announce_read(function, tensor, ExportForWriting if writable else Export)
    return _open(on(device.domain.cpu._backend, tensor) if device.domain else tensor, writable)


@contextlib.contextmanager
def _open(tensor: Tensor, writable: bool) -> Iterator[np.ndarray]:
    host = cast(HostBackend, tensor.backend)
    with _mapped(host, tensor) if isinstance(host, SharedHostBackend) else contextlib.nullcontext():
        view = as_numpy(tensor)
        view.flags.writeable &= writable
        if writable and isinstance(host, SharedHostBackend):
            _lend(host.gpu, tensor.storage, view)
        try:
            yield view
        finally:
            view.flags.writeable = False


def _lend(gpu: GpuBackend, storage: Any, view: np.ndarray) -> None:
    with gpu.lock:
        storage.__class__ = _Lent
        storage.loans = (*(x for x in storage.loans if x.is_alive()), _WritableLoan(view))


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
