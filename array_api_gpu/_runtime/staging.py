"""Bytes to and from the device, through staging buffers that are kept."""

from __future__ import annotations

import asyncio
import collections
import contextlib
import functools
import threading
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import native, workers
from .memory import Allocation
from .native import Copy, Handle
from .stream import Page, Stream

LASTING_BACKENDS = ("Vulkan", "Metal")
"""Where wgpu keeps a host-visible buffer mapped and coherent for its whole life."""

OUTBOX_BYTES = 1 << 14
_SMALL = 1 << 16
_CHUNK = 1 << 24
_CHUNKS_IN_FLIGHT = 3
_AWAITED_CHUNKS = 8
# One core copies at a fraction of what the bus carries, so large chunks are shared out.
_COPIERS = min(8, workers.COUNT)
_BYTES_PER_COPIER = 1 << 21


class _Piece(NamedTuple):
    """A part of a transfer that lies in one page and fits one staging buffer."""

    buffer: Handle
    at: int
    host: np.ndarray


class _Read(NamedTuple):
    """A piece on its way to a staging buffer."""

    piece: _Piece
    staging: Handle
    outcome: list[int]
    receipt: int


def _pieces(allocation: Allocation, start: int, host: np.ndarray) -> Iterator[_Piece]:
    page_bytes, done = allocation.pages[0].size, 0
    while done < host.size:
        number, at = divmod(start + done, page_bytes)
        page = allocation.pages[number]
        size = min(host.size - done, page.size - at, _CHUNK - at % 4)
        yield _Piece(page.buffer, page.start + at, host[done : done + size])
        done += size


def _whole_words(nbytes: int) -> int:
    return nbytes + -nbytes % 4


