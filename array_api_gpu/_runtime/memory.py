"""Device memory: size classes, pages and the pool."""

from __future__ import annotations

import collections
import functools
import itertools
import os
from collections.abc import Callable
from typing import Any, TypeAlias

from .._core.errors import OutOfMemoryError
from . import native
from .stream import Page, Stream

_USAGE = native.STORAGE | native.INDIRECT | native.COPY_SRC | native.COPY_DST
_GRAIN = 256  # lets a kernel read a whole vector at the end of any array
_MAX_BYTES = 1 << 40
_MAX_POOLED_BLOCKS = 4096
_MAX_SORTED = 256
_POISON = b"\xff" * (1 << 16)

Block: TypeAlias = tuple[int, int, tuple[Page, ...]]
"""A size class, a serial number that falls, and pages that add up to that size."""


class Allocation:
    """The memory of one storage: nearly always one page. It returns to the pool when dropped."""

    # The finalizer is a slot that holds a function of C, in which no Ctrl-C can be swallowed. It
    # can run in any thread and at any time, so it only appends to a deque.
    __slots__ = ("__del__", "page", "pages")
    __del__: Callable[[], Any]
    page: Page
    pages: tuple[Page, ...]

    @staticmethod
    def of(pages: tuple[Page, ...]) -> Allocation:
        """One that goes nowhere when it is dropped."""
        allocation = Allocation()
        allocation.__del__ = tuple
        allocation.page = pages[0]
        allocation.pages = pages
        return allocation


@functools.lru_cache(maxsize=1024)
def size_class(nbytes: int) -> int:
    """The size of the block that holds `nbytes`. At most an eighth is wasted."""
    step = max(1 << nbytes.bit_length() >> 4, _GRAIN)
    return max(-(-nbytes // step), 1) * step


class Pool:
    """Hands out blocks and keeps those that come back. The caller holds the domain's lock."""

    def __init__(self, stream: Stream, *, limit: int | None, least_cap: int) -> None:
        self._stream = stream
        self.limit = limit
        self._least_cap = least_cap
        self._poison = os.environ.get("ARRAY_API_GPU_POISON") == "1"
        limits = stream.connection.limits
        largest = min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"], 1 << 31)
        self.max_unpaged = largest - largest % _GRAIN
        self.page_bytes = 1 << largest.bit_length() - 1
        self.bytes_in_use = self.bytes_pooled = self.peak_bytes = 0
        self._returned: collections.deque[Block] = collections.deque()
        # By size class, the classes that were used longest ago first. Each is sorted: when the
        # oldest block goes first, a loop meets the same buffers again and finds their bind groups.
        self._free: dict[int, list[Block]] = {}
        self.free_blocks = 0
        self._serials = itertools.count(step=-1)
        # The finalizer for each block. Holding them all here also keeps the collector from
        # releasing the buffers of an allocation that dies in a cycle.
        self._give_back: dict[int, Callable[[], None]] = {}

    # In these, no call comes between taking a block and counting it, so no interrupt can either.

    def allocate(self, nbytes: int) -> Allocation:
        size = size_class(nbytes)
        if nbytes <= self.max_unpaged < size:
            size = self.max_unpaged
        returned = self._returned
        if len(returned) == 1 and returned[0][0] == size and not self._poison:
            block = returned[0]
            allocation = Allocation.of(block[2])
            del returned[0]  # still counted as in use
        else:
            if returned:
                self.collect()
            blocks = self._free.get(size) or self._create(size, nbytes)
            block = blocks[-1]
            if self._poison:
                self._spoil(block)
            allocation = Allocation.of(block[2])
            del blocks[-1]
            self.bytes_pooled -= size
            self.free_blocks -= 1
            self.bytes_in_use += size
            if self.bytes_in_use > self.peak_bytes:
                self.peak_bytes = self.bytes_in_use
        allocation.__del__ = self._give_back[block[1]]
        return allocation

    def has_room_for(self, nbytes: int) -> bool:
        """Whether so much more would stay under the limit."""
        self.collect()
        return self.limit is None or self.bytes_in_use + nbytes + nbytes // 8 <= self.limit

    def collect(self) -> None:
        """Take in the blocks of the allocations that have died."""
        returned, free = self._returned, self._free
        while returned:
            size = returned[0][0]
            blocks = free.setdefault(size, [])
            del free[size]
            free[size] = blocks
            blocks += (returned[0],)
            del returned[0]
            self.bytes_in_use -= size
            self.bytes_pooled += size
            self.free_blocks += 1
            if len(blocks) <= _MAX_SORTED:
                blocks.sort()
        if self.bytes_pooled > self._least_cap or self.free_blocks > _MAX_POOLED_BLOCKS:
            self.trim(max(self._least_cap, self.bytes_in_use), _MAX_POOLED_BLOCKS)

    def trim(self, nbytes: int = 0, count: int = 0) -> None:
        """Free the stalest pooled blocks until no more than this remains."""
        while self.bytes_pooled > nbytes or self.free_blocks > count:
            size, blocks = next(iter(self._free.items()))
            if not blocks:
                del self._free[size]
                continue
            _, serial, pages = blocks[0]
            for page in pages:
                self._stream.forget(page)
            del blocks[0], self._give_back[serial]
            self.bytes_pooled -= size
            self.free_blocks -= 1

    def refuse_impossible(self, nbytes: int) -> None:
        """Raise for a size that no amount of freeing could make room for."""
        if nbytes > min(self.limit or _MAX_BYTES, _MAX_BYTES):
            raise self._out_of_memory(nbytes)

    def _create(self, size: int, nbytes: int) -> list[Block]:
        """Add a block to the pool, and return the list that holds it."""
        self.refuse_impossible(nbytes)
        if self.limit is not None:
            if self.bytes_in_use + size > self.limit:
                raise self._out_of_memory(nbytes)
            self.trim(self.limit - self.bytes_in_use - size, _MAX_POOLED_BLOCKS)
        for _ in range(2):
            try:
                block = size, next(self._serials), self._create_pages(size)
            except OutOfMemoryError:
                self.trim()
                self._stream.drain()  # queued work holds on to freed buffers
                continue
            self._give_back[block[1]] = functools.partial(self._returned.append, block)
            blocks = self._free[size] = [block]
            self.bytes_pooled += size
            self.free_blocks += 1
            return blocks
        raise self._out_of_memory(nbytes)

    def _create_pages(self, size: int) -> tuple[Page, ...]:
        step = size if size <= self.max_unpaged else self.page_bytes
        sizes = [min(step, size - start) for start in range(0, size, step)]
        return tuple(Page(self._stream.connection.create_buffer(n, _USAGE), 0, n) for n in sizes)

    def _out_of_memory(self, nbytes: int) -> OutOfMemoryError:
        limit = "" if self.limit is None else f" of a memory_limit of {self.limit:,}"
        return OutOfMemoryError(
            f"cannot allocate {nbytes:,} bytes on the device, where arrays hold "
            f"{self.bytes_in_use:,} bytes{limit}; delete some, or work in smaller pieces"
        )

    def _spoil(self, block: Block) -> None:
        """Fill a block with ones, which read as NaN, so that tests notice unwritten elements."""
        stream = self._stream
        for page in block[2]:
            for at in range(0, page.size, len(_POISON)):
                ones = _POISON[: page.size - at]
                stream.copy(native.Copy(ones, 0, page.buffer, page.start + at, len(ones)))
