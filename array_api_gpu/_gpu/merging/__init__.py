"""Merge a schedule's tasks into fewer launches.

Fusion has put elementwise work inside the kernels that use it. This joins what is left around
reductions and products. It sees only regions of buffers, and changes no bit of a result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._schedule.tasks import Task
from ..hardware import Hardware
from ..job import Job
from .bundles import Bundle
from .loops import FusedLoop
from .orders import with_shared_orders

# A task moves past at most this many launches to join one.
_REACH = 8


def merged(hardware: Hardware, tasks: Sequence[Task], enabled: bool) -> Iterator[Job]:
    bundles: list[Bundle] = []
    for task in with_shared_orders(hardware, tasks) if enabled else tasks:
        new = Bundle(hardware, task)
        if not (enabled and _joins(new, bundles[: -_REACH - 1 : -1])):
            bundles.append(new)
    for bundle in bundles:
        yield from bundle.jobs()


def _joins(new: Bundle, earlier: Sequence[Bundle]) -> bool:
    loop = new.members[0]
    if type(loop) is FusedLoop and new.open:
        for bundle in earlier:
            if bundle.shares_with(new):
                if bundle.open and bundle.take(loop):
                    return True
                if bundle.must_precede(loop):
                    break
                loop = loop._replace(spent=())  # that bundle now comes later, and may read them
    return False
