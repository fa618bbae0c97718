"""`cupy.cuda.pinned_memory`: the staging buffers, through which transfers pass."""

from __future__ import annotations

from typing import NoReturn

from .device import domain_of
from .memory import Allocator, check_allocator


def alloc_pinned_memory(size: int) -> NoReturn:
    """Raise `NotImplementedError`, since a program cannot hold a staging buffer."""
    raise NotImplementedError(
        "alloc_pinned_memory: transfers have staging buffers of their own; use numpy.empty"
    )


class PinnedMemoryPool:
    """The staging buffers of the current device, for which every instance stands."""

    def malloc(self, size: int) -> NoReturn:
        """Names the pool to `set_pinned_memory_allocator`. Calling it raises."""
        alloc_pinned_memory(size)

    def n_free_blocks(self) -> int:
        """How many staging buffers wait to be used again."""
        return domain_of("n_free_blocks")._runtime.staging.spare_buffers

    def free_all_blocks(self) -> None:
        """Give those buffers back to the driver."""
        domain = domain_of("free_all_blocks")
        with domain._backend.lock:
            domain._runtime.staging.release()
            domain._runtime.stream.drain()


_DEFAULT_POOL = PinnedMemoryPool()


def get_default_pinned_memory_pool() -> PinnedMemoryPool:
    """The pool of staging buffers."""
    return _DEFAULT_POOL


def set_pinned_memory_allocator(allocator: Allocator | None = None) -> None:
    """Accept a `PinnedMemoryPool`'s `malloc`. None warns that it stays, and any other raises."""
    check_allocator("set_pinned_memory_allocator", allocator, PinnedMemoryPool)
