"""Set functions."""

from __future__ import annotations

import functools
from typing import NamedTuple

from .._core import ops
from .._core.dtypes import BOOL, INT64, promote
from .._core.primitives import (
    Argsort,
    Nonzero,
    Scan,
    Scatter,
    Search,
    Sort,
)
from .._core.tensor import Tensor, apply, where
from .arguments import tensor_of
from .array_object import Array
from .searching_functions import comparable
from .selection import pick, within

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


def unique_all(x: Array, /) -> UniqueAllResult:
    """The distinct values as `unique_values` gives them, with the flat index of each one's first
    occurrence, the index of each element among them, and how often each occurs."""
    runs = _Runs("unique_all", x, with_order=True)
    return UniqueAllResult(runs.values(), runs.first_indices(), runs.inverse(), runs.counts())


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """The distinct values as `unique_values` gives them, and how often each occurs."""
    runs = _Runs("unique_counts", x)
    return UniqueCountsResult(runs.values(), runs.counts())


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """The distinct values as `unique_values` gives them, and each element's index among them."""
    runs = _Runs("unique_inverse", x, with_order=tensor_of("unique_inverse", x).dtype.kind in "fc")
    return UniqueInverseResult(runs.values(), runs.inverse())


def unique_values(x: Array, /) -> Array:
    """The distinct values in ascending order. Every NaN is distinct, and -0 is not from 0.

    It waits for the device, to learn their number.
    """
    return _Runs("unique_values", x).values()


def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` equals some element of `x2`, or none of them if `invert`."""
    needles, members = comparable("isin", x1, x2)
    backend, dtype = needles.backend, promote(needles.dtype, members.dtype)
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
