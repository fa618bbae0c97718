"""Eigenvalues and singular values, and what is computed from them."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._core import ops
from ..._core.compound import Compound
from ..._core.dtypes import (
    FLOAT16,
    FLOAT64,
    INT64,
    DType,
    accumulator_of,
    complex_of,
    convert_scalar,
    floating_of,
    promote,
    real_of,
)
from ..._core.errors import LinAlgError
from ..._core.layout import Shape, broadcast_shapes
from ..._core.primitives import (
    Eig,
    Eigh,
    Reduction,
    Spectrum,
    Svd,
)
from ..._core.tensor import Tensor, apply
from ..._transforms.traced import Traced
from ..arguments import array_of, tensors_of, unboxed
from ..array_object import Array
from ..composite import composite
from .checks import as_floating, as_result, matrices_of, raise_if_failed
from .pseudoinverse import LeastSquares, Pseudoinverse, product

__all__ = [
    "EigResult",
    "EighResult",
    "LstsqResult",
    "SVDResult",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "lstsq",
    "matrix_norm",
    "matrix_rank",
    "pinv",
    "svd",
    "svdvals",
]

_NORMS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class LstsqResult(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


def eigh(x: Array, /) -> EighResult:
    """Ascending eigenvalues of Hermitian matrices, and orthonormal eigenvectors as columns.

    Only the lower triangle is read. NaN or infinity there raises `LinAlgError`.

    >>> import array_api_gpu as xp
    >>> values, vectors = xp.linalg.eigh(xp.asarray([[2.0, 1.0], [1.0, 2.0]]))
    >>> xp.round(values).tolist()
    [1.0, 3.0]
    """
    a = matrices_of("eigh", x, square=True)
    _, values, (vectors,) = _eigh("eigh", as_floating(a), vectors=True)
    return EighResult(as_result(values, a), as_result(vectors, a))


def eigvalsh(x: Array, /) -> Array:
    """The eigenvalues that `eigh` gives, at less cost."""
    a = matrices_of("eigvalsh", x, square=True)
    return as_result(_eigh("eigvalsh", as_floating(a), vectors=False).values, a)


def eig(x: Array, /) -> EigResult:
    """Eigenvalues in no set order, and eigenvectors of unit length as columns. Both are complex.

    For real `x`, each eigenpair is exactly real or stands beside its exact conjugate, with the
    positive imaginary part first. NaN or infinity raises `LinAlgError`.
    """
    a = matrices_of("eig", x, square=True)
    _, values, (vectors,) = _eig("eig", as_floating(a), vectors=True)
    return EigResult(Array(values), Array(vectors))


def eigvals(x: Array, /) -> Array:
    """The eigenvalues that `eig` gives, at less cost."""
    a = matrices_of("eigvals", x, square=True)
    return Array(_eig("eigvals", as_floating(a), vectors=False).values)


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Unitary U and Vh and descending singular values S, with `x = U @ diag(S) @ Vh`.

    For `x` of shape (..., m, n), `full_matrices=False` keeps the first min(m, n) columns of U and
    rows of Vh, which saves much when `x` is far from square. NaN or infinity raises `LinAlgError`.

    >>> import array_api_gpu as xp
    >>> u, s, vh = xp.linalg.svd(xp.ones((5, 2)), full_matrices=False)
    >>> u.shape, s.shape, vh.shape
    ((5, 2), (2,), (2, 2))
    """
    a = matrices_of("svd", x)
    _, values, (u, vh) = _svd("svd", as_floating(a), vectors=True, full=bool(full_matrices))
    return SVDResult(as_result(u, a), as_result(values, a), as_result(vh, a))


def svdvals(x: Array, /) -> Array:
    """The singular values that `svd` gives, at less cost."""
    a = matrices_of("svdvals", x)
    return as_result(_svd("svdvals", as_floating(a), vectors=False).values, a)


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """How many singular values exceed `rtol` times the largest; by default `max(m, n) * eps`."""
    a = matrices_of("matrix_rank", x)
    tolerance = _tolerance("matrix_rank", "rtol", rtol, a)
    values = _svd("matrix_rank", as_floating(a), vectors=False).values
    return Array(_total(_significant(values, tolerance).astype(INT64), -1))


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """The pseudo-inverse, from the singular values that `matrix_rank` counts with this `rtol`."""
    a = matrices_of("pinv", x)
    tolerance = _tolerance("pinv", "rtol", rtol, a)
    matrix = as_floating(a)
    _, values, (u, vh) = _svd("pinv", matrix, vectors=True)
    invert = _whole_if(rtol is None or _is_rounding(tolerance, matrix), Pseudoinverse())
    return as_result(invert(matrix, u, values, vh, _significant(values, tolerance)), a)


