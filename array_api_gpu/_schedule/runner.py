"""Running the window: finding its schedule, and going on when memory is short."""

from __future__ import annotations

import abc
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from .._core.errors import KernelError, LimitError, OutOfMemoryError
from .._core.lock import Lock
from .._core.operation import COPIES
from .._core.primitives import Empty
from .._core.program import Operand
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Tensor
from . import policy
from .cache import PLAIN_TRIES, Plan, Variants
from .calls import AbstractCall
from .recipes import Update, defer_everything, recipe_updates
from .recorder import Recorder
from .scheduler import Request, Schedule, schedule
from .usage import LEAST_BYTES, Usage
from .window import Node, Window, is_referenced

_FAILURES = OutOfMemoryError, KernelError, LimitError
_MAX_BYTES = 1 << 44
_MAX_EXACT = 32
# Uploads may add this much memory before the window runs, and lets go of those that were dropped.
_MAX_UPLOADED_BYTES = 1 << 26
# When this many long windows in a row are new mixtures of known calls, a loop is taking branches.
# Its kernels then stay short enough to recur, until a window itself has recurred.
_LONG_WINDOW, _MIXTURES, _SHORT_KERNEL, _EARNED_AFTER = 24, 3, 4, 2
# After this many, none ever will, and the windows are cut short instead.
_ENDLESS_MIXTURES = 8


def _is_expression(primitive: AnyPrimitive) -> bool:
    return policy.is_elementwise(primitive) and type(primitive) is not Empty


class Cached:
    """The schedules of one window for one request, by offsets."""

    def __init__(self, node: Node) -> None:
        self.sizes = [size for each in node.path() for size in each.call.sizes]
        self.by_offsets: dict[tuple[int, ...], Any] = {}
        self.calls: list[Node] | None = None
        self.usage: Usage | None = None


