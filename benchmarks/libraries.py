"""The libraries under test, behind one interface. Each is imported only when it is asked for."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

OURS = "array_api_gpu"
PEERS = ("cupy", "torch")
COMPILERS = ("jax.jit", "torch.compile")


class NumPy:
    name = "numpy"

    def __init__(self) -> None:
        self.xp: Any = np
        self.version = np.__version__

    def put(self, array: np.ndarray) -> Any:
        return array

    def get(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def force(self, results: list[Any]) -> None:
        """Make sure that the work behind some results is queued."""

    def wait(self, results: list[Any]) -> None:
        """Wait for the queued work."""

    @contextlib.contextmanager
    def watch_memory(self) -> Iterator[Callable[[], int]]:
        """Yields a function that gives the most device memory taken since the block began."""
        yield lambda: 0


class Ours(NumPy):
    name = OURS

    def __init__(self) -> None:
        import array_api_gpu as xp

        self.xp, self.version = xp, xp.__version__
        self.device = xp.empty(0, device="gpu").device

    def put(self, array: np.ndarray) -> Any:
        return self.xp.asarray(array, device=self.device)

    def get(self, array: Any) -> np.ndarray:
        return np.asarray(array.to_device("cpu"))

    def force(self, results: list[Any]) -> None:
        self.xp.evaluate(*results)

    def wait(self, results: list[Any]) -> None:
        self.device.synchronize()

    @contextlib.contextmanager
    def watch_memory(self) -> Iterator[Callable[[], int]]:
        pool = self.device.domain._runtime.pool
        before = pool.peak_bytes = self.device.domain.stats().bytes_in_use
        yield lambda: pool.peak_bytes - before


class CuPy(NumPy):
    name = "cupy"

    def __init__(self) -> None:
        import array_api_compat.cupy
        import cupy

        self.xp, self.version, self._cupy = array_api_compat.cupy, cupy.__version__, cupy
        self._stream = cupy.cuda.get_current_stream()

    def put(self, array: np.ndarray) -> Any:
        return self._cupy.asarray(array)

    def get(self, array: Any) -> np.ndarray:
        return self._cupy.asnumpy(array)

    def wait(self, results: list[Any]) -> None:
        self._stream.synchronize()

    @contextlib.contextmanager
    def watch_memory(self) -> Iterator[Callable[[], int]]:
        pool = self._cupy.cuda.MemoryPool()
        with self._cupy.cuda.using_allocator(pool.malloc):
            yield pool.total_bytes


class Torch(NumPy):
    name = "torch"

    def __init__(self) -> None:
        import array_api_compat.torch
        import torch

        if not torch.cuda.is_available():
            raise ImportError("PyTorch has no CUDA device")
        self.xp, self.version, self._torch = array_api_compat.torch, torch.__version__, torch

    def put(self, array: np.ndarray) -> Any:
        return self._torch.from_numpy(array).cuda()

    def get(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()

    def wait(self, results: list[Any]) -> None:
        self._torch.cuda.synchronize()

    @contextlib.contextmanager
    def watch_memory(self) -> Iterator[Callable[[], int]]:
        cuda = self._torch.cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        yield lambda: cuda.max_memory_allocated() - before


class CompiledTorch(Torch):
    name = "torch.compile"

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self._torch.compile(function)


class Jax(NumPy):
    name = "jax"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.xp, self.version, self._jax = jax.numpy, jax.__version__, jax

    def put(self, array: np.ndarray) -> Any:
        return self.xp.asarray(array)

    def wait(self, results: list[Any]) -> None:
        self._jax.block_until_ready(results)


class CompiledJax(Jax):
    name = "jax.jit"

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self._jax.jit(function)


LIBRARIES = {
    each.name: each for each in (Ours, CuPy, Torch, Jax, CompiledJax, CompiledTorch, NumPy)
}
