"""Which large results of a window are only named, and hardly ever used.

A loop keeps the names of its temporaries, and may use one of them only after its last step. A
result that is dropped unused far more often than it is needed stays a recipe.
"""

from __future__ import annotations

import weakref
from collections.abc import Collection

from .._core.storage import Storage
from .policy import is_elementwise
from .window import Window

# Storing less than this takes a fast GPU less time than its recipe takes the host.
LEAST_BYTES = 1 << 24
# A result's score rises each time that it is dropped unused, and falls when it is needed.
_IDLE_SCORE, _MAX_SCORE, _PENALTY = 2, 6, 4
# Leaving it out takes a new kernel, which pays only if its window is one of so few in a loop.
_SHORT_LOOP = 8


class Usage:
    """What became of the results of one window, each time that it ran."""

    def __init__(self, window: Window, live: bytes, demanded: Collection[int]) -> None:
        calls = [x for x in window.node.calls() if x.call.tree == 0]
        self._scores = {
            x.slot: 0
            for x in calls
            if x.call.nbytes >= LEAST_BYTES
            and live[x.slot]
            and x.slot not in demanded
            and is_elementwise(x.call.primitive)
        }
        self._watched: dict[int, weakref.ref[Storage]] = {}
        self._last_run = 0

    def idle(self, now: int) -> tuple[int, ...]:
        """The slots that need not be stored, when the device has run `now` windows."""
        scores, is_soon, self._last_run = self._scores, now - self._last_run <= _SHORT_LOOP, now
        for slot in [slot for slot, last in self._watched.items() if last() is None]:
            del self._watched[slot]
            if is_soon or scores[slot] >= _IDLE_SCORE:
                scores[slot] = min(scores[slot] + 1, _MAX_SCORE)
            else:
                scores[slot] = 0
        return tuple([slot for slot, score in scores.items() if score >= _IDLE_SCORE])

    def watch(self, storages: list[Storage]) -> None:
        """See the storages of a window that has just run."""
        for slot in self._scores:
            storage = storages[slot]
            # One that may be shared enters the next window by the slow way, which notes the use.
            storage.unused, storage.shared = (self, slot), True
            self._watched.setdefault(slot, weakref.ref(storage))

    def note_use(self, slot: int) -> None:
        """A result is needed after all. If its score falls below zero, it is always stored."""
        self._watched.pop(slot, None)
        if (score := self._scores.get(slot, 0) - _PENALTY) >= 0:
            self._scores[slot] = score
        else:
            self._scores.pop(slot, None)
