"""Device memory: size classes, pages and the pool."""

from __future__ import annotations

import collections
import functools
import heapq
import itertools
import os
from collections.abc import Callable
from typing import TypeAlias

from .._core.errors import OutOfMemoryError
from . import native
from .stream import Page, Stream

_USAGE = native.STORAGE | native.COPY_SRC | native.COPY_DST
_GRAIN = 256  # lets a kernel read a whole vector at the end of any array
_MAX_BYTES = 1 << 40
_MAX_POOLED_BLOCKS = 4096
_POISON = b"\xff" * (1 << 16)

Block: TypeAlias = tuple[int, int, tuple[Page, ...]]
"""A size class, a serial number, and pages that add up to that size."""


class Allocation:
    """The memory of one cell: nearly always one page. It returns to the pool when dropped."""

    __slots__ = ("_block", "_give_back", "pages")

    def __init__(self, block: Block, give_back: Callable[[Block], None]) -> None:
        self._give_back = give_back
        self._block = block
        self.pages = block[2]

    def __del__(self) -> None:
        # This can run in any thread and in the middle of a launch, so it only appends to a deque.
        try:  # noqa: SIM105
            self._give_back(self._block)
        except AttributeError:  # Ctrl-C came during __init__
            pass


@functools.lru_cache(maxsize=1024)
def size_class(nbytes: int) -> int:
    """The size of the block that holds `nbytes`. At most an eighth is wasted."""
    step = max(1 << nbytes.bit_length() >> 4, _GRAIN)
    return max(-(-nbytes // step), 1) * step


class Pool:
    """Hands out blocks and keeps those that come back. The caller holds the domain's lock."""

    def __init__(self, stream: Stream, *, limit: int | None, least_cap: int) -> None:
        self._stream = stream
        self._limit = limit
        self._least_cap = least_cap
        self._poison = os.environ.get("ARRAY_API_GPU_POISON") == "1"
        limits = stream.connection.limits
        largest = min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"], 1 << 31)
        self.max_unpaged = largest - largest % _GRAIN
        self.page_bytes = 1 << largest.bit_length() - 1
        self.bytes_in_use = self.bytes_pooled = self.peak_bytes = 0
        self._returned: collections.deque[Block] = collections.deque()
        self._give_back = self._returned.append
        # By size class, the classes that were used longest ago first. Each is a heap: when the
        # oldest block goes first, a loop meets the same buffers again and finds their bind groups.
        self._free: dict[int, list[Block]] = {}
        self._free_blocks = 0
        self._serials = itertools.count()
        # Or the collector would release the buffers of an allocation that dies in a cycle, at the
        # moment when they return here.
        self._pages: set[Page] = set()

    def allocate(self, nbytes: int) -> Allocation:
        size = size_class(nbytes)
        if nbytes <= self.max_unpaged < size:
            size = self.max_unpaged
        returned = self._returned
        if len(returned) == 1 and returned[0][0] == size and not self._poison:
            return Allocation(returned.popleft(), self._give_back)  # still counted as in use
        if returned:
            self.collect()
        blocks = self._free.get(size)
        if blocks:
            block = heapq.heappop(blocks)
            self.bytes_pooled -= size
            self._free_blocks -= 1
        else:
            block = self._create(size, nbytes)
        self.bytes_in_use += size
        if self.bytes_in_use > self.peak_bytes:
            self.peak_bytes = self.bytes_in_use
        if self._poison:
            self._spoil(block)
        return Allocation(block, self._give_back)

    def pages_for(self, nbytes: int) -> int:
        """The number of pages that the first `nbytes` of their allocation lie on."""
        return 1 if nbytes <= self.max_unpaged else -(-nbytes // self.page_bytes)

    def collect(self) -> None:
        """Take in the blocks of the allocations that have died."""
        returned, free = self._returned, self._free
        while returned:
            block = returned.popleft()
            size = block[0]
            blocks = free[size] = free.pop(size, [])
            heapq.heappush(blocks, block)
            self.bytes_in_use -= size
            self.bytes_pooled += size
            self._free_blocks += 1
        if self.bytes_pooled > self._least_cap or self._free_blocks > _MAX_POOLED_BLOCKS:
            self.trim(max(self._least_cap, self.bytes_in_use), _MAX_POOLED_BLOCKS)

    def trim(self, nbytes: int = 0, count: int = 0) -> None:
        """Free the stalest pooled blocks until no more than this remains."""
        while self.bytes_pooled > nbytes or self._free_blocks > count:
            size, blocks = next(iter(self._free.items()))
            if not blocks:
                del self._free[size]
                continue
            for page in blocks.pop()[2]:
                self._stream.forget(page)
                self._pages.discard(page)
            self.bytes_pooled -= size
            self._free_blocks -= 1

    def refuse_impossible(self, nbytes: int) -> None:
        """Raise for a size that no amount of freeing could make room for."""
        if nbytes > min(self._limit or _MAX_BYTES, _MAX_BYTES):
            raise self._out_of_memory(nbytes)

    def _create(self, size: int, nbytes: int) -> Block:
        self.refuse_impossible(nbytes)
        if self._limit is not None:
            if self.bytes_in_use + size > self._limit:
                raise self._out_of_memory(nbytes)
            self.trim(self._limit - self.bytes_in_use - size, _MAX_POOLED_BLOCKS)
        for _ in range(2):
            try:
                pages = self._create_pages(size)
                self._pages.update(pages)
                return size, next(self._serials), pages
            except OutOfMemoryError:
                self.trim()
                self._stream.drain()  # queued work holds on to freed buffers
        raise self._out_of_memory(nbytes)

    def _create_pages(self, size: int) -> tuple[Page, ...]:
        step = size if size <= self.max_unpaged else self.page_bytes
        sizes = [min(step, size - start) for start in range(0, size, step)]
        return tuple(Page(self._stream.connection.create_buffer(n, _USAGE), 0, n) for n in sizes)

    def _out_of_memory(self, nbytes: int) -> OutOfMemoryError:
        limit = "" if self._limit is None else f" of a memory_limit of {self._limit:,}"
        return OutOfMemoryError(
            f"cannot allocate {nbytes:,} bytes on the device, where arrays hold "
            f"{self.bytes_in_use:,} bytes{limit}; delete some, or work in smaller pieces"
        )

    def _spoil(self, block: Block) -> None:
        """Fill a block with ones, which read as NaN, so that tests notice unwritten elements."""
        stream = self._stream
        for page in block[2]:
            poison = memoryview(_POISON)[: page.size]
            source = stream.stage(poison)
            for at in range(0, page.size, len(poison)):
                size = min(len(poison), page.size - at)
                stream.connection.copy(
                    stream.scratch_buffer, source, page.buffer, page.start + at, size
                )
