"""`numpy.linalg`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axes, as_int, as_ints
from .._api.array_object import Array
from .._api.composite import composite
from .._core.errors import LinAlgError
from ._common import Axes, check_choice, flat, floating, row_major
from ._operands import ArrayLike, as_array, as_arrays, store

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip


def _taking_lists(function: Callable[..., Any], count: int = 1) -> Callable[..., Any]:
    """A function that NumPy has as the standard does, but for what its `count` operands may be."""

    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(*as_arrays(function.__name__, *args[:count]), *args[count:], **kwargs)

    return wrapper


cross, outer = _taking_lists(xp.linalg.cross, 2), _taking_lists(xp.linalg.outer, 2)
matmul, vecdot = _taking_lists(xp.linalg.matmul, 2), _taking_lists(xp.linalg.vecdot, 2)
tensordot = _taking_lists(xp.linalg.tensordot, 2)
diagonal, trace = _taking_lists(xp.linalg.diagonal), _taking_lists(xp.linalg.trace)
matrix_norm = _taking_lists(xp.linalg.matrix_norm)
matrix_transpose = _taking_lists(xp.linalg.matrix_transpose)
svdvals, vector_norm = _taking_lists(xp.linalg.svdvals), _taking_lists(xp.linalg.vector_norm)


def _matrices(function: str, a: ArrayLike, square: bool = True) -> Array:
    x = as_array(function, a)
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        raise LinAlgError(f"{function}: needs {'square ' * square}matrices, got shape {x.shape}")
    return x


def _adjoint(x: Array) -> Array:
    return xp.conj(x.mT) if x.dtype.kind == "c" else x.mT


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangular L with `a = L @ L.conj().mT`, or with `upper` its adjoint."""
    return row_major(xp.linalg.cholesky(_matrices("cholesky", a), upper=upper))


@composite
def det(a: ArrayLike) -> Array:
    """The determinant."""
    return xp.linalg.det(_matrices("det", a))


@composite
def slogdet(a: ArrayLike) -> Any:
    """The determinant's sign, and the logarithm of its magnitude."""
    return xp.linalg.slogdet(_matrices("slogdet", a))


def inv(a: ArrayLike) -> Array:
    """The inverse. Raises `LinAlgError` if `a` is singular."""
    return xp.linalg.inv(_matrices("inv", a))


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The x with `a @ x = b`, for one vector or for matrices `b`.

    >>> solve([[2, 0], [0, 4]], [2, 2]).tolist()
    [1.0, 0.5]
    """
    a, b = as_arrays("solve", a, b)
    return xp.linalg.solve(_matrices("solve", a), b)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> Any:
    """The least-squares x for `a @ x = b`, the residuals, the rank and the singular values."""
    a, b = as_arrays("lstsq", a, b)
    fit, residuals, rank, values = xp.linalg.lstsq(_matrices("lstsq", a, square=False), b, rcond)
    return fit, residuals, xp.astype(rank, xp.int32), values


@composite
def matrix_power(a: ArrayLike, n: int) -> Array:
    """A square matrix to an integer power. As in NumPy, the first power is `a` itself."""
    x = _matrices("matrix_power", a)
    return x if as_int("matrix_power", "n", n) == 1 else xp.linalg.matrix_power(x, n)


@composite
def qr(a: ArrayLike, mode: Any = "reduced") -> Any:
    """The factors Q and R, "reduced" or "complete", or with mode "r" only R."""
    if mode == "raw":
        raise NotImplementedError("qr: mode='raw' is not supported; use 'reduced' or 'complete'")
    check_choice("qr", "mode", mode, ("reduced", "complete", "r"))
    factors = xp.linalg.qr(
        _matrices("qr", a, square=False), mode="reduced" if mode == "r" else mode
    )
    return factors.R if mode == "r" else factors


def _lower(function: str, a: ArrayLike, triangle: str) -> Array:
    check_choice(function, "UPLO", triangle, ("L", "U", "l", "u"))
    x = _matrices(function, a)
    return _adjoint(x) if triangle in "Uu" else x


def eigh(a: ArrayLike, UPLO: str = "L") -> Any:
    """Ascending eigenvalues and the eigenvectors of Hermitian matrices, from one triangle."""
    return xp.linalg.eigh(_lower("eigh", a, UPLO))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """The eigenvalues that `eigh` gives."""
    return xp.linalg.eigvalsh(_lower("eigvalsh", a, UPLO))


_ALWAYS_COMPLEX = np.lib.NumpyVersion(np.__version__) >= "2.5.0.dev0"


def _are_given_as_real(x: Array, values: Array) -> bool:
    return not _ALWAYS_COMPLEX and x.dtype.kind != "c" and not xp.any(values.imag)


def eig(a: ArrayLike) -> Any:
    """Eigenvalues and eigenvectors, in the dtype that the installed NumPy would give.

    From NumPy 2.5 on they are complex. Before, they are real if `a` and all the eigenvalues are.
    """
    x = _matrices("eig", a)
    found = xp.linalg.eig(x)
    return type(found)(*(z.real for z in found)) if _are_given_as_real(x, found[0]) else found


def eigvals(a: ArrayLike) -> Array:
    """The eigenvalues that `eig` gives."""
    x = _matrices("eigvals", a)
    values = xp.linalg.eigvals(x)
    return values.real if _are_given_as_real(x, values) else values


def _whole(x: Array, hermitian: bool) -> Array:
    """`x`, or the Hermitian matrix that has its lower triangle."""
    if not hermitian:
        return x
    below = xp.tril(x, k=-1)
    return below + _adjoint(below) + xp.triu(xp.tril(x.real))


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The factors U, S and Vh, or without `compute_uv` only the singular values."""
    x = _whole(_matrices("svd", a, square=hermitian), hermitian)
    if not compute_uv:
        return xp.linalg.svdvals(x)
    factors = xp.linalg.svd(x, full_matrices=full_matrices)
    return factors._replace(Vh=row_major(factors.Vh))


