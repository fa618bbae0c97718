"""What a row of the benchmark is, and the data that rows share."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Measured: TypeAlias = dict[str, Any]
"""A row's group, name, nbytes and flops, and its figures by library. It is saved as JSON."""


@dataclasses.dataclass(frozen=True)
class Row:
    group: str
    name: str
    run: Callable[..., Any]
    """Takes a namespace and the inputs, and returns an array or several."""
    inputs: Callable[[], tuple[np.ndarray, ...]]
    nbytes: float = 0
    """The least that must cross the GPU's memory bus."""
    flops: float = 0
    """The least arithmetic, in float32 operations; a float64 one counts as two."""
    digest: Callable[..., Any] = lambda result: result
    """Reduces a result to the part on which libraries must agree."""
    tolerance: float = 1e-4
    """Relative to the largest value of each result."""
    compiled: bool = False
    """Whether `jax.jit` and `torch.compile` run it too."""
    against: tuple[str, ...] | None = None
    """The only other libraries that run it, if not all do."""
    judge: str | None = None
    """The library whose result ours must agree with, if any other's will not do."""
    memory: bool = False
    """Whether to measure the other libraries' peak memory too."""
    with_numpy: bool = False
    """Whether NumPy is its peer, because the GPU libraries compute it on the host."""
    transfer: str | None = None
    """"up" or "down" for a row that only moves its input."""


def measured(group: str, name: str, seconds: dict[str, float], nbytes: float = 0) -> Measured:
    figures = {library: {"seconds": value} for library, value in seconds.items()}
    return {"group": group, "name": name, "nbytes": nbytes, "flops": 0, "figures": figures}


@dataclasses.dataclass(frozen=True)
class Scale:
    """Shrinks the rows, so that each has `factor` times the data."""

    factor: float

    def length(self, n: int) -> int:
        return max(round(n * self.factor), 8)

    def side(self, n: int) -> int:
        return max(round(n * self.factor**0.5), 8)


def device_of(array: Any) -> Any:
    """An array that JAX is tracing has no device."""
    return getattr(array, "device", None)


@functools.lru_cache(maxsize=4)
def _draws(size: int, dtype: str, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random(size, dtype)


def uniform(*shape: int, dtype: str = "float32", seed: int = 0) -> np.ndarray:
    """Values in [0, 1). They are shared between rows, so leave them unchanged."""
    return _draws(int(np.prod(shape)), dtype, seed).reshape(shape)


def centred(*shape: int, dtype: str = "float32", seed: int = 0) -> np.ndarray:
    return uniform(*shape, dtype=dtype, seed=seed) - 0.5
