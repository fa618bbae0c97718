"""`cupy.cuda.device`."""

from __future__ import annotations

import numbers
from typing import Any

from ..._core.errors import DeviceUnavailableError
from ..._devices import device as devices
from ..._devices.domain import Domain
from ..._devices.placement import as_device


def numbered(function: str, device: Any = None) -> devices.Device:
    """The device with this number. None and CuPy's -1 are the current one."""
    if isinstance(device, devices.Device):
        return device
    if device is not None and not isinstance(device, numbers.Integral):
        raise TypeError(f"{function}: needs a device or its number, got {type(device).__name__}")
    if device is None or device == -1:
        return as_device(function, None)
    if int(device) < 0:
        raise DeviceUnavailableError(f"{function}: there is no device number {device}")
    return as_device(function, f"gpu:{int(device)}")


def domain_of(function: str, device: Any = None) -> Domain:
    """The domain of the device with this number, or of the current one."""
    domain = numbered(function, device).domain
    if domain is None:
        raise DeviceUnavailableError(f'{function}: the current device is "cpu", which is no GPU')
    return domain


class _StandsForDevice(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, devices.Device)


class Device(metaclass=_StandsForDevice):
    """`Device(i)` is the device "gpu:i", and `Device()` the current one: what `x.device` gives."""

    def __new__(cls, device: Any = None) -> Any:
        return numbered("Device", device)


def get_device_id() -> int:
    """The number of the current device."""
    return numbered("get_device_id").id
