"""Householder reflections of blocks that fit in the registers of one workgroup."""

from __future__ import annotations

from typing import NamedTuple

from ..._core.errors import LimitError
from ..._core.layout import ceil_div
from ..._core.tensor import Tensor
from ..launch import launch
from .stacks import ENOUGH_GROUPS, THREADS, Kit, kit_of, splitting

MAX_WIDTH = 64
_LEAST_THREADS = 64


class Tile(NamedTuple):
    """A grid of `down` x `across` threads, each of which holds `rows` x `columns` elements."""

    down: int
    across: int
    rows: int
    columns: int

    @property
    def height(self) -> int:
        return self.down * self.rows

    @property
    def width(self) -> int:
        return self.across * self.columns

    @property
    def threads(self) -> int:
        """The size of a workgroup, which small tiles share."""
        return max(self.down * self.across, _LEAST_THREADS)

    def groups(self, tiles: int) -> int:
        return ceil_div(tiles * self.down * self.across, self.threads)


class RowRuns(NamedTuple):
    """Which rows of a matrix some reflectors act on: runs of `run` rows, `stride` apart."""

    run: int = 1
    stride: int = 1


def _most_held(kit: Kit) -> tuple[int, int]:
    """The rows and columns of a tile that one thread can hold."""
    return (128 // kit.itemsize, 4) if kit.roomy else (8, 2)


def max_height(kit: Kit, width: int = 1) -> int:
    """The most rows of a tile of `width` columns, a power of two."""
    rows, columns = _most_held(kit)
    return rows * min(THREADS * columns // width, 64 if kit.roomy else 32)


def _tile(kit: Kit, height: int, width: int) -> Tile:
    rows = min(height, _most_held(kit)[0])
    across = min(width, THREADS * rows // height)
    return Tile(height // rows, across, rows, width // across)


def block_height(kit: Kit, rows: int, width: int = 1) -> int:
    return min(kit.bucket(rows), max_height(kit, width))


@splitting
def factor_blocks(a: Tensor, v: Tensor, tau: Tensor, r: Tensor, width: int) -> None:
    """QR of each block of rows of `a`, into `v` (count, blocks, height, steps), `tau` (count,
    blocks, steps) and `r`, which has `width` rows for each block but the last."""
    kit = kit_of(a)
    count, blocks, height, steps = v.shape
    tile = _tile(kit, height, width)
    try:
        launch(
            "linalg/householder",
            tile.groups(count * blocks),
            threads=tile.threads,
            reads={"a": a},
            writes={"v": v, "tau": tau, "r": r},
            params={
                "count": count,
                "blocks": blocks,
                "rows": a.shape[1],
                "columns": a.shape[2],
                "steps": steps,
                "r_rows": r.shape[1],
                "a": a.strides,
                "v": v.strides,
                "tau": tau.strides,
                "r": r.strides,
            },
            options={**kit.types, "tile": tile},
            work=kit.work(v.size * width),
        )
    except LimitError:
        if count > 1 or blocks == 1:
            raise
        for first, end in ((0, blocks // 2), (blocks // 2, blocks)):
            rows, r_rows = a[:, first * height : end * height], r[:, first * width : end * width]
            factor_blocks(rows, v[:, first:end], tau[:, first:end], r_rows, width)


@splitting
def reflect_blocks(
    c: Tensor,
    v: Tensor,
    tau: Tensor,
    height: int,
    rows: int,
    runs: RowRuns,
    *,
    adjoint: bool = False,
    known: int | None = None,
    identity: bool = False,
    first_row: int = 0,
) -> None:
    """Multiply blocks of `height` out of `rows` rows of `c` by their Q, or its adjoint, in place.

    Only the first `known` rows of a block are read. The others count as zero, or with `identity`
    as those of an identity matrix of which `c` is the part from `first_row` down.
    """
    kit = kit_of(c)
    count, blocks, _, steps = v.shape
    columns = c.shape[2]
    tile = _tile(kit, height, min(kit.bucket(columns), MAX_WIDTH))
    held = min(tile.columns, _most_held(kit)[1])
    while held > 1 and count * blocks * ceil_div(columns, tile.across * held) < ENOUGH_GROUPS:
        held //= 2
    tile = tile._replace(columns=held)
    try:
        launch(
            "linalg/reflect",
            tile.groups(count * blocks * ceil_div(columns, tile.width)),
            threads=tile.threads,
            reads={"v": v, "tau": tau},
            writes={"c": c},
            params={
                "count": count,
                "blocks": blocks,
                "rows": rows,
                "columns": columns,
                "steps": steps,
                "run_bits": runs.run.bit_length() - 1,
                "run_stride": runs.stride,
                "adjoint": adjoint,
                "known": height if known is None else known,
                "identity": identity,
                "first_row": first_row,
                "v": v.strides,
                "tau": tau.strides,
                "c": c.strides,
            },
            options={**kit.types, "tile": tile},
            work=kit.work(2 * v.size * columns),
        )
    except LimitError:
        if count > 1 or blocks == 1:
            raise
        span = height // runs.run * runs.stride
        for first, end in ((0, blocks // 2), (blocks // 2, blocks)):
            reflect_blocks(
                c[:, first * span : end * span],
                v[:, first:end],
                tau[:, first:end],
                height,
                min(rows, end * height) - first * height,
                runs,
                adjoint=adjoint,
                known=known,
                identity=identity,
                first_row=first_row + first * span,
            )
