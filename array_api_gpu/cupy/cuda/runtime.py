"""The part of `cupy.cuda.runtime` that counts, chooses and describes devices."""

from __future__ import annotations

import itertools
from typing import Any, NoReturn

from ..._core.errors import DeviceUnavailableError
from ..._devices.capacity import capacity
from ..._devices.domain import adapters
from .device import domain_of, get_device_id, numbered

CUDARuntimeError = DeviceUnavailableError
is_hip = False


def getDeviceCount() -> int:
    """How many adapters are of the best one's type and graphics API.

    Programs share their work among all that are counted, so this leaves out a software adapter
    beside a card, and the same card under a second API.
    """
    kinds = [(adapter.type, adapter.backend) for adapter in adapters()]
    return len(list(itertools.takewhile(lambda kind: kind == kinds[0], kinds)))


def getDevice() -> int:
    """The number of the current device."""
    return get_device_id()


def setDevice(device: int) -> None:
    """Make the device with this number the thread's current one."""
    numbered("setDevice", device).use()


def deviceSynchronize() -> None:
    """Wait for the work on the current device."""
    numbered("deviceSynchronize").synchronize()


def memGetInfo() -> tuple[int, int]:
    """The current device's `mem_info`: its free bytes, and all of them."""
    return numbered("memGetInfo").mem_info


class _Properties(dict[str, Any]):
    def __missing__(self, key: str) -> NoReturn:
        raise KeyError(f"getDeviceProperties: wgpu does not report {key!r}, only {sorted(self)}")


def getDeviceProperties(device: int) -> dict[str, Any]:
    """Those of CUDA's properties that an adapter has. `major` and `minor` are 0: it has no CUDA."""
    adapter = domain_of("getDeviceProperties", device).adapter
    return _Properties(
        name=adapter.name.encode(),
        totalGlobalMem=capacity(adapter),
        sharedMemPerBlock=adapter.limits["max-compute-workgroup-storage-size"],
        maxThreadsPerBlock=adapter.limits["max-compute-invocations-per-workgroup"],
        warpSize=adapter.subgroup_sizes[1],
        integrated=int(adapter.type == "integrated"),
        major=0,
        minor=0,
    )


def driverGetVersion() -> int:
    """0, which is CUDA's answer where it has no driver."""
    return 0


runtimeGetVersion = driverGetVersion
