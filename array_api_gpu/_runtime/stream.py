"""The command stream: kernels, bind groups, batched submission and waiting."""

from __future__ import annotations

import collections
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from .._core.errors import DeviceLostError
from . import native, recording
from .native import Connection, Handle

FOLD = 512
"""The width of a grid that has more workgroups than one dimension holds."""
MAX_GROUPS = FOLD * 65535
MAX_PARAMETER_BYTES = 8192

# Work is counted in bytes moved. After a wait, a batch goes out once a fast GPU would need longer
# to run it than the host needs to submit it, or after 64 dispatches. The GPU is then busy, so each
# further batch may be longer by as much, and the host submits less often.
_BATCH_WORK = 1 << 28
_MAX_BATCH_WORK = 8 * _BATCH_WORK
_LEAST_WORK = _BATCH_WORK // 64
_MAX_IN_FLIGHT = 32
# After a fault, NVIDIA's driver neither finishes the queue nor reports a loss.
_STALL_SECONDS = 300.0
_MAX_BIND_GROUPS = 8192
_SCRATCH_BYTES = 1 << 20
_SCRATCH_ALIGNMENT = 256


class Page:
    """A range of a buffer that a kernel can bind."""

    __slots__ = ("bind_groups", "buffer", "size", "start")

    def __init__(self, buffer: Handle, start: int, size: int) -> None:
        self.buffer = buffer
        self.start = start
        self.size = size
        # The keys of the cached bind groups that keep the buffer alive.
        self.bind_groups: set[tuple[Any, ...]] = set()


class BindLayout:
    """The access that a kernel has to each page. Kernels that agree share their bind groups."""

    __slots__ = ("handle", "uniform")

    def __init__(self, handle: Handle, uniform: bool) -> None:
        self.handle = handle
        self.uniform = uniform


class Kernel:
    """A compiled pipeline."""

    __slots__ = ("layout", "name", "pipeline")

    def __init__(self, name: str, pipeline: Handle, layout: BindLayout) -> None:
        self.name = name
        self.pipeline = pipeline
        self.layout = layout


