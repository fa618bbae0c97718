"""Measure what an adapter does not report."""

from __future__ import annotations

import dataclasses
import functools
import json
import platform
import time
import zlib
from typing import Any

from .._core import disk_cache
from .._core.dtypes import FLOAT32, FLOAT64, UINT32, DType
from .._core.version import __version__
from .._runtime.adapters import Adapter
from .._runtime.bindings import WGPU_VERSION
from .backend import GpuBackend
from .launch import launch
from .shader.templates import ROOT

NVIDIA = 0x10DE

# Desktops reset a GPU whose job takes two seconds, and macOS has killed jobs of a few hundred
# milliseconds. Estimates of work are rough, so aim at a tenth of that.
_LAUNCH_SECONDS, _METAL_LAUNCH_SECONDS = 0.2, 0.02
_VETTING_WORK = 1 << 32
_TIMED_SECONDS = 0.004
_THREADS, _CHAINS = 256, 4


def has_one_subgroup_size(adapter: Adapter) -> bool:
    """Intel and AMD choose a size for each kernel, and wgpu cannot tell which."""
    fixed = adapter.vendor_id == NVIDIA or adapter.type == "software"
    return fixed and adapter.backend == "Vulkan"


@functools.cache
def _kernels_checksum() -> int:
    """This tells checkouts apart, which have one version number."""
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(ROOT.rglob("*.wgsl"))))


def _system_version() -> tuple[str, ...]:
    """Metal's compiler and driver have no version of their own: they come with the system."""
    return platform.system(), platform.release(), platform.version(), platform.mac_ver()[0]


def remembered_as(gpu: GpuBackend, subject: str) -> str:
    """The key on disk of something that holds for this profile, until any software changes."""
    adapter, features = gpu.runtime.adapter, sorted(gpu.runtime.features)
    versions = adapter.driver, _system_version(), WGPU_VERSION, __version__, _kernels_checksum()
    return disk_cache.OF_AN_ADAPTER + repr(
        (subject, adapter.name, adapter.backend, features, versions)
    )


def calibrate(gpu: GpuBackend) -> None:
    """Set the back end's hardware, and leave no trace in its counters."""
    runtime, reported = gpu.runtime, gpu.hardware
    if reported.software:  # whose facts change with its environment, and which has no watchdog
        facts = _basic_facts(gpu)
    elif stored := disk_cache.load(key := remembered_as(gpu, "facts")):
        facts = json.loads(stored)
    else:
        facts = _basic_facts(gpu)
        gpu.use(dataclasses.replace(reported, **facts))
        facts |= _sound_shortcuts(gpu) if facts["fused_fma"] else {}
        facts |= most_work(gpu)
        disk_cache.store(key, json.dumps(facts).encode())
    gpu.use(dataclasses.replace(reported, **facts))
    runtime.pool.collect()
    runtime.pool.trim()
    stream = runtime.stream
    stream.kernels_compiled = stream.dispatches = stream.host_syncs = runtime.pool.peak_bytes = 0


def _basic_facts(gpu: GpuBackend) -> dict[str, Any]:
    runtime, facts = gpu.runtime, gpu.empty((2,), UINT32)
    subgroups = has_one_subgroup_size(runtime.adapter) and "subgroup" in runtime.features
    launch("probe", 1, writes={"facts": facts}, options={"subgroups": subgroups})
    fused_fma, subgroup_size = gpu.peek(facts).tolist()
    return {"fused_fma": bool(fused_fma), "subgroup_size": subgroup_size}


def _sound_shortcuts(gpu: GpuBackend) -> dict[str, bool]:
    """The shorter formulas that this adapter gets right."""
    found = gpu.full((1,), 0, UINT32)
    launch("vet", 1 << 10, atomics={"faults": found}, params={"trials": 1 << 6}, work=_VETTING_WORK)
    faults = int(gpu.peek(found)[0])
    shortcuts = "stable_fma", "quick_exp", "quick_sqrt", "quick_half"
    sound = {name: not faults >> bit & 1 for bit, name in enumerate(shortcuts)}
    # Fast math may move a sign into an `fma`, wherever it suits the code around it.
    sound["stable_fma"] &= not gpu.hardware.fast_math
    return sound


def most_work(gpu: GpuBackend) -> dict[str, int]:
    """The limits on a launch, from the adapter's real rates, in the units of a product's plan."""
    hardware, metal = gpu.hardware, gpu.runtime.adapter.backend == "Metal"
    seconds = _METAL_LAUNCH_SECONDS if metal else _LAUNCH_SECONDS
    single = min(int(_rate(gpu, FLOAT32) * seconds) // 8, hardware.max_work)
    double = int(_rate(gpu, FLOAT64) * seconds) * hardware.types[FLOAT64].cost // 2
    return {"max_work": single, "max_double_work": min(double, single)}


def _rate(gpu: GpuBackend, dtype: DType) -> float:
    """Multiply-adds in a second. The job starts tiny, since the adapter may be very slow."""
    out, groups, turns, best = gpu.empty((1,), dtype), 4, 64, 0.0
    for attempt in range(24):
        start = time.perf_counter()
        launch("rate", groups, writes={"out": out}, params={"turns": turns}, options={"T": dtype})
        gpu.synchronize()
        seconds = time.perf_counter() - start
        best = max(best, groups * _THREADS * turns * _CHAINS / seconds)
        if seconds > _TIMED_SECONDS and attempt:  # the first one compiles
            break
        groups, turns = (
            (4 * groups, turns) if groups < 4096 or turns >= 4096 else (groups, 4 * turns)
        )
    return best
