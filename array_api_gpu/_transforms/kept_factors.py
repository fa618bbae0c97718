"""A solve that keeps its LU factors, so that the backward pass need not factor the matrix again."""

from __future__ import annotations

from typing import Any

from .._core.compound import Compound
from .._core.lu import Lu, RowOrder, rows_at, rows_to, substituted
from .._core.tensor import Tensor
from .algebra import adjoint, equal, product
from .rules import RESULT, Call, constant, rule

# A smaller matrix is factored again in fewer launches than it takes to use its factors.
_LEAST_SIZE = 64


class Factor(Compound):
    """(a) -> (its LU factors, the order of its rows in them, flags for singular matrices)."""

    def compute(self, *operands: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (a,) = operands
        factors, swaps = Lu()(a)
        failed = a.backend.reduce("max", equal(factors.diagonal(), 0), (a.ndim - 2,))
        return factors, RowOrder(a.shape[-1])(swaps), failed


class SolveFactored(Compound):
    """(a, b, factors, order) -> x with a @ x = b, or with the `adjoint` of `a` in its place."""

    adjoint: bool

    def compute(self, *operands: Tensor) -> Tensor:
        _, b, factors, order = operands
        if not self.adjoint:
            half = substituted(factors, rows_at(b, order), lower=True, unit=True)
            return substituted(factors, half, lower=False)
        factors = adjoint(factors)
        half = substituted(factors, b, lower=True)
        return rows_to(substituted(factors, half, lower=False, unit=True), order)


def with_kept_factors(_: Any, a: Tensor, b: Tensor | None = None) -> tuple[Tensor, Tensor] | None:
    """What `Solve` gives, or None where it is the faster: NumPy does not hand out its factors."""
    if b is None or not b.size or a.shape[-1] < _LEAST_SIZE or a.backend.on_host:
        return None
    factors, order, failed = Factor()(a)
    return SolveFactored(False)(a, b, factors, order), failed


constant("the rule of the solve that uses the factors covers their matrix", Factor)


@rule(SolveFactored, needs={0: [0, 2, 3, RESULT], 1: [0, 2, 3]})
def _solve_factored(call: Call, g: Tensor, a: Tensor, b: Tensor, *factors: Tensor) -> Any:
    flipped = call.primitive.adjoint
    back = SolveFactored(not flipped)(a, g, *factors)
    if not call.wants(0):
        return None, back
    left, right = (call.result, back) if flipped else (back, call.result)
    return product(-left, adjoint(right)), back
