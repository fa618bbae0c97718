"""How a sparse array is held, made, converted and moved."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np

from ..._api.arguments import tensors_of
from ..._api.array_object import Array
from ..._core.dtypes import BOOL, INT32, DType, DTypeLike, as_dtype, default_real
from ..._core.sparse import Carried
from ..._devices.device import Device
from ..._devices.placement import DeviceLike, as_device
from ..._devices.transfer import transfer
from . import _algebra as algebra, _inputs as inputs
from ._algebra import Rows
from ._pattern import Pattern
from ._shadows import Shadowed, shadowed
from ._tracing import refuse_rebinding

# The classes by their format, and by whether `*` is their matrix product.
_CLASSES: dict[tuple[str, bool], type[Any]] = {}


class Stored(Shadowed):
    """Compressed rows: those of the matrix, or if `_flipped` those of its transpose."""

    format: ClassVar[str]
    _is_matrix: ClassVar[bool] = False
    ndim = 2
    has_canonical_format = has_sorted_indices = True
    _flipped: bool

    def __init_subclass__(cls) -> None:
        if "format" in vars(cls):
            _CLASSES.setdefault((cls.format, cls._is_matrix), cls)

    def __init__(
        self,
        arg1: Any,
        shape: tuple[int, int] | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        name = type(self).__name__
        shape = None if shape is None else inputs.as_matrix_shape(name, shape)
        element = None if dtype is None else as_dtype(name, dtype)
        self._flipped = self.format == "csc"
        if inputs.is_scipy_sparse(arg1):
            arg1 = _from_scipy(name, arg1, device)
        shadow = None
        if isinstance(arg1, Stored):
            source = (arg1 if device is None else arg1.to_device(device)).asformat(self.format)
            rows, self._flipped = source._rows, source._flipped
            shadow = source._live_shadow()
        elif isinstance(arg1, tuple):
            rows = self._from_tuple(arg1, shape, element, device)
        else:
            (x,) = inputs.on_one_device(name, [arg1], device)
            rows = inputs.dense(name, x, self._flipped)
            if rows.data.size < x.size and Carried()(x) is not None:
                shadow = self._like(algebra.from_dense(x.mT if self._flipped else x, True))
        data = rows.data.astype(element or rows.data.dtype)
        self._rows = Rows(rows.pattern, data.copy() if copy else data)
        if shadow is not None:
            shadow = self._of(self.format, shadow._rows, shadow._flipped)
            self._shadow = shadow.astype(self.dtype, copy=copy)
        if shape is not None and shape != self.shape:
            raise ValueError(f"{name}: shape is {shape}, but the matrix has shape {self.shape}")

    def _from_tuple(
        self, parts: Any, shape: inputs.Shape2 | None, dtype: DType | None, device: Any
    ) -> Rows:
        name, flipped = type(self).__name__, self._flipped
        if all(isinstance(part, (int, np.integer)) for part in parts):
            m, n = inputs.as_matrix_shape(name, parts)
            return inputs.empty((n, m) if flipped else (m, n), dtype or default_real(), device)
        by_coordinates = len(parts) == 2 and hasattr(parts[1], "__len__") and len(parts[1]) == 2
        if not by_coordinates and (len(parts) != 3 or self.format == "coo"):
            other = "" if self.format == "coo" else " or (data, indices, indptr)"
            raise TypeError(f"{name}: a tuple must be a shape or (data, (row, col)){other}")
        arrays = (parts[0], *parts[1]) if by_coordinates else parts
        data, first, second = inputs.on_one_device(name, arrays, device)
        data = data.astype(dtype or data.dtype)
        if by_coordinates:
            return inputs.coordinates(name, data, first, second, shape, flipped)
        return inputs.compressed(
            name, data, first, second, shape[::-1] if shape and flipped else shape
        )

    @classmethod
    def _of(cls, format: str, rows: Rows, flipped: bool = False) -> Any:
        result: Any = object.__new__(_CLASSES[format, cls._is_matrix])
        result._rows, result._flipped = rows, flipped
        return result

    def _like(self, rows: Rows) -> Self:
        return self._of(self.format, rows, self._flipped)

    def _pruned(self) -> Self:
        """This matrix without its zeros, which stay in a shadow if they carry a derivative."""
        rows = algebra.without_zeros(self._rows)
        if rows is self._rows:
            return self
        result = self._like(rows)
        if Carried()(self._rows.data) is not None:
            result._shadow = self.copy()
        return result

    def _oriented(self, flipped: bool = False) -> Rows:
        """The rows of the matrix, or of its transpose."""
        return self._rows if flipped == self._flipped else algebra.transpose(self._rows)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        shape = self._rows.pattern.shape
        return shape[::-1] if self._flipped else shape

    @property
    def dtype(self) -> DType:
        """The type of the entries."""
        return self._rows.data.dtype

    @property
    def device(self) -> Device:
        """Where the matrix lives and is computed."""
        return self._rows.data.backend.device

    @property
    def nnz(self) -> int:
        """The number of stored entries, zeros among them."""
        return self._rows.pattern.size

    size = nnz

    @property
    def data(self) -> Array:
        """The stored entries. Writing to them changes the matrix."""
        self._refuse_shadow("data")
        return Array(self._rows.data)

    @data.setter
    def data(self, values: Array) -> None:
        data = tensors_of("data", self.data, values)[1]
        data = data.copy() if data.storage.is_read_only else data  # the matrix is to own it
        if data.shape != (self.nnz,):
            raise ValueError(f"data: needs shape {(self.nnz,)}, got {data.shape}")
        if data is not self._rows.data:  # which it is after `A.data *= 2`
            refuse_rebinding("data", self._rows.data, self._version)
            self._rows = Rows(self._rows.pattern, data)

    def _coordinates(self) -> tuple[Array, Array]:
        pattern = self._rows.pattern
        major, minor = Array(pattern.rows().astype(INT32)), Array(pattern.indices.copy())
        return (minor, major) if self._flipped else (major, minor)

    def nonzero(self) -> tuple[Array, Array]:
        """The rows and the columns of the entries that are not zero."""
        marks = Rows(self._rows.pattern, self._rows.data.astype(BOOL))
        return self._like(algebra.without_zeros(marks))._coordinates()

    def count_nonzero(self) -> int:
        """The number of entries that are not zero."""
        return int(Array(self._rows.data.astype(BOOL)).sum())

    def eliminate_zeros(self) -> None:
        """Stop storing the entries that are zero."""
        shadow, pruned = self._live_shadow(), self._without_shadow()._pruned()
        if shadow is None:
            self._shadow = pruned._shadow
        elif pruned._rows is not self._rows:  # the entries are no longer shared with any matrix
            self._shadow = shadow.copy()
        self._rows = pruned._rows

    def sum_duplicates(self) -> None:
        """Nothing is left to do: repeats are summed when a matrix is made."""

    def sort_indices(self) -> None:
        """Nothing is left to do: indices are sorted when a matrix is made."""

    @shadowed
    def copy(self) -> Self:
        """A matrix with entries of its own."""
        return self._like(Rows(self._rows.pattern, self._rows.data.copy()))

    @shadowed
    def astype(self, dtype: DTypeLike, casting: Any = "unsafe", copy: bool = True) -> Self:
        """The matrix with its entries converted."""
        element = as_dtype("astype", dtype)
        if not np.can_cast(self.dtype, element, casting):
            raise TypeError(f"astype: {self.dtype} to {element} is not allowed by {casting=}")
        if element is self.dtype and not copy:
            return self
        return self._like(Rows(self._rows.pattern, self._rows.data.copy(element)))

    @shadowed
    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """The matrix as "csr", "csc" or "coo". None keeps its format."""
        result = self
        if format in ("bsr", "dia", "dok", "lil"):
            raise NotImplementedError(f"format={format!r} is not built; use 'csr', 'csc' or 'coo'")
        if format is not None and format != self.format:
            if (format, False) not in _CLASSES:
                raise ValueError(f"format must be 'csr', 'csc' or 'coo', got {format!r}")
            flipped = self._flipped if format == "coo" else format == "csc"
            result = self._of(format, self._oriented(flipped), flipped)
        return result.copy() if copy else result

    def tocsr(self, copy: bool = False) -> Any:
        """The matrix as a `csr_array`."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        """The matrix as a `csc_array`."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = True) -> Any:
        """The matrix as a `coo_array`."""
        return self.asformat("coo", copy)

    @shadowed
    def transpose(self, axes: tuple[int, int] | None = None, copy: bool = False) -> Any:
        """The transpose, which shares the entries. Compressed rows become compressed columns."""
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError(f"transpose: axes must be None or (1, 0), got {axes}")
        format = {"csr": "csc", "csc": "csr", "coo": "coo"}[self.format]
        result = self._of(format, self._rows, not self._flipped)
        return result.copy() if copy else result

    @property
    def T(self) -> Any:
        """The transpose."""
        return self.transpose()

    @shadowed
    def toarray(self, order: str | None = None, out: None = None) -> Array:
        """The dense matrix, on the same device. `order` is "C" or "F"."""
        if out is not None:
            raise NotImplementedError("toarray: out is not built; assign the result")
        if order not in (None, "C", "F"):
            raise ValueError(f"toarray: order must be 'C', 'F' or None, got {order!r}")
        dense = Array(algebra.to_dense(self._rows))
        dense = dense.T if self._flipped else dense
        return dense if order in (None, "CF"[self._flipped]) else dense.copy(order)

    todense = toarray

    @shadowed
    def to_device(self, device: DeviceLike, /) -> Self:
        """This matrix on `device`: itself if it is there, else a copy."""
        target, (pattern, data) = as_device("to_device", device), self._rows
        if target == self.device:
            return self
        indptr, indices, data = (
            transfer(x, target) for x in (pattern.indptr, pattern.indices, data)
        )
        return self._like(Rows(Pattern(indptr, indices, pattern.shape[1]), data))

    @shadowed
    def to_scipy(self) -> Any:
        """A copy as SciPy's class of the same name. From a GPU this is a download."""
        from scipy import sparse

        pattern, data = self._rows
        parts = [
            np.array(Array(x).to_device("cpu")) for x in (data, pattern.indices, pattern.indptr)
        ]
        name = ("csc" if self._flipped else "csr") + ("_matrix" if self._is_matrix else "_array")
        kind = getattr(sparse, name)
        return kind(tuple(parts), shape=self.shape).asformat(self.format)

    def get(self, stream: Any = None) -> Any:
        """CuPy's name for `to_scipy`."""
        return self.to_scipy()

    def __reduce__(self) -> tuple[Any, ...]:
        if self.format == "coo":
            return type(self), ((self.data, self._coordinates()), self.shape)
        pattern = self._rows.pattern
        return type(self), ((self.data, Array(pattern.indices), Array(pattern.indptr)), self.shape)

    def __array__(self, *arguments: Any, **named: Any) -> Any:
        raise TypeError(f"{type(self).__name__} is no dense array; use toarray() or to_scipy()")

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError(f"bool: a matrix of shape {self.shape} has no single truth value")
        return bool(self.count_nonzero())

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of shape {self.shape} with {self.nnz} {self.dtype} entries "
            f"on {self.device}>"
        )


def _from_scipy(function: str, matrix: Any, device: DeviceLike | None) -> Stored:
    """Its arrays are uploaded as they are, and checked like any others."""
    shape = inputs.as_matrix_shape(function, matrix.shape)
    if matrix.format in ("csr", "csc"):
        parts: Any = matrix.data, matrix.indices, matrix.indptr
    else:
        matrix = matrix.tocoo()
        parts = matrix.data, (matrix.row, matrix.col)
    result = _CLASSES[matrix.format, False](parts, shape, device=device)
    return result.copy() if result.device == as_device(function, "cpu") else result
