"""Time one row on each library, and check that the results agree."""

from __future__ import annotations

import functools
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .libraries import COMPILERS, OURS, NumPy
from .rows import Measured, Row

_BATCH_SECONDS = 0.01
_BATCHES = 5
_WARM_UP_SECONDS = 0.3
_SETTLING_CALLS = 6
_SAMPLE = 50_000


def arrays_in(result: Any) -> list[Any]:
    if isinstance(result, tuple):
        return list(result)
    return [] if isinstance(result, float) else [result]


def _time(library: NumPy, call: Callable[[], Any], count: int) -> float:
    force, start = library.force, time.perf_counter()
    for _ in range(count):
        results = arrays_in(call())
        force(results)
    library.wait(results)
    return (time.perf_counter() - start) / count


def seconds_for(library: NumPy, call: Callable[[], Any]) -> float:
    """The median of several batches of calls. A slow row gets fewer."""
    once = _time(library, call, 1)
    if once > 0.25:
        return once
    count = max(round(_BATCH_SECONDS / once), 1)
    if count > 1:  # that estimate is mostly the wait, and the next may include an allocation
        count = max(round(_BATCH_SECONDS / min(_time(library, call, count) for _ in range(2))), 1)
    batches = _BATCHES if once < 0.05 else 3
    return statistics.median(_time(library, call, count) for _ in range(batches))


@functools.cache
def _ones(library: NumPy) -> Any:
    return library.put(np.ones(1 << 24, "float32"))


def warm_up(library: NumPy) -> None:
    """Keep the card busy before a timing. An H100 idles at a sixth of its clock, and takes a
    quarter of a second of work to leave that."""
    end = time.perf_counter() + _WARM_UP_SECONDS
    while library.name != "numpy" and time.perf_counter() < end:
        _time(library, lambda: _ones(library) + _ones(library), 10)


def _settle(ours: NumPy, call: Callable[[], Any]) -> None:
    """A later call may compile kernels that the first did not, and would pass for a slow row."""
    for call_number in range(_SETTLING_CALLS):
        with ours.xp.profile() as recorded:
            _time(ours, call, 1)
        # What the first calls find out about their inputs may change the later ones.
        if call_number >= 2 and all(event.kind != "compile" for event in recorded.events):
            return


def _sample(library: NumPy, row: Row, result: Any) -> list[np.ndarray]:
    """Evenly spaced values of each array in a result."""
    if isinstance(result, (float, np.ndarray)) and library.name != "numpy":
        library = NumPy()
    digest = row.digest(result)
    flats = [library.xp.reshape(x, (-1,)) for x in arrays_in(digest) or [digest]]
    return [library.get(flat[:: flat.shape[0] // _SAMPLE | 1]) for flat in flats]


def _call(library: NumPy, row: Row, inputs: Sequence[np.ndarray]) -> Callable[[], Any]:
    if row.transfer == "up":
        return lambda: library.put(inputs[0])
    arrays = [library.put(array) for array in inputs]
    if row.transfer == "down":
        return lambda: float(library.get(arrays[0])[-1])
    return functools.partial(library.compile(functools.partial(row.run, library.xp)), *arrays)


def first_call_seconds(row: Row, library: NumPy) -> float:
    call = _call(library, row, row.inputs())
    library.wait([])
    return _time(library, call, 1)


def _measure_on(
    library: NumPy, row: Row, inputs: Sequence[np.ndarray], profile: bool
) -> tuple[dict[str, Any], Any]:
    call = _call(library, row, inputs)
    result = call()
    library.force(arrays_in(result))
    sample = _sample(library, row, result)
    del result
    if library.name == OURS:
        _settle(library, call)
    warm_up(library)
    figures = {"seconds": seconds_for(library, call)}
    if profile and library.name == OURS:
        with library.xp.profile() as recorded:
            _time(library, call, 1)
        figures["profile"] = recorded.table()
    if row.memory or library.name == OURS:
        with library.watch_memory() as peak:
            _time(library, call, 1)
            figures["peak_bytes"] = peak() + sum(array.nbytes for array in inputs)
    return figures, sample


def growth(measured: Measured, tenth: Row, ours: NumPy) -> dict[str, float]:
    """How many times our time and memory for a row are those for a tenth of its data."""
    large, (small, _) = measured["figures"][OURS], _measure_on(ours, tenth, tenth.inputs(), False)
    return {figure: large[figure] / small[figure] for figure in ("seconds", "peak_bytes")}


def agree(first: list[np.ndarray], second: list[np.ndarray], tolerance: float) -> bool:
    return len(first) == len(second) and all(
        a.shape == b.shape
        and np.allclose(a, b, 0, tolerance * np.abs(b[np.isfinite(b)]).max(initial=0))
        for a, b in zip(first, second)
    )


def measure(row: Row, libraries: Sequence[NumPy], profile: bool = False) -> Measured:
    """The row's figures by library. Ours are "wrong" unless another library's result agrees."""
    inputs = row.inputs()
    chosen = [each for each in libraries if row.compiled or each.name not in COMPILERS]
    if row.against is not None:
        chosen = [each for each in chosen if each.name in (OURS, *row.against)]
    if row.with_numpy or all(each.name == OURS for each in chosen):
        chosen = [each for each in chosen if each.name == OURS] + [NumPy()]
    figures, samples = {}, {}
    for library in chosen:
        try:
            outcome = _measure_on(library, row, inputs, profile)
            figures[library.name], samples[library.name] = outcome
        except Exception as error:  # a peer may lack a feature, and the other rows still count
            figures[library.name] = {"error": f"{type(error).__name__}: {error}"[:300]}
    ours = samples.pop(OURS, None)
    if row.judge in samples:
        samples = {row.judge: samples[row.judge]}
    if ours is not None and not any(
        agree(ours, other, row.tolerance) for other in samples.values()
    ):
        figures[OURS] = {"error": "wrong result"}
    about = {key: getattr(row, key) for key in ("group", "name", "nbytes", "flops")}
    return {**about, "figures": figures}
