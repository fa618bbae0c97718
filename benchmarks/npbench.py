"""NPBench's kernels, from a checkout of spcl/npbench, with only their import of NumPy changed."""

from __future__ import annotations

import functools
import importlib
import json
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .libraries import OURS, NumPy
from .measure import warm_up
from .rows import Measured, measured

SECONDS = 2.0
"""A kernel that takes longer gets no time, and so stays out of the mean."""
_FIRST_RUN_SECONDS = 10.0
_RUNS = 3


def _function(path: str, name: str) -> Any:
    names: dict[str, Any] = {}
    exec(compile(Path(path).read_bytes(), path, "exec"), names)
    return names[name]


def _inputs(stem: str, info: dict[str, Any], preset: str) -> list[Any]:
    values = dict(info["parameters"][preset])
    if init := info.get("init"):
        make = _function(f"{stem}.py", init["func_name"])
        made, names = make(*[values[name] for name in init["input_args"]]), init["output_args"]
        values.update(zip(names, made if len(names) > 1 else [made]))
    return [values[name] for name in info["input_args"]]


def _kernel(stem: str, info: dict[str, Any], library: NumPy) -> Any:
    """CuPy gets NPBench's own port to it."""
    port = "cupy" if library.name == "cupy" else "numpy"
    kernel = _function(f"{stem}_{port}.py", info["func_name"])
    if library.name == OURS:
        kernel.__globals__["np"] = importlib.import_module(f"{OURS}.numpy")
    return kernel


def _give_up(*_: Any) -> None:
    raise TimeoutError("too slow")


def _run(
    library: NumPy, kernel: Any, info: dict[str, Any], inputs: list[Any], limit: float
) -> tuple[float, list[Any]]:
    """Its time, and the arrays that it returns or is declared to write."""
    put = np.copy if library.name == "numpy" else library.put
    arguments = [put(x) if isinstance(x, np.ndarray) else x for x in inputs]
    library.wait(arguments)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        start, returned = time.perf_counter(), kernel(*arguments)
        returned = returned if isinstance(returned, tuple) else (returned,)
        library.force(arrays := _arrays([*returned, *arguments]))
        library.wait(arrays)
        seconds = time.perf_counter() - start
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    written = [x for name, x in zip(info["input_args"], arguments) if name in info["output_args"]]
    return seconds, _arrays([*returned, *written]) or arrays


def _arrays(values: list[Any]) -> list[Any]:
    return [x for x in values if getattr(x, "ndim", 0)]


def _agree(ours: list[np.ndarray], theirs: list[np.ndarray], info: dict[str, Any]) -> bool:
    """By NPBench's own bounds."""
    return [a.shape for a in ours] == [b.shape for b in theirs] and all(
        np.array_equal(a, b)
        or np.allclose(a, b, info.get("rtol", 1e-5), info.get("atol", 1e-8), equal_nan=True)
        or np.linalg.norm(a - b) < info.get("norm_error", 1e-5) * np.linalg.norm(b)
        for a, b in zip(ours, theirs)
    )


def _measure(name: str, stem: str, info: Any, preset: str, libraries: list[NumPy]) -> Measured:
    row, inputs, found = measured("NPBench", name, {}), _inputs(stem, info, preset), {}

    def runner(library: NumPy) -> Callable[[float], tuple[float, list[Any]]]:
        return functools.partial(_run, library, _kernel(stem, info, library), info, inputs)

    for library in libraries:
        try:
            run = runner(library)
            found[library.name] = [library.get(x) for x in run(_FIRST_RUN_SECONDS)[1]]
            warm_up(library)
            seconds = min(run(SECONDS)[0] for _ in range(_RUNS))
            row["figures"][library.name] = {"seconds": seconds}
        except TimeoutError:
            row["figures"][library.name] = {"note": f"over {SECONDS:g} s"}
        except Exception as error:
            row["figures"][library.name] = {"error": f"{type(error).__name__}: {error}"[:300]}
    ours = found.pop(OURS, None)
    if ours is None or any(_agree(ours, other, info) for other in found.values()):
        return row
    # NumPy has the last word, since a port may be missing or return something else.
    if not _agree(ours, runner(NumPy())(0)[1], info):
        row["figures"][OURS] = {"error": "wrong result"}
    return row


def measurements(
    folder: Path, preset: str, pattern: str, libraries: Sequence[NumPy]
) -> Iterator[Measured]:
    chosen = [each for each in libraries if each.name in (OURS, "cupy")]
    chosen += [NumPy()] * (len(chosen) == 1)
    before = signal.signal(signal.SIGALRM, _give_up)
    try:
        for path in sorted((folder / "bench_info").glob("*.json")):
            if re.search(pattern, f"NPBench: {path.stem}"):
                info = json.loads(path.read_text())["benchmark"]
                stem = folder / "npbench/benchmarks" / info["relative_path"] / info["module_name"]
                yield _measure(path.stem, str(stem), info, preset, chosen)
    finally:
        signal.signal(signal.SIGALRM, before)
