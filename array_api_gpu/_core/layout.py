"""Shapes and strides, and the arithmetic of views. Strides and offsets count elements."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from types import EllipsisType, NoneType
from typing import Any, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int, ...]

MAX_RANK = 64
_NO_AXES: Shape = ()
_LEAST_SWEPT = 1 << 15

cached = functools.lru_cache(maxsize=8192)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def common_lanes(most: int, *counts: int) -> int:
    """The greatest power of two, up to `most`, that divides all the counts."""
    bits = 0
    for count in counts:
        bits |= count
    while bits & most - 1:
        most >>= 1
    return most


class Layout:
    """A shape with signed strides.

    Make one with `strided` or `contiguous`. They intern their results, so a layout hashes by
    identity and is a cheap cache key. Equal layouts are one object unless threads race, or they
    have no axes: `is` may choose a fast path, never a result.
    """

    __slots__ = ("high", "is_contiguous", "low", "shape", "size", "strides")

    def __init__(self, shape: Shape, strides: Shape) -> None:
        self.shape = shape
        self.strides = strides
        size, low, high, dense = 1, 0, 0, True
        for axis in range(len(shape) - 1, -1, -1):
            stride = strides[axis]
            dense = dense and (stride == size or shape[axis] == 1)
            if stride < 0:
                low += (shape[axis] - 1) * stride
            else:
                high += (shape[axis] - 1) * stride
            size *= shape[axis]
        self.size = size
        self.is_contiguous = dense or not size
        # The lowest and highest element touched, relative to the first.
        self.low = low
        self.high = high

    def __repr__(self) -> str:
        return f"Layout({self.shape}, {self.strides})"

    @property
    def is_broadcast(self) -> bool:
        """Whether several indices name one element."""
        return self.size > 1 and any(n > 1 and not s for n, s in zip(self.shape, self.strides))


@cached
def overlaps(layout: Layout) -> bool:
    """Whether elements may share memory, as those of a broadcast or of sliding windows do."""
    span = 0
    for stride, size in sorted(zip(map(abs, layout.strides), layout.shape)):
        if size > 1 and stride <= span:
            return layout.size > 1
        span += stride * max(size - 1, 0)
    return False


def _row_major(shape: Shape) -> Shape:
    if 0 in shape:
        return (0,) * len(shape)
    strides, step = [], 1
    for n in reversed(shape):
        strides.append(step if n > 1 else 0)
        step *= n
    return tuple(reversed(strides))


class _Table(dict[tuple[Shape, Shape], Layout]):
    """The layouts in use. Weak references would double the work of the garbage collector."""

    limit = _LEAST_SWEPT

    def sweep(self) -> None:
        """Drop those that nothing else refers to."""
        keys = list(self)
        counts = map(sys.getrefcount, map(self.get, keys))
        for key in [key for key, count in zip(keys, counts) if count <= _TABLE_ALONE]:
            self.pop(key, None)
        self.limit = max(2 * len(self), _LEAST_SWEPT)


_TABLE_ALONE = next(map(sys.getrefcount, map({0: object()}.get, [0])))
_table = _Table()


@cached
def _intern(shape: Shape, strides: Shape) -> Layout:
    """A layout that this cache has dropped may still be in use, and must not get a twin."""
    if len(_table) > _table.limit:
        _table.sweep()
    key = shape, strides
    return _table.get(key) or _table.setdefault(key, Layout(shape, strides))


SCALAR = Layout((), ())
"""The layout of a result that NumPy would give as a scalar. A view of it has the usual one."""
WEAK = Layout((), ())
"""The layout of a tensor that stands for a Python number in a trace, and promotes as one."""


def same(a: Layout, b: Layout) -> bool:
    return a is b or (a.shape == b.shape and a.strides == b.strides)


def strided(shape: Shape, strides: Shape) -> Layout:
    """The layout with these strides. Those that can never be stepped along become zero."""
    if 0 in shape:
        strides = (0,) * len(shape)
    elif 1 in shape:
        strides = tuple([0 if n == 1 else s for n, s in zip(shape, strides)])
    return _intern(shape, strides)


# Slicing is the commonest call in a stencil, and this saves it a Python frame.
_strided = cached(strided)


@cached
def contiguous(shape: Shape) -> Layout:
    """The row-major layout of `shape`."""
    return _intern(shape, _row_major(shape))


@cached
def permuted(layout: Layout, axes: Shape) -> Layout:
    return strided(tuple(layout.shape[a] for a in axes), tuple(layout.strides[a] for a in axes))


@cached
def broadcast(layout: Layout, shape: Shape) -> Layout:
    """`layout` stretched to a shape that it is known to broadcast to."""
    return strided(shape, (0,) * (len(shape) - len(layout.shape)) + layout.strides)


@cached
def expanded(layout: Layout, axes: Shape) -> Layout:
    """With new axes of one element at these ascending places."""
    shape, strides = list(layout.shape), list(layout.strides)
    for axis in axes:
        shape.insert(axis, 1)
        strides.insert(axis, 0)
    return strided(tuple(shape), tuple(strides))


def indexed(layout: Layout, key: Any) -> tuple[Layout, int] | None:
    """The layout and the offset of a view, or None unless the key is a valid one of
    integers, slices, None and an ellipsis."""
    sizes, steps = layout.shape, layout.strides
    if type(key) is int and sizes and -sizes[0] <= key < sizes[0]:
        return _intern(sizes[1:], steps[1:]), key % sizes[0] * steps[0]
    shape = strides = _NO_AXES
    axis = shift = 0
    try:
        for item in key if type(key) is tuple else (key,):
            if type(item) is slice:
                start, stop, step = item.indices(sizes[axis])
                length = stop - start if step == 1 else len(range(start, stop, step))
                shape += (length if length > 0 else 0,)
                strides += (steps[axis] * step,)
                shift += start * steps[axis]
                axis += 1
            elif type(item) is int and -(size := sizes[axis]) <= item < size:
                shift += item % size * steps[axis]
                axis += 1
            elif type(item) is np.int64 and -(size := sizes[axis]) <= (at := int(item)) < size:
                shift += at % size * steps[axis]
                axis += 1
            elif item is None:
                shape += (1,)
                strides += (0,)
            elif item is ... and (end := _end_of_ellipsis(key, len(sizes))) >= axis:
                shape += sizes[axis:end]
                strides += steps[axis:end]
                axis = end
            else:
                return None
    except IndexError:
        return None
    shape += sizes[axis:]
    return (_strided(shape, strides + steps[axis:]), shift) if len(shape) <= MAX_RANK else None


def _end_of_ellipsis(key: Any, ndim: int) -> int:
    """The first axis after those that a key's ellipsis stands for; negative if it has two."""
    if key is ...:
        return ndim
    kinds = [*map(type, key)]
    after = kinds[kinds.index(EllipsisType) + 1 :]
    return -1 if EllipsisType in after else ndim - len(after) + after.count(NoneType)


