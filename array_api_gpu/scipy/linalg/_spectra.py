"""The Hermitian eigenproblem, of one matrix or of a definite pair."""

from __future__ import annotations

from typing import Any

import array_api_gpu as xp

from ..._api.arguments import as_float, as_int, as_ints
from ..._api.array_object import Array
from ..._api.linalg.checks import raise_if_failed
from ..._core.layout import broadcast_shapes
from ..._core.lu import substituted
from ..._core.primitives import MATMUL, Cholesky
from ..._core.tensor import Tensor
from ...numpy._operands import ArrayLike
from ._operands import floating, square


def eigh(
    a: ArrayLike,
    b: ArrayLike = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Any:
    """Ascending eigenvalues w of a Hermitian `a`, and its eigenvectors v as columns.

    With a positive definite `b`, `type` 1 solves a v = w b v, 2 solves a b v = w v, and 3 solves
    b a v = w v. Only the `lower` or the upper triangles are read.

    All eigenvalues are computed. `subset_by_index=(i, j)` then keeps the ith to the jth, and
    `subset_by_value=(low, high)` those in (low, high]. There is no choice of `driver`.
    """
    if driver is not None:
        raise NotImplementedError("eigh: driver is not supported; leave it as None")
    if as_int("eigh", "type", type) not in (1, 2, 3):
        raise ValueError(f"eigh: type must be 1, 2 or 3, got {type}")
    if subset_by_index is not None and subset_by_value is not None:
        raise ValueError("eigh: give subset_by_index or subset_by_value, not both")
    given = floating("eigh", *([a] if b is None else [a, b]), check_finite=check_finite)
    a, *others = (square("eigh", x) if lower else square("eigh", x).conj().mT for x in given)
    kept = slice(None) if subset_by_index is None else _by_index(subset_by_index, a.shape[-1])
    limits = None if subset_by_value is None else _limits(subset_by_value, given)
    if others:
        a, factor = _reduced(a, others[0], type)

    if eigvals_only:
        values = xp.linalg.eigvalsh(Array(a))
    else:
        values, vectors = xp.linalg.eigh(Array(a))
    if limits:
        kept = slice(*(int(xp.count_nonzero(values <= limit)) for limit in limits))
    if eigvals_only:
        return values[..., kept]
    v = vectors[..., kept]._tensor
    if others and v.size:
        v = MATMUL(factor, v) if type == 3 else substituted(factor.conj().mT, v, lower=False)
    return values[..., kept], Array(v)


def _reduced(a: Tensor, b: Tensor, kind: int) -> tuple[Tensor, Tensor]:
    """One matrix with the pair's eigenvalues, and the Cholesky factor of `b`."""
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"eigh: a has shape {a.shape}, but b has {b.shape}")
    shape = broadcast_shapes("eigh", a.shape, b.shape)
    factor, failed = Cholesky()(b)
    raise_if_failed("eigh", failed, "in b is not positive definite")
    below = xp.tril(Array(a), k=-1)
    whole = below + xp.conj(below.mT) + xp.triu(xp.tril(xp.real(Array(a))))
    a, factor = whole._tensor.broadcast_to(shape), factor.broadcast_to(shape)
    if kind == 1:
        half = substituted(factor, a, lower=True)
        return substituted(factor, half.conj().mT, lower=True), factor
    return MATMUL(factor.conj().mT, MATMUL(a, factor)), factor


def _by_index(subset: Any, size: int) -> slice:
    ends = as_ints("eigh", "subset_by_index", subset)
    if len(ends) != 2 or not 0 <= ends[0] <= ends[1] < size:
        raise ValueError(f"eigh: subset_by_index needs (i, j) with 0 <= i <= j < {size}")
    return slice(ends[0], ends[1] + 1)


def _limits(subset: Any, matrices: list[Tensor]) -> list[float]:
    if any(x.ndim > 2 for x in matrices):
        raise NotImplementedError("eigh: subset_by_value takes one matrix, not a stack")
    ends = subset if hasattr(subset, "__iter__") else ()
    limits = [as_float("eigh", "subset_by_value", end) for end in ends]
    if len(limits) != 2 or not limits[0] < limits[1]:
        raise ValueError("eigh: subset_by_value needs (low, high) with low < high")
    return limits
