"""The short way to a view, for the keys that are most of all indexing. `subscript` has the rest."""

from __future__ import annotations

from typing import Any

from .._core.layout import MAX_RANK, Layout, cached, indexed, strided
from .._core.tensor import Tensor

_BOUNDS = frozenset({int, type(None)})
_ITEMS = frozenset({int, type(None), type(...)})


def plain_view(x: Tensor, key: Any) -> Tensor | None:
    """The view under a valid key of Python integers, slices of them, None and an ellipsis."""
    if type(key) is int:  # a loop over rows would fill the cache
        layout, rows, step = _row_plan(x.layout)
        if not -rows <= key < rows:
            return None
        shift = key % rows * step
    else:
        hashable = []
        for item in key if type(key) is tuple else (key,):
            if type(item) is slice:
                item = start, stop, step = item.start, item.stop, item.step
                if not (type(start) in _BOUNDS and type(stop) in _BOUNDS and type(step) in _BOUNDS):
                    return None
            elif type(item) not in _ITEMS:
                return None
            hashable.append(item)
        plan = _plan(x.layout, *hashable)
        if plan is None:
            return None
        layout, shift = plan
    return Tensor(x.backend, x.cell, x.dtype, layout, x.offset + shift if layout.size else 0)


@cached
def _row_plan(layout: Layout) -> tuple[Layout, int, int]:
    """The layout of one row, the number of rows, and the step between them."""
    if not layout.shape:
        return layout, 0, 0
    return strided(layout.shape[1:], layout.strides[1:]), layout.shape[0], layout.strides[0]


@cached
def _plan(layout: Layout, *items: Any) -> tuple[Layout, int] | None:
    """The layout and the offset of a view. Each slice comes as a tuple, which has a hash."""
    key = tuple([slice(*item) if type(item) is tuple else item for item in items])
    added, ellipses, ndim = key.count(None), key.count(...), len(layout.shape)
    if ellipses > 1 or len(key) - added - ellipses > ndim or ndim + added > MAX_RANK:
        return None
    return indexed(layout, key)
