"""From what users pass as `device=` to a device."""

from __future__ import annotations

import contextlib
import copyreg
import os
import re
import warnings
from collections.abc import Iterator
from typing import TypeAlias

from .._core.errors import DeviceUnavailableError
from .._core.lock import Lock
from .device import CPU, Device, chosen as _chosen
from .domain import DRIVER_ADVICE, Domain, adapters, live_domains

DeviceLike: TypeAlias = Device | str

_GPU_NAME = re.compile(r"gpu(?::([0-9]{1,9}))?")
_lock = Lock()
_named: dict[str | None, Device] = {}


def _forget_parents_devices() -> None:
    global _lock
    _lock = Lock()
    _named.clear()
    live_domains.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_devices)


chosen_device = _chosen.get
"""The device of the innermost `default_device` block, if there is one."""


def as_device(function: str, device: DeviceLike | None) -> Device:
    """The device that `device` names; for None, the default."""
    if isinstance(device, Device):
        return device
    if device is None:
        return _chosen.get() or _named.get(None) or _find_default()
    if not isinstance(device, str):
        raise TypeError(
            f"{function}: device must be a Device, 'gpu', 'gpu:N' or 'cpu', "
            f"got {type(device).__name__}"
        )
    return _named.get(device) or _open(function, device)


def open_default() -> Device | None:
    """The default device, unless it has yet to be opened."""
    return _chosen.get() or _named.get(None)


def _open(function: str, name: str) -> Device:
    if name == "cpu":
        return CPU
    match = _GPU_NAME.fullmatch(name)
    if not match:
        raise ValueError(f"{function}: unknown device {name!r}; use 'gpu', 'gpu:N' or 'cpu'")
    index = int(match[1] or 0)
    full_name = f"gpu:{index}"
    with _lock:
        if full_name not in _named:
            device = Domain(index, portable=os.environ.get("ARRAY_API_GPU_PORTABLE") == "1").gpu
            device._name = full_name
            _named[full_name] = device
        return _named.setdefault(name, _named[full_name])


def _find_default() -> Device:
    name, complaint = os.environ.get("ARRAY_API_GPU_DEVICE"), None
    if not name:
        found = adapters()
        name = "gpu" if found else "cpu"
        if not found:
            complaint = "no GPU adapter was found, so arrays go to the 'cpu' device (NumPy)"
        elif found[0].type == "software":
            complaint = f"the only adapter is {found[0]}, which runs slowly on the CPU"
    with _lock:
        first = None not in _named
        device = _named.setdefault(None, _open("ARRAY_API_GPU_DEVICE", name))
    if complaint and first:
        warnings.warn(
            f"array_api_gpu: {complaint}. {DRIVER_ADVICE} To silence this, pass device= or set "
            "ARRAY_API_GPU_DEVICE.",
            RuntimeWarning,
            stacklevel=4,
        )
    return device


def device_named(name: str) -> Device:
    """The device that prints as `name`, or the default where this process has no such device."""
    if not isinstance(name, str):
        raise TypeError(f"device_named: needs a string, got {type(name).__name__}")
    for domain in list(live_domains):
        for side in ("gpu", "cpu"):
            if name == f"domain{domain.id}:{side}":
                with contextlib.suppress(AttributeError, DeviceUnavailableError):
                    return getattr(domain, side)
    try:
        return as_device("device_named", name)
    except (ValueError, DeviceUnavailableError):
        return as_device("pickle", None)


copyreg.pickle(Device, lambda device: (device_named, (str(device),)))


def default_device(device: DeviceLike) -> contextlib.AbstractContextManager[Device]:
    """Within a `with` block, put arrays that are made without `device=` on this device.

    The choice belongs to the current thread or asyncio task.
    """
    return _choose(as_device("default_device", device))


@contextlib.contextmanager
def _choose(device: Device) -> Iterator[Device]:
    token = _chosen.set(device)
    try:
        yield device
    finally:
        _chosen.reset(token)
