"""Arrays from data that already exists."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core.dtypes import (
    DEFAULTS,
    SCALAR_TYPES,
    UINT64,
    DType,
    DTypeLike,
    as_dtype,
    convert_scalar,
)
from .._core.errors import named_errors
from .._core.tensor import Tensor
from .._devices.device import CPU, Device
from .._devices.placement import DeviceLike, as_device
from .._devices.transfer import from_numpy, transfer
from .arguments import as_shape
from .array import Array
from .exchange import DLPACK_CPU
from .host_data import as_host_array, check_cast, types_within
from .joining import stack

__all__ = ["asarray", "from_dlpack", "frombuffer"]


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """Convert an array, a scalar, nested sequences or anything that NumPy reads to an array.

    An array stays on its device unless `device` is given; host data goes to the default device.
    `copy=True` always copies, and `copy=False` raises `ValueError` where a copy is needed.
    """
    if type(obj) is Array:
        tensor = obj._tensor
        if (
            not copy
            and (dtype is None or dtype is tensor.dtype or dtype is tensor.dtype.type)
            and (device is None or device is tensor.backend.device)
        ):
            return obj
        return convert("asarray", obj, dtype, device, copy)

    wanted = None if dtype is None else as_dtype("asarray", dtype)
    types = None
    if isinstance(obj, (list, tuple)):
        types = types_within(obj)
        if Array in types and copy is not False:
            return _assemble(obj, wanted, device)
    target = as_device("asarray", device)
    if copy is False and (target is not CPU or isinstance(obj, (list, tuple, range))):
        raise _needs_copy("asarray", f"putting a {type(obj).__name__} on {target}")
    if type(obj) in SCALAR_TYPES or isinstance(obj, np.generic):
        if copy is False:
            raise _needs_copy("asarray", "making an array of a scalar")
        return Array(filled("asarray", (), obj, wanted, target))
    if copy is False:
        data = as_host_array("asarray", obj, None)
        if wanted not in (None, data.dtype.type) or not _is_shared(data, obj):
            raise _needs_copy("asarray", f"converting this {type(obj).__name__}")
        return Array(from_numpy(data, target))
    return Array(from_numpy(as_host_array("asarray", obj, wanted, types), target, copy=bool(copy)))


def convert(
    function: str, x: Array, dtype: DTypeLike | None, device: DeviceLike | None, copy: bool | None
) -> Array:
    """An array in another dtype or on another device, under the standard's rules for `copy`."""
    tensor = source = x._tensor
    target = tensor.backend.device if device is None else as_device(function, device)
    wanted = tensor.dtype if dtype is None else as_dtype(function, dtype)
    if wanted is not tensor.dtype:
        if copy is False:
            raise _needs_copy(function, f"converting {tensor.dtype} to {wanted}")
        check_cast(function, tensor.dtype, wanted)
        tensor = tensor.clone(wanted)
    if target is not tensor.backend.device:
        same_memory = target.domain is not None and target.domain is x.device.domain
        if copy is False and not same_memory:
            raise _needs_copy(function, f"moving from {x.device} to {target}")
        tensor = transfer(tensor, target)
    if copy and tensor.cell is source.cell:
        tensor = tensor.clone()
    return x if tensor is source else Array(tensor)


def filled(
    function: str, shape: tuple[int, ...], value: Any, dtype: DType | None, device: Device
) -> Tensor:
    """A constant from a Python or NumPy scalar. It is a kernel parameter, not a transfer."""
    if type(value) not in SCALAR_TYPES:
        data = as_host_array(function, value, dtype)
        if data.ndim:
            raise TypeError(f"{function}: needs a scalar, got shape {data.shape}; use broadcast_to")
        value, dtype = data.item(), as_dtype(function, data.dtype)
    elif dtype is None:
        dtype = UINT64 if type(value) is int and value >= 1 << 63 else DEFAULTS[type(value)]
    return device._backend.full(shape, convert_scalar(function, value, dtype), dtype)


