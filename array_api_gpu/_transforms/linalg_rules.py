"""The derivatives of factorisations, solvers and spectra."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core import primitives as p
from .._core.checks import raise_where
from .._core.dtypes import BOOL, real_of
from .._core.lu import Lu, RowOrder, rows_to, substituted
from .._core.smooth import UndefinedSlope
from .._core.tensor import Tensor, where
from .._core.triangular import SolveUpper
from . import loops
from .algebra import adjoint, equal, imag, plus, product, real
from .cofactors import Cofactors
from .kept_factors import with_kept_factors
from .rules import RESULT, Call, constant, rule
from .traced import Traced


def _depth(a: Tensor) -> Tensor:
    """How far each element of a square matrix lies below the diagonal."""
    index = a.backend.arange(a.shape[-1])
    return index[:, None] - index


def _with_diagonal(a: Tensor, diagonal: Tensor | None) -> Tensor:
    return where(equal(_depth(a), 0), 0 if diagonal is None else diagonal[..., None], a)


def _hermitian(a: Tensor) -> Tensor:
    """The Hermitian matrix that has the lower triangle of `a`."""
    depth = _depth(a)
    return where(depth > 0, a, where(depth < 0, adjoint(a), real(a)))


def _folded(g: Tensor) -> Tensor:
    """From the cotangent of a Hermitian matrix, that of the lower triangle which was read."""
    depth = _depth(g)
    return where(depth > 0, g + adjoint(g), where(depth < 0, 0, real(g)))


def _nan_where(failed: Tensor, g: Tensor) -> Tensor:
    """It is a product, so that the derivative is NaN in the forward direction too."""
    return g * where(failed, math.nan, g.backend.full((), 1, real_of(g.dtype)))


def _check_unique(function: str, freedom: str, excess: Tensor, scale: Tensor) -> None:
    """Raise if the cotangent has a part, `excess`, along a choice that the factorisation made."""
    size = abs(scale)
    size = size.backend.reduce("max", size, (size.ndim - 2, size.ndim - 1))[..., None, None]
    raise_where(
        abs(excess) > (size + 1) * (4 * math.sqrt(np.finfo(size.dtype).eps)),
        ValueError,
        f"{function}: the result being differentiated depends on {freedom}, which is "
        "arbitrary, so it has no gradient; use a quantity that does not, such as a projector",
    )


def _through_complement(function: str, q: Tensor, g: Tensor | None, k: int) -> Tensor | None:
    """The cotangent of the first `k` columns of a unitary matrix, which fix the others' span."""
    if g is None or q.shape[-1] == k:
        return g
    rest, g_rest = q[..., k:], g[..., k:]
    turn = product(adjoint(rest), g_rest)
    _check_unique(function, "the basis of the extra vectors", turn - adjoint(turn), g_rest)
    return g[..., :k] - product(rest, product(adjoint(g_rest), q[..., :k]))


# Factorisations and solvers


@rule(p.Cholesky, needs=[RESULT])
def _cholesky(call: Call, g: list[Any], a: Tensor) -> Tensor:
    upper = adjoint(call.result[0])
    half = SolveUpper()(upper, _hermitian(product(upper, g[0])))
    twice = SolveUpper()(upper, adjoint(half))
    depth = _depth(twice)
    return where(depth > 0, twice, where(depth < 0, 0, real(twice) * 0.5))


@rule(p.Solve, needs={0: [0, RESULT], 1: [0]}, instead=with_kept_factors)
def _solve(call: Call, g: list[Any], a: Tensor, b: Tensor | None = None) -> Any:
    if b is None:
        transposed = adjoint(call.result[0])
        return -product(transposed, g[0], transposed)
    back, _ = p.Solve()(adjoint(a), g[0])
    return call.wants(0) and product(-back, adjoint(call.result[0])), back


@rule(SolveUpper, needs={0: [0, RESULT], 1: [0]})
def _solve_upper(call: Call, g: Tensor, a: Tensor, b: Tensor) -> Any:
    # A lower triangle is an upper one with both axes reversed.
    back = SolveUpper()(adjoint(a)[..., ::-1, ::-1], g[..., ::-1, :])[..., ::-1, :]
    return call.wants(0) and where(_depth(a) > 0, 0, product(-back, adjoint(call.result))), back


