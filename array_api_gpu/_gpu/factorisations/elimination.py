"""Gaussian elimination: LU with partial pivoting, and what follows from it.

A small system takes one launch. A large one is copied beside its right side and swept panel by
panel: `eliminate.wgsl` factors the panel, its row exchanges and its triangle are applied to the
columns on its right, and a matrix product updates the rest. Extreme columns are first scaled by
powers of two, which changes neither the choice of pivots nor the rounding.
"""

from __future__ import annotations

from typing import Any

from ..._core import ops
from ..._core.dtypes import UINT32, real_of
from ..._core.layout import ceil_div
from ..._core.tensor import Tensor, apply
from ..contraction import matmul_into
from ..launch import gpu_of, launch, planned, prepare
from .stacks import (
    THREADS,
    Kit,
    as_stack,
    balance_columns,
    identity_like,
    kit_of,
    splitting,
    splitting_columns,
    unstacked,
    workspace,
)
from .triangular import LEAF, solve_triangular

PANEL = LEAF
MAX_STRIP = 16
HELD = 512
STRIP_THREADS = 256


@planned
def solve(a: Tensor, b: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """By default, `b` is the identity."""
    backend, stack = a.backend, a.shape[:-2]
    a, b = as_stack(a), None if b is None else as_stack(b)
    count, size, _ = a.shape
    x = backend.empty(a.shape if b is None else b.shape, a.dtype)
    if not a.size:
        failed = backend.full((count,), 0, UINT32)
    else:
        failed = backend.empty((count,), UINT32)
        (_solve_small if kit_of(a).is_small(size) else _solve_large)(a, b, x, failed)
    return unstacked(x, stack), unstacked(failed, stack)


@planned
def det(a: Tensor) -> Tensor:
    result = a.backend.empty(a.shape[:-2], a.dtype)
    _determinant(a, result, None)
    return result


@planned
def slogdet(a: Tensor) -> tuple[Tensor, Tensor]:
    sign, logarithm = (a.backend.empty(a.shape[:-2], t) for t in (a.dtype, real_of(a.dtype)))
    _determinant(a, sign, logarithm)
    return sign, logarithm


def _determinant(a: Tensor, result: Tensor, logarithm: Tensor | None) -> None:
    if not a.size:
        result.assign(1)
        if logarithm is not None:
            logarithm.assign(0)
        return
    a = as_stack(a)
    count, size, _ = a.shape
    pivots, scales = (a.backend.empty((count, size), t) for t in (a.dtype, real_of(a.dtype)))
    if kit_of(a).is_small(size):
        _pivots_of_small(a, pivots, scales)
    else:
        _pivots_of_large(a, pivots, scales)
    logarithm = None if logarithm is None else logarithm.reshape((count,))
    _multiply_pivots(pivots, scales, result.reshape((count,)), logarithm)


@splitting
def _multiply_pivots(
    pivots: Tensor, scales: Tensor, result: Tensor, logarithm: Tensor | None
) -> None:
    count, size = pivots.shape
    launch(
        "linalg/determinant",
        ceil_div(count, 64),
        threads=64,
        reads={"pivots": pivots, "scales": scales},
        writes={"result": result} | ({} if logarithm is None else {"logarithm": logarithm}),
        params={"count": count, "size": size},
        options={**kit_of(pivots).types, "logarithm": logarithm is not None},
    )


# Small matrices


@splitting
def _pivots_of_small(a: Tensor, pivots: Tensor, scales: Tensor) -> None:
    _eliminate_small(None, 1, {"a": a}, {"pivots": pivots, "scales": scales}, {})


@splitting
def _solve_small(a: Tensor, b: Tensor | None, x: Tensor, failed: Tensor) -> None:
    if b is not None and not b.size:
        # The matrix must still be found singular.
        b, x = a[..., :1], a.backend.empty((*a.shape[:2], 1), a.dtype)
    if b is None:
        writes = {"x": x, "failed": failed}
        _eliminate_small("identity", x.shape[2], {"a": a}, writes, {"x": x.strides})
    else:
        _solve_columns(b, x, a=a, failed=failed)


@splitting_columns
def _solve_columns(b: Tensor, x: Tensor, *, a: Tensor, failed: Tensor) -> None:
    reads, writes = {"a": a, "b": b}, {"x": x, "failed": failed}
    _eliminate_small("given", x.shape[2], reads, writes, {"b": b.strides, "x": x.strides})


def _eliminate_small(
    right: str | None,
    columns: int,
    reads: dict[str, Tensor],
    writes: dict[str, Tensor],
    params: dict[str, Any],
) -> None:
    a = reads["a"]
    kit = kit_of(a)
    count, size, _ = a.shape
    team = kit.bucket(size)
    sides = 1 if columns == 1 else min(kit.bucket(columns), team, 256 // kit.itemsize)
    threads = max(team, min(64, 512 // kit.itemsize))
    teams = count * ceil_div(columns, sides)
    launch(
        "linalg/solve",
        ceil_div(teams * team, threads),
        threads=threads,
        reads=reads,
        writes=writes,
        params={"count": count, "size": size, "columns": columns, "a": a.strides, **params},
        options={**kit.types, "team": team, "sides": sides, "right": right},
        work=kit.work(teams * size * team * (team + 2 * sides)),
    )


# Large matrices


@splitting
def _pivots_of_large(a: Tensor, pivots: Tensor, scales: Tensor) -> None:
    work = workspace(a, a.shape[2])
    work.assign(a)
    _eliminate(work, pivots, scales)


@splitting
def _solve_large(a: Tensor, b: Tensor | None, x: Tensor, failed: Tensor) -> None:
    backend, (count, size, columns) = a.backend, x.shape
    work = workspace(a, size + columns)
    square, right = work[..., :size], work[..., size:]
    square.assign(a)
    right.assign(identity_like(a) if b is None else b)
    pivots = backend.empty((count, size), a.dtype)
    scales = backend.empty((count, size + columns), real_of(a.dtype))
    _eliminate(work, pivots, scales)
    solve_triangular(square, right, lower=False)
    x.assign(right * (scales[:, :size, None] / scales[:, None, size:]))
    zero = apply(ops.EQUAL, pivots, 0)
    failed.assign(backend.reduce("max", zero.astype(UINT32), (1,)))


def _eliminate(work: Tensor, pivots: Tensor, scales: Tensor) -> None:
    """Reduce column-major matrices to upper triangular form. Each of the `pivots` is negated if it
    took an exchange, and `scales` gets the factor of each column."""
    balance_columns(work, scales)
    size = work.shape[1]
    for start in range(0, size, PANEL):
        width = min(PANEL, size - start)
        active = work[:, start:, start:]
        sources, places = factor_panel(active[..., :width], pivots[:, start : start + width])
        exchange(active, sources=sources, places=places)
        top = active[:, :width, width:]
        solve_triangular(active[:, :width, :width], top, lower=True, unit=True)
        if start + width < size:
            matmul_into(active[:, width:, width:], active[:, width:, :width], top, alpha=-1, beta=1)


def _strip_shape(kit: Kit, height: int) -> tuple[int, int, int]:
    """The threads of a workgroup, and the rows and columns that each of them holds."""
    height = max(kit.bucket(height), 64)
    threads = min(height, STRIP_THREADS)
    rows = height // threads
    held = HELD * 256 // STRIP_THREADS // kit.itemsize if kit.roomy else 32
    return threads, rows, max(min(held // rows, MAX_STRIP), 2)


def factor_panel(panel: Tensor, pivots: Tensor) -> tuple[Tensor, Tensor]:
    """Factor in place without moving rows. Gives each pivot's row, and each row's place."""
    gpu, kit = gpu_of(panel), kit_of(panel)
    count, height, columns = panel.shape
    threads, rows, width = _strip_shape(kit, height)
    strips = ceil_div(columns, width)
    sources, places = gpu.empty((count, columns), UINT32), gpu.empty((count, 2, height), UINT32)
    run = prepare(
        "linalg/eliminate",
        threads=threads,
        writes={"a": panel, "pivots": pivots, "sources": sources, "places": places},
        params={
            "rows": height,
            "columns": columns,
            "a_matrix": panel.strides[0],
            "a_column": panel.strides[2],
            "pivots_matrix": pivots.strides[0],
        },
        options={**kit.types, "rows": rows, "width": width},
        varying=("step",),
    )
    work = kit.work(height * width * width)
    for step in range(strips):
        groups = count * (strips - step if step else 1)
        run(groups, step, work=groups * work)
    return sources, places[:, strips % 2]


@splitting_columns
def exchange(a: Tensor, *, sources: Tensor, places: Tensor) -> None:
    count, size = sources.shape
    launch(
        "linalg/exchange",
        count * ceil_div(a.shape[2], 4),
        threads=THREADS,
        reads={"sources": sources, "places": places},
        writes={"a": a},
        params={
            "size": size,
            "columns": a.shape[2],
            "a": a.strides,
            "sources": sources.strides,
            "places": places.strides,
        },
        options={"T": a.dtype, "columns": 4},
        work=64 * count * size * a.shape[2],
    )
