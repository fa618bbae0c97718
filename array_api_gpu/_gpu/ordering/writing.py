"""Writing at integer indices. Where several writes name one element, the last wins."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..._core.layout import contiguous
from ..._core.tensor import Tensor
from .gather import dot, select
from .pieces import flat
from .searching import search
from .slots import write_slots
from .sorting import argsort

# Repeats are settled in a table with a word for each slot, unless that would dwarf the writes.
_SMALL_TABLE = 1 << 24
_SLOTS_PER_WRITE = 64


def scatter(target: Tensor, values: Tensor, *indices: Tensor, distinct: bool = False) -> None:
    if not values.size:
        return
    target, slots, values = as_slots(target, values, indices)
    count = math.prod(target.shape[: len(indices)])
    distinct = distinct or not values.strides[0]  # or equal, which is as good
    if not distinct and count > max(_SMALL_TABLE, _SLOTS_PER_WRITE * slots.size):
        values, distinct = select(values, _last_alike(slots, count)), True
    slots, values = (x.copy() if x.storage is target.storage else x for x in (slots, values))
    write_slots(target, slots, values, distinct)


def as_slots(
    target: Tensor, values: Tensor, indices: Sequence[Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """The target, a vector of row-major indices into its leading axes, and a slice for each."""
    rank = len(indices)
    # Slots are numbered in the order of memory, so that half of them are in half of the pages.
    order = sorted(range(rank), key=lambda axis: -abs(target.strides[axis]))
    target = target.permute((*order, *range(rank, target.ndim)))
    grid = contiguous(target.shape[:rank])
    slots = flat(dot([indices[axis] for axis in order], grid.strides))
    values = values.reshape((slots.size, *target.shape[rank:]))
    return target, slots, values


def _last_alike(slots: Tensor, count: int) -> Tensor:
    """For each write, the number of the last one that names its slot."""
    slots = slots.copy().bounded((0, count - 1))
    order = argsort(slots)
    return select(order, search(select(slots, order), slots, right=True) - 1)
