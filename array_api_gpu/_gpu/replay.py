"""Run a loop by sending the launches of one turn again and again, without a window."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from .._core.control_flow import Loop, While, with_own_carries
from .._core.dtypes import INT64, UINT32, DType
from .._core.layout import Shape
from .._core.operation import Signature
from .._core.primitives import Type
from .._core.program import Parameter, span_of
from .._core.storage import Storage
from .._core.tensor import Tensor
from .._runtime import recording
from .._runtime.memory import Allocation
from .._runtime.native import Command, Indirect, grid_of
from .._runtime.runtime import Runtime
from .._schedule.cache import Variants
from .._schedule.fusion import Limits
from .._schedule.graph import Graph
from .._schedule.scheduler import Schedule
from .._schedule.tasks import MapTask
from .._schedule.turns import schedule_many_turns, schedule_turn, schedule_writes
from .builder import GpuPlan, Sized
from .compiler import Compiler
from .expression import work_per_element
from .gate import START, plan_gated
from .hardware import Hardware
from .tables import Tables

_Kept = TypeVar("_Kept")

_MAX_PLANS, _MAX_ROW_PLANS, _MAX_KNOWN_TURNS = 256, 16, 2048
# One launch takes at most so many turns, and a thread does at most so many additions in it.
_MAX_TURNS, _MAX_ADDITIONS = 4096, 1 << 19
# Between two looks at a `While`, there are at least so many turns and at most so many launches.
_FEWEST_GATED, _MOST_GATED_LAUNCHES = 8, 1024


class _Device(Protocol):
    """What a replay needs of the GPU back end."""

    runtime: Runtime
    hardware: Hardware
    compiler: Compiler
    limits: Limits
    tables: Tables
    loop_plans: dict[Hashable, Any]
    windows_planned: int

    def new_graph(self) -> Graph: ...
    def plan(self, schedule: Schedule) -> tuple[GpuPlan, Any]: ...
    def table_for(self, key: tuple[Any, ...]) -> Allocation: ...
    def commands_on(
        self, sized: Sized, allocations: list[Allocation], scalars: Sequence[Any]
    ) -> list[Command]: ...
    def timed(self, commands: list[Any], sized: Sized) -> list[Command]: ...
    def store(self, storages: Sequence[Storage]) -> None: ...
    def prepare_input(self, storage: Storage) -> None: ...
    def allocate(self, shape: Shape, dtype: DType) -> Tensor: ...
    def write(self, target: Tensor, data: np.ndarray) -> None: ...
    def read_status(self, status: Tensor) -> np.ndarray: ...


class _TurnPlan:
    """What is kept of a loop from one run to the next."""

    def __init__(self, gpu: _Device, schedule: Schedule, turns_at_once: int = 1) -> None:
        plan, sizes = _plan(gpu, schedule)
        self.sized, self.turns_at_once = plan.sized(sizes), turns_at_once

    def for_turn(self, gpu: _Device, scalars: Sequence[Any]) -> Sized:
        return self.sized


class _RowPlans:
    """The plans of a loop that indexes by its turn, in which the rows' offsets are parameters."""

    turns_at_once = 1

    def __init__(self, loop: Loop, types: list[Type]) -> None:
        self._loop, self._types = loop, types
        self._are_integers = [dtype.kind in "ib" for dtype in (*loop.body.scalars, INT64)]
        self._variants: Variants | None = None
        self._known: dict[tuple[int, ...], Sized] = {}
        self._for_all: Sized | None = None

    def for_turn(self, gpu: _Device, scalars: Sequence[Any]) -> Sized:
        if self._for_all:
            return self._for_all
        numbers = tuple(itertools.compress(scalars, self._are_integers))
        if (sized := self._known.get(numbers)) is None:
            self._variants = self._variants or Variants(numbers)
            sized = self._variants.get(numbers, functools.partial(self._plan, gpu))
            if len(self._known) < _MAX_KNOWN_TURNS:
                self._known[numbers] = sized
        return sized

    def _plan(self, gpu: _Device, numbers: Sequence[Any]) -> tuple[GpuPlan, Any]:
        assert self._variants is not None
        rest = iter(numbers)
        scalars = [next(rest) if is_integer else None for is_integer in self._are_integers]
        # Where the turns need too many plans, one with gathers serves them all.
        given = scalars if self._variants.planned <= _MAX_ROW_PLANS else None
        schedule, varies = schedule_turn(
            gpu.new_graph(), self._loop, self._types, gpu.limits, given
        )
        plan, sizes = _plan(gpu, schedule)
        if not varies:
            self._for_all = plan.sized(sizes)
        return plan, sizes


