"""Cholesky factorisation.

A small matrix takes one launch. The columns of a large one are halved until they are a narrow
panel, and each left half is subtracted from its right half by a matrix product.
"""

from __future__ import annotations

from ..._core.dtypes import UINT32
from ..._core.layout import ceil_div
from ..._core.tensor import Tensor
from ..contraction import matmul_into
from ..launch import launch, planned
from .stacks import (
    as_stack,
    empty_by_columns,
    kit_of,
    splitting,
    splitting_columns,
    unstacked,
    workspace,
)

_THREADS = 128


@planned
def cholesky(a: Tensor) -> tuple[Tensor, Tensor]:
    backend, stack = a.backend, a.shape[:-2]
    a = as_stack(a)
    count, size, _ = a.shape
    factor = empty_by_columns(backend, a.shape, a.dtype)
    if a.size and kit_of(a).is_small(size):
        failed = backend.empty((count,), UINT32)
        _factor_small(a, factor, failed)
    else:
        failed = backend.full((count,), 0, UINT32)
        if a.size:
            _factor_large(a, factor, failed)
    return unstacked(factor, stack), unstacked(failed, stack)


@splitting
def _factor_small(a: Tensor, factor: Tensor, failed: Tensor) -> None:
    kit = kit_of(a)
    count, size, _ = a.shape
    width = kit.bucket(size)
    launch(
        "linalg/cholesky",
        ceil_div(count * width, 64),
        threads=64,
        reads={"a": a},
        writes={"l": factor, "failed": failed},
        params={"count": count, "size": size, "a": a.strides, "l": factor.strides},
        options={**kit.types, "width": width, "whole": True},
        work=kit.work(a.size * width),
    )


@splitting
def _factor_large(a: Tensor, factor: Tensor, failed: Tensor) -> None:
    kit = kit_of(a)
    count, size, _ = a.shape
    width = PANEL_BYTES // max(kit.itemsize, 4) if kit.roomy else 16
    work, diagonal = workspace(a, size), a.diagonal().copy()
    work.assign(a)
    _balance(work, diagonal, diagonal=diagonal)
    _factor_columns(work, factor, diagonal, failed, 0, size, width)


def _factor_columns(
    work: Tensor, factor: Tensor, diagonal: Tensor, failed: Tensor, start: int, end: int, width: int
) -> None:
    if end - start <= width:
        _factor_panel(work, factor, diagonal, failed, start, width)
        return
    middle = start + (1 << (end - start - 1).bit_length() - 1)
    _factor_columns(work, factor, diagonal, failed, start, middle, width)
    left = work[:, middle:, start:middle]
    rest, top = work[:, middle:, middle:end], left[:, : end - middle]
    matmul_into(rest, left, top.mT, alpha=-1, beta=1, conj_b=True, lower=True)
    _factor_columns(work, factor, diagonal, failed, middle, end, width)


PANEL_BYTES = 256


def _factor_panel(
    work: Tensor, factor: Tensor, diagonal: Tensor, failed: Tensor, start: int, width: int
) -> None:
    kit = kit_of(work)
    count, size, _ = work.shape
    columns = slice(start, start + width)
    launch(
        "linalg/cholesky",
        count * ceil_div(size, _THREADS - width),
        threads=_THREADS,
        reads={"diagonal": diagonal},
        writes={"a": work[..., columns], "l": factor[..., columns], "failed": failed},
        params={
            "start": start,
            "size": size,
            "a": work.strides,
            "l": factor.strides,
            "diagonal": diagonal.strides,
        },
        options={**kit.types, "width": width, "whole": False},
        work=kit.work(count * size * width * width),
    )


@splitting_columns
def _balance(a: Tensor, own: Tensor, *, diagonal: Tensor) -> None:
    """`own` is the part of the diagonal that lies in the columns of `a`."""
    count, rows, columns = a.shape
    launch(
        "linalg/balance",
        count * columns,
        threads=64,
        reads={"own": own, "diagonal": diagonal},
        writes={"a": a},
        params={
            "rows": rows,
            "columns": columns,
            "a": a.strides,
            "own": own.strides,
            "diagonal": diagonal.strides,
        },
        options={**kit_of(a).types, "hermitian": True, "restore": False},
    )
