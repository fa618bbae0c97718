"""The primitives of sparse matrices, which are held as compressed rows.

`indptr` rises from 0 to the number of entries, and `indices` are in range. Both are int32 and
contiguous. Work is shared out along a *path* that visits each row's entries and then the row's end,
so that an empty row counts as much as an entry. `milestones` are those of `milestones_of(indptr)`.
"""

from __future__ import annotations

from .compound import Compound
from .dtypes import INT32, INT64
from .layout import ceil_div
from .primitives import Primitive, Search, Type, Typed, row_major
from .tensor import Tensor

MILE = 256
"""The steps of the path from one milestone to the next."""


class SegmentSum(Primitive):
    """(data, indptr, milestones) -> the sum of each row's entries, in the dtype of `data`."""

    def abstract_eval(self, data: Typed, indptr: Typed, milestones: Typed) -> Type:
        return row_major(data.dtype, (indptr.shape[0] - 1,))


class SparseProduct(Primitive):
    """(data, indptr, milestones, indices, x) -> the matrix times a vector or a matrix `x`.

    The result is row-major, in the dtype of `x`, which holds that of `data`.
    """

    def abstract_eval(self, data: Typed, indptr: Typed, *others: Typed) -> Type:
        x = others[-1]
        return row_major(x.dtype, (indptr.shape[0] - 1, *x.shape[1:]))


class Iterated(Compound):
    """(result, *inputs) -> a copy of an iterative solver's result, which has no derivative.

    That of the steps which happened to be taken is not that of the solution.
    """

    def compute(self, *operands: Tensor) -> Tensor:
        return operands[0].clone()


class Reported(Compound):
    """(x): an iterative solver is about to return these values as Python's numbers."""

    def compute(self, *operands: Tensor) -> None:
        pass


class Carried(Compound):
    """(x) -> `x` if it carries a derivative, and otherwise None."""

    def compute(self, *operands: Tensor) -> None:
        pass


class Tie(Compound):
    """(value, source) -> a copy of `value` that has the derivative of `source`."""

    def compute(self, *operands: Tensor) -> Tensor:
        return operands[0].clone()


SEGMENT_SUM, SPARSE_PRODUCT = SegmentSum(), SparseProduct()


def milestones_of(indptr: Tensor, entries: int) -> Tensor:
    """How many rows have ended after 0, `MILE`, ... steps, up to the path's end or just past it."""
    backend, rows = indptr.backend, indptr.size - 1
    steps = backend.arange(ceil_div(rows + entries, MILE) + 1) * MILE
    return Search()(indptr[1:] + backend.arange(rows), steps).astype(INT32)


def rows_of(indptr: Tensor, entries: int) -> Tensor:
    """The row of each entry, as int64."""
    rows = Search(True)(indptr[1:].astype(INT64), indptr.backend.arange(entries))
    return rows.bounded((0, indptr.size - 2))
