"""Constants that are made on the device and kept for a while."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable

from .._runtime.memory import Allocation

_MAX_TABLES = 128
_MAX_BYTES = 256 << 20


class Tables:
    """Forgets the least recently used first."""

    def __init__(self, memory_limit: int | None) -> None:
        self._budget = _MAX_BYTES if memory_limit is None else min(_MAX_BYTES, memory_limit // 8)
        self._kept: OrderedDict[Hashable, tuple[Allocation, int]] = OrderedDict()

    def get(self, key: Hashable) -> Allocation | None:
        if key not in self._kept:
            return None
        self._kept.move_to_end(key)
        return self._kept[key][0]

    def keep(self, key: Hashable, allocation: Allocation, nbytes: int) -> Allocation:
        kept = self._kept
        if nbytes <= self._budget:
            kept[key] = allocation, nbytes
            while len(kept) > _MAX_TABLES or sum(size for _, size in kept.values()) > self._budget:
                kept.popitem(last=False)
        return allocation

    def clear(self) -> None:
        self._kept.clear()
