"""Loops that one launch runs in turn, because each workgroup keeps to its own rows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._core.layout import Layout, ceil_div, collapse, permuted, strided
from ..reduce.order import THREADS
from ..reduce.plan import shares_loads
from .loops import Access, FusedLoop, clashes

# A workgroup gets through a map of this many elements in less time than a launch takes.
_SHORT_SPAN = 1024


class Rows(NamedTuple):
    """How a reduction shares out its outputs."""

    total: int
    per_group: int
    terms: int

    @classmethod
    def of(cls, loop: FusedLoop) -> Rows | None:
        stage = loop.folds[0].stage
        order = stage.order
        count = math.prod([loop.shape[axis] for axis in order.kept])
        if (
            order.chunks > 1
            or order.inner * order.width > 1
            or shares_loads(stage, loop.expression)
        ):
            return None
        return cls(count, min(THREADS // order.team, count), math.prod(loop.shape) // count)

    @property
    def groups(self) -> int:
        return ceil_div(self.total, self.per_group)

    def span(self, loop: FusedLoop) -> int:
        """The elements of a map that fall to one workgroup."""
        size = math.prod(loop.shape)
        return size if self.groups == 1 else size // self.total * self.per_group


def can_be_phases(loops: Sequence[FusedLoop]) -> bool:
    rows = Rows.of(loops[0]) if loops[0].folds else None
    if rows is None or not all(_fits(loop, rows) for loop in loops[1:]):
        return False
    accesses = [list(_by_rows(loop)) for loop in loops]
    for earlier, later in itertools.combinations(accesses, 2):
        for first, second in clashes(earlier, later):
            # Only elements of one size can go through one binding.
            if not 4 <= first.region.dtype.itemsize == second.region.dtype.itemsize:
                return False
            if rows.groups > 1 and not _stay_in_their_rows(first, second, rows.total):
                return False
    return True


def _fits(loop: FusedLoop, rows: Rows) -> bool:
    if loop.folds:
        own = Rows.of(loop)
        return own is not None and (own[:2] == rows[:2] or own.groups == rows.groups == 1)
    whole_rows = rows.groups == 1 or not math.prod(loop.shape) % rows.total
    return whole_rows and rows.span(loop) <= max(rows.per_group * rows.terms, _SHORT_SPAN)


def _by_rows(loop: FusedLoop) -> Iterator[Access]:
    """A loop's accesses. Those `in_step` are row-major over its rows, and then over each row."""
    if not loop.folds:
        yield from loop.accesses()
        return
    kept = loop.folds[0].stage.order.kept
    axes = (*kept, *[axis for axis in range(len(loop.shape)) if axis not in kept])
    outputs = [x for fold in loop.folds for x in fold.outputs]
    for region, writes, in_step in loop.accesses():
        if in_step:
            region = region._replace(layout=permuted(region.layout, axes))
        yield Access(region, writes, in_step or any(region is x for x in outputs))


def _stay_in_their_rows(first: Access, second: Access, count: int) -> bool:
    """Whether what either touches for one row, neither touches for another."""
    found = []
    for (_, dtype, layout, offset), _, in_step in (first, second):
        split = _split(layout, count) if in_step else None
        if split is None:
            return False
        step, row = split
        found.append([n * dtype.itemsize for n in (step, offset + row.low, offset + row.high + 1)])
    (step, start, end), (other_step, other_start, other_end) = found
    return step == other_step and max(end, other_end) - min(start, other_start) <= abs(step)


def _split(layout: Layout, count: int) -> tuple[int, Layout] | None:
    """The step from one of `count` rows to the next, and the layout of a row."""
    sizes, (strides,) = collapse(layout.shape, layout.strides)
    if not sizes or sizes[0] % count:
        return None
    length = sizes[0] // count
    return length * strides[0], strided((length, *sizes[1:]), strides)
