"""Give each stored value a buffer, and turn kernels into tasks on those buffers."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

from .._core.dtypes import INT64, UINT8, UINT32
from .._core.layout import Layout, contiguous, gaps, may_overlap, same
from .._core.operation import GATHER, POSITION
from .fusion import Kernel, Limits
from .graph import LaunchStep, Value, View, Write
from .tasks import Buffer, Expression, LaunchTask, MapTask, Operation, Region, Source, Task

# Below this, a result does not take the place of an input of its own kernel: that kernel would
# have to be compiled a second time, with other bindings.
_WORTH_REPLACING = 1 << 20
# Below this, copying a whole storage is cheaper than a launch for each gap around a write.
_WORTH_SPARING = 1 << 20
_TINY, _LONG_REST = 1 << 14, 12
_NO_BUFFER = Buffer(0)


class Placement:
    """Walks the kernels in order, and reuses each buffer as soon as its value is dead.

    `kept` values outlive the schedule. The buffers of `pinned` values must not change.
    """

    def __init__(
        self,
        kernels: list[Kernel],
        kept: Collection[Value],
        pinned: Collection[Value],
        limits: Limits,
        movable: bool,
    ) -> None:
        self.tasks: list[Task] = []
        self._limits = limits
        self._movable = movable
        self._pinned = pinned
        self._buffers: dict[Value, Buffer] = {}
        self._free: list[Buffer] = []
        # Tasks that reuse each other's buffers cannot be merged, so a small one rests for a while.
        self._resting: dict[Buffer, int] = {}
        self._clock = 0
        # For a buffer that a write has moved from: the one it went to, and the part that differs.
        self._alternates: dict[Buffer, tuple[Value, View]] = {}
        self._last_use: dict[Value, float] = {}
        for kernel in kernels:
            self._last_use.update(dict.fromkeys(_values_read(kernel), kernel.position))
        self._last_use.update(dict.fromkeys(kept, math.inf))
        self._largest = max([value.nbytes for value in self._last_use], default=0)
        self._lasting = set(kept)
        for kernel in reversed(kernels):
            self._lasting.update(old for old, new in _versions(kernel) if new in self._lasting)
        for kernel in kernels:
            self._place(kernel)

    def buffer_of(self, value: Value) -> Buffer:
        if value not in self._buffers:  # it was there from the start, or is blank
            given = value.origin is not None
            self._buffers[value] = (
                Buffer(value.nbytes, value.origin) if given else self._take(value)
            )
        return self._buffers[value]

    def _take(self, value: Value) -> Buffer:
        """A buffer that is free. A value that lasts must not tie up a much larger one."""
        nbytes = value.nbytes
        most = nbytes + nbytes // 16 if value in self._lasting else 4 * nbytes
        most = min(most, max(nbytes, self._limits.unpaged_bytes))
        for place in reversed(range(max(len(self._free) - 32, 0), len(self._free))):
            buffer = self._free[place]
            if nbytes <= buffer.nbytes <= most and self._resting.get(buffer, 0) < self._clock:
                del self._free[place]
                self._alternates.pop(buffer, None)
                return buffer
        return Buffer(nbytes)

    def _region(self, view: View) -> Region:
        return Region(self.buffer_of(view.value), view.dtype, view.layout, view.offset)

    def _is_spent(self, value: Value, position: int) -> bool:
        """Whether its buffer may be overwritten from this kernel on."""
        return self._last_use.get(value, -1) <= position and value not in self._pinned

    def _place(self, kernel: Kernel) -> None:
        step, position = kernel.step, kernel.position
        self._clock += 1
        if isinstance(step, LaunchStep):
            self._place_call(kernel, step)
        else:
            self._place_map(kernel)
        outputs = [view.value for view in kernel.stored] + [new for _, new in _versions(kernel)]
        held = [self._buffers[x] for x in outputs if not self._is_spent(x, position)]
        values = dict.fromkeys([*_values_read(kernel), *outputs])
        for value in values:
            buffer = self._buffers.get(value)
            if buffer and self._is_spent(value, position) and buffer not in held:
                held.append(buffer)
                if buffer.origin is None or self._movable:
                    self._free.append(buffer)
                    self._resting[buffer] = self._clock + self._rest(kernel, buffer)

    def _rest(self, kernel: Kernel, buffer: Buffer) -> int:
        """For how many kernels a buffer that this one has freed is left alone."""
        if self._limits.thrifty or kernel.is_map:
            return 0
        tiny = buffer.nbytes <= max(self._largest // 64, _TINY)
        return _LONG_REST if tiny else int(buffer.nbytes < _WORTH_REPLACING)

    def _place_call(self, kernel: Kernel, call: LaunchStep) -> None:
        targets = {}
        for old, new in call.results.items():
            if not self._is_spent(old, kernel.position):
                self._fork(old, new)
            targets[old] = self._buffers.setdefault(new, self.buffer_of(old))
        operands = [
            Region(targets.get(x.value) or self.buffer_of(x.value), *x[1:])
            if type(x) is View
            else x
            for x in call.operands[: -1 if call.launcher.fused_cost else None]
        ]
        fused = None
        if call.launcher.fused_cost:
            fused = expression_of(kernel, call.operands[-1:], self._region)
        self.tasks.append(LaunchTask(call.launcher, operands, fused))

    def _place_map(self, kernel: Kernel) -> None:
        write = kernel.step if isinstance(kernel.step, Write) else None
        roots, targets, afterwards = list(kernel.stored), list[Region](), list[MapTask]()
        if write:
            roots.append(write.source)
            target, afterwards = self._prepare_write(kernel, write)
        expression = expression_of(kernel, roots, self._region)
        for value in (view.value for view in kernel.stored):
            self._buffers[value] = self._replaced(kernel, value, targets) or self._take(value)
            targets.append(self._region(value.whole))
        read = [view.value for view in kernel.loaded]
        spent = [self._buffers[x] for x in read if self._is_spent(x, kernel.position)]
        self.tasks.append(MapTask(expression, targets + ([target] if write else []), spent))
        self.tasks += afterwards
        self._free += [task.expression.sources[0].region.buffer for task in afterwards]

    def _replaced(self, kernel: Kernel, value: Value, taken: list[Region]) -> Buffer | None:
        """The buffer of a dying input that only the thread which overwrites an element reads."""
        if value.nbytes < _WORTH_REPLACING and not value.written:
            return None
        for view in kernel.loaded:
            old, buffer = view.value, self.buffer_of(view.value)
            if (
                old.nbytes == buffer.nbytes == value.nbytes
                and old.overwritten != kernel.position
                and self._is_spent(old, kernel.position)
                and (self._movable or buffer.origin is None)
                and all(buffer is not region.buffer for region in taken)
                and not _reads_what_it_overwrites(kernel, value.whole._replace(value=old))
            ):
                self._alternates.pop(buffer, None)
                return buffer
        return None

    def _prepare_write(self, kernel: Kernel, write: Write) -> tuple[Region, list[MapTask]]:
        """Where the kernel writes, and the copy from there to the array if that is elsewhere."""
        new, target, _ = write
        old = target.value
        clash = _reads_what_it_overwrites(kernel, target)
        covers_much = 2 * target.layout.size * target.dtype.itemsize >= old.nbytes
        if not self._is_spent(old, kernel.position) or (clash and covers_much and self._movable):
            self._fork(old, new, target)
            clash = False
        region = Region(self._buffers.setdefault(new, self.buffer_of(old)), *target[1:])
        if not clash:
            return region, []
        layout = contiguous(target.layout.shape)
        spare = self._take(Value(layout.size * target.dtype.itemsize, -1))
        detour = Region(spare, target.dtype, layout, 0)
        return detour, [MapTask(Expression.loading(detour), [region])]

    def _fork(self, old: Value, new: Value, skipped: View | None = None) -> None:
        """Give two versions a buffer each. The `skipped` part is about to be overwritten."""
        source = self.buffer_of(old)
        if not self._movable and old not in self._pinned:
            self._buffers[new], self._buffers[old] = source, self._take(old)
            self._copy(source, self._buffers[old], old.nbytes, None)
            return
        # A stencil goes to and fro between two buffers, which differ only where it writes.
        alternate = next(
            (x for x in self._free if _differs_within(self._alternates.get(x), skipped)), None
        )
        if alternate:
            self._free.remove(alternate)
            del self._alternates[alternate]
            self._buffers[new] = alternate
        else:
            self._buffers[new] = self._take(new)
            self._copy(source, self._buffers[new], old.nbytes, skipped)
        if skipped:
            self._alternates[source] = new, skipped

    def _copy(self, source: Buffer, target: Buffer, nbytes: int, skipped: View | None) -> None:
        dtype = UINT8 if nbytes % 4 else UINT32
        parts: list[tuple[Layout, int]] = [(contiguous((nbytes // dtype.itemsize,)), 0)]
        if skipped and nbytes >= _WORTH_SPARING and not nbytes % skipped.dtype.itemsize:
            size = nbytes // skipped.dtype.itemsize
            around = gaps(skipped.layout, skipped.offset, size)
            if around is not None and 2 * skipped.layout.size >= size:
                dtype, parts = skipped.dtype, around
        for part in parts:
            read, written = (Region(buffer, dtype, *part) for buffer in (source, target))
            self.tasks.append(MapTask(Expression.loading(read), [written]))


def expression_of(
    kernel: Kernel, roots: list[View], region: Callable[[View], Region]
) -> Expression:
    """What a kernel computes, with a result for each root. `region` says where a view is stored."""
    sources: list[Source] = []
    scalars: list[tuple[Any, Any]] = []
    operations: list[Operation] = []
    names: dict[View, str] = {}

    def source(kind: Any, place: Region) -> str:
        sources.append(Source(f"in{len(sources)}", kind, place))
        return sources[-1].name

    def name(view: View) -> str:
        if view not in names:
            names[view] = source("load", region(view))
        return names[view]

    for view in sorted(kernel.computed, key=lambda view: view.value.position):
        signature, operands = view.value.signature, []
        assert signature is not None
        if signature is POSITION:
            names[view] = source("index", Region(_NO_BUFFER, INT64, view.layout, view.offset))
            continue
        for x, dtype in zip(kernel.computed[view], signature.inputs):
            if type(x) is not View:
                operands.append(f"s{len(scalars)}")
                scalars.append((dtype, x))
            elif signature.op is GATHER and not operands:
                operands.append(source("table", region(x)))
            else:
                operands.append(name(x))
        names[view] = f"v{len(operations)}"
        operations.append(Operation(signature, tuple(operands)))
    results = tuple(map(name, roots))
    return Expression(sources, scalars, tuple(operations), results, kernel.cost, kernel.code_size)


def _tables(kernel: Kernel) -> Iterator[View]:
    for view, operands in kernel.computed.items():
        if view.value.signature.op is GATHER:  # type: ignore[union-attr]
            yield operands[0]


def _values_read(kernel: Kernel) -> Iterator[Value]:
    step = kernel.step
    yield from (view.value for view in (*kernel.loaded, *_tables(kernel)))
    if isinstance(step, Write):
        yield step.target.value
    elif isinstance(step, LaunchStep):
        unfused = step.operands[: -1 if step.launcher.fused_cost else None]
        yield from (x.value for x in unfused if type(x) is View)


def _versions(kernel: Kernel) -> list[tuple[Value, Value]]:
    """Each value that the kernel writes in place, and what it becomes."""
    step = kernel.step
    if isinstance(step, Write):
        return [(step.target.value, step.result)]
    return list(step.results.items()) if isinstance(step, LaunchStep) else []


def _differs_within(alternate: tuple[Value, View] | None, write: View | None) -> bool:
    """Whether a buffer differs from the value that `write` is a part of only in that part."""
    if alternate is None or write is None or alternate[0] is not write.value:
        return False
    part = alternate[1]
    return (
        part.dtype is write.dtype
        and same(part.layout, write.layout)
        and part.offset == write.offset
    )


def _reads_what_it_overwrites(kernel: Kernel, target: View) -> bool:
    """Whether one thread might read an element that another one writes."""
    tables = list(_tables(kernel))
    for view in (*kernel.loaded, *tables):
        if view.value is not target.value:
            continue
        if view.dtype.itemsize != target.dtype.itemsize:
            return True
        distance = view.offset - target.offset
        in_step = (
            view not in tables and view.layout.strides == target.layout.strides and not distance
        )
        if not in_step and may_overlap(target.layout, view.layout, distance):
            return True
    return False
