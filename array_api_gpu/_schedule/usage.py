"""Which large results of a window are only named, and never used.

A loop at the top level of a script keeps the names of all its temporaries. Once one has been
dropped unused a few times, it stays a recipe. If it is ever needed, it is stored from then on.
"""

from __future__ import annotations

import weakref
from collections.abc import Collection

from .._core.storage import Storage
from .policy import is_elementwise
from .window import Window

# Storing less than this takes a fast GPU less time than its recipe takes the host.
LEAST_BYTES = 1 << 24
_UNUSED_TIMES = 2


class Usage:
    """What became of the results of one window, each time that it ran."""

    def __init__(self, window: Window, live: bytes, demanded: Collection[int]) -> None:
        calls = [x for x in window.node.calls() if x.call.tree == 0]
        self.unused = {
            x.slot: 0
            for x in calls
            if x.call.nbytes >= LEAST_BYTES
            and live[x.slot]
            and x.slot not in demanded
            and is_elementwise(x.call.primitive)
        }
        """For each slot that has not been needed, how often its result was dropped."""
        self._watched: dict[int, weakref.ref[Storage]] = {}

    def idle(self) -> tuple[int, ...]:
        """The slots that need not be stored."""
        for slot, last in list(self._watched.items()):
            if slot in self.unused and last() is None:
                self.unused[slot] += 1
                del self._watched[slot]
        return tuple([slot for slot, count in self.unused.items() if count >= _UNUSED_TIMES])

    def watch(self, storages: list[Storage]) -> None:
        """See the storages of a window that has just run."""
        for slot in self.unused:
            storage = storages[slot]
            # One that may be shared enters the next window by the slow way, which notes the use.
            storage.unused, storage.shared = (self.unused, slot), True
            self._watched.setdefault(slot, weakref.ref(storage))
