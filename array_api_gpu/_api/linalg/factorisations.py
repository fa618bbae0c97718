"""Factorisations, and what is computed from them."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from ..._core import ops
from ..._core.dtypes import accumulator_of, floating_of, promote
from ..._core.layout import broadcast_shapes, inverse
from ..._core.lu import substituted
from ..._core.primitives import QR, Cholesky, Det, Slogdet, Solve, Triangle
from ..._core.tensor import Tensor, apply
from ..arguments import tensors_of
from ..array_object import Array
from ..composite import composite
from .checks import as_floating, as_result, matrices_of, raise_if_failed

__all__ = ["QRResult", "SlogdetResult", "cholesky", "det", "inv", "qr", "slogdet", "solve"]

_SINGULAR = "is singular; lstsq and pinv accept such matrices"


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The lower triangular L with `x = L @ conj(L.mT)`, or with `upper` its conjugate transpose.

    Only that triangle of `x` is read. Raises `LinAlgError` unless `x` is positive definite.
    """
    a = matrices_of("cholesky", x, square=True)
    factor, failed = Cholesky()(as_floating(a.mT if upper else a))
    raise_if_failed("cholesky", failed, "is not positive definite")
    if not factor.backend.on_host:
        factor.storage.facts = {
            Triangle.fact_for(factor): "lower",
            Triangle.fact_for(factor.mT): "upper",
        }
    return as_result(factor.mT if upper else factor, a)


def solved(function: str, a: Tensor, b: Tensor | None = None) -> Tensor:
    """By default, `b` is the identity. A Cholesky factor needs neither elimination nor a check."""
    triangle = Triangle()(a)
    if triangle is None:
        x, failed = Solve()(a) if b is None else Solve()(a, b)
        raise_if_failed(function, failed, _SINGULAR)
        return x
    if b is None:
        index = a.backend.arange(a.shape[-1])
        b = apply(ops.EQUAL, index[:, None], index).astype(a.dtype).broadcast_to(a.shape)
    return substituted(a, b, lower=triangle == "lower")


def solve(x1: Array, x2: Array, /) -> Array:
    """The x with `x1 @ x = x2`, by LU with partial pivoting.

    An unchanged result of `cholesky` on a GPU, or its transpose, is only substituted through.
    `x2` is one vector or a stack of matrices. Raises `LinAlgError` if `x1` is singular.

    >>> import array_api_gpu as xp
    >>> a = xp.asarray([[2.0, 0.0], [1.0, 4.0]])
    >>> xp.linalg.solve(a, xp.asarray([2.0, 9.0])).tolist()
    [1.0, 2.0]
    """
    _, given = tensors_of("solve", x1, x2)
    a = matrices_of("solve", x1, square=True)
    b = given[:, None] if given.ndim == 1 else given
    if b.shape[-2:-1] != a.shape[-1:]:
        raise ValueError(
            f"solve: x1 has shape {a.shape}, so x2 needs shape ({a.shape[-1]},) or "
            f"(..., {a.shape[-1]}, k), got {given.shape}; for a stack of vectors use x2[..., None]"
        )
    dtype = promote(floating_of(a.dtype), floating_of(b.dtype))
    if not a.size:  # NumPy would visit each of the right side's empty columns
        stack = broadcast_shapes("solve", a.shape[:-2], b.shape[:-2])
        return Array(a.backend.empty((*stack, *given.shape[-2:]), dtype))
    working = accumulator_of(dtype)
    a, b = a.astype(working), b.astype(working)
    x = solved("solve", a, b) if a.shape[:-2] == b.shape[:-2] else _solve_broadcast(a, b)
    return Array((x[..., 0] if given.ndim == 1 else x).astype(dtype))


def _solve_broadcast(a: Tensor, b: Tensor) -> Tensor:
    """Right sides that share a matrix become its columns, so that it is factored once."""
    stack = broadcast_shapes("solve", a.shape[:-2], b.shape[:-2])
    rank, (n, k) = len(stack), b.shape[-2:]
    own = (1,) * (rank + 2 - a.ndim) + a.shape[:-2]
    shared = [axis for axis in range(rank) if own[axis] != stack[axis]]
    order = (*(axis for axis in range(rank) if axis not in shared), rank, *shared, rank + 1)
    gathered = b.broadcast_to((*stack, n, k)).permute(order)
    columns = k * math.prod(stack[axis] for axis in shared)
    x = solved("solve", a, gathered.reshape((*a.shape[:-1], columns)))
    return x.reshape(gathered.shape).permute(inverse(order))


def inv(x: Array, /) -> Array:
    """The inverse of each matrix. Raises `LinAlgError` if one is singular.

    >>> import array_api_gpu as xp
    >>> xp.linalg.inv(xp.asarray([[2.0, 1.0], [0.0, 4.0]])).tolist()
    [[0.5, -0.125], [0.0, 0.25]]
    """
    a = matrices_of("inv", x, square=True)
    return as_result(solved("inv", as_floating(a)), a)


@composite
def det(x: Array, /) -> Array:
    """The determinant of each matrix."""
    a = matrices_of("det", x, square=True)
    return as_result(Det()(as_floating(a)), a)


@composite
def slogdet(x: Array, /) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its magnitude: 0 and -inf if singular."""
    a = matrices_of("slogdet", x, square=True)
    sign, logarithm = Slogdet()(as_floating(a))
    return SlogdetResult(as_result(sign, a), as_result(logarithm, a))


@composite
def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q with orthonormal columns and upper triangular R, with `x = Q @ R`.

    For `x` of shape (..., m, n), Q has min(m, n) columns, or m if `mode` is "complete".
    """
    a = matrices_of("qr", x)
    if not isinstance(mode, str) or mode not in ("reduced", "complete"):
        raise ValueError(f'qr: mode must be "reduced" or "complete", got {mode!r}')
    *stack, rows, columns = a.shape
    if not rows:  # NumPy would visit each empty matrix of a stack
        dtype = floating_of(a.dtype)
        return QRResult(*(Array(a.backend.empty((*stack, 0, n), dtype)) for n in (0, columns)))
    q, r = QR(mode)(as_floating(a))
    assert q is not None
    return QRResult(as_result(q, a), as_result(r, a))