def lstsq(a: Array, b: Array, /, rcond: float | Array | None = None) -> LstsqResult:
    """The shortest x that minimises the 2-norm of `a @ x - b`, as in NumPy, also for stacks.

    `b` is one vector or a stack of matrices. Singular values below `rcond` times the largest count
    as zero. By default that is what rounding could leave of a zero, and a negative number means
    eps. The residuals are the squared norms of the columns of `a @ x - b`, and are empty unless
    every matrix has full rank and more rows than columns. Under `jit` and `vmap`, where a shape
    cannot depend on the rank, only the rows and columns count.
    """
    left, given = tensors_of("lstsq", a, b)
    matrix = matrices_of("lstsq", Array(left))
    *_, m, n = matrix.shape
    right = given[:, None] if given.ndim == 1 else given
    if right.shape[-2:-1] != (m,):
        raise LinAlgError(
            f"lstsq: a has shape {matrix.shape}, so b needs shape ({m},) or (..., {m}, k), "
            f"got {given.shape}"
        )
    dtype = promote(floating_of(matrix.dtype), floating_of(right.dtype))
    tolerance = _tolerance("lstsq", "rcond", rcond, matrix, dtype)
    if isinstance(tolerance, float) and tolerance < 0:
        tolerance = float(np.finfo(dtype).eps)
    broadcast_shapes("lstsq", matrix.shape[:-2], right.shape[:-2])
    matrix, right = matrix.astype(accumulator_of(dtype)), right.astype(accumulator_of(dtype))

    _, values, (u, vh) = _svd("lstsq", matrix, vectors=True)
    kept = _significant(values, tolerance)
    solution = _whole_if(rcond is None or _is_rounding(tolerance, matrix), LeastSquares())(
        matrix, u, values, vh, kept, right
    )
    rank = _total(kept.astype(INT64), -1)
    backend = matrix.backend
    if m > n and (not rank.size or type(rank.storage) is Traced or backend.peek(_least(rank)) == n):
        residuals = _total(_squared(product(matrix, solution) - right), -2)
    else:
        residuals = backend.empty((*solution.shape[:-2], 0), values.dtype)
    return LstsqResult(
        Array((solution[..., 0] if given.ndim == 1 else solution).astype(dtype)),
        Array(residuals.astype(real_of(dtype))),
        Array(rank),
        Array(values.astype(real_of(dtype))),
    )


@composite
def matrix_norm(
    x: Array,
    /,
    *,
    keepdims: bool = False,
    ord: int | float | Literal["fro", "nuc"] | None = "fro",
) -> Array:
    """A norm of each matrix.

    `ord` is "fro" or None for the root of the sum of squares, "nuc" for the sum of the singular
    values and 2 for the largest, 1 for the largest sum of magnitudes down a column and inf along a
    row. -2, -1 and -inf take the smallest instead.
    """
    given = matrices_of("matrix_norm", x)
    ord = "fro" if ord is None else unboxed(ord)
    if not isinstance(ord, (str, numbers.Real)) or ord not in _NORMS:
        raise ValueError(f"matrix_norm: ord must be one of {_NORMS}, got {ord!r}")
    a = as_floating(given)
    if ord == "fro":
        norm = apply(ops.SQRT, _total(_squared(a), -2, -1))
    else:
        if ord in ("nuc", 2, -2):
            terms = _svd("matrix_norm", a, vectors=False).values
        else:
            terms = _total(abs(a), -2 if ord in (1, -1) else -1)
        kind: Reduction = "sum" if isinstance(ord, str) else "max" if ord > 0 else "min"
        if kind == "min" and not terms.shape[-1]:
            raise ValueError(f"matrix_norm: ord={ord} is not defined for empty shape {a.shape}")
        norm = _total(terms, -1, kind=kind)
    return as_result(norm[..., None, None] if keepdims else norm, given)


def _eigh(function: str, a: Tensor, *, vectors: bool) -> Spectrum:
    if not a.size:
        return _of_nothing(a, real_of(a.dtype), a.dtype, [a.shape[-2:]] * vectors)
    return _checked(function, Eigh(vectors)(a))