def _needs_copy(function: str, action: str) -> ValueError:
    return ValueError(f"{function}: {action} needs a copy, but copy=False; pass copy=None")


def _is_shared(data: np.ndarray, obj: Any) -> bool:
    """Whether an array on "cpu" made from `data` has the memory of `obj`."""
    if any(stride % data.itemsize for stride in data.strides):
        return False
    return not data.size or np.may_share_memory(data, as_host_array("asarray", obj, None))


def _assemble(items: Any, dtype: DType | None, device: DeviceLike | None) -> Array:
    """Stack nested sequences that hold arrays, on their device."""
    home = as_device("asarray", device) if device is not None else _first_array(items).device
    parts = []
    for item in items:
        holds_arrays = Array in types_within([item])
        parts.append(asarray(item, dtype=dtype, device=device if holds_arrays else home))
    if len({part.shape for part in parts}) > 1:
        raise ValueError("asarray: the nested sequences are ragged; give them all the same shape")
    return stack(parts)


def _first_array(item: Any) -> Array:
    while type(item) is not Array:
        item = next(inner for inner in item if Array in types_within([inner]))
    return item


@named_errors
def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """An array from any object with `__dlpack__`.

    Host data stays on "cpu", sharing its memory, unless `device` is given. Data on another
    library's GPU needs `device`, and travels through the host.
    """
    if not hasattr(x, "__dlpack__"):
        raise _NoDlpackError(f"from_dlpack: {type(x).__name__} has no __dlpack__; use asarray")
    if type(x) is Array:
        target = x.device if device is None else as_device("from_dlpack", device)
        if copy is False and target is not x.device and target.domain is not x.device.domain:
            raise _NeedsCopyError(f"from_dlpack: moving to {target} needs a copy, but copy=False")
        return convert("from_dlpack", x, None, target, copy)
    target = CPU if device is None else as_device("from_dlpack", device)
    on_host = x.__dlpack_device__()[0] == DLPACK_CPU[0]
    if not on_host and device is None:
        raise BufferError(
            "from_dlpack: another library's GPU memory cannot be shared; pass device= to copy it"
        )
    if copy is False and not (on_host and target is CPU):
        raise _NeedsCopyError(f"from_dlpack: moving to {target} needs a copy, but copy=False")
    data = np.from_dlpack(x) if on_host else np.from_dlpack(x, device="cpu")
    return Array(from_numpy(data, target, copy=bool(copy)))


class _NoDlpackError(AttributeError, TypeError):
    """The standard asks for the first; every other wrong type here raises the second."""


class _NeedsCopyError(BufferError, ValueError):
    """The standard names both for a move between devices under `copy=False`."""


def frombuffer(
    data: Any,
    /,
    *,
    dtype: DTypeLike,
    shape: int | tuple[int, ...] | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """A copy of packed, row-major bytes as an array of `dtype`: one axis, or `shape`."""
    element = as_dtype("frombuffer", dtype)
    if isinstance(dtype, (np.dtype, str)):
        element = np.dtype(dtype)  # keeps the byte order
    try:
        memory = memoryview(data)
    except TypeError:
        raise TypeError(
            f"frombuffer: needs bytes or another buffer, got {type(data).__name__}; use asarray"
        ) from None
    if "O" in memory.format:
        raise TypeError("frombuffer: the buffer holds Python objects, not packed numbers")
    count, rest = divmod(memory.nbytes, element.itemsize)
    sizes = (count,) if shape is None else as_shape("frombuffer", shape)
    if rest or math.prod(sizes) != count:
        needed = (
            f"{element} needs a multiple of {element.itemsize}"
            if shape is None
            else f"shape {sizes} of {element} needs {math.prod(sizes) * element.itemsize}"
        )
        raise ValueError(f"frombuffer: {needed} bytes, got {memory.nbytes}")
    packed = np.frombuffer(memory if memory.c_contiguous else memory.tobytes(), element)
    return Array(from_numpy(packed.reshape(sizes), as_device("frombuffer", device), copy=True))
