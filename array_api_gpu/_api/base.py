"""What the parts of `Array` need from code that is imported after them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from .._core.tensor import Tensor


class ArrayBase:
    __slots__ = ("__weakref__", "_tensor")
    _tensor: Tensor


class NumpyLayer(NamedTuple):
    """What `array_api_gpu.numpy` provides for the methods that follow NumPy's conventions."""

    namespace: ModuleType
    as_array: Callable[..., Any]
    store: Callable[..., Any]
    array_ufunc: Callable[..., Any]
    array_function: Callable[..., Any]


class _Namespaces:
    """The functions that the methods of `Array` stand for.

    They are built on `Array`, so it cannot import them. The package registers them here instead.
    """

    standard: ModuleType

    def register(self, standard: ModuleType, load_numpy: Callable[[], NumpyLayer]) -> None:
        self.standard, self._load_numpy = standard, load_numpy

    @functools.cached_property
    def numpy(self) -> NumpyLayer:
        """This loads on first use, so that a program without it starts sooner."""
        return self._load_numpy()


namespaces = _Namespaces()
