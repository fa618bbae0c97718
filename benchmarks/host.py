"""Work whose pace the host sets: recording a call, and the first run of a loop."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .libraries import LIBRARIES, OURS, PEERS
from .measure import arrays_in
from .programs import row_sweep, triangular_loop
from .rows import Measured, Scale, centred, measured, uniform

_CALLS = 100


def _recording_seconds(library: Any, by_function: bool) -> float:
    """For one of a chain of operations, which is run outside the timing."""
    x, y, add, times = library.put(uniform(1024)), library.put(uniform(1024)), library.xp.add, []
    for _ in range(50):
        z, start = x, time.perf_counter()
        if by_function:
            for _ in range(_CALLS // 4):
                z = add(add(add(add(z, y), 0.5), x), y)
        else:
            for _ in range(_CALLS // 4):
                z = (z + y) * 0.5 - x + y
        times.append((time.perf_counter() - start) / _CALLS)
        library.force([z])
        library.wait([z])
    return statistics.median(times)


def forced_oscillators(xp: Any, x: Any, v: Any, history: Any) -> Any:
    """A step size and a force that change at every step, and a row of history for each."""
    for step in range(history.shape[0]):
        dt = 0.01 / (1 + 1e-4 * step)
        v = v + dt * (0.1 * (step % 7) - x - 0.2 * v * xp.abs(v))
        x = x + dt * v
        history[step] = x
    return history


def _first_run_seconds(library: Any, program: Callable[..., Any], inputs: Sequence[Any]) -> float:
    """Ours starts on a new device, and leaves out the time in which kernels were compiling."""
    device = library.xp.Domain().gpu if library.name == OURS else None
    arrays = [library.xp.asarray(x, device=device) if device else library.put(x) for x in inputs]
    compiling = _watch_compiler(device._backend.compiler) if device else []
    library.wait(arrays)
    start = time.perf_counter()
    results = arrays_in(program(library.xp, *arrays))
    library.force(results)
    library.xp.synchronize() if device else library.wait(results)
    seconds, end = time.perf_counter() - start, start
    for first, last in sorted(compiling):  # those that overlap count once
        seconds -= max(last - max(first, end), 0)
        end = max(end, last)
    return seconds


def _watch_compiler(compiler: Any) -> list[tuple[float, float]]:
    """Fills with the start and end of each compilation. A profile would slow every launch."""
    build, spans = compiler._build, []

    def timed(*arguments: Any) -> Any:
        start, built = time.perf_counter(), build(*arguments)
        spans.append((start, time.perf_counter()))
        return built

    compiler._build = timed
    return spans


def _unseen_sizes_seconds(library: Any, scale: Scale) -> float:
    """The triangular loop on several sizes, each once, after two others."""
    times = []
    for change in (-30, 40, 0, 7, -13):
        rows, columns = scale.side(1200 + change), scale.side(1400 + change)
        x = library.put(uniform(rows, columns, dtype="float64"))
        library.wait([x])
        start = time.perf_counter()
        result = triangular_loop(library.xp, x)
        library.force([result])
        library.wait([result])
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


def measurements(scale: Scale, names: Sequence[str]) -> Iterator[Measured]:
    libraries = [LIBRARIES[name]() for name in names if name in (OURS, *PEERS)]

    def row(title: str, seconds: Callable[[Any], float]) -> Measured:
        return measured("host", title, {library.name: seconds(library) for library in libraries})

    for title, by_function in (("an operator", False), ("a function", True)):
        yield row(f"the call of {title}", lambda x, f=by_function: _recording_seconds(x, f))
    steps = scale.length(4000)
    loops = {
        "row sweep, 4,000 rows": (row_sweep, (uniform(steps, 1001), uniform(steps, 1001, seed=1))),
        "forced oscillators, 4,000 steps": (
            forced_oscillators,
            (centred(1000), centred(1000, seed=1), uniform(steps, 1000)),
        ),
    }
    for title, loop in loops.items():
        yield row(
            f"first run without compiling: {title}",
            lambda x, loop=loop: min(_first_run_seconds(x, *loop) for _ in range(2)),
        )
    yield row("triangular loop on new sizes", lambda x: _unseen_sizes_seconds(x, scale))
