"""The short way to a view, for the keys that are most of all indexing."""

from __future__ import annotations

import functools
from typing import Any

from .layout import MAX_RANK, Layout, cached, indexed, strided

_BOUNDS = frozenset({int, type(None)})
_ITEMS = frozenset({int, type(None), type(...)})
_SLICE = object()


def plain_plan(layout: Layout, key: Any) -> tuple[Layout, int] | None:
    """The layout and the offset of the view under a valid key of Python integers, slices of them,
    None and an ellipsis. None for any other key."""
    if type(key) is int:  # a loop over rows would fill the cache
        row, rows, step = _row_plan(layout)
        return (row, key % rows * step) if -rows <= key < rows else None
    parts: tuple[Any, ...] = ()
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:  # it has no hash
            parts += (_SLICE, item.start, item.stop, item.step)
        elif type(item) in _ITEMS:
            parts += (item,)
        else:
            return None
    try:
        return _plan(layout, *parts)
    except TypeError:  # nor has an array among a slice's bounds
        return None


@cached
def _row_plan(layout: Layout) -> tuple[Layout, int, int]:
    """The layout of one row, the number of rows, and the step between them."""
    if not layout.shape:
        return layout, 0, 0
    return strided(layout.shape[1:], layout.strides[1:]), layout.shape[0], layout.strides[0]


@functools.lru_cache(maxsize=8192, typed=True)
def _plan(layout: Layout, *parts: Any) -> tuple[Layout, int] | None:
    if not {type(part) for part in parts if part is not _SLICE and part is not ...} <= _BOUNDS:
        return None
    rest = iter(parts)
    key = tuple([slice(*[next(rest) for _ in range(3)]) if x is _SLICE else x for x in rest])
    added, ellipses, ndim = key.count(None), key.count(...), len(layout.shape)
    if ellipses > 1 or len(key) - added - ellipses > ndim or ndim + added > MAX_RANK:
        return None
    return indexed(layout, key)
