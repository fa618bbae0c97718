"""The restarted method of generalised minimal residuals."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from ...._api.array_object import Array
from ._iteration import (
    System,
    as_count,
    as_square,
    norm,
    orthogonalise,
    peek,
    quotient,
    steps_before_looking,
)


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
) -> tuple[Array, int]:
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
    if system.is_trivial:
        return system.unscaled(system.zeros()), 0
    counts_steps = callback and callback_type in (None, "legacy")
    x, r = system.start()
    size, target, whole = peek(xp.stack([norm(r), goal, norm(system.b)]))
    whole *= 2.0**system.M_exponent
    by_step = callback if callback_type != "x" else None
    report = (lambda left: by_step(np.float64(left / whole))) if by_step else None

    used, steps, margin = 0, 0, 1.0
    while target < size < math.inf and used < limit:
        cycle = _Cycle(system, r, restart)
        most = min(restart, limit - used) if counts_steps else restart
        taken, reached, stuck = cycle.run(most, margin * target / size, steps, report)
        x = x + cycle.correction(taken)
        r = system.b - system.A(x)
        size, steps, used = peek(norm(r)), steps + taken, used + (taken if counts_steps else 1)
        if callback and not report:
            callback(system.unscaled(x))
        if stuck:
            break
        # The preconditioned residual has misled if it fell enough and the true one did not.
        margin = max(margin / 4, system.eps) if reached else min(margin * 1.5, 1.0)
    return system.unscaled(x), 0 if size <= target and math.isfinite(size) else limit


class _Cycle:
    """An Arnoldi basis, and the QR factors of its Hessenberg matrix."""

    def __init__(self, system: System, r: Array, length: int) -> None:
        def zeros(*shape: int) -> Array:
            return xp.zeros(shape, dtype=system.dtype, device=system.device)

        self.system, z = system, system.precondition(r)
        self.first = norm(z)
        self.basis = xp.empty((length + 1, system.size), dtype=system.dtype, device=system.device)
        self.basis[0] = z * quotient(1, self.first)
        self.columns = zeros(length, length + 1)  # those of R, each as a row
        self.rotation = xp.eye(length + 1, dtype=system.dtype, device=system.device)  # Q.H
        # After each step: the residual over the first, the first, and whether the basis ends.
        self.progress = zeros(length, 3).real

    def run(
        self, most: int, reduction: float, earlier: int, report: Callable[[float], Any] | None
    ) -> tuple[int, bool, bool]:
        """How many steps count, whether they reached `reduction`, and whether no more can help."""
        done = 0
        while done < most:
            count = 1 if report else steps_before_looking(earlier + done, self.system.device)
            steps = range(done, done := min(done + count, most))
            for j in steps:
                self._step(j)
            for j, (left, first, complete) in zip(steps, peek(self.progress[steps.start : done])):
                if report:
                    report(left * first)
                if complete or not left > reduction:
                    return j + 1, True, bool(complete) and not left <= reduction
        return most, False, False

    def _step(self, j: int) -> None:
        system, basis, rotation = self.system, self.basis[: j + 1], self.rotation
        w = system.precondition(system.A(basis[j]))
        before = norm(w)
        w, h = orthogonalise(w, basis, basis)
        w, again = orthogonalise(w, basis, basis)
        below = norm(w)
        complete = below <= system.eps * before
        below = xp.where(complete, 0, below)
        self.basis[j + 1] = w * quotient(1, below)

        column = xp.sum(rotation[:, : j + 1] * (h + again), axis=1)
        top = xp.where(abs(column[j]) <= system.eps * before, 0, column[j])
        pivot = xp.hypot(abs(top), below)
        # With no pivot the rows change places, and the residual stays as it was.
        cos, sin = quotient(top, pivot), xp.where(pivot == 0, 1, below / pivot)
        upper, lower = rotation[j], rotation[j + 1]
        rotation[j], rotation[j + 1] = xp.conj(cos) * upper + sin * lower, cos * lower - sin * upper
        self.columns[j] = column
        self.columns[j, j] = pivot
        for place, value in enumerate((abs(rotation[j + 1, 0]), self.first, complete)):
            self.progress[j, place] = value

    def correction(self, steps: int) -> Array:
        """The combination of the first `steps` vectors that leaves the least residual."""
        y = self.rotation[:, 0] * self.first
        places = xp.arange(y.size, device=y.device)
        for j in reversed(range(steps)):
            value = quotient(y[j], self.columns[j, j])
            y = xp.where(places == j, value, xp.where(places < j, y - value * self.columns[j], y))
        return y[:steps] @ self.basis[:steps]
