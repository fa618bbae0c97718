"""The stream, pool and staging of a domain whose memory the host can address.

On Vulkan and Metal, wgpu keeps a host-visible buffer mapped and coherent for its whole life. So
each buffer is mapped once, to learn its address, and is never in wgpu's mapped state again, in
which a submission would abort the process. Whose turn it is, the host's or the GPU's, is kept here.
Direct3D 12 takes the address away with the mapping, so there a view that lived on would crash.
"""

from __future__ import annotations

from typing import cast

import numpy as np

from .._core.errors import OutOfMemoryError
from . import native
from .memory import Allocation, Block, Pool, size_class
from .native import Handle
from .recording import span
from .staging import Staging, copy_bytes
from .stream import Page, Stream

# With MAP_WRITE the memory would be uncached, and the host would read it a hundred times slower.
_USAGE = native.STORAGE | native.COPY_SRC | native.COPY_DST | native.MAP_READ


class Region:
    """One buffer as the host sees it."""

    __slots__ = ("bytes", "last_used", "open_views")

    def __init__(self, memory: np.ndarray) -> None:
        self.bytes = memory
        # The stream's `period` when a kernel last bound the buffer.
        self.last_used = -1
        # How many `host_read` and `host_write` blocks are open on it.
        self.open_views = 0

    def refuse_if_open(self) -> None:
        if self.open_views:
            raise ValueError(
                "this array's memory is mapped by host_read or host_write, so the GPU cannot use "
                "it; leave that `with` block first, or compute on x.to_device(x.device.domain.cpu)"
            )


class _RegionPage(Page):
    """A page of a region."""

    __slots__ = ("region",)

    def __init__(self, buffer: Handle, start: int, size: int, region: Region) -> None:
        super().__init__(buffer, start, size)
        self.region = region


def region_of(allocation: Allocation) -> Region:
    return cast(_RegionPage, allocation.pages[0]).region


class SharedStream(Stream):
    """Knows which regions the queued work may still touch."""

    period = 0
    """How many times the queue has been drained."""

    def drain(self) -> None:
        super().drain()
        self.period += 1

    def settled(self, region: Region) -> np.ndarray:
        """The region's bytes, once no kernel uses them."""
        self.connection.check()
        if region.last_used == self.period:
            with span("wait", "map"):
                self.drain()
        return region.bytes

    def lend(self, allocation: Allocation) -> np.ndarray:
        """The settled bytes, in an array that keeps them alive and out of the pool."""
        return np.asarray(_Loan(self.settled(region_of(allocation)), allocation, self))


class _Loan:
    """The base of the NumPy views of an allocation."""

    def __init__(self, memory: np.ndarray, *owners: object) -> None:
        self.__array_interface__ = memory.__array_interface__
        self._owners = owners


class SharedPool(Pool):
    """Makes each block of one buffer, so that the host sees it in one piece."""

    _stream: SharedStream

    def refuse_impossible(self, nbytes: int) -> None:
        super().refuse_impossible(nbytes)
        largest = self._stream.connection.limits["max-buffer-size"]
        if nbytes > self.max_unpaged and size_class(nbytes) > largest:
            raise OutOfMemoryError(
                f"cannot allocate {nbytes:,} bytes in a shared domain, where an array is one "
                f"buffer and this adapter's hold {largest:,}; use a domain that is not shared"
            )

    def _create_pages(self, size: int) -> tuple[Page, ...]:
        buffer = self._stream.connection.create_buffer(size, _USAGE)
        region = Region(self._stream.lasting_bytes(buffer, size))
        step = size if size <= self.max_unpaged else self.page_bytes
        return tuple(
            _RegionPage(buffer, at, min(step, size - at), region) for at in range(0, size, step)
        )

    def _spoil(self, block: Block) -> None:
        self._stream.settled(cast(_RegionPage, block[2][0]).region).fill(0xFF)


class SharedStaging(Staging):
    """Needs no staging buffers: the host copies the bytes itself."""

    _stream: SharedStream

    def write(self, allocation: Allocation, start: int, data: np.ndarray) -> None:
        copy_bytes(self._bytes(allocation)[start : start + data.size], data, allocation)

    def read(self, allocation: Allocation, start: int, data: np.ndarray) -> None:
        source = self._bytes(allocation)[start : start + data.size]
        self._stream.host_syncs += 1
        copy_bytes(data, source, allocation)

    def _bytes(self, allocation: Allocation) -> np.ndarray:
        region = region_of(allocation)
        region.refuse_if_open()
        return self._stream.settled(region)
