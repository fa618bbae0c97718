"""From a window, and which of its results are still referenced, to tasks on buffers.

This is a pure function. It sees no value of a scalar and no allocation, and its sizes and offsets
may be symbols.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._core.layout import Layout, strided
from .._core.primitives import Assign
from .._core.storage import Storage
from .._core.tensor import Tensor, map_tensors
from .._core.type_rules import RULES, Type
from .buffers import Placement
from .fusion import LARGE_BYTES, Limits, fuse
from .graph import Argument, Graph, Value
from .policy import is_elementwise
from .recipes import Deferred
from .tasks import Buffer, Task
from .window import Input, Instruction, Operand

# A recipe has at most this many operations, and unless it is large, at most this cost.
_RECIPE_STEPS, _RECIPE_COST = 48, 24


class Request(NamedTuple):
    """What is wanted of a window."""

    live: bytes
    """For each slot, whether its storage is still referenced."""
    demanded: tuple[int, ...] = ()
    """The slots that must end up in memory."""
    lazy: bool = False
    """Whether every other elementwise result should stay a recipe."""


class Schedule(NamedTuple):
    tasks: list[Task]
    results: dict[int, Buffer]
    """Where each referenced storage ends up, unless it stays as it is or becomes a recipe."""
    kept: list[Buffer]
    """The versions that recipes read."""
    kept_bytes: list[int]
    deferred: list[Deferred]
    mergeable: bool = False


class _Lowered(NamedTuple):
    """An instruction's place in the graph."""

    sources: list[Value]
    made: Value | None
    """Its result, if that is elementwise."""


def schedule(
    graph: Graph,
    entries: Sequence[Instruction | Input],
    numbers: Sequence[int],
    request: Request,
    limits: Limits,
) -> Schedule:
    """`numbers` replaces the entries' sizes and strides in order, and then has the offsets."""
    storages, calls = _lower(graph, entries, numbers)
    finals = {slot: graph.current[x] for slot, x in enumerate(storages) if request.live[slot]}
    unchanged = [value for slot, value in finals.items() if value.origin == slot]
    finals = {slot: value for slot, value in finals.items() if value.origin != slot}
    recipes = _Recipes(calls, graph.movable, request.lazy)
    stored = {
        slot: value
        for slot, value in finals.items()
        if slot in request.demanded or not recipes.can_defer(value)
    }
    kept, deferred = recipes.defer(
        {slot: value for slot, value in finals.items() if slot not in stored}, set(stored.values())
    )
    lasting = [*stored.values(), *kept, *unchanged]
    shared = {slot for slot, entry in _slots(entries) if type(entry) is Input and entry.shared}
    pinned = {x for x in graph.inputs if x.origin in shared or type(x.origin) is not int}
    placement = Placement(
        fuse(graph.steps, lasting, limits), lasting, pinned, limits, graph.movable
    )
    results = {slot: placement.buffer_of(value) for slot, value in stored.items()}
    return Schedule(
        placement.tasks,
        results,
        list(map(placement.buffer_of, kept)),
        [x.nbytes for x in kept],
        deferred,
        limits.mergeable,
    )


def schedule_table(graph: Graph, table: Tensor, limits: Limits) -> Schedule:
    """For a constant that has been built on the graph, as slot 0."""
    value = graph.current[graph.fresh(table, ()).storage]
    placement = Placement(fuse(graph.steps, [value], limits), [value], graph.inputs, limits, True)
    return Schedule(placement.tasks, {0: placement.buffer_of(value)}, [], [], [])


def _slots(entries: Sequence[Instruction | Input]) -> Iterator[tuple[int, Instruction | Input]]:
    slot = 0
    for entry in entries:
        yield slot, entry
        slot += len(entry.results) if isinstance(entry, Instruction) else 1


