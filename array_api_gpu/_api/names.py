"""The names under which pickles find functions and classes."""

from __future__ import annotations

import sys
import types

from .base import namespace

_EXTENSIONS = ("fft", "linalg", "nn", "random", "special")
# Pickles from the first release name these private modules, whose contents are all public.
_FORMER_MODULES = (
    "array", "creation", "cumulative", "data_types", "elementwise", "indexing", "inspection",
    "linear_algebra", "manipulation", "searching", "sets", "sorting", "statistics", "utility",
)  # fmt: skip
# These are still here, and have lost some of their functions.
_SHRUNK_MODULES = ("conversion", "joining")


def publish() -> None:
    """Have new pickles name public modules, and let those that name former ones load."""
    xp = namespace()
    for module in (xp, *(getattr(xp, name) for name in _EXTENSIONS)):
        for name, value in vars(module).items():
            private = getattr(value, "__module__", "").startswith(f"{xp.__name__}._")
            if private and getattr(value, "__name__", None) == name:
                value.__module__ = module.__name__

    def find(name: str) -> object:
        if name.startswith("__") and name != "__array_namespace_info__":
            raise AttributeError(name)
        return type(xp.__array_namespace_info__()) if name == "Info" else getattr(xp, name)

    for name in _FORMER_MODULES + _SHRUNK_MODULES:
        path = f"{__package__}.{name}"
        vars(sys.modules.setdefault(path, types.ModuleType(path)))["__getattr__"] = find
