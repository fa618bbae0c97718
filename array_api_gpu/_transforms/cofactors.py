"""The derivatives of a determinant where the matrix has no inverse.

They come from a singular value decomposition, but do not differentiate it: its vectors have no
derivative at repeated values, while the cofactors are polynomials.
"""

from __future__ import annotations

from typing import Any

from .._core import primitives as p
from .._core.compound import Compound
from .._core.tensor import Tensor, where
from .algebra import adjoint, equal, product, products_of_others, total
from .rules import Call, missing, rule


def _decomposed(a: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The three factors, and the determinant of the two unitary ones."""
    _, s, (u, vh) = p.Svd(True)(a)
    return u, s, vh, (p.Det()(u) * p.Det()(vh))[..., None, None]


class Cofactors(Compound):
    """(a) -> the conjugates of the cofactors, which are the gradient of the determinant."""

    def compute(self, *operands: Any) -> Tensor:
        u, s, vh, phase = _decomposed(operands[0])
        return product(u * (phase.conj() * products_of_others(s)[..., None, :]), vh)


class CofactorsPullback(Compound):
    """(a, g) -> the cotangent of `a`, from that of its `Cofactors`."""

    def compute(self, *operands: Any) -> Tensor:
        a, g = operands
        u, s, vh, phase = _decomposed(a)
        index = a.backend.arange(a.shape[-1])
        diagonal = equal(index[:, None], index)
        # Element (i, j) is the product of the singular values other than those two.
        minors = where(diagonal, 0, products_of_others(where(diagonal, 1, s[..., None, :])))
        turned = product(vh, adjoint(g * phase), u)
        sums = total(minors * turned.diagonal()[..., None, :], (a.ndim - 1,))
        return product(u, where(diagonal, sums, -minors * turned), vh)


@rule(Cofactors, needs=[0])
def _cofactors(call: Call, g: Tensor, a: Tensor) -> Tensor:
    return CofactorsPullback()(a, g)


missing("the third derivative of a singular matrix's determinant is not built", CofactorsPullback)