def _plan(gpu: _Device, schedule: Schedule) -> tuple[GpuPlan, Any]:
    gpu.windows_planned += 1
    return gpu.plan(schedule)


State = tuple[Allocation, ...]
"""Where each of a loop's arrays is between two turns."""


class _Turns:
    """A turn may leave a carry in another buffer, as a stencil does. The buffers then go round in
    a short cycle, and are chosen once for each state of it."""

    def __init__(self, gpu: _Device, tensors: Sequence[Tensor]) -> None:
        self._gpu = gpu
        self._storages = [x.storage for x in tensors]
        gpu.store(self._storages)
        for storage in self._storages:
            gpu.prepare_input(storage)
        self.first: State = tuple([storage.allocation for storage in self._storages])
        self._owned: dict[Allocation, int] = {}
        self._known: dict[Hashable, tuple[list[Allocation], State]] = {}

    def step(self, sized: Sized, state: State) -> tuple[list[Allocation], State]:
        """The allocation for each of a turn's buffers, and the state after it."""
        plan, owned = sized.plan, self._owned
        if found := self._known.get(key := (plan, state, *sized.sizes)):
            return found
        allocations = [
            *[state[slot] for slot in plan.slots],
            *map(self._gpu.table_for, plan.tables),
        ]
        busy = set(state)
        for nbytes in sized.sizes:
            spare = next((x for x in owned if owned[x] == nbytes and x not in busy), None)
            if spare is None:
                owned[spare := self._gpu.runtime.pool.allocate(nbytes)] = nbytes
            busy.add(spare)
            allocations.append(spare)
        after = list(state)
        for slot, number in plan.results:
            owned.setdefault(state[slot], self._storages[slot].nbytes)
            after[slot] = allocations[number]
        return self._known.setdefault(key, (allocations, tuple(after)))

    def finish(self, state: State) -> None:
        for storage, first, last in zip(self._storages, self.first, state):
            if last is not first:
                storage.allocation = last


def replay(gpu: Any, loop: Loop | While, operands: Sequence[Any]) -> tuple[Tensor, ...]:
    """The caller holds the lock. Only the loop's own copies change, so Ctrl-C loses nothing."""
    if isinstance(loop, While):
        count = len(loop.body.inputs)
        inputs = [_alone(gpu, x) for x in with_own_carries(loop.body, operands[:count])]
        _run_while(gpu, loop, inputs, list(operands[count:]))
        return tuple([inputs[place] for place in loop.body.written])
    stacks, given, turns, scalars = loop.split(operands)
    inputs, stacked = loop.start(gpu, given)
    if turns:
        _run_counted(
            gpu,
            loop,
            [*[_alone(gpu, x) for x in (*stacks, *inputs)], *stacked],
            turns,
            list(scalars),
        )
    return loop.results(inputs, stacked)


def _alone(gpu: _Device, x: Tensor) -> Tensor:
    """`x` at the start of a storage, so that one plan serves wherever a view of it begins."""
    span = span_of(x)
    is_paged = x.storage.nbytes > max(gpu.hardware.unpaged_bytes, span.nbytes)
    return span.copy().view(x.layout, -x.layout.low) if span.offset or is_paged else x


def _planned(
    gpu: _Device, what: Hashable, tensors: Sequence[Tensor], make: Callable[[list[Type]], _Kept]
) -> _Kept:
    types = [Type(x.dtype, x.layout) for x in tensors]
    if (plan := gpu.loop_plans.get(key := (what, *types))) is None:
        if len(gpu.loop_plans) >= _MAX_PLANS:
            gpu.loop_plans.clear()
        plan = gpu.loop_plans[key] = make(types)
    return plan


def _queue(gpu: _Device, commands: list[Command], sized: Sized) -> None:
    stream = gpu.runtime.stream
    stream.commands += gpu.timed(commands, sized) if recording.active else commands
    stream.dispatches += len(commands)
    stream.work += sized.work
    if stream.work >= stream.batch_work:
        stream.submit()


# Loops of a known number of turns