def broadcast_shapes(function: str, *shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, n in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = n
            elif n not in (1, result[axis]):
                raise ValueError(
                    f"{function}: shapes {' and '.join(map(str, shapes))} cannot be broadcast "
                    "together; counting from the last axis, sizes must be equal or 1"
                )
    return tuple(result)


def collapse(shape: Shape, *strides: Shape) -> tuple[Shape, list[Shape]]:
    """Drop unit axes, and merge neighbours that every operand steps through as one."""
    sizes: list[int] = []
    columns: list[Shape] = []
    for axis, n in enumerate(shape):
        if n == 1:
            continue
        column = tuple(operand[axis] for operand in strides)
        if sizes and all(outer == inner * n for outer, inner in zip(columns[-1], column)):
            sizes[-1] *= n
            columns[-1] = column
        else:
            sizes.append(n)
            columns.append(column)
    return tuple(sizes), [tuple(column[i] for column in columns) for i in range(len(strides))]


@cached
def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements in row-major order under `shape`, or None if that needs a copy."""
    if layout.is_contiguous:
        return contiguous(shape)
    sizes, (steps,) = collapse(layout.shape, layout.strides)
    runs = list(zip(sizes, steps))
    strides, left, step = [], 1, 0
    for n in reversed(shape):
        if n > 1 and left == 1:
            left, step = runs.pop()
        if left % n:
            return None
        strides.append(step)
        left, step = left // n, step * n
    return strided(shape, tuple(reversed(strides)))


@cached
def memory_order(layout: Layout) -> Shape:
    """The axes from the slowest to the fastest in memory; broadcast axes keep their place."""
    return tuple(range(len(layout.shape))) if layout.is_contiguous else common_order((layout,))


def common_order(layouts: Sequence[Layout]) -> Shape:
    """An order of axes that suits layouts of one shape; row-major where they disagree."""
    shape = layouts[0].shape
    places = [axis for axis, n in enumerate(shape) if n > 1]
    order: list[int] = []
    for axis in places:
        place = len(order)
        for earlier in reversed(range(len(order))):
            pairs = [(abs(x.strides[axis]), abs(x.strides[order[earlier]])) for x in layouts]
            votes = [mine > theirs for mine, theirs in pairs if mine and theirs]
            if not all(votes):
                break
            if votes:
                place = earlier
        order.insert(place, axis)
    moved = dict(zip(places, order))
    return tuple(moved.get(axis, axis) for axis in range(len(shape)))


def inverse(axes: Sequence[int]) -> Shape:
    """The permutation that undoes `axes`."""
    return tuple(sorted(range(len(axes)), key=axes.__getitem__))


def dense_like(layout: Layout, shape: Shape) -> Layout:
    """A layout of another shape, without gaps, that has the same order in memory."""
    order = memory_order(layout)
    return permuted(contiguous(tuple([shape[axis] for axis in order])), inverse(order))


@cached
def reduced_layout(layout: Layout, axes: Shape) -> Layout:
    """The axes that a reduction leaves keep their order in memory."""
    kept = tuple(axis for axis in memory_order(layout) if axis not in axes)
    storage = contiguous(tuple(layout.shape[axis] for axis in kept))
    return permuted(storage, inverse(kept)) if kept else SCALAR


@cached
def align(function: str, *layouts: Layout) -> tuple[Layout, Layout, tuple[Layout, ...]]:
    """Lay out an elementwise result, keeping its operands' order in memory as NumPy does.

    Returns the layout of the storage, the result's view of it, and the operands' layouts with
    the storage's shape.
    """
    first = layouts[0]
    if first.is_contiguous and first.shape and layouts.count(first) == len(layouts):
        return first, first, layouts
    if len(first.shape) == 1 and {x.shape for x in layouts} <= {first.shape, ()}:
        vector = contiguous(first.shape)
        return vector, vector, tuple([x if x.shape else broadcast(x, first.shape) for x in layouts])
    shape = broadcast_shapes(function, *(layout.shape for layout in layouts))
    stretched = [broadcast(layout, shape) for layout in layouts]
    order = common_order(stretched)
    storage = contiguous(tuple(shape[axis] for axis in order))
    return storage, permuted(storage, inverse(order)), tuple(permuted(x, order) for x in stretched)


def compose(view: Layout, offset: int, inner: Layout) -> tuple[Layout, int] | None:
    """Push a view of an elementwise result down to one of its operands.

    `view` and `offset` select from a row-major array whose operand is laid out as `inner`. Returns
    the layout and extra offset that select the matching elements of the operand, or None where no
    strides can.
    """
    if inner.is_contiguous:
        return view, offset
    sizes, (steps,) = collapse(inner.shape, inner.strides)

    def digits(position: int) -> list[int]:
        found = []
        for n in reversed(sizes):
            position, digit = divmod(position, n)
            found.append(digit)
        return found[::-1]

    start = digits(offset)
    low, high, strides = list(start), list(start), []
    for n, stride in zip(view.shape, view.strides):
        moves = [after - before for after, before in zip(digits(offset + stride), start)]
        for axis, move in enumerate(moves):
            (low if move < 0 else high)[axis] += move * (n - 1)
        strides.append(sum(move * step for move, step in zip(moves, steps)))
    if any(first < 0 or last >= n for first, last, n in zip(low, high, sizes)):
        return None
    return strided(view.shape, tuple(strides)), sum(i * step for i, step in zip(start, steps))


def may_overlap(first: Layout, second: Layout, distance: int) -> bool:
    """Whether two views may share an element, when the second starts `distance` later."""
    if distance + second.low > first.high or distance + second.high < first.low:
        return False
    # Rows of one array start at multiples of some stride. Two views miss each other if, within
    # such a period, the one ends before the other starts.
    for period in (abs(stride) for stride in first.strides + second.strides if stride):
        (low, high), (other_low, other_high) = (_reach_within(x, period) for x in (first, second))
        start = (distance + other_low - low) % period
        if high - low < start and start + other_high - other_low < period:
            return False
    return True


def _reach_within(layout: Layout, period: int) -> tuple[int, int]:
    """The lowest and highest element along the axes that do not step by whole periods."""
    reach = [(n - 1) * stride for n, stride in zip(layout.shape, layout.strides) if stride % period]
    return sum(r for r in reach if r < 0), sum(r for r in reach if r > 0)


def gaps(layout: Layout, offset: int, size: int) -> list[tuple[Layout, int]] | None:
    """Views of what a box leaves untouched of `size` elements; None if it is not a box."""
    ordered = permuted(layout, memory_order(layout))
    sizes, (steps,) = collapse(ordered.shape, tuple(map(abs, ordered.strides)))
    start, span = offset + layout.low, 1
    found = []
    for axis in reversed(range(len(sizes))):
        if steps[axis] < span:
            return None
        shape = (*sizes[:axis], sizes[axis] - 1, steps[axis] - span)
        found.append((strided(shape, (*steps[: axis + 1], 1)), start + span))
        span += (sizes[axis] - 1) * steps[axis]
    end = start + span
    if size - end == start:
        found.append((strided((2, start), (end, 1)), 0))
    else:
        found += [(contiguous((start,)), 0), (contiguous((size - end,)), end)]
    return [(gap, at) for gap, at in found if gap.size]
