"""The GPU back end: joins the window and the kernels to one runtime."""

from __future__ import annotations

import collections
import itertools
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from .._core.control_flow import Loop, While
from .._core.dtypes import UINT8, DType
from .._core.errors import OutOfMemoryError
from .._core.layout import SCALAR, Shape, contiguous
from .._core.lock import Lock
from .._core.operation import COPIES
from .._core.primitives import Range
from .._core.program import Program
from .._core.stack import current, seen_by
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Tensor
from .._runtime import recording
from .._runtime.memory import Allocation
from .._runtime.native import Command, Copy
from .._runtime.recording import Kind, span
from .._runtime.runtime import Runtime
from .._schedule.recipes import Recipe, Update, recipe_updates, whole
from .._schedule.recorder import is_shared
from .._schedule.runner import Cached, Runner
from .._schedule.scheduler import Schedule, schedule_table
from .._schedule.window import Window
from .builder import GpuPlan, Sized, build
from .compiler import RECEIPT, Compiler
from .families import ALGORITHMS, GpuGraph
from .hardware import Hardware
from .launch import Gpu
from .ordering import could_keep_order, ranges
from .orders import Orders
from .replay import replay
from .tables import Tables

# On larger arrays the host's time does not matter, and a call must take care of pages and memory.
_LARGEST_COMPILED = 1 << 26
# With `starmap(setattr, ...)`, this makes many changes in one call of C, which nothing interrupts.
_exhaust = collections.deque[Any](maxlen=0).extend


