"""Triangular solves, in place.

The triangle is halved until a workgroup can substitute through it; the rectangles between the
halves are matrix products. An upper triangle is a lower one with both axes reversed.
"""

from __future__ import annotations

from ..._core.layout import ceil_div
from ..._core.tensor import Tensor
from ..contraction import matmul_into
from ..launch import launch, planned
from .stacks import (
    ENOUGH_GROUPS,
    THREADS,
    as_stack,
    kit_of,
    splitting_columns,
    unstacked,
    workspace,
)

LEAF = THREADS
# With so many columns, arithmetic outweighs launches, and products do it many times faster.
_MANY_COLUMNS, _SHORT_LEAF = 2048, 64


@planned
def solve_upper(a: Tensor, b: Tensor) -> Tensor:
    stack, a, b = a.shape[:-2], as_stack(a), as_stack(b)
    x = workspace(b, b.shape[-1])
    x.assign(b)
    solve_triangular(a, x, lower=False)
    return unstacked(x.clone(), stack)


def solve_triangular(a: Tensor, b: Tensor, *, lower: bool, unit: bool = False) -> None:
    """Overwrite `b` with the solution for one triangle of `a`; with `unit`, its diagonal is 1."""
    size = a.shape[-1]
    if not b.size:
        return
    leaf = _SHORT_LEAF if b.size >= _MANY_COLUMNS * size else LEAF
    if size <= leaf:
        if not lower:
            a, b = a[:, ::-1, ::-1], b[:, ::-1]
        _substitute(b, a=a, unit=unit)
        return
    middle = ceil_div(size, 2 * leaf) * leaf
    first, second = (slice(middle), slice(middle, size))[:: 1 if lower else -1]
    solve_triangular(a[:, first, first], b[:, first], lower=lower, unit=unit)
    matmul_into(b[:, second], a[:, second, first], b[:, first], alpha=-1, beta=1)
    solve_triangular(a[:, second, second], b[:, second], lower=lower, unit=unit)


@splitting_columns
def _substitute(b: Tensor, *, a: Tensor, unit: bool) -> None:
    kit = kit_of(a)
    count, size, columns = a.shape[0], a.shape[-1], b.shape[-1]
    team = kit.bucket(size)
    threads = max(team, 128)
    many = count * columns * team >= 4 * ENOUGH_GROUPS * threads
    held = min(32 // kit.itemsize, 4 + 4 * kit.roomy) if many and columns > 1 else 1
    launch(
        "linalg/substitute",
        ceil_div(count * ceil_div(columns, held) * team, threads),
        threads=threads,
        reads={"a": a},
        writes={"b": b},
        params={
            "count": count,
            "size": size,
            "columns": columns,
            "a": a.strides,
            "b": b.strides,
        },
        options={
            **kit.types,
            "team": team,
            "columns": held,
            "ahead": min(team, 64 // kit.itemsize) if kit.roomy else 2,
            "unit": unit,
        },
        work=kit.work(count * size * size * columns),
    )
