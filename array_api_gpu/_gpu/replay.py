"""Run a loop by sending the launches of one turn again and again, without a window."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import numpy as np

from .._core.control_flow import Loop, While, with_own_carries
from .._core.dtypes import UINT32, DType
from .._core.layout import Shape, ceil_div
from .._core.operation import Signature
from .._core.primitives import Type
from .._core.program import Parameter, span_of
from .._core.storage import Storage
from .._core.tensor import Tensor
from .._runtime import recording
from .._runtime.memory import Allocation
from .._runtime.native import Command, Indirect, grid_of
from .._runtime.runtime import Runtime
from .._schedule.fusion import Limits
from .._schedule.graph import Graph
from .._schedule.scheduler import Schedule
from .._schedule.tasks import MapTask
from .._schedule.turns import schedule_turn, schedule_writes
from .builder import GpuPlan, Sized
from .compiler import Compiler
from .expression import work_per_element
from .hardware import Hardware
from .launch import launch

_MAX_PLANS = 256
# One launch takes at most so many turns, and a thread does at most so many additions in it.
_MAX_TURNS, _MAX_ADDITIONS = 4096, 1 << 19
# Between two looks at a `While`, there are at least so many turns and at most so many launches.
_FEWEST_GATED, _MOST_GATED_LAUNCHES = 8, 1024
_GATE_THREADS = 64


class _Device(Protocol):
    """What a replay needs of the GPU back end."""

    runtime: Runtime
    hardware: Hardware
    compiler: Compiler
    limits: Limits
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
        gpu.windows_planned += 1
        plan, sizes = gpu.plan(schedule)
        self.sized, self.turns_at_once = plan.sized(sizes), turns_at_once
        self.last_turns = 0
        """How many turns a `While` took the last time, which is the best guess for the next."""


State = tuple[Allocation, ...]
"""Where each of a loop's arrays is between two turns."""


class _Turns:
    """A turn may leave a carry in another buffer, as a stencil does. The buffers then go round in
    a short cycle, and the launches for each state of it are made once."""

    def __init__(
        self, gpu: _Device, sized: Sized, tensors: Sequence[Tensor], scalars: list[Any]
    ) -> None:
        self._gpu, self._sized, self._scalars = gpu, sized, scalars
        self._storages = [x.storage for x in tensors]
        gpu.store(self._storages)
        for storage in self._storages:
            gpu.prepare_input(storage)
        self.first: State = tuple([storage.allocation for storage in self._storages])
        self._tables = list(map(gpu.table_for, sized.plan.tables))
        self._owned = {
            self.first[slot]: self._storages[slot].nbytes for slot, _ in sized.plan.results
        }
        self.step = functools.cache(self._step)

    def _step(self, state: State) -> tuple[list[Command], State]:
        """The launches of a turn, and the state after it."""
        plan, owned = self._sized.plan, self._owned
        allocations, busy = [*[state[slot] for slot in plan.slots], *self._tables], set(state)
        for nbytes in self._sized.sizes:
            spare = next((x for x in owned if owned[x] == nbytes and x not in busy), None)
            if spare is None:
                owned[spare := self._gpu.runtime.pool.allocate(nbytes)] = nbytes
            busy.add(spare)
            allocations.append(spare)
        after = list(state)
        for slot, number in plan.results:
            after[slot] = allocations[number]
        return self._gpu.commands_on(self._sized, allocations, self._scalars), tuple(after)

    def finish(self, state: State) -> None:
        for slot, _ in self._sized.plan.results:
            self._storages[slot].allocation = state[slot]
        del self.step  # which is a reference cycle, and would keep the spare buffers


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
    gpu: _Device, what: Hashable, tensors: Sequence[Tensor], make: Callable[[list[Type]], _TurnPlan]
) -> _TurnPlan:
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


