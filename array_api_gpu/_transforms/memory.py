"""The tape's two relations to memory: storages that it only names, and values that it keeps."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from .._core.dtypes import DType, real_of
from .._core.layout import Layout, cached, contiguous, memory_order, permuted, strided
from .._core.storage import Storage
from .._core.tensor import Tensor
from .._host.memory import as_numpy


class Cell(weakref.ref[Storage]):
    """Stands for a storage without keeping it alive.

    A *place* is a tensor over a cell: it says which elements a call read or wrote.
    """

    __slots__ = ("nbytes", "dtype", "layout", "needs_support")
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    nbytes: int
    dtype: DType
    layout: Layout | None
    """That of the first view of it, if that names each element once."""
    needs_support: bool
    """Whether a rule that its cotangent goes on to would use a mask of the elements that matter."""


class Cells(dict[int, Tensor]):
    """The first place in each cell, by the `id` of a storage, which may since have been reused."""

    def find(self, storage: Storage) -> Cell | None:
        place: Any = self.get(id(storage))
        return place.storage if place and place.storage() is storage else None

    def add(self, x: Tensor) -> Tensor:
        """The place of `x`, in a new cell."""
        storage, dtype, layout = x.storage, x.dtype, x.layout
        cell: Any = Cell(storage)
        cell.nbytes, cell.dtype, cell.needs_support = storage.nbytes, dtype, False
        cell.layout = layout if dense_size(layout) * dtype.itemsize == cell.nbytes else None
        place = self[id(storage)] = Tensor(x.backend, cell, dtype, layout, x.offset)
        return place


@cached
def dense_size(layout: Layout) -> int:
    """The size of a layout that is row-major in some order of its axes, and -1 for any other."""
    return layout.size if permuted(layout, memory_order(layout)).is_contiguous else -1


def over(storage: Any, x: Tensor) -> Tensor:
    """The same view of another storage, of a cell, or of nothing."""
    return Tensor(x.backend, storage, x.dtype, x.layout, x.offset)


def whole(x: Tensor) -> Tensor:
    """All of the storage behind `x`, as a vector."""
    nbytes = x.storage.nbytes
    dtype = real_of(x.dtype) if nbytes % x.dtype.itemsize else x.dtype
    return Tensor(x.backend, x.storage, dtype, contiguous((nbytes // dtype.itemsize,)))


@cached
def unbroadcast(layout: Layout) -> Layout:
    """`layout` with one element along each axis that repeats it."""
    shape = tuple(n if step else min(n, 1) for n, step in zip(layout.shape, layout.strides))
    return strided(shape, layout.strides)


class Keeper:
    """Holds values for the backward pass, and copies one only when it is about to be overwritten.

    The tensors that it hands out are its own, and it points them at the copies.
    """

    def __init__(self) -> None:
        self._views: dict[Storage, list[Tensor]] = {}
        self._snapshots: dict[Storage, dict[Any, Tensor]] = {}

    def keep(self, x: Tensor) -> Tensor:
        return self.hold(Tensor(x.backend, x.storage, x.dtype, x.layout, x.offset))

    def hold(self, own: Tensor) -> Tensor:
        self._views.setdefault(own.storage, []).append(own)
        return own

    def snapshot(self, x: Tensor) -> Tensor:
        """`keep` for a value that NumPy may share, and so change without a call to `bind`."""
        known, key = self._snapshots.setdefault(x.storage, {}), (x.dtype, x.layout, x.offset)
        part = x.view(unbroadcast(x.layout))
        if key not in known or not np.array_equal(as_numpy(known[key]), as_numpy(part)):
            known[key] = part.clone()
        return known[key].broadcast_to(x.shape)

    def release(self, storage: Storage) -> None:
        """Let go of a storage that is about to change."""
        self._snapshots.pop(storage, None)
        views = self._views.pop(storage, None)
        if not views:
            return
        parts = {(x.dtype, x.layout, x.offset): x.view(unbroadcast(x.layout)) for x in views}
        if len(parts) > 1 and sum(x.nbytes for x in parts.values()) >= storage.nbytes:
            every = whole(max(views, key=lambda x: x.dtype.kind in "fc"))
            copy = every.backend.copy_on_write(every)
            for x in views:
                x.storage = copy.storage
            return
        copies = {key: part.backend.copy_on_write(part) for key, part in parts.items()}
        for x in views:
            copy = copies[x.dtype, x.layout, x.offset].broadcast_to(x.shape)
            x.storage, x.layout, x.offset = copy.storage, copy.layout, copy.offset

    def release_all(self) -> None:
        for storage in list(self._views):
            self.release(storage)