def pinv(
    a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = ...
) -> Array:
    """The pseudo-inverse, from the singular values above `rcond` or `rtol` times the largest."""
    if rcond is not None and rtol is not ...:
        raise ValueError("pinv: takes rcond or rtol, not both")
    x = _whole(_matrices("pinv", a, square=hermitian), hermitian)
    cutoff = rtol if rtol is not ... else 1e-15 if rcond is None else rcond
    plain = cutoff is None or isinstance(cutoff, float)
    return xp.linalg.pinv(x, rtol=cutoff if plain else as_array("pinv", cutoff, x.device))


def matrix_rank(
    A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> Array:
    """How many singular values exceed `tol`, or `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: takes tol or rtol, not both")
    x = as_array("matrix_rank", A)
    if x.ndim < 2:
        return xp.astype(xp.any(x), xp.int64)
    x = _whole(x, hermitian)
    if tol is not None:
        return xp.sum(
            xp.linalg.svdvals(x) > as_array("matrix_rank", tol, x.device)[..., None], axis=-1
        )
    return xp.linalg.matrix_rank(
        x, rtol=rtol if rtol is None else as_array("matrix_rank", rtol, x.device)
    )


@composite
def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """The norm of vectors along one axis or of matrices along two; by default, of all the elements.

    >>> norm([3, 4]).item()
    5.0
    """
    x = floating(as_array("norm", x))
    if axis is None and ord is None:
        return xp.linalg.vector_norm(x, keepdims=keepdims)
    axes = as_axes("norm", axis, x.ndim)
    if len(axes) == 1:
        if isinstance(ord, str):
            raise ValueError(f"norm: vectors have no norm {ord!r}")
        return xp.linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"norm: needs one axis or two, got {len(axes)}")
    order: Any = "fro" if ord in (None, "f") else ord
    result = xp.linalg.matrix_norm(xp.moveaxis(x, axes, (-2, -1)), ord=order)
    return xp.expand_dims(result, axes) if keepdims else result


def cond(x: ArrayLike, p: Any = None) -> Array:
    """The condition number in the norm `p`, by default 2. It is infinite for a singular matrix."""
    x = floating(_matrices("cond", x, square=p not in (None, 2, -2)))
    if not x.shape[-1] * x.shape[-2]:
        raise LinAlgError("cond: an empty matrix has no condition number")
    if p in (None, 2, -2):
        values = xp.linalg.svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:  # `inv` would raise for the whole stack
        singular = xp.linalg.slogdet(x).sign == 0
        unit = xp.eye(x.shape[-1], dtype=x.dtype, device=x.device)
        inverse = xp.linalg.inv(xp.where(singular[..., None, None], unit, x))
        ratio = xp.where(singular, math.inf, norm(x, p, (-2, -1)) * norm(inverse, p, (-2, -1)))
    return xp.where(xp.isnan(ratio) & ~xp.any(xp.isnan(x), axis=(-2, -1)), math.inf, ratio)


@composite
def multi_dot(arrays: Any, *, out: Array | None = None) -> Array:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
    chain = as_arrays("multi_dot", *arrays)
    if len(chain) < 2:
        raise ValueError("multi_dot: needs at least two arrays")
    if len(chain) == 2:
        return store("multi_dot", xp.dot(*chain), out)
    if any(x.ndim != 2 for x in chain[1:-1]) or {chain[0].ndim, chain[-1].ndim} - {1, 2}:
        raise LinAlgError("multi_dot: needs matrices, and vectors only at the ends")
    sizes = [
        math.prod(chain[0].shape[:-1]),
        *(x.shape[0] for x in chain[1:]),
        math.prod(chain[-1].shape[1:]),
    ]

    @functools.cache
    def best(i: int, j: int) -> tuple[int, int]:
        """The least cost of the product of `chain[i:j]`, and where to split it."""
        splits = range(i + 1, j)
        costs = (
            (best(i, k)[0] + best(k, j)[0] + sizes[i] * sizes[k] * sizes[j], k) for k in splits
        )
        return min(costs, default=(0, i))

    return store("multi_dot", _product(chain, best, 0, len(chain)), out)


def _product(
    chain: Sequence[Array], best: Callable[[int, int], tuple[int, int]], i: int, j: int
) -> Array:
    if j - i == 1:
        return chain[i]
    _, split = best(i, j)
    return _product(chain, best, i, split) @ _product(chain, best, split, j)


def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """The inverse under `tensordot` over `ind` axes."""
    x = as_array("tensorinv", a)
    if ind <= 0:
        raise ValueError(f"tensorinv: ind must be positive, got {ind}")
    rows, columns = x.shape[:ind], x.shape[ind:]
    return xp.reshape(inv(xp.reshape(x, (math.prod(rows), math.prod(columns)))), columns + rows)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Axes = None) -> Array:
    """The x with `tensordot(a, x, x.ndim) = b`, after `axes` of `a` are moved to the end."""
    x, y = as_arrays("tensorsolve", a, b)
    if axes is not None:
        moved = as_ints("tensorsolve", "axes", axes)
        x = xp.moveaxis(x, moved, tuple(range(-len(moved), 0)))
    shape = x.shape[y.ndim :]
    if x.size != math.prod(shape) ** 2:
        raise LinAlgError(f"tensorsolve: shapes {x.shape} and {y.shape} give no square system")
    return xp.reshape(solve(xp.reshape(x, (math.prod(shape),) * 2), flat(y)), shape)
