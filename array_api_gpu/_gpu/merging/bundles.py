"""The tasks that share one launch, and the four ways in which another can join them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core.layout import ceil_div
from ..._schedule.fusion import MAX_CODE
from ..._schedule.tasks import LaunchTask, MapTask, Region, Task
from ..hardware import Hardware
from ..job import Job
from ..launch import Spec
from ..map import is_one_launch, map_job, plan_map
from ..reduce.order import THREADS
from ..reduce.plan import reduction_job, workgroup_bytes
from .epilogues import as_epilogue, epilogue_job
from .loops import Access, FusedLoop, OpaqueLaunch, clashes, joined
from .phases import Rows, can_be_phases

_MAX_MEMBERS = 8
_MAX_BINDINGS = 24


class Bundle:
    """One kernel or loop; loops as phases, if the first reduces; or maps side by side."""

    def __init__(self, hardware: Hardware, task: Task) -> None:
        self._hardware = hardware
        self._keep([FusedLoop.of(task) or OpaqueLaunch(task)])  # type: ignore[arg-type]
        self.open = all(x.nbytes <= hardware.unpaged_bytes for x in self._buffers) and (
            is_one_launch(hardware, task) if isinstance(task, MapTask) else True
        )
        """Whether it may be merged."""

    def _keep(self, members: list[Any]) -> None:
        self.members = members
        self._accesses = [access for member in members for access in member.accesses()]
        self._buffers = {access.region.buffer for access in self._accesses}

    def shares_with(self, other: Bundle) -> bool:
        return not self._buffers.isdisjoint(other._buffers) or (self._merges and other._merges)

    @property
    def _merges(self) -> bool:
        """Whether it is the second pass of a reduction."""
        first = self.members[0]
        return type(first) is FusedLoop and bool(first.folds) and first.folds[0].stage.merging

    def must_precede(self, loop: FusedLoop) -> bool:
        return any(clashes(self._accesses, loop.accesses()))

    def take(self, loop: FusedLoop) -> bool:
        """Add a later loop in the best way that is open."""
        for members in self._ways_to_take(loop):
            if self._has_room_for(members):
                self._keep(members)
                return True
        return False

    def _ways_to_take(self, loop: FusedLoop) -> Iterator[list[Any]]:
        members = self.members
        first = members[0]
        if type(first) is OpaqueLaunch:
            result = _result_of(first.task)
            if (
                result
                and not first.epilogue
                and (epilogue := as_epilogue(loop, result, self._accesses))
            ):
                yield [first._replace(epilogue=epilogue)]
            return
        for place in reversed(range(len(members))):
            if both := joined(members[place], loop):
                changed = [*members[:place], both, *members[place + 1 :]]
                if len(members) == 1 or (first.folds and can_be_phases(changed)):
                    yield changed
            if any(clashes(members[place].accesses(), loop.accesses())):
                break
        if not first.folds:
            written = {x.buffer for member in members for x in member.targets}
            is_piece = not loop.folds and all(x.buffer in written for x in loop.targets)
            if is_piece and not self.must_precede(loop):
                yield [*members, loop]
        elif self.must_precede(loop) and can_be_phases([*members, loop]):
            yield [*members, loop]
        elif len(members) == 1:
            for place, fold in enumerate(folds := first.folds):
                is_open = fold.stage.order.chunks == 1 and not fold.epilogue
                if is_open and (epilogue := as_epilogue(loop, fold.outputs[0], self._accesses)):
                    changed = [
                        *folds[:place],
                        fold._replace(epilogue=epilogue),
                        *folds[place + 1 :],
                    ]
                    yield [first._replace(folds=changed)]

    def _has_room_for(self, members: Sequence[Any]) -> bool:
        hardware = self._hardware
        accesses: list[Access] = [access for member in members for access in member.accesses()]
        loops = [member for member in members if type(member) is FusedLoop]
        states = [workgroup_bytes(x.stage, loop.expression) for loop in loops for x in loop.folds]
        return (
            len(members) <= _MAX_MEMBERS
            and sum([loop.expression.code_size for loop in loops]) <= MAX_CODE
            and len(accesses) <= min(hardware.max_bindings, _MAX_BINDINGS)
            and sum(states) <= hardware.workgroup_bytes
        )

    def jobs(self) -> Iterator[Job]:
        first = self.members[0]
        if type(first) is OpaqueLaunch:
            job, result = Job.of(first.task), _result_of(first.task)
            yield (
                job.with_epilogue("out", epilogue_job(first.epilogue, result))
                if first.epilogue and result
                else job
            )
        elif len(self.members) > 1:
            yield _in_phases(self.members) if first.folds else _side_by_side(self.members)
        elif first.folds:
            yield _job_of(first)
        else:
            yield from plan_map(self._hardware, MapTask(first.expression, first.targets))


def _result_of(task: LaunchTask) -> Region | None:
    launcher = task.launcher
    return task.operands[len(launcher.ports) - 1] if launcher.takes_epilogue else None


def _job_of(loop: FusedLoop, span: int = 0) -> Job:
    if not loop.folds:
        return map_job(MapTask(loop.expression, list(loop.targets)), span=span)
    job = reduction_job(loop.expression, loop.targets, [fold[:2] for fold in loop.folds])
    parts = [
        part.with_epilogue(part.arrays[0][0], epilogue_job(epilogue, outputs[0]))
        if epilogue
        else part
        for part, (_, outputs, epilogue) in zip(job.parts, loop.folds)
    ]
    return job._replace(parts=parts)


def _in_phases(loops: Sequence[FusedLoop]) -> Job:
    rows = Rows.of(loops[0])
    assert rows is not None
    spans = [0 if loop.folds else rows.span(loop) for loop in loops]
    parts = list(map(_job_of, loops, spans))
    params = {
        f"turns{n}": ceil_div(span, dict[str, Any](part.spec.options)["lanes"])
        for n, (part, span) in enumerate(zip(parts, spans))
        if span
    }
    options = {"maps": tuple([not loop.folds for loop in loops])}
    return _whole("phases", rows.groups, parts, params=params, options=options, ordered=True)


def _side_by_side(loops: Sequence[FusedLoop]) -> Job:
    parts = list(map(_job_of, loops))
    starts = [0, *itertools.accumulate([part.spec.groups for part in parts])]
    return _whole("beside", starts.pop(), parts, params={"start": tuple(starts)})


def _whole(template: str, groups: int, parts: list[Job], **settings: Any) -> Job:
    work = sum([part.spec.work or 0 for part in parts])
    nbytes = sum([part.spec.nbytes or 0 for part in parts])
    spec = Spec.of(template, groups, threads=THREADS, work=work, nbytes=nbytes, **settings)
    return Job(spec, parts=parts)
