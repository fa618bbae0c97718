"""Distances between all pairs of points, from the differences of their coordinates."""

from __future__ import annotations

from typing import Literal

from .layout import ceil_div
from .primitives import Primitive, Type, Typed, row_major

HOST_BLOCK = 1 << 18
"""The host fuses nothing, so it holds about this many differences at a time."""


class Distances(Primitive):
    """(a, b) -> (..., m, n), for points of shapes (..., m, k) and (..., n, k).

    Both are non-empty, of one stack, and both float32 or both float64.
    """

    metric: Literal["euclidean", "sqeuclidean", "cityblock"]

    def abstract_eval(self, a: Typed, b: Typed) -> Type:
        return row_major(a.dtype, (*a.shape[:-1], b.shape[-2]))


def row_blocks(rows: int, row_size: int, limit: int = HOST_BLOCK) -> list[slice]:
    """Slices that cover the rows, each of one row or of at most `limit` elements."""
    step = max(limit // max(row_size, 1), 1)
    return [slice(n * step, (n + 1) * step) for n in range(ceil_div(rows, step))]
