"""Streams and events. A device has one queue, so the work of all its streams runs in order."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar, NoReturn

from ..._devices.device import Device
from .device import numbered

_streams: ContextVar[tuple[Stream, ...]] = ContextVar("streams", default=())
"""The thread's current stream, after those that its `with` blocks will bring back."""


class Event:
    """A point in a device's work. One that keeps time waits for that work when it is recorded."""

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("Event: processes cannot share one; leave interprocess out")
        self._timed = not disable_timing
        self._unfinished: Device | None = None
        self._seconds: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Mark the end of the work so far, on the stream's device or the current one."""
        self._unfinished = (stream or Stream.null)._device
        if self._timed:
            self.synchronize()
            self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        """Wait for the work before the event."""
        if self._unfinished is not None:
            self._unfinished.synchronize()
            self._unfinished = None

    @property
    def done(self) -> bool:
        """True, after waiting: deferred work would never start while a program only polls."""
        self.synchronize()
        return True


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """The milliseconds between the end of the work before one event and before the other."""
    if not (isinstance(start_event, Event) and isinstance(end_event, Event)):
        raise TypeError("get_elapsed_time: needs two events")
    if start_event._seconds is None or end_event._seconds is None:
        raise RuntimeError("get_elapsed_time: both events must be recorded, without disable_timing")
    return 1e3 * (end_event._seconds - start_event._seconds)


class Stream:
    """A name for the queue of the device on which it is made. `Stream.null` follows the device."""

    null: ClassVar[Stream]
    ptds: ClassVar[Stream]

    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: int | None = None,
    ) -> None:
        self._own = None if null or ptds else numbered("Stream")
        self.is_non_blocking = non_blocking

    @property
    def _device(self) -> Device:
        return numbered("Stream", self._own)

    @property
    def device_id(self) -> int:
        """The number of its device, or -1 if it follows the current one."""
        return -1 if self._own is None else self._own.id

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Stream) and self._own is other._own is None)

    def __hash__(self) -> int:
        return 0 if self._own is None else id(self)

    def __enter__(self) -> Stream:
        _streams.set((*(_streams.get() or (Stream.null,)), self))
        return self

    def __exit__(self, *error: object) -> None:
        _streams.set(_streams.get()[:-1])

    def use(self) -> Stream:
        """Make this the thread's current stream, until an enclosing `with` block ends."""
        _streams.set((*_streams.get()[:-1], self))
        return self

    def synchronize(self) -> None:
        """Wait for the work on its device."""
        self._device.synchronize()

    @property
    def done(self) -> bool:
        """True, after waiting: deferred work would never start while a program only polls."""
        self.synchronize()
        return True

    def record(self, event: Event | None = None) -> Event:
        """Record `event`, or a new one that keeps no time, and return it."""
        event = event or Event(disable_timing=True)
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Have later work follow the event's. On the same device it does so anyway."""
        if event._unfinished is not self._device:
            event.synchronize()

    def launch_host_func(self, callback: Callable[[Any], object], arg: Any) -> None:
        """Wait for the work so far, and call `callback(arg)`."""
        self.synchronize()
        callback(arg)

    def add_callback(self, callback: Callable[[Stream, int, Any], object], arg: Any) -> None:
        """Wait for the work so far, and call `callback(stream, 0, arg)`."""
        self.synchronize()
        callback(self, 0, arg)

    def is_capturing(self) -> bool:
        """False, since `begin_capture` raises."""
        return False

    def begin_capture(self, mode: Any = None) -> NoReturn:
        """Raise `NotImplementedError`. `jit` is the way to record work and repeat it."""
        raise NotImplementedError("begin_capture: there are no CUDA graphs; use array_api_gpu.jit")


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


class ExternalStream(Stream):
    """Another library's CUDA stream. Making one raises `NotImplementedError`."""

    def __init__(self, ptr: int, device_id: int = -1) -> None:
        raise NotImplementedError("ExternalStream: no work runs on CUDA's streams; use Stream()")


def get_current_stream(device_id: int = -1) -> Stream:
    """The stream that the thread chose last for this device, or else `Stream.null`."""
    device = numbered("get_current_stream", device_id)
    return next((x for x in reversed(_streams.get()) if x._own in (None, device)), Stream.null)
