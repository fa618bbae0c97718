"""`x[i]` is a view for a Python integer, but a copy when `i` is known only at each call.

Most functions cannot tell the two apart. This notices those that can, which are then traced again
for each value of `i`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from .._core.storage import Storage


class IndexedCopies:
    def __init__(self) -> None:
        # For each copy, the storage that it was taken from, and what names the place there.
        self._origins: dict[Storage, tuple[Storage, Hashable]] = {}
        self._changed: set[Storage] = set()
        self._outdated: set[Storage] = set()
        self._differ = False

    def add(self, copy: Storage, source: Storage, place: Hashable) -> None:
        self._origins[copy] = source, place

    def _root(self, x: Storage) -> Storage:
        """The storage that `x` would be a view of."""
        while x in self._origins:
            x = self._origins[x][0]
        return x

    def store(self, value: Storage, target: Storage, place: Hashable) -> None:
        """See an assignment, which may put a changed copy back as `x[i] += 1` does."""
        if self._origins.get(value) == (target, place):
            self._changed.discard(value)

    def see(self, used: Sequence[Storage], written: Sequence[Storage]) -> None:
        """See the storages of a call."""
        if not self._origins:
            return
        for copy in self._changed:
            self._differ |= any(x is not copy and self._root(x) is self._root(copy) for x in used)
        self._differ |= not self._outdated.isdisjoint(used)
        for x in written:
            self._outdated.update(
                copy
                for copy in self._origins
                if copy is not x and self._root(copy) is self._root(x)
            )
            if x in self._origins:
                self._changed.add(x)

    def see_returned(
        self, results: Sequence[Storage], is_outside: Callable[[Storage], bool]
    ) -> None:
        """See what the caller gets, who could write to a result and look for that elsewhere."""
        for copy in self._origins.keys() & results:
            root = self._root(copy)
            self._differ |= is_outside(root) or any(
                x is not copy and self._root(x) is root for x in results
            )

    def lost_a_write(self) -> bool:
        return bool(self._changed)

    def differ_from_views(self) -> bool:
        return self._differ or self.lost_a_write()
