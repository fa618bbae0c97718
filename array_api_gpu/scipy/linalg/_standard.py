"""What the standard's `linalg` has, with SciPy's signatures and defaults."""

from __future__ import annotations

from typing import Any

import array_api_gpu as xp

from ... import numpy as onp
from ..._api.arguments import as_float
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._api.linalg.checks import matrices_of, raise_if_failed
from ..._core.dtypes import default_real, promote
from ..._core.primitives import Cholesky
from ..._core.tensor import Tensor
from ...numpy._operands import ArrayLike
from ._operands import floating, square
from ._solvers import cho_solve, solve_triangular
from ._spectra import eigh

_STRUCTURES: dict[str | None, str] = {
    None: "gen",
    "general": "gen",
    "symmetric": "sym",
    "hermitian": "her",
    "positive definite": "pos",
    **{name: name for name in ("gen", "sym", "her", "pos", "diagonal", "tridiagonal", "banded")},
    **{name: name for name in ("upper triangular", "lower triangular")},
}


def _matrices(function: str, a: ArrayLike, check_finite: bool) -> Array:
    (x,) = floating(function, a, check_finite=check_finite)
    return Array(matrices_of(function, Array(x)))


def _at_least_matrix(a: Tensor) -> Tensor:
    return a[(None,) * max(2 - a.ndim, 0)]


