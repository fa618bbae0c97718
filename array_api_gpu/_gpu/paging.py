"""Which pages a view touches, and how to cut a launch so that it touches few."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core.layout import Layout, Shape, strided
from .._core.trace import Trace
from .._runtime.memory import Allocation
from .._runtime.stream import Page

MAX_SPAN = 1 << 31
"""The most elements that the positions of one launch may cover."""


def pages_of(
    allocation: Allocation, itemsize: int, layout: Layout, offset: int
) -> tuple[Sequence[Page], int]:
    """The pages that a view touches, and its offset from the start of the first."""
    pages = allocation.pages
    if len(pages) == 1:
        return pages, offset
    per_page = pages[0].size // itemsize
    first, last = (offset + layout.low) // per_page, (offset + layout.high) // per_page
    return pages[first : last + 1], offset - first * per_page


def is_on_single_pages(traced: Trace, page_bytes: int) -> bool:
    """Whether a kernel that binds one page of each array can read and index all of a program."""
    return all(cell.nbytes <= page_bytes for cell, *_ in traced.leaves) and all(
        layout.high - layout.low < MAX_SPAN for _, _, layout, _ in traced.indices
    )


class Walk(NamedTuple):
    """How an operand moves through memory that is divided every `per_page` elements."""

    strides: Shape
    offset: int
    per_page: int


def windows(
    shape: Shape, walks: Sequence[Walk], max_size: int
) -> Iterator[tuple[Shape, list[int]]]:
    """Cut an index space into boxes in which every operand stays on one page.

    Yields each box's shape, and the operands' offsets at its first element.
    """
    stack = [(shape, [walk.offset for walk in walks])]
    while stack:
        box, offsets = stack.pop()
        cut = _find_cut(box, walks, offsets, max_size)
        if cut is None:
            yield box, offsets
            continue
        axis, at = cut
        later = [offset + at * walk.strides[axis] for offset, walk in zip(offsets, walks)]
        stack.append(((*box[:axis], box[axis] - at, *box[axis + 1 :]), later))
        stack.append(((*box[:axis], at, *box[axis + 1 :]), offsets))


def _find_cut(
    box: Shape, walks: Sequence[Walk], offsets: Sequence[int], max_size: int
) -> tuple[int, int] | None:
    for (strides, _, per_page), offset in zip(walks, offsets):
        layout = strided(box, strides)
        low, high = offset + layout.low, offset + layout.high
        if low // per_page != high // per_page:
            axis = max(range(len(box)), key=lambda a: abs(layout.strides[a]))
            step = abs(strides[axis])
            thickness = high - low - (box[axis] - 1) * step
            room = per_page - 1 - low % per_page if strides[axis] > 0 else high % per_page
            return axis, max((room - thickness) // step + 1, 1)
    if strided(box, (0,) * len(box)).size <= max_size:
        return None
    axis = next(axis for axis, n in enumerate(box) if n > 1)
    return axis, 1 << (box[axis] - 1).bit_length() - 1
