"""Piecewise polynomials in the local power basis."""

from __future__ import annotations

import math
from typing import Any, Literal, TypeAlias, TypeVar

import array_api_gpu as xp

from ..._api.arguments import as_int
from ..._api.array_object import Array
from ..._api.composite import composite
from ...numpy._operands import ArrayLike, as_array, beside, device_of, is_number
from ._knots import array_beside, at, floating, interval_of, padded, require

Extrapolate: TypeAlias = bool | Literal["periodic"] | None
_Self = TypeVar("_Self", bound="PPoly")


class PPoly:
    """The function that is `sum(c[m, i] * (t - x[i]) ** (k - m))` from `x[i]` to `x[i + 1]`.

    Its degree k is `len(c) - 1`, and `x` ascends. Outside `x` it goes on with its end pieces, is
    NaN if `extrapolate` is False, or repeats if that is "periodic".
    """

    c: Array
    x: Array
    axis: int
    extrapolate: Extrapolate

    def __init__(
        self, c: ArrayLike, x: ArrayLike, extrapolate: Extrapolate = None, axis: int = 0
    ) -> None:
        with beside(x):
            c = as_array("PPoly", c, device_of(x))
        c, x = floating("PPoly", c, array_beside("PPoly", x, c))
        if not 0 <= (axis := as_int("PPoly", "axis", axis)) < c.ndim - 1:
            raise ValueError(f"PPoly: c of shape {c.shape} lacks the axes {axis} and {axis + 1}")
        c = xp.moveaxis(c, (axis, axis + 1), (0, 1))
        if not (c.shape[0] and c.shape[1]) or x.shape != (c.shape[1] + 1,):
            raise ValueError(
                f"PPoly: needs c of shape (k, n, ...) and x of shape (n + 1,) with k, n > 0, got "
                f"{c.shape} and {x.shape}"
            )
        require(x[1:] >= x[:-1], "PPoly: x must ascend; descending breakpoints are not supported")
        self._set(c, x, extrapolate, axis)

    def _set(self, c: Array, x: Array, extrapolate: Extrapolate, axis: int) -> None:
        self.c, self.x, self.axis, self.extrapolate = c, x, axis, _mode(extrapolate, True)

    def _with(self: _Self, c: Array, extrapolate: Extrapolate) -> _Self:
        other = object.__new__(type(self))
        other._set(c, self.x, extrapolate, self.axis)
        return other

    def _points(self, x: ArrayLike) -> Array:
        if is_number(x):
            return xp.asarray(x, dtype=self.x.dtype, device=self.x.device)
        with beside(self.x):
            return as_array(type(self).__name__, x, self.x.device)

    def __call__(self, x: ArrayLike, nu: int = 0, extrapolate: Extrapolate = None) -> Array:
        """The values at `x`, or the derivatives of order `nu`. The axes of `x` replace `axis`."""
        name, t = type(self).__name__, self._points(x)
        if (nu := as_int(name, "nu", nu)) < 0:
            raise ValueError(f"{name}: nu must not be negative, got {nu}")
        y = _evaluated(name, self.c, self.x, t, nu, _mode(extrapolate, self.extrapolate))
        return xp.moveaxis(y, tuple(range(t.ndim)), tuple(range(self.axis, self.axis + t.ndim)))

    def derivative(self: _Self, nu: int = 1) -> _Self:
        """The derivative of order `nu`, as another piecewise polynomial."""
        if (nu := as_int("derivative", "nu", nu)) < 0:
            return self.antiderivative(-nu)
        return self._with(_differentiated(self.c, nu), self.extrapolate)

    def antiderivative(self: _Self, nu: int = 1) -> _Self:
        """The integral from `x[0]`, taken `nu` times. That of a periodic one is NaN outside `x`."""
        if (nu := as_int("antiderivative", "nu", nu)) <= 0:
            return self.derivative(-nu)
        c = self.c
        for _ in range(nu):
            c = _integrated(c, self.x)
        return self._with(c, self.extrapolate != "periodic" and self.extrapolate)

    def integrate(self, a: ArrayLike, b: ArrayLike, extrapolate: Extrapolate = None) -> Array:
        """The integral from the number `a` to the number `b`."""
        a, b = self._points(a), self._points(b)
        if a.ndim or b.ndim:
            raise ValueError(f"integrate: a and b must be numbers, got shapes {a.shape}, {b.shape}")
        return _integral(self.c, self.x, a, b, _mode(extrapolate, self.extrapolate))


def _mode(extrapolate: Any, default: Extrapolate) -> Extrapolate:
    if extrapolate is None:
        return default
    return "periodic" if extrapolate == "periodic" else bool(extrapolate)


def _horner(terms: list[Array], offset: Array) -> Array:
    total = terms[0]
    for term in terms[1:]:
        total = total * padded(offset, term.ndim - offset.ndim) + term
    return total


@composite
def _evaluated(function: str, c: Array, x: Array, t: Array, nu: int, mode: Extrapolate) -> Array:
    c, x, t = floating(function, c, x, t)
    if mode == "periodic":
        t = x[0] + (t - x[0]) % (x[-1] - x[0])
    index = interval_of(x, t)
    terms = [at(row, index) for row in xp.unstack(_differentiated(c, nu) if nu else c)]
    undefined = xp.isnan(t) if mode else ~((x[0] <= t) & (t <= x[-1]))
    return xp.where(padded(undefined, c.ndim - 2), math.nan, _horner(terms, t - at(x, index)))


@composite
def _differentiated(c: Array, nu: int) -> Array:
    powers = range(len(c) - 1, nu - 1, -1)
    rows = [c[n] * float(math.perm(power, nu)) for n, power in enumerate(powers)]
    return xp.stack(rows) if rows else xp.zeros_like(c[:1])


def _raised(c: Array) -> list[Array]:
    """The coefficients of each piece's integral from its own start, but for the last, a zero."""
    return [row / (len(c) - n) for n, row in enumerate(xp.unstack(c))]


def _areas(rows: list[Array], widths: Array) -> Array:
    return _horner(rows, widths) * padded(widths, rows[0].ndim - widths.ndim)


@composite
def _integrated(c: Array, x: Array) -> Array:
    rows = _raised(c)
    starts = xp.cumulative_sum(_areas(rows, xp.diff(x)), axis=0, include_initial=True)
    return xp.stack([*rows, starts[:-1]])


@composite
def _integral(c: Array, x: Array, a: Array, b: Array, mode: Extrapolate) -> Array:
    c, x, a, b = floating("integrate", c, x, a, b)
    rows, ends = _raised(c), xp.stack([a, b])
    areas = _areas(rows, xp.diff(x))
    if mode == "periodic":
        turns, ends = (ends - x[0]) // (x[-1] - x[0]), x[0] + (ends - x[0]) % (x[-1] - x[0])
    index = interval_of(x, ends)
    parts = _areas([at(row, index) for row in rows], ends - at(x, index))
    # Only the pieces between the ends are added, so that those before cost no digits.
    piece = padded(xp.arange(len(areas), device=x.device), areas.ndim - 1)
    signed = xp.where(piece < index[1], areas, -areas)
    between = xp.where((piece < index[0]) != (piece < index[1]), signed, 0)
    total = xp.sum(between, axis=0) + (parts[1] - parts[0])
    if mode == "periodic":
        return total + (turns[1] - turns[0]) * xp.sum(areas, axis=0)
    return total if mode else xp.where(xp.all((x[0] <= ends) & (ends <= x[-1])), total, math.nan)
