"""How much memory an adapter has, which wgpu does not report."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import sys

from .._core.errors import DeviceUnavailableError
from .._runtime.adapters import Adapter

_INSTANCE_CREATE_INFO = 1
_DEVICE_LOCAL = 1
_MAX_DEVICES = 64
# Offsets in VkPhysicalDeviceProperties and VkPhysicalDeviceMemoryProperties, and room for either.
_NAME_AT, _HEAP_COUNT_AT, _HEAPS_AT, _ROOM = 20, 260, 264, 1024


def capacity(adapter: Adapter) -> int:
    """The bytes of the adapter's largest heap, or of the host's memory if it has none."""
    if size := _vulkan_heaps().get(adapter.name):
        return size
    if adapter.type != "discrete" and sys.platform != "win32":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    raise DeviceUnavailableError(
        f"mem_info: {adapter} does not say how much memory it has; set a memory limit"
    )


@functools.cache
def _vulkan_heaps() -> dict[str, int]:
    """The largest local heap of each device that Vulkan knows, by the device's name."""
    try:
        vulkan = ctypes.CDLL("vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1")
    except OSError:
        return {}
    instance, request = ctypes.c_void_p(), (ctypes.c_uint32 * 16)(_INSTANCE_CREATE_INFO)
    if vulkan.vkCreateInstance(request, None, ctypes.byref(instance)):
        return {}
    try:
        count, handles = ctypes.c_uint32(_MAX_DEVICES), (ctypes.c_void_p * _MAX_DEVICES)()
        if vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) < 0:
            return {}
        return dict(_largest_heap(vulkan, ctypes.c_void_p(x)) for x in handles[: count.value])
    finally:
        vulkan.vkDestroyInstance(instance, None)


def _largest_heap(vulkan: ctypes.CDLL, device: ctypes.c_void_p) -> tuple[str, int]:
    properties, memory = ctypes.create_string_buffer(_ROOM), ctypes.create_string_buffer(_ROOM)
    vulkan.vkGetPhysicalDeviceProperties(device, properties)
    vulkan.vkGetPhysicalDeviceMemoryProperties(device, memory)
    name = properties.raw[_NAME_AT:].partition(b"\0")[0].decode(errors="replace")
    (count,) = struct.unpack_from("I", memory.raw, _HEAP_COUNT_AT)
    heaps = struct.iter_unpack("QI4x", memory.raw[_HEAPS_AT : _HEAPS_AT + 16 * count])
    return name, max((size for size, flags in heaps if flags & _DEVICE_LOCAL), default=0)
