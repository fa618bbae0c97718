"""The SVD: QR down to a square, reduction to a bidiagonal matrix, then divide and conquer."""

from __future__ import annotations

from ..._core.primitives import Spectrum
from ..._core.tensor import Tensor
from ..contraction import matmul
from ..factorisations import apply_reflectors, qr, tall_qr
from ..launch import planned
from .divide_and_conquer import divide_and_conquer
from .reduction import bidiagonalise
from .small import solve_small
from .stacks import in_pieces, normalise


@planned
def svd(a: Tensor, *, vectors: bool, full: bool = False) -> Spectrum:
    m, n = a.shape[-2:]
    if m < n:
        failed, values, sides = svd(a.mT, vectors=vectors, full=full)
        return Spectrum(failed, values, tuple(side.mT for side in reversed(sides)))
    elements = max(m * (m if full and vectors else n), 2 * n * n)
    return in_pieces(a, elements, lambda piece: _solve(piece, vectors, full))


def _solve(a: Tensor, vectors: bool, full: bool) -> Spectrum:
    _, m, n = a.shape
    if m == n and (spectrum := solve_small(a, hermitian=False, vectors=vectors)):
        return spectrum
    scaled = normalise(a)
    if m == n:
        failed, values, sides = _solve_large(scaled.matrices, scaled.failed, vectors)
    else:
        failed, values, sides = _solve_tall(scaled.matrices, scaled.failed, vectors, full)
    return Spectrum(failed, scaled.restore(values), sides)


def _solve_tall(a: Tensor, failed: Tensor, vectors: bool, full: bool) -> Spectrum:
    n = a.shape[-1]

    def solve_square(r: Tensor) -> Spectrum:
        if small := solve_small(r, hermitian=False, vectors=vectors):
            return small._replace(failed=small.failed | failed)
        return _solve_large(r.contiguous(), failed, vectors)

    if not vectors:
        return solve_square(qr(a, "r")[1])
    if full:
        u, r = qr(a, "complete")
        assert u is not None
        spectrum = solve_square(r[:, :n])
        u[..., :n] = matmul(u[..., :n], spectrum.vectors[0])
    else:
        r, apply_q = tall_qr(a)
        spectrum = solve_square(r)
        u = apply_q(spectrum.vectors[0])
    return spectrum._replace(vectors=(u, spectrum.vectors[1]))


def _solve_large(a: Tensor, failed: Tensor, vectors: bool) -> Spectrum:
    """Overwrites `a`, which is square, row-major and scaled."""
    band, reflectors = bidiagonalise(a)
    values, q = divide_and_conquer(band, failed, singular=True)
    if not vectors:
        return Spectrum(failed, values, ())
    v, u = q[:, 0].copy(a.dtype), q[:, 1].copy(a.dtype)
    left, right = reflectors()
    apply_reflectors(*left, u)
    apply_reflectors(*right, v[:, 1:])
    return Spectrum(failed, values, (u, v.mT))
