"""Turn a write to a box of a new array into an elementwise choice, so that it can be fused.

After `d = zeros_like(u); d[1:-1] = u[2:] - u[:-2]`, `d` is `where(inside, u[2:] - u[:-2], 0)` with
both slices stretched over the whole of it. Those then reach past the ends of `u`, which is safe:
a kernel's loads stay within their buffers, and the choice discards what they give there.
"""

from __future__ import annotations

import collections
import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from .._core import ops
from .._core.dtypes import BOOL, INT64
from .._core.layout import Layout, contiguous, strided
from .._core.operation import COPY, GATHER, POSITION, WHERE, Signature
from .graph import LaunchStep, Step, Value, View, Write, seen_through
from .symbols import Symbol

_FROM = ops.GREATER_EQUAL.typed((INT64, INT64), BOOL)
_BEFORE = ops.LESS.typed((INT64, INT64), BOOL)
_BOTH = ops.LOGICAL_AND.typed((BOOL, BOOL), BOOL)
_MAX_WRITES = 8
# An edge is computed for the whole array only if that takes less time than a launch, in additions.
_EDGE_WORK = 1 << 23
LARGEST_BYTES = 1 << 30
"""In a larger array, a kernel could not tell a position before the start from one near the end."""


class _Box(NamedTuple):
    """The part of a row-major `layout` that a view names."""

    layout: Layout
    starts: list[int]
    stops: list[int]
    axes: dict[int, int]
    """For each axis of the view that is longer than one, that of the array."""

    def stretched(self, view: View) -> View:
        """A view with the shape of the box, continued over the whole array."""
        strides = [0] * len(self.starts)
        for own, axis in self.axes.items():
            strides[axis] = view.layout.strides[own]
        offset = view.offset - sum([n * stride for n, stride in zip(self.starts, strides)])
        return View(view.value, view.dtype, strided(self.layout.shape, tuple(strides)), offset)


def _box_of(view: View) -> _Box | None:
    layout, position = view.value.layout, view.offset
    starts: list[int] = []
    for n in reversed(layout.shape):
        position, start = divmod(position, n)
        starts.insert(0, start)
    by_stride = {x: axis for axis, x in enumerate(layout.strides) if layout.shape[axis] > 1}
    box = _Box(layout, starts, [start + 1 for start in starts], {})
    for own, (n, stride) in enumerate(zip(view.layout.shape, view.layout.strides)):
        if n > 1:
            if (axis := by_stride.pop(stride, None)) is None or starts[axis] + n > layout.shape[
                axis
            ]:
                return None
            box.axes[own], box.stops[axis] = axis, starts[axis] + n
    return box


def _views(step: Step) -> list[View]:
    if type(step) is Write:
        return [step.target, step.source]
    return [x for x in step.operands if type(x) is View]  # type: ignore[union-attr]


