"""Where the entries of a sparse matrix are. Nothing here checks its arguments."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from ..._api.selection import pick
from ..._core import ops
from ..._core.dtypes import BOOL, INT32, INT64, promote
from ..._core.errors import LimitError
from ..._core.primitives import Argsort, Nonzero, Scan, Search
from ..._core.sparse import SEGMENT_SUM, SPARSE_PRODUCT, milestones_of, rows_of
from ..._core.stack import seen_by
from ..._core.tensor import Tensor, apply, where
from ._tracing import is_traced

MAX_COUNT = 2**31 - 1
_Kept = TypeVar("_Kept")


def check_size(shape: tuple[int, int], entries: int = 0) -> None:
    if max(shape[0] + entries, shape[1]) > MAX_COUNT:
        raise LimitError(
            f"sparse array: indices are int32, too few for shape {shape} with {entries:,} entries"
        )


def _kept(make: Callable[[Pattern], _Kept]) -> Callable[[Pattern], _Kept]:
    """Compute it once, where no trace sees that, since an array of a trace must not outlive it."""

    @functools.wraps(make)
    def get(self: Pattern) -> _Kept:
        if make not in self.kept:
            if is_traced(self.indptr) or is_traced(self.indices):
                return make(self)
            with seen_by(None):
                self.kept[make] = make(self)
        return self.kept[make]

    return get


class Pattern:
    """Compressed rows, whose columns ascend and do not repeat. It never changes."""

    def __init__(self, indptr: Tensor, indices: Tensor, width: int) -> None:
        self.shape = (indptr.size - 1, width)
        self.size = indices.size
        check_size(self.shape, self.size)
        self.indptr = indptr.astype(INT32).contiguous()
        self.indices = indices.astype(INT32).contiguous()
        self.kept: dict[object, Any] = {}

    @classmethod
    def of_keys(cls, keys: Tensor, shape: tuple[int, int]) -> Pattern:
        """From ascending row-major positions."""
        height, width = shape
        indptr = Search()(keys, keys.backend.arange(height + 1) * width)
        return cls(indptr, apply(ops.REMAINDER, keys, max(width, 1)), width)

    def rows(self) -> Tensor:
        return rows_of(self.indptr, self.size)

    def columns(self) -> Tensor:
        return self.indices.astype(INT64).bounded((0, self.shape[1] - 1))

    def keys(self) -> Tensor:
        """The row-major position of each entry."""
        return self.rows() * self.shape[1] + self.columns()

    @property
    @_kept
    def milestones(self) -> Tensor:
        return milestones_of(self.indptr, self.size)

    @property
    @_kept
    def transposed(self) -> tuple[Pattern, Tensor]:
        """The transpose's pattern, and the entry here that each of its entries is."""
        order, (height, width) = Argsort()(self.indices), self.shape
        indptr = Search()(take(self.columns(), order), order.backend.arange(width + 1))
        return Pattern(indptr, take(self.rows(), order), height), order.astype(INT32)

    def row_sums(self, data: Tensor) -> Tensor:
        return SEGMENT_SUM(data, self.indptr, self.milestones)

    def times(self, data: Tensor, x: Tensor) -> Tensor:
        """The product of the matrix with these entries and a dense vector or matrix."""
        x = x.astype(promote(data.dtype, x.dtype))
        return SPARSE_PRODUCT(data, self.indptr, self.milestones, self.indices, x)

    def subset(self, kept: Tensor) -> Pattern:
        """With only the entries at these ascending places."""
        indptr = Search()(kept, self.indptr.astype(INT64))
        return Pattern(indptr, take(self.indices, kept), self.shape[1])


def take(x: Tensor, places: Tensor) -> Tensor:
    return pick(x, places.astype(INT64))


def look_up(keys: Tensor, data: Tensor, wanted: Tensor) -> Tensor:
    """The entries that have the `wanted` keys, and zero where none has."""
    if not keys.size:
        return data.backend.full(wanted.shape, 0, data.dtype)
    places = Search()(keys[:-1], wanted)
    return where(apply(ops.EQUAL, take(keys, places), wanted), take(data, places), False)


def run_starts(keys: Tensor) -> Tensor:
    """Where each run of equal keys starts, and then where the last one ends. It waits."""
    starts = keys.backend.full((keys.size + 1,), True, BOOL)
    if keys.size > 1:
        starts[1:-1] = keys[1:] > keys[:-1]
    return Nonzero()(starts)


def compress(keys: Tensor, data: Tensor, shape: tuple[int, int]) -> tuple[Pattern, Tensor]:
    """The pattern and entries for row-major positions in any order. Repeats are summed."""
    check_size(shape, keys.size)
    order = Argsort()(keys)
    keys, data = take(keys, order), take(data, order)
    starts = run_starts(keys)
    if starts.size <= keys.size:
        indptr = starts.astype(INT32)
        data = SEGMENT_SUM(data, indptr, milestones_of(indptr, keys.size))
        keys = take(keys, starts[:-1])
    return Pattern.of_keys(keys, shape), data


def expand(counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For runs of these lengths laid end to end: their `indptr`, and each element's run and its
    place in that run. It waits."""
    indptr = Scan("sum", 0, INT64, True)(counts)
    total = int(counts.backend.peek(indptr[-1]))
    check_size((counts.size, 0), total)
    runs = rows_of(indptr, total)
    return indptr, runs, counts.backend.arange(total) - take(indptr, runs)
