"""The array type, and the ways to and from the host."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

from .. import numpy as ours
from .._api.array_object import Array
from .._devices.placement import as_device
from ..scipy.sparse import issparse

__all__ = ["array", "asanyarray", "asarray", "asnumpy", "diag", "get_array_module", "ndarray"]


class _StandsForArray(type):
    """Answers for `Array` in `isinstance` and `==`, but not in `issubclass`.

    array-api-compat asks the last. A yes would have SciPy and scikit-learn leave the standard's
    namespace for the paths that they keep for CUDA.
    """

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Array)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is Array

    def __hash__(cls) -> int:
        return hash(Array)

    def __getattr__(cls, name: str) -> Any:
        return getattr(ours.ndarray, name)

    def __getitem__(cls, parameters: Any) -> type:
        return cls


class ndarray(metaclass=_StandsForArray):
    """Stands for `Array` in `isinstance` and in annotations. Calling it is `empty`."""

    def __new__(
        cls,
        shape: Any,
        dtype: Any = None,
        memptr: Any = None,
        strides: Any = None,
        order: str = "C",
    ) -> Any:
        if memptr is not None or strides is not None:
            raise NotImplementedError(
                "ndarray: memory has no pointers here; take a view of another array instead"
            )
        return ours.empty(shape, dtype, order)


def _destination(function: str, a: Any, device: Any) -> Any:
    """CuPy brings an array from another numbered GPU to the current one."""
    if device is None and type(a) is Array and str(a.device).startswith("gpu:"):
        return as_device(function, None)
    return device


def array(
    obj: Any,
    dtype: Any = None,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
    device: Any = None,
) -> Array:
    """A new array on the current device. With `copy=False` it is a copy only if it must be."""
    device = _destination("array", obj, device)
    return ours.array(obj, dtype, copy=copy or None, order=order, ndmin=ndmin, device=device)


def asarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    blocking: bool = False,
    copy: bool | None = None,
    device: Any = None,
) -> Array:
    """`a` itself if it is such an array on the current device, else a converted or moved copy.

    As in CuPy, one of NumPy's masked arrays gives its data, without the mask.
    """
    a = np.asarray(a) if isinstance(a, np.ndarray) else a
    return ours.asarray(a, dtype, order, device=_destination("asarray", a, device), copy=copy)


asanyarray = asarray


def asnumpy(
    a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True
) -> np.ndarray:
    """An array's elements, or anything that NumPy takes, as a NumPy array.

    >>> asnumpy(asarray([1, 2]))
    array([1, 2])
    """
    if type(a) is Array:
        return a.get(stream, order, out, blocking)
    if out is None:
        return np.asarray(a, order=order)
    out[...] = a
    return out


def is_ours(value: object) -> bool:
    """Whether `value` is one of this library's dense or sparse arrays."""
    return type(value) is Array or issparse(value)


def get_array_module(*args: object) -> ModuleType:
    """This namespace if any argument is one of its arrays, and else NumPy."""
    return sys.modules[__name__.rpartition(".")[0]] if any(map(is_ours, args)) else np


def diag(v: Any, k: int = 0) -> Array:
    """A diagonal of a matrix, or a matrix with that diagonal. As in CuPy, host data is uploaded."""
    return ours.diag(v if isinstance(v, Array) else asarray(v), k)