class Stream:
    """Records work in order and submits it in batches. The caller holds the domain's lock."""

    def __init__(self, connection: Connection, *, software: bool, timestamps: bool) -> None:
        self.connection = connection
        self.kernels_compiled = self.dispatches = self.host_syncs = 0
        # Sleeping adds latency, but spinning would take a core from a software adapter.
        self._spin_seconds = 0.0 if software else 0.05
        self._patience = math.inf if software else _STALL_SECONDS
        self._layouts: dict[tuple[tuple[bool, ...], bool], BindLayout] = {}
        self._bind_groups: dict[tuple[Any, ...], Handle] = {}
        self._in_flight: collections.deque[int] = collections.deque()
        self._work, self._batch_work = 0, _BATCH_WORK
        self._timestamps = timestamps
        # While a call is recorded for replay: each launch's arguments, and each allocation's pages.
        self.log: list[tuple[Any, ...]] | None = None
        self.stopwatch: recording.Stopwatch | None = None
        # Parameters and small uploads gather here, and reach the device just before their batch.
        self._scratch = bytearray()
        usage = native.UNIFORM | native.COPY_SRC | native.COPY_DST
        self.scratch_buffer = connection.create_buffer(_SCRATCH_BYTES + MAX_PARAMETER_BYTES, usage)

    def takes_immediates(self, parameter_bytes: int) -> bool:
        return parameter_bytes <= self.connection.limits["max-immediate-size"]

    def compile(
        self, name: str, source: str, writable: tuple[bool, ...], parameter_bytes: int
    ) -> Kernel:
        uniform = not self.takes_immediates(parameter_bytes)
        layout = self._layouts.get((writable, uniform))
        if layout is None:
            layout = BindLayout(self.connection.create_layout(writable, uniform), uniform)
            self._layouts[writable, uniform] = layout
        immediate_bytes = 0 if uniform else parameter_bytes
        pipeline = self.connection.create_pipeline(source, layout.handle, immediate_bytes)
        self.kernels_compiled += 1
        return Kernel(name, pipeline, layout)

    def dispatch(
        self,
        kernel: Kernel,
        pages: Sequence[Page],
        params: bytes,
        groups: int,
        work: int,
        nbytes: int,
    ) -> None:
        """Record a launch. `work` estimates its time, and `nbytes` is only for profiles."""
        if recording.active:
            self._record(kernel, nbytes, len(params))
        if self.log is not None:
            self.log.append((kernel, pages, params, groups, work, nbytes))
        layout = kernel.layout
        key = (layout, *pages)
        group = self._bind_groups.get(key) or self._bind(key)
        passed = self.stage(params) if layout.uniform else params
        if groups < 65536:
            self.connection.dispatch(kernel.pipeline, group, passed, groups, 1)
        else:
            self.connection.dispatch(kernel.pipeline, group, passed, FOLD, -(-groups // FOLD))
        self.dispatches += 1
        self._work += work + _LEAST_WORK
        if self._work >= self._batch_work:
            self._batch_work = min(self._batch_work + _BATCH_WORK, _MAX_BATCH_WORK)
            self.submit()

    def _record(self, kernel: Kernel, nbytes: int, parameter_bytes: int) -> None:
        event = recording.note("kernel", kernel.name, nbytes)
        if self._timestamps:
            self.stopwatch = self.stopwatch or recording.Stopwatch(self)
            self._make_room(parameter_bytes)  # a later submit would end the timed pass
            self.stopwatch.start(event)

    def _make_room(self, nbytes: int) -> None:
        if len(self._scratch) + nbytes > _SCRATCH_BYTES:
            self.submit()

    def _bind(self, key: tuple[Any, ...]) -> Handle:
        layout, *pages = key
        if len(self._bind_groups) >= _MAX_BIND_GROUPS:
            for old in list(self._bind_groups)[: _MAX_BIND_GROUPS // 2]:
                self._unbind(old)
        ranges = [(page.buffer, page.start, page.size) for page in pages]
        if layout.uniform:
            ranges.append((self.scratch_buffer, 0, MAX_PARAMETER_BYTES))
        group = self.connection.create_bind_group(layout.handle, ranges)
        for page in pages:
            page.bind_groups.add(key)
        self._bind_groups[key] = group
        return group

    def _unbind(self, key: tuple[Any, ...]) -> None:
        self._bind_groups.pop(key, None)
        for page in key[1:]:
            page.bind_groups.discard(key)

    def forget(self, page: Page) -> None:
        """Drop the bind groups of a page, so that its buffer can be freed."""
        for key in list(page.bind_groups):
            self._unbind(key)

    def stage(self, data: bytes | memoryview) -> int:
        """Where in `scratch_buffer` the next command will find `data`."""
        self._make_room(len(data))
        scratch = self._scratch
        scratch += bytes(-len(scratch) % _SCRATCH_ALIGNMENT)
        start = len(scratch)
        scratch += data
        return start

    def submit(self) -> None:
        connection = self.connection
        if self._scratch:
            connection.write(self.scratch_buffer, self._scratch + bytes(-len(self._scratch) % 4))
        submission = connection.submit()
        self._scratch, self._work = bytearray(), 0
        if submission is not None:
            self._in_flight.append(submission)
            if len(self._in_flight) > _MAX_IN_FLIGHT:
                connection.wait_for(self._in_flight.popleft())

    def wait_until(self, done: Callable[[bool], Any]) -> None:
        """Poll until `done(idle)`. Unlike a wait inside the driver, Ctrl-C interrupts this."""
        self._batch_work = _BATCH_WORK
        poll, start, slept = self.connection.poll, time.perf_counter(), 0.0
        while not done(idle := poll()):
            waited = time.perf_counter() - start
            if waited > self._spin_seconds:
                time.sleep(nap := min(waited / 16, 0.002))
                slept += nap  # unlike the clock, this stands still while the process is suspended
                if slept > self._patience:
                    self.connection.give_up(f"the GPU has not finished in {slept:.0f} seconds")
        if idle:
            self._in_flight.clear()

    def wait_for_map(self, outcome: list[bool]) -> None:
        if not outcome:
            self.wait_until(lambda _: outcome)
        if not outcome[0]:
            self.connection.check()
            raise DeviceLostError("the driver refused to map a buffer; continue on a new Domain()")

    def drain(self) -> None:
        """Wait for all recorded work."""
        self.submit()
        self.wait_until(bool)
