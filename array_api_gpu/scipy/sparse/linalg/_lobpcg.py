"""Extreme eigenvalues by the locally optimal block preconditioned conjugate gradient method."""

from __future__ import annotations

from typing import Any

import numpy as np

import array_api_gpu as xp

from ...._api.arguments import array_of
from ...._api.array_object import Array
from ...._api.composite import warn
from ...._api.lending import uploading
from ._eigen import needing_values
from ._iteration import as_count, as_square, as_tolerance, peek, working_dtype
from ._operator import Product, dtype_of


@needing_values
@uploading
def lobpcg(
    A: Any,
    X: Array,
    B: Any = None,
    M: Any = None,
    Y: Array | None = None,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
    verbosityLevel: int = 0,
    retLambdaHistory: bool = False,
    retResidualNormsHistory: bool = False,
    restartControl: int = 20,
) -> tuple[Any, ...]:
    """The largest or smallest eigenvalues of `A @ x = w * B @ x`, from that end, and their vectors.

    `A` is Hermitian, and `B` positive definite. The columns of `X` are the first guesses, `M` is a
    preconditioner, and the vectors stay `B`-orthogonal to the columns of `Y`. It warns if a
    residual is above `tol` after `maxiter` steps (20). Each step forms its products anew, so
    `restartControl` has nothing to do.
    """
    name = "lobpcg"
    if verbosityLevel:
        raise NotImplementedError("lobpcg: verbosityLevel is not built; ask for the histories")
    A = as_square(name, "A", A)
    n = A.shape[0]
    weigh: Product = (lambda x: x) if B is None else as_square(name, "B", B, n).matmat
    precondition: Product = (lambda x: x) if M is None else as_square(name, "M", M, n).matmat
    X = _as_block("X", X, n, A.device)
    dtype = working_dtype(dtype_of(A, X.device), X.dtype)
    X, k = xp.astype(X, dtype), X.shape[1]
    tol = as_tolerance(name, "tol", tol or n * float(np.finfo(dtype).eps) ** 0.5)
    steps = as_count(name, "maxiter", maxiter, 20)

    fixed = X[:, :0]
    if Y is not None:
        fixed = _extension(fixed, xp.astype(_as_block("Y", Y, n, X.device), dtype), weigh)
    basis = _extension(fixed, X, weigh)
    if basis.shape[1] < k:
        raise ValueError("lobpcg: the columns of X and Y must be finite and linearly independent")
    value_history, norm_history = [], []
    for step in range(steps + 1):
        image = A.matmat(basis)
        values, mix = xp.linalg.eigh(_adjoint(basis) @ image)
        values, mix = (
            (values[::-1][:k], mix[:, ::-1][:, :k]) if largest else (values[:k], mix[:, :k])
        )
        X = basis @ mix
        residuals = image @ mix - weigh(X) * values
        if fixed.size:
            residuals = residuals - weigh(fixed) @ (_adjoint(fixed) @ residuals)
        norms = xp.linalg.vector_norm(residuals, axis=0)
        value_history.append(values)
        norm_history.append(norms)
        worst = peek(xp.max(norms))
        if not worst > tol or step == steps:
            break
        # The part of the last step that left the old vectors is the conjugate direction.
        directions = xp.concat([precondition(residuals), basis[:, k:] @ mix[k:]], axis=1)
        basis = xp.concat([X, _extension(xp.concat([fixed, X], axis=1), directions, weigh)], axis=1)
    if not worst <= tol:
        warn(f"lobpcg: after {step} steps a residual is {worst:.3g}, above the tolerance {tol:.3g}")
    histories = [value_history] * retLambdaHistory + [norm_history] * retResidualNormsHistory
    return xp.asarray(values, copy=True), X, *histories


def _as_block(name: str, value: Any, n: int, device: Any) -> Array:
    block = array_of("lobpcg", value, device)
    if block.ndim != 2 or block.shape[0] != n or not block.shape[1]:
        raise ValueError(f"lobpcg: {name} must have {n} rows and a column, got shape {block.shape}")
    return block


def _adjoint(x: Array) -> Array:
    return xp.conj(x).T


def _extension(known: Array, block: Array, weigh: Product) -> Array:
    """Orthonormal columns for what `block` adds to the orthonormal `known`. Directions that are
    mere rounding are dropped, and the second pass restores the digits that the first lost."""
    eps = float(np.finfo(block.dtype).eps)
    sizes = xp.max(abs(block), axis=0)
    block = block / xp.where(sizes > 0, sizes, 1)
    for least in (16 * eps, 0.25):
        if not block.size:
            break
        weighed = weigh(block)
        lengths = xp.sqrt(abs(xp.vecdot(block, weighed, axis=0)))
        block = (block - known @ (_adjoint(known) @ weighed)) / xp.where(lengths > 0, lengths, 1)
        squares, turn = xp.linalg.eigh(_adjoint(block) @ weigh(block))
        dropped = block.shape[1] - int(peek(xp.count_nonzero(squares > least)))
        block = block @ (turn[:, dropped:] / xp.sqrt(squares[dropped:]))
    return block
