"""Devices."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from .._core.tensor import Backend
from .._host.backend import HostBackend
from .._runtime.adapters import ranked
from .capacity import capacity

chosen: ContextVar[Device | None] = ContextVar("device", default=None)
"""The device that this thread or asyncio task has made its default."""
_outer: ContextVar[tuple[Device | None, ...]] = ContextVar("outer_devices", default=())


class Device:
    """Where an array lives and is computed. There is one object for each place.

    Get one from `x.device` or `Domain().gpu`, or name one: "gpu", "gpu:N" or "cpu".
    In a `with` block on it, it is the default device.
    """

    def __init__(self, name: str, backend: Backend, domain: Any) -> None:
        self._name = name
        self._backend = backend
        self.domain = domain
        """The `Domain` of its memory, or None for the plain "cpu" device."""
        backend.device = self

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Device({self._name!r})"

    @property
    def id(self) -> int:
        """The place of its adapter in `adapters()`, or -1 for "cpu"."""
        return -1 if self.domain is None else ranked().index(self.domain.adapter)

    def __int__(self) -> int:
        return self.id

    def use(self) -> Device:
        """Make this the default device of the thread, until an enclosing `with` block ends."""
        chosen.set(self)
        return self

    def __enter__(self) -> Device:
        _outer.set((*_outer.get(), chosen.get()))
        return self.use()

    def __exit__(self, *error: object) -> None:
        *rest, previous = _outer.get()
        _outer.set(tuple(rest))
        chosen.set(previous)

    @property
    def mem_info(self) -> tuple[int, int]:
        """The bytes that its domain has not taken, and those of the adapter or the memory limit.

        What other domains and processes hold is not known, and counts as free.
        """
        if self.domain is None:
            raise ValueError('mem_info: the "cpu" device has no memory of its own')
        total = self.domain._runtime.pool.limit or capacity(self.domain.adapter)
        stats = self.domain.stats()
        return max(total - stats.bytes_in_use - stats.bytes_pooled, 0), total

    compute_capability = "00"
    """CUDA's major and minor level, which programs for CuPy ask for. No CUDA code runs here."""

    def synchronize(self) -> None:
        """Wait for the work that is queued on this device."""
        self._backend.synchronize()


HOST = HostBackend()
CPU = Device("cpu", HOST, None)
