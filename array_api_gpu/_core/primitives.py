"""The primitives that carry the namespace, beside the elementwise operations.

A primitive is a value. Its fields are its static parameters, and calling it with tensors takes them
through `Backend.bind`. Arguments are already checked and promoted. Indices that are passed in are
int64, in range and not negative, and those returned are int64.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, TypeAlias, dataclass_transform

from .dtypes import INT64, UINT32, DType, complex_of, numpy_promote, real_of
from .errors import needs_values
from .layout import SCALAR, Layout, Shape, contiguous, dense_like, permuted, reduced_layout
from .operation import Op, Signature

Range: TypeAlias = tuple[int, int]
"""The least and the greatest of some integers."""
Reduction: TypeAlias = Literal["sum", "prod", "min", "max", "argmin", "argmax", "deviance"]
ScanKind: TypeAlias = Literal["sum", "prod"]
QRMode: TypeAlias = Literal["reduced", "complete", "r"]


class Type(NamedTuple):
    """The dtype and layout of a new array, which fills its storage."""

    dtype: DType
    layout: Layout

    @property
    def nbytes(self) -> int:
        return self.layout.size * self.dtype.itemsize


class Typed(Protocol):
    """What a type rule may know of a tensor."""

    dtype: DType
    layout: Layout

    @property
    def shape(self) -> Shape: ...


def row_major(dtype: DType, shape: Shape) -> Type:
    return Type(dtype, contiguous(shape) if shape else SCALAR)


def column_major(dtype: DType, shape: Shape) -> Type:
    """A row-major stack of matrices whose columns are contiguous."""
    *stack, rows, columns = range(len(shape))
    transposed = contiguous((*shape[:-2], shape[-1], shape[-2]))
    return Type(dtype, permuted(transposed, (*stack, columns, rows)))


def _resized(dtype: DType, x: Typed, axis: int, length: int) -> Type:
    """The type of `x` with another length along an axis, and the same order in memory."""
    shape = list(x.shape)
    shape[axis] = length
    return Type(dtype, dense_like(x.layout, tuple(shape)))


def _flags(a: Typed) -> Type:
    return row_major(UINT32, a.shape[:-2])


@dataclass_transform(eq_default=False, frozen_default=True)
class _Interned(type):
    """Equal primitives are one object, so a window's key hashes them by identity."""

    __call__ = functools.lru_cache(maxsize=1 << 14)(type.__call__)


@dataclass_transform(eq_default=False, frozen_default=True)
class InternedExactly(_Interned):
    """For primitives with a field whose sign or type matters, though 0.0 == -0.0 and 1 == 1.0."""

    def __call__(cls, *fields: Hashable) -> Any:  # type: ignore[override]
        return _intern(cls, repr(fields), fields)


@dataclass_transform(frozen_default=True)
class Uninterned(_Interned):
    """For primitives that are too large to keep for ever. They compare by their fields."""

    __call__ = type.__call__  # type: ignore[assignment]


@functools.lru_cache(maxsize=1 << 12)
def _intern(cls: type, spelling: str, fields: tuple[Hashable, ...]) -> object:
    return type.__call__(cls, *fields)