@composite
def solve(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    """The x with `a @ x = b`, or with `a.mT @ x = b` if `transposed`.

    `assume_a` names a structure, and only its entries are read: for "sym", "her" and "pos", the
    upper or the `lower` triangle. Raises `LinAlgError` if `a` is singular.

    >>> solve([[2.0, 0.0], [1.0, 4.0]], [2.0, 9.0]).tolist()
    [1.0, 2.0]
    """
    a, b = floating("solve", a, b, check_finite=check_finite)
    a, b = square("solve", _at_least_matrix(a)), b if b.ndim else b[None]
    size = a.shape[-1]
    if size == 1 and b.ndim == 1 and b.size != 1:  # SciPy divides such a vector by the number
        return _solved("solve", a, b[None], assume_a, lower, transposed)[..., 0, :]
    if b.shape[-min(b.ndim, 2)] != size:
        raise ValueError(
            f"solve: a has shape {a.shape}, so b needs shape ({size},) or (..., {size}, k), "
            f"got {b.shape}"
        )
    return _solved("solve", a, b, assume_a, lower, transposed)


@composite
def inv(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Array:
    """The inverse of each matrix. `assume_a` and `lower` are as in `solve`."""
    a = square("inv", *floating("inv", a, check_finite=check_finite))
    return _solved("inv", a, None, assume_a, lower, False)


def _solved(
    function: str, a: Tensor, b: Tensor | None, assume_a: Any, lower: bool, transposed: bool
) -> Array:
    if not isinstance(assume_a, str | None) or assume_a not in _STRUCTURES:
        raise ValueError(f"{function}: assume_a={assume_a!r} is not a recognized matrix structure")
    structure, matrix = _STRUCTURES[assume_a], Array(a.mT if transposed else a)
    is_triangular = structure.endswith("triangular")
    lower = (structure[0] == "l" if is_triangular else bool(lower)) != bool(transposed)
    if is_triangular or structure == "pos":
        right = xp.eye(a.shape[-1], dtype=a.dtype, device=matrix.device) if b is None else Array(b)
        if is_triangular:
            return solve_triangular(matrix, right, lower=lower, check_finite=False)
        factor = _factor(function, matrix._tensor, lower)
        return cho_solve((factor, lower), right, check_finite=False)
    if structure in ("sym", "her"):
        side = xp.tril(matrix, k=-1) if lower else xp.triu(matrix, k=1)
        if structure == "sym":
            matrix = side + side.mT + _band(matrix, 0)
        else:
            matrix = side + xp.conj(side.mT) + _band(xp.real(matrix), 0)
    elif structure.endswith("diagonal"):
        matrix = _band(matrix, int(structure == "tridiagonal"))
    return xp.linalg.inv(matrix) if b is None else xp.linalg.solve(matrix, Array(b))


def _band(a: Array, reach: int) -> Array:
    return xp.triu(xp.tril(a, k=reach), k=-reach)


def _factor(function: str, a: Tensor, lower: bool) -> Array:
    factor, failed = Cholesky()(a if lower else a.mT)
    raise_if_failed(function, failed, "is not positive definite")
    return Array(factor if lower else factor.mT)


@composite
def cholesky(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Array:
    """The upper triangular U with `a = conj(U.mT) @ U`, or with `lower` its conjugate transpose.

    Only that triangle of `a` is read. Raises `LinAlgError` unless `a` is positive definite.

    >>> cholesky([[4.0, 2.0], [2.0, 10.0]]).tolist()
    [[2.0, 1.0], [0.0, 3.0]]
    """
    (a,) = floating("cholesky", a, check_finite=check_finite)
    return _factor("cholesky", square("cholesky", _at_least_matrix(a)), lower)


@composite
def det(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The determinant of each matrix. As in SciPy, single precision is widened, for its range."""
    x = _matrices("det", a, check_finite)
    return xp.linalg.det(xp.astype(x, promote(x.dtype, default_real()), copy=False))


def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """`(U, s, Vh)` with `a = U @ diag(s) @ Vh`, or only `s`. Both drivers give the same."""
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f'svd: lapack_driver must be "gesdd" or "gesvd", got {lapack_driver!r}')
    x = _matrices("svd", a, check_finite)
    return xp.linalg.svd(x, full_matrices=full_matrices) if compute_uv else xp.linalg.svdvals(x)


def svdvals(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The singular values of each matrix, in descending order."""
    return xp.linalg.svdvals(_matrices("svdvals", a, check_finite))


@composite
def qr(
    a: ArrayLike,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Array, ...]:
    """`(Q, R)` with `a = Q @ R`. Q is square unless `mode` is "economic", and "r" gives `(R,)`."""
    if pivoting or mode == "raw":
        raise NotImplementedError(f"qr: {'pivoting' if pivoting else 'mode raw'} is not supported")
    if mode not in ("full", "qr", "r", "economic"):
        raise ValueError(f'qr: mode must be "full", "r" or "economic", got {mode!r}')
    x = _matrices("qr", a, check_finite)
    q, r = xp.linalg.qr(x, mode="complete" if mode in ("full", "qr") else "reduced")
    if mode == "r":
        return (xp.concat([r, xp.zeros_like(x[..., r.shape[-2] :, :])], axis=-2),)
    return q, r


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Array, Array, Array, Array | None]:
    """`(x, residues, rank, s)`, where x is the shortest that minimises the norm of `a @ x - b`.

    `cond` is the `rcond` of `xp.linalg.lstsq`. The residues are empty unless `a` is tall, and as in
    SciPy 1.18 they are NaN if its columns are dependent. Every driver uses the singular values,
    which "gelsy" omits.
    """
    if lapack_driver not in (None, "gelsd", "gelss", "gelsy"):
        raise ValueError(f"lstsq: there is no lapack_driver {lapack_driver!r}")
    a, b = floating("lstsq", a, b, check_finite=check_finite)
    x, residues, rank, values = xp.linalg.lstsq(Array(a), Array(b), cond)
    if lapack_driver == "gelsy":
        return x, residues[..., :0], rank, None
    rows, columns = a.shape[-2:]
    if rows <= columns:
        return x, residues, rank, values
    if not residues.shape[-1]:
        shape = *residues.shape[:-1], 1 if b.ndim == 1 else b.shape[-1]
        residues = xp.zeros(shape, dtype=residues.dtype, device=residues.device)
    residues = xp.where(rank[..., None] < columns, xp.nan, residues)
    return x, residues[..., 0] if b.ndim == 1 else residues, rank, values


def pinv(
    a: ArrayLike,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """The pseudo-inverse, from the singular values above `atol + rtol * largest`.

    By default `atol` is 0, and `rtol` is `max(m, n) * eps`.
    """
    x = _matrices("pinv", a, check_finite)
    absolute = 0.0 if atol is None else as_float("pinv", "atol", atol)
    relative: Any = None if rtol is None else as_float("pinv", "rtol", rtol)
    if absolute < 0 or (relative or 0) < 0:
        raise ValueError("pinv: atol and rtol must not be negative")
    if absolute and x.size:
        largest = xp.linalg.svdvals(xp.stop_gradient(x))[..., 0]
        default = max(x.shape[-2:]) * float(xp.finfo(x.dtype).eps)
        relative = (default if relative is None else relative) + absolute / largest
    inverse = xp.linalg.pinv(x, rtol=relative)
    return (inverse, xp.linalg.matrix_rank(x, rtol=relative)) if return_rank else inverse


@composite
def norm(
    a: ArrayLike,
    ord: Any = None,
    axis: Any = None,
    keepdims: bool = False,
    check_finite: bool = True,
) -> Array:
    """A norm of a vector or a matrix, or of those along one or two axes, as in NumPy.

    >>> float(norm([3.0, 4.0]))
    5.0
    """
    x = Array(*floating("norm", a, check_finite=check_finite))
    if x.ndim == 1 and x.size and ord in (None, 2) and axis is None:
        # As in SciPy, the squares of a vector's elements neither overflow nor underflow.
        largest = xp.max(xp.abs(xp.stop_gradient(x)))
        tiny = float(xp.finfo(x.dtype).smallest_normal)
        exponent = xp.floor(xp.log2(xp.clip(largest, tiny, 1 / tiny)))
        return xp.linalg.vector_norm(x * 2.0**-exponent, keepdims=keepdims) * 2.0**exponent
    result: Array = onp.linalg.norm(x, ord, axis, keepdims)
    return result


def eig(
    a: ArrayLike,
    b: ArrayLike = None,
    left: bool = False,
    right: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
) -> Any:
    """The eigenvalues, and if `right` the eigenvectors as columns. Both are always complex."""
    if left:
        raise NotImplementedError("eig: left is not supported")
    return _eig("eig", a, b, right, check_finite, homogeneous_eigvals)


def eigvals(
    a: ArrayLike,
    b: ArrayLike = None,
    overwrite_a: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
) -> Array:
    """The eigenvalues that `eig` gives, at less cost."""
    values: Array = _eig("eigvals", a, b, False, check_finite, homogeneous_eigvals)
    return values


def _eig(
    function: str, a: ArrayLike, b: ArrayLike, vectors: bool, check_finite: bool, homogeneous: bool
) -> Any:
    if b is not None:
        raise NotImplementedError(f"{function}: b is not supported; eigh takes a definite pair")
    x = _matrices(function, a, check_finite)
    values, right = xp.linalg.eig(x) if vectors else (xp.linalg.eigvals(x), None)
    if homogeneous:
        values = xp.stack([values, xp.ones_like(values)], axis=-2)
    return (values, right) if vectors else values


def eigvalsh(
    a: ArrayLike,
    b: ArrayLike = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Array:
    """The eigenvalues that `eigh` gives, at less cost."""
    values: Array = eigh(
        a,
        b,
        lower=lower,
        eigvals_only=True,
        type=type,
        check_finite=check_finite,
        subset_by_index=subset_by_index,
        subset_by_value=subset_by_value,
        driver=driver,
    )
    return values