def _lower(
    graph: Graph, entries: Sequence[Instruction | Input], numbers: Sequence[int]
) -> tuple[list[Storage], list[_Lowered]]:
    """Call each instruction on the graph. Returns the storage for each slot."""
    tensors = sum(type(x) is Operand for e in entries if type(e) is Instruction for x in e.operands)
    sizes, offsets = iter(numbers), iter(numbers[len(numbers) - tensors :])
    arguments = map(Argument, itertools.count())

    def resized(layout: Layout) -> Layout:
        shape, strides = (tuple(itertools.islice(sizes, len(layout.shape))) for _ in range(2))
        return strided(shape, strides)

    def operand(x: Any) -> Any:
        if type(x) is Operand:
            return Tensor(graph, storages[x.slot], x.dtype, resized(x.layout), next(offsets))
        return resized(x) if type(x) is Layout else next(arguments)

    storages: list[Storage] = []
    calls = []
    for entry in entries:
        if isinstance(entry, Input):
            storages.append(graph.given(next(sizes), len(storages)))
            continue
        primitive, operands = entry.primitive, tuple(map(operand, entry.operands))
        sources = [graph.current[x.storage] for x in operands if type(x) is Tensor]
        returned = graph.run(primitive, operands)
        if is_elementwise(primitive):
            results = [returned]
        elif type(primitive) in RULES:
            results = [
                _conforming(returned, RULES[type(primitive)](primitive, *operands), operands)
            ]
        else:
            results = []
            map_tensors(results.append, graph.fresh(returned, operands))
        storages += [x.storage for x in results]
        made = None
        if is_elementwise(primitive):
            made = graph.current[returned.storage]
        elif type(primitive) is Assign and sources[0].dwarfs_inputs and operands[0].size:
            made = graph.current[operands[0].storage]
        calls.append(_Lowered(sources, made if made and made.signature else None))
    return storages, calls


def _conforming(result: Tensor, wanted: Type, operands: Sequence[Any]) -> Tensor:
    """A plan's result in the layout that the type rule has promised."""
    graph: Any = result.backend
    result = graph.fresh(result, operands)
    if result.strides != wanted.layout.strides:
        result, given = graph.empty((result.size,), result.dtype).view(wanted.layout), result
        graph.assign(result, given)
    return result


class _Recipes:
    """Chooses the results that stay unstored."""

    def __init__(self, calls: list[_Lowered], movable: bool, lazy: bool) -> None:
        self._calls = calls
        self._numbers: dict[Value, int] = {}
        steps: dict[Value, int] = {}
        for number, (sources, value) in enumerate(calls):
            if value is None or value.written:
                continue
            steps[value] = 1 + sum(steps[x] for x in set(sources) if x in self._numbers)
            cheap = value.cost <= _RECIPE_COST or value.nbytes >= LARGE_BYTES
            # Where the host can address an array, no recipe may take its allocation away from it.
            allowed = movable or all(x in self._numbers for x in sources)
            if (
                allowed
                and steps[value] <= _RECIPE_STEPS
                and (lazy or (value.dwarfs_inputs and cheap))
            ):
                self._numbers[value] = number

    def can_defer(self, value: Value) -> bool:
        return value in self._numbers

    def defer(
        self, finals: dict[int, Value], stored: set[Value]
    ) -> tuple[list[Value], list[Deferred]]:
        """The values that the recipes for `finals` read, and those recipes."""
        deferred, kept = dict.fromkeys(finals.values()), dict[Value, None]()
        for value in (waiting := list(deferred)):
            for source in self._calls[self._numbers[value]].sources:
                if source not in self._numbers or source in stored:
                    kept[source] = None
                elif source not in deferred:
                    deferred[source] = None
                    waiting.append(source)
        ordered = sorted(deferred, key=self._numbers.__getitem__)
        versions = {value: number for number, value in enumerate([*kept, *ordered])}
        slots = {value: slot for slot, value in finals.items()}
        return list(kept), [
            Deferred(
                call := self._numbers[value],
                0,
                tuple(versions[source] for source in self._calls[call].sources),
                slots.get(value),
            )
            for value in ordered
        ]