class Primitive(metaclass=_Interned):
    """A step of a program. Its operands are tensors, Python scalars and, for a shape, layouts."""

    def __init_subclass__(cls) -> None:
        by_value = isinstance(cls, Uninterned) and "__eq__" not in vars(cls)
        dataclasses.dataclass(frozen=True, eq=by_value)(cls)

    written: ClassVar[tuple[int, ...]] = ()
    """The places of the operands that it changes."""
    scalars: ClassVar[tuple[DType, ...]] = ()
    """The dtypes of the scalars that end its operands."""
    is_typed: ClassVar[bool] = True
    """Whether `abstract_eval` can tell the shapes of its results."""
    waits: ClassVar[bool] = False
    """Whether the host must read from the device to run it, so that it cannot be scheduled."""
    has_effect: ClassVar[bool] = False
    """Whether it must run even if its results are not used."""
    expand: ClassVar[Callable[..., Any] | None] = None
    """If set, every back end runs it by calling this with the operands."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def abstract_eval(self, *operands: Any) -> Any:
        """The type rule: a `Type` for each result, in the tuples in which the results come."""
        if not self.is_typed:
            raise needs_values("A result whose shape depends on the data")
        if not self.written:
            raise NotImplementedError(f"{self.name} has no type rule")

    def __call__(self, *operands: Any) -> Any:
        return operands[0].backend.bind(self, *operands)

    @functools.cached_property
    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]


AnyPrimitive: TypeAlias = Primitive | Op | Signature
"""What `bind` takes: a primitive, or an elementwise operation with or without its dtypes."""


# Memory


class Empty(Primitive):
    """(layout) -> row-major memory with any contents."""

    dtype: DType

    def abstract_eval(self, layout: Layout) -> Type:
        return Type(self.dtype, layout)


class Assign(Primitive):
    """(target, value): write `value`, of the same shape, as if it were copied and cast first."""

    written = (0,)


# Reductions and products


class Reduce(Primitive):
    """(x) -> x without its sorted, non-empty `axes`, in its own dtype.

    "argmin" and "argmax" give the first row-major position within those axes. "deviance" is the sum
    of squared deviations from the mean, for real floats.
    """

    kind: Reduction
    axes: Shape

    def abstract_eval(self, x: Typed) -> Type:
        dtype = INT64 if self.kind in ("argmin", "argmax") else x.dtype
        return Type(dtype, reduced_layout(x.layout, self.axes))


class ReduceChosen(Primitive):
    """(x, mask) -> the "sum", "prod", "min" or "max" of `x[mask]`, to the bit, with no wait.

    `x` is not empty, and within the reach of the device's `Selections`. If nothing is
    chosen, the result is the reduction's identity.
    """

    kind: Reduction
    differentiable: bool

    def abstract_eval(self, x: Typed, mask: Typed) -> Type:
        return Type(x.dtype, reduced_layout(x.layout, tuple(range(len(x.shape)))))


class Matmul(Primitive):
    """(a, b) -> (..., m, k) @ (..., k, n), for one batch shape, any dtypes and any strides.

    The result is row-major, in the promoted dtype. float16 sums in float32, and bool with "or".
    """

    def abstract_eval(self, a: Typed, b: Typed) -> Type:
        dtype = a.dtype if a.dtype is b.dtype else numpy_promote(a.dtype, b.dtype)
        return Type(dtype, contiguous(a.layout.shape[:-1] + b.layout.shape[-1:]))


class Scan(Primitive):
    """(x) -> running totals of `x` cast to `dtype`, after the identity if `initial`."""

    kind: ScanKind
    axis: int
    dtype: DType
    initial: bool = False

    def abstract_eval(self, x: Typed) -> Type:
        return _resized(self.dtype, x, self.axis, x.shape[self.axis] + self.initial)


# Indexing


class Select(Primitive):
    """(source, *indices) -> the leading axes indexed by tensors of one shape, whose own axes start
    at `place` in the result."""

    place: int = 0

    def abstract_eval(self, source: Typed, *indices: Typed) -> Type:
        rest, place = source.shape[len(indices) :], self.place
        return row_major(source.dtype, (*rest[:place], *indices[0].shape, *rest[place:]))


class Scatter(Primitive):
    """(target, values, *indices): write to the leading axes. The last write to an element wins.

    `values` has the dtype of `target`, and the indices' shape followed by the other axes.
    `distinct` promises that no element is named twice.
    """

    distinct: bool = False
    written = (0,)


class Nonzero(Primitive):
    """(mask) -> the row-major positions at which a bool tensor is true."""

    is_typed = False


class Compress(Primitive):
    """(x, mask) -> the elements of `x` at which a bool tensor of its shape is true."""

    is_typed = False


class Histogram(Primitive):
    """(bins[, weights]) -> how often a vector names each bin, or the sum of its float64 weights."""

    size: int
    marks: bool = False
    """Whether to count only up to one."""

    def abstract_eval(self, bins: Typed, weights: Typed | None = None) -> Type:
        return row_major(weights.dtype if weights else INT64, (self.size,))


# Order. -0 equals 0, NaN comes last, and complex numbers go by their real parts first, as in NumPy.


class Sort(Primitive):
    """(x) -> the last axis sorted, stably. NaN comes last in either direction."""

    descending: bool = False

    def abstract_eval(self, x: Typed) -> Type:
        return row_major(x.dtype, x.shape)


class Argsort(Primitive):
    """(x) -> the indices by which `Sort` would arrange the last axis."""

    descending: bool = False

    def abstract_eval(self, x: Typed) -> Type:
        return row_major(INT64, x.shape)


class Search(Primitive):
    """(ordered, needles) -> how many of a sorted vector precede each, or also tie if `right`."""

    right: bool = False

    def abstract_eval(self, ordered: Typed, needles: Typed) -> Type:
        return row_major(INT64, needles.shape)


# Fourier transforms, unnormalised and then times `scale`. Inputs are non-empty, of single or double
# precision, and already padded or truncated.


class Fft(Primitive):
    """(x) -> the complex transform of a real or complex `x`."""

    axis: int
    inverse: bool
    scale: float

    def abstract_eval(self, x: Typed) -> Type:
        return _resized(complex_of(x.dtype), x, self.axis, x.shape[self.axis])


class Rfft(Primitive):
    """(x) -> the first n // 2 + 1 terms of the forward transform of n real values."""

    axis: int
    scale: float

    def abstract_eval(self, x: Typed) -> Type:
        return _resized(complex_of(x.dtype), x, self.axis, x.shape[self.axis] // 2 + 1)


class Irfft(Primitive):
    """(x) -> the n real values of a spectrum's inverse transform, from its first n // 2 + 1 terms.

    Imaginary parts that a real signal cannot have are ignored.
    """

    axis: int
    n: int
    scale: float

    def abstract_eval(self, x: Typed) -> Type:
        return _resized(real_of(x.dtype), x, self.axis, self.n)


# Factorisations of stacks of float32, float64, complex64 or complex128 matrices, even empty ones.
# `failed` has the stack's shape, and flags the matrices that failed.


class Cholesky(Primitive):
    """(a) -> (lower factor, failed), from the lower triangle of a positive definite `a`."""

    def abstract_eval(self, a: Typed) -> tuple[Type, Type]:
        return column_major(a.dtype, a.shape), _flags(a)


class Solve(Primitive):
    """(a[, b]) -> (x, failed) with a @ x = b, for stacks of one shape. Without b, the inverse."""

    def abstract_eval(self, a: Typed, b: Typed | None = None) -> tuple[Type, Type]:
        return row_major(a.dtype, (b or a).shape), _flags(a)


class Det(Primitive):
    """(a) -> the determinant."""

    def abstract_eval(self, a: Typed) -> Type:
        return row_major(a.dtype, a.shape[:-2])


class Slogdet(Primitive):
    """(a) -> the determinant's sign, and the logarithm of its magnitude."""

    def abstract_eval(self, a: Typed) -> tuple[Type, Type]:
        return row_major(a.dtype, a.shape[:-2]), row_major(real_of(a.dtype), a.shape[:-2])


class QR(Primitive):
    """(a) -> (Q, R). Mode "r" gives None and the reduced R."""

    mode: QRMode

    def abstract_eval(self, a: Typed) -> tuple[Type | None, Type]:
        *stack, rows, columns = a.shape
        inner = rows if self.mode == "complete" else min(rows, columns)
        q = None if self.mode == "r" else row_major(a.dtype, (*stack, rows, inner))
        return q, row_major(a.dtype, (*stack, inner, columns))


# Spectra of stacks that are not empty


class Spectrum(NamedTuple):
    """A stack's values and vectors, and flags for the matrices that failed or were not finite."""

    failed: Any
    values: Any
    vectors: tuple[Any, ...]
    """Empty if they were not asked for."""


class Eigh(Primitive):
    """(a) -> ascending eigenvalues and orthonormal eigenvectors, from the lower triangle."""

    vectors: bool

    def abstract_eval(self, a: Typed) -> Spectrum:
        vectors = (row_major(a.dtype, a.shape),) * self.vectors
        return Spectrum(_flags(a), row_major(real_of(a.dtype), a.shape[:-1]), vectors)


class Svd(Primitive):
    """(a) -> descending singular values, with U and Vh, which are square if `full`."""

    vectors: bool
    full: bool = False

    def abstract_eval(self, a: Typed) -> Spectrum:
        *stack, rows, columns = a.shape
        count = min(rows, columns)
        u = row_major(a.dtype, (*stack, rows, rows if self.full else count))
        vh = column_major(a.dtype, (*stack, columns if self.full else count, columns))
        values = row_major(real_of(a.dtype), (*stack, count))
        return Spectrum(_flags(a), values, (u, vh) * self.vectors)


class Eig(Primitive):
    """(a) -> complex eigenvalues, and eigenvectors of unit length."""

    vectors: bool

    waits = True

    def abstract_eval(self, a: Typed) -> Spectrum:
        dtype = complex_of(a.dtype)
        vectors = (row_major(dtype, a.shape),) * self.vectors
        return Spectrum(_flags(a), row_major(dtype, a.shape[:-1]), vectors)


class Checkpoint(Primitive):
    """(): the start or the end of a stretch that a tape should compute again instead of keeping."""

    starts: bool

    has_effect = True

    def expand(self, *operands: object) -> None:  # type: ignore[override]
        pass

    def abstract_eval(self) -> None:
        pass


# Questions about values. They compute no array, and so appear in no program.


class Query(Primitive):
    """What an interpreter may want to answer, or to refuse. By default the answer is None."""

    def expand(self, *operands: Any) -> Any:  # type: ignore[override]
        return None

    def abstract_eval(self, *operands: object) -> None:
        return None


class Read(Query):
    """(x): the host is about to see its values, to print them or to take a decision."""

    function: str


class Export(Read):
    """(x): its values are about to go where no interpreter sees what becomes of them."""


class ExportForWriting(Export):
    """(x): as `Export`, and they may be changed there."""

    written = (0,)


class ReadNumber(Export):
    """(x): its one value is about to become a Python number."""


class Uploaded(Query):
    """(x) -> what to use in place of this new array, whose values came from the host."""


class Ranges(Query):
    """(*integers) -> what `Backend.ranges` gives."""

    exact: bool
    limits: tuple[Range, ...]


class Triangle(Query):
    """(a) -> "lower" or "upper" if it is known to be a Cholesky factor or the transpose of one."""

    def expand(self, *operands: Any) -> str | None:  # type: ignore[override]
        (a,) = operands
        return (a.storage.facts or {}).get(self.fact_for(a))

    @staticmethod
    def fact_for(a: Any) -> tuple[object, ...]:
        return a.dtype, a.shape, a.strides, a.offset


ASSIGN, MATMUL = Assign(), Matmul()
