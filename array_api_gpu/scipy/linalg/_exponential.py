"""The matrix exponential, by scaling and squaring a Padé approximant (Higham, 2005)."""

from __future__ import annotations

import math

import array_api_gpu as xp

from ..._api.array_object import Array
from ..._core.primitives import Solve
from ...numpy._operands import ArrayLike
from ._operands import floating, square

_DEGREE = 13
_TERMS = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]
# Up to this size of its argument, the approximant is exact to the rounding of float64.
_REACH = 4.25


def expm(A: ArrayLike) -> Array:
    """The exponential of each square matrix. One that is not finite gives NaN.

    >>> quarter_turn = expm([[0, -math.pi / 2], [math.pi / 2, 0]])
    >>> xp.astype(xp.round(quarter_turn), xp.int64).tolist()
    [[0, -1], [1, 0]]
    """
    (given,) = floating("expm", A, check_finite=False)
    a = Array(given.reshape((1, 1)) if given.shape in ((), (1,)) else square("expm", given))
    if a.shape[-1] == 1 or not a.size:
        return xp.exp(a)
    finite = xp.all(xp.isfinite(a), axis=(-2, -1), keepdims=True)
    a = xp.where(finite, a, 0)
    halvings = _halvings(a)
    # In two steps, since the whole power of two might underflow.
    for part in (halvings // 2, halvings - halvings // 2):
        a = a * 0.5 ** xp.astype(part, xp.finfo(a.dtype).dtype)
    result = _pade(a)
    for done in range(int(a._tensor.backend.peek(xp.max(halvings)._tensor))):
        squared = result @ result
        result = squared if halvings.size == 1 else xp.where(halvings > done, squared, result)
    return xp.where(finite, result, math.nan)


def _halvings(a: Array) -> Array:
    """How often to halve each matrix to bring it within reach.

    The norms of the fourth and sixth powers of |a| bound the error, and may be far less than the
    norm of `a` suggests (Al-Mohy and Higham, 2009). Each takes only products with a vector.
    """
    sizes = xp.astype(xp.abs(a), xp.float64)
    largest = xp.max(sizes, axis=(-2, -1), keepdims=True)
    sizes = sizes / xp.where(largest > 0, largest, 1)
    sums, roots = xp.sum(sizes, axis=-2, keepdims=True), []
    for power in range(2, 7):
        sums = sums @ sizes
        if power in (4, 6):
            # The floor stands in for whatever underflowed.
            norm = xp.maximum(xp.max(sums, axis=-1, keepdims=True), 2.0**-1000)
            roots.append(xp.log2(norm) / power)
    excess = xp.maximum(*roots) + xp.log2(largest / _REACH)
    return xp.astype(xp.ceil(xp.clip(excess, 0, 1100)), xp.int64)


def _pade(a: Array) -> Array:
    second = a @ a
    fourth = second @ second
    sixth = fourth @ second
    identity = xp.eye(a.shape[-1], dtype=a.dtype, device=a.device)

    def polynomial(c: list[float]) -> Array:
        high = c[6] * sixth + c[5] * fourth + c[4] * second
        return sixth @ high + (c[3] * sixth + c[2] * fourth + c[1] * second + c[0] * identity)

    even, odd = polynomial(_TERMS[::2]), a @ polynomial(_TERMS[1::2])
    quotient, _ = Solve()((even - odd)._tensor, (even + odd)._tensor)
    return Array(quotient)
