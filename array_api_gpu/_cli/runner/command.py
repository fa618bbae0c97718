"""`python -m array_api_gpu run`, and `%load_ext array_api_gpu`."""

from __future__ import annotations

import atexit
import builtins
import io
import os
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from . import mode, modules, report
from .settings import Settings

_PACKAGE = str(Path(__file__).parents[2]) + os.sep


def main(
    arguments: Sequence[str],
    module: bool,
    package: list[str],
    cupy: bool,
    float32: bool,
    device_random: bool,
    quiet: bool,
) -> int:
    """Run a script or a module as `python` would, and return its exit status."""
    if not arguments:
        raise ValueError("run: needs a script, or -m and a module")
    target = arguments[0]
    if not module and not os.path.exists(target):
        print(f"{sys.executable}: can't open file {os.path.abspath(target)!r}", file=sys.stderr)
        return 2
    is_file = not module and os.path.isfile(target) and not target.endswith((".zip", ".pyz"))
    if not module and not sys.flags.safe_path:
        sys.path[0] = str(Path(target).resolve().parent) if is_file else os.path.abspath(target)
    if float32:
        os.environ["ARRAY_API_GPU_DEFAULT_DTYPE"] = "float32"
    folders = [str(Path(x).resolve()) for x in (sys.path[0], os.getcwd())]
    if module:
        package = [*package, target.partition(".")[0]]
    mode.enter(Settings(folders, package, cupy, device_random))
    if not quiet:
        process = os.getpid()
        atexit.register(lambda: os.getpid() == process and print(report.summary(), file=sys.stderr))

    sys.argv[:] = arguments
    launcher, script = sys.modules["__main__"], ModuleType("__main__")
    vars(script).update(__builtins__=builtins, __annotations__={})
    sys.modules.update({"__main__": script, "array_api_gpu.__main__": launcher})
    try:
        if is_file:
            path = os.path.abspath(target)
            script.__file__, script.__loader__ = path, SourceFileLoader("__main__", path)
            with io.open_code(path) as file:
                code = compile(file.read(), path, "exec", dont_inherit=True)
            exec(code, vars(script))
        else:  # this is what `python -m` calls, and unlike `run_module` it keeps `__main__` alive
            runpy._run_module_as_main(target if module else "__main__", module)  # type: ignore[attr-defined]
    except Exception as error:
        error = error.with_traceback(_without_runner(error.__traceback__))
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def _without_runner(traceback: TracebackType | None) -> TracebackType | None:
    """A traceback as it would be under `python`, without the frames of this library."""
    entries = []
    while traceback:
        entries.append(traceback)
        traceback = traceback.tb_next
    kept = None
    for entry in reversed(entries):
        if not entry.tb_frame.f_code.co_filename.startswith(_PACKAGE):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept


def load_extension(shell: Any) -> None:
    """Enter the mode in IPython, and replace the modules that it has imported already."""
    # This comes first, so that an argument which is no shell raises before anything has changed.
    shell.register_magic_function(lambda _: print(report.summary()), magic_name="gpu_report")
    mode.enter(Settings([os.getcwd()], []))
    for name, value in list(shell.user_ns.items()):
        if type(value) is ModuleType and value.__name__.partition(".")[0] in modules.OURS:
            shell.user_ns[name] = mode.find(value.__name__)
