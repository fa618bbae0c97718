"""The restarted method of generalised minimal residuals."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from ...._api.array_object import Array
from ...._api.lending import uploading
from ._iteration import (
    CONVERGED,
    RUNNING,
    Method,
    System,
    as_count,
    as_square,
    iterate,
    norm,
    orthogonalise,
    peek,
    quotient,
    step_by_step,
)

_STUCK = -1
# A traced step reads the whole basis, also the rows that are still zero. Above these numbers of
# elements that costs more than a wait for each step. A long cycle is more likely to end early.
_SHORT_CYCLE, _MOST_IN_SHORT_CYCLE, _MOST_IN_LONG_CYCLE = 32, 1 << 24, 1 << 20


@uploading
def gmres(
    A: Any,
    b: Array,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], Any] | None = None,
    callback_type: str | None = None,
) -> tuple[Array, Any]:
    """Solve `A @ x = b` for any square `A`, in up to `maxiter` cycles of `restart` steps (20).

    `callback_type` "x" calls `callback(x)` after each cycle. "pr_norm" gives it the preconditioned
    residual's norm over that of `b` after each step. So does "legacy", under which `maxiter` counts
    steps. The rest is as in `cg`.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(
            f"gmres: callback_type must be 'x', 'pr_norm' or 'legacy', got {callback_type!r}"
        )
    if callback and callback_type is None:
        message = "gmres was called without specifying `callback_type`, so it is 'legacy'"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    system = System("gmres", as_square("gmres", "A", A), b, x0, M)
    goal = system.goal("gmres", rtol, atol)
    limit = as_count("gmres", "maxiter", maxiter, 10 * system.size)
    restart = min(as_count("gmres", "restart", restart, 20), system.size)
    if system.is_deferred and not callback:
        return _in_one_loop(system, goal, restart, limit)
    if system.is_trivial is True:
        return system.unscaled(system.zeros()), 0
    counts_steps = callback and callback_type in (None, "legacy")
    x, r = system.start()
    size, target, whole = peek(xp.stack([norm(r), goal, norm(system.b)]))
    whole *= 2.0**system.M_exponent
    by_step = callback if callback_type != "x" else None
    report = (lambda left: by_step(np.float64(left / whole))) if by_step else None

    used, margin = 0, 1.0
    while target < size < math.inf and used < limit:
        cycle = _Cycle(system, r, restart, system.scalar(margin * target / size))
        most = min(restart, limit - used) if counts_steps else restart
        taken, reached, stuck = cycle.run(system, most, report)
        x = x + cycle.correction(taken)
        r = system.b - system.operators.A(x)
        size, used = peek(norm(r)), used + (taken if counts_steps else 1)
        if callback and not report:
            callback(system.unscaled(x))
        if stuck:
            break
        # The preconditioned residual has misled if it fell enough and the true one did not.
        margin = max(margin / 4, system.eps) if reached else min(margin * 1.5, 1.0)
    return system.unscaled(x), 0 if size <= target and math.isfinite(size) else limit


def _in_one_loop(system: System, goal: Array, restart: int, limit: int) -> tuple[Array, Array]:
    """The cycles of `gmres`, where the host cannot look at the residual."""

    def goes_on(state: Any) -> Array:
        *_, size, used, stuck = state
        return (goal < size) & (size < math.inf) & (used < limit) & ~stuck

    def advance(state: Any) -> Any:
        x, r, margin, size, used, _ = state
        cycle = _Cycle(system, r, restart, margin * goal / size)
        taken, reached, stuck = cycle.run(system, restart, None)
        x = x + cycle.correction(taken)
        r = system.b - system.operators.A(x)
        tighter, looser = xp.maximum(margin / 4, system.eps), xp.minimum(margin * 1.5, 1.0)
        return x, r, xp.where(reached, tighter, looser), norm(r), used + 1, stuck

    x, r = system.start()
    size = norm(r)
    if system.size:
        start = x, r, system.scalar(1), size, 0, False
        x, _, _, size, *_ = xp.while_loop(goes_on, advance, start)
    converged = system.is_trivial | ((size <= goal) & xp.isfinite(size))
    info = xp.where(converged, 0, xp.full_like(size, limit, dtype=xp.int64))
    return system.unscaled(xp.where(system.is_trivial, 0, x)), info


