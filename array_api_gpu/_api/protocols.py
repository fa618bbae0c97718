"""The methods through which NumPy and Dask hand work to an array."""

from __future__ import annotations

import hashlib
import math
import os
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._devices.transfer import is_on_host, to_numpy
from .base import ArrayBase, namespaces

_REFLECTED = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
}


def _count(x: Any, axis: Any = None, dtype: Any = float, keepdims: bool = False) -> Any:
    """How many elements go into each result of a reduction, as an array beside `x`."""
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    return namespaces.standard.full(
        shape, math.prod(x.shape[i] for i in axes), dtype=dtype, device=x.device
    )


def _meet_dask(kind: type) -> None:
    """For a mean, Dask would otherwise divide by a NumPy array of counts.

    It has no entry point for this, so it is told when it first hands us work.
    """
    lookup = getattr(sys.modules.get("dask.array.dispatch"), "numel_lookup", None)
    if lookup is not None:
        lookup.register(kind, _count)


class Protocols(ArrayBase):
    """The part of `Array` that only other libraries call."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **options: Any) -> Any:
        # `alpha * x` arrives here if `alpha` is a NumPy scalar, which it often is in a loop.
        reflected = _REFLECTED.get(ufunc) if method == "__call__" and not options else None
        dtype, kind = self._tensor.dtype, type(inputs[0])
        keeps_dtype = kind is dtype.type or (kind is np.int64 and dtype.itemsize == 8)
        if reflected and keeps_dtype and dtype.kind == "f":
            return getattr(self, reflected)(float(inputs[0]))
        return namespaces.numpy.array_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Any, types: Iterable[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        _meet_dask(type(self))
        return namespaces.numpy.array_function(self, function, types, args, kwargs)

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        """A name for the values as they are now.

        Only reading them could tell whether they have changed, so on a GPU each name is new.
        """
        _meet_dask(type(self))
        x = self._tensor
        mark = hashlib.sha256(to_numpy(x).tobytes()).digest() if is_on_host(x) else os.urandom(16)
        return "array_api_gpu", str(x.backend.device), x.dtype.name, x.shape, mark.hex()
