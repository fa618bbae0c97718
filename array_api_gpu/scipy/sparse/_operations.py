"""The arithmetic, reductions and indexing of sparse matrices."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any, Self

from ..._api.arguments import array_of, as_axes, as_int, tensor_of, tensors_of
from ..._api.array_object import Array
from ..._api.implicit import is_uploadable
from ..._api.operands import as_operand
from ..._api.selection import checked
from ..._api.subscript import as_index
from ..._core.dtypes import INT64, DTypeLike, as_dtype, floating_of
from ..._core.layout import Shape
from ..._core.primitives import Nonzero, Select
from ..._core.tensor import Tensor
from . import _algebra as algebra
from ._algebra import Rows
from ._base import Stored
from ._inputs import is_scipy_sparse
from ._pattern import look_up
from ._shadows import shadowed


class Sparse(Stored):
    """What the `_array` and the `_matrix` classes share."""

    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def _with(self, data: Array) -> Self:
        return self._like(Rows(self._rows.pattern, data._tensor))

    def _operand(self, function: str, other: Any) -> Any:
        """A sparse or dense array on this device, a scalar, or None for an unknown type."""
        if isinstance(other, Sparse) or type(other) is Array:
            entries = Array(other._rows.data) if isinstance(other, Sparse) else other
            tensors_of(function, Array(self._rows.data), entries)
            return other
        if is_scipy_sparse(other):
            raise TypeError(f"{function}: convert SciPy's matrix with csr_array(x, device=...)")
        if is_uploadable(other) and other.ndim:
            return array_of(function, other, self.device)
        if as_operand(other, self._rows.data) is not None:
            return other
        if hasattr(other, "__array__") or isinstance(other, (list, tuple)):
            tensor_of(function, other)
        return None

    def _compressed(self, function: Callable[[Rows, Rows], Rows], other: Sparse) -> Any:
        """`function` of both matrices' columns if this one is held so, else of their rows."""
        flipped = self.format == "csc"
        rows = function(self._oriented(flipped), other._oriented(flipped))
        return self._of("csc" if flipped else "csr", rows, flipped)._pruned()

    # Elementwise work

    def _check_shape(self, name: str, other: Sparse) -> None:
        if other.shape != self.shape:
            raise ValueError(f"{name}: shapes {self.shape} and {other.shape} differ")

    def _combine(self, name: str, function: Callable[[Any, Any], Any], other: Sparse) -> Any:
        self._check_shape(name, other)
        return self._compressed(lambda a, b: algebra.combine(function, a, b), other)

    @shadowed
    def _add(self, name: str, function: Callable[[Any, Any], Any], other: Any) -> Any:
        if (other := self._operand(name, other)) is None:
            return NotImplemented
        if isinstance(other, Sparse):
            return self._combine(name, function, other)
        if getattr(other, "ndim", 0):
            return function(self.toarray(), other)
        if other != 0:
            raise NotImplementedError(f"{name}: a scalar other than 0 would fill the matrix")
        return self._with(function(self.data, False))

    def __add__(self, other: Any) -> Any:
        return self._add("add", operator.add, other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._add("subtract", operator.sub, other)

    def __rsub__(self, other: Any) -> Any:
        return self._add("subtract", lambda a, b: b - a, other)

    def _at_entries(self, function: str, other: Any) -> Any:
        """A scalar, or the elements of a dense array that meet the stored entries."""
        if not getattr(other, "ndim", 0):
            return other
        if other.ndim > 2 or any(
            n not in (1, m) for n, m in zip(other.shape[::-1], self.shape[::-1])
        ):
            raise ValueError(f"{function}: shape {other.shape} does not broadcast to {self.shape}")
        pattern, dense = self._rows.pattern, other._tensor.broadcast_to(self.shape)
        return Array(
            Select()(dense.mT if self._flipped else dense, pattern.rows(), pattern.columns())
        )

    @shadowed
    def _multiply(self, other: Any) -> Any:
        if (other := self._operand("multiply", other)) is None:
            return NotImplemented
        if not isinstance(other, Sparse):
            return self._with(self.data * self._at_entries("multiply", other))
        if other.shape != self.shape and 1 in (*self.shape, *other.shape):
            raise NotImplementedError(
                "multiply: broadcasting a sparse row or column is not built; pass its toarray()"
            )
        self._check_shape("multiply", other)
        return self._compressed(algebra.multiply, other)

    def __mul__(self, other: Any) -> Any:
        return self._multiply(other)

    __rmul__ = __mul__

    def multiply(self, other: Any) -> Any:
        """The elementwise product with a scalar, a dense array or a sparse one. It is sparse."""
        if (product := self._multiply(other)) is NotImplemented:
            raise TypeError(f"multiply: needs a scalar or an array, got {type(other).__name__}")
        return product

    @shadowed
    def __truediv__(self, other: Any) -> Any:
        if (other := self._operand("divide", other)) is None:
            return NotImplemented
        if isinstance(other, Sparse):
            return self.toarray() / other.toarray()
        return self._with(self.data / self._at_entries("divide", other))

    def __imul__(self, other: Any) -> Any:
        return self._scale_in_place(operator.imul, other)

    def __itruediv__(self, other: Any) -> Any:
        return self._scale_in_place(operator.itruediv, other)

    @shadowed
    def _scale_in_place(self, function: Callable[[Any, Any], Any], other: Any) -> Any:
        if getattr(other, "ndim", 0):
            return NotImplemented
        function(self.data, other)
        return self

    @shadowed
    def power(self, n: Any, dtype: DTypeLike | None = None) -> Self:
        """Each stored entry to the power of a scalar other than 0."""
        if getattr(n, "ndim", 0) or n == 0:
            raise NotImplementedError("power: n must be a scalar other than 0; use toarray()")
        return self._with((self if dtype is None else self.astype(dtype)).data ** n)

    __pow__ = power

    @shadowed
    def __neg__(self) -> Self:
        return self._with(-self.data)

    @shadowed
    def __abs__(self) -> Self:
        return self._with(abs(self.data))

    @shadowed
    def __ne__(self, other: Any) -> Any:
        if not isinstance(self._operand("not_equal", other), Sparse):
            return self == other
        return self._combine("not_equal", lambda a, b: (Array(a) != Array(b))._tensor, other)

    def __eq__(self, other: Any) -> Any:
        if self._operand("equal", other) is None:
            return NotImplemented
        raise NotImplementedError(
            "equal: of the comparisons, only != of two sparse arrays is built; use toarray()"
        )

    @shadowed
    def conjugate(self, copy: bool = True) -> Self:
        """The complex conjugate."""
        if self.dtype.kind == "c":
            return self._with(Array(self._rows.data.conj()))
        return self.copy() if copy else self

    conj = conjugate

    @property
    @shadowed
    def real(self) -> Self:
        """The real parts."""
        return self._with(self.data.real)

    @property
    @shadowed
    def imag(self) -> Self:
        """The imaginary parts."""
        return self._with(self.data.imag)

    # Products

    @shadowed
    def __matmul__(self, other: Any) -> Any:
        usual = type(other) is Array and other._tensor.backend is self._rows.data.backend
        if not usual and (other := self._operand("matmul", other)) is None:
            return NotImplemented
        shape: Shape = getattr(other, "shape", ())
        if len(shape) not in (1, 2) or shape[0] != self.shape[1]:
            raise ValueError(
                f"matmul: a sparse matrix of shape {self.shape} needs a vector or a matrix of "
                f"{self.shape[1]} rows, got shape {shape}"
            )
        if type(other) is Array:
            pattern, data = self._oriented()
            return Array(pattern.times(data, other._tensor))
        if self.format == "csc":
            return self._compressed(lambda a, b: algebra.matmul(b, a), other)
        return self._compressed(algebra.matmul, other)

    @shadowed
    def __rmatmul__(self, other: Any) -> Any:
        if (other := self._operand("matmul", other)) is None:
            return NotImplemented
        shape: Shape = getattr(other, "shape", ())
        if len(shape) not in (1, 2) or shape[-1] != self.shape[0]:
            raise ValueError(f"matmul: shapes {shape} and {self.shape} do not fit")
        return (self.T @ other.T).T

    def dot(self, other: Any) -> Any:
        """The matrix product, or the product with a scalar."""
        return self @ other if getattr(other, "ndim", 0) else self * other

    # Reductions

    @shadowed
    def sum(self, axis: Any = None, dtype: DTypeLike | None = None, out: None = None) -> Array:
        """The sum of all elements, or the dense vector of sums along an axis."""
        if out is not None:
            raise NotImplementedError("sum: out is not built; assign the result")
        axes = as_axes("sum", axis, 2)
        if not axes:
            raise ValueError("sum: axis must name one or both axes")
        if len(axes) == 2:
            return self.data.sum(dtype=dtype)
        pattern, data = self._oriented(axes == (0,))
        return Array(pattern.row_sums(data.astype(self.data[:0].sum(dtype=dtype).dtype)))

    def mean(self, axis: Any = None, dtype: DTypeLike | None = None, out: None = None) -> Array:
        """The mean of all elements, zeros among them, or the vector of means along an axis."""
        if out is not None:
            raise NotImplementedError("mean: out is not built; assign the result")
        count = math.prod(self.shape[each] for each in as_axes("mean", axis, 2))
        mean = self.sum(axis, floating_of(self.dtype)) / count
        return mean if dtype is None else Array(mean._tensor.astype(as_dtype("mean", dtype)))

    @shadowed
    def diagonal(self, k: int = 0) -> Array:
        """Diagonal `k` as a dense vector. Positive ones are above the main one."""
        (pattern, data), k = self._rows, as_int("diagonal", "k", k)
        (height, width), k = pattern.shape, -k if self._flipped else k
        row, column = min(max(-k, 0), height), min(max(k, 0), width)
        steps = data.backend.arange(min(height - row, width - column))
        return Array(look_up(pattern.keys(), data, steps * (width + 1) + (row * width + column)))

    def trace(self, offset: int = 0) -> Array:
        """The sum of a diagonal."""
        return self.diagonal(offset).sum()

    # Indexing

    @shadowed
    def __getitem__(self, key: Any) -> Any:
        """A submatrix, by slices or one vector of indices or bools; or one element."""
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > 2:
            raise IndexError(f"__getitem__: a sparse array has two axes, got {len(keys)} indices")
        keys = (*[slice(None) if k is ... else k for k in keys], slice(None), slice(None))[:2]
        places = [self._places(each, axis) for axis, each in enumerate(keys)]
        ranks = [x.ndim for each, x in zip(keys, places) if not isinstance(each, slice)]
        if ranks not in ([], [1], [0, 0], [1, 1]):
            raise NotImplementedError(
                "__getitem__: sparse results have two axes; for one row write A[i : i + 1]"
            )
        if len(ranks) == 2:
            (pattern, data), (major, minor) = self._rows, places[:: -1 if self._flipped else 1]
            return Array(look_up(pattern.keys(), data, major * pattern.shape[1] + minor))
        rows, flipped = self._rows, self._flipped
        for axis in (int(flipped), int(not flipped)):
            if not (isinstance(keys[axis], slice) and keys[axis] == slice(None)):
                rows = rows if axis == flipped else algebra.transpose(rows)
                rows, flipped = algebra.select_rows(rows, places[axis]), bool(axis)
        return self._of("coo", rows, flipped).asformat(self.format, copy=rows is self._rows)

    def _places(self, key: Any, axis: int) -> Tensor:
        data, size = self._rows.data, self.shape[axis]
        if isinstance(key, slice):
            return data.backend.arange(size)[key]
        if isinstance(key, numbers.Integral):
            if not -size <= int(key) < size:
                raise IndexError(f"__getitem__: index {key} is out of bounds for size {size}")
            return data.backend.full((), int(key) % size, INT64)
        index = as_index("__getitem__", key, data, masks=True)
        if index.dtype.kind != "b":
            return checked("__getitem__", (index,), (size,), (axis,))[0]
        if index.shape != (size,):
            raise IndexError(f"__getitem__: the mask needs shape {(size,)}, got {index.shape}")
        return Nonzero()(index)
