"""The one file that calls wgpu-native, through its C interface.

Recording a dispatch this way takes a quarter of the time that wgpu's Python classes need. Nothing
here locks: the caller does. wgpu aborts the process on any error at `submit`, so every error is
caught before that, and a lost device is never submitted to.
"""

from __future__ import annotations

import atexit
import ctypes
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._core.errors import DeviceLostError, DeviceUnavailableError, OutOfMemoryError
from .bindings import ffi, lib

Handle: TypeAlias = Any

MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST = 0x1, 0x2, 0x4, 0x8
UNIFORM, STORAGE, QUERY_RESOLVE = 0x40, 0x80, 0x200

_FEATURES = {
    "immediates": lib.WGPUNativeFeature_Immediates,
    "mappable-primary-buffers": lib.WGPUNativeFeature_MappablePrimaryBuffers,
    "shader-f64": lib.WGPUNativeFeature_ShaderF64,
    "shader-int64": lib.WGPUNativeFeature_ShaderInt64,
    "subgroup": lib.WGPUNativeFeature_Subgroup,
    "timestamp-query": lib.WGPUFeatureName_TimestampQuery,
}
_LIMITS = {
    "max-buffer-size": "maxBufferSize",
    "max-storage-buffer-binding-size": "maxStorageBufferBindingSize",
    "max-storage-buffers-per-shader-stage": "maxStorageBuffersPerShaderStage",
    "max-compute-workgroup-storage-size": "maxComputeWorkgroupStorageSize",
    "max-compute-invocations-per-workgroup": "maxComputeInvocationsPerWorkgroup",
    "max-compute-workgroup-size-x": "maxComputeWorkgroupSizeX",
    "max-immediate-size": "maxImmediateSize",
}
_BACKENDS = {4: "D3D12", 5: "Metal", 6: "Vulkan"}
_ADAPTER_TYPES = {1: "discrete", 2: "integrated", 3: "software"}
_PRIMARY_BACKENDS = 0b101101  # not OpenGL, which lacks 64-bit types and gets `%` wrong
_DISCARD_LABELS = 0b100  # and with that, no validation layer or debug information
_BOUNDS_CHECKS_ONLY = 0x1  # our loops all end, and bounding them costs 8% of a matmul
_COMPUTE_STAGE = 0x4
_NULL = ffi.NULL


class KernelError(RuntimeError):
    """wgpu refused a shader or a command."""


# Replaced at exit and in a forked child, where a call on an older handle would hang.
_era = [object()]
_connections: weakref.WeakSet[Connection] = weakref.WeakSet()
_drivers_loaded = False


def _end_era() -> None:
    _era[0] = object()


def _disown_parents_devices() -> None:
    _end_era()
    for connection in list(_connections):
        connection.retire()
    if _drivers_loaded:
        _skip_native_exit_handlers()


