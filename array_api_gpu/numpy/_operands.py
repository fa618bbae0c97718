"""From what NumPy's functions accept to arrays on one device, and from results to `out=`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

import array_api_gpu as xp

from .._api.array_object import Array, check_writable
from .._api.host_data import types_within
from .._api.implicit import is_uploadable, not_an_array, uploaded
from .._api.lending import call_on_device
from .._core.dtypes import SCALAR_TYPES, precision_of, weakened
from .._core.layout import WEAK
from .._core.stack import active
from .._devices.device import CPU, Device
from .._devices.placement import as_device
from .._transforms.traced import number_of, on_host

ArrayLike: TypeAlias = Any
"""An array, a scalar, or nested lists and tuples of those."""

_SCALARS = (*SCALAR_TYPES, np.number, np.bool)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_scalar(value: Any) -> bool:
    """Whether `value` is one number on the host: Python's, NumPy's, or a 0-d NumPy array."""
    return isinstance(value, _SCALARS) or (type(value) is np.ndarray and not value.ndim)


def scalars_only(*values: Any) -> bool:
    """Whether a call has nothing to do with a device, so that NumPy's scalar is its result."""
    return all(map(is_scalar, values))


def is_number(value: Any) -> bool:
    """Whether `value` is a Python number, or stands for one in a trace."""
    return type(value) in SCALAR_TYPES or (type(value) is Array and value._tensor.layout is WEAK)


def in_numpy(function: Callable[..., Any], args: Any, kwargs: Any) -> Array | None:
    """NumPy's result as a traced number, if the arguments are traced numbers and scalars."""
    values = [x._tensor if type(x) is Array else x for x in args]
    numbers = [x for x in values if number_of(x)]
    if kwargs or not numbers or not all(number_of(x) or is_scalar(x) or x is None for x in values):
        return None
    result = on_host(function, *values)
    return None if result is None else Array(result)


def numpy_for_scalars(function: _Function) -> _Function:
    """Leave a call whose arguments are all scalars or None to NumPy's function of the same name."""
    theirs = getattr(np, function.__name__)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if args and type(args[0]) is not Array and is_scalar(args[0]):
            values = [x for x in (*args, *kwargs.values()) if x is not None]
            if all(is_scalar(x) or isinstance(x, (str, type, np.dtype)) for x in values):
                result = theirs(*args, **kwargs)
                if is_scalar(result):
                    return result[()] if type(result) is np.ndarray else result
        elif active and (number := in_numpy(theirs, args, kwargs)) is not None:
            return number
        return function(*args, **kwargs)

    return cast(_Function, wrapper)


def device_of(*values: Any) -> Device | None:
    """The device of the first array among `values` or in their lists; None if there is none."""
    for value in values:
        if type(value) is Array:
            return value.device
    for value in values:
        if isinstance(value, (list, tuple)) and Array in types_within(value):
            return device_of(*value)
    return None


def as_array(function: str, value: Any, device: Device | None = None) -> Array:
    """An array as it is; a scalar or a list as an array on `device`, or on the default one.

    Another library's array is refused for a GPU: only `asarray` and its kin move those.
    """
    if type(value) is Array:
        return xp.asarray(value) if value._tensor.layout is WEAK else value
    device = device_of(value) or as_device(function, device)
    if device is not CPU and hasattr(value, "__array__") and not is_scalar(value):
        if not is_uploadable(value):
            raise not_an_array(function, value, "array_api_gpu arrays, lists or scalars")
        return Array(uploaded(function, value, device))
    try:
        if type(value) is np.ndarray:
            with precision_of(value.dtype):
                return xp.asarray(value[()], device=device)
        return xp.asarray(value, device=device)
    except TypeError as error:
        raise TypeError(str(error).replace("asarray", function, 1)) from None


def beside(*values: Any) -> AbstractContextManager[Any]:
    """A block in which lists and scalars keep their digits if one of these arrays is double."""
    return precision_of(*[x.dtype for x in values if type(x) is Array and not is_number(x)])


def as_places(function: str, value: Any, device: Device | None = None) -> Array:
    """`as_array` for an argument that says which or where. That may always be a NumPy array."""
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return xp.asarray(value, device=device)
    return as_array(function, value, device)


def as_arrays(function: str, *values: Any) -> list[Array]:
    """`as_array` of each value, on the device of the first that has one."""
    device = device_of(*values)
    with beside(*values):
        return [as_array(function, value, device) for value in values]


def as_operands(function: str, *values: Any) -> list[Any]:
    """Like `as_arrays`, but Python's scalars stay, so that they adopt the arrays' precision.

    If all are Python's scalars, all become arrays.
    """
    device = device_of(*values)
    if all(map(is_number, values)):
        return as_arrays(function, *values)
    with beside(*values):
        return [x if is_number(x) else as_array(function, x, device) for x in map(weakened, values)]


def store(
    function: str, result: Array, out: Any, where: Any = True, casting: Any = "same_kind"
) -> Array:
    """`result` if `out` is None; else `out`, after writing `result` to it where `where` holds."""
    if type(out) is tuple and len(out) == 1:
        (out,) = out
    if out is None:
        return result
    if is_uploadable(out):
        return call_on_device(store, (function, result, out, where, casting), {})
    if type(out) is not Array:
        raise not_an_array(function, out, "an array_api_gpu array for out")
    target, value = out._tensor, result._tensor
    check_writable(function, target)
    fits = value.dtype is target.dtype and value.layout.shape == target.layout.shape
    if fits and where is True and value.backend is target.backend:
        target.backend.assign(target, value)
        return out
    if result.dtype is not out.dtype and not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(
            f"{function}: the result is {result.dtype} and cannot be stored in {out.dtype} "
            f"under the rule {casting!r}"
        )
    if result.shape != out.shape and (
        result.ndim > out.ndim
        or any(n not in (1, m) for n, m in zip(result.shape[::-1], out.shape[::-1]))
    ):
        raise ValueError(f"{function}: the result has shape {result.shape}, but out {out.shape}")
    if result.dtype is not out.dtype:
        result = cast_to(result, out.dtype)
    if where is not True:
        result = xp.where(as_array(function, where, out.device), result, out)
    out[...] = result
    return out


def cast_to(x: Array, dtype: Any) -> Array:
    """`x` in `dtype`, or itself if that is None. As in NumPy, a real dtype takes the real part."""
    if dtype is None or x.dtype == dtype:
        return x
    drops = x.dtype.kind == "c" and np.dtype(dtype).kind not in "bc"
    return xp.astype(x.real if drops else x, dtype)
