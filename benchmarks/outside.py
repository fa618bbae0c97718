"""Other people's programs, from a folder of checkouts, with only their import of NumPy changed.

The folder holds any of dionhaefner/pyhpc-benchmarks and the repositories of pmocz in `SCRIPTS`.
"""

from __future__ import annotations

import ast
import functools
import importlib
import itertools
import re
import runpy
import time
import types
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .libraries import OURS, NumPy
from .measure import agree, measure, warm_up
from .rows import Measured, Row, Scale, measured

SCRIPTS = (
    "activematter",
    "finitedifference",
    "finitevolume",
    "latticeboltzmann",
    "navier-stokes-spectral",
    "quantumspectral",
    "sph",
)
_KERNELS = {
    "equation_of_state": ("eos", "gsw_dHdT"),
    "isoneutral_mixing": ("isoneutral", "isoneutral_diffusion_pre"),
}
_CHECKED_STEPS = 20
"""Several of the systems are chaotic, so roundings would part the results of a long run."""
_RUNS = 3
_ENOUGH_SECONDS = 1.0


def _names(node: ast.AST, context: type = ast.Load) -> set[str]:
    return {x.id for x in ast.walk(node) if isinstance(x, ast.Name) and isinstance(x.ctx, context)}


def _without_output(body: list[ast.stmt], output: set[str]) -> list[ast.stmt]:
    """Drops what uses the names in `output`, and adds to them what that would have defined."""
    kept = []
    for statement in body:
        if not _names(statement) & output:
            kept.append(statement)
        elif isinstance(statement, (ast.For, ast.While)):
            statement.body = _without_output(statement.body, output)
            kept.append(statement)
        elif isinstance(statement, ast.If):
            # The count of frames stays, because a time step may depend on it.
            statement.body = [x for x in statement.body if isinstance(x, ast.AugAssign)]
            statement.body.append(ast.Pass())
            kept.append(statement)
        else:
            output |= _names(statement, ast.Store)
    return kept


def load(path: Path) -> types.CodeType:
    """Its `main` draws nothing, asks `_stop` before each step and returns its variables."""
    module = ast.parse(path.read_bytes())
    module.body = [
        x
        for x in module.body
        if not (isinstance(x, ast.Import) and re.match("numpy|matplotlib", x.names[0].name))
    ]
    (main,) = (x for x in module.body if isinstance(x, ast.FunctionDef) and x.name == "main")
    body = [x for x in main.body if not isinstance(x, ast.Return)]
    main.body = _without_output(body, {"plt", "print"}) + ast.parse("return locals()").body
    *_, loop = (x for x in main.body if isinstance(x, (ast.For, ast.While)))
    loop.body[:0] = ast.parse("if _stop(): break").body
    return compile(ast.fix_missing_locations(module), path, "exec")


def _changed(module: Any, **changes: Any) -> Any:
    copy = types.ModuleType(module.__name__)
    vars(copy).update(vars(module), **changes)
    return copy


def _numpy_of(library: str) -> Any:
    module = importlib.import_module(f"{OURS}.numpy" if library == OURS else library)
    if library != "cupy":
        return module
    # CuPy's `meshgrid` refuses the ranges that one script gives it.
    return _changed(module, meshgrid=lambda *axes: module.meshgrid(*map(module.asarray, axes)))


def _numpys_draws(library: NumPy) -> Any:
    state = np.random.RandomState()
    return types.SimpleNamespace(
        seed=state.seed,
        rand=lambda *shape: library.put(state.rand(*shape)),
        randn=lambda *shape: library.put(state.randn(*shape)),
    )


