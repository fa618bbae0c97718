"""The command stream: kernels, bind groups, batched submission and waiting."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.errors import DeviceLostError
from .native import (
    FOLD,
    MAP_READ,
    MAPPED,
    Command,
    CompiledKernel,
    Connection,
    Copy,
    Handle,
    Resolve,
)
from .receipts import RING_BYTES, RING_USAGE, Receipts

MAX_GROUPS = FOLD * 65535

# Work is counted in bytes moved. After a wait, a batch goes out once a fast GPU would need longer
# to run it than the host needs to submit it, or after 64 launches. The GPU is then busy, so each
# further batch may be longer by as much, and the host submits less often.
_BATCH_WORK = 1 << 28
_MAX_BATCH_WORK = 8 * _BATCH_WORK
LEAST_WORK = _BATCH_WORK // 64
"""What every command counts for, beside its own work."""
# The host stays at most two rounds of batches ahead of the GPU.
_BATCHES_PER_ROUND = 16
# After a fault, NVIDIA's driver neither finishes the queue nor reports a loss.
_STALL_SECONDS = 300.0
_MAX_BIND_GROUPS = 8192

wait_observers: list[Callable[[float], None]] = []
"""Each is told how many seconds a wait for the GPU took."""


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
        self.batch_work = self._first_batch_work = _BATCH_WORK
        self._max_batch_work = _MAX_BATCH_WORK
        self.bind_groups: dict[tuple[Any, ...], Handle] = {}
        """By a kernel's layout and its pages."""
        self.kernels_compiled = self.dispatches = self.host_syncs = self.bind_groups_made = 0
        self.exiting = False
        """Whether to leave no work running, since drivers crash when they are unloaded under it."""
        # Sleeping adds latency, but spinning would take a core from a software adapter.
        self._spin_seconds = 0.0 if software else 0.05
        self._patience = math.inf if software else _STALL_SECONDS
        self._layouts: dict[tuple[tuple[bool, ...], bool], Handle] = {}
        self._receipts: Receipts | None = None
        self._batches_in_round = 0
        # The list that is filled when the previous round has finished, and its last receipt.
        self._previous_round: tuple[list[int], int] | None = None

    def limit_batches(self, most_work: int) -> None:
        """Keep batches this short, since a watchdog times a batch as a whole."""
        self.batch_work = self._first_batch_work = min(_BATCH_WORK, most_work)
        self._max_batch_work = min(_MAX_BATCH_WORK, most_work)

    def require_receipts(self, kernel: CompiledKernel) -> None:
        """From now on, a wait raises if any work has been cancelled. `kernel` writes a receipt."""
        buffer = self.connection.create_buffer(RING_BYTES, RING_USAGE)
        memory = self.lasting_bytes(buffer, RING_BYTES)
        self._receipts = Receipts(self.connection, kernel, buffer, memory)

    def takes_immediates(self, parameter_bytes: int) -> bool:
        return parameter_bytes <= self.connection.limits["max-immediate-size"]

    def compile(
        self, name: str, source: str, writable: tuple[bool, ...], parameter_bytes: int
    ) -> CompiledKernel:
        """Any thread may call this, without the lock."""
        access = writable, (uniform := not self.takes_immediates(parameter_bytes))
        layout = self._layouts.get(access) or self._layouts.setdefault(
            access, self.connection.create_layout(*access)
        )
        pipeline = self.connection.create_pipeline(
            source, layout, 0 if uniform else parameter_bytes
        )
        return CompiledKernel(name, pipeline, layout, uniform)

    def bind(self, kernel: CompiledKernel, key: tuple[Any, ...]) -> Handle:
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
        receipts = self._receipts
        while self.commands or (receipts and receipts.batch):
            if self._batches_in_round >= _BATCHES_PER_ROUND:
                self._end_round()
            self._batches_in_round += 1
            (receipts or self.connection).submit(self.commands, self.batch_work)
            self.batch_work = min(self.batch_work + _BATCH_WORK, self._max_batch_work)
        self.work = 0
        if self.exiting:
            self.wait_until(bool)

    def _end_round(self) -> None:
        """Wait for the previous round, while this one keeps the GPU busy."""
        finished, receipt = self._previous_round or ([0], 0)
        if not self._poll_until(lambda idle: idle or finished):
            self.confirm(receipt)
            self._previous_round = self.connection.start_wait(), self.last_receipt()
            self._batches_in_round = 0

    def last_receipt(self) -> int:
        """What `confirm` takes to check all the work that has been submitted so far."""
        return self._receipts.sent if self._receipts else 0

    def confirm(self, receipt: int) -> None:
        """Raise if any work up to this receipt was cancelled. It has been waited for."""
        if self._receipts:
            self._receipts.confirm(receipt)

    def wait_until(self, done: Callable[[bool], Any]) -> None:
        """Poll until `done(idle)`. Unlike a wait inside the driver, Ctrl-C interrupts this."""
        self.batch_work = self._first_batch_work
        start = time.perf_counter()
        self._poll_until(done)
        for observer in wait_observers:
            observer(time.perf_counter() - start)

    def _poll_until(self, done: Callable[[bool], Any]) -> bool:
        """Returns whether the queue is idle."""
        poll, start, slept = self.connection.poll, time.perf_counter(), 0.0
        while not done(idle := poll()):
            waited = time.perf_counter() - start
            if waited > self._spin_seconds:
                time.sleep(nap := min(waited / 16, 0.002))
                slept += nap  # unlike the clock, this stands still while the process is suspended
                if slept > self._patience:
                    self.connection.give_up(f"the GPU has not finished in {slept:.0f} seconds")
        if idle:
            if self._receipts:
                self._receipts.confirm(self._receipts.sent)
            self._previous_round, self._batches_in_round = None, 0
        return idle

    def wait_for_map(self, statuses: list[int]) -> None:
        if not statuses:
            self.wait_until(lambda _: statuses)
        if statuses[0] != MAPPED:
            self.connection.check()
            raise DeviceLostError("the driver refused to map a buffer; continue on a new Domain()")

    def lasting_bytes(self, buffer: Handle, size: int) -> np.ndarray:
        """A buffer's memory, valid while it lives. wgpu takes it for unmapped, so work can run."""
        connection = self.connection
        self.wait_for_map(connection.start_map(buffer, MAP_READ, size))
        memory = connection.mapped(buffer, size)
        connection.unmap(buffer)
        return memory

    def drain(self) -> None:
        """Wait for all the commands."""
        self.submit()
        self.wait_until(bool)