class _Cycle(Method):
    """An Arnoldi basis, and the QR factors of its Hessenberg matrix."""

    carried = "basis", "columns", "rotation", "left", "code"

    def __init__(self, system: System, r: Array, length: int, reduction: Array) -> None:
        """It ends once the residual has fallen to `reduction` times the first."""
        named: Any = {"dtype": system.dtype, "device": system.device}
        self.operators, self.eps, z = system.operators, system.eps, system.operators.precondition(r)
        self.first, self.reduction = norm(z), reduction
        most = _MOST_IN_SHORT_CYCLE if length <= _SHORT_CYCLE else _MOST_IN_LONG_CYCLE
        self.is_small = system.is_deferred or length * system.size <= most
        self.basis = (xp.zeros if self.is_small else xp.empty)((length + 1, system.size), **named)
        self.basis[0] = z * quotient(1, self.first)
        self.columns = xp.zeros((length, length + 1), **named)  # those of R, each as a row
        self.rotation = xp.eye(length + 1, **named)  # Q.H
        self.left = system.scalar(1)  # the residual over the first
        self.code = xp.zeros((), dtype=xp.int32, device=system.device)

    def run(self, system: System, most: int, report: Callable[[float], Any] | None) -> Any:
        """How many steps it took, whether it ended by itself, and whether no more can help."""

        def watch() -> None:
            left, first = peek(xp.stack([self.left, self.first]))
            report(left * first)  # type: ignore[misc]

        if self.is_small and not report:
            code, taken = iterate(self, system, most)
        else:
            code, taken = step_by_step(self, most, report and watch)
        return taken, code != RUNNING, code == _STUCK

    def status(self) -> Array:
        return self.code

    def step(self, turn: Any) -> None:
        length, rotation = self.columns.shape[0], self.rotation
        # The remainder shows a trace that the index needs no check.
        j, rows = (turn, turn + 1) if type(turn) is int else (turn % length, length)
        basis = self.basis[:rows]
        w = self.operators.precondition(self.operators.A(basis[j]))
        before = norm(w)
        w, h = orthogonalise(w, basis, basis)
        w, again = orthogonalise(w, basis, basis)
        below = norm(w)
        complete = below <= self.eps * before
        below = xp.where(complete, 0, below)
        self.basis[j + 1] = w * quotient(1, below)

        column = xp.sum(rotation[:, :rows] * (h + again), axis=1)
        top = xp.where(abs(column[j]) <= self.eps * before, 0, column[j])
        pivot = xp.hypot(abs(top), below)
        # With no pivot the rows change places, and the residual stays as it was.
        cos, sin = quotient(top, pivot), xp.where(pivot == 0, 1, below / pivot)
        upper, lower = rotation[j], rotation[j + 1]
        rotation[j], rotation[j + 1] = xp.conj(cos) * upper + sin * lower, cos * lower - sin * upper
        self.columns[j] = column
        self.columns[j, j] = pivot
        self.left = abs(rotation[j + 1, 0])
        ended = xp.astype(complete | ~(self.left > self.reduction), xp.int32) * CONVERGED
        self.code = xp.where(complete & ~(self.left <= self.reduction), _STUCK, ended)

    def correction(self, steps: Any) -> Array:
        """The combination of the first `steps` vectors that leaves the least residual."""
        y = self.rotation[:, 0] * self.first
        places, length = xp.arange(y.size, device=y.device), y.size - 1

        def substituted(j: Any, y: Array) -> Array:
            value = quotient(y[j], self.columns[j, j])
            return xp.where(
                places == j, value, xp.where(places < j, y - value * self.columns[j], y)
            )

        if type(steps) is Array:
            # The columns of the steps that were not taken are zero, and so are their values.
            y = xp.fori_loop(0, length, lambda n, y: substituted((length - 1 - n) % length, y), y)
            return y[:length] @ self.basis[:length]
        for j in reversed(range(steps)):
            y = substituted(j, y)
        return y[:steps] @ self.basis[:steps]
