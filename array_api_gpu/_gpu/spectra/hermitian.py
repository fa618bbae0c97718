"""The Hermitian eigenproblem: reduction to a tridiagonal matrix, then divide and conquer."""

from __future__ import annotations

from ..._core.primitives import Spectrum
from ..._core.tensor import Tensor
from ..factorisations import apply_reflectors
from ..launch import planned
from .divide_and_conquer import divide_and_conquer
from .reduction import tridiagonalise
from .small import solve_small
from .stacks import in_pieces, normalise


@planned
def eigh(a: Tensor, *, vectors: bool) -> Spectrum:
    def solve(a: Tensor) -> Spectrum:
        return solve_small(a, hermitian=True, vectors=vectors) or _solve_large(a, vectors)

    return in_pieces(a, a.shape[-1] ** 2, solve)


def _solve_large(a: Tensor, vectors: bool) -> Spectrum:
    scaled = normalise(a, hermitian=True)
    band, reflectors = tridiagonalise(scaled.matrices)
    values, q = divide_and_conquer(band, scaled.failed, singular=False)
    values = scaled.restore(values)
    if not vectors:
        return Spectrum(scaled.failed, values, ())
    q = q[:, 0].astype(a.dtype)
    apply_reflectors(*reflectors, q[:, 1:])
    return Spectrum(scaled.failed, values, (q,))
