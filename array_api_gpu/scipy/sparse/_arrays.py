"""The sparse array classes."""

from __future__ import annotations

from typing import Any

from ..._api.array_object import Array
from ._operations import Sparse


class sparray(Sparse):
    """The base of `csr_array`, `csc_array` and `coo_array`."""


class Compressed(Sparse):
    @property
    def indices(self) -> Array:
        """A copy of each entry's column in compressed rows, or its row in compressed columns."""
        return Array(self._rows.pattern.indices.copy())

    @property
    def indptr(self) -> Array:
        """A copy of where each compressed row or column starts, and where the last one ends."""
        return Array(self._rows.pattern.indptr.copy())


class Coordinates(Sparse):
    @property
    def coords(self) -> tuple[Array, Array]:
        """Copies of each entry's row and column."""
        return self._coordinates()

    @property
    def row(self) -> Array:
        """A copy of each entry's row."""
        return self.coords[0]

    @property
    def col(self) -> Array:
        """A copy of each entry's column."""
        return self.coords[1]


class csr_array(Compressed, sparray):
    """A sparse matrix as compressed rows, the format in which products are fastest.

    `arg1` is a dense matrix, a sparse one (SciPy's too), a shape, `(data, (row, col))` or
    `(data, indices, indptr)`. Repeats are summed, and an index out of range raises `ValueError`.
    Host data goes to `device`, or beside the arrays that are given, or to the default device.
    """

    format = "csr"


class csc_array(Compressed, sparray):
    """A sparse matrix as compressed columns. It is made as a `csr_array` is."""

    format = "csc"


class coo_array(Coordinates, sparray):
    """A sparse matrix as coordinates, which are kept sorted and free of repeats.

    It is made as a `csr_array` is, but not from `(data, indices, indptr)`.
    """

    format = "coo"


def issparse(x: Any) -> bool:
    """Whether `x` is one of this library's sparse arrays or matrices."""
    return isinstance(x, Sparse)
