"""The modules that the user's own code gets for `numpy` and `scipy`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

import array_api_gpu.numpy
import array_api_gpu.scipy

from ..._api.array_object import Array
from ..._core.layout import SCALAR
from .functions import READERS, Substitute, UfuncSubstitute

OURS: dict[str, ModuleType] = {"numpy": array_api_gpu.numpy, "scipy": array_api_gpu.scipy}

# SciPy's sparse matrices can be edited in many ways that ours cannot, and a function for
# `vectorize` is written for Python's numbers.
_LEFT_REAL = {"numpy.vectorize", "numpy.testing", "numpy.__version__"}
_CONSTRUCTORS_LEFT_REAL = "scipy.sparse"


class _EitherArray(type):
    def __instancecheck__(cls, x: object) -> bool:
        if cls is not ndarray:
            return super().__instancecheck__(x)
        return isinstance(x, np.ndarray) or (type(x) is Array and not isscalar(x))


class ndarray(np.ndarray, metaclass=_EitherArray):  # type: ignore[type-arg]
    """For `isinstance`, NumPy's arrays and ours. It can be called and subclassed as NumPy's can."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return np.ndarray.__new__(np.ndarray if cls is ndarray else cls, *args, **kwargs)


def isscalar(element: object) -> bool:
    """NumPy's test, which an element of one of our arrays passes too."""
    return element._tensor.layout is SCALAR if type(element) is Array else np.isscalar(element)


class SubstituteModule(ModuleType):
    """It has every name of the real module, and looks each up when it is first used."""

    def __init__(self, real: ModuleType, ours: Any, path: str, find: Callable[[str], Any]) -> None:
        super().__init__(getattr(ours, "__name__", real.__name__), real.__doc__)
        vars(self).update(_real=real, _ours=ours, _path=path, _find=find)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._find, (self._path,)

    def __dir__(self) -> list[str]:
        return dir(self._real)

    def __getattr__(self, name: str) -> Any:
        path = f"{self._path}.{name}"
        is_real = name.startswith("_") or path in _LEFT_REAL or path in READERS
        ours = None if is_real else getattr(self._ours, name, None)
        if name == "__all__" and not hasattr(self._real, name):
            return [x for x in vars(self._real) if not x.startswith("_")]
        real = getattr(self._real, name) if ours is None else getattr(self._real, name, ours)
        found = vars(self)[name] = self._substitute(path, real, ours)
        return found

    def _substitute(self, path: str, real: Any, ours: Any) -> Any:
        if isinstance(real, ModuleType):
            is_public = real.__name__.partition(".")[0] in OURS and "._" not in path
            return SubstituteModule(real, ours, path, self._find) if is_public else real
        if self._path == _CONSTRUCTORS_LEFT_REAL:
            ours = None
        if isinstance(real, np.ufunc):
            return UfuncSubstitute(path, real, ours, self._find)
        if inspect.isroutine(real) and "._" not in path:
            return real if ours is real else Substitute(path, real, ours, self._find)
        # Our classes have fewer methods than SciPy's, which a script would find out too late.
        return real if ours is None or path.startswith("scipy") else ours
