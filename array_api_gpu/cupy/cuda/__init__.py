"""`cupy.cuda`: devices, streams, events and pools, with their meanings under wgpu."""

from ..._devices.domain import is_available
from . import device, memory, pinned_memory, runtime, stream
from .device import Device, get_device_id
from .memory import (
    MemoryPool,
    OutOfMemoryError,
    alloc,
    get_allocator,
    malloc_managed,
    set_allocator,
    using_allocator,
)
from .pinned_memory import PinnedMemoryPool, alloc_pinned_memory, set_pinned_memory_allocator
from .stream import Event, ExternalStream, Stream, get_current_stream, get_elapsed_time

__all__ = [
    "Device", "Event", "ExternalStream", "MemoryPool", "OutOfMemoryError", "PinnedMemoryPool",
    "Stream", "alloc", "alloc_pinned_memory", "device", "get_allocator", "get_current_stream",
    "get_device_id", "get_elapsed_time", "is_available", "malloc_managed", "memory",
    "pinned_memory", "runtime", "set_allocator", "set_pinned_memory_allocator", "stream",
    "using_allocator",
]  # fmt: skip
