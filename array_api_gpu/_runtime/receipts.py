"""Proof that submitted work has really run.

macOS kills a command buffer that takes too long, and wgpu reports it as finished. Each compute
pass, and each run of copies, is a command buffer of its own. So each ends by writing a serial
number to memory that the host can see, and no read is trusted until all earlier numbers are there.
"""

from __future__ import annotations

import struct
import sys

import numpy as np

from . import native
from .native import Command, CompiledKernel, Connection, Copy, Handle

# The ring has more slots than all the batches in flight have receipts.
_SLOTS = 1024
RING_BYTES = 4 * _SLOTS
RING_USAGE = native.MAP_READ | native.STORAGE | native.COPY_DST
# This also keeps the queue well within the number of command buffers that Metal allows.
_MAX_RUNS = 16
_SERIALS = 1 << 31
_MAX_STAGED_BYTES = native.SCRATCH_BYTES - (_MAX_RUNS + 1) * native.SCRATCH_ALIGNMENT


class Receipts:
    """Submits batches with receipts in them, and checks those. The caller holds the lock."""

    def __init__(
        self, connection: Connection, kernel: CompiledKernel, buffer: Handle, memory: np.ndarray
    ) -> None:
        self._connection = connection
        self._kernel = kernel
        self._buffer = buffer
        self._group = connection.create_bind_group(kernel, [(buffer, 0, RING_BYTES)])
        self._ring = memory.data.cast("I")
        self.batch: list[Command] = []
        """Commands that have their receipts, and that an interrupt has kept from being sent."""
        self._before_batch = self._issued = self._confirmed = 0

    @property
    def sent(self) -> int:
        """The serial number of the last receipt that has been submitted."""
        return self._before_batch if self.batch else self._issued

    def submit(self, commands: list[Command], most_work: int) -> None:
        """Send one batch, as `Connection.submit` does."""
        if not self.batch:
            batch, count, issued = self._next_batch(commands, most_work)
            # No signal is handled between these, since they call nothing.
            self.batch, self._before_batch, self._issued = batch, self._issued, issued
            del commands[:count]
        self._connection.submit(self.batch, sys.maxsize)

    def _next_batch(
        self, commands: list[Command], most_work: int
    ) -> tuple[list[Command], int, int]:
        """The batch, how many of the commands it holds, and its last serial number."""
        runs: list[list[Command]] = []
        count = staged = 0
        uses_uniforms = False
        for command in commands:
            kernel, _, params, _, work, timer = command
            most_work -= work
            staged += len(params) + native.SCRATCH_ALIGNMENT
            starts_run = not runs or timer or (kernel is None) != (runs[-1][0][0] is None)
            is_full = most_work < 0 or staged > _MAX_STAGED_BYTES
            if runs and (is_full or (starts_run and len(runs) == _MAX_RUNS)):
                break
            if starts_run:
                runs.append([])
            runs[-1].append(command)
            uses_uniforms |= kernel is not None and kernel.uniform
            count += 1
        batch, serial = list[Command](), self._issued
        for run in runs:
            serial += 1
            batch += *run, self._by_copy(serial) if run[0][0] is None else self._by_kernel(serial)
        # Uniforms are uploaded by yet another command buffer, along with what `_by_copy` writes.
        if uses_uniforms and not self._kernel.uniform:
            serial += 1
            batch.append(self._by_copy(serial))
        return batch, count, serial

    def _by_kernel(self, serial: int) -> Command:
        group = serial % _SERIALS
        return self._kernel, self._group, struct.pack("<3I", 0, group, group + 1), 1, 0, None

    def _by_copy(self, serial: int) -> Command:
        word = struct.pack("<I", serial % _SERIALS)
        return None, Copy(word, 0, self._buffer, 4 * (serial % _SLOTS), 4), word, 0, 0, None

    def confirm(self, last: int) -> None:
        """Raise unless all work up to this receipt has run. wgpu has reported it as finished."""
        for serial in range(self._confirmed + 1, last + 1):
            if self._ring[serial % _SLOTS] != serial % _SERIALS:
                self._connection.give_up("the system cancelled some of the GPU's work")
                self._connection.check()
            self._confirmed = serial
