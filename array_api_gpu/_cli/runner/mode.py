"""Turning the runner on in a process, and in the workers that it starts."""

from __future__ import annotations

import builtins
import functools
import multiprocessing
import multiprocessing.spawn
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any

from ..._api import implicit
from ..._devices import known
from ..._runtime import stream
from . import arrays, elements, modules, report
from .draws import Draws
from .settings import Settings

_INSTALLED = {"site-packages", "dist-packages"}
_OURS, _STANDARD = Path(__file__).resolve().parents[2], Path(sysconfig.get_path("stdlib")).resolve()


class Mode:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._import = builtins.__import__
        self._is_users = functools.lru_cache(maxsize=None)(self._decide)

    def is_users(self, names: dict[str, Any]) -> bool:
        """Whether these are the globals of one of the user's own modules."""
        return self._is_users(str(names.get("__name__")), str(names.get("__file__") or ""))

    def _decide(self, name: str, file: str) -> bool:
        path = Path(file).resolve()
        if file and path.is_relative_to(_OURS):
            return False
        if name in ("__main__", "__mp_main__"):
            return True
        if any(f"{name}.".startswith(f"{package}.") for package in self.settings.packages):
            return True
        if not file or _INSTALLED.intersection(path.parts) or path.is_relative_to(_STANDARD):
            return False
        return any(map(path.is_relative_to, self.settings.folders))

    @functools.cache  # noqa: B019, since a process has one mode
    def substitute(self, package: str) -> Any:
        """What the user's code gets for "numpy" or "scipy"."""
        made = modules.SubstituteModule(self._import(package), modules.OURS[package], package, find)
        if package == "numpy":
            vars(made).update(ndarray=modules.ndarray, isscalar=modules.isscalar)
            vars(made.random).update(Draws(self.is_users, self.settings.device_random).names)
        return made

    def importing(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """Python's own import, whose result is replaced only for the user's modules."""
        real = self._import(name, globals, locals, fromlist, level)
        package = name.partition(".")[0]
        if level or package not in modules.OURS or not globals or not self.is_users(globals):
            return real
        return find(name) if fromlist else self.substitute(package)


_mode: Mode | None = None


def find(path: str) -> Any:
    """The substitute with this dotted name. A worker that unpickles one enters the mode."""
    package, *names = path.split(".")
    return functools.reduce(getattr, names, enter().substitute(package))


def enter(settings: Settings | None = None) -> Mode:
    """Turn the runner on, by default as the process that started this one did."""
    global _mode
    if _mode:
        return _mode
    settings = settings or Settings.inherited() or Settings([], [])
    settings.export()
    _mode = Mode(settings)
    stream.wait_observers.append(functools.partial(report.note_wait, _mode.is_users))
    _pass_on_to_workers()
    if settings.cupy:
        from ..cupy_mode import install  # which only this mode has to load

        install()
    else:
        os.environ[implicit.VARIABLE] = "1"
        arrays.imitate_numpy()
        known.element_observers.append(elements.notice)
        builtins.__import__ = _mode.importing  # type: ignore[assignment]
    return _mode


class _Entry:
    """Unpickling this enters the mode."""

    def __reduce__(self) -> tuple[Any, ...]:
        return enter, ()


def _pass_on_to_workers() -> None:
    """A spawned worker unpickles its instructions before it imports the main module."""
    instructions = multiprocessing.spawn.get_preparation_data
    multiprocessing.spawn.get_preparation_data = lambda name: {  # type: ignore[assignment]
        **instructions(name),
        "array_api_gpu": _Entry(),
    }
    if sys.platform != "win32":  # the server would import the main module before that
        multiprocessing.set_forkserver_preload([])
