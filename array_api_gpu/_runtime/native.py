"""The one file that calls wgpu-native, through its C interface.

Recording a dispatch this way takes a quarter of the time that wgpu's Python classes need. Nothing
here locks: the caller does. wgpu aborts the process on any error at `submit`, so every error is
caught before that, and a lost device is never submitted to.

Python swallows a Ctrl-C that lands in a finalizer or a callback. So those that run often are
written in C, as `list.append` and `functools.partial` are, where no signal is handled.
"""

from __future__ import annotations

import ctypes
import functools
import logging
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core.errors import DeviceLostError, DeviceUnavailableError, KernelError, OutOfMemoryError
from .bindings import ffi, lib

Handle: TypeAlias = Any

MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST = 0x1, 0x2, 0x4, 0x8
UNIFORM, STORAGE, INDIRECT, QUERY_RESOLVE = 0x40, 0x80, 0x100, 0x200
_COPIED = COPY_SRC | COPY_DST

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
_SPONTANEOUS = lib.WGPUCallbackMode_AllowSpontaneous
MAPPED = lib.WGPUMapAsyncStatus_Success

_set_pipeline = lib.wgpuComputePassEncoderSetPipeline
_set_bind_group = lib.wgpuComputePassEncoderSetBindGroup
_set_immediates = lib.wgpuComputePassEncoderSetImmediates
_dispatch = lib.wgpuComputePassEncoderDispatchWorkgroups
_KINDS = (
    "BindGroup", "BindGroupLayout", "Buffer", "CommandBuffer", "CommandEncoder",
    "ComputePassEncoder", "ComputePipeline", "Device", "PipelineLayout", "QuerySet", "Queue",
    "ShaderModule",
)  # fmt: skip


FOLD = 512
"""The width of a grid that has more workgroups than one dimension holds."""
SCRATCH_BYTES = 1 << 20
MAX_PARAMETER_BYTES = 8192
SCRATCH_ALIGNMENT = 256


class CompiledKernel:
    """A compiled pipeline. Kernels with one `layout` share their bind groups."""

    __slots__ = ("layout", "name", "pipeline", "uniform")

    def __init__(self, name: str, pipeline: Handle, layout: Handle, uniform: bool) -> None:
        self.name = name
        self.pipeline = pipeline
        self.layout = layout
        self.uniform = uniform


class Indirect(NamedTuple):
    """In place of a number of workgroups: where the GPU finds what `grid_of` would give."""

    buffer: Handle
    offset: int


