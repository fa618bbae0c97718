"""Set functions."""

from __future__ import annotations

import contextlib
import functools
from typing import NamedTuple

import numpy as np

from .._core import ops
from .._core.dtypes import BOOL, INT32, INT64, UINT32, UINT64, numpy_promote
from .._core.errors import LimitError
from .._core.masks import within
from .._core.primitives import (
    Argsort,
    Histogram,
    Nonzero,
    Range,
    Scan,
    Scatter,
    Search,
    Sort,
)
from .._core.tensor import Tensor, apply, where
from .arguments import tensor_of
from .array_object import Array
from .lending import sharing_uploads
from .searching_functions import comparable
from .selection import pick

__all__ = [
    "UniqueAllResult",
    "UniqueCountsResult",
    "UniqueInverseResult",
    "isin",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

# Searching among this many values stays in a GPU's cache, and beats undoing the sort.
_FEW_VALUES = 1 << 16
# A table this small is counted in workgroup memory. A larger one than the largest misses the cache.
_SMALL_TABLE, _LARGEST_TABLE = 1 << 12, 1 << 24
_MOST_COPIES = 16
# Fewer integers are sorted in less time than the wait for their range takes.
_MEASURE_FROM = 1 << 13


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class _Runs:
    """An array's elements in order, seen as runs of equal ones."""

    def __init__(self, function: str, x: Array, *, with_order: bool = False) -> None:
        tensor = tensor_of(function, x)
        self._backend, self._shape = tensor.backend, tensor.shape
        self._flat = flat = tensor.reshape((tensor.size,))
        ordered = pick(flat, self._order) if with_order else Sort()(flat)
        self._opens = self._backend.empty(flat.shape, BOOL)
        if flat.size:
            places = self._backend.arange(flat.size)
            previous = pick(ordered, apply(ops.MAXIMUM, places - 1, 0))
            self._opens = apply(ops.NOT_EQUAL, ordered, previous) | (places < 1)
        self._starts = Nonzero()(self._opens)
        self._values = pick(ordered, self._starts)

    @functools.cached_property
    def _order(self) -> Tensor:
        return Argsort()(self._flat)

    def values(self) -> Array:
        return Array(self._values)

    def first_indices(self) -> Array:
        return Array(pick(self._order, self._starts))

    def counts(self) -> Array:
        starts, following = self._starts, self._backend.arange(self._starts.size) + 1
        ends = pick(starts, apply(ops.MINIMUM, following, starts.size - 1))
        return Array(where(following < starts.size, ends, self._flat.size) - starts)

    def inverse(self) -> Array:
        flat, values = self._flat, self._values
        if flat.dtype.kind in "biu" and values.size <= _FEW_VALUES:
            inverse = Search(False)(values, flat)
        else:
            inverse = self._backend.empty(flat.shape, INT64)
            numbers = Scan("sum", 0, INT64)(self._opens) - 1
            Scatter(distinct=True)(inverse, numbers, self._order)
        return Array(within(inverse, values.size).reshape(self._shape))


class _Table:
    """Integers of a narrow range, marked or counted in a table with an entry for each value."""

    def __init__(self, x: Tensor, bounds: Range, *, with_counts: bool) -> None:
        low, high = bounds
        self._x, self._low = x, low
        # Both the values and their distances from the least fit this dtype.
        self._wide = UINT64 if x.dtype is UINT64 else INT64
        self._slots = x.reshape((x.size,))
        if low:
            self._slots = self._slots.astype(self._wide) - low
        size = high - low + 1
        if with_counts or size <= _SMALL_TABLE:
            self._table = _counted(self._slots.astype(INT32), size)
        else:
            self._table = Histogram(size, True)(self._slots.astype(INT32))
        self._present = self._table > 0
        self._entries = Nonzero()(self._present)

    def values(self) -> Array:
        values = self._entries.astype(self._wide) + self._low if self._low else self._entries
        bounds = self._low, self._low + self._table.size - 1
        return Array(values.astype(self._x.dtype).bounded(bounds))

    def counts(self) -> Array:
        return Array(pick(self._table, self._entries))

    def inverse(self) -> Array:
        numbers = Scan("sum", 0, INT64)(self._present)
        inverse = pick(numbers, self._slots.astype(INT64)) - 1
        return Array(within(inverse, self._entries.size).reshape(self._x.shape))


def _counted(slots: Tensor, size: int) -> Tensor:
    """How often each entry is named."""
    copies = min(min(slots.size, _LARGEST_TABLE) // (4 * size), _MOST_COPIES)
    if size <= _SMALL_TABLE or copies < 2:
        return Histogram(size)(slots)
    # Additions to one address take turns, so neighbours count a common value in different copies.
    copy = apply(ops.REMAINDER, slots.backend.arange(slots.size).astype(UINT32), copies)
    counts = Histogram(size * copies)(slots * copies + copy.astype(INT32))
    return slots.backend.reduce("sum", counts.reshape((size, copies)), (1,))


def _narrow_range(x: Tensor) -> Range | None:
    """A range that holds the elements, if they are integers and a table of it beats a sort."""
    if x.dtype.kind not in "iu" or not x.size:
        return None
    most = min(max(2 * x.size, _SMALL_TABLE), _LARGEST_TABLE)
    limits = np.iinfo(x.dtype)
    low, high = limits.min, limits.max
    if high - low >= most and x.size >= _MEASURE_FROM:
        low, high = x.backend.ranges((x,))[0]
    if high - low >= most:
        return None
    # Starting at zero saves a subtraction.
    return 0 if 0 <= low <= high - low and high < most else low, high


def _distinct(
    function: str, x: Array, *, with_counts: bool = False, with_order: bool = False
) -> _Table | _Runs:
    tensor = tensor_of(function, x)
    if bounds := _narrow_range(tensor):
        with contextlib.suppress(LimitError):
            return _Table(tensor, bounds, with_counts=with_counts)
    return _Runs(function, x, with_order=with_order)


def unique_all(x: Array, /) -> UniqueAllResult:
    """The distinct values as `unique_values` gives them, with the flat index of each one's first
    occurrence, the index of each element among them, and how often each occurs."""
    runs = _Runs("unique_all", x, with_order=True)
    return UniqueAllResult(runs.values(), runs.first_indices(), runs.inverse(), runs.counts())


@sharing_uploads
def unique_counts(x: Array, /) -> UniqueCountsResult:
    """The distinct values as `unique_values` gives them, and how often each occurs.

    >>> import array_api_gpu as xp
    >>> values, counts = xp.unique_counts(xp.asarray([5, 2, 5]))
    >>> values.tolist(), counts.tolist()
    ([2, 5], [1, 2])
    """
    found = _distinct("unique_counts", x, with_counts=True)
    return UniqueCountsResult(found.values(), found.counts())


@sharing_uploads
def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """The distinct values as `unique_values` gives them, and each element's index among them."""
    floating = tensor_of("unique_inverse", x).dtype.kind in "fc"
    found = _distinct("unique_inverse", x, with_order=floating)
    return UniqueInverseResult(found.values(), found.inverse())


@sharing_uploads
def unique_values(x: Array, /) -> Array:
    """The distinct values in ascending order. Every NaN is distinct, and -0 is not from 0.

    It waits for the device, to learn their number.
    """
    return _distinct("unique_values", x).values()


def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` equals some element of `x2`, or none of them if `invert`."""
    needles, members = comparable("isin", x1, x2)
    backend, dtype = needles.backend, numpy_promote(needles.dtype, members.dtype)
    if not members.size:
        return Array(backend.full(needles.shape, bool(invert), BOOL))
    # Signed integers and uint64 promote to float64, which would merge neighbours.
    mixed = dtype.kind == "f" and needles.dtype.kind in "iu" and members.dtype.kind in "iu"
    needles, members = (x.astype(INT64 if mixed else dtype) for x in (needles, members))
    members = members.reshape((members.size,))
    if members.size == 1:
        nearest = members[0]
    else:
        members = Sort()(members)
        nearest = pick(members, Search(False)(members[:-1], needles))
    found = apply(ops.EQUAL, needles, nearest)
    found = found & (needles >= 0) if mixed else found
    return Array(~found if invert else found)