class _Patcher:
    def __init__(self, steps: Sequence[Step], needed: Collection[Value], costs: Any) -> None:
        self._costs = costs
        self._uses = collections.Counter([x.value for step in steps for x in _views(step)])
        self._uses.update(needed)
        self._writes: dict[Value, int] = {}
        # These index memory or may not end, so they must see only their own elements.
        self._delicate: set[Value] = set()

    def replaced(self, step: Step) -> Iterator[Step]:
        made: Sequence[Step] = self._patch(step) if type(step) is Write else []
        for each in made or [step]:
            if type(each) is Value and each.signature:
                op = each.signature.op
                inherits = any(x.value in self._delicate for x in _views(each))
                if inherits or op is GATHER or op.loops or op.source or op.random:
                    self._delicate.add(each)
            yield each

    def _patch(self, write: Write) -> list[Value]:
        result, target, source = write
        old, count = target.value, self._writes.get(target.value, 0)
        if (
            not (count or self._is_new(old))
            or target.dtype is not old.dtype
            or count >= _MAX_WRITES
        ):
            return []
        if source.value in self._delicate or (box := _box_of(target)) is None:
            return []
        own = self._computed_for(source)
        loads = [x for operands in own.values() for x in operands if type(x) is View] or [source]
        # A stencil in place is better served by going to and fro between two buffers.
        if any(x.value is old and x != target for x in loads):
            return []
        cost = len(loads) + sum([self._costs[x.signature] for x in own])
        is_edge = 2 * target.layout.size < old.layout.size
        if is_edge and not (count and old.layout.size * (cost + 4) <= _EDGE_WORK):
            return []

        def stretched(x: Any) -> Any:
            if type(x) is not View:
                return x
            if x.value in own or x.value is old:
                return View(x.value, x.dtype, old.layout, 0)
            return box.stretched(x)

        for value, operands in own.items():
            value.define(value.signature, list(map(stretched, operands)), old.layout)  # type: ignore[arg-type]
        tests = self._inside(box)
        self._uses.update([tests[-1], *[x.value for test in tests for x in _views(test)]])
        choice = WHERE.typed((BOOL, old.dtype, old.dtype), old.dtype)
        result.define(choice, [tests[-1].whole, stretched(source), old.whole], old.layout)
        result.written, self._writes[result] = old.written, count + 1
        return [*tests, result]

    def _is_new(self, value: Value) -> bool:
        """Whether it is a fill or a copy. An array that is being updated is best left in place."""
        if value.signature is None or value.signature.op is not COPY:
            return False
        (source,) = value.operands
        return (
            type(source) is not View or not source.value.signature or self._uses[source.value] > 1
        )

    def _computed_for(self, source: View) -> dict[Value, list[Any]]:
        """The values that serve only this view, element for element, with their operands as it
        sees them."""
        own: dict[Value, list[Any]] = {}
        seen: dict[Value, list[View]] = {}
        waiting: list[tuple[int, int, Value]] = []

        def reach(view: View) -> None:
            value = view.value
            if value not in seen and value.signature not in (None, POSITION):
                heapq.heappush(waiting, (-value.position, len(seen), value))
            seen.setdefault(value, []).append(view)

        reach(source)
        while waiting:
            views = seen[value := heapq.heappop(waiting)[-1]]
            is_own = len(views) == self._uses[value] and len(set(views)) == 1
            is_own = is_own and not value.written and views[0].layout.size <= value.layout.size
            if is_own and (operands := seen_through(views[0])) is not None:
                own[value] = operands
                for x in operands:
                    if type(x) is View:
                        reach(x)
        return own

    def _inside(self, box: _Box) -> list[Value]:
        """Values of which the last is true within the box."""
        shape = box.layout.shape
        made = [_value(POSITION, [], contiguous((max(shape, default=1),)))]
        inside = None
        for axis, (start, stop, n) in enumerate(zip(box.starts, box.stops, shape)):
            along = strided(shape, tuple([int(each == axis) for each in range(len(shape))]))
            for test, limit in [(_FROM, start)] * (start > 0) + [(_BEFORE, stop)] * (stop < n):
                made.append(_value(test, [View(made[0], INT64, along, 0), limit], box.layout))
                if inside:
                    made.append(_value(_BOTH, [inside.whole, made[-1].whole], box.layout))
                inside = made[-1]
        if inside is None:
            made.append(_value(_FROM, [0, 0], box.layout))
        return made


def _value(signature: Signature, operands: list[Any], layout: Layout) -> Value:
    value = Value(0, -1)
    value.define(signature, operands, layout)
    return value


def patched(
    steps: list[Step], needed: Collection[Value], costs: Any, most_bytes: int
) -> list[Step]:
    """The steps, with each write that suits as elementwise values. Their values change in place."""
    if not any(type(step) is Write and step.target.value.signature for step in steps):
        return steps
    views = [x for step in steps for x in _views(step)]
    numbers = [n for x in views for n in (x.offset, *x.layout.shape, *x.layout.strides)]
    sizes = [x.value.nbytes for x in views]
    if Symbol in map(type, numbers + sizes) or max(sizes) > min(most_bytes, LARGEST_BYTES):
        return steps
    patcher = _Patcher(steps, needed, costs)
    steps = [each for step in steps for each in patcher.replaced(step)]
    for x in views:
        x.value.overwritten = math.inf
    for position, step in enumerate(steps):
        if type(step) is Value:
            step.position = position
            step.measure(costs)
            continue
        versions = step.results if type(step) is LaunchStep else {step.target.value: step.result}  # type: ignore[union-attr]
        for old, new in versions.items():
            old.overwritten = new.position = position
    return steps
