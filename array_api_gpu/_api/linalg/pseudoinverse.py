"""The pseudo-inverse and least squares, from a singular value decomposition.

Both are smooth where singular values repeat or vanish, and the singular vectors are not. So each is
differentiated as a whole, for a rank that stays the same.
"""

from __future__ import annotations

from typing import Any

from ..._core.compound import Compound
from ..._core.layout import broadcast_shapes
from ..._core.primitives import MATMUL
from ..._core.tensor import Tensor, where
from ..._transforms.batching import batching_rule
from ..._transforms.batching_rules import on_stacks
from ..._transforms.rules import ALL, RESULT, Call, rule


def product(a: Tensor, b: Tensor) -> Tensor:
    stack = broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2])
    a, b = (x.broadcast_to((*stack, *x.shape[-2:])) for x in (a, b))
    if not a.size or not b.size:
        return a.backend.full((*a.shape[:-1], b.shape[-1]), 0, a.dtype)
    return MATMUL(a, b)


def _adjoint(a: Tensor) -> Tensor:
    return a.conj().mT


def _divide_rows(x: Tensor, values: Tensor, kept: Tensor) -> Tensor:
    return where(kept[..., None], x / where(kept, values, 1)[..., None], 0)


class Pseudoinverse(Compound):
    """(a, U, S, Vh, kept) -> the inverse of `a` on the singular vectors that are kept."""

    def compute(self, *operands: Tensor) -> Tensor:
        _, u, values, vh, kept = operands
        return product(_adjoint(_divide_rows(vh, values, kept)), _adjoint(u))


class LeastSquares(Compound):
    """(a, U, S, Vh, kept, b) -> that inverse times `b`."""

    def compute(self, *operands: Tensor) -> Tensor:
        _, u, values, vh, kept, b = operands
        return product(_adjoint(vh), _divide_rows(product(_adjoint(u), b), values, kept))


batching_rule(Pseudoinverse, LeastSquares)(on_stacks)


@rule(Pseudoinverse, needs=[0, RESULT])
def _pseudoinverse(call: Call, g: Tensor, a: Tensor, *_: Tensor) -> Tensor:
    # Every intermediate product is square on the short side.
    tall = a.shape[-2] > a.shape[-1]
    a, p, g = (x.mT if tall else x for x in (a, call.result, g))
    ph, gh = _adjoint(p), _adjoint(g)
    left = product(product(gh, p), ph)
    right = product(product(ph, p), gh)
    result = (
        (left - product(product(a, p), left))
        + (right - product(product(right, p), a))
        - product(product(ph, g), ph)
    )
    return result.mT if tall else result


@rule(LeastSquares, needs=[*ALL, RESULT])
def _least_squares(call: Call, g: Tensor, *operands: Tensor) -> Any:
    a, b, x = operands[0], operands[-1], call.result
    p = Pseudoinverse()(*operands[:-1])
    g_b = product(_adjoint(p), g)
    g_a = call.wants(0) and (
        product(b - product(a, x), _adjoint(product(p, g_b)))
        + product(product(_adjoint(p), x), _adjoint(g - product(_adjoint(a), g_b)))
        - product(g_b, _adjoint(x))
    )
    return g_a, None, None, None, None, g_b
