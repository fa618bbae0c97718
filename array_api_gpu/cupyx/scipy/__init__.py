"""`cupyx.scipy`. Each submodule is that of `array_api_gpu.scipy`, and `stats` is added."""

import sys as _sys
from types import ModuleType as _ModuleType

from ... import scipy as _ours
from ...cupy._arrays import is_ours as _is_ours
from .. import _stats
from .._aliases import Alias as _Alias

stats = _stats


def get_array_module(*args: object) -> _ModuleType:
    """This namespace if any argument is one of its arrays, and else SciPy."""
    if any(map(_is_ours, args)):
        return _sys.modules[__name__]
    import scipy

    return scipy


def __getattr__(name: str) -> _ModuleType:
    if name.startswith("_") or name not in dir(_ours):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_ours, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *(name for name in dir(_ours) if not name.startswith("_"))})


_Alias(__name__, _sys.modules[__name__]).install()
