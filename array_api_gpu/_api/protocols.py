"""The methods through which NumPy and Dask hand work to an array."""

from __future__ import annotations

import functools
import hashlib
import importlib
import os
from collections.abc import Iterable
from typing import Any

from .._devices.transfer import is_on_host, to_numpy
from .base import ArrayBase


@functools.cache
def numpy_namespace(submodule: str = "") -> Any:
    """`array_api_gpu.numpy`, which is built on this layer and loads when it is first needed."""
    return importlib.import_module(f"array_api_gpu.numpy{submodule}")


class Protocols(ArrayBase):
    """The part of `Array` that only other libraries call."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **options: Any) -> Any:
        return numpy_namespace("._dispatch").array_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Any, types: Iterable[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return numpy_namespace("._dispatch").array_function(self, function, types, args, kwargs)

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        """A name for the values as they are now.

        Only reading them could tell whether they have changed, so on a GPU each name is new.
        """
        x = self._tensor
        mark = hashlib.sha256(to_numpy(x).tobytes()).digest() if is_on_host(x) else os.urandom(16)
        return "array_api_gpu", str(x.backend.device), x.dtype.name, x.shape, mark.hex()
