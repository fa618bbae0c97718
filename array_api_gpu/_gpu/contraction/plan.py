"""From the layouts of a product to its launches."""

from __future__ import annotations

from typing import NamedTuple

from ..._core.dtypes import BOOL, FLOAT32, accumulator_of, numpy_promote
from ..._core.errors import LimitError
from ..._core.layout import collapse
from ..._core.tensor import Tensor
from ..hardware import Hardware
from ..paging import MAX_SPAN
from .product import Matrix, Product, ProductStage, Update
from .sliced import gains_by_slices, plan_sliced
from .streamed import is_thin, plan_streamed
from .tiled import plan_tiled


class ProductPlan(NamedTuple):
    swapped: bool
    """Whether the kernel computes the transposed result, from `b` and `a`."""
    first: ProductStage
    second: ProductStage | None
    """Adds up the chunks of a split inner axis."""
    partial_size: int


def plan_product(
    hardware: Hardware, out: Tensor, a: Tensor, b: Tensor, update: Update
) -> ProductPlan:
    """The plan for a product without empty axes."""
    product = _describe(out, a, b, update)
    spans = [x.layout.high - x.layout.low + 1 for x in (out, a, b)]
    if max(product.depth, *spans) > MAX_SPAN:
        raise LimitError("matmul: the product is too large for one kernel's indices")
    if gains_by_slices(hardware, product):
        return _in_chunks(hardware, product, plan_sliced(hardware, product), swapped=False)
    if a.storage is b.storage and product.a == product.b and product.rows == product.columns:
        product = product._replace(symmetric=update.conj_a == update.conj_b and not update.beta)

    thin = is_thin(hardware, product)
    swapped = product.rows < product.columns if thin else not product.out.is_row_major
    if swapped:
        product = product.transposed()
    plan = plan_streamed if thin or _gains_nothing_by_tiles(hardware, product) else plan_tiled
    return _in_chunks(hardware, product, plan(hardware, product), swapped)


def _in_chunks(
    hardware: Hardware, product: Product, first: ProductStage, swapped: bool
) -> ProductPlan:
    size = product.count * product.rows * product.columns
    second = None
    if first.chunks > 1:
        second = plan_streamed(hardware, _sum_of_chunks(product, first.chunks), summing=True)
    return ProductPlan(swapped, first, second, first.chunks * size)


def _describe(out: Tensor, a: Tensor, b: Tensor, update: Update) -> Product:
    """The product with as few batch axes as possible."""
    *shape, rows, columns = out.layout.shape
    batch, strides = collapse(tuple(shape), *(x.layout.strides[:-2] for x in (a, b, out)))
    left, right, result = (
        Matrix(x.dtype, steps, x.layout.strides[-2], x.layout.strides[-1], x.offset)
        for x, steps in zip((a, b, out), strides)
    )
    dtype = accumulator_of(numpy_promote(a.dtype, b.dtype))
    if dtype is BOOL:  # which workgroup memory cannot hold; a count in floats never wraps to zero
        dtype = FLOAT32
    depth = a.layout.shape[-1]
    product = Product(dtype, batch, rows, columns, depth, left, right.transposed(), result, update)
    folded = _fold_batch(_fold_batch(product).transposed()).transposed()
    return product if folded.batch == batch else folded  # which no longer has a diagonal


def _fold_batch(product: Product) -> Product:
    """Turn a last batch axis along which `b` repeats into more rows, where strides allow it."""
    a, b, out = product.a, product.b, product.out
    if not product.batch or b.batch[-1]:
        return product
    sizes, (a_down, out_down) = collapse(
        (product.batch[-1], product.rows), (a.batch[-1], a.down), (out.batch[-1], out.down)
    )
    if len(sizes) > 1:
        return product
    return product._replace(
        batch=product.batch[:-1],
        rows=sizes[0],
        a=a._replace(batch=a.batch[:-1], down=a_down[0]),
        b=b._replace(batch=b.batch[:-1]),
        out=out._replace(batch=out.batch[:-1], down=out_down[0]),
    )


def _gains_nothing_by_tiles(hardware: Hardware, product: Product) -> bool:
    """Whether the product is too small to matter, or bound by something other than its loads."""
    area = product.rows * product.columns
    return (
        hardware.types[product.dtype].cost > 4
        or product.count * area * product.depth <= 1 << 18
        or product.depth <= 2
        or (area <= 144 and product.depth <= 64)
    )


def _sum_of_chunks(product: Product, chunks: int) -> Product:
    """The chunks' results as a batch of matrices whose rows are to be summed."""
    partial, out = product.into_chunks(chunks).out, product.out
    size = product.count * product.rows * product.columns
    batch = (*product.batch, product.rows)
    a = Matrix(product.dtype, (*partial.batch, partial.down), 1, size, 0)
    unused = Matrix(product.dtype, (0,) * len(batch), 0, 0, 0)
    result = Matrix(out.dtype, (*out.batch, out.down), out.across, 0, out.offset)
    update = Update(product.update.alpha, product.update.beta)
    return _fold_batch(
        Product(product.dtype, batch, product.columns, 1, chunks, a, unused, result, update)
    )
