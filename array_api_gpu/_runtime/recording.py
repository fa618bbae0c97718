"""What a profile records, and the timestamp queries that time kernels."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from . import native

if TYPE_CHECKING:
    from .stream import Stream

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_QUERIES = 4096  # WebGPU's limit for one set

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
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith((_PACKAGE, contextlib.__file__)):
        frame = frame.f_back
    line = f"{frame.f_code.co_filename}:{frame.f_lineno}"
    event = Event(kind, name, line, time.perf_counter(), nbytes)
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
    """Gives each kernel a pass of its own, between two timestamps."""

    def __init__(self, stream: Stream) -> None:
        connection = stream.connection
        self._stream = stream
        self._queries = connection.create_timestamps(_QUERIES)
        self._ticks = connection.create_buffer(8 * _QUERIES, native.QUERY_RESOLVE | native.COPY_SRC)
        self._running: list[Event] = []

    def start(self, event: Event) -> None:
        if 2 * len(self._running) == _QUERIES:
            self.read()
        self._stream.connection.begin_pass(self._queries, 2 * len(self._running))
        self._running.append(event)

    def read(self) -> None:
        """Wait for the timed kernels, and fill in their times."""
        events, self._running = self._running, []
        if not events:
            return
        connection, size = self._stream.connection, 16 * len(events)
        readable = connection.create_buffer(size, native.MAP_READ | native.COPY_DST)
        period = connection.resolve_timestamps(self._queries, 2 * len(events), self._ticks)
        connection.copy(self._ticks, 0, readable, 0, size)
        self._stream.submit()
        self._stream.wait_for_map(connection.start_map(readable, native.MAP_READ, size))
        ticks = connection.mapped(readable, size).view("int64").reshape(-1, 2).tolist()
        for event, (start, end) in zip(events, ticks):
            event.seconds = max(end - start, 0) * period / 1e9
