"""`cupyx.profiler.benchmark`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._api.array_object import Array
from .._api.execution import evaluate
from .._transforms.trees import leaves
from ..cupy.cuda.device import numbered

__all__ = ["benchmark"]


@dataclass(frozen=True, repr=False, eq=False)
class Timings:
    """The seconds of each run: until the call returned, and until each device had finished."""

    name: str
    cpu_times: np.ndarray
    gpu_times: np.ndarray
    devices: tuple[int, ...]

    def to_str(self, show_gpu: bool = False) -> str:
        """One line with the mean, the deviation and the extremes, in microseconds."""
        rows = {"CPU": self.cpu_times}
        if show_gpu:
            rows |= {f"GPU-{n}": times for n, times in zip(self.devices, self.gpu_times)}
        return f"{self.name:<20}:" + "".join(_summary(x, 1e6 * t) for x, t in rows.items())

    def __repr__(self) -> str:
        return self.to_str(show_gpu=True)


def _summary(label: str, t: np.ndarray) -> str:
    return f"    {label}: {t.mean():.3f} us +/- {t.std():.3f} ({t.min():.3f} to {t.max():.3f})"


def benchmark(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: Sequence[int] | None = None,
) -> Timings:
    """Time `func(*args, **kwargs)` up to `n_repeat` times, or for `max_duration` seconds.

    The arrays that it returns are computed. Work whose result it drops is never run.
    """
    if not callable(func):
        raise ValueError(f"benchmark: needs a function, got {type(func).__name__}")
    if not isinstance(args, (tuple, list)):
        raise ValueError(f"benchmark: args must be a tuple, got {type(args).__name__}")
    if n_repeat < 1:
        raise ValueError(f"benchmark: n_repeat must be positive, got {n_repeat}")
    timed = [numbered("benchmark", device) for device in devices or (None,)]

    def run() -> list[float]:
        start = time.perf_counter()
        result = func(*args, **(kwargs or {}))
        evaluate(*[x for x in leaves([result]) if type(x) is Array])
        ends = [time.perf_counter()]
        for device in timed:
            device.synchronize()
            ends.append(time.perf_counter())
        return [end - start for end in ends]

    for _ in range(n_warmup):
        run()
    for device in timed:
        device.synchronize()
    runs, spent = list[list[float]](), 0.0
    while len(runs) < n_repeat and not (runs and spent > max_duration):
        runs.append(run())
        spent += runs[-1][-1]
    times = np.array(runs).T
    name = name or str(getattr(func, "__name__", func))
    return Timings(name, times[0], times[1:], tuple(device.id for device in timed))
