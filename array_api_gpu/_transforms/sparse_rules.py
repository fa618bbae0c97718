"""The derivatives of sparse sums and products."""

from __future__ import annotations

from typing import Any, NoReturn

from .._core.accumulation import ScatterAdd
from .._core.dtypes import INT64
from .._core.primitives import Select
from .._core.sparse import Carried, Iterated, Reported, SegmentSum, SparseProduct, Tie, rows_of
from .._core.tensor import Tensor
from .rules import Call, missing, refuse, rule

missing("cg, bicgstab, gmres, minres, lsqr, eigsh and svds have no rule", Iterated)


def _refuse_report(primitive: Reported, *_: Any) -> NoReturn:
    refuse(primitive, "lsqr has no rule, and its norms are Python's numbers")


# It raises at the call, since it leaves no array at which a gradient could arrive.
rule(Reported, instead=_refuse_report)(_refuse_report)


@rule(Carried, instead=lambda _, x: x)
def _carried(call: Call, g: Tensor, x: Tensor) -> Tensor:
    return g


@rule(Tie)
def _tie(call: Call, g: Tensor, value: Tensor, source: Tensor) -> Any:
    return None, g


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
