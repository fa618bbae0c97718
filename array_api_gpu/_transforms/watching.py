"""The global and closure variables that a function names, so that rebinding one can be noticed."""

from __future__ import annotations

import contextlib
import dis
import functools
import operator
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from .._core.dtypes import SCALAR_TYPES

_PACKAGE = __name__.partition(".")[0]
_MAX_FUNCTIONS = 64
_contents = operator.attrgetter("cell_contents")


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


@functools.lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[set[str], set[str]]:
    """The globals that some code reads, and the globals and closure variables that it sets."""
    found = [(each.opname, each.argval) for each in _instructions(code)]
    read = {name for kind, name in found if kind == "LOAD_GLOBAL"}
    return read, {name for kind, name in found if kind in ("STORE_GLOBAL", "STORE_DEREF")}


class Watched:
    """The variables of a function, and of the functions in its module or closure that it names.

    One that the functions set themselves is left out, since tracing changes it.
    """

    def __init__(self, function: object) -> None:
        self._modules: list[dict[str, Any]] = []
        self._names: list[str] = []
        cells: dict[int, CellType] = {}
        named: dict[tuple[int, str], dict[str, Any]] = {}
        changed: set[object] = set()
        waiting, seen = [function], set[int]()
        while waiting and len(seen) < _MAX_FUNCTIONS:
            f = waiting.pop()
            if id(f) in seen or not callable(f) or isinstance(f, type):
                continue
            seen.add(id(f))
            if isinstance(f, functools.partial):
                waiting += f.func, *f.args, *f.keywords.values()
            elif isinstance(f, MethodType):
                waiting.append(f.__func__)
            elif (
                not isinstance(f, FunctionType)
                or f.__globals__.get("__name__", "").partition(".")[0] == _PACKAGE
            ):
                waiting.append(getattr(f, "__wrapped__", None))
            else:
                read, written = _names(f.__code__)
                module = f.__globals__
                changed.update((id(module), name) for name in written)
                for name in read & module.keys():
                    named[id(module), name] = module
                    wrapped = (
                        getattr(module[name], "__wrapped__", module[name])
                        if callable(module[name])
                        else None
                    )
                    if getattr(wrapped, "__globals__", None) is module:
                        waiting.append(wrapped)
                for name, cell in zip(f.__code__.co_freevars, f.__closure__ or ()):
                    if name in written:
                        changed.add(id(cell))
                    with contextlib.suppress(ValueError):  # it is not bound yet
                        waiting.append(cell.cell_contents)
                        cells[id(cell)] = cell
        for key, module in named.items():
            if key not in changed:
                self._modules.append(module)
                self._names.append(key[1])
        self._cells = [cell for key, cell in cells.items() if key not in changed]
        self._values = self._now()

    def _now(self) -> list[Any]:
        return [*map(dict.get, self._modules, self._names), *map(_contents, self._cells)]

    def changed(self) -> bool:
        """Whether a variable names another object than it did. An equal number is no other."""
        try:
            now = self._now()
        except ValueError:  # a closure variable has been deleted
            return True
        if all(map(operator.is_, now, self._values)):
            return False
        return not all(a is b or _same_number(a, b) for a, b in zip(now, self._values))


def _same_number(a: object, b: object) -> bool:
    return type(a) is type(b) and type(a) in SCALAR_TYPES and repr(a) == repr(b)
