"""The command stream: kernels, bind groups, batched submission and waiting."""

from __future__ import annotations

import collections
import math
import time
from collections.abc import Callable
from typing import Any

from .._core.errors import DeviceLostError
from .native import FOLD, MAPPED, Command, Connection, Copy, Handle, Kernel, Resolve

MAX_GROUPS = FOLD * 65535

# Work is counted in bytes moved. After a wait, a batch goes out once a fast GPU would need longer
# to run it than the host needs to submit it, or after 64 launches. The GPU is then busy, so each
# further batch may be longer by as much, and the host submits less often.
_BATCH_WORK = 1 << 28
_MAX_BATCH_WORK = 8 * _BATCH_WORK
LEAST_WORK = _BATCH_WORK // 64
"""What every command counts for, beside its own work."""
_MAX_IN_FLIGHT = 32
# After a fault, NVIDIA's driver neither finishes the queue nor reports a loss.
_STALL_SECONDS = 300.0
_MAX_BIND_GROUPS = 8192


class Page:
    """A range of a buffer that a kernel can bind."""

    __slots__ = ("bind_groups", "buffer", "size", "start")

    def __init__(self, buffer: Handle, start: int, size: int) -> None:
        self.buffer = buffer
        self.start = start
        self.size = size
        # The keys of the cached bind groups that keep the buffer alive.
        self.bind_groups: set[tuple[Any, ...]] = set()


class Stream:
    """Holds commands in order and submits them in batches. The caller holds the domain's lock."""

    def __init__(self, connection: Connection, *, software: bool) -> None:
        self.connection = connection
        self.commands: list[Command] = []
        self.work = 0
        """That of the commands, which have not been submitted yet."""
        self.batch_work = _BATCH_WORK
        self.bind_groups: dict[tuple[Any, ...], Handle] = {}
        """By a kernel's layout and its pages."""
        self.kernels_compiled = self.dispatches = self.host_syncs = self.bind_groups_made = 0
        self.exiting = False
        """Whether to leave no work running, since drivers crash when they are unloaded under it."""
        # Sleeping adds latency, but spinning would take a core from a software adapter.
        self._spin_seconds = 0.0 if software else 0.05
        self._patience = math.inf if software else _STALL_SECONDS
        self._layouts: dict[tuple[tuple[bool, ...], bool], Handle] = {}
        self._in_flight: collections.deque[int] = collections.deque()

    def takes_immediates(self, parameter_bytes: int) -> bool:
        return parameter_bytes <= self.connection.limits["max-immediate-size"]

    def compile(
        self, name: str, source: str, writable: tuple[bool, ...], parameter_bytes: int
    ) -> Kernel:
        """Any thread may call this, without the lock."""
        access = writable, (uniform := not self.takes_immediates(parameter_bytes))
        layout = self._layouts.get(access) or self._layouts.setdefault(
            access, self.connection.create_layout(*access)
        )
        pipeline = self.connection.create_pipeline(
            source, layout, 0 if uniform else parameter_bytes
        )
        return Kernel(name, pipeline, layout, uniform)

    def bind(self, kernel: Kernel, key: tuple[Any, ...]) -> Handle:
        """Make the bind group for a key that `bind_groups` lacks."""
        if len(self.bind_groups) >= _MAX_BIND_GROUPS:
            for old in list(self.bind_groups)[: _MAX_BIND_GROUPS // 2]:
                self._unbind(old)
        pages = key[1:]
        group = self.connection.create_bind_group(
            kernel, [(page.buffer, page.start, page.size) for page in pages]
        )
        for page in pages:
            page.bind_groups.add(key)
        self.bind_groups[key] = group
        self.bind_groups_made += 1
        return group

    def _unbind(self, key: tuple[Any, ...]) -> None:
        self.bind_groups.pop(key, None)
        for page in key[1:]:
            page.bind_groups.discard(key)

    def forget(self, page: Page) -> None:
        """Drop the bind groups of a page, so that its buffer can be freed."""
        for key in list(page.bind_groups):
            self._unbind(key)

    def copy(self, copy: Copy | Resolve) -> None:
        staged = copy[0] if type(copy[0]) is bytes else b""
        self.commands.append((None, copy, staged, 0, LEAST_WORK, None))
        self.work += LEAST_WORK
        if self.work >= self.batch_work:
            self.submit()

    def submit(self) -> None:
        connection, in_flight = self.connection, self._in_flight
        while self.commands:
            in_flight.append(connection.submit(self.commands, self.batch_work))
            self.batch_work = min(self.batch_work + _BATCH_WORK, _MAX_BATCH_WORK)
            if len(in_flight) > _MAX_IN_FLIGHT or self.exiting:
                connection.wait_for(in_flight.popleft())
        self.work = 0

    def wait_until(self, done: Callable[[bool], Any]) -> None:
        """Poll until `done(idle)`. Unlike a wait inside the driver, Ctrl-C interrupts this."""
        self.batch_work = _BATCH_WORK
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

    def wait_for_map(self, statuses: list[int]) -> None:
        if not statuses:
            self.wait_until(lambda _: statuses)
        if statuses[0] != MAPPED:
            self.connection.check()
            raise DeviceLostError("the driver refused to map a buffer; continue on a new Domain()")

    def drain(self) -> None:
        """Wait for all the commands."""
        self.submit()
        self.wait_until(bool)
