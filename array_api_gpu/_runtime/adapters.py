"""The adapters of this machine."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Mapping

from . import native

_PREFERENCE = {
    "high-performance": ("discrete", "integrated", "unknown", "software"),
    "low-power": ("integrated", "discrete", "unknown", "software"),
}
POWER_PREFERENCES = tuple(_PREFERENCE)

PORTABLE_LIMITS = {
    "max-buffer-size": 256 << 20,
    "max-storage-buffer-binding-size": 128 << 20,
    "max-storage-buffers-per-shader-stage": 8,
    "max-compute-workgroup-storage-size": 16 << 10,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-immediate-size": 0,
}
"""WebGPU's default limits, which every adapter has."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Adapter:
    """A GPU, or a software stand-in for one, under one graphics API."""

    name: str
    backend: str
    """"Vulkan", "Metal" or "D3D12"."""
    type: str
    """"discrete", "integrated", "software" or "unknown"."""
    driver: str
    features: frozenset[str]
    """Those of wgpu's optional features that the library can use."""
    limits: Mapping[str, int]
    subgroup_sizes: tuple[int, int]
    _handle: native.Handle
    vendor_id: int = 0
    """The PCI number of the maker."""

    def __repr__(self) -> str:
        return f"{self.name} ({self.backend})"


@functools.cache
def _find(process: int) -> list[Adapter]:
    """Keyed by process, because a forked child cannot use its parent's handles."""
    try:
        return [Adapter(**description) for description in native.find_adapters()]
    except Exception:
        return []


def ranked(power_preference: str = "high-performance") -> list[Adapter]:
    """The adapters, best first. Vulkan goes before D3D12, since it has 64-bit types."""
    order = _PREFERENCE[power_preference]
    return sorted(_find(os.getpid()), key=lambda a: (order.index(a.type), a.backend == "D3D12"))
