"""Householder QR.

A panel of a few columns is factored by a tree: each block of its rows gives a triangle, the
triangles are stacked and factored in the same way, and so on until one is left. Q stays in that
form, and each level is applied to other columns in one launch. A thin matrix is one panel, and a
small one is one block; a wide one is swept panel by panel.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..._core import ops
from ..._core.dtypes import real_of
from ..._core.layout import ceil_div
from ..._core.primitives import QRMode
from ..._core.tensor import Tensor, apply, where
from ..contraction import matmul_into
from ..launch import planned
from .stacks import (
    Kit,
    as_stack,
    balance_columns,
    diagonal_offsets,
    empty_by_columns,
    identity_like,
    kit_of,
    unstacked,
    upper_triangle,
)
from .tiles import MAX_WIDTH, RowRuns, block_height, factor_blocks, max_height, reflect_blocks
from .triangular import LEAF, solve_triangular

PANEL = 32
# A tree whose levels shrink by less than this does too much extra work.
_LEAST_FAN_IN = 4


class _Level(NamedTuple):
    """The arguments of `reflect_blocks` for one level of a tree."""

    v: Tensor
    tau: Tensor
    height: int
    rows: int
    runs: RowRuns


class _Reflections(NamedTuple):
    """A square Q: the trees of its panels, each with the row at which it starts."""

    trees: list[tuple[int, list[_Level]]]

    def times(self, top: Tensor | None, out: Tensor) -> Tensor:
        """Fill `out` with Q times `top` padded with zeros, or by default times the identity."""
        known = 0 if top is None else top.shape[1]
        if not out.size:
            return out
        if top is not None:
            out[:, :known] = top
        if len(self.trees) == 1:
            for level in reversed(self.trees[0][1]):
                reflect_blocks(out, *level, known=known, identity=top is None)
                known = level.runs.run
            return out
        out[:, known:] = identity_like(out) if top is None else 0
        for start, tree in reversed(self.trees):
            # The identity's earlier columns are still zero in these rows.
            part = out[:, start:, start if top is None else 0 :]
            for level in reversed(tree):
                reflect_blocks(part, *level)
        return out


@planned
def qr(a: Tensor, mode: QRMode) -> tuple[Tensor | None, Tensor]:
    stack, a = a.shape[:-2], as_stack(a)
    count, rows, columns = a.shape
    inner = rows if mode == "complete" else min(rows, columns)
    reflections, r = _factor(a, inner)
    if mode == "r":
        return None, unstacked(r, stack)
    q = reflections.times(None, a.backend.empty((count, rows, inner), a.dtype))
    return unstacked(q, stack), unstacked(r, stack)


def tall_qr(a: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The reduced R, and a function that multiplies the reduced Q by a stack of the same shape."""
    stack, a = a.shape[:-2], as_stack(a)
    count, rows, columns = a.shape
    reflections, r = _factor(a, min(rows, columns))

    def apply_q(c: Tensor) -> Tensor:
        out = c.backend.empty((count, rows, c.shape[-1]), c.dtype)
        return unstacked(reflections.times(as_stack(c), out), stack)

    return unstacked(r, stack), apply_q


def _factor(a: Tensor, r_rows: int) -> tuple[_Reflections, Tensor]:
    backend, kit = a.backend, kit_of(a)
    count, rows, columns = a.shape
    steps, r_shape = min(rows, columns), (count, r_rows, columns)
    if not a.size:
        return _Reflections([]), backend.empty(r_shape, a.dtype)
    width = _panel_width(kit, rows, columns)
    if columns <= width:
        r = backend.full(r_shape, 0, a.dtype) if r_rows > steps else backend.empty(r_shape, a.dtype)
        return _Reflections([(0, _factor_panel(a, r[:, :steps], width))]), r
    a, trees = a.copy(), []
    scales = backend.empty((count, columns), real_of(a.dtype))
    balance_columns(a, scales)
    for start in range(0, steps, width):
        panel, rest = a[:, start:, start : start + width], a[:, start:, start + width :]
        trees.append((start, _factor_panel(panel, panel[:, : panel.shape[2]], width)))
        for level in trees[-1][1] if rest.size else ():
            reflect_blocks(rest, *level, adjoint=True)
    r = upper_triangle(a[:, :r_rows])
    balance_columns(r, scales, restore=True)
    return _Reflections(trees), r


def _panel_width(kit: Kit, rows: int, columns: int) -> int:
    width = kit.bucket(columns)
    fits = width <= MAX_WIDTH and max_height(kit, width) >= min(rows, _LEAST_FAN_IN * width)
    return width if fits else PANEL


def _factor_panel(a: Tensor, r: Tensor, width: int) -> list[_Level]:
    """The levels of a tree, from its leaves up. The triangle goes to `r`, which may overlap `a`."""
    backend, kit = a.backend, kit_of(a)
    count, rows, columns = a.shape
    levels, stride = [], width
    while True:
        height = block_height(kit, rows, width)
        blocks, steps = ceil_div(rows, height), min(rows, columns)
        v = empty_by_columns(backend, (count, blocks, height, steps), a.dtype)
        tau = backend.empty((count, blocks, steps), a.dtype)
        levels.append(_Level(v, tau, height, rows, RowRuns(width, stride)))
        if blocks == 1:
            factor_blocks(a, v, tau, r, width)
            return levels
        rows = (blocks - 1) * width + min(rows - (blocks - 1) * height, width)
        triangles = backend.empty((count, rows, columns), a.dtype)
        factor_blocks(a, v, tau, triangles, width)
        a, stride = triangles, stride * height // width


def apply_reflectors(v: Tensor, tau: Tensor, c: Tensor, *, adjoint: bool = False) -> None:
    """Multiply `c` in place by the product of the reflectors I - tau v v^H, or by its adjoint.

    As in LAPACK, a column of `v` counts as 1 on the diagonal and 0 above it. All have at most one
    leading axis.
    """
    if c.ndim == 2:
        v, tau, c = v[None], tau[None], c[None]
    kit = kit_of(c)
    _, rows, steps = v.shape
    if not v.size or not c.size:
        return
    if rows <= max_height(kit):
        height = block_height(kit, rows)
        reflect_blocks(c, v[:, None], tau[:, None], height, rows, RowRuns(), adjoint=adjoint)
        return
    starts = range(0, steps, LEAF)
    for start in starts if adjoint else reversed(starts):
        block = slice(start, start + LEAF)
        _apply_at_once(v[:, start:, block], tau[:, block], c[:, start:], adjoint)


def _apply_at_once(v: Tensor, tau: Tensor, c: Tensor, adjoint: bool) -> None:
    """c -= V W. Each row of W is tau times (V^H c, less what the reflectors before it changed),
    which is a unit triangular system in V^H V."""
    count, _, steps = v.shape
    offsets = diagonal_offsets(v)
    v = where(offsets < 0, v, apply(ops.EQUAL, offsets, 0))
    weighted = (tau.conj() if adjoint else tau)[:, :, None] * v.mT.conj()
    overlaps = c.backend.empty((count, steps, steps), c.dtype)
    weights = c.backend.empty((count, steps, c.shape[2]), c.dtype)
    matmul_into(overlaps, weighted, v)
    matmul_into(weights, weighted, c)
    solve_triangular(overlaps, weights, lower=adjoint, unit=True)
    matmul_into(c, v, weights, alpha=-1, beta=1)
