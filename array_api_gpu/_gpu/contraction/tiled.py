"""Plans for `kernels/matmul/tiled.wgsl`."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._core.layout import ceil_div
from ..hardware import Hardware
from ..shader.types import Type
from .product import CORES, MAX_CHUNK, Matrix, Product, ProductStage, chunk_depth


class Tile(NamedTuple):
    """The part of the result that one workgroup computes, and how it goes about it."""

    rows: int
    columns: int
    depth: int
    block_rows: int
    block_columns: int
    teams: int = 1
    triangular: bool = False
    unrolled: bool = True

    @property
    def team(self) -> int:
        """The threads that cover the tile once."""
        down, across = self.rows // self.block_rows, self.columns // self.block_columns
        return down * (down + 2) // 2 if self.triangular else down * across

    @property
    def threads(self) -> int:
        return self.team * self.teams


class Side(NamedTuple):
    """How a workgroup reads one operand."""

    name: str
    owned: int
    """The elements of the free axis in one thread's block."""
    seats: int
    """The threads along the free axis."""
    cells: int
    along_depth: bool
    """Whether the inner axis is the fast one in memory."""
    lanes: int
    run: int
    """How many of a cell's elements are neighbours."""

    def place(self, cell: int, component: int) -> int:
        """Where along the tile's free axis an element of a cell lies."""
        return (component // self.run * self.cells + cell) * self.run + component % self.run


def _width(type: Type) -> int:
    """The elements in a cell of workgroup memory."""
    return 16 // max(type.size, 4) if type.native and type.kind != "c" else 1


def _side(name: str, x: Matrix, tile: Tile, width: int, run: int, shared_cells: bool) -> Side:
    """With vector loads along the inner axis, several threads must share in writing each cell."""
    size, owned = (
        (tile.rows, tile.block_rows) if name == "a" else (tile.columns, tile.block_columns)
    )
    cells = size // width
    if not x.is_row_major:
        lanes = x.transposed().lanes_across(width)
        return Side(name, owned, size // owned, cells, False, lanes, lanes)
    lanes = x.lanes_across(math.gcd(width, tile.depth // tile.teams)) if shared_cells else 1
    run = width if lanes > 1 else run
    return Side(name, owned, size // owned, cells, True, lanes, run)


def choose(hardware: Hardware, product: Product) -> tuple[Tile, int]:
    """A tile, and the chunks of the inner axis that give every core several workgroups.

    The tiles are the fastest of those that were timed on an H200.
    """
    size, rows, columns = product.dtype.itemsize, product.rows, product.columns
    if product.symmetric and rows <= 64 and size <= 8:
        tile = Tile(64, 64, 16, 4, 4, triangular=True, unrolled=not hardware.software)
    elif hardware.software or size > 8 or hardware.workgroup_bytes < 1 << 15:
        tile = Tile(32, 32, 8, 4, 4, unrolled=False)
    elif min(rows, columns) <= 32:
        tile = Tile(32, 32, 16, 4, 4, teams=2)
    elif size <= 4 and min(rows, columns) >= 2048:
        tile = Tile(128, 128, 16, 8, 8)
    else:
        tile = Tile(64, 64, 16, 8, 4)
    groups = product.count * ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns)
    full = 4 if hardware.software else (6 if groups < CORES // 4 else 2) * CORES
    return tile, max(min(full // groups, product.depth // 256), 1)


def plan_tiled(hardware: Hardware, product: Product) -> ProductStage:
    tile, chunks = choose(hardware, product)
    type = hardware.types[product.dtype]
    chunks = max(chunks, ceil_div(product.depth, MAX_CHUNK))
    chunk = chunk_depth(product.depth, chunks, tile.depth)
    chunks = ceil_div(product.depth, chunk)
    product = product.into_chunks(chunks)
    down, across = ceil_div(product.rows, tile.rows), ceil_div(product.columns, tile.columns)
    symmetric = tile.triangular or (product.symmetric and tile.rows == tile.columns and down > 1)

    width = _width(type)
    out_lanes = 1 if symmetric else product.out.lanes_across(width, product.columns)
    a = _side("a", product.a, tile, width, out_lanes, hardware.separate_components)
    b = _side("b", product.b, tile, width, out_lanes, hardware.separate_components)
    out_lanes = product.out.lanes_across(min(out_lanes, b.run))
    return ProductStage(
        "matmul/tiled",
        hardware,
        product,
        chunk,
        groups=product.count * chunks * down * across,
        threads=tile.threads,
        sides={"a": a, "b": b},
        out_lanes=out_lanes,
        words={"across": across, "down": down},
        options={
            "tile": tile,
            "width": width,
            "lower": product.update.lower,
            "symmetric": symmetric,
        },
        read_once=("a",) * (across == 1) + ("b",) * (down == 1),
        reads_only_a=tile.triangular,
    )
