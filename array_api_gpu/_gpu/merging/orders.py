"""Prepare reductions of one array to share a pass.

The order of a reduction depends on the width of its dtype, so a count in int64 and a sum in float32
would take a pass each. One whose order cannot change its result therefore takes a neighbour's. Each
also gets its own buffers for its chunks' states, since tasks that reuse a buffer cannot be joined.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..._core.layout import contiguous
from ..._schedule.tasks import Buffer, LaunchTask, Region, Task
from ..hardware import Hardware
from ..launch import Launch
from ..reduce.order import Order, order_of
from ..reduce.plan import ReductionStage
from .loops import FusedLoop, is_same, share_their_reads

# A reduction looks at this many others on either side.
_REACH = 8
# The new buffers of a schedule stay below this, and below two bytes for each term.
_MAX_BYTES = 1 << 24


def with_shared_orders(hardware: Hardware, tasks: Sequence[Task]) -> list[Task]:
    tasks, spent = list(tasks), 0
    loops = {
        place: loop
        for place, task in enumerate(tasks)
        if (stage := _stage_of(task)) and not stage.merging and (loop := FusedLoop.of(task))
    }
    places = list(loops)
    stages = {place: loop.folds[0].stage for place, loop in loops.items()}
    for number, place in enumerate(places):
        stage = stages[place]
        peers = [
            stages[other]
            for other in places[max(number - _REACH, 0) : number + _REACH + 1]
            if other == place
            or (_are_alike(stage, stages[other]) and share_their_reads(loops[place], loops[other]))
        ]
        if len(peers) == 1:
            continue
        order = stage.order
        if stage.is_exact:
            # Sums of floats cannot give way, so they lead. Otherwise the first reduction does.
            orders = [x.order for x in sorted(peers, key=lambda x: x.is_exact)]
            order = next((x for x in orders if x.width * x.depth <= stage.max_lanes), order)
        if order.chunks > 1:
            room = min(_MAX_BYTES, 2 * math.prod(stage.shape), hardware.unpaged_bytes) - spent
            spent += _move_states(tasks, place, order, room)
        elif stage.order.chunks == 1 and order != stage.order:
            tasks[place] = _changed(tasks[place], stage._replace(order=order))
        stages[place] = _stage_of(tasks[place]) or stage
    return tasks


def _stage_of(task: Task) -> ReductionStage | None:
    spec = task.launcher.spec if type(task) is LaunchTask else None
    return spec if type(spec) is ReductionStage else None


def _are_alike(a: ReductionStage, b: ReductionStage) -> bool:
    return (a.order.kept, a.order.reduced, a.shape) == (b.order.kept, b.order.reduced, b.shape)


def _move_states(tasks: list[Task], place: int, order: Order, room: int) -> int:
    """Give a first pass this order and new buffers, and return the bytes that those take.

    Nothing changes unless the next task merges its chunks and finishes the reduction.
    """
    first, second = tasks[place], tasks[min(place + 1, len(tasks) - 1)]
    stage, merging = _stage_of(first), _stage_of(second)
    if not (stage and merging and merging.merging and stage.order.chunks > 1):
        return 0
    assert type(first) is LaunchTask and type(second) is LaunchTask
    count = len(stage.outputs)
    old = first.operands[-count:]
    layout = contiguous((*merging.shape[:-1], order.chunks))
    last = order_of(layout, (len(layout.shape) - 1,), positional=False, max_lanes=1)
    sizes = [layout.size * x.dtype.itemsize for x in old]
    is_last = all(map(is_same, old, second.operands)) and last.chunks == merging.order.chunks == 1
    if not is_last or sum(sizes) > room:
        return 0
    states = [Region(Buffer(size), x.dtype, layout, 0) for x, size in zip(old, sizes)]
    first = first._replace(operands=[*first.operands[:-count], *states])
    second = second._replace(operands=[*states, *second.operands[count:]])
    tasks[place] = _changed(first, stage._replace(order=order))
    tasks[place + 1] = _changed(second, merging._replace(shape=layout.shape, order=last))
    return sum(sizes)


def _changed(task: Task, stage: ReductionStage) -> LaunchTask:
    assert type(task) is LaunchTask
    old = task.launcher
    launcher = Launch(stage, old.ports, old.words, old.fused_cost, old.takes_epilogue)
    return task._replace(launcher=launcher)