@rule(Lu, needs=[RESULT])
def _lu(call: Call, g: list[Any], a: Tensor) -> Tensor:
    (factors, swaps), (m, n) = call.result, a.shape[-2:]
    k, below = min(m, n), a.backend.arange(m)[:, None] > a.backend.arange(n)
    lower, upper = where(below, factors, 0)[..., :k], where(below, 0, factors)[..., :k, :]
    g_lower, g_upper = where(below, g[0], 0)[..., :k], where(below, 0, g[0])[..., :k, :]
    # The leading square's cotangent is L^-H inner U^-H. The rest of a tall L, or of a wide U,
    # follows from that square by a triangular solve.
    of_lower = product(adjoint(lower[..., :k, :]), g_lower[..., :k, :]) + g_lower[..., :k, :]
    of_upper = product(g_upper[..., :k], adjoint(upper[..., :k]))
    if m > k:
        of_upper = of_upper - product(adjoint(lower[..., k:, :]), g_lower[..., k:, :])
    if n > k:
        of_lower = of_lower - product(g_upper[..., k:], adjoint(upper[..., k:]))
    inner, square = where(below[:k, :k], of_lower, of_upper), adjoint(factors[..., :k, :k])

    def over_lower(x: Tensor) -> Tensor:
        return substituted(square, x, lower=False, unit=True)

    def over_upper(x: Tensor) -> Tensor:
        return substituted(square.mT, x.mT, lower=False).mT

    result = a.backend.full(a.shape, 0, a.dtype)
    result[..., :k, :k] = over_lower(over_upper(inner))
    result[..., k:, :k] = over_upper(g_lower[..., k:, :])
    result[..., :k, k:] = over_lower(g_upper[..., k:])
    return rows_to(result, RowOrder(m)(swaps))


constant("its result is integers", RowOrder)


@rule(p.Det, needs=[0, RESULT])
def _det(call: Call, g: Tensor, a: Tensor) -> Tensor:
    inverted, failed = p.Solve()(a)
    flags = failed.astype(BOOL).reshape((failed.size,))
    is_singular = flags.backend.reduce("max", flags, (0,))

    def regular() -> list[Tensor]:
        return [call.result.conj()[..., None, None] * adjoint(inverted)]

    def singular() -> list[Tensor]:
        return [Cofactors()(a)]

    if type(is_singular.storage) is Traced:
        (slopes,) = loops.cond("det", is_singular, singular, regular)
    else:
        (slopes,) = singular() if flags.backend.peek(is_singular) else regular()
    return g[..., None, None] * slopes


@rule(p.Slogdet, needs=[0, RESULT])
def _slogdet(call: Call, g: list[Any], a: Tensor) -> Tensor | None:
    of_sign, scale = g
    if of_sign and a.dtype.kind == "c":
        scale = plus(scale, imag(of_sign * call.result[0].conj()) * 1j)
    if scale is None:
        return None
    inverted, failed = p.Solve()(a)
    return _nan_where(failed, scale)[..., None, None] * adjoint(inverted)


def _with_q(qr: p.QR, a: Tensor) -> Any:
    return (None, p.QR("reduced")(a)[1]) if qr.mode == "r" else None


@rule(p.QR, needs=[RESULT], instead=_with_q)
def _qr(call: Call, g: list[Any], a: Tensor) -> Tensor:
    (q, r), (m, n) = call.result, a.shape[-2:]
    k = min(m, n)
    g_q = _through_complement("qr", q, g[0], k)
    g_r = g[1] and g[1][..., :k, :]
    q, r = q[..., :k], r[..., :k, :]
    along = product(adjoint(q), g_q) if g_q else q.backend.full((k, k), 0, q.dtype)
    turn = along - product(g_r, adjoint(r)) if g_r else along
    turn, depth = turn - adjoint(turn), _depth(turn)
    top, pivots = product(q, where(depth > 0, turn, where(depth < 0, 0, turn / 2))), r[..., :k]
    if g_q and m > k:
        top = top + g_q - product(q, along)
    elif m == k and a.dtype.kind != "c":
        # The other columns of Q fix its last, so the last pivot, maybe zero, plays no part.
        pivots = where(equal(a.backend.arange(k), k - 1)[:, None] & equal(depth, 0), 1, pivots)
    left = adjoint(SolveUpper()(pivots, adjoint(top)))
    if n > k:
        both = q.backend.full(a.shape, 0, q.dtype)
        both[..., :k] = left
        left = both
    return plus(g_r and product(q, g_r), left)


# Spectra. The values alone need the vectors for their derivative.


def _with_vectors(primitive: Any, a: Tensor) -> p.Spectrum | None:
    return None if primitive.vectors else type(primitive)(True)(a)._replace(vectors=())


