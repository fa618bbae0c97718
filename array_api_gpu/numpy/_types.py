"""Questions about an array's type, shape and memory, none of which reads an element."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._api.array_object import Array
from .._api.gradients import stop_gradient
from .._api.precision import real_for
from .._core.dtypes import FLOAT64, SINGLE_OF, weakened
from ._common import is_column_major
from ._creation import empty
from ._operands import ArrayLike, as_array, device_of

__all__ = [
    "can_cast",
    "common_type",
    "errstate",
    "iscomplexobj",
    "isfortran",
    "isrealobj",
    "may_share_memory",
    "min_scalar_type",
    "ndarray",
    "ndim",
    "result_type",
    "seterr",
    "shape",
    "shares_memory",
    "size",
]


class _StandsForArray(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Array)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or issubclass(subclass, Array)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(Array, name)

    def __getitem__(cls, parameters: Any) -> type:
        return cls


class ndarray(metaclass=_StandsForArray):
    """Stands for `Array` in `isinstance` and in annotations. Calling it is `empty`."""

    def __new__(cls, shape: Any, dtype: Any = None, *, order: str | None = None) -> Any:
        return empty(shape, dtype, order)

    def __init_subclass__(cls) -> None:
        raise TypeError("ndarray: arrays cannot be subclassed; hold one in an attribute")


def _outline(value: Any) -> Any:
    """For an array, a NumPy array of its shape and dtype that has one element's memory."""
    if isinstance(value, (list, tuple)) and device_of(value):
        return [_outline(item) for item in value]
    if type(value) is not Array:
        return value
    return np.broadcast_to(np.empty((), value.dtype), value.shape)


def _on_outlines(function: Callable[..., Any], doc: str) -> Callable[..., Any]:
    """A function of NumPy's that reads no element."""

    @functools.wraps(function, assigned=("__name__", "__qualname__"), updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(*map(_outline, args), **{k: _outline(v) for k, v in kwargs.items()})

    wrapper.__doc__ = doc
    return wrapper


can_cast = _on_outlines(np.can_cast, "Whether a rule of casting allows a change of dtype.")
iscomplexobj = _on_outlines(np.iscomplexobj, "Whether the dtype is complex.")
isrealobj = _on_outlines(np.isrealobj, "Whether the dtype is not complex.")
ndim = _on_outlines(np.ndim, "The number of axes.")
shape = _on_outlines(np.shape, "The size of each axis.")
size = _on_outlines(np.size, "The number of elements, in all or along an axis.")


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The dtype that promotion gives."""
    dtype = np.result_type(*[_outline(weakened(x)) for x in arrays_and_dtypes])
    return dtype if real_for(arrays_and_dtypes) is FLOAT64 else SINGLE_OF.get(dtype, dtype)


def common_type(*arrays: Any) -> type:
    """The floating scalar type that holds all the arrays."""
    dtype = np.dtype(np.common_type(*map(_outline, arrays)))
    return (dtype if real_for(arrays) is FLOAT64 else SINGLE_OF.get(dtype, dtype)).type


def min_scalar_type(a: ArrayLike, /) -> np.dtype[Any]:
    """The smallest dtype that holds a scalar; for an array with axes, its dtype."""
    if type(a) is Array and not a.ndim:
        return np.min_scalar_type(stop_gradient(a).item())
    return np.min_scalar_type(_outline(a))


def isfortran(a: ArrayLike) -> bool:
    """Whether the array is column-major and not also row-major."""
    return is_column_major("isfortran", "A", as_array("isfortran", a))


def _byte_bounds(x: Array) -> tuple[int, int]:
    reaches = [(n - 1) * stride for n, stride in zip(x.shape, x.strides)]
    start = x._tensor.offset * x.itemsize
    return start + sum(min(r, 0) for r in reaches), start + sum(max(r, 0) for r in reaches)


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: None = None) -> bool:
    """Whether the ranges of memory that two arrays span overlap."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.may_share_memory(a, b)
    if type(a) is not Array or type(b) is not Array or not (a.size and b.size):
        return False
    (a_low, a_high), (b_low, b_high) = _byte_bounds(a), _byte_bounds(b)
    overlap = a_low < b_high + b.itemsize and b_low < a_high + a.itemsize
    return a.allocation_id == b.allocation_id and overlap


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: Any = -1) -> bool:
    """Whether two arrays have a byte in common."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.shares_memory(a, b, -1 if max_work is None else max_work)
    if not may_share_memory(a, b):
        return False
    # NumPy solves this from addresses and strides alone, so the twins' memory is never read.
    twins = []
    for x in (a, b):
        address = 4096 + x._tensor.offset * x.itemsize
        interface = {"shape": x.shape, "strides": x.strides, "typestr": x.dtype.str}
        interface |= {"data": (address, True), "version": 3}
        twins.append(np.asarray(type("Twin", (), {"__array_interface__": interface})()))
    return np.shares_memory(twins[0], twins[1], -1 if max_work is None else max_work)


def _check_actions(function: str, actions: dict[str, Any]) -> None:
    for name, action in actions.items():
        if action not in (None, "ignore", "warn"):
            raise NotImplementedError(
                f"{function}: {name}={action!r} is not supported, because a device "
                "reports no floating-point errors; test the results with isfinite"
            )


def errstate(**kwargs: Any) -> np.errstate:
    """For a `with` block, silence NumPy's warnings about scalars. Arrays never give any."""
    _check_actions("errstate", kwargs)
    return np.errstate(**kwargs)


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> Any:
    """Silence NumPy's warnings about scalars, or restore them. Arrays never give any."""
    actions = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    _check_actions("seterr", actions)
    return np.seterr(**actions)
