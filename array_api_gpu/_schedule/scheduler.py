"""From a program, and what is wanted of it, to tasks on buffers.

This is a pure function. It sees no value of a scalar and no allocation, and its sizes and offsets
may be symbols.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from .._core.primitives import Assign
from .._core.program import Environment, Parameter, Program, apply_equation
from .._core.tensor import Tensor
from .buffers import Placement
from .fusion import LARGE_BYTES, Limits, fuse
from .graph import Graph, Value
from .policy import is_elementwise
from .recipes import Deferred
from .tasks import Buffer, Task

# A recipe has at most this many operations, and unless it is large, at most this cost.
_RECIPE_STEPS, _RECIPE_COST = 48, 24


class Request(NamedTuple):
    """What is wanted of a window's program."""

    live: bytes
    """For each slot, whether its storage is still referenced."""
    demanded: tuple[int, ...] = ()
    """The slots that must end up in memory."""
    lazy: bool = False
    """Whether every other elementwise result should stay a recipe."""
    idle: tuple[int, ...] = ()
    """The slots that are unlikely to be needed."""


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
    """An equation's place in the graph."""

    sources: list[Value]
    made: list[Value]
    """Its results, if they are elementwise."""
    length: int


def schedule(
    graph: Graph, program: Program, request: Request, limits: Limits, shared: Collection[int] = ()
) -> Schedule:
    """The allocations of the `shared` inputs have other owners too, and must not change."""
    variables, calls = _lower(graph, program)
    finals = {s: graph.current[variables[s].storage] for s in sorted(variables) if request.live[s]}
    unchanged = [value for slot, value in finals.items() if value.origin == slot]
    finals = {slot: value for slot, value in finals.items() if value.origin != slot}
    recipes = _Recipes(calls, graph.movable, request.lazy)
    stored = {
        slot: value
        for slot, value in finals.items()
        if slot in request.demanded or not recipes.can_defer(value)
    }
    if request.idle:
        recipes.allow_all()
        idle = {slot: stored[slot] for slot in request.idle if slot in stored}
        for slot in recipes.spared(idle, {*stored.values(), *unchanged}):
            del stored[slot]
    kept, deferred = recipes.defer(
        {slot: value for slot, value in finals.items() if slot not in stored}, set(stored.values())
    )
    lasting = [*stored.values(), *kept, *unchanged]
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


def _lower(graph: Graph, program: Program) -> tuple[Environment, list[_Lowered]]:
    """Call each equation on the graph, which inlines the programs among them."""
    variables = {
        slot: Tensor(graph, graph.given(kind.nbytes, slot), *kind) for slot, kind in program.inputs
    }
    scalars, calls = list(map(Parameter, range(len(program.scalars)))), []
    for equation in program.equations:
        primitive = equation.primitive
        sources = [graph.current[variables[slot].storage] for slot in equation.reads()]
        operands = apply_equation(graph, equation, variables, scalars)
        made = []
        if is_elementwise(primitive):
            made = [graph.current[variables[slot].storage] for slot in equation.makes()]
        elif type(primitive) is Assign and sources[0].dwarfs_inputs and operands[0].size:
            made = [graph.current[operands[0].storage]]
        length = len(primitive.equations) if type(primitive) is Program else 1
        calls.append(_Lowered(sources, made, length))
    return variables, calls


class _Recipes:
    """Chooses the results that stay unstored."""

    def __init__(self, calls: list[_Lowered], movable: bool, lazy: bool) -> None:
        self._calls, self._movable = calls, movable
        self._choose(lazy)

    def allow_all(self) -> None:
        self._choose(True)

    def _choose(self, lazy: bool) -> None:
        self._numbers: dict[Value, int] = {}
        steps: dict[Value, int] = {}
        for number, (sources, made, length) in enumerate(self._calls):
            for value in made:
                if value.signature is None or value.written:
                    continue
                steps[value] = length + sum(steps[x] for x in set(sources) if x in self._numbers)
                cheap = value.cost <= _RECIPE_COST or value.nbytes >= LARGE_BYTES
                # Where the host can address an array, no recipe may take its allocation away.
                allowed = self._movable or all(x in self._numbers for x in sources)
                pays = lazy or (value.dwarfs_inputs and cheap)
                if allowed and pays and steps[value] <= _RECIPE_STEPS:
                    self._numbers[value] = number

    def can_defer(self, value: Value) -> bool:
        return value in self._numbers

    def spared(self, idle: dict[int, Value], lasting: set[Value]) -> list[int]:
        """Those of the `idle` slots whose recipes would hold less memory than they do."""
        idle = {slot: value for slot, value in idle.items() if self.can_defer(value)}
        others = lasting - set(idle.values())
        for slot, value in list(idle.items()):
            sources = self.defer({slot: value}, others)[0]
            # Keeping a version that is overwritten in place would take a copy of it.
            if any(x.overwritten < math.inf for x in sources):
                others.add(idle.pop(slot))
        extra = [x.nbytes for x in self.defer(idle, others)[0] if x not in others]
        return list(idle) if sum(extra) < sum([x.nbytes for x in idle.values()]) else []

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
                self._calls[call].made.index(value),
                tuple(versions[source] for source in self._calls[call].sources),
                slots.get(value),
                value.cost > _RECIPE_COST,
            )
            for value in ordered
        ]