def run(
    script: types.CodeType, library: NumPy, steps: int | None, same_draws: bool = False
) -> tuple[float, dict[str, Any]]:
    """The time of a script's `main`, and the arrays that it ends with."""
    numpy, taken = _numpy_of(library.name), itertools.count()
    if same_draws:
        numpy = _changed(numpy, random=_numpys_draws(library))
    names = {"__name__": "script", "np": numpy, "_stop": lambda: next(taken) == steps}
    exec(script, names)
    with np.errstate(all="ignore"):
        start = time.perf_counter()
        arrays = {name: x for name, x in names["main"]().items() if getattr(x, "ndim", 0)}
        library.force(list(arrays.values()))
        library.wait(list(arrays.values()))
        return time.perf_counter() - start, arrays


def best_seconds(script: types.CodeType, library: NumPy, steps: int | None) -> float:
    times: list[float] = []
    warm_up(library)
    while len(times) < _RUNS and sum(times) < _ENOUGH_SECONDS:
        times.append(run(script, library, steps)[0])
    return min(times)


def results(script: types.CodeType, library: NumPy, steps: int | None) -> list[np.ndarray]:
    arrays = run(script, library, min(steps or _CHECKED_STEPS, _CHECKED_STEPS), True)[1]
    return [library.get(arrays[name]) * 1.0 for name in sorted(arrays)]


def _measure_script(path: Path, steps: int | None, libraries: Sequence[NumPy]) -> Measured:
    script = load(path)
    row = measured("scripts", path.stem + (f", {steps} steps" if steps else ""), {})
    expected = results(script, NumPy(), steps)
    for library in libraries:
        try:
            figures: dict[str, Any] = {"first_seconds": run(script, library, steps)[0]}
            figures["seconds"] = best_seconds(script, library, steps)
            if not agree(results(script, library, steps), expected, 1e-6):
                figures = {"error": "wrong result"}
        except Exception as error:
            figures = {"error": f"{type(error).__name__}: {error}"[:300]}
        row["figures"][library.name] = figures
    return row


def _kernel_row(folder: Path, size: int, jit: bool) -> Row:
    stem, ported = _KERNELS[folder.name]

    @functools.cache
    def kernel(xp: Any) -> Callable[..., Any]:
        library = xp.__name__.removeprefix("array_api_compat.")
        if library == "jax.numpy":
            return runpy.run_path(str(folder / f"{stem}_jax.py"))[ported]
        function = runpy.run_path(str(folder / f"{stem}_numpy.py"))["run"]
        function.__globals__["np"] = _numpy_of(library)
        return xp.jit(function) if jit and library == OURS else function

    def inputs() -> tuple[np.ndarray, ...]:
        return runpy.run_path(str(folder / "__init__.py"))["generate_inputs"](size)

    return Row(
        "pyhpc under jit" if jit else "pyhpc",
        f"{folder.name.replace('_', ' ')}{' under jit' * jit}, 2^22 float64",
        lambda xp, *arrays: kernel(xp)(*arrays),
        inputs,
        compiled=True,
        against=("jax.jit", "numpy") if jit else ("jax.jit", "cupy", "numpy"),
        judge="numpy",
    )


def kernel_rows(folder: Path, scale: Scale) -> Iterator[Row]:
    for name, jit in itertools.product(_KERNELS, (False, True)):
        if (kernel := folder / "pyhpc-benchmarks/benchmarks" / name).is_dir():
            yield _kernel_row(kernel, scale.length(2**22), jit)


def measurements(
    folder: Path, steps: int | None, scale: Scale, pattern: str, libraries: Sequence[NumPy]
) -> Iterator[Measured]:
    libraries = [*(each for each in libraries if each.name != "numpy"), NumPy()]
    for name in SCRIPTS:
        path = folder / f"{name}-python" / f"{name}.py"
        if path.is_file() and re.search(pattern, f"scripts: {name}"):
            chosen = [each for each in libraries if each.name in (OURS, "cupy", "numpy")]
            yield _measure_script(path, steps, chosen)
    for row in kernel_rows(folder, scale):
        if re.search(pattern, f"{row.group}: {row.name}"):
            yield measure(row, libraries)