class GpuBackend(Runner, Gpu):
    """Computes in kernels on one domain's adapter."""

    algorithms = ALGORITHMS
    movable = True
    """Whether a write may leave an array in another allocation."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._stream, self._pool = runtime.stream, runtime.pool
        self.tables = Tables(runtime.memory_limit)
        self.orders = Orders()
        # The last result that a kernel wrote to the host's memory.
        self._short: weakref.ref[Storage] | None = None
        super().__init__(runtime.lock)
        self.careful = runtime.memory_limit is not None
        self.use(Hardware.reported_by(runtime))
        if runtime.needs_receipts:
            self._stream.require_receipts(*self.compiler.kernels([RECEIPT]))
        runtime.stream.connection.retired.append(self._refuse_work)

    def use(self, hardware: Hardware) -> None:
        """Plan for this hardware from now on."""
        self.flush()
        self.hardware = hardware
        self.compiler = Compiler(self._stream, hardware)
        self.limits = hardware.limits()._replace(
            thrifty=self.runtime.memory_limit is not None, code_sizes=self.compiler.code_sizes
        )
        self._stream.limit_batches(hardware.max_work)
        self.trie.clear()
        self.programs.clear()
        self.loop_plans: dict[Hashable, Any] = {}
        if not self.careful and self.movable:
            self.largest_compiled = min(_LARGEST_COMPILED, hardware.unpaged_bytes)
        self.commit(())

    def _refuse_work(self) -> None:
        """Make every call raise, once the device is lost or left behind by a fork."""
        self.lock = Lock()  # a thread that the fork dropped may hold the old one
        self.careful = True

    def run_loop(self, loop: Loop | While, operands: Sequence[Any]) -> Any:
        if not super().can_schedule(loop.body, operands):
            return loop.turn_by_turn(self, operands)
        return replay(self, loop, operands)

    def can_schedule(self, program: Program, operands: Sequence[Any]) -> bool:
        return super().can_schedule(program, operands) and not could_keep_order(self, program)

    def new_graph(self) -> GpuGraph:
        return GpuGraph(self.hardware, self.limits.costs, self.movable)

    def record_carefully(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        self._stream.connection.check()
        if self.runtime.memory_limit is None:
            return self.record(primitive, operands)
        return self.record_within_limit(primitive, operands)

    # Memory

    def refuse_impossible(self, nbytes: int) -> None:
        self._pool.refuse_impossible(nbytes)

    def has_room_for(self, nbytes: int) -> bool:
        return self._pool.has_room_for(nbytes)

    def allocate(self, shape: Shape, dtype: DType) -> Tensor:
        layout = contiguous(shape)
        nbytes = layout.size * dtype.itemsize
        with self.lock:
            self._stream.connection.check()
            self.before_upload(nbytes)
            try:
                allocation = self._pool.allocate(nbytes)
            except OutOfMemoryError:
                if not self.orders.trim() and not self.window.storages:
                    raise
                self.flush()
                allocation = self._pool.allocate(nbytes)
        return Tensor(self, Storage.of(nbytes, allocation), dtype, layout)

    def unrecorded_scalar(self, value: Any, dtype: DType) -> Tensor:
        """A 0-d constant that stays out of the window until a call uses it."""
        storage = Storage.of(dtype.itemsize)
        storage.recipe = Recipe(COPIES[dtype], [value, SCALAR], 0)
        return Tensor(self, storage, dtype, SCALAR)

    def copy_on_write(self, x: Tensor) -> Tensor:
        if current():  # an interpreter must see the copy
            return x.clone()
        with self.lock:
            storage = x.storage
            settled = storage.allocation is not None and storage.window is not self.window
            fills = x.layout.is_contiguous and x.nbytes == storage.nbytes > 0
            if self.careful or storage.recipe or not (settled and fills):
                return x.clone()
            self.prepare_input(storage)
            other = Storage.of(storage.nbytes, storage.allocation)
            storage.shared = other.shared = True
            return Tensor(self, other, x.dtype, x.layout)

    def make_writable(self, storage: Storage) -> None:
        """Leave a storage in memory of its own, with no work recorded on it."""
        if self.selections:
            self.selections.before_writing([storage])
        self.store([storage])
        storage.facts = None
        if storage.shared:
            self.prepare_input(storage)
            if is_shared(storage):
                with seen_by(None):
                    copy = whole(self, storage, UINT8).copy().storage
                self.store([copy])
                storage.allocation = copy.allocation

    def prepare_input(self, storage: Storage) -> None:
        outbox = self.runtime.staging.outbox
        if storage.allocation is outbox and outbox:
            allocation, size = self._pool.allocate(storage.nbytes), storage.nbytes
            page = allocation.page
            self._stream.copy(
                Copy(outbox.page.buffer, 0, page.buffer, page.start, size + -size % 4)
            )
            storage.allocation = allocation

    def table(self, make: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
        stand_in = self.new_graph().table(make, *arguments)
        storage = Storage.of(stand_in.nbytes, self.table_for((make, *arguments)))
        storage.shared = True
        return Tensor(self, storage, stand_in.dtype, stand_in.layout)

    def table_for(self, key: tuple[Any, ...]) -> Allocation:
        if (allocation := self.tables.get(key)) is None:
            graph = self.new_graph()
            made = key[0](graph, *key[1:])
            plan, sizes = self.plan(schedule_table(graph, made, self.limits))
            sized = plan.sized(sizes)
            allocations, commands = self._commands(sized, [], (), None)
            self._stream.commands += commands
            self._stream.work += sized.work
            self._stream.dispatches += len(commands)
            allocation = self.tables.keep(key, allocations[plan.results[0][1]], made.nbytes)
        return allocation

    # Running schedules

    def plan(self, schedule: Schedule) -> tuple[GpuPlan, Any]:
        self._stream.connection.check()
        return build(self.hardware, self.compiler, schedule)

    def _commands(
        self, sized: Sized, storages: list[Storage], scalars: Sequence[Any], short: int | None
    ) -> tuple[list[Allocation], list[Command]]:
        plan, allocate = sized.plan, self._pool.allocate
        allocations = [storages[slot].allocation for slot in plan.slots]
        if plan.tables:
            allocations += map(self.table_for, plan.tables)
        if short is None:
            allocations += map(allocate, sized.sizes)
        else:
            outbox = self.runtime.staging.outbox
            allocations += [
                outbox if n == short else allocate(x) for n, x in enumerate(sized.sizes)
            ]
        commands = self.commands_on(sized, allocations, scalars)
        return allocations, self.timed(commands, sized) if recording.active else commands

    def commands_on(
        self, sized: Sized, allocations: list[Allocation], scalars: Sequence[Any]
    ) -> list[Command]:
        """A schedule's launches, on an allocation for each of its numbered buffers."""
        plan, stream = sized.plan, self._stream
        pages = [allocation.page for allocation in allocations]
        if plan.later_pages:
            pages += [allocations[number].pages[page] for number, page in plan.later_pages]
        pages += plan.layouts
        known = stream.bind_groups.get
        return [
            (
                kernel,
                known(key := pick(pages)) or stream.bind(kernel, key),
                fixed + pack(scalars) if pack else fixed,
                groups,
                work,
                None,
            )
            for kernel, pick, fixed, pack, groups, work, _ in sized.launches
        ]

    def timed(self, commands: list[Any], sized: Sized) -> list[Command]:
        stopwatch, timed = self.runtime.stopwatch, list[Any]()
        if stopwatch:
            stopwatch.make_room(len(commands))
        for command, launch in zip(commands, sized.launches):
            event = recording.note("kernel", command[0].name, launch[-1])
            timed.append((*command[:-1], stopwatch and stopwatch.timer(event)))
        return timed

    def execute(self, sized: Sized, window: Window, cached: Cached, short: Storage | None) -> None:
        plan, storages, stream = sized.plan, window.storages, self._stream
        if self.careful:
            stream.connection.check()
        near = None
        if short and short.slot in plan.short and self.runtime.staging.outbox:
            near = plan.short[short.slot]
            if last := self._short and self._short():
                self.prepare_input(last)
            self._short = weakref.ref(short)
        try:
            allocations, commands = self._commands(sized, storages, window.scalars, near)
        except OutOfMemoryError:
            self.orders.trim()  # the window is tried again
            raise
        updates: list[Update] = [
            (storages[slot], "allocation", allocations[n]) for slot, n in plan.results
        ]
        if near is not None:
            updates.append((short, "shared", True))  # which has it moved before a kernel reads it
        if plan.deferred:
            kept = [
                Storage.of(size, allocations[n]) for size, n in zip(sized.kept_bytes, plan.kept)
            ]
            updates += [
                (x, "shared", True) for x in kept + [storages[slot] for slot in plan.shared]
            ]
            cached.calls = cached.calls or window.node.calls()
            updates += recipe_updates(self, window, cached.calls, kept, plan.deferred)[0]
        self.note_use(allocations)
        self.commit(updates, commands, sized.work)
        if stream.work >= stream.batch_work:
            stream.submit()

    def note_use(self, allocations: list[Allocation]) -> None:
        """Kernels that bind these are about to be queued."""

    def commit(
        self, updates: Sequence[Update], commands: Sequence[Command] = (), work: int = 0
    ) -> None:
        old, new, stream = self.window, Window(self.trie.root), self._stream
        changes, count = itertools.starmap(setattr, updates), len(commands)
        # No signal is handled from here until the changes are made, since nothing is called.
        stream.commands += commands
        stream.work += work
        stream.dispatches += count
        self.window = new
        del old.storages, old.offsets, old.scalars, old.node
        _exhaust(changes)

    # Transfers and waits

    def write(self, target: Tensor, data: np.ndarray) -> None:
        """Copy row-major host data to a row-major tensor that covers whole words."""
        with self.lock:
            self.make_writable(target.storage)
            start = target.offset * target.dtype.itemsize
            with span("upload", "write", data.nbytes):
                self.runtime.staging.write(target.storage.allocation, start, _bytes_of(data))

    def read(self, source: Tensor, kind: Kind = "download") -> np.ndarray:
        """A row-major copy on the host."""
        data = np.empty(source.layout.shape, source.dtype)
        if data.size:
            with self.lock:
                source = self.original(source)
                storage = source.storage
                is_part = storage.allocation is None and storage.nbytes > 4 * data.nbytes + (
                    1 << 18
                )
                if is_part or not source.layout.is_contiguous:  # the rest may never be computed
                    source = source.copy()
                    storage = source.storage
                if not self.is_up_to_date(storage):
                    self.store([storage], storage)
                start = source.offset * source.dtype.itemsize
                with span(kind, "read", data.nbytes):
                    self.runtime.staging.read(storage.allocation, start, _bytes_of(data))
        return data

    def read_number(self, source: Tensor) -> Any:
        """`read(source).item()` for a tensor of one element, which a loop may ask at every step."""
        with self.lock:
            storage, staging = source.storage, self.runtime.staging
            is_result = storage.allocation is None and storage.nbytes == source.dtype.itemsize
            if is_result and self.original(source) is source:
                self.store([storage], storage)
                if storage.allocation is staging.outbox:
                    return staging.read_result(source.dtype)
            return self.read(source).item()

    def read_status(self, status: Tensor) -> np.ndarray:
        return self.read(status, "wait")

    def measure(self, tensors: Sequence[Tensor], exact: bool) -> list[Range]:
        known = [bounds for x in tensors if not exact and (bounds := x.bounds)]
        if len(known) == len(tensors):
            return known
        with self.lock:
            return ranges(self.window, tensors, exact)

    def synchronize(self) -> None:
        with self.lock:
            self.flush()
            with span("wait", "synchronize"):
                self._stream.host_syncs += 1
                self._stream.drain()


def _bytes_of(data: np.ndarray) -> np.ndarray:
    return data.reshape(-1).view(np.uint8)
