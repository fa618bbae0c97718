"""Products in emulated float64 and complex128, by `kernels/matmul/sliced.wgsl`."""

from __future__ import annotations

from ..._core.dtypes import COMPLEX128, FLOAT64
from ..._core.layout import ceil_div
from ..hardware import Hardware
from .product import CORES, MAX_CHUNK, Product, ProductStage, chunk_depth
from .streamed import Side

SLICE_FROM = 1 << 21
"""With fewer terms in all, there are too few tiles to beat a thread for each element."""

_TILE = 32
_SLAB = 8
_THREADS = 128
_MIN_SIDE = 16
_MIN_CHUNK = 64
# A thread may sum eight elements again, and Mesa ends its loops after 65,535 turns in all.
_MAX_SOFTWARE_CHUNK = 1 << 12


def gains_by_slices(hardware: Hardware, product: Product) -> bool:
    """Whether a product is emulated, and fills enough of its tiles."""
    return (
        (product.dtype is FLOAT64 or product.dtype is COMPLEX128)
        and not hardware.types[FLOAT64].native
        and min(product.rows, product.columns, product.depth) >= _MIN_SIDE
        and product.count * product.rows * product.columns * product.depth >= SLICE_FROM
    )


def plan_sliced(hardware: Hardware, product: Product) -> ProductStage:
    parts = 2 if product.dtype is COMPLEX128 else 1
    down, across = ceil_div(product.rows, _TILE), ceil_div(product.columns * parts, _TILE)
    tiles = product.count * down * across
    full, longest = (4, _MAX_SOFTWARE_CHUNK) if hardware.software else (4 * CORES, MAX_CHUNK)
    chunks = max(min(full // tiles, product.depth // _MIN_CHUNK), ceil_div(product.depth, longest))
    chunk = chunk_depth(product.depth, chunks, _SLAB)
    chunks = ceil_div(product.depth, chunk)
    product = product.into_chunks(chunks)
    side = Side(owned=1, lanes=1, along_depth=True)
    return ProductStage(
        "matmul/sliced",
        hardware,
        product,
        chunk,
        groups=tiles * chunks,
        threads=_THREADS,
        sides={"a": side, "b": side},
        out_lanes=1,
        words={"across": across, "down": down},
        options={"lower": product.update.lower},
    )
