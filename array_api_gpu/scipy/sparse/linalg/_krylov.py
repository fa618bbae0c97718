"""The solvers with short recurrences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import array_api_gpu as xp

from ...._api.arguments import as_float
from ...._api.array_object import Array
from ...._api.lending import uploading
from ...._core.checks import raise_where
from ._iteration import (
    CONVERGED,
    NOT_FINITE,
    RUNNING,
    Method,
    Scaled,
    System,
    as_count,
    as_square,
    as_tolerance,
    inner,
    iterate,
    norm,
    quotient,
    squared_norm,
)

Callback = Callable[[Array], Any] | None
# SciPy's codes for the breakdowns of `bicgstab`.
_ORTHOGONAL, _STAGNANT = -10, -11
_INDEFINITE = -1


@uploading
def cg(
    A: Any,
    b: Array,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[Array, Any]:
    """Solve `A @ x = b` by conjugate gradients, for a Hermitian positive definite `A`.

    Returns `x` and `info`, which is 0 if the residual's norm reached `rtol * norm(b)` or `atol`,
    and `maxiter` if not. `M` approximates the inverse of `A`. `callback(x)` follows each step.
    On a GPU an operator's functions are traced, not called for each step. Under `jit` or `vmap`,
    `info` is an array.
    """
    system = System("cg", as_square("cg", "A", A), b, x0, M)
    goal, limit = (
        system.goal("cg", rtol, atol),
        as_count("cg", "maxiter", maxiter, 10 * system.size),
    )
    return _solve(system, lambda: _ConjugateGradients(system, goal), limit, callback)


@uploading
def bicgstab(
    A: Any,
    b: Array,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[Array, Any]:
    """Solve `A @ x = b` by stabilised biconjugate gradients, for any square `A`.

    The arguments and results are those of `cg`, and a negative `info` reports a breakdown.
    """
    name = "bicgstab"
    system = System(name, as_square(name, "A", A), b, x0, M)
    goal, limit = (
        system.goal(name, rtol, atol),
        as_count(name, "maxiter", maxiter, 10 * system.size),
    )
    return _solve(system, lambda: _Stabilised(system, goal), limit, callback)


@uploading
def minres(
    A: Any,
    b: Array,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
) -> tuple[Array, Any]:
    """Solve `(A - shift * I) @ x = b` for a Hermitian `A`, which may be indefinite or singular.

    It stops once the residual `r` has `|r| <= rtol * |A| * |x|` or `|A @ r| <= rtol * |A| * |r|`.
    `M` must be positive definite, and `check` tests it and `A` for symmetry. See `cg` for the rest.
    """
    if show:
        raise NotImplementedError("minres: show is not built; use callback")
    rtol, shift = as_tolerance("minres", "rtol", rtol), as_float("minres", "shift", shift)
    system = System("minres", as_square("minres", "A", A), b, x0, M, shift=shift)
    limit = as_count("minres", "maxiter", maxiter, 5 * system.size)
    for name, operator in (("A", system.operators.A), ("M", system.operators.M)):
        if check and operator:
            _check_hermitian(name, operator, system)
    x, info = _solve(system, lambda: _MinimumResidual(system, rtol), limit, callback)
    message = "minres: the preconditioner M is not positive definite"
    if type(info) is Array:
        raise_where((info == _INDEFINITE)._tensor, ValueError, message)
    elif info == _INDEFINITE:
        raise ValueError(message)
    return x, info


def _solve(
    system: System, start: Callable[[], Any], limit: int, callback: Callback
) -> tuple[Array, Any]:
    if system.is_trivial is True:
        return system.unscaled(system.zeros()), 0
    method = start()
    watch = (lambda: callback(system.unscaled(method.x))) if callback else None
    status, _ = iterate(method, system, limit, watch)
    if type(status) is not Array:
        info = 0 if status == CONVERGED else status if status < 0 else limit
        return system.unscaled(method.x), info
    failure = xp.where(status < 0, xp.astype(status, xp.int64), limit)
    x = system.unscaled(xp.where(system.is_trivial, 0, method.x))
    return x, xp.where(system.is_trivial | (status == CONVERGED), 0, failure)


def _check_hermitian(name: str, operator: Scaled, system: System) -> None:
    image = operator(system.b)
    size, other = squared_norm(image), inner(system.b, operator(image))
    differs = abs(size - other) > size * system.eps ** (1 / 3)
    raise_where(differs._tensor, ValueError, f"minres: {name} is not symmetric")


def _by_residual(size: Array, goal: Array) -> Array:
    reached = xp.astype(size <= goal, xp.int32) * CONVERGED
    return xp.where(xp.isfinite(size), reached, NOT_FINITE)


class _ConjugateGradients(Method):
    carried = "x", "r", "size", "rho", "p"

    def __init__(self, system: System, goal: Array) -> None:
        self.operators, self.goal = system.operators, goal * goal
        self.x, self.r = system.start()
        self.size = squared_norm(self.r)
        self.rho, self.p = self._next_direction()

    def _next_direction(self) -> tuple[Array, Array]:
        if self.operators.M is None:
            return self.size, self.r
        z = self.operators.M(self.r)
        return inner(self.r, z), z

    def step(self, turn: Any) -> None:
        p, rho = self.p, self.rho
        q = self.operators.A(p)
        alpha = rho / inner(p, q)
        self.r = self.r - alpha * q
        self.size = squared_norm(self.r)
        self.rho, z = self._next_direction()
        # Side by side, these two read `p` once.
        self.x = self.x + alpha * p
        self.p = z + self.rho / rho * p

    def status(self) -> Array:
        return _by_residual(self.size, self.goal)


class _Stabilised(Method):
    carried = "x", "r", "p", "rho", "code"

    def __init__(self, system: System, goal: Array) -> None:
        self.operators, self.goal = system.operators, goal * goal
        self.x, self.r = system.start()
        self.shadow = self.p = self.r
        size = squared_norm(self.r)
        self.rho, self.code = xp.astype(size, system.dtype), _by_residual(size, self.goal)

    def step(self, turn: Any) -> None:
        operators = self.operators
        y = operators.precondition(self.p)
        v = operators.A(y)
        slope = inner(self.shadow, v)
        alpha = quotient(self.rho, slope)
        s = self.r - alpha * v
        z = operators.precondition(s)
        t = operators.A(z)
        goes_on = (slope != 0) & (squared_norm(s) > self.goal)
        omega = xp.where(goes_on, quotient(inner(t, s), squared_norm(t)), 0)
        self.x = self.x + alpha * y + omega * z
        self.r = s - omega * t
        rho, size = inner(self.shadow, self.r), squared_norm(self.r)

        code = _by_residual(size, self.goal)
        code = xp.where((code == RUNNING) & (omega == 0), _STAGNANT, code)
        self.code = xp.where((code == RUNNING) & (rho == 0), _ORTHOGONAL, code)
        beta = xp.where(self.code == RUNNING, rho / self.rho * (alpha / omega), 0)
        self.p, self.rho = self.r + beta * (self.p - omega * v), rho

    def status(self) -> Array:
        return self.code


class _MinimumResidual(Method):
    """Paige and Saunders' method: a Lanczos process, whose tridiagonal matrix is factorised by
    rotations as it grows."""

    carried = (
        *("x", "r", "z", "beta", "previous", "directions", "code"),
        *("residual", "cos", "sin", "near", "far", "matrix_square"),
    )

    def __init__(self, system: System, rtol: float) -> None:
        self.operators, self.rtol = system.operators, max(rtol, system.eps)
        self.x, r = system.start()
        zero, zeros = system.scalar(0), system.zeros()
        square = self._take(r)
        self.code = xp.where(square < 0, _INDEFINITE, _by_residual(square, zero))
        # Residuals are measured under M. This keeps its scale out of the test for convergence.
        self.unit = 1.0 if system.operators.M is None else quotient(norm(r), self.beta)
        self.previous, self.directions = zeros, (zeros, zeros)
        self.residual, self.cos, self.sin = self.beta, system.scalar(-1), zero
        # What the rotations so far have made of the next column, above its diagonal.
        self.near = self.far = zero
        self.matrix_square = zero

    def _take(self, r: Array) -> Array:
        """Make `r` the next Lanczos vector, and return its squared norm under M."""
        self.r, self.z = r, self.operators.precondition(r)
        square = inner(r, self.z).real
        self.beta = xp.sqrt(xp.maximum(square, 0))
        return square

    def step(self, turn: Any) -> None:
        coupling = self.beta
        inverse = quotient(1, coupling)
        v, current = self.z * inverse, self.r * inverse
        w = self.operators.A(v) - coupling * self.previous
        alpha = inner(v, w).real
        square, self.previous = self._take(w - alpha * current), current
        beta, cos, sin, far = self.beta, self.cos, self.sin, self.far

        near, diagonal = cos * self.near + sin * alpha, sin * self.near - cos * alpha
        self.near, self.far = -cos * beta, sin * beta
        self.matrix_square = self.matrix_square + alpha * alpha + 2 * square
        allowed = self.rtol * xp.sqrt(self.matrix_square)
        # If `A @ r` is already negligible, so is the pivot, and this step would only add noise.
        moves = xp.sqrt(diagonal * diagonal + self.near * self.near) > allowed
        inverse = xp.where(moves, 1 / xp.sqrt(diagonal * diagonal + square), 0)
        self.cos, self.sin = diagonal * inverse, beta * inverse
        older, old = self.directions
        self.directions = old, (v - far * older - near * old) * inverse
        self.x = self.x + self.cos * self.residual * self.directions[1]
        self.residual = self.sin * self.residual

        bound = allowed * self.unit * norm(self.x)
        code = _by_residual(self.residual, bound)
        code = xp.where(xp.isfinite(bound), code, NOT_FINITE)
        self.code = xp.where(square < 0, _INDEFINITE, code)

    def status(self) -> Array:
        return self.code