def _plan_counted(gpu: _Device, loop: Loop, types: list[Type]) -> _TurnPlan:
    # A driver may end an invocation's loops early, so ours must be the only one in its kernel.
    signatures = {x.primitive for x in loop.body.leaves if isinstance(x.primitive, Signature)}
    nests = any(x.op.loops for x in signatures) or (
        gpu.hardware.software and any(map(gpu.compiler.code_sizes.has_loops, signatures))
    )
    schedule = schedule_turn(gpu.new_graph(), loop, types, gpu.limits, not nests)
    task = schedule.tasks[0] if schedule.tasks else None
    if type(task) is not MapTask or not task.expression.iteration:
        return _TurnPlan(gpu, schedule)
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
    sized, stride, scalars = plan.sized, plan.turns_at_once, [*scalars, 0, 0]
    turns = _Turns(gpu, sized, tensors, scalars)
    # These are the launches whose parameters change from turn to turn.
    varying = [
        (number, fixed, pack)
        for number, (_, _, fixed, pack, *_) in enumerate(sized.launches)
        if pack and pack([*scalars[:-2], 1, 1]) != pack(scalars)
    ]
    state = turns.first
    for done in range(0, count, stride):
        commands, state = turns.step(state)
        if varying:
            commands = commands.copy()
            scalars[-2:] = count - 1 - done if loop.reverse else done, min(stride, count - done)
            for number, fixed, pack in varying:
                kernel, group, _, groups, work, timer = commands[number]
                commands[number] = kernel, group, fixed + pack(scalars), groups, work, timer
        _queue(gpu, commands, sized)
    turns.finish(state)


# Loops that the device ends


def _open_gate(running: Tensor, counts: Tensor, gate: Tensor, progress: Tensor) -> None:
    launch(
        "gate",
        ceil_div(counts.size, _GATE_THREADS),
        threads=_GATE_THREADS,
        reads={"running": running, "counts": counts},
        writes={"gate": gate, "progress": progress},
        params={"size": counts.size},
    )


def _run_while(gpu: _Device, loop: While, tensors: list[Tensor], scalars: list[Any]) -> None:
    """Queue turns ahead, each behind a gate, and read how many were taken once for a batch."""

    def plan_of(work: Callable[..., object]) -> Callable[[list[Type]], _TurnPlan]:
        return lambda types: _TurnPlan(
            gpu, schedule_writes(gpu.new_graph(), types, gpu.limits, work)
        )

    def body(*inputs: Tensor) -> None:
        loop.body.evaluate(inputs[0].backend, [*inputs, *map(Parameter, range(len(scalars)))])

    plan = _planned(gpu, loop.body, tensors, plan_of(body))
    sized = plan.sized
    grids = np.array([grid_of(groups) for *_, groups, _, _ in sized.launches], UINT32).ravel()
    counts, gate, progress = (gpu.allocate((size,), UINT32) for size in (grids.size, grids.size, 2))
    gpu.write(counts, grids)
    gpu.write(progress, np.zeros(2, UINT32))
    own = [counts, gate, progress]
    opening = _planned(gpu, _open_gate, [tensors[0], *own], plan_of(_open_gate)).sized
    turns, page = _Turns(gpu, sized, tensors, scalars), gate.storage.allocation.page

    @functools.cache
    def gated(state: State) -> tuple[list[Command], list[Command], State]:
        given = [state[0], *[x.storage.allocation for x in own]]
        opens = gpu.commands_on(opening, [given[slot] for slot in opening.plan.slots], ())
        commands, after = turns.step(state)
        for number, (kernel, group, params, _, work, timer) in enumerate(commands):
            groups = Indirect(page.buffer, page.start + 12 * number)
            commands[number] = kernel, group, params, groups, work, timer
        return opens, commands, after

    most = max(_MOST_GATED_LAUNCHES // (len(sized.launches) + 1), 1)
    states, done = [turns.first], 0
    while True:
        expected = plan.last_turns + 1 - done
        batch = min(
            expected if expected > 0 and plan.last_turns else max(done // 2, _FEWEST_GATED), most
        )
        for _ in range(batch):
            opens, commands, after = gated(states[-1])
            _queue(gpu, opens, opening)
            _queue(gpu, commands, sized)
            states.append(after)
        ran = (int(gpu.read_status(progress)[0]) - done) % (1 << 32)
        states, done = [states[ran]], done + ran
        if ran < batch:
            break
    plan.last_turns = done
    turns.finish(states[0])