def _eig(function: str, a: Tensor, *, vectors: bool) -> Spectrum:
    if not a.size:
        dtype = complex_of(a.dtype)
        return _of_nothing(a, dtype, dtype, [a.shape[-2:]] * vectors)
    return _checked(function, Eig(vectors)(a))


def _svd(function: str, a: Tensor, *, vectors: bool, full: bool = False) -> Spectrum:
    if not a.size:
        *_, m, n = a.shape
        shapes: list[Shape] = [(m, m), (n, n)] if full else [(m, min(m, n)), (min(m, n), n)]
        return _of_nothing(a, real_of(a.dtype), a.dtype, shapes * vectors)
    return _checked(function, Svd(vectors, full)(a))


def _checked(function: str, spectrum: Spectrum) -> Spectrum:
    raise_if_failed(function, spectrum.failed, "did not converge; check it for NaN and infinity")
    return spectrum


def _of_nothing(a: Tensor, of_values: DType, of_vectors: DType, shapes: list[Shape]) -> Spectrum:
    """The spectrum of a stack with no elements: no values, and identities for vectors."""
    backend, stack = a.backend, a.shape[:-2]
    values = backend.empty((*stack, min(a.shape[-2:])), of_values)
    vectors = tuple(backend.full((*stack, *shape), 0, of_vectors) for shape in shapes)
    for identity in vectors:
        if identity.size:
            identity.diagonal().assign(1)
    return Spectrum(values, values, vectors)


def _tolerance(
    function: str, name: str, value: Any, a: Tensor, dtype: DType | None = None
) -> Tensor | float:
    """A relative tolerance that broadcasts against the singular values of `a`."""
    if isinstance(value, np.ndarray) and value.ndim:
        value = array_of(function, value, a.backend.device)
    if value is None:
        return _default_tolerance(function, floating_of(a.dtype) if dtype is None else dtype, a)
    if isinstance(value := value if type(value) is Array else unboxed(value), numbers.Real):
        return convert_scalar(function, value, FLOAT64).real
    if type(value) is not Array or value._tensor.dtype.kind == "c":
        got = value._tensor.dtype if type(value) is Array else type(value).__name__
        raise TypeError(f"{function}: {name} must be a real number or array, got {got}")
    _, tolerance = tensors_of(function, Array(a), value)
    broadcast_shapes(function, a.shape[:-2], tolerance.shape)
    return tolerance[..., None]


def _default_tolerance(function: str, dtype: DType, a: Tensor) -> float:
    short, long = sorted(a.shape[-2:])
    eps = float(np.finfo(dtype).eps)
    if dtype is FLOAT16:  # computed in float32, so only the rounding of the data hides a zero
        return eps * math.sqrt(short)
    if function != "lstsq":  # as the standard says
        return eps * long
    # NumPy's is that of float64 for every dtype. In float32, a zero comes out as large as the
    # solver's error, which grows with the depth of its tree of rows and not with their number.
    return max(long * sys.float_info.epsilon, eps * min(long, short + long.bit_length()))


def _significant(values: Tensor, tolerance: Tensor | float) -> Tensor:
    return (values > values[..., :1] * tolerance) & (values > 0)


def _is_rounding(tolerance: Tensor | float, a: Tensor) -> bool:
    """Whether a tolerance is as small as the defaults of NumPy's `pinv` and `polyfit`."""
    return (
        isinstance(tolerance, float) and tolerance <= max(5, *a.shape[-2:]) * sys.float_info.epsilon
    )


def _whole_if(drops_only_zeros: bool, step: Compound) -> Callable[..., Tensor]:
    """Where singular values that matter are dropped, the gradient must follow the vectors."""
    return step if drops_only_zeros else step.compute


def _squared(x: Tensor) -> Tensor:
    return apply(ops.REAL_PART, x * x.conj()) if x.dtype.kind == "c" else x * x


def _total(x: Tensor, *axes: int, kind: Reduction = "sum") -> Tensor:
    """A reduction over axes counted from the end, which is zero where they are empty."""
    reduced = tuple(x.ndim + axis for axis in axes)
    if not x.size:
        shape = tuple(size for axis, size in enumerate(x.shape) if axis not in reduced)
        return x.backend.full(shape, 0, x.dtype)
    return x.backend.reduce(kind, x, reduced)


def _least(x: Tensor) -> Tensor:
    return x.backend.reduce("min", x, tuple(range(x.ndim))) if x.ndim else x