def _plan_counted(gpu: _Device, loop: Loop, types: list[Type]) -> _TurnPlan | _RowPlans:
    # A driver may end an invocation's loops early, so ours must be the only one in its kernel.
    signatures = {x.primitive for x in loop.body.leaves if isinstance(x.primitive, Signature)}
    nests = any(x.op.loops for x in signatures) or (
        gpu.hardware.software and any(map(gpu.compiler.code_sizes.has_loops, signatures))
    )
    schedule = None if nests else schedule_many_turns(gpu.new_graph(), loop, types, gpu.limits)
    if schedule is None:
        return _RowPlans(loop, types)
    (task,) = schedule.tasks
    assert type(task) is MapTask
    expression, size = task.expression, task.targets[0].layout.size
    dtypes = [x.signature.output for x in expression.operations]
    within_watchdog = gpu.hardware.most_work(dtypes) // (size * work_per_element(expression))
    turns = max(min(_MAX_TURNS, _MAX_ADDITIONS // expression.cost, within_watchdog), 1)
    task = task._replace(expression=expression._replace(cost=expression.cost * turns))
    return _TurnPlan(gpu, schedule._replace(tasks=[task]), turns)


def _run_counted(
    gpu: _Device, loop: Loop, tensors: list[Tensor], count: int, scalars: list[Any]
) -> None:
    what = loop.body, loop.stacks, loop.reverse
    plan = _planned(gpu, what, tensors, lambda types: _plan_counted(gpu, loop, types))
    turns, stride, scalars = _Turns(gpu, tensors), plan.turns_at_once, [*scalars, 0, 0]
    state = turns.first
    for done in range(0, count, stride):
        scalars[-2:] = count - 1 - done if loop.reverse else done, min(stride, count - done)
        sized = plan.for_turn(gpu, scalars)
        allocations, state = turns.step(sized, state)
        _queue(gpu, gpu.commands_on(sized, allocations, scalars), sized)
    turns.finish(state)


# Loops that the device ends


class _WhilePlan:
    """What is kept of a `While` from one run to the next."""

    def __init__(self, gpu: _Device, loop: While, types: list[Type]) -> None:
        counts = len(types), len(loop.body.scalars)

        def body(*inputs: Tensor) -> None:
            loop.body.evaluate(inputs[0].backend, [*inputs, *map(Parameter, range(counts[1]))])

        gpu.windows_planned += 1
        plan = functools.partial(plan_gated, gpu.hardware, gpu.compiler)
        turn = schedule_writes(gpu.new_graph(), types, gpu.limits, body)
        self.turn, self.place = plan(turn, *counts)
        self.opening = plan(Schedule([], {}, [], [], []), *counts).sized
        """The gate alone, which precedes the first turn."""
        self.grids = tuple([n for launch in self.turn.launches for n in grid_of(launch[4])])
        self.last_turns = 0
        """How many turns it took the last time, which is the best guess for the next."""

    def counts(self, gpu: _Device) -> Allocation:
        """The gate's constants, which stay on the device like any table."""
        if allocation := gpu.tables.get(key := (_WhilePlan, self.grids)):
            return allocation
        words = np.array([*START, *self.grids], UINT32)
        gpu.write(table := gpu.allocate(words.shape, UINT32), words)
        return gpu.tables.keep(key, table.storage.allocation, words.nbytes)


def _run_while(gpu: _Device, loop: While, tensors: list[Tensor], scalars: list[Any]) -> None:
    """Queue turns ahead, behind a gate, and read how many were taken once for a batch."""
    plan = _planned(gpu, loop.body, tensors, functools.partial(_WhilePlan, gpu, loop))
    sized, size, counts = plan.turn, len(plan.grids), plan.counts(gpu)
    scalars = [*scalars, size, 3 * plan.place]
    own = [gpu.allocate((n,), UINT32) for n in (size, len(START), len(START))]
    gate, first, second = (x.storage.allocation for x in own)
    progress = {first: own[1], second: own[2]}
    turns = _Turns(gpu, tensors)

    @functools.cache
    def gated(state: State) -> tuple[list[Command], State]:
        allocations, (*after, old, new) = turns.step(sized, state)
        commands = gpu.commands_on(sized, allocations, scalars)
        for number, (kernel, group, params, _, work, timer) in enumerate(commands):
            if number != plan.place:
                groups = Indirect(gate.page.buffer, gate.page.start + 12 * number)
                commands[number] = kernel, group, params, groups, work, timer
        return commands, (*after, new, old)

    given = *turns.first, counts, gate, counts, first
    opening = [given[slot] for slot in plan.opening.plan.slots]
    _queue(gpu, gpu.commands_on(plan.opening, opening, scalars), plan.opening)
    most = max(_MOST_GATED_LAUNCHES // len(sized.launches), 1)
    state: State = (*turns.first, counts, gate, first, second)
    done, goes_on = 0, True
    while goes_on:
        expected, states = plan.last_turns - done, [state]
        for _ in range(min(expected if expected > 0 else max(done // 2, _FEWEST_GATED), most)):
            commands, after = gated(states[-1])
            _queue(gpu, commands, sized)
            states.append(after)
        taken, goes_on = gpu.read_status(progress[states[-1][-2]]).tolist()
        ran = (taken - done) % (1 << 32)
        state, done = states[ran], done + ran
    plan.last_turns = done
    turns.finish(state)