def _skip_native_exit_handlers() -> None:
    """End this process as soon as Python has finished. In a forked child, a driver's own exit
    handlers would wait for threads that are gone, or close what the parent still uses."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):  # the last handler runs first, and is given the exit status
        libc.on_exit(libc._exit, None)


atexit.register(_end_era)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_parents_devices)


def _text(view: Any) -> str:
    return ffi.string(view.data, view.length).decode(errors="replace") if view.data else ""


def _string(text: str) -> tuple[Any, int]:
    data = ffi.new("char[]", text.encode())
    return data, len(data) - 1


def _read_limits(read: Callable[[Handle, Any], int], handle: Handle) -> dict[str, int]:
    limits = ffi.new("WGPULimits *")
    read(handle, limits)
    return {name: getattr(limits, field) for name, field in _LIMITS.items()}


# Callbacks find their receiver by a number, so that one that comes late harms nothing.
_numbers = itertools.count(1)
_outcomes: dict[int, list[Any]] = {}


def _mailbox() -> tuple[Any, list[Any]]:
    number = next(_numbers)
    return ffi.cast("void *", number), _outcomes.setdefault(number, [])


def _post(userdata: Any, outcome: Any, *, last: bool) -> None:
    number = int(ffi.cast("size_t", userdata))
    (_outcomes.pop if last else _outcomes.get)(number, []).append(outcome)  # type: ignore[operator]


@ffi.callback("WGPURequestDeviceCallback")
def _on_device(status: int, device: Handle, message: Any, userdata: Any, _: Any) -> None:
    _post(userdata, (device, _text(message)), last=True)


@ffi.callback("WGPUUncapturedErrorCallback")
def _on_error(device: Handle, kind: int, message: Any, userdata: Any, _: Any) -> None:
    _post(userdata, _text(message), last=False)


@ffi.callback("WGPUDeviceLostCallback")
def _on_loss(device: Handle, reason: int, message: Any, userdata: Any, _: Any) -> None:
    _post(userdata, f"the device is lost: {_text(message)}", last=False)


@ffi.callback("WGPUBufferMapCallback")
def _on_map(status: int, message: Any, userdata: Any, _: Any) -> None:
    _post(userdata, status == lib.WGPUMapAsyncStatus_Success, last=True)


def find_adapters() -> list[dict[str, Any]]:
    """A description of each adapter, with its handle, from a new instance."""
    global _drivers_loaded
    _drivers_loaded = True
    if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
        os.environ.setdefault("NODEVICE_SELECT", "1")  # or Mesa complains on stderr
    extras = ffi.new("WGPUInstanceExtras *", {"backends": _PRIMARY_BACKENDS})
    extras.flags = _DISCARD_LABELS
    extras.chain.sType = lib.WGPUSType_InstanceExtras
    descriptor = ffi.new("WGPUInstanceDescriptor *", [ffi.cast("WGPUChainedStruct *", extras)])
    instance = lib.wgpuCreateInstance(descriptor)
    handles = ffi.new("WGPUAdapter[]", lib.wgpuInstanceEnumerateAdapters(instance, _NULL, _NULL))
    lib.wgpuInstanceEnumerateAdapters(instance, _NULL, handles)
    return [_describe(handle) for handle in handles]


def _describe(adapter: Handle) -> dict[str, Any]:
    info = ffi.new("WGPUAdapterInfo *")
    lib.wgpuAdapterGetInfo(adapter, info)
    features = [name for name, n in _FEATURES.items() if lib.wgpuAdapterHasFeature(adapter, n)]
    return {
        "name": _text(info.device),
        "backend": _BACKENDS.get(info.backendType, "unknown"),
        "type": _ADAPTER_TYPES.get(info.adapterType, "unknown"),
        "driver": _text(info.description),
        "features": frozenset(features),
        "limits": _read_limits(lib.wgpuAdapterGetLimits, adapter),
        "subgroup_sizes": (info.subgroupMinSize, info.subgroupMaxSize),
        "_handle": adapter,
    }


class Connection:
    """A logical device, its queue, and the commands that are recorded but not yet submitted."""

    def __init__(self, adapter: Handle, features: Iterable[str], limits: Mapping[str, int]) -> None:
        self._era = _era[0]
        self._loss: list[str] = []
        errors, self._errors = _mailbox()
        answer, answers = _mailbox()
        wanted = ffi.new("WGPUFeatureName[]", [_FEATURES[name] for name in features])
        required = ffi.new("WGPULimits *")
        lib.wgpuAdapterGetLimits(adapter, required)
        for name, value in limits.items():
            setattr(required, _LIMITS[name], value)
        mode = lib.WGPUCallbackMode_AllowSpontaneous
        descriptor = {
            "requiredFeatureCount": len(wanted),
            "requiredFeatures": wanted,
            "requiredLimits": required,
            "deviceLostCallbackInfo": (_NULL, mode, _on_loss, errors),
            "uncapturedErrorCallbackInfo": (_NULL, _on_error, errors),
        }
        lib.wgpuAdapterRequestDevice(
            adapter,
            ffi.new("WGPUDeviceDescriptor *", descriptor),
            (_NULL, mode, _on_device, answer, _NULL),
        )
        device, message = answers[0]
        if not device:
            raise DeviceUnavailableError(f"Domain: the adapter gave no device: {message}")
        self._device = self._own(device, lib.wgpuDeviceRelease)
        self._queue = self._own(lib.wgpuDeviceGetQueue(device), lib.wgpuQueueRelease)
        self.limits = _read_limits(lib.wgpuDeviceGetLimits, device)
        self._encoder = self._pass = self._pipeline = None
        self.on_retire: Callable[[], None] = lambda: None
        _connections.add(self)

    def retire(self) -> None:
        """Abandon the recorded work of a device that `check` will refuse from now on."""
        self._encoder = self._pass = None
        self.on_retire()

    def give_up(self, reason: str) -> None:
        """Take the device for lost."""
        self._loss.append(reason)
        self.retire()

    def _own(self, handle: Handle, release: Callable[[Handle], None]) -> Handle:
        """Release `handle` when it is dropped. wgpu keeps what queued work still needs."""
        era, eras, loss = self._era, _era, self._loss
        return ffi.gc(handle, lambda _: release(handle) if eras[0] is era and not loss else None)

    def check(self) -> None:
        """Raise if the device cannot be used, or if the last call failed."""
        if self._era is not _era[0]:
            raise DeviceUnavailableError(
                "this array's device belongs to the parent process and does not survive fork; "
                "start workers with the 'spawn' method, or send them arrays by pickle"
            )
        if self._errors:
            message = "\n".join(self._errors)
            self._errors.clear()
            if "device is lost" in message:
                self.give_up(message)
            elif "Not enough memory" in message or "out of memory" in message.lower():
                raise OutOfMemoryError(message)
            else:
                raise KernelError(message)
        if self._loss:
            raise DeviceLostError(
                "the driver has given up this device, and its arrays with it; "
                f"continue on a new Domain()\n{self._loss[0]}"
            )

    def _made(self, handle: Handle, release: Callable[[Handle], None]) -> Handle:
        handle = self._own(handle, release)
        self.check()
        return handle

    # Resources

    def create_buffer(self, size: int, usage: int) -> Handle:
        self.check()
        descriptor = ffi.new("WGPUBufferDescriptor *", {"size": size, "usage": usage})
        buffer = lib.wgpuDeviceCreateBuffer(self._device, descriptor)
        return self._made(buffer, lib.wgpuBufferRelease)

    def create_layout(self, writable: Sequence[bool], uniform: bool) -> Handle:
        """The layout of storage buffers, then perhaps a uniform one with a dynamic offset."""
        self.check()
        kinds = lib.WGPUBufferBindingType_ReadOnlyStorage, lib.WGPUBufferBindingType_Storage
        buffers = [{"type": kinds[write]} for write in writable]
        buffers += [{"type": lib.WGPUBufferBindingType_Uniform, "hasDynamicOffset": 1}] * uniform
        entries = ffi.new(
            "WGPUBindGroupLayoutEntry[]",
            [
                {"binding": i, "visibility": _COMPUTE_STAGE, "buffer": b}
                for i, b in enumerate(buffers)
            ],
        )
        fields = {"entryCount": len(entries), "entries": entries}
        descriptor = ffi.new("WGPUBindGroupLayoutDescriptor *", fields)
        layout = lib.wgpuDeviceCreateBindGroupLayout(self._device, descriptor)
        return self._made(layout, lib.wgpuBindGroupLayoutRelease)

    def create_pipeline(self, source: str, layout: Handle, immediate_bytes: int) -> Handle:
        self.check()
        device, code = self._device, _string(source)
        wgsl = ffi.new("WGPUShaderSourceWGSL *", [(_NULL, lib.WGPUSType_ShaderSourceWGSL), code])
        descriptor = ffi.new("WGPUShaderModuleDescriptor *", [ffi.addressof(wgsl, "chain")])
        module = lib.wgpuDeviceCreateShaderModuleTrusted(device, descriptor, _BOUNDS_CHECKS_ONLY)
        module = self._made(module, lib.wgpuShaderModuleRelease)

        layouts = ffi.new("WGPUBindGroupLayout[]", [layout])
        fields = [_NULL, (_NULL, 0), 1, layouts, immediate_bytes]
        descriptor = ffi.new("WGPUPipelineLayoutDescriptor *", fields)
        whole = lib.wgpuDeviceCreatePipelineLayout(device, descriptor)
        whole = self._made(whole, lib.wgpuPipelineLayoutRelease)

        stage = {"module": module, "entryPoint": _string("main")}
        descriptor = ffi.new("WGPUComputePipelineDescriptor *", {"layout": whole, "compute": stage})
        pipeline = lib.wgpuDeviceCreateComputePipeline(device, descriptor)
        return self._made(pipeline, lib.wgpuComputePipelineRelease)

    def create_bind_group(
        self, layout: Handle, ranges: Sequence[tuple[Handle, int, int]]
    ) -> Handle:
        """Bind (buffer, offset, size) ranges in order."""
        self.check()
        entries = ffi.new("WGPUBindGroupEntry[]", [(_NULL, i, *r) for i, r in enumerate(ranges)])
        fields = (_NULL, (_NULL, 0), layout, len(ranges), entries)
        group = lib.wgpuDeviceCreateBindGroup(
            self._device, ffi.new("WGPUBindGroupDescriptor *", fields)
        )
        return self._made(group, lib.wgpuBindGroupRelease)

    # Recording

    def _commands(self) -> Handle:
        """The open encoder, outside any pass."""
        self.check()
        if self._pass is not None:
            ending, self._pass = self._pass, None
            lib.wgpuComputePassEncoderEnd(ending)
            lib.wgpuComputePassEncoderRelease(ending)
        if self._encoder is None:
            self._encoder = lib.wgpuDeviceCreateCommandEncoder(self._device, _NULL)
        return self._encoder

    def begin_pass(self, queries: Handle = None, first_query: int = 0) -> Handle:
        """Start a compute pass, with its start and end time written to two queries if given."""
        descriptor = _NULL
        if queries is not None:
            fields = (_NULL, queries, first_query, first_query + 1)
            writes = ffi.new("WGPUPassTimestampWrites *", fields)
            descriptor = ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
        self._pipeline = None
        self._pass = lib.wgpuCommandEncoderBeginComputePass(self._commands(), descriptor)
        return self._pass

    def dispatch(
        self, pipeline: Handle, group: Handle, params: bytes | int, across: int, down: int
    ) -> None:
        """Record a launch. `params` is the immediates, or the uniform buffer's offset."""
        commands = self._pass
        if commands is None:
            commands = self.begin_pass()
        if pipeline is not self._pipeline:
            lib.wgpuComputePassEncoderSetPipeline(commands, pipeline)
            self._pipeline = pipeline
        if isinstance(params, bytes):
            lib.wgpuComputePassEncoderSetBindGroup(commands, 0, group, 0, _NULL)
            lib.wgpuComputePassEncoderSetImmediates(commands, 0, params, len(params))
        else:
            lib.wgpuComputePassEncoderSetBindGroup(commands, 0, group, 1, (params,))
        lib.wgpuComputePassEncoderDispatchWorkgroups(commands, across, down, 1)

    def copy(self, source: Handle, start: int, target: Handle, at: int, size: int) -> None:
        """Record a copy between two different buffers. All three numbers are multiples of 4."""
        lib.wgpuCommandEncoderCopyBufferToBuffer(self._commands(), source, start, target, at, size)

    def write(self, buffer: Handle, data: bytearray) -> None:
        """Fill the start of a buffer, after all submitted work and before all recorded work."""
        self.check()
        lib.wgpuQueueWriteBuffer(self._queue, buffer, 0, ffi.from_buffer(data), len(data))

    def submit(self) -> int | None:
        """Send what was recorded, if anything, and return the submission's number."""
        self.check()
        if self._encoder is None:
            return None
        encoder, self._encoder = self._commands(), None
        commands = lib.wgpuCommandEncoderFinish(encoder, _NULL)
        lib.wgpuCommandEncoderRelease(encoder)
        self.check()
        number = lib.wgpuQueueSubmitForIndex(self._queue, 1, (commands,))
        lib.wgpuCommandBufferRelease(commands)
        return number

    # Waiting and mapping

    def poll(self) -> bool:
        """Let finished work report back. Returns whether the queue is idle."""
        self.check()
        # The header declares a word, but the library sets one byte and leaves garbage in the rest.
        return bool(lib.wgpuDevicePoll(self._device, False, _NULL) & 0xFF)

    def wait_for(self, submission: int) -> None:
        self.check()
        lib.wgpuDevicePoll(self._device, True, (submission,))

    def start_map(self, buffer: Handle, mode: int, size: int) -> list[bool]:
        """Ask for a buffer's first bytes. A later `poll` puts the outcome in the list."""
        self.check()
        userdata, outcome = _mailbox()
        callback = (_NULL, lib.WGPUCallbackMode_AllowSpontaneous, _on_map, userdata, _NULL)
        lib.wgpuBufferMapAsync(buffer, mode, 0, size, callback)
        return outcome

    def mapped(self, buffer: Handle, size: int) -> np.ndarray:
        """The bytes of a mapped buffer. They do not keep it alive."""
        self.check()
        pointer = lib.wgpuBufferGetMappedRange(buffer, 0, size)
        return np.frombuffer(ffi.buffer(pointer, size), np.uint8)

    def unmap(self, buffer: Handle) -> None:
        self.check()
        lib.wgpuBufferUnmap(buffer)

    # Timing

    def create_timestamps(self, count: int) -> Handle:
        self.check()
        fields = {"type": lib.WGPUQueryType_Timestamp, "count": count}
        descriptor = ffi.new("WGPUQuerySetDescriptor *", fields)
        queries = lib.wgpuDeviceCreateQuerySet(self._device, descriptor)
        return self._made(queries, lib.wgpuQuerySetRelease)

    def resolve_timestamps(self, queries: Handle, count: int, target: Handle) -> float:
        """Record a copy of the first queries to a buffer. Returns the nanoseconds in a tick."""
        lib.wgpuCommandEncoderResolveQuerySet(self._commands(), queries, 0, count, target, 0)
        return lib.wgpuQueueGetTimestampPeriod(self._queue)
