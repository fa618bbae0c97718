"""Times that need a new process: the first result, and each program's first run."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .compiled import compiled_programs
from .libraries import LIBRARIES, OURS
from .measure import first_call_seconds
from .programs import programs
from .rows import Measured, Row, Scale, centred, measured

_FIRST_RESULT = {
    OURS: "import array_api_gpu as xp; x = xp.ones(1024, device='gpu')",
    "cupy": "import cupy; x = cupy.ones(1024)",
    "torch": "import torch; x = torch.ones(1024, device='cuda')",
}
_THEN = "; import time; assert float((x + x).sum()) == 2048; print(time.time())"
_NO_CACHES = {
    "__GL_SHADER_DISK_CACHE": "0",
    "MESA_SHADER_CACHE_DISABLE": "true",
    "CUDA_CACHE_DISABLE": "1",
}


def _rows(scale: Scale) -> list[Row]:
    n, tall = scale.side(2500), (scale.length(300_000) + 90, 90)
    return [
        *programs(scale),
        Row(
            "",
            "solve of 2500",
            lambda xp, a, b: xp.linalg.solve(a, b),
            lambda: (centred(n, n), centred(n)),
        ),
        Row(
            "",
            "svd of 300000 x 90",
            lambda xp, a: tuple(xp.linalg.svd(a, full_matrices=False)),
            lambda: (centred(*tall),),
        ),
    ]


_FAMILIES: dict[str, Callable[[Scale], Iterable[Row]]] = {
    "start-up": _rows,
    "first results": compiled_programs,
}


def _printed_by(*arguments: str, **variables: str) -> float:
    command, root = [sys.executable, *arguments], Path(__file__).parents[1]
    return float(subprocess.check_output(command, env=os.environ | variables, cwd=root))


def _first_result(library: str) -> float:
    start = time.time()
    return _printed_by("-c", _FIRST_RESULT[library] + _THEN) - start


def _first_run(library: str, group: str, number: int, scale: Scale) -> float:
    with tempfile.TemporaryDirectory() as empty:
        arguments = "-m", __name__, library, group, str(number), str(scale.factor)
        return _printed_by(*arguments, CUPY_CACHE_DIR=empty, XDG_CACHE_HOME=empty, **_NO_CACHES)


def measurements(scale: Scale, libraries: Sequence[str]) -> Iterator[Measured]:
    names = [name for name in libraries if name in _FIRST_RESULT]
    seconds = {name: min(_first_result(name) for _ in range(2)) for name in names}
    yield measured("start-up", "a new process to its first result", seconds)

    # PyTorch compiles nothing.
    yield from _first_runs("start-up", scale, [name for name in names if name != "torch"])


def first_results(scale: Scale, libraries: Sequence[str]) -> Iterator[Measured]:
    """Each program under `jit`, with its tracing and compiling."""
    names = [name for name in libraries if name in (OURS, "jax.jit")]
    return _first_runs("first results", scale, names)


def _figures(run: Future[float]) -> dict[str, Any]:
    try:
        return {"seconds": run.result()}
    except subprocess.CalledProcessError as error:  # the other rows still count
        return {"error": f"exit status {error.returncode}"}


def _first_runs(group: str, scale: Scale, names: Sequence[str]) -> Iterator[Measured]:
    """Most of this time is spent on one core, so several run at once."""
    with ThreadPoolExecutor(max((os.cpu_count() or 1) // 3, 1)) as pool:
        runs = [
            (
                row.name,
                {name: pool.submit(_first_run, name, group, number, scale) for name in names},
            )
            for number, row in enumerate(_FAMILIES[group](scale))
        ]
        for title, futures in runs:
            figures = {name: _figures(future) for name, future in futures.items()}
            yield measured(group, f"first run: {title.split(',')[0]}", {}) | {"figures": figures}


if __name__ == "__main__":
    library, group, number, factor = sys.argv[1:]
    row = list(_FAMILIES[group](Scale(float(factor))))[int(number)]
    print(first_call_seconds(row, LIBRARIES[library]()))
