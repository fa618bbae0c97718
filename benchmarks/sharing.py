"""What a shared domain saves. The other libraries have nothing to compare it with."""

from __future__ import annotations

import functools
import statistics
import timeit
from collections.abc import Callable, Iterator, Sequence

import array_api_gpu as xp

from .libraries import OURS
from .rows import Measured, Scale, measured, uniform


def _seconds(call: Callable[[], None], count: int) -> float:
    call()
    return statistics.median(timeit.repeat(call, number=count, repeat=5)) / count


def _round_trip(x: xp.Array, gpu: xp.Device) -> None:
    """From the host to the GPU, through one kernel, and back."""
    result = (x.to_device(gpu) * 2).to_device(x.device)
    assert float(result[-1]) == 2 * float(x[-1])


def _map(x: xp.Array) -> None:
    with x.host_read() as view:
        assert view[-1] == 1


def measurements(scale: Scale, libraries: Sequence[str]) -> Iterator[Measured]:
    shared = xp.Domain(shared=True)
    for name, size in (("4 KB", 1 << 10), ("256 MB", scale.length(1 << 26))):
        for kind, cpu, gpu in (
            ("copying", "cpu", xp.Domain().gpu),
            ("shared", shared.cpu, shared.gpu),
        ):
            trip = functools.partial(_round_trip, xp.asarray(uniform(size), device=cpu), gpu)
            title = f"CPU, GPU, CPU round trip of {name}, {kind}"
            yield measured("sharing", title, {OURS: _seconds(trip, 3)})
    for name, size in (("1 MB", 1 << 18), ("1 GB", 1 << 28)):
        x = xp.ones(scale.length(size), dtype=xp.float32, device=shared.gpu)
        seconds = _seconds(functools.partial(_map, x), 200)
        yield measured("sharing", f"mapping {name}", {OURS: seconds})
