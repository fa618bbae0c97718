"""Threads for calls that release the GIL: copies of memory, and compilations.

`concurrent.futures` would do, but a Ctrl-C inside its Python-level locks can leave them held.
"""

from __future__ import annotations

import _thread
import functools
import os
import queue
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

COUNT = min(os.cpu_count() or 1, 16)

_Result = TypeVar("_Result")

unfinished: set[_thread.LockType] = set()
"""A held lock for each job that is running."""


@functools.cache
def _jobs(process: int) -> queue.SimpleQueue[Any]:
    """Keyed by process, because threads do not survive a fork."""
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for _ in range(COUNT):
        _thread.start_new_thread(_serve, (jobs,))
    return jobs


def _serve(jobs: queue.SimpleQueue[Any]) -> None:
    while True:
        job, outcome, done = jobs.get()
        unfinished.add(done)
        try:
            outcome += job(), None
        except BaseException as error:
            outcome += None, error
        del job, outcome  # or they could keep a device alive after its user has dropped it
        unfinished.discard(done)
        done.release()


def start(job: Callable[[], Any]) -> tuple[list[Any], _thread.LockType]:
    """A list that will hold the job's result and its error, and a lock that is held until then."""
    outcome: list[Any] = []
    done = _thread.allocate_lock()
    done.acquire()
    _jobs(os.getpid()).put((job, outcome, done))
    return outcome, done


def in_parallel(
    jobs: Sequence[Callable[[], _Result]], wait: Callable[[_thread.LockType], None] | None = None
) -> list[_Result]:
    """The results of the jobs. After an interrupt they go on, so each must own what it touches.

    `wait` is given each job's lock first, and may wait for it for a while.
    """
    started = list(map(start, jobs))
    for _, done in started:
        if wait:
            wait(done)
        with done:
            pass
    for (_, error), _ in started:
        if error:
            raise error
    return [result for (result, _), _ in started]
