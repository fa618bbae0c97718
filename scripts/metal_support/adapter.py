"""An adapter that reports itself as an Apple GPU does, and a connection that runs on the CPU."""

from __future__ import annotations

import ctypes
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from array_api_gpu._gpu import probe
from array_api_gpu._runtime import adapters, native, runtime

from . import toolchain

_ALIGNMENT = 256
_LIMITS = {
    "max-buffer-size": 8 << 30,
    "max-storage-buffer-binding-size": (4 << 30) - 4,
    "max-storage-buffers-per-shader-stage": 31,
    "max-compute-workgroup-storage-size": 32 << 10,
    "max-compute-invocations-per-workgroup": 1024,
    "max-compute-workgroup-size-x": 1024,
    "max-immediate-size": 4096,
}

# Kernels find `workgroup_barrier` in this library. It runs one launch at a time.
_workgroups = ctypes.CDLL(str(toolchain.BUILD / "workgroups.so"), ctypes.RTLD_GLOBAL)
_running = threading.Lock()


class _Pipeline(NamedTuple):
    library: ctypes.CDLL
    threads: int
    has_barriers: bool


class _BindGroup(NamedTuple):
    addresses: Any
    sizes: Any
    buffers: list[np.ndarray]
    """These keep the addresses valid."""


class CpuConnection(native.Connection):
    """Its buffers are NumPy arrays, and it finishes each batch before `submit` returns."""

    def __init__(self, adapter: None, features: Iterable[str], limits: Mapping[str, int]) -> None:
        self._refusal = None
        self._releasers = {}
        self.retired = []
        self.limits = dict(limits)

    def create_buffer(self, size: int, usage: int) -> np.ndarray:
        self.check()
        memory = np.zeros(size + _ALIGNMENT, np.uint8)
        return memory[-memory.ctypes.data % _ALIGNMENT :][:size]

    def create_layout(self, writable: Sequence[bool], uniform: bool) -> object:
        return object()

    def create_pipeline(self, source: str, layout: object, immediates: int) -> _Pipeline | None:
        self.check()
        threads = re.search(r"const THREADS = (\d+)", source)
        if not threads:  # a user's function, which the library only wants checked
            toolchain.validate(source)
            return None
        has_barriers = bool(re.search(r"Barrier\(|workgroupUniformLoad\(", source))
        return _Pipeline(toolchain.compile_kernel(source), int(threads[1]), has_barriers)

    def create_bind_group(
        self, kernel: native.CompiledKernel, ranges: list[tuple[np.ndarray, int, int]]
    ) -> _BindGroup:
        views = [buffer[start : start + size] for buffer, start, size in ranges]
        addresses = (ctypes.c_void_p * len(views))(*[view.ctypes.data for view in views])
        sizes = (ctypes.c_uint * len(views))(*[view.size for view in views])
        return _BindGroup(addresses, sizes, views)

    def submit(self, commands: list[native.Command], most_work: int) -> None:
        self.check()
        batch, commands[:] = commands[:], []
        for kernel, operands, parameters, groups, _, _ in batch:
            if kernel is None:
                _copy(operands)
            else:
                _launch(kernel.pipeline, operands, parameters, groups)

    def poll(self) -> bool:
        self.check()
        return True

    def start_map(self, buffer: np.ndarray, mode: int, size: int) -> list[int]:
        return [native.MAPPED]

    def mapped(self, buffer: np.ndarray, size: int) -> np.ndarray:
        return buffer[:size]

    def unmap(self, buffer: np.ndarray) -> None:
        pass


def _copy(copy: native.Copy) -> None:
    source, start, target, at, size = copy
    if isinstance(source, bytes):
        source = np.frombuffer(source.ljust(size, b"\0"), np.uint8)
    target[at : at + size] = source[start : start + size]


def _launch(pipeline: _Pipeline, group: _BindGroup, parameters: bytes, groups: Any) -> None:
    library, threads, has_barriers = pipeline
    if isinstance(groups, native.Indirect):
        grid = groups.buffer[groups.offset :][:8].view(np.uint32).tolist()
    else:
        grid = native.grid_of(groups)[:2]
    arguments = group.addresses, group.sizes, parameters
    with _running:
        _workgroups.dispatch(library.run_thread, *arguments, *grid, threads, has_barriers)


def install() -> None:
    """Make the stand-in the only adapter of this process."""
    toolchain.check_naga_release()
    apple = adapters.Adapter(
        name=f"Metal's shaders on the CPU, with {toolchain.MATH} math",
        backend="Metal",
        type="integrated",
        driver=toolchain.checksum(),
        features=frozenset({"immediates", "mappable-primary-buffers", "shader-int64", "subgroup"}),
        limits=_LIMITS,
        subgroup_sizes=(0, 0),
        _handle=None,
    )
    vars(adapters)["_find"] = lambda process: [apple]
    vars(runtime)["Connection"] = CpuConnection
    # Work is cut into launches as on a real Apple GPU, and not for the speed of one core.
    vars(probe)["most_work"] = lambda gpu: {}
