"""Least squares by Golub-Kahan bidiagonalisation, after Paige and Saunders."""

from __future__ import annotations

import math
import numbers
from typing import Any

import array_api_gpu as xp

from ...._api.array_object import Array
from ...._api.lending import uploading
from ...._core.sparse import Reported
from ._iteration import (
    NOT_FINITE,
    RUNNING,
    Method,
    System,
    as_count,
    as_tolerance,
    final,
    iterate,
    norm,
    peek,
    power_of_two,
    quotient,
    squared_norm,
    times_power,
)
from ._operator import as_operator

_AT_START, _OUT_OF_STEPS = -1, 7
_REPORTED = {_AT_START: 0, RUNNING: _OUT_OF_STEPS, NOT_FINITE: _OUT_OF_STEPS}


@uploading
def lsqr(
    A: Any,
    b: Array,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Array | None = None,
) -> tuple[Array, Any, Any, Any, Any, Any, Any, Any, Any, Array]:
    """Minimise `|A @ x - b|^2 + damp^2 * |x - x0|^2`, for `A` of any shape and rank.

    Returns `x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var`. `istop` is 0 if the
    start was the solution, 1 if the equations hold to `atol` and `btol`, 2 if the normal equations
    hold to `atol`, 3 if the condition number passed `conlim`, 4 to 6 for the same at the dtype's
    precision, and 7 if `iter_lim` steps were not enough. Under `jit` or `vmap` all are arrays.
    """
    name = "lsqr"
    if show:
        raise NotImplementedError("lsqr: show is not built")
    operator = as_operator(name, "A", A)
    if isinstance(x0, str):
        raise TypeError(f"lsqr: x0 must be an array, got {x0!r}")
    if isinstance(b, numbers.Complex):
        b = xp.asarray([b], device=operator.device)
    system = System(name, operator, b, x0, two_sided=True)
    named = {"damp": damp, "atol": atol, "btol": btol, "conlim": conlim}
    damp, *tolerances = [as_tolerance(name, *item) for item in named.items()]
    limit = as_count(name, "iter_lim", iter_lim, 2 * system.size)
    method = _Bidiagonal(system, bool(calc_var), damp, *tolerances)
    status, steps = iterate(method, system, limit)

    estimates = xp.stack(method.estimates)
    Reported()(estimates._tensor)
    plain: Any
    istop: Any
    if type(status) is Array:
        residual, anorm, acond, arnorm, xnorm = xp.astype(estimates, xp.float64)
        penalty = method.damp * xnorm
        square = (residual - penalty) * (residual + penalty)
        plain = xp.where(penalty == 0, residual, xp.copysign(xp.sqrt(abs(square)), square))
        istop, steps = xp.astype(status, xp.int64), xp.astype(steps, xp.int64)
        for code, reported in _REPORTED.items():
            istop = xp.where(status == code, reported, istop)
    else:
        residual, anorm, acond, arnorm, xnorm = peek(estimates)
        penalty = method.damp * xnorm
        square = (residual - penalty) * (residual + penalty)
        plain = math.copysign(math.sqrt(abs(square)), square) if penalty else residual
        istop = _REPORTED.get(status, status)
    of_A, of_b = system.A_exponent, system.b_exponent
    plain, residual = times_power(plain, -of_b), times_power(residual, -of_b)
    anorm, arnorm = times_power(anorm, -of_A), times_power(arnorm, -of_A - of_b)
    xnorm = times_power(xnorm, of_A - of_b)
    x = system.unscaled(method.start + method.x)
    var = final(times_power(method.var, 2 * of_A))
    return x, istop, steps, plain, residual, anorm, acond, arnorm, xnorm, var


class _Bidiagonal(Method):
    """`x` is the change from `start`."""

    carried = (
        *("x", "u", "v", "w", "var", "alpha", "rho_bar", "phi_bar"),
        *("squares", "estimates", "code"),
    )

    def __init__(self, system: System, variances: bool, *settings: float) -> None:
        self.operators, self.eps, self.variances = system.operators, system.eps, variances
        damp, self.atol, self.btol, conlim = settings
        self.damp = damp * power_of_two(system.A_exponent, system.dtype)
        self.is_damped = bool(damp if system.is_deferred else self.damp)
        self.conlim = conlim or math.inf
        self.start, r = system.start()
        self.u, beta = _normalised(r)
        self.v, self.alpha = _normalised(self.operators.adjoint(self.u))
        self.x, self.w, self.var = system.zeros(), self.v, system.zeros().real
        self.b_norm, self.rho_bar, self.phi_bar = norm(system.b), self.alpha, beta
        zero = system.scalar(0)
        # The squared norms of the matrix, of its pseudo-inverse and of the damping's residual.
        self.squares = zero, zero, zero
        self.estimates = beta, zero, zero, self.alpha * beta, zero
        self.code = xp.astype(self.alpha * beta == 0, xp.int32) * _AT_START

    def step(self, turn: Any) -> None:
        alpha, damp = self.alpha, self.damp
        self.u, beta = _normalised(self.operators.A(self.v) - alpha * self.u)
        self.v, self.alpha = _normalised(self.operators.adjoint(self.u) - beta * self.v)
        matrix, inverse, damped = self.squares
        matrix = matrix + alpha * alpha + beta * beta + damp * damp

        rho_bar, phi_bar = self.rho_bar, self.phi_bar
        if self.is_damped:  # a first rotation removes the damping's row
            length = xp.sqrt(rho_bar * rho_bar + damp * damp)
            damped = damped + xp.square(damp / length * phi_bar)
            rho_bar, phi_bar = length, rho_bar / length * phi_bar
        scale = quotient(1, xp.sqrt(rho_bar * rho_bar + beta * beta))
        cos, sin, direction = rho_bar * scale, beta * scale, self.w * scale
        self.rho_bar, self.phi_bar = -cos * self.alpha, sin * phi_bar
        self.x = self.x + cos * phi_bar * direction
        self.w = self.v - sin * self.alpha * direction
        if self.variances:
            self.var = self.var + xp.square(abs(direction))
        inverse = inverse + squared_norm(direction)
        self.squares = matrix, inverse, damped

        residual = xp.sqrt(self.phi_bar * self.phi_bar + damped)
        gradient = abs(self.rho_bar * self.phi_bar)
        estimates = residual, xp.sqrt(matrix), xp.sqrt(matrix * inverse), gradient, norm(self.x)
        self.estimates, self.code = estimates, self._verdict(*estimates)

    def _verdict(
        self, r: Array, matrix: Array, condition: Array, gradient: Array, x: Array
    ) -> Array:
        eps = self.eps / 2
        tests = {
            6: condition >= 1 / eps,
            5: gradient <= eps * matrix * r,
            4: r <= eps * (self.b_norm + matrix * x),
            3: condition >= self.conlim,
            2: gradient <= self.atol * matrix * r,
            1: r <= self.btol * self.b_norm + self.atol * matrix * x,
            NOT_FINITE: ~xp.isfinite(r + gradient + matrix + x),
        }
        code = self.code
        for reason, holds in tests.items():
            code = xp.where(holds, reason, code)
        return code

    def status(self) -> Array:
        return self.code


def _normalised(x: Array) -> tuple[Array, Array]:
    size = norm(x)
    return x * quotient(1, size), size
