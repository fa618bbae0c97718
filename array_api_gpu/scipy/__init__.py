"""Parts of SciPy for this library's arrays, under SciPy's names and on every device.

The submodules are `linalg`, `ndimage`, `sparse` and `special`. Each loads on first use.
"""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

_SUBMODULES = ("linalg", "ndimage", "sparse", "special")


def __getattr__(name: str) -> _ModuleType:
    if name in _SUBMODULES:
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES})
