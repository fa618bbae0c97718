"""Products in emulated float64 and complex128, by `kernels/matmul/sliced.wgsl`."""

from __future__ import annotations

from ..._core.dtypes import COMPLEX128, FLOAT64, promote
from ..._core.layout import ceil_div
from ..._core.tensor import Tensor
from ..hardware import Hardware
from ..launch import gpu_of
from ..paging import MAX_SPAN
from .launches import _launch
from .plan import _describe, _sum_of_chunks
from .product import CORES, MAX_CHUNK, Product, Stage, Update, chunk_depth
from .streamed import Side, plan_streamed

SLICE_FROM = 1 << 21
"""With fewer terms in all, there are too few tiles to beat a thread for each element."""

_TILE = 32
_SLAB = 8
_THREADS = 128
_MIN_SIDE = 16
_MIN_CHUNK = 64
# A thread may sum eight elements again, and Mesa ends its loops after 65,535 turns in all.
_MAX_SOFTWARE_CHUNK = 1 << 12


def gains_by_slices(out: Tensor, a: Tensor, b: Tensor) -> bool:
    """Whether a product is emulated, fills enough of its tiles, and suits one kernel's indices."""
    if gpu_of(out).hardware.types[FLOAT64].native:
        return False
    dtype, depth = promote(a.dtype, b.dtype), a.shape[-1]
    return (
        (dtype is FLOAT64 or dtype is COMPLEX128)
        and min(depth, *out.shape[-2:]) >= _MIN_SIDE
        and out.size * depth >= SLICE_FROM
        and max(depth, *(x.layout.high - x.layout.low + 1 for x in (out, a, b))) <= MAX_SPAN
    )


def run_sliced(out: Tensor, a: Tensor, b: Tensor, update: Update) -> None:
    """Compute a product that gains by slices, or raise `LimitError` before changing `out`."""
    gpu, product = gpu_of(out), _describe(out, a, b, update)
    stage = plan_sliced(gpu.hardware, product)
    if stage.chunks == 1:
        _launch(stage, {"a": a, "b": b}, out)
        return
    partial = gpu.empty((stage.chunks * out.size,), product.dtype)
    _launch(stage, {"a": a, "b": b}, partial)
    total = plan_streamed(gpu.hardware, _sum_of_chunks(product, stage.chunks), summing=True)
    _launch(total, {"a": partial}, out)


def plan_sliced(hardware: Hardware, product: Product) -> Stage:
    parts = 2 if product.dtype is COMPLEX128 else 1
    down, across = ceil_div(product.rows, _TILE), ceil_div(product.columns * parts, _TILE)
    tiles = product.count * down * across
    full, longest = (4, _MAX_SOFTWARE_CHUNK) if hardware.software else (4 * CORES, MAX_CHUNK)
    chunks = max(min(full // tiles, product.depth // _MIN_CHUNK), ceil_div(product.depth, longest))
    chunk = chunk_depth(product.depth, chunks, _SLAB)
    chunks = ceil_div(product.depth, chunk)
    product = product.into_chunks(chunks)
    side = Side(owned=1, lanes=1, along_depth=True)
    return Stage(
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
