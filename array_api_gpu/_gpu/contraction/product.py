"""A matrix product as the kernels see it, and what their plans have in common."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Hashable
from typing import NamedTuple, Protocol

from ..._core.dtypes import DType
from ..._core.layout import Shape, ceil_div, common_lanes
from ..hardware import Hardware

CORES = 132
"""The number of cores that plans try to fill. A smaller GPU loses little by it."""
FUSE_FROM = 1 << 22
"""An operand of fewer bytes is stored faster than a launch, and is not worth a new kernel."""
MAX_CHUNK = 1 << 15
"""The most terms that one thread adds in a row. This bounds its loops and its rounding error."""


class Update(NamedTuple):
    """The keywords of `matmul_into`."""

    alpha: float = 1
    beta: float = 0
    conj_a: bool = False
    conj_b: bool = False
    lower: bool = False


class Matrix(NamedTuple):
    """A stack of matrices in memory. For both operands, `across` is along the inner axis."""

    dtype: DType
    batch: Shape
    down: int
    across: int
    offset: int

    def transposed(self) -> Matrix:
        return self._replace(down=self.across, across=self.down)

    @property
    def is_row_major(self) -> bool:
        """Whether `across` is the faster axis. One that is not stepped along is the slower."""
        return not self.down or 0 < abs(self.across) <= abs(self.down)

    def lanes_across(self, most: int, *lengths: int) -> int:
        """The widest vector that can be accessed along a row, and that divides `lengths`."""
        if self.across != 1:
            return 1
        lanes = common_lanes(most, self.offset, self.down, *self.batch, *lengths)
        return lanes if lanes * self.dtype.itemsize >= 4 else 1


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
    update: Update
    symmetric: bool = False

    @property
    def count(self) -> int:  # type: ignore[override]
        return math.prod(self.batch)

    @property
    def nbytes(self) -> int:
        """What must be read and written."""
        free = self.rows if self.symmetric else self.rows + self.columns
        return self.count * (free * self.depth + self.rows * self.columns) * self.dtype.itemsize

    def transposed(self) -> Product:
        alpha, beta, conj_a, conj_b, _ = self.update
        return self._replace(
            rows=self.columns,
            columns=self.rows,
            a=self.b,
            b=self.a,
            out=self.out.transposed(),
            update=Update(alpha, beta, conj_b, conj_a),
        )

    def into_chunks(self, chunks: int) -> Product:
        """The product that writes each chunk's result, row-major, after that of the one before."""
        if chunks == 1:
            return self
        size = self.rows * self.columns
        batch = tuple(size * math.prod(self.batch[axis + 1 :]) for axis in range(len(self.batch)))
        return self._replace(
            out=Matrix(self.dtype, batch, self.columns, 1, 0),
            update=Update(conj_a=self.update.conj_a, conj_b=self.update.conj_b),
        )


class Reading(Protocol):
    """How a kernel reads an operand."""

    @property
    def lanes(self) -> int: ...

    @property
    def along_depth(self) -> bool: ...


@dataclasses.dataclass(eq=False)
class ProductStage:
    """One launch. It adds what `kernels/matmul/common.wgsl` needs."""

    template: str
    hardware: dataclasses.InitVar[Hardware]
    product: Product
    chunk_depth: int
    groups: int
    threads: int
    sides: dict[str, Reading]
    out_lanes: int
    words: dict[str, int]
    options: dict[str, Hashable]
    read_once: tuple[str, ...] = ()
    """The operands of which no element is read twice."""
    reads_only_a: bool = False

    def __post_init__(self, hardware: Hardware) -> None:
        product = self.product
        a, b, out, update = product.a, product.b, product.out, product.update
        size = product.count * product.rows * product.columns
        self.chunks = ceil_div(product.depth, self.chunk_depth)
        self.scalars = (update.alpha, update.beta) if update.alpha != 1 or update.beta else ()
        self.words |= {"rows": product.rows, "columns": product.columns, "depth": product.depth}
        self.words |= {"chunks": self.chunks, "chunk_depth": self.chunk_depth}
        self.words |= {"a_free": a.down, "a_inner": a.across, "b_free": b.down, "b_inner": b.across}
        self.words |= {"out_row": out.down, "out_column": out.across, "out_chunk": size}
        self.options |= {"T": product.dtype, "A": a.dtype, "B": b.dtype, "O": out.dtype}
        self.options |= {"conj_a": update.conj_a, "conj_b": update.conj_b}
        self.options |= {"scale": bool(self.scalars), "accumulate": bool(update.beta)}
        # Desktop GPUs are many times slower in 64 bits.
        type = hardware.types[product.dtype]
        cost = type.cost * (4 if type.real.size == 8 else 1)
        self.work = product.nbytes + size * product.depth * cost // 8


def chunk_depth(depth: int, chunks: int, unit: int) -> int:
    """The length, in whole units, of at most `chunks` chunks that cover the inner axis."""
    return ceil_div(ceil_div(depth, chunks), unit) * unit
