"""`cupy.cuda.memory`: the pool of the current device."""

from __future__ import annotations

import contextlib
import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from ..._core.errors import OutOfMemoryError as OutOfMemoryError
from ..._devices.capacity import capacity
from ..._devices.domain import Stats
from .device import domain_of

Allocator = Callable[[int], Any]


def alloc(size: int) -> NoReturn:
    """Raise `NotImplementedError`, since memory has no pointers here."""
    raise NotImplementedError("alloc: memory has no pointers here; use empty(size, uint8)")


def malloc_managed(size: int) -> NoReturn:
    """Raise `NotImplementedError`. A `Domain(shared=True)` has memory that the host can address."""
    raise NotImplementedError("malloc_managed: there is no managed memory; use Domain(shared=True)")


def _settled(function: str) -> Stats:
    """The counters, once the deferred work has taken its memory."""
    domain = domain_of(function)
    domain.gpu.synchronize()
    return domain.stats()


class MemoryPool:
    """The pool of the current device. A device has one, for which every instance stands."""

    def __init__(self, allocator: Allocator | None = None) -> None:
        if allocator is not None:
            raise NotImplementedError(
                "MemoryPool: all memory comes from wgpu, so leave the allocator out; for memory "
                "that the host can address, use Domain(shared=True)"
            )

    def malloc(self, size: int) -> NoReturn:
        """Names the pool to `set_allocator`. Calling it raises, as `alloc` does."""
        alloc(size)

    def used_bytes(self) -> int:
        """The bytes that arrays hold."""
        return _settled("used_bytes").bytes_in_use

    def free_bytes(self) -> int:
        """The bytes that wait to be used again."""
        return _settled("free_bytes").bytes_pooled

    def total_bytes(self) -> int:
        """The used bytes and the free ones."""
        stats = _settled("total_bytes")
        return stats.bytes_in_use + stats.bytes_pooled

    def n_free_blocks(self) -> int:
        """How many blocks wait to be used again."""
        _settled("n_free_blocks")
        return domain_of("n_free_blocks")._runtime.pool.free_blocks

    def free_all_blocks(self, stream: Any = None) -> None:
        """Give the free blocks back to the driver."""
        domain_of("free_all_blocks").release_memory()

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        """Cap the pool at `size` bytes, or at a fraction of the device's. 0 lifts the cap."""
        domain = domain_of("set_limit")
        if fraction is not None:
            if size is not None or not 0 <= fraction <= 1:
                raise ValueError("set_limit: needs either a size, or a fraction from 0 to 1")
            size = int(fraction * capacity(domain.adapter))
        size = 0 if size is None else operator.index(size)
        if size < 0:
            raise ValueError(f"set_limit: size must not be negative, got {size}")
        with domain._backend.lock:
            domain._backend.flush()  # what was called before the cap is not held to it
            domain._runtime.pool.limit = size or None

    def get_limit(self) -> int:
        """The cap in bytes, or 0 if there is none."""
        return domain_of("get_limit")._runtime.pool.limit or 0


_DEFAULT_POOL = MemoryPool()


def get_default_memory_pool() -> MemoryPool:
    """The pool from which arrays take their memory."""
    return _DEFAULT_POOL


def get_allocator() -> Allocator:
    """The default pool's `malloc`."""
    return _DEFAULT_POOL.malloc


def check_allocator(function: str, allocator: Allocator | None, pool: type) -> None:
    """Accept a pool's `malloc`, which is in use already, and warn that None changes nothing."""
    if allocator is None:
        message = f"{function}: the pool cannot be turned off; free_all_blocks() empties it"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    elif not isinstance(getattr(allocator, "__self__", None), pool):
        raise NotImplementedError(
            f"{function}: all memory comes from wgpu, so it takes only {pool.__name__}().malloc"
        )


def set_allocator(allocator: Allocator | None = None) -> None:
    """Accept a `MemoryPool`'s `malloc`. None warns that the pool stays, and any other raises."""
    check_allocator("set_allocator", allocator, MemoryPool)


@contextlib.contextmanager
def using_allocator(allocator: Allocator | None = None) -> Iterator[None]:
    """`set_allocator` for a `with` block."""
    check_allocator("using_allocator", allocator, MemoryPool)
    yield
