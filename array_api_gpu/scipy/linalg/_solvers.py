"""Triangular systems, and the factorisations that lead to them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any

from ..._api.array_object import Array
from ..._api.composite import composite, warn
from ..._api.linalg.checks import matrices_of, raise_if_failed
from ..._core import ops
from ..._core.checks import raise_where
from ..._core.dtypes import INT32, INT64
from ..._core.layout import broadcast_shapes
from ..._core.lu import Lu, RowOrder, rows_at, rows_to, substituted
from ..._core.operation import INTEGER, check_kind
from ..._core.primitives import Cholesky
from ..._core.tensor import Tensor, apply, where
from ...numpy._operands import ArrayLike
from .._values import is_compiling, peek_largest
from ._operands import LinAlgWarning, floating, operands_of, square

_TRANSPOSES = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


@composite
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The x with `a @ x = b`, from the upper or the `lower` triangle of `a`.

    `trans` is 1 or "T" for the transpose of `a`, and 2 or "C" for its conjugate transpose. A zero
    on the diagonal raises `LinAlgError`.

    >>> solve_triangular([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0]).tolist()
    [1.0, 2.0]
    """
    name = "solve_triangular"
    a, b = floating(name, a, b, check_finite=check_finite)
    matrix, flipped = _transposed(name, square(name, a), trans)
    solve = functools.partial(substituted, lower=bool(lower) != flipped, unit=bool(unit_diagonal))
    x = _solved(name, matrix, b, solve)
    if not unit_diagonal and a.size:
        zeros = apply(ops.EQUAL, a.diagonal(), 0)
        raise_if_failed(name, a.backend.reduce("max", zeros, (a.ndim - 2,)), "is singular")
    return x


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, Array]:
    """The LU factors of `a`, by partial pivoting, as the pair `(lu, piv)` that `lu_solve` takes.

    `lu` holds U, and L without its unit diagonal. Step k exchanged row k with row `piv[k]`. A zero
    on the diagonal of U gives a `LinAlgWarning`, except under `jit` and in the body of a loop.
    """
    (a,) = floating("lu_factor", a, check_finite=check_finite)
    *stack, rows, columns = matrices_of("lu_factor", Array(a)).shape
    if not a.size:
        return Array(a.copy()), Array(a.backend.empty((*stack, min(rows, columns)), INT32))
    factors, swaps = Lu()(a)
    if not is_compiling() and peek_largest(apply(ops.EQUAL, factors.diagonal(), 0)):
        warn("lu_factor: the matrix is singular", LinAlgWarning)
    return Array(factors), Array(swaps.astype(INT32).bounded((0, rows - 1)))


@composite
def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The x with `a @ x = b`, given `lu_factor(a)`. `trans` is as in `solve_triangular`."""
    name = "lu_solve"
    lu, piv, b = operands_of(name, *_pair(name, "lu_factor", lu_and_piv), b)
    floating(name, Array(b), check_finite=check_finite)
    lu, b = floating(name, Array(lu), Array(b), check_finite=False)
    size = square(name, lu).shape[-1]
    if piv.shape != lu.shape[:-1]:
        raise ValueError(f"{name}: piv must have shape {lu.shape[:-1]}, got {piv.shape}")
    if piv.size:
        check_kind(name, piv.dtype, INTEGER)
        ((low, high),) = piv.backend.ranges([piv], limits=((0, size - 1),))
        if low < 0 or high >= size:
            wide = piv.astype(INT64)
            outside = (wide < 0) | (wide >= size)
            raise_where(outside, ValueError, f"{name}: piv must hold rows from 0 to {size - 1}")
            # A trace raises only at the end of the call, and must stay in range until then.
            piv = where(outside, 0, wide)
    matrix, flipped = _transposed(name, lu, trans)

    def solve(a: Tensor, b: Tensor) -> Tensor:
        order = RowOrder(size)(piv.astype(INT64)).broadcast_to(a.shape[:-1])
        x = substituted(a, b if flipped else rows_at(b, order), lower=True, unit=not flipped)
        x = substituted(a, x, lower=False, unit=flipped)
        return rows_to(x, order) if flipped else x

    return _solved(name, matrix, b, solve)


def cho_factor(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """The Cholesky factor of `a`, as the pair `(c, lower)` that `cho_solve` takes.

    Only the upper or the `lower` triangle of `a` is read, and the other one of `c` is zero. Raises
    `LinAlgError` unless `a` is positive definite.
    """
    a = square("cho_factor", *floating("cho_factor", a, check_finite=check_finite))
    factor, failed = Cholesky()(a if lower else a.mT)
    raise_if_failed("cho_factor", failed, "is not positive definite")
    return Array(factor if lower else factor.mT), lower


@composite
def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The x with `a @ x = b`, given `cho_factor(a)`."""
    c, lower = _pair("cho_solve", "cho_factor", c_and_lower)
    c, b = floating("cho_solve", c, b, check_finite=check_finite)
    square("cho_solve", c)

    def solve(a: Tensor, b: Tensor) -> Tensor:
        return substituted(a.conj().mT, substituted(a, b, lower=True), lower=False)

    return _solved("cho_solve", c if lower else c.conj().mT, b, solve)


def _pair(function: str, source: str, given: Any) -> Any:
    if not isinstance(given, (tuple, list)) or len(given) != 2:
        raise TypeError(f"{function}: the first argument must be the pair that {source} returns")
    return given


def _transposed(function: str, a: Tensor, trans: Any) -> tuple[Tensor, bool]:
    """The matrix that `trans` asks for, and whether its triangles have changed places."""
    if not isinstance(trans, Hashable) or trans not in _TRANSPOSES:
        raise ValueError(f'{function}: trans must be 0, 1, 2, "N", "T" or "C", got {trans!r}')
    letter = _TRANSPOSES[trans]
    return (a if letter == "N" else a.mT if letter == "T" else a.conj().mT), letter != "N"


def _solved(
    function: str, a: Tensor, b: Tensor, solve: Callable[[Tensor, Tensor], Tensor]
) -> Array:
    """Apply `solve` to stacks of one shape, where `b` is one vector or a stack of matrices."""
    right, size = b[:, None] if b.ndim == 1 else b, a.shape[-1]
    if right.shape[-2:-1] != (size,):
        raise ValueError(
            f"{function}: the matrix has shape {a.shape}, so b needs shape ({size},) or "
            f"(..., {size}, k), got {b.shape}"
        )
    stack = broadcast_shapes(function, a.shape[:-2], right.shape[:-2])
    right = right.broadcast_to((*stack, *right.shape[-2:]))
    x = solve(a.broadcast_to((*stack, size, size)), right) if right.size else right.copy()
    return Array(x[..., 0] if b.ndim == 1 else x)
