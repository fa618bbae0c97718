"""The sparse matrix classes, for which `*` is the matrix product and results keep two axes."""

from __future__ import annotations

import numbers
from typing import Any

from ..._api.arguments import as_axes, as_int
from ..._api.array_object import Array
from ..._core.dtypes import DTypeLike
from ._algebra import Rows
from ._arrays import Compressed, Coordinates
from ._operations import Sparse
from ._pattern import Pattern


class spmatrix(Sparse):
    """The base of `csr_matrix`, `csc_matrix` and `coo_matrix`. Dense results are plain arrays."""

    _is_matrix = True

    def __mul__(self, other: Any) -> Any:
        return self.__matmul__(other) if getattr(other, "ndim", 0) else self._multiply(other)

    def __rmul__(self, other: Any) -> Any:
        return self.__rmatmul__(other) if getattr(other, "ndim", 0) else self._multiply(other)

    def __pow__(self, power: Any) -> Any:  # type: ignore[override]
        if self.shape[0] != self.shape[1]:
            raise TypeError(f"matrix power: needs a square matrix, got shape {self.shape}")
        if not isinstance(power, numbers.Integral) or int(power) < 0:
            raise ValueError(f"matrix power: needs a whole exponent of 0 or more, got {power!r}")
        if power == 0:
            backend, side = self._rows.data.backend, self.shape[0]
            pattern = Pattern.of_keys(backend.arange(side) * (side + 1), self.shape)
            return self._of("csr", Rows(pattern, backend.full((side,), 1, self.dtype)))
        result = self.copy() if power == 1 else self
        for bit in bin(int(power))[3:]:
            result = result @ result
            result = result @ self if bit == "1" else result
        return result

    def sum(self, axis: Any = None, dtype: DTypeLike | None = None, out: None = None) -> Array:
        """The sum of all elements, or the dense row or column of sums along an axis."""
        total = super().sum(axis, dtype, out)
        if not total.ndim:
            return total
        return total[None, :] if as_axes("sum", axis, 2) == (0,) else total[:, None]

    def __getitem__(self, key: Any) -> Any:
        """As for a sparse array, but a row, a column or a list of elements keeps both axes."""
        keys = key if isinstance(key, tuple) else (key, slice(None))
        if len(keys) == 2 and sum(map(_is_position, keys)) == 1:
            keys = tuple(_as_vector(each) if _is_position(each) else each for each in keys)
            if not any(isinstance(each, slice) or each is ... for each in keys):
                return self[keys[0], :][:, keys[1]]
        result = super().__getitem__(keys)
        return result[None, :] if type(result) is Array and result.ndim else result

    def getrow(self, i: int) -> Any:
        """Row `i`, as a `csr_matrix`."""
        return self[as_int("getrow", "i", i), :].tocsr()

    def getcol(self, j: int) -> Any:
        """Column `j`, as a sparse matrix."""
        return self[:, as_int("getcol", "j", j)]

    def getH(self) -> Any:
        """The conjugate transpose."""
        return self.conjugate().transpose()

    H = property(getH)

    def getnnz(self, axis: int | None = None) -> int | Array:
        """The number of stored entries, or the vector of those numbers along an axis."""
        if axis is None:
            return self.nnz
        indptr = self._oriented(as_axes("getnnz", axis, 2) == (0,)).pattern.indptr
        return Array(indptr[1:] - indptr[:-1])


def _is_position(key: Any) -> bool:
    return isinstance(key, numbers.Integral) or getattr(key, "ndim", None) == 0


def _as_vector(position: Any) -> Any:
    return position[None] if hasattr(position, "ndim") else [position]


class csr_matrix(Compressed, spmatrix):
    """A `csr_array` with the operators of a matrix.

    >>> import array_api_gpu as xp
    >>> from array_api_gpu.scipy.sparse import csr_matrix
    >>> A = csr_matrix([[1, 2], [0, 3]])
    >>> (A * xp.asarray([1, 1])).tolist(), A.sum(axis=0).tolist()
    ([3, 3], [[1, 5]])
    """

    format = "csr"


class csc_matrix(Compressed, spmatrix):
    """A `csc_array` with the operators of a matrix."""

    format = "csc"


class coo_matrix(Coordinates, spmatrix):
    """A `coo_array` with the operators of a matrix."""

    format = "coo"


class dia_matrix:
    """The diagonal format is not built. Packages import its name, and test for it."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        raise NotImplementedError("dia_matrix is not built; diags gives a csr_matrix")


def isspmatrix(x: Any) -> bool:
    """Whether `x` is of one of this library's `_matrix` classes."""
    return isinstance(x, spmatrix)


def isspmatrix_csr(x: Any) -> bool:
    """Whether `x` is this library's `csr_matrix`."""
    return isinstance(x, csr_matrix)


def isspmatrix_csc(x: Any) -> bool:
    """Whether `x` is this library's `csc_matrix`."""
    return isinstance(x, csc_matrix)


def isspmatrix_coo(x: Any) -> bool:
    """Whether `x` is this library's `coo_matrix`."""
    return isinstance(x, coo_matrix)
