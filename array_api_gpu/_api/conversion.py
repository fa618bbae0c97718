"""An array in another dtype or on another device, and one from a scalar."""

from __future__ import annotations

from typing import Any

from .._core.dtypes import (
    SCALAR_TYPES,
    UINT64,
    DType,
    DTypeLike,
    as_dtype,
    convert_scalar,
    default_for,
    weakened,
)
from .._core.layout import WEAK
from .._core.tensor import Tensor
from .._devices.device import Device
from .._devices.placement import DeviceLike, as_device
from .._devices.transfer import transfer
from .array_object import Array
from .host_data import as_host_array, check_cast


def convert(
    function: str, x: Array, dtype: DTypeLike | None, device: DeviceLike | None, copy: bool | None
) -> Array:
    """An array in another dtype or on another device, under the standard's rules for `copy`."""
    tensor = source = x._tensor
    target = tensor.backend.device if device is None else as_device(function, device)
    wanted = tensor.dtype if dtype is None else as_dtype(function, dtype)
    if wanted is not tensor.dtype or tensor.layout is WEAK:
        if copy is False and tensor.layout is not WEAK:
            raise needs_copy(function, f"converting {tensor.dtype} to {wanted}")
        check_cast(function, tensor.dtype, wanted)
        tensor = tensor.clone(wanted)
    if target is not tensor.backend.device:
        same_memory = target.domain is not None and target.domain is x.device.domain
        if copy is False and not same_memory:
            raise needs_copy(function, f"moving from {x.device} to {target}")
        tensor = transfer(tensor, target)
    if copy and tensor.storage is source.storage:
        tensor = tensor.clone()
    return x if tensor is source else Array(tensor)


def filled(
    function: str, shape: tuple[int, ...], value: Any, dtype: DType | None, device: Device
) -> Tensor:
    """A constant from a Python or NumPy scalar. It is a kernel parameter, not a transfer."""
    if dtype is None:
        value = weakened(value)
    if type(value) not in SCALAR_TYPES:
        data = as_host_array(function, value, dtype)
        if data.ndim:
            raise TypeError(f"{function}: needs a scalar, got shape {data.shape}; use broadcast_to")
        value, dtype = data.item(), as_dtype(function, data.dtype)
    elif dtype is None:
        dtype = UINT64 if type(value) is int and value >= 1 << 63 else default_for(type(value))
    return device._backend.full(shape, convert_scalar(function, value, dtype), dtype)


def needs_copy(function: str, action: str) -> ValueError:
    return ValueError(f"{function}: {action} needs a copy, but copy=False; pass copy=None")