class Runner(Recorder):
    """A subclass supplies memory, turns schedules into launches, and hands those to the device."""

    def __init__(self, lock: Lock) -> None:
        super().__init__(lock)
        self.windows_planned = 0
        self._mixtures = self._uploaded = 0

    @abc.abstractmethod
    def plan(self, schedule: Schedule) -> tuple[Plan, Any]: ...

    @abc.abstractmethod
    def execute(self, sized: Any, window: Window, cached: Cached, short: Storage | None) -> None:
        """Queue a schedule and start a new window, in one step. If this raises, nothing changed."""

    @abc.abstractmethod
    def commit(self, updates: Sequence[Update]) -> None:
        """Make these changes and start a new window, in one step."""

    def admit(self, call: AbstractCall) -> None:
        for dtype, layout in call.results:
            nbytes = layout.size * dtype.itemsize
            # An elementwise result may be far too large to store, and still be reduced.
            if nbytes >= _MAX_BYTES or not _is_expression(call.primitive):
                self.refuse_impossible(nbytes)

    def note_trace(self) -> None:
        # A trace makes a loop be planned again, which is no sign that the loop will never settle.
        self.trie.replays_owed = 0

    def evaluate(self, tensors: Iterable[Tensor]) -> None:
        with self.lock:
            self.store([x.storage for x in tensors])

    def store(self, storages: Sequence[Storage], short: Storage | None = None) -> None:
        """Queue all the work on these storages. The host is about to read the `short` one."""
        if self.selections:
            self.selections.compress(storages)
        demanded = []
        for storage in storages:
            if storage.recipe is not None:
                self.enter(storage)
            if storage.window is self.window:
                demanded.append(storage)
        if demanded:
            self.flush(demanded, short)

    def is_up_to_date(self, storage: Storage) -> bool:
        """Whether the storage is in memory, and the window does not write to it."""
        written = (
            storage.window is self.window
            and self.window.node.pattern.place.written >> storage.slot & 1
        )
        return storage.allocation is not None and not written

    def original(self, x: Tensor) -> Tensor:
        """The element in memory that the last call has copied to `x`, or else `x`."""
        window, storage = self.window, x.storage
        node: Any = window.node
        is_last = storage.window is window and storage.slot == node.slot
        if is_last and storage.allocation is None and node.call.primitive is COPIES[x.dtype]:
            source = node.equation.operands[0]
            if (
                type(source) is Operand
                and source.dtype is x.dtype
                and storage.nbytes == x.dtype.itemsize
            ):
                owner = window.storages[source.slot]
                if self.is_up_to_date(owner):
                    return Tensor(self, owner, x.dtype, x.layout, window.offsets[-1])
        return x

    def catch_up(self) -> None:
        """Run the window if it holds anything but elementwise work."""
        with self.lock:
            if self.window.node.work:
                self.flush()

    def flush(self, demanded: Iterable[Storage] = (), short: Storage | None = None) -> None:
        if not self.window.storages:
            return
        try:
            self._run(demanded, False, short)
            return
        except _FAILURES:
            pass  # leaving this block drops the traceback, which holds memory
        if self._tries(demanded):
            return
        self._salvage()
        for storage in demanded:
            if storage.recipe is not None:
                self.enter(storage)
                try:
                    self._run([storage], True)
                except _FAILURES as error:
                    self._dissolve()
                    storage.failure = str(error) if type(error) is KernelError else None
                    raise

    def _tries(self, demanded: Iterable[Storage], lazy: bool = True) -> bool:
        try:
            self._run(demanded, lazy)
        except _FAILURES:
            return False
        return True

    def _run(self, demanded: Iterable[Storage], lazy: bool, short: Storage | None = None) -> None:
        window = self.window
        node, offsets = window.node, tuple(window.offsets)
        live = window.live()
        slots = tuple([storage.slot for storage in demanded])
        request: Any = live, slots if lazy else slots + window.overdue, lazy
        cached = node.schedules.get(request)
        if cached is None:
            cached = node.schedules[request] = Cached(node)
            if node.reserved >= LEAST_BYTES and not lazy:
                cached.usage = Usage(window, live, request[1])
        if (usage := cached.usage) and (idle := usage.idle(self.windows)):
            request += (idle,)
            cached = node.schedules.get(request) or node.schedules.setdefault(request, Cached(node))
        sized = cached.by_offsets.get(offsets)
        if sized is None:
            sized = self._schedule(node, cached, Request(*request), offsets)
        elif node.pattern.place.length > _LONG_WINDOW:
            self._mixtures = 0
            self.trie.replays_owed -= 1
        storages = window.storages
        self.execute(sized, window, cached, short)
        if usage:
            usage.watch(storages)
        self._uploaded = 0
        self.windows += 1

    def _schedule(
        self, node: Node, cached: Cached, request: Request, offsets: tuple[int, ...]
    ) -> Any:
        numbers = (*cached.sizes, *offsets)
        variants = node.pattern.schedules.get(request)
        if variants is None:
            variants = node.pattern.schedules[request] = Variants(numbers)
        limits = self.limits
        is_long = node.pattern.place.length > _LONG_WINDOW and not node.call.alone
        if is_long:
            self.trie.replays_owed -= 1
            is_mixture = (
                self.trie.last_novel is not self.window and variants.planned < _EARNED_AFTER
            )
            self._mixtures = self._mixtures + (not variants.planned) if is_mixture else 0
            if self._mixtures > _MIXTURES:
                limits = limits._replace(steps=_SHORT_KERNEL, mergeable=False)
            if self._mixtures > _ENDLESS_MIXTURES:
                self.trie.note_branching(node)

        def planner(numbers: Sequence[Any]) -> tuple[Plan, Any]:
            self.windows_planned += 1
            # A few plans are the price of finding which offsets vary.
            if is_long and not 1 < variants.planned <= PLAIN_TRIES + 1:
                self.trie.note_planning(node)
            program = node.program(numbers, request.live)
            shared = {each.slot for each in node.path() if each.is_input and each.key[1]}
            return self.plan(schedule(self.new_graph(), program, request, limits, shared))

        sized = variants.get(numbers, planner)
        if limits is self.limits:
            if len(cached.by_offsets) >= _MAX_EXACT:
                cached.by_offsets.clear()
            cached.by_offsets[offsets] = sized
        return sized

    # When memory is short

    def before_upload(self, nbytes: int) -> None:
        """Run the window if it may be holding on to much memory, or need some of what is left."""
        if self.window.storages:
            self._uploaded += nbytes
            reserved = self.window.node.reserved
            if self._uploaded > _MAX_UPLOADED_BYTES or not self.has_room_for(nbytes + reserved):
                self.flush()

    def record_within_limit(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        """Keep room for every result in the window, so that what would fit eagerly fits.

        A product, reduction or write that might not fit runs at once, and is undone if it fails.
        """
        results = self.record(primitive, operands)
        window, node = self.window, self.window.node
        if not window.storages:
            return results
        if not self.has_room_for(node.reserved) and policy.is_elementwise(primitive):
            if (
                node.pattern.place.length > 1
            ):  # the earlier calls fit only if they run without this one
                self._undo()
                self.flush()
                results = self.record(primitive, operands, False)
        elif not policy.is_elementwise(primitive):
            scratch = (
                4 * sum(x.storage.nbytes for x in operands if type(x) is Tensor) + 4 * node.reserved
            )
            if not self.has_room_for(scratch):
                return self._run_at_once(primitive, operands, results)
        return results

    def _run_at_once(self, primitive: AnyPrimitive, operands: tuple[Any, ...], results: Any) -> Any:
        if self._tries((), False) or self._tries(()):
            return results
        self._undo()
        self.flush()
        results = self.record(primitive, operands, False)
        try:
            self._run((), True)
        except _FAILURES:
            self._undo()
            raise
        return results

    def _undo(self) -> None:
        """Take the last call out of the window."""
        window, node = self.window, self.window.node
        assert node.parent is not None
        del window.storages[node.slot :], window.offsets[node.offsets :]
        del window.scalars[node.scalars :]
        window.node = node.parent

    def _dissolve(self) -> list[tuple[Storage, Storage | None]]:
        """Turn all of the window into recipes, which needs no memory."""
        window = self.window
        live = window.live()
        slots, deferred = defer_everything(window, live)
        inputs = [window.storages[slot] for slot in slots]
        kept = [Storage.of(storage.nbytes, storage.allocation) for storage in inputs]
        updates, versions = recipe_updates(self, window, window.node.calls(), kept, deferred)
        self.commit([(storage, "shared", True) for storage in inputs + kept] + updates)
        return versions

    def _attempt(self, version: Storage) -> str | None:
        """Run a recipe, or leave it one. Returns the complaint if its kernel does not compile."""
        self.enter(version)
        try:
            self._run([version], True)
            return None
        except _FAILURES as error:
            complaint = str(error) if type(error) is KernelError else None
        self._dissolve()
        return complaint

    def _salvage(self) -> None:
        """Run the calls one at a time, in order. Those that fail stay recipes for whoever asks."""
        versions, failures = self._dissolve()[::-1], 0
        while versions:
            # This counts through the tuple, since a local's references vary with Python's version.
            is_wanted = is_referenced(next(map(sys.getrefcount, versions[-1])))
            version, owner = versions.pop()
            if version.recipe is None or not is_wanted:
                continue
            sources = [x.storage for x in version.recipe.operands if type(x) is Tensor]
            is_vast = version.nbytes > 4 * sum(source.nbytes for source in sources)
            failure = next((source.failure for source in sources if source.failure), None)
            if not failure and is_vast and policy.is_elementwise(version.recipe.primitive):
                continue
            failure = failure or self._attempt(version)
            if failure:
                version.failure = (owner or version).failure = failure
            elif version.recipe is not None:
                failures += 1
            elif owner:
                shared = [(x, "shared", True) for x in (owner, version)]
                self.commit(
                    [*shared, (owner, "allocation", version.allocation), (owner, "recipe", None)]
                )
            if failures > policy.LENGTH // 4:
                raise OutOfMemoryError(
                    "the device has had no memory for the results of many calls in a row; "
                    "delete some arrays, or work in smaller pieces"
                )
