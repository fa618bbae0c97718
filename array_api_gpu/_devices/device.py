"""Devices."""

from __future__ import annotations

from typing import Any

from .._core.tensor import Backend
from .._host.backend import HostBackend


class Device:
    """Where an array lives and is computed. There is one object for each place.

    Get one from `x.device` or `Domain().gpu`, or name one: "gpu", "gpu:N" or "cpu".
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

    def synchronize(self) -> None:
        """Wait for the work that is queued on this device."""
        self._backend.synchronize()


HOST = HostBackend()
CPU = Device("cpu", HOST, None)
