"""LU factors that are kept for later."""

from __future__ import annotations

import math

from ..._core.dtypes import INT64, UINT32, real_of
from ..._core.layout import ceil_div
from ..._core.tensor import Tensor, where
from ..contraction import matmul_into
from ..launch import launch, planned
from .elimination import PANEL, exchange, factor_panel
from .stacks import (
    THREADS,
    as_stack,
    balance_columns,
    diagonal_offsets,
    splitting,
    unstacked,
    workspace,
)
from .triangular import solve_triangular


@planned
def lu(a: Tensor) -> tuple[Tensor, Tensor]:
    stack, a = a.shape[:-2], as_stack(a)
    factors = a.backend.empty(a.shape, a.dtype)
    swaps = a.backend.empty((a.shape[0], min(a.shape[1:])), INT64)
    _factor(a, factors, swaps)
    return unstacked(factors, stack), unstacked(swaps, stack)


@splitting
def _factor(a: Tensor, factors: Tensor, swaps: Tensor) -> None:
    """Eliminate as `solve` does, but exchange whole rows, and their numbers with them."""
    gpu, (count, rows, columns), steps = a.backend, a.shape, swaps.shape[1]
    work, order = workspace(a, columns), gpu.empty((count, rows, 1), UINT32)
    work.assign(a)
    order.assign(gpu.arange(rows)[:, None])
    scales = gpu.empty((count, columns), real_of(a.dtype))
    balance_columns(work, scales)
    for start in range(0, steps, PANEL):
        stop = min(start + PANEL, steps)
        panel, pivots = work[:, start:, start:stop], gpu.empty((count, stop - start), a.dtype)
        sources, places = factor_panel(panel, pivots)
        for moved in (work, order):
            exchange(moved[:, start:], sources=sources, places=places)
        top, rest = work[:, start:stop, stop:], work[:, stop:, stop:]
        solve_triangular(work[:, start:stop, start:stop], top, lower=True, unit=True)
        if rest.size:
            matmul_into(rest, work[:, stop:, start:stop], top, alpha=-1, beta=1)
    factors.assign(where(diagonal_offsets(work) >= 0, work / scales[:, None], work))
    _convert(order[..., 0], swaps, to_order=False)


@planned
def row_order(swaps: Tensor, *, rows: int) -> Tensor:
    stack = swaps.shape[:-1]
    order = swaps.backend.empty((math.prod(stack), rows), INT64)
    _convert(swaps.contiguous().reshape((order.shape[0], swaps.shape[-1])), order, to_order=True)
    return unstacked(order, stack)


@splitting
def _convert(x: Tensor, out: Tensor, *, to_order: bool) -> None:
    launch(
        "linalg/swaps",
        ceil_div(out.size, THREADS),
        reads={"x": x},
        writes={"out": out},
        params={"count": out.shape[0], "given": x.shape[1], "wanted": out.shape[1]},
        options={"to_order": to_order},
        work=out.size * x.shape[1],
    )
