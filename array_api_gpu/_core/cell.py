"""Storage cells: what the views of one array share."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterator
from typing import Any

from .dtypes import DType
from .layout import Layout
from .operation import Signature

_serials = itertools.count(1)


class Cell:
    """Row-major memory, or the pending expression that will fill it.

    A stored cell has an `allocation`, whose type is its back end's business. A pending one has a
    `signature`, and `args`: scalars, and tensors of the cell's own shape.
    """

    __slots__ = (
        "__weakref__",
        "allocation",
        "args",
        "bounds",
        "depth",
        "dtype",
        "first_serial",
        "input_bytes",
        "layout",
        "length",
        "nbytes",
        "readers",
        "serial",
        "signature",
        "times_computed",
    )

    first_serial: int

    def __init__(
        self,
        dtype: DType,
        layout: Layout,
        allocation: Any = None,
        signature: Signature | None = None,
        args: Any = (),
    ) -> None:
        self.serial = next(_serials)
        self.dtype = dtype
        self.layout = layout
        self.nbytes = layout.size * dtype.itemsize
        self.allocation = allocation
        self.signature = signature
        self.args = args
        # The least and greatest value that an integer cell can hold, if known. A write clears it.
        self.bounds: tuple[int, int] | None = None
        # The pending cells that read this one, oldest first.
        self.readers: list[weakref.ref[Cell]] = []
        # The cost of the costliest path down the expression, and the operations on the longest.
        self.depth = self.length = 0
        # What computing the expression reads from memory.
        self.input_bytes = 0
        # How often kernels have computed the expression without storing it.
        self.times_computed = 0.0

    def fill(self, allocation: Any) -> None:
        """Become stored, and let go of the expression."""
        self.allocation = allocation
        self.signature = None
        self.args = ()

    def take_over(self, other: Cell) -> None:
        """Take a pending cell's expression, and with it its serial, which orders expressions."""
        self.first_serial = self.identity
        self.serial, self.signature, self.args = other.serial, other.signature, other.args
        self.depth, self.length, self.input_bytes = other.depth, other.length, other.input_bytes
        self.times_computed = other.times_computed
        for arg in self.args:
            if hasattr(arg, "cell"):
                arg.cell.readers.append(weakref.ref(self))

    @property
    def identity(self) -> int:
        """A number that is this cell's alone, for life."""
        return getattr(self, "first_serial", self.serial)

    @property
    def dwarfs_inputs(self) -> bool:
        """Whether the expression is so much larger than its inputs that storing it is waste."""
        return self.nbytes > 4 * self.input_bytes


def still_pending(cells: list[weakref.ref[Cell]]) -> Iterator[Cell]:
    """The cells that are alive and pending, youngest first.

    Storing one as it comes lets the cells inside its expression die before their turn.
    """
    for reference in reversed(cells):
        cell = reference()
        if cell is not None and cell.signature is not None:
            yield cell


def prune(cells: list[weakref.ref[Cell]]) -> None:
    """Forget the cells that have died or been stored. Another thread may be appending."""
    count = len(cells)
    cells[:count] = [ref for ref in cells[:count] if (cell := ref()) and cell.signature is not None]
