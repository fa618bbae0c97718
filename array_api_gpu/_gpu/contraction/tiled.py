"""Plans for `kernels/matmul/tiled.wgsl`."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._core.layout import ceil_div
from ..hardware import Hardware
from ..shader.types import Type
from .product import CORES, FUSE_FROM, MAX_CHUNK, Matrix, Product, ProductStage, chunk_depth

LONG_SIDE = 512
"""From this length on, a long tile wastes little of its work past the edge."""
# The workgroup memory that the groups on one core share, to judge by timings of an H200.
_CORE_BYTES = 48 << 10
# With more terms in all, a product's time no longer goes into waiting for loads.
_SMALL = 1 << 28
# A row of more bytes takes longer to walk than a second launch does.
_UNSPLIT_BYTES = 1 << 12
_FEW_CHUNKS = 16
_DEEP = 8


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

    @property
    def handed_rows(self) -> int:
        """The rows of its blocks that a team can hand over at a time, in its part of a slab."""
        room = self.depth // self.teams * self.rows // (self.team * self.block_columns)
        return max(n for n in range(1, room + 1) if not self.block_rows % n)

    def transposed(self) -> Tile:
        return self._replace(
            rows=self.columns,
            columns=self.rows,
            block_rows=self.block_columns,
            block_columns=self.block_rows,
        )

    def needed(self, product: Product) -> int:
        """How many such tiles cover the results, leaving out those that are mirrored."""
        down, across = ceil_div(product.rows, self.rows), ceil_div(product.columns, self.columns)
        if product.symmetric and self.rows == self.columns:
            return product.count * down * (down + 1) // 2
        return product.count * down * across


_USUAL = Tile(64, 64, 16, 8, 4)
_NARROW = Tile(32, 32, 16, 4, 4, teams=2)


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


def has_choice_of_tiles(hardware: Hardware, product: Product) -> bool:
    """Whether tiles are fitted to the shape, which needs a card with memory for deep slabs."""
    roomy = not hardware.software and hardware.workgroup_bytes >= 1 << 15
    return roomy and product.dtype.itemsize <= 8 and hardware.types[product.dtype].cost <= 4


def choose(hardware: Hardware, product: Product) -> tuple[Tile, int]:
    """A tile, and the chunks of the inner axis that give every core several workgroups.

    The tiles are the fastest of those that were timed on an H200.
    """
    size, short = max(product.dtype.itemsize, 4), min(product.rows, product.columns)
    fitted, shortest_chunk = has_choice_of_tiles(hardware, product), 256
    if product.symmetric and short <= 64 and size <= 8:
        tile = Tile(64, 64, 16, 4, 4, triangular=True, unrolled=not hardware.software)
        if fitted and short <= 32:
            tile = Tile(32, 32, 256 // size, 4, 4, teams=4, triangular=True)
        shortest_chunk = 128 if fitted else 256
    elif not fitted:
        tile = Tile(32, 32, 8, 4, 4, unrolled=False)
    elif choice := _for_a_thin_side(product, size) or _for_few_tiles(product, size):
        return choice
    elif short <= 32:
        tile = _NARROW
    elif size <= 4 and short >= 2048:
        tile = Tile(128, 128, 16, 8, 8)
    else:
        tile = _USUAL
    groups = tile.needed(product)
    # Where the inner axis dwarfs the result, adding up the chunks costs next to nothing.
    is_deep = product.depth >= _DEEP * max(product.rows, product.columns)
    full = 4 if hardware.software else (6 if groups < CORES // 4 or is_deep else 2) * CORES
    return tile, max(min(full // groups, product.depth // shortest_chunk), 1)


def _for_a_thin_side(product: Product, size: int) -> tuple[Tile, int] | None:
    """A long tile, so that nearly all loads are of the large operand, if enough fill the card."""
    short, long = sorted((product.rows, product.columns))
    if short > 32 or long < LONG_SIDE:
        return None
    tile = Tile(128, 16, 128 // size, 4, 4) if short <= 16 else Tile(128, 32, 16, 8, 4)
    if product.rows < product.columns:
        tile = tile.transposed()
    groups, most = tile.needed(product), max(product.depth // 256, 1)
    if groups * most < CORES:
        return None
    # Groups run in waves, and a last one that is half empty takes as long as a full one.
    wave = CORES * (_CORE_BYTES // ((tile.rows + tile.columns) * tile.depth * size))
    options = [max(min(waves * wave // groups, most), 1) for waves in (1, 2, 3)]
    # Each chunk's partial result adds about a fiftieth to the time.
    return tile, min(options, key=lambda n: ceil_div(groups * n, wave) * (50 + n) * 1000 // n)


def _for_few_tiles(product: Product, size: int) -> tuple[Tile, int] | None:
    """Small tiles with deep slabs, where the usual ones would leave cores idle or waiting."""
    terms = product.count * product.rows * product.columns * product.depth
    if terms > _SMALL or _USUAL.needed(product) > CORES // 2:
        return None
    short, long = sorted((product.rows, product.columns))
    # A large operand is fused only if one tile covers the other side.
    large = long * product.depth * size >= FUSE_FROM
    if large and 32 < short <= 64:
        return None
    tile, split = Tile(32, 32, 32, 4, 4, teams=4), product.depth * size > _UNSPLIT_BYTES
    if tile.needed(product) <= CORES // 2 and (short <= 16 or not (split or large)):
        tile = Tile(16, 16, 64, 4, 4, teams=8)
    elif size > 4 and (split or tile.needed(product) > CORES):
        tile = _NARROW
    chunks = min(2 * CORES // tile.needed(product), product.depth // (2 * tile.depth))
    # Beyond a few chunks, the partial results may take a sixteenth of the operands' memory.
    chunks = min(chunks, max(product.depth * (short + long) // (16 * short * long), _FEW_CHUNKS))
    return tile, max(chunks, 1) if split or large else 1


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
    out_lanes = (
        1 if symmetric or tile.teams > 1 else product.out.lanes_across(width, product.columns)
    )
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
