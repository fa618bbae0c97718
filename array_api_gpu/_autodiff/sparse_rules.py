"""The derivatives of sparse sums and products."""

from __future__ import annotations

from typing import Any

from .._core.accumulation import ScatterAdd
from .._core.dtypes import INT64
from .._core.primitives import Select
from .._core.sparse import Iterated, SegmentSum, SparseProduct, rows_of
from .._core.tensor import Tensor
from .rules import Call, missing, rule

missing("cg, bicgstab, gmres, minres, lsqr, eigsh and svds have no rule", Iterated)


@rule(SegmentSum, needs=[1])
def _segment_sum(call: Call, g: Tensor, data: Tensor, indptr: Tensor, _: Tensor) -> Tensor:
    return Select()(g, rows_of(indptr, data.size))


@rule(SparseProduct, needs={0: [1, 3, 4], 4: [0, 1, 3]})
def _product(
    call: Call, g: Tensor, data: Tensor, indptr: Tensor, _: Tensor, indices: Tensor, x: Tensor
) -> Any:
    if not data.size:
        return None
    columns, of_entries = indices.astype(INT64), Select()(g, rows_of(indptr, data.size))
    of_data = of_x = None
    if call.wants(0):
        of_data = of_entries * Select()(x, columns).conj()
        of_data = of_data if x.ndim == 1 else g.backend.reduce("sum", of_data, (1,))
    if call.wants(4):
        of_x = g.backend.full(x.shape, 0, g.dtype)
        ScatterAdd()(of_x, of_entries * (data if x.ndim == 1 else data[:, None]).conj(), columns)
    return of_data, None, None, None, of_x