def copy_bytes(target: np.ndarray, source: np.ndarray, owner: object) -> None:
    """`owner` keeps the mapped side alive, for threads that outlive an interrupt."""
    parts = min(source.size // _BYTES_PER_COPIER, _COPIERS)
    if parts < 2:
        target[:] = source
    else:
        pairs = zip(np.array_split(target, parts), np.array_split(source, parts))
        workers.in_parallel([functools.partial(_copy_part, *pair, owner) for pair in pairs])


def _copy_part(target: np.ndarray, source: np.ndarray, owner: object) -> None:
    target[:] = source


@contextlib.asynccontextmanager
async def _holding(lock: threading.RLock) -> AsyncIterator[None]:
    """Take a lock without blocking the event loop. The block must not await."""
    while not lock.acquire(blocking=False):
        await asyncio.sleep(0.001)
    try:
        yield
    finally:
        lock.release()


class Staging:
    """Moves bytes in order with the stream's other work. The caller holds the domain's lock.

    A staging buffer is kept only after a transfer has finished with it, so an interrupted one
    leaves no half-mapped buffer behind.
    """

    def __init__(self, stream: Stream, backend: str, *, mappable: bool) -> None:
        self._stream = stream
        self.outbox: Allocation | None = None
        """Memory that kernels can write and the host can read, for one short result."""
        if backend in LASTING_BACKENDS and mappable:
            usage = native.MAP_READ | native.STORAGE | native.COPY_SRC
            outbox = stream.connection.create_buffer(OUTBOX_BYTES, usage)
            self.outbox = Allocation.of((Page(outbox, 0, OUTBOX_BYTES),))
            self._outbox_bytes = stream.lasting_bytes(outbox, OUTBOX_BYTES)
        self._outbox_as: dict[np.dtype[Any], np.ndarray] = {}
        # Other short reads land here, which saves mapping and unmapping a buffer for each.
        self._inbox: tuple[Handle, np.ndarray] | None = None
        if backend in LASTING_BACKENDS:
            inbox = stream.connection.create_buffer(_SMALL, native.MAP_READ | native.COPY_DST)
            self._inbox = inbox, stream.lasting_bytes(inbox, _SMALL)
        self._writable: collections.deque[tuple[Handle, list[int]]] = collections.deque()
        self._readable: dict[int, list[Handle]] = {_SMALL: [], _CHUNK: []}
        # One item for each chunk that a coroutine waits for. Popping one needs no lock.
        self._awaited: list[None] = []

    @property
    def spare_buffers(self) -> int:
        """How many buffers `release` would give back."""
        return len(self._writable) + sum(map(len, self._readable.values()))

    def release(self) -> None:
        self._writable.clear()
        for buffers in self._readable.values():
            buffers.clear()

    def write(self, allocation: Allocation, start: int, data: np.ndarray) -> None:
        """Copy bytes to a word boundary. The rest of their last word is overwritten too."""
        stream, connection = self._stream, self._stream.connection
        for buffer, at, host in _pieces(allocation, start, data):
            size = _whole_words(host.size)
            if size <= _SMALL:
                stream.copy(Copy(host.tobytes(), 0, buffer, at, size))
                continue
            staging = self._mapped_for_writing()
            copy_bytes(connection.mapped(staging, _CHUNK)[: host.size], host, staging)
            connection.unmap(staging)
            stream.copy(Copy(staging, 0, buffer, at, size))
            stream.submit()
            self._writable.append(
                (staging, connection.start_map(staging, native.MAP_WRITE, _CHUNK))
            )

    def _mapped_for_writing(self) -> Handle:
        connection, kept = self._stream.connection, self._writable
        if len(kept) >= _CHUNKS_IN_FLIGHT or (kept and kept[0][1]):
            staging, outcome = kept.popleft()
        else:
            staging = connection.create_buffer(_CHUNK, native.MAP_WRITE | native.COPY_SRC)
            outcome = connection.start_map(staging, native.MAP_WRITE, _CHUNK)
        self._stream.wait_for_map(outcome)
        return staging

    def read(self, allocation: Allocation, start: int, data: np.ndarray) -> None:
        """Fill `data` with bytes from `start` on."""
        stream, pages, skipped = self._stream, allocation.pages, start % 4
        stream.host_syncs += 1
        end = skipped + data.size
        if allocation is self.outbox:
            stream.drain()
            data[:] = self._outbox_bytes[start : start + data.size]
            return
        if end <= _SMALL and self._inbox and len(pages) == 1:
            inbox, arrived = self._inbox
            at = pages[0].start + start - skipped
            stream.copy(Copy(pages[0].buffer, at, inbox, 0, _whole_words(end)))
            stream.drain()
            data[:] = arrived[skipped:end]
            return
        waiting: collections.deque[_Read] = collections.deque()
        for piece in _pieces(allocation, start, data):
            waiting.append(self._start_read(piece))
            if len(waiting) == _CHUNKS_IN_FLIGHT:
                self._finish_read(waiting.popleft())
        for started in waiting:
            self._finish_read(started)

    def read_result(self, dtype: np.dtype[Any]) -> Any:
        """The number that a kernel leaves at the start of the outbox."""
        self._stream.host_syncs += 1
        self._stream.drain()
        if (numbers := self._outbox_as.get(dtype)) is None:
            numbers = self._outbox_as[dtype] = self._outbox_bytes.view(dtype)
        return numbers.item(0)

    def _start_read(self, piece: _Piece) -> _Read:
        connection, skipped = self._stream.connection, piece.at % 4
        size = _whole_words(skipped + piece.host.size)
        capacity = _SMALL if size <= _SMALL else _CHUNK
        kept, usage = self._readable[capacity], native.MAP_READ | native.COPY_DST
        staging = kept.pop() if kept else connection.create_buffer(capacity, usage)
        self._stream.copy(Copy(piece.buffer, piece.at - skipped, staging, 0, size))
        self._stream.submit()
        outcome = connection.start_map(staging, native.MAP_READ, size)
        return _Read(piece, staging, outcome, self._stream.last_receipt())

    def _finish_read(self, read: _Read) -> None:
        copy_bytes(read.piece.host, self._arrived(read), read.staging)
        self._keep(read.piece, read.staging)

    def _arrived(self, read: _Read) -> np.ndarray:
        skipped = read.piece.at % 4
        end = skipped + read.piece.host.size
        self._stream.wait_for_map(read.outcome)
        self._stream.confirm(read.receipt)
        return self._stream.connection.mapped(read.staging, _whole_words(end))[skipped:end]

    def _keep(self, piece: _Piece, staging: Handle) -> None:
        self._stream.connection.unmap(staging)
        kept = self._readable[_SMALL if piece.at % 4 + piece.host.size <= _SMALL else _CHUNK]
        if len(kept) < _CHUNKS_IN_FLIGHT:
            kept.append(staging)

    async def read_async(
        self, allocation: Allocation, data: np.ndarray, lock: threading.RLock
    ) -> None:
        """Fill `data` from an allocation that nothing writes. This takes the lock itself."""
        for piece in _pieces(allocation, 0, data):
            while len(self._awaited) >= _AWAITED_CHUNKS:
                await asyncio.sleep(0.001)
            self._awaited.append(None)
            try:
                await self._read_piece(piece, lock)
            finally:
                self._awaited.pop()

    async def _read_piece(self, piece: _Piece, lock: threading.RLock) -> None:
        async with _holding(lock):
            _, staging, outcome, _ = read = self._start_read(piece)
        start = time.perf_counter()
        while not outcome:
            waited = time.perf_counter() - start
            await asyncio.sleep(0 if waited < 0.001 else min(waited / 16, 0.002))
            async with _holding(lock):
                self._stream.connection.poll()
        async with _holding(lock):
            arrived = self._arrived(read)
        if arrived.size < _BYTES_PER_COPIER:
            copy_bytes(piece.host, arrived, staging)
        else:
            await asyncio.to_thread(copy_bytes, piece.host, arrived, staging)
        async with _holding(lock):
            self._keep(piece, staging)
