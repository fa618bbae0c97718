"""A migration that lets pickles from the first release, 70d88f8, load.

Those pickles name the private modules that held each public function and class at the time.
"""

from __future__ import annotations

import sys
from types import ModuleType

# These modules are gone, and all that they held is in the public namespace.
_FORMER_MODULES = (
    "array", "creation", "cumulative", "data_types", "elementwise", "indexing", "inspection",
    "linear_algebra", "manipulation", "searching", "sets", "sorting", "statistics", "utility",
)  # fmt: skip
# These are still here, and have lost some of their functions.
_SHRUNK_MODULES = ("conversion", "joining")


def install(xp: ModuleType) -> None:
    """Have each old module look up the names that it lacks in the public namespace."""

    def find(name: str) -> object:
        if name.startswith("__") and name != "__array_namespace_info__":
            raise AttributeError(name)
        return type(xp.__array_namespace_info__()) if name == "Info" else getattr(xp, name)

    for name in _FORMER_MODULES + _SHRUNK_MODULES:
        path = f"{__package__}.{name}"
        vars(sys.modules.setdefault(path, ModuleType(path)))["__getattr__"] = find
