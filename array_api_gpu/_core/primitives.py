"""The primitives that carry the namespace, beside the elementwise operations.

A primitive is a value. Its fields are its static parameters, and calling it with tensors takes them
through `Backend.bind`. Arguments are already checked and promoted. Indices that are passed in are
int64, in range and not negative, and those returned are int64.
"""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, dataclass_transform

from .dtypes import DType
from .layout import Shape

Reduction: TypeAlias = Literal["sum", "prod", "min", "max", "argmin", "argmax", "deviance"]
ScanKind: TypeAlias = Literal["sum", "prod"]
QRMode: TypeAlias = Literal["reduced", "complete", "r"]


@dataclass_transform(eq_default=False, frozen_default=True)
class _Interned(type):
    """Equal primitives are one object, so a window's key hashes them by identity."""

    __call__ = functools.lru_cache(maxsize=1 << 14)(type.__call__)


@dataclass_transform(eq_default=False, frozen_default=True)
class InternedExactly(_Interned):
    """For primitives with a field whose sign or type matters, though 0.0 == -0.0 and 1 == 1.0."""

    def __call__(cls, *fields: Any) -> Any:  # type: ignore[override]
        return _intern(cls, repr(fields), fields)


@functools.lru_cache(maxsize=1 << 12)
def _intern(cls: type, spelling: str, fields: tuple[Any, ...]) -> Any:
    return type.__call__(cls, *fields)


class Primitive(metaclass=_Interned):
    """A step of a program. Its operands are tensors, Python scalars and, for a shape, layouts."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)

    written: ClassVar[tuple[int, ...]] = ()
    """The places of the operands that it changes."""

    def __call__(self, *operands: Any) -> Any:
        return operands[0].backend.bind(self, *operands)

    @functools.cached_property
    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]


# Memory


class Empty(Primitive):
    """(layout) -> row-major memory with any contents."""

    dtype: DType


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


class Matmul(Primitive):
    """(a, b) -> (..., m, k) @ (..., k, n), for one batch shape, any dtypes and any strides.

    The result is row-major, in the promoted dtype. float16 sums in float32, and bool with "or".
    """


class Scan(Primitive):
    """(x) -> running totals of `x` cast to `dtype`, after the identity if `initial`."""

    kind: ScanKind
    axis: int
    dtype: DType
    initial: bool = False


# Indexing


class Select(Primitive):
    """(source, *indices) -> the leading axes indexed by tensors of one shape, whose own axes start
    at `place` in the result."""

    place: int = 0


class Scatter(Primitive):
    """(target, values, *indices): write to the leading axes. The last write to an element wins.

    `values` has the dtype of `target`, and the indices' shape followed by the other axes.
    `distinct` promises that no element is named twice.
    """

    distinct: bool = False
    written = (0,)


class Nonzero(Primitive):
    """(mask) -> the row-major positions at which a bool tensor is true."""


class Compress(Primitive):
    """(x, mask) -> the elements of `x` at which a bool tensor of its shape is true."""


class Histogram(Primitive):
    """(bins[, weights]) -> how often a vector names each bin, or the sum of its float64 weights."""

    size: int
    marks: bool = False
    """Whether to count only up to one."""


# Order. -0 equals 0, NaN comes last, and complex numbers go by their real parts first, as in NumPy.


class Sort(Primitive):
    """(x) -> the last axis sorted, stably. NaN comes last in either direction."""

    descending: bool = False


class Argsort(Primitive):
    """(x) -> the indices by which `Sort` would arrange the last axis."""

    descending: bool = False


class Search(Primitive):
    """(ordered, needles) -> how many of a sorted vector precede each, or also tie if `right`."""

    right: bool = False


# Fourier transforms, unnormalised and then times `scale`. Inputs are non-empty, of single or double
# precision, and already padded or truncated.


class Fft(Primitive):
    """(x) -> the complex transform of a real or complex `x`."""

    axis: int
    inverse: bool
    scale: float


class Rfft(Primitive):
    """(x) -> the first n // 2 + 1 terms of the forward transform of n real values."""

    axis: int
    scale: float


class Irfft(Primitive):
    """(x) -> the n real values of a spectrum's inverse transform, from its first n // 2 + 1 terms.

    Imaginary parts that a real signal cannot have are ignored.
    """

    axis: int
    n: int
    scale: float


# Factorisations of stacks of float32, float64, complex64 or complex128 matrices, even empty ones.
# `failed` has the stack's shape, and flags the matrices that failed.


class Cholesky(Primitive):
    """(a) -> (lower factor, failed), from the lower triangle of a positive definite `a`."""


class Solve(Primitive):
    """(a[, b]) -> (x, failed) with a @ x = b, for stacks of one shape. Without b, the inverse."""


class Det(Primitive):
    """(a) -> the determinant."""


class Slogdet(Primitive):
    """(a) -> the determinant's sign, and the logarithm of its magnitude."""


class QR(Primitive):
    """(a) -> (Q, R). Mode "r" gives None and the reduced R."""

    mode: QRMode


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


class Svd(Primitive):
    """(a) -> descending singular values, with U and Vh, which are square if `full`."""

    vectors: bool
    full: bool = False


class Eig(Primitive):
    """(a) -> complex eigenvalues, and eigenvectors of unit length."""

    vectors: bool


ASSIGN, MATMUL = Assign(), Matmul()
