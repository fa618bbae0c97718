"""Folds of any binary function along the first axis.

A function that is associative and commutative is folded as a tree, in a logarithmic number of
steps. Any other takes one step for each element, from left to right.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import array_api_gpu as xp

from .._api.arguments import is_unreadable
from .._api.array_object import Array
from .._api.selection import pick
from ._common import trusted

Combine: TypeAlias = Callable[[Array, Array], Array]

# From this many rows on, the levels that a wait may save cost far more than it does.
_TALL = 1 << 12


def rows(x: Array, index: Array) -> Array:
    """`x[index]`, for indices that are known to be in range."""
    return Array(pick(x._tensor, index._tensor))


def _each_row(mask: Array, like: Array) -> Array:
    return mask[(..., *[None] * (like.ndim - 1))]


def _pairs(combine: Combine, x: Array) -> Array:
    return combine(x[:-1:2], x[1::2])


def tree_reduce(combine: Combine, x: Array) -> Array:
    """The total of at least one row."""
    odd = []
    while len(x) > 1:
        half = len(x) // 2
        odd += [x[-1, ...]] * (len(x) % 2)
        x = combine(x[:half], x[half : 2 * half])
    total = x[0].copy()
    for row in odd:
        total = combine(total, row)
    return total


def serial_reduce(combine: Combine, total: Array, x: Array, mask: Array | None) -> Array:
    """`total` combined with each row in turn, where `mask` holds."""
    for i, row in enumerate(x):
        after = combine(total, row)
        total = after if mask is None else xp.where(mask[i], after, total)
    return total


def tree_scan(combine: Combine, x: Array) -> Array:
    """The running totals. Those of neighbouring pairs give the odd ones, and they the even."""
    if len(x) < 2:
        return x.copy()
    odd = tree_scan(combine, _pairs(combine, x))
    totals = xp.empty_like(x)
    totals[:1], totals[1::2] = x[:1], odd
    totals[2::2] = combine(odd[: (len(x) - 1) // 2], x[2::2])
    return totals


def serial_scan(combine: Combine, x: Array) -> Array:
    """The running totals."""
    totals = x.copy()
    for i in range(1, len(x)):
        totals[i] = combine(totals[i - 1], x[i])
    return totals


def tree_segments(combine: Combine, totals: Array, x: Array, start: Array, stop: Array) -> Array:
    """Each of `totals` combined with its rows `x[start:stop]`, which may overlap or be none.

    This walks up a segment tree: at each level a range gives up its odd ends, and what remains of
    it is a range of the pairs. Of a tall tree it takes the levels that the longest range needs.
    """
    longest = len(x)
    if longest >= _TALL and not (is_unreadable(start) or is_unreadable(stop)):
        longest = min(_longest(stop - start), longest)
    for _ in range(longest.bit_length()):
        for end, at in ((start, start), (stop, stop - 1)):
            taken = _each_row((end & 1 == 1) & (start < stop), x)
            totals = xp.where(taken, combine(totals, rows(x, xp.clip(at, 0, len(x) - 1))), totals)
        x, start, stop = _pairs(combine, x), (start + 1) >> 1, stop >> 1
    return totals


def restarting_segments(
    combine: Combine, totals: Array, x: Array, start: Array, stop: Array, restarts: Array
) -> Array:
    """`tree_segments` of an idempotent function, over ranges that are not empty.

    An element of `x` at which `restarts` holds takes the place of the total so far.
    """
    number = _each_row(xp.arange(len(x), device=x.device), x)
    latest = rows(tree_scan(xp.maximum, xp.where(restarts, number, -1)), stop - 1)
    restarted = latest >= _each_row(start, x)
    first = xp.take_along_axis(x, trusted(xp.maximum(latest, 0), len(x)), axis=0)
    totals, start = xp.where(restarted, first, totals), xp.maximum(_each_row(start, x), latest)
    # Each column now has its own ranges, so the columns are folded end to end.
    shift = xp.arange(x[0].size, device=x.device).reshape(x.shape[1:]) * len(x)
    flat = [
        xp.moveaxis(y, 0, -1).reshape(-1)
        for y in (totals, x, start + shift, _each_row(stop, x) + shift)
    ]
    return xp.moveaxis(tree_segments(combine, *flat).reshape((*x.shape[1:], -1)), -1, 0)


def serial_segments(combine: Combine, totals: Array, x: Array, start: Array, stop: Array) -> Array:
    """`tree_segments` from left to right. It waits for the length of the longest range."""

    def turn(step: Array | int, totals: Array) -> Array:
        at = start + step
        after = combine(totals, rows(x, xp.minimum(at, len(x) - 1)))
        return xp.where(_each_row(at < stop, x), after, totals)

    if is_unreadable(lengths := stop - start):
        return xp.fori_loop(0, xp.max(lengths), turn, totals)
    for step in range(_longest(lengths)):
        totals = turn(step, totals)
    return totals


def _longest(lengths: Array) -> int:
    x = lengths._tensor
    return max(x.backend.ranges([x], exact=True)[0][1], 0) if x.size else 0
