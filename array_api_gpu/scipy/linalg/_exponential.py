"""The matrix exponential, by scaling and squaring Taylor's series.

A Padé approximant would need a solve, whose row exchanges mix fast rates into slow ones.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import array_api_gpu as xp

from ..._api.array_object import Array
from ...numpy._operands import ArrayLike
from .._values import is_compiling, peek_largest
from ._operands import floating, square

_DEGREE = 20
# Up to this size of its argument, the series is exact to the rounding of float64.
_REACH = 1.4
# A loop has a gradient only if its turns are counted beforehand. So a trace takes the squarings in
# runs of these lengths, and skips those that it does not need.
_RUNS = 4, 12, 48, 1036

_State = tuple[Array, Array, Array, Array]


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
    return xp.where(finite, _scaled_and_squared(xp.where(finite, a, 0)), math.nan)


def _scaled_and_squared(a: Array) -> Array:
    """A fast rate forces so many halvings that the exponential of a slow one rounds to 1.

    So the diagonal is held apart from the `rest`, as a column, and so is its `excess` over 1.
    """
    halvings, rates = _halvings(a), _diagonal(a)
    on_diagonal = xp.eye(a.shape[-1], dtype=xp.bool, device=a.device)
    below, above = (
        xp.any(x, axis=(-2, -1), keepdims=True) for x in (xp.tril(a, k=-1), xp.triu(a, k=1))
    )
    is_triangular = ~(below & above)

    def corrected(diagonal: Array, halvings: Array) -> Array:
        """A triangular matrix's is known (Al-Mohy and Higham, 2009). It keeps the computed
        derivative, which also counts the entries that are zero."""
        zero = xp.where(xp.isfinite(diagonal), diagonal - xp.stop_gradient(diagonal), 0)
        known = xp.exp(_halved(xp.stop_gradient(rates), halvings))
        return xp.where(is_triangular, known + zero, diagonal)

    def squared(state: _State) -> _State:
        rest, excess, diagonal, halvings = state
        active, halvings = halvings > 0, xp.maximum(halvings - 1, 0)
        product, sums = rest @ rest, diagonal + diagonal.mT
        # A rate that has overflowed does not spoil the entries that it is not coupled to.
        sums = xp.where((rest == 0) & ~xp.isfinite(sums), 0, sums)
        rest = xp.where(active & ~on_diagonal, product + rest * sums, rest)
        small = excess * (1 + diagonal) + _diagonal(product)
        large = diagonal * diagonal + _diagonal(product)
        near_one = xp.abs(small) < 0.5
        excess = xp.where(active, xp.where(near_one, small, large - 1), excess)
        new = corrected(xp.where(near_one, 1 + small, large), halvings)
        return rest, excess, xp.where(active, new, diagonal), halvings

    change = _series_less_identity(_halved(a, halvings))
    rest, excess = xp.where(on_diagonal, 0, change), _diagonal(change)
    start = rest, excess, corrected(1 + excess, halvings), halvings
    rest, _, diagonal, _ = _repeated(squared, start)
    return xp.where(on_diagonal, diagonal, rest)


def _repeated(step: Callable[[_State], _State], state: _State) -> _State:
    """Take steps until the counts that end the state are all zero."""
    if is_compiling():
        for turns in _RUNS:
            run = functools.partial(xp.fori_loop, 0, turns, lambda _, state: step(state))
            state = xp.cond(xp.any(state[-1] > 0), run, lambda state: state, state)
        return state
    for _ in range(peek_largest(state[-1]._tensor)):
        # Each turn then runs alone, and so reuses the kernels of the first.
        xp.evaluate(*state)
        state = step(state)
    return state


def _diagonal(a: Array) -> Array:
    return xp.linalg.diagonal(a)[..., None]


def _halved(a: Array, halvings: Array) -> Array:
    # In two steps, since the whole power of two might underflow.
    for part in (halvings // 2, halvings - halvings // 2):
        a = a * 0.5 ** xp.astype(part, xp.finfo(a.dtype).dtype)
    return a


def _halvings(a: Array) -> Array:
    """How often to halve each matrix to bring it within reach.

    The norms of the fourth and fifth powers of |a| bound the error, and may be far less than the
    norm of `a` suggests (Al-Mohy and Higham, 2009). Each takes only products with a vector.
    """
    sizes = xp.astype(xp.abs(a), xp.float64)
    largest = xp.max(sizes, axis=(-2, -1), keepdims=True)
    sizes = sizes / xp.where(largest > 0, largest, 1)
    sums, roots = xp.sum(sizes, axis=-2, keepdims=True), []
    for power in range(2, 6):
        sums = sums @ sizes
        if power in (4, 5):
            # The floor stands in for whatever underflowed.
            norm = xp.maximum(xp.max(sums, axis=-1, keepdims=True), 2.0**-1000)
            roots.append(xp.log2(norm) / power)
    excess = xp.maximum(*roots) + xp.log2(largest / _REACH)
    return xp.astype(xp.ceil(xp.clip(excess, 0, sum(_RUNS))), xp.int64)


def _series_less_identity(a: Array) -> Array:
    """By Horner's rule in the fourth power, after Paterson and Stockmeyer."""
    second = a @ a
    powers = a, second, second @ a, second @ second

    def block(start: int) -> Array:
        terms = [x * (1 / math.factorial(k)) for k, x in enumerate(powers, start + 1)]
        return terms[3] + terms[2] + terms[1] + terms[0]

    total = block(_DEGREE - 4)
    for start in range(_DEGREE - 8, -1, -4):
        total = powers[3] @ total + block(start)
    return total
