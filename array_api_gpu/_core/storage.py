"""What the views of one array share."""

from __future__ import annotations

import itertools
from typing import Any

_serials = itertools.count(1)

VALUES = "values"
"""The fact that gives the elements themselves: their dtype, and a function of their offset."""
EXTREMES = "extremes"
"""The fact that gives the exact range of the views that were measured last."""
COUNTED = "counted"
"""The fact that names the view of a mask whose count is known."""
ORDERS = "orders"
"""The fact that holds the sorted orders of indices that come from the storage."""


class Storage:
    """The bytes of an array. They are in one of three states:

    - in memory, as an `allocation`, whose type is its back end's business;
    - a result of the open `window`, which has not run yet;
    - a `recipe`, which is recorded again whenever they are needed.

    Every operation makes one of these, so all but `nbytes` start as the class's defaults.
    """

    nbytes: int
    allocation: Any = None
    recipe: Any = None
    failure: str | None = None
    """Why the recipe's kernel did not compile, when it was last tried."""
    deferrals = 0
    """How many windows in a row have left it a costly recipe."""
    window: Any = None
    """The last window that used the storage, as number `slot`."""
    slot: int = 0
    shared = False
    """Whether a recipe may hold the same allocation, so that a write must copy it first."""
    unused: tuple[Any, int] | None = None
    """Until something needs the result, the `Usage` that wants to know of that, and its slot."""
    facts: Any = None
    """A dict of what has been found out about the contents, such as the range of their integers.
    A write clears it."""
    is_read_only = False
    """Whether it is an implicit upload, from which a write could not reach the original."""
    shadows: Any = None
    """For each batching or forward derivative that follows the storage, what it keeps beside it."""

    @staticmethod
    def of(nbytes: int, allocation: Any = None) -> Storage:
        storage = Storage()
        storage.nbytes = nbytes
        storage.allocation = allocation
        return storage

    def note(self, key: Any, fact: Any) -> None:
        """Add a fact. Those that another thread has just cleared stay so."""
        if facts := self.facts:
            facts[key] = fact
        else:
            self.facts = {key: fact}

    @property
    def identity(self) -> int:
        """A number that is this storage's alone, for life."""
        return vars(self).setdefault("serial", next(_serials))
