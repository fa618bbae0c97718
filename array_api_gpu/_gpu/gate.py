"""The launch that ends a `While` on the device, with `kernels/gate.wgsl`.

It is the only launch of a turn that is always dispatched, so it may lie anywhere after the
condition. Where one workgroup computes that, the two are one launch.
"""

from __future__ import annotations

from typing import NamedTuple

from .._core.dtypes import BOOL, UINT32
from .._core.layout import SCALAR, contiguous
from .._core.program import Parameter
from .._schedule.scheduler import Schedule
from .._schedule.tasks import Buffer, Region
from .builder import Builder, Sized
from .compiler import Compiler
from .hardware import Hardware
from .job import Job
from .launch import Mode, Spec
from .merging import merged

START = (1 << 32) - 1, 1
"""The progress before the gate that precedes the first turn. `counts` begins with it."""

_THREADS = 64
_BINDINGS = 5


class GatedTurn(NamedTuple):
    """Its slots are the loop's, then `counts`, `gate`, `before` and `after`. Its scalars are the
    loop's, then `size` and `split`."""

    sized: Sized
    place: int
    """Which of its launches is the gate."""


def plan_gated(
    hardware: Hardware, compiler: Compiler, turn: Schedule, slots: int, scalars: int
) -> GatedTurn:
    """A turn with its gate, for a loop with so many slots and scalars. Slot 0 is the condition."""
    jobs = list(merged(hardware, turn.tasks, turn.mergeable))
    running = turn.results.get(0) or Buffer(BOOL.itemsize, 0)
    end = max([n + 1 for n, job in enumerate(jobs) if _writes(job, running)], default=0)
    start = end - 1 if end and turn.mergeable and _fits(hardware, jobs[end - 1]) else end
    builder = Builder(hardware)
    for job in jobs[:start]:
        builder.add(job)
    place = len(builder.launches)
    for job in (_gate(running, slots, scalars, jobs[start:end]), *jobs[end:]):
        builder.add(job)
    plan, sizes = builder.finish(compiler, turn)
    return GatedTurn(plan.sized(sizes), place)


def _writes(job: Job, buffer: Buffer) -> bool:
    arrays = [array for part in job.walk() for array in part.arrays]
    return any(mode != "read" and x.buffer is buffer for _, mode, x in arrays)


def _fits(hardware: Hardware, job: Job) -> bool:
    buffers = [port.region.buffer for part in job.walk() for port in part.ports()]
    return (
        job.spec.groups == 1
        and len(buffers) + _BINDINGS <= hardware.max_bindings
        and all(x.nbytes <= hardware.unpaged_bytes for x in buffers)
    )


def _gate(running: Buffer, slots: int, scalars: int, parts: list[Job]) -> Job:
    def words(slot: int, offset: int = 0) -> Region:
        # The length of `counts` and `gate` follows from the plan, and reaches the kernel as `size`.
        return Region(Buffer(16, slots + slot), UINT32, contiguous((2,)), offset)

    arrays: list[tuple[str, Mode, Region]] = [
        ("running", "read", Region(running, BOOL, SCALAR, 0)),
        ("counts", "read", words(0, len(START))),
        ("gate", "write", words(1)),
        ("before", "read", words(2)),
        ("after", "write", words(3)),
    ]
    spec = parts[0].spec if parts else Spec.of("gate", 1, threads=_THREADS)
    spec = spec._replace(template="gate", params=(), options=(), lanes=(), stored_as=None)
    varying = [("size", Parameter(scalars)), ("split", Parameter(scalars + 1))]
    return Job(spec, arrays, None, varying, parts)
