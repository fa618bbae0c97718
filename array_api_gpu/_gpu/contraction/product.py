"""A matrix product as the kernels see it, and what their plans have in common."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

from ..._core.dtypes import DType
from ..._core.layout import Shape
from ..launch import Axes

CORES = 132
"""The number of cores that plans try to fill. A smaller GPU loses little by it."""
MAX_CHUNK = 1 << 15
"""The most terms that one thread adds in a row. This bounds its loops and its rounding error."""


class Matrix(NamedTuple):
    """A stack of matrices in memory. For both operands, `across` is along the inner axis."""

    dtype: DType
    batch: Shape
    down: int
    across: int
    offset: int
    """Modulo 4, which is all that alignment depends on."""

    def transposed(self) -> Matrix:
        return self._replace(down=self.across, across=self.down)

    @property
    def is_row_major(self) -> bool:
        """Whether `across` is the faster axis. One that is not stepped along is the slower."""
        return not self.down or 0 < abs(self.across) <= abs(self.down)

    def lanes_across(self, most: int, *lengths: int) -> int:
        """The widest vector that can be accessed along a row, and that divides `lengths`."""
        lanes = math.gcd(most, self.offset, self.down, *self.batch, *lengths)
        return lanes if self.across == 1 and lanes * self.dtype.itemsize >= 4 else 1


class Product(NamedTuple):
    """out[i, j] = sum over k of a[i, k] * b[j, k], for each index of the batch."""

    dtype: DType
    """The dtype of the sums."""
    batch: Shape
    rows: int
    columns: int
    depth: int
    a: Matrix
    b: Matrix
    out: Matrix
    lower: bool = False
    symmetric: bool = False

    @property
    def count(self) -> int:  # type: ignore[override]
        return math.prod(self.batch)

    def transposed(self) -> Product:
        return self._replace(
            rows=self.columns,
            columns=self.rows,
            a=self.b,
            b=self.a,
            out=self.out.transposed(),
            lower=False,
        )

    def into_chunks(self, chunks: int) -> Product:
        """The product that writes each chunk's result, row-major, after that of the one before."""
        if chunks == 1:
            return self
        size = self.rows * self.columns
        batch = tuple(size * math.prod(self.batch[axis + 1 :]) for axis in range(len(self.batch)))
        return self._replace(out=Matrix(self.dtype, batch, self.columns, 1, 0), lower=False)


class Pass(NamedTuple):
    """The arguments of one launch, but for the arrays."""

    template: str
    groups: int
    threads: int
    params: dict[str, Any]
    options: dict[str, Hashable]
    lanes: dict[str, int]
    work: int
    chunks: int


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def chunk_depth(depth: int, chunks: int, unit: int) -> int:
    """The length, in whole units, of at most `chunks` chunks that cover the inner axis."""
    return ceil_div(ceil_div(depth, chunks), unit) * unit


def common_params(product: Product, chunk: int) -> dict[str, Any]:
    """The parameters that `kernels/matmul/common.wgsl` and both kernels read."""
    a, b, out = product.a, product.b, product.out
    return {
        "rows": product.rows,
        "columns": product.columns,
        "depth": product.depth,
        "chunks": ceil_div(product.depth, chunk),
        "chunk_depth": chunk,
        "a_free": a.down,
        "a_inner": a.across,
        "b_free": b.down,
        "b_inner": b.across,
        "out_row": out.down,
        "out_column": out.across,
        "out_chunk": product.count * product.rows * product.columns,
        "batch": Axes(product.batch, a=a.batch, b=b.batch, out=out.batch),
    }


def common_options(product: Product) -> dict[str, Hashable]:
    return {"T": product.dtype, "A": product.a.dtype, "B": product.b.dtype, "O": product.out.dtype}


def work_of(product: Product, cost: int) -> int:
    """The time in the launcher's unit, for a type whose arithmetic has this cost."""
    rows, columns, size = product.rows, product.columns, product.dtype.itemsize
    moved = ((rows + columns) * product.depth + rows * columns) * size
    # Desktop GPUs are dozens of times slower in 64 bits.
    slowness = cost * (4 if product.dtype.char in "dDlLqQ" else 1)
    return product.count * (moved + rows * columns * product.depth * slowness // 8)
