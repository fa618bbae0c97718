"""Allocation domains."""

from __future__ import annotations

import dataclasses
import itertools
import numbers
import weakref
from collections.abc import Sequence
from typing import Any

from .._core.errors import DeviceUnavailableError
from .._core.lock import Lock
from .._core.operation import Signature
from .._core.stack import seen_by
from .._core.tensor import Tensor
from .._core.user_source import UserFunction
from .._gpu.backend import GpuBackend
from .._gpu.loop_guard import apply_with_loops
from .._gpu.probe import calibrate
from .._gpu.shader.templates import preload
from .._gpu.user_repairs import repaired
from .._runtime import workers
from .._runtime.adapters import POWER_PREFERENCES, Adapter, ranked
from .._runtime.runtime import Runtime
from .._runtime.staging import LASTING_BACKENDS
from .device import Device
from .shared import SharedGpuBackend, SharedHostBackend
from .trials import guard_untried

DRIVER_ADVICE = (
    "Install your GPU's Vulkan driver (on Debian or Ubuntu: libvulkan1, with mesa-vulkan-drivers "
    "for AMD and Intel or NVIDIA's own driver). macOS and Windows need nothing extra."
)

_ids = itertools.count(1)
live_domains: weakref.WeakSet[Domain] = weakref.WeakSet()


def adapters() -> list[Adapter]:
    """The adapters of this machine, best first. "gpu:N" is on the Nth."""
    return ranked()


def is_available() -> bool:
    """Whether there is an adapter, even a software one. Never raises."""
    return bool(ranked())


@dataclasses.dataclass(frozen=True)
class Stats:
    """A snapshot of a domain's counters."""

    uploaded_bytes: int
    downloaded_bytes: int
    host_syncs: int
    kernels_compiled: int
    dispatches: int
    bytes_in_use: int
    bytes_pooled: int
    peak_bytes: int


class _NotSharedError(DeviceUnavailableError, AttributeError):
    """Lets `hasattr(domain, "cpu")` answer too."""


class Domain:
    """An independent allocation domain on one adapter, with its own queue, pool and counters.

    `adapter` is one of `adapters()` or its index; otherwise `power_preference` ("high-performance"
    or "low-power") chooses, among software adapters only with `force_fallback_adapter`.
    `shared` puts arrays where the host can address them too, and adds the device `cpu`.
    `memory_limit` caps the bytes that arrays and the pool hold together. `portable` uses no
    optional feature and only WebGPU's default limits.
    """

    def __init__(
        self,
        adapter: Adapter | int | None = None,
        *,
        power_preference: str = "high-performance",
        force_fallback_adapter: bool = False,
        shared: bool = False,
        memory_limit: int | None = None,
        portable: bool = False,
    ) -> None:
        if not isinstance(memory_limit, numbers.Integral | None):
            raise TypeError(f"Domain: memory_limit must be an int or None, got {memory_limit!r}")
        if memory_limit is not None and memory_limit <= 0:
            raise ValueError(f"Domain: memory_limit must be positive or None, got {memory_limit}")
        workers.start(preload)  # while this thread waits for the driver
        self.adapter = _choose(adapter, power_preference, force_fallback_adapter)
        if shared:
            _check_sharing(self.adapter)
        self.id = next(_ids)
        self.shared = bool(shared)
        self._runtime = Runtime(
            self.adapter, portable=portable, shared=shared, memory_limit=memory_limit
        )
        self._backend = (SharedGpuBackend if shared else GpuBackend)(self._runtime)
        with seen_by(None):  # a device may be opened in the middle of a trace
            calibrate(self._backend)
        guard_untried(self._backend)
        self._uploaded_bytes = self._downloaded_bytes = 0
        self._counting = Lock()  # never held for long, unlike the back end's
        self.gpu = Device(f"domain{self.id}:gpu", self._backend, self)
        if shared:
            self._cpu = Device(f"domain{self.id}:cpu", SharedHostBackend(self._backend), self)
        live_domains.add(self)

    @property
    def cpu(self) -> Device:
        """In a shared domain, the device that computes with NumPy on the memory of `gpu`."""
        if not self.shared:
            raise _NotSharedError(
                'Domain.cpu: only a Domain(shared=True) has one; copy with x.to_device("cpu")'
            )
        return self._cpu

    def __repr__(self) -> str:
        return f"<Domain {self.id} on {self.adapter}>"

    def stats(self) -> Stats:
        """The counters as they stand. Elementwise work that is still deferred is not in them."""
        stream, pool = self._runtime.stream, self._runtime.pool
        with self._backend.lock:
            self._backend.catch_up()
            pool.collect()
            return Stats(
                uploaded_bytes=self._uploaded_bytes,
                downloaded_bytes=self._downloaded_bytes,
                host_syncs=stream.host_syncs,
                kernels_compiled=stream.kernels_compiled,
                dispatches=stream.dispatches,
                bytes_in_use=pool.bytes_in_use,
                bytes_pooled=pool.bytes_pooled,
                peak_bytes=pool.peak_bytes,
            )

    def release_memory(self) -> None:
        """Give the pooled memory, the caches and the staging buffers back to the driver."""
        runtime = self._runtime
        with self._backend.lock:
            self._backend.flush()
            self._backend.tables.clear()
            self._backend.orders.trim()
            runtime.pool.collect()
            runtime.pool.trim()
            runtime.staging.release()
            runtime.stream.drain()

    def _count(self, *, uploaded: int = 0, downloaded: int = 0) -> None:
        with self._counting:
            self._uploaded_bytes += uploaded
            self._downloaded_bytes += downloaded

    def _apply_with_loops(self, signature: Signature, operands: Sequence[Any]) -> Tensor:
        return apply_with_loops(self._backend, signature, operands)

    def _repaired(self, function: UserFunction) -> str:
        return repaired(function, self._complaint_about)

    def _complaint_about(self, wgsl: str) -> str | None:
        with self._backend.lock:
            return self._runtime.complaint_about(wgsl)


def _check_sharing(adapter: Adapter) -> None:
    lasting = adapter.backend in LASTING_BACKENDS
    if "mappable-primary-buffers" not in adapter.features or not lasting:
        raise DeviceUnavailableError(
            f"Domain: shared=True needs mappable-primary-buffers on Vulkan or Metal, which "
            f"{adapter} lacks; leave it out and copy with to_device"
        )


def _choose(adapter: Adapter | int | None, power_preference: str, fallback: bool) -> Adapter:
    if power_preference not in POWER_PREFERENCES:
        raise ValueError(
            f"Domain: power_preference must be one of {POWER_PREFERENCES}, got {power_preference!r}"
        )
    if isinstance(adapter, Adapter):
        return adapter
    if adapter is None:
        for candidate in ranked(power_preference):
            if candidate.type == "software" or not fallback:
                return candidate
        wanted = "software" if fallback else "GPU"
        raise DeviceUnavailableError(f"Domain: no {wanted} adapter was found. {DRIVER_ADVICE}")
    if not isinstance(adapter, int):
        raise TypeError(f"Domain: adapter must be one of adapters() or its index, got {adapter!r}")
    found = ranked()
    if not 0 <= adapter < len(found):
        advice = f"choose among {dict(enumerate(found))}" if found else DRIVER_ADVICE
        raise DeviceUnavailableError(f"there is no GPU adapter number {adapter}; {advice}")
    return found[adapter]
