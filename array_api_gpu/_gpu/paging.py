"""Which pages a view touches, and how to cut a launch so that it touches few."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core.dtypes import DType
from .._core.layout import Layout, Shape, strided
from .._schedule.fusion import MAX_SPAN as MAX_SPAN
from .hardware import Hardware

_ONLY_PAGE = range(1)


def pages_of(
    hardware: Hardware, nbytes: int, dtype: DType, layout: Layout, offset: int
) -> tuple[range, int]:
    """The pages of an allocation that a view touches, and its offset within the first."""
    if nbytes <= hardware.unpaged_bytes:
        return _ONLY_PAGE, offset
    per_page = hardware.page_bytes // dtype.itemsize
    first, last = (offset + layout.low) // per_page, (offset + layout.high) // per_page
    return range(first, last + 1), offset - first * per_page


class Course(NamedTuple):
    """How an operand moves through memory that is divided every `per_page` elements."""

    strides: Shape
    offset: int
    per_page: int


def boxes(
    shape: Shape, courses: Sequence[Course], max_size: int
) -> Iterator[tuple[Shape, list[int]]]:
    """Cut an index space into boxes in which every operand stays on one page.

    Yields each box's shape, and the operands' offsets at its first element.
    """
    stack = [(shape, [course.offset for course in courses])]
    while stack:
        box, offsets = stack.pop()
        cut = _find_cut(box, courses, offsets, max_size)
        if cut is None:
            yield box, offsets
            continue
        axis, at = cut
        later = [offset + at * course.strides[axis] for offset, course in zip(offsets, courses)]
        stack.append(((*box[:axis], box[axis] - at, *box[axis + 1 :]), later))
        stack.append(((*box[:axis], at, *box[axis + 1 :]), offsets))


def _find_cut(
    box: Shape, courses: Sequence[Course], offsets: Sequence[int], max_size: int
) -> tuple[int, int] | None:
    for (strides, _, per_page), offset in zip(courses, offsets):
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
