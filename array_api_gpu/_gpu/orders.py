"""The sorted orders of index arrays that are used again and again.

An order is one of the facts of the array that it comes from, so a write forgets it, and it goes
when the array does. It is found beneath every interpreter, so no trace can hold one.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable

from .._core.storage import ORDERS, Storage
from .._core.tensor import Tensor
from .._schedule.origins import origin
from .._schedule.window import Window

_MAX_ORDERS, _MAX_BYTES = 16, 1 << 30
# Such as the two columns of a list of edges.
_MAX_PER_STORAGE = 4


class _Order:
    tensors: tuple[Tensor, ...] = ()


class _Orders(dict[Hashable, _Order]):
    """Those of one storage. Each write leads to a new one, whose `version` is new too."""

    def __init__(self) -> None:
        self.version = object()


class Orders:
    """Bounds what one device keeps, and forgets the oldest first."""

    def __init__(self) -> None:
        self._kept: list[weakref.ref[_Order]] = []

    def get(
        self, window: Window, slots: Tensor, count: int, sort: Callable[..., tuple[Tensor, ...]]
    ) -> tuple[Tensor, ...]:
        """`sort(slots, count)`, or nothing the first time, so that one call costs no memory."""
        sources, formula = origin(window, slots)
        orders, *others = map(_orders_of, sources)
        key = formula, count, *[each.version for each in others]
        if (order := orders.get(key)) is None:
            if len(orders) >= _MAX_PER_STORAGE:
                del orders[next(iter(orders))]
            orders[key] = _Order()
            return ()
        if not (tensors := order.tensors):
            tensors = sort(slots, count)
            self._kept.append(weakref.ref(order))
            order.tensors = tensors
            self.trim(_MAX_ORDERS, _MAX_BYTES)
        return tensors

    def trim(self, count: int = 0, nbytes: int = 0) -> bool:
        """Keep no more than this. Returns whether anything was let go."""
        kept = [order for each in self._kept if (order := each()) and order.tensors]
        before = len(kept)
        while len(kept) > count or sum(x.nbytes for each in kept for x in each.tensors) > nbytes:
            kept[0].tensors = ()
            del kept[0]
        self._kept = [*map(weakref.ref, kept)]
        return len(kept) < before


def _orders_of(storage: Storage) -> _Orders:
    facts = storage.facts = storage.facts or {}
    return facts[ORDERS] if ORDERS in facts else facts.setdefault(ORDERS, _Orders())