def grid_of(groups: int) -> tuple[int, int, int]:
    """A number of workgroups as those along three axes."""
    return (groups, 1, 1) if groups < 65536 else (FOLD, -(-groups // FOLD), 1)


class Copy(NamedTuple):
    """A copy to a buffer, from another or from a few bytes. All numbers are multiples of 4."""

    source: Handle | bytes
    start: int
    target: Handle
    at: int
    size: int


class Resolve(NamedTuple):
    """A copy of the first timestamps of a set to a buffer."""

    queries: Handle
    number: int
    target: Handle


Command: TypeAlias = tuple[CompiledKernel | None, Any, bytes, int | Indirect, int, Any]
"""A launch: its kernel, bind group, parameters, workgroups and work, and the set and the index of
its timestamps or None. Without a kernel, the second item is a `Copy` or a `Resolve`."""

_connections: list[weakref.ref[Connection]] = []
# Each callback that is awaited, and the list that it fills. It may come after its device is gone.
_callbacks: dict[Any, list[int]] = {}
_drivers_loaded = False


def _disown_parents_devices() -> None:
    for reference in _connections:
        if connection := reference():
            connection.retire(
                DeviceUnavailableError,
                "this array's device belongs to the parent process and does not survive fork; "
                "start workers with the 'spawn' method, or send them arrays by pickle",
            )
    if _drivers_loaded:
        _skip_native_exit_handlers()


def _skip_native_exit_handlers() -> None:
    """End this process as soon as Python has finished. In a forked child, a driver's own exit
    handlers would wait for threads that are gone, or close what the parent still uses."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):  # the last handler runs first, and is given the exit status
        libc.on_exit(libc._exit, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_parents_devices)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """wgpu warns of this feature on a discrete card, where arrays use it only if the user asks."""
    return "MAPPABLE_PRIMARY_BUFFERS" not in record.getMessage()


def _text(view: Any) -> str:
    return ffi.string(view.data, view.length).decode(errors="replace") if view.data else ""


def _string(text: str) -> tuple[Any, int]:
    data = ffi.new("char[]", text.encode())
    return data, len(data) - 1


def _staged(scratch: bytearray, data: bytes) -> int:
    start = len(scratch)
    scratch += data
    scratch += bytes(-len(data) % SCRATCH_ALIGNMENT)
    return start


def _read_limits(read: Callable[[Handle, Any], int], handle: Handle) -> dict[str, int]:
    limits = ffi.new("WGPULimits *")
    read(handle, limits)
    return {name: getattr(limits, field) for name, field in _LIMITS.items()}


def _status_callback(c_type: str) -> tuple[Any, list[int]]:
    """The description of a callback, and the list to which it will append its status."""
    statuses: list[int] = []
    callback = ffi.callback("void(uint32_t)", statuses.append)  # it ignores the other arguments
    for other, answered in list(_callbacks.items()):
        if answered:
            _callbacks.pop(other, None)
    _callbacks[callback] = statuses
    return (_NULL, _SPONTANEOUS, ffi.cast(c_type, callback)), statuses


# What went wrong in each thread's last call: wgpu's messages, or an interrupt of this callback.
_errors: dict[int, list[Any]] = {}


def _post(outcome: Any) -> None:
    _errors.setdefault(threading.get_ident(), []).append(outcome)


@ffi.callback("WGPUUncapturedErrorCallback", onerror=lambda _, error, __: _post(error))
def _on_error(device: Handle, kind: int, message: Any, *_: Any) -> None:
    _post(_text(message))


@ffi.callback("WGPUDeviceLostCallback", onerror=lambda _, error, __: _post(error))
def _on_loss(device: Handle, reason: int, message: Any, *_: Any) -> None:
    _post(f"the device is lost: {_text(message)}")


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
        "vendor_id": info.vendorID,
        # Direct3D leaves the description empty, and has the driver's version in place of its name.
        "driver": _text(info.description) or _text(info.vendor),
        "features": frozenset(features),
        "limits": _read_limits(lib.wgpuAdapterGetLimits, adapter),
        "subgroup_sizes": (info.subgroupMinSize, info.subgroupMaxSize),
        "_handle": adapter,
    }


class Connection:
    """A logical device and its queue."""

    def __init__(self, adapter: Handle, features: Iterable[str], limits: Mapping[str, int]) -> None:
        self._refusal: tuple[type[Exception], str] | None = None
        self._releasers = {
            kind: functools.partial(getattr(lib, f"wgpu{kind}Release")) for kind in _KINDS
        }
        self.retired: list[Callable[[], None]] = []
        """Each is called when the device can no longer be used."""
        # Until it is imported wgpu logs nothing, and that import fails if its logger exists.
        if "wgpu" in sys.modules:
            logging.getLogger("wgpu").addFilter(_is_worth_logging)
        answers = []

        @ffi.callback("WGPURequestDeviceCallback")
        def on_device(status: int, device: Handle, message: Any, *_: Any) -> None:
            answers.append((device, _text(message)))

        wanted = ffi.new("WGPUFeatureName[]", [_FEATURES[name] for name in features])
        required = ffi.new("WGPULimits *")
        lib.wgpuAdapterGetLimits(adapter, required)
        for name, value in limits.items():
            setattr(required, _LIMITS[name], value)
        descriptor = {
            "requiredFeatureCount": len(wanted),
            "requiredFeatures": wanted,
            "requiredLimits": required,
            "deviceLostCallbackInfo": (_NULL, _SPONTANEOUS, _on_loss),
            "uncapturedErrorCallbackInfo": (_NULL, _on_error),
        }
        lib.wgpuAdapterRequestDevice(
            adapter,
            ffi.new("WGPUDeviceDescriptor *", descriptor),
            (_NULL, _SPONTANEOUS, on_device),
        )
        device, message = answers[0]
        if not device:
            raise DeviceUnavailableError(f"Domain: the adapter gave no device: {message}")
        self._device = self._own(device, "Device")
        self._queue = self._own(lib.wgpuDeviceGetQueue(device), "Queue")
        self.limits = _read_limits(lib.wgpuDeviceGetLimits, device)
        self._scratch = self.create_buffer(SCRATCH_BYTES + MAX_PARAMETER_BYTES, UNIFORM | _COPIED)
        _connections[:] = [*(each for each in _connections if each()), weakref.ref(self)]

    def _own(self, handle: Handle, kind: str) -> Handle:
        """Release `handle` when it is dropped. wgpu keeps what queued work still needs."""
        return ffi.gc(handle, self._releasers[kind])

    def stop_releasing(self) -> None:
        """Leak every handle. After a fork or a loss, and at exit, a release could hang."""
        for releaser in self._releasers.values():
            releaser.__setstate__((id, (), None, None))  # type: ignore[attr-defined]

    def retire(self, error: type[Exception], message: str) -> None:
        """Make every later use raise."""
        self._refusal = error, message
        self.stop_releasing()
        for listener in self.retired:
            listener()

    def give_up(self, reason: str) -> None:
        """Take the device for lost."""
        self.retire(
            DeviceLostError,
            "the driver has given up this device, and its arrays with it; "
            f"continue on a new Domain()\n{reason}",
        )

    def check(self) -> None:
        """Raise if the device cannot be used, or if this thread's last call failed."""
        if _errors and (errors := _errors.pop(threading.get_ident(), None)):
            for error in errors:
                if isinstance(error, BaseException):
                    raise error
            message = "\n".join(errors)
            if "device is lost" in message:
                self.give_up(message)
            elif "Not enough memory" in message or "out of memory" in message.lower():
                raise OutOfMemoryError(message)
            else:
                raise KernelError(message)
        if self._refusal:
            raise self._refusal[0](self._refusal[1])

    def _made(self, handle: Handle, kind: str) -> Handle:
        handle = self._own(handle, kind)
        self.check()
        return handle

    # Resources

    def create_buffer(self, size: int, usage: int) -> Handle:
        self.check()
        descriptor = ffi.new("WGPUBufferDescriptor *", {"size": size, "usage": usage})
        buffer = lib.wgpuDeviceCreateBuffer(self._device, descriptor)
        return self._made(buffer, "Buffer")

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
        return self._made(layout, "BindGroupLayout")

    def create_pipeline(self, source: str, layout: Handle, immediate_bytes: int) -> Handle:
        self.check()
        device, code = self._device, _string(source)
        wgsl = ffi.new("WGPUShaderSourceWGSL *", [(_NULL, lib.WGPUSType_ShaderSourceWGSL), code])
        descriptor = ffi.new("WGPUShaderModuleDescriptor *", [ffi.addressof(wgsl, "chain")])
        module = lib.wgpuDeviceCreateShaderModuleTrusted(device, descriptor, _BOUNDS_CHECKS_ONLY)
        module = self._made(module, "ShaderModule")

        layouts = ffi.new("WGPUBindGroupLayout[]", [layout])
        fields = [_NULL, (_NULL, 0), 1, layouts, immediate_bytes]
        descriptor = ffi.new("WGPUPipelineLayoutDescriptor *", fields)
        whole = lib.wgpuDeviceCreatePipelineLayout(device, descriptor)
        whole = self._made(whole, "PipelineLayout")

        stage = {"module": module, "entryPoint": _string("main")}
        descriptor = ffi.new("WGPUComputePipelineDescriptor *", {"layout": whole, "compute": stage})
        pipeline = lib.wgpuDeviceCreateComputePipeline(device, descriptor)
        return self._made(pipeline, "ComputePipeline")

    def create_bind_group(
        self, kernel: CompiledKernel, ranges: list[tuple[Handle, int, int]]
    ) -> Handle:
        """Bind (buffer, offset, size) ranges in order."""
        self.check()
        layout = kernel.layout
        ranges = ranges + [(self._scratch, 0, MAX_PARAMETER_BYTES)] * kernel.uniform
        entries = ffi.new("WGPUBindGroupEntry[]", [(_NULL, i, *r) for i, r in enumerate(ranges)])
        fields = (_NULL, (_NULL, 0), layout, len(ranges), entries)
        group = lib.wgpuDeviceCreateBindGroup(
            self._device, ffi.new("WGPUBindGroupDescriptor *", fields)
        )
        return self._made(group, "BindGroup")

    # Submitting

    def submit(self, commands: list[Command], most_work: int) -> None:
        """Send the first commands, up to about this much work, and take them off the list.

        If this is interrupted, each has either been sent or is still there.
        """
        self.check()
        encoder = lib.wgpuDeviceCreateCommandEncoder(self._device, _NULL)
        encoder = self._own(encoder, "CommandEncoder")
        count, scratch = self._encode(encoder, commands, most_work)
        batch = self._made(lib.wgpuCommandEncoderFinish(encoder, _NULL), "CommandBuffer")
        if scratch:  # which arrives after all earlier batches, and before this one
            data = ffi.from_buffer(scratch)
            lib.wgpuQueueWriteBuffer(self._queue, self._scratch, 0, data, len(scratch))
            self.check()
        # No signal is handled between these two, since the first calls nothing.
        del commands[:count]
        lib.wgpuQueueSubmit(self._queue, 1, (batch,))

    def _encode(
        self, encoder: Handle, commands: list[Command], most_work: int
    ) -> tuple[int, bytearray]:
        """Returns how many were taken, and their parameters and small uploads."""
        scratch, count = bytearray(), 0
        compute = current = last_group = last_params = None
        for kernel, group, params, groups, work, timer in commands:
            if count and (most_work <= 0 or len(scratch) + len(params) > SCRATCH_BYTES):
                break
            most_work -= work
            count += 1
            if compute and (kernel is None or timer):
                lib.wgpuComputePassEncoderEnd(compute)
                compute = current = None
            if kernel is None:
                self._encode_copy(encoder, group, scratch)
                continue
            if compute is None:
                compute = self._begin_pass(encoder, timer)
            if kernel is not current:
                _set_pipeline(compute, kernel.pipeline)
                current, last_group, last_params = kernel, None, None
            if kernel.uniform:
                _set_bind_group(compute, 0, group, 1, (_staged(scratch, params),))
            else:
                if group is not last_group:
                    _set_bind_group(compute, 0, last_group := group, 0, _NULL)
                if params != last_params:
                    _set_immediates(compute, 0, last_params := params, len(params))
            if isinstance(groups, Indirect):
                lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect(compute, *groups)
            elif groups < 65536:
                _dispatch(compute, groups, 1, 1)
            else:
                _dispatch(compute, *grid_of(groups))
        if compute:
            lib.wgpuComputePassEncoderEnd(compute)
        return count, scratch

    def _begin_pass(self, encoder: Handle, timer: tuple[Handle, int] | None) -> Handle:
        descriptor = _NULL
        if timer:
            writes = ffi.new("WGPUPassTimestampWrites *", (_NULL, *timer, timer[1] + 1))
            descriptor = ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
        compute = lib.wgpuCommandEncoderBeginComputePass(encoder, descriptor)
        return self._own(compute, "ComputePassEncoder")

    def _encode_copy(self, encoder: Handle, copy: Copy | Resolve, scratch: bytearray) -> None:
        if isinstance(copy, Resolve):
            queries, number, target = copy
            lib.wgpuCommandEncoderResolveQuerySet(encoder, queries, 0, number, target, 0)
            return
        source, start, *rest = copy
        if isinstance(source, bytes):
            source, start = self._scratch, _staged(scratch, source)
        lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, source, start, *rest)

    # Waiting and mapping

    def poll(self) -> bool:
        """Let finished work report back. Returns whether the queue is idle.

        This never blocks, since on Metal a wait for work that the system has killed can hang.
        """
        self.check()
        # The header declares a word, but the library sets one byte and leaves garbage in the rest.
        return bool(lib.wgpuDevicePoll(self._device, False, _NULL) & 0xFF)

    def start_wait(self) -> list[int]:
        """A later `poll` puts a status in the list, once what has been submitted is finished."""
        self.check()
        callback, statuses = _status_callback("WGPUQueueWorkDoneCallback")
        lib.wgpuQueueOnSubmittedWorkDone(self._queue, callback)
        return statuses

    def start_map(self, buffer: Handle, mode: int, size: int) -> list[int]:
        """Ask for a buffer's first bytes. A later `poll` puts the status in the list."""
        self.check()
        callback, statuses = _status_callback("WGPUBufferMapCallback")
        lib.wgpuBufferMapAsync(buffer, mode, 0, size, callback)
        return statuses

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
        return self._made(queries, "QuerySet")

    def nanoseconds_per_tick(self) -> float:
        return lib.wgpuQueueGetTimestampPeriod(self._queue)
