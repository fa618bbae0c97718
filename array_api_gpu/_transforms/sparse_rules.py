"""The derivatives and the batching rules of sparse sums and products."""

from __future__ import annotations

from typing import Any, NoReturn

from .._core.accumulation import ScatterAdd
from .._core.dtypes import INT32, INT64
from .._core.primitives import Select
from .._core.sparse import (
    SPARSE_PRODUCT,
    Carried,
    Iterated,
    Reported,
    SegmentSum,
    SparseProduct,
    Tie,
    rows_of,
)
from .._core.tensor import Tensor
from . import batching
from .batching import Batching, batching_rule
from .batching_rules import on_stacks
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


# Batches

batching_rule(Iterated, Reported, Tie)(on_stacks)


@batching_rule(Carried)
def _batched_carried(batch: Batching, carried: Carried, x: Tensor) -> Tensor | None:
    return carried(batch.stacked(x)) and x


def _check_pattern(batch: Batching, *pattern: Tensor) -> None:
    if any(map(batch.follows, pattern)):
        batching.refuse("the members' sparse matrices must share their pattern of entries")


@batching_rule(SegmentSum)
def _batched_segment_sum(batch: Batching, _: Any, data: Tensor, *pattern: Tensor) -> Tensor:
    _check_pattern(batch, *pattern)
    backend = data.backend
    ones, own = backend.full(data.shape, 1, data.dtype), backend.arange(data.size).astype(INT32)
    return SPARSE_PRODUCT(ones, *pattern, own, batch.stacked(data).mT).mT


@batching_rule(SparseProduct)
def _batched_sparse_product(batch: Batching, product: Any, data: Tensor, *others: Tensor) -> Tensor:
    indptr, milestones, indices, x = others
    _check_pattern(batch, indptr, milestones, indices)
    stack = batch.stacked(x if x.ndim == 2 else x[:, None])
    if batch.follows(data):
        # Each member's products of entries become rows of their own, which a matrix of ones adds.
        picked = Select(1)(stack.moveaxis(1, 0), indices.astype(INT64))
        stack = picked * batch.stacked(data)[..., None]
        data = data.backend.full(data.shape, 1, data.dtype)
        indices = data.backend.arange(data.size).astype(INT32)
    members, length, width = stack.shape
    columns = stack.moveaxis(0, 1).reshape((length, members * width))
    found = product(data, indptr, milestones, indices, columns)
    found = found.reshape((found.shape[0], members, width)).moveaxis(1, 0)
    return found if x.ndim == 2 else found[..., 0]