def _over_gaps(top: Tensor, values: Tensor, *overlaps: Tensor | None) -> Tensor:
    """top[i, j] / (values[j] - values[i]), off the diagonal.

    Equal values give infinity or NaN, unless the cotangent has nothing to do with their vectors.
    """
    gaps = values[..., None, :] - values[..., None]
    idle = equal(gaps, 0)
    for overlap in filter(None, overlaps):
        idle = idle & equal(overlap, 0) & equal(overlap.mT, 0)
    return top / where(idle | equal(_depth(gaps), 0), 1, gaps)


def _unless_repeated(g: Tensor, values: Tensor, *, or_zero: bool = False) -> Tensor:
    """The cotangent of some values, which has no derivative of its own where two are equal.

    The term that is missing there is a limit of 0 / 0, and `_over_gaps` may take it for zero.
    """
    gaps = values[..., None, :] - values[..., None]
    ties = where(equal(_depth(gaps), 0), or_zero and equal(values, 0)[..., None], equal(gaps, 0))
    return UndefinedSlope()(g, ties.backend.reduce("max", ties, (ties.ndim - 1,)))


def _check_phases(function: str, overlap: Tensor, scale: Tensor) -> None:
    if overlap.dtype.kind == "c":
        _check_unique(function, "a vector's phase", imag(overlap.diagonal())[..., None], scale)


@rule(p.Eigh, needs=[RESULT], instead=_with_vectors)
def _eigh(call: Call, g: list[Any], a: Tensor) -> Tensor:
    (_, values, (v,)), (_, g_values, g_v) = call.result, g
    if g_v is None:
        g_values = _unless_repeated(g_values, values)
        return _folded(product(v * g_values[..., None, :], adjoint(v)))
    overlap = product(adjoint(v), g_v)
    _check_phases("eigh", overlap, g_v)
    inner = _over_gaps((overlap - adjoint(overlap)) * 0.5, values, overlap)
    return _folded(product(v, _with_diagonal(inner, g_values), adjoint(v)))


@rule(p.Eig, needs=[RESULT], instead=_with_vectors)
def _eig(call: Call, g: list[Any], a: Tensor) -> Tensor:
    (_, values, (v,)), (_, g_values, g_v) = call.result, g
    vh = adjoint(v)
    if g_v is None:
        right = _unless_repeated(g_values, values)[..., None] * vh
    else:
        overlap = product(vh, g_v)
        _check_phases("eig", overlap, g_v)
        overlap = overlap - product(vh, v) * real(overlap.diagonal())[..., None, :]
        right = product(_with_diagonal(_over_gaps(overlap, values.conj(), overlap), g_values), vh)
    result, failed = p.Solve()(vh, right)
    return _nan_where(failed[..., None, None], result)


def _over_values(x: Tensor, s: Tensor) -> Tensor:
    return x / where(equal(s, 0) & equal(x, 0), 1, s)


@rule(p.Svd, needs=[RESULT], instead=_with_vectors)
def _svd(call: Call, g: list[Any], a: Tensor) -> Tensor:
    (_, s, (u, vh)), (_, g_s, g_u, g_vh) = call.result, g
    k, v = s.shape[-1], adjoint(vh)
    g_u = _through_complement("svd", u, g_u, k)
    g_v = _through_complement("svd", v, g_vh and adjoint(g_vh), k)
    u, v, vh = u[..., :k], v[..., :k], vh[..., :k, :]
    across, down = s[..., None, :], s[..., None]
    if g_u is None and g_v is None:
        g_s = _unless_repeated(g_s, s, or_zero=a.shape[-2] != a.shape[-1] or a.dtype.kind == "c")
        return product(u * g_s[..., None, :], vh)

    left, right = g_u and product(adjoint(u), g_u), g_v and product(vh, g_v)
    top: Any = left and (left - adjoint(left)) * across
    if right:
        top = plus(top, down * (right - adjoint(right)))
    if u.dtype.kind == "c":
        both: Any = plus(left, right) if right else left
        _check_phases("svd", both, g[2] or g[3])
        if left:
            g_s = plus(g_s, _over_values(imag(left.diagonal()), s) * 1j)
    sums = across + down
    inner = _over_gaps(top, s, left, right) / where(equal(sums, 0), 1, sums)
    columns = product(u, _with_diagonal(inner, g_s))
    if g_u and left and u.shape[-2] > k:
        columns = columns + _over_values(g_u - product(u, left), across)
    result = product(columns, vh)
    if g_v and right and v.shape[-2] > k:
        result = result + product(u, adjoint(_over_values(g_v - product(v, right), across)))
    return result
