"""Plans for `kernels/matmul/streamed.wgsl`: few columns, tiny matrices and emulated types."""

from __future__ import annotations

from typing import NamedTuple

from ..._core.layout import ceil_div
from ..hardware import Hardware
from .product import CORES, MAX_CHUNK, Product, ProductStage, chunk_depth
from .tiled import LONG_SIDE, has_choice_of_tiles

_THREADS = 256
_COLUMNS, _COLUMNS_OF_LARGE = 4, 16
# With more, a tile that fits the thin side is faster.
_COLUMNS_BESIDE_TILES = 8
# From this many elements on, the time goes into reading `a`.
_LARGE = 1 << 22
_ROWS = 4
# What a thread asks of `a` before it waits for any of it.
_LEAST_LOADS, _BYTES_IN_FLIGHT = 4, 64
_TURNS = 8
_MAX_CREW = 32
_RUN = 32
_FULL = CORES * 1024
# With fewer turns than this for each thread, a second launch would cost more than it saves.
_WORTH_SPLITTING = 64


class Side(NamedTuple):
    """How a thread reads one operand."""

    owned: int
    lanes: int
    along_depth: bool


def is_thin(hardware: Hardware, product: Product) -> bool:
    """Whether a thread can sum all of the shorter side, and so read the other operand only once."""
    short, long = sorted((product.rows, product.columns))
    if short <= _COLUMNS:
        return True
    if (
        short > _COLUMNS_BESIDE_TILES
        and long >= LONG_SIDE
        and has_choice_of_tiles(hardware, product)
    ):
        return False
    # With more, all threads must ask for the same element of `b` at a time.
    a = product.b if product.rows < product.columns else product.a
    room = hardware.workgroup_bytes // (_THREADS * max(product.dtype.itemsize, 4))
    large = long * product.depth >= _LARGE
    return short <= min(_COLUMNS_OF_LARGE, room) and large and not a.is_row_major


def plan_streamed(hardware: Hardware, product: Product, *, summing: bool = False) -> ProductStage:
    type = hardware.types[product.dtype]
    depth, thin = product.depth, is_thin(hardware, product)
    plain = type.cost > 4 or product.count * product.rows * product.columns * depth < 1 << 14
    full = 2048 if hardware.software else _FULL
    widest = 1 if plain or not thin else min(16 // type.size, 4)

    along_depth = thin and product.a.is_row_major
    columns = product.columns if thin and not plain else 1
    across = ceil_div(product.columns, columns)
    room = hardware.workgroup_bytes // (_THREADS * max(type.size, 4) * columns)
    if along_depth or not thin:
        lanes = product.a.lanes_across(widest, depth)
        plenty = product.count * product.rows * across * ceil_div(depth, lanes * _TURNS) >= 4 * full
        shares_loads = plenty and not plain and product.columns > 1
        rows = min(_ROWS, room, product.rows) if shares_loads else 1
    else:
        rows = lanes = product.a.transposed().lanes_across(min(widest, _floor_power(room)))
    stride = lanes if along_depth else 1
    down, turns = ceil_div(product.rows, rows), depth // stride
    blocks = product.count * down * across

    # A crew is as large as coalescing or an idle GPU asks for, and leaves each member some turns.
    wanted = _floor_power(max(min(full // blocks, turns // 2), 1))
    if along_depth:
        crew = max(min(_floor_power(ceil_div(2 * turns, _TURNS)), _MAX_CREW), min(wanted, _THREADS))
    else:
        run = down * across if down * across <= 2 * _RUN else _RUN
        crew = min(wanted, _THREADS // run)
        if turns <= crew * _WORTH_SPLITTING or summing:
            crew = min(wanted, _THREADS // min(run, 8))
    chunks = ceil_div(turns, crew * MAX_CHUNK) if not summing else 1
    if turns > crew * _WORTH_SPLITTING and not summing:
        chunks = max(chunks, min(full // (blocks * crew), turns // (crew * _TURNS)))
    chunk = chunk_depth(depth, chunks, crew * stride)
    chunks = ceil_div(depth, chunk)

    product = product.into_chunks(chunks)
    a = Side(rows, lanes, along_depth)
    b = Side(columns, product.b.lanes_across(stride), True)
    crews = _THREADS // crew
    loads = max(_BYTES_IN_FLIGHT // (lanes * max(type.size, 4)), _LEAST_LOADS)
    unrolled = 1 if plain or hardware.software else max(loads * lanes // (rows * stride), 1)
    return ProductStage(
        "matmul/streamed",
        hardware,
        product,
        chunk,
        groups=ceil_div(blocks * chunks, crews),
        threads=_THREADS,
        sides={"a": a, "b": b},
        out_lanes=1,
        words={
            "across": across,
            "down": down,
            "blocks": blocks * chunks,
            "crew": crew,
            "crews": crews,
        },
        options={"unrolled": unrolled, "joined": crew > 1, "summing": summing},
        read_once=("a",) if across == 1 else (),
    )


def _floor_power(n: int) -> int:
    return 1 << n.bit_length() - 1
