"""What a profile records, and the timestamp queries that time kernels."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from typing import Literal

from .._core.errors import callers_line
from . import native
from .stream import Stream

_QUERIES = 4096  # WebGPU's limit for one set
_PAIRS = _QUERIES // 2
_MAX_SETS = 4  # Metal allows a process about 32

Kind = Literal["kernel", "compile", "upload", "download", "wait"]


@dataclasses.dataclass
class Event:
    """One kernel, compilation, transfer or wait."""

    kind: Kind
    name: str
    line: str
    """The file and line, outside this library, that caused it."""
    start: float
    """When it began, or was queued, by `time.perf_counter`."""
    nbytes: int = 0
    seconds: float | None = None
    """A kernel's time on the GPU, if the adapter has timestamps; otherwise time on the host."""


active: list[list[Event]] = []
"""The event lists of the open profiles."""


def note(kind: Kind, name: str, nbytes: int) -> Event:
    event = Event(kind, name, callers_line(), time.perf_counter(), nbytes)
    for events in list(active):
        events.append(event)
    return event


_NOT_RECORDING = contextlib.nullcontext()


def span(kind: Kind, name: str, nbytes: int = 0) -> contextlib.AbstractContextManager[None]:
    """Record the host's time in a `with` block, if a profile is open."""
    return _span(kind, name, nbytes) if active else _NOT_RECORDING


@contextlib.contextmanager
def _span(kind: Kind, name: str, nbytes: int) -> Iterator[None]:
    event = note(kind, name, nbytes)
    try:
        yield
    finally:
        event.seconds = time.perf_counter() - event.start


class Stopwatch:
    """Hands out pairs of timestamps. A kernel that has one runs in a pass of its own.

    A set of timestamps is copied to a buffer when it is full, and then used again.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._sets: list[native.Handle] = []
        # The events whose timestamps are in the sets, and those whose timestamps are in buffers.
        self._events: list[Event] = []
        self._copied: list[tuple[native.Handle, list[Event]]] = []

    def make_room(self, launches: int) -> None:
        """Prepare for so many calls of `timer`. Every launch that has a timer is in the stream."""
        if len(self._events) + launches > _PAIRS:
            self._copy_out()

    def timer(self, event: Event) -> tuple[native.Handle, int] | None:
        """A set and an index in it, unless all the sets are full."""
        number, pair = divmod(len(self._events), _PAIRS)
        if number == _MAX_SETS:
            return None
        if number == len(self._sets):
            self._sets.append(self._stream.connection.create_timestamps(_QUERIES))
        self._events.append(event)
        return self._sets[number], 2 * pair

    def _copy_out(self) -> None:
        stream, connection = self._stream, self._stream.connection
        timed, self._events = self._events, []
        for queries, first in zip(self._sets, range(0, len(timed), _PAIRS)):
            events = timed[first : first + _PAIRS]
            size = 16 * len(events)
            resolved = connection.create_buffer(size, native.QUERY_RESOLVE | native.COPY_SRC)
            readable = connection.create_buffer(size, native.MAP_READ | native.COPY_DST)
            stream.copy(native.Resolve(queries, 2 * len(events), resolved))
            stream.copy(native.Copy(resolved, 0, readable, 0, size))
            self._copied.append((readable, events))

    def read(self) -> None:
        """Wait for the timed kernels, and fill in their times."""
        stream, connection = self._stream, self._stream.connection
        self._copy_out()
        copied, self._copied, self._sets = self._copied, [], []
        if copied:
            stream.drain()
        for readable, events in copied:
            size = 16 * len(events)
            stream.wait_for_map(connection.start_map(readable, native.MAP_READ, size))
            ticks = connection.mapped(readable, size).view("int64").reshape(-1, 2).tolist()
            for event, (start, end) in zip(events, ticks):
                if end:  # some versions of macOS give only zeros
                    event.seconds = max(end - start, 0) * connection.nanoseconds_per_tick() / 1e9
