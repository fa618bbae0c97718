"""Cubic splines. Each kind chooses the slopes at the knots, which fix the pieces."""

from __future__ import annotations

from typing import Any, TypeAlias

import array_api_gpu as xp

from ..._api.arguments import as_axis
from ..._api.array_object import Array
from ..._api.composite import composite
from ...numpy._operands import ArrayLike, as_array, beside, device_of
from ..linalg import solve_banded
from ._knots import array_beside, floating, padded, require
from ._piecewise import Extrapolate, PPoly

_End: TypeAlias = str | tuple[int, Array]
"""A condition at one end: "not-a-knot", "periodic", or a derivative's order and value."""
_ORDERS = {"clamped": 1, "natural": 2}


class CubicHermiteSpline(PPoly):
    """The piecewise cubic with the values `y` and the slopes `dydx` at the ascending knots `x`."""

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        dydx: ArrayLike,
        axis: int = 0,
        extrapolate: Extrapolate = None,
    ) -> None:
        name = type(self).__name__
        x, y, axis = _samples(name, x, y, axis)
        with beside(y):
            slopes = as_array(name, dydx, y.device)
        if slopes.shape != xp.moveaxis(y, 0, axis).shape:
            raise ValueError(f"{name}: dydx must have the shape of y, got {slopes.shape}")
        slopes, _ = floating(name, xp.moveaxis(slopes, axis, 0), x)
        self._set(_hermite(name, x, y, slopes), x, extrapolate, axis)


class PchipInterpolator(CubicHermiteSpline):
    """The piecewise cubic through real `y` that is monotonic wherever they are.

    >>> PchipInterpolator([0, 1, 2, 3], [0.0, 0.0, 1.0, 1.0])([0.5, 1.5]).tolist()
    [0.0, 0.5]
    """

    def __init__(
        self, x: ArrayLike, y: ArrayLike, axis: int = 0, extrapolate: Extrapolate = None
    ) -> None:
        x, y, axis = _samples("PchipInterpolator", x, y, axis)
        if y.dtype.kind == "c":
            raise ValueError("PchipInterpolator: y must be real")
        self._set(_pchip(x, y), x, extrapolate, axis)


class CubicSpline(CubicHermiteSpline):
    """The piecewise cubic through `y` at the ascending knots `x` that has two smooth derivatives.

    `bc_type` is "periodic", or the condition at both ends, or a pair of conditions: "not-a-knot",
    "clamped", "natural", or `(order, value)` for a first or second derivative.

    >>> parabola = CubicSpline([0, 1, 2], [0.0, 1.0, 4.0])
    >>> xp.round(parabola([3.0, 4.0])).tolist()
    [9.0, 16.0]
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        axis: int = 0,
        bc_type: Any = "not-a-knot",
        extrapolate: Extrapolate = None,
    ) -> None:
        x, y, axis = _samples("CubicSpline", x, y, axis)
        pair = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError("CubicSpline: bc_type must be a string or a pair of conditions")
        start, end = (_condition(each, y) for each in pair)
        if "periodic" in (start, end):
            if not isinstance(bc_type, str):
                raise ValueError('CubicSpline: "periodic" holds for both ends; give it alone')
            extrapolate = "periodic" if extrapolate is None else extrapolate
        self._set(_spline(x, y, start, end), x, extrapolate, axis)


def _samples(function: str, x: ArrayLike, y: ArrayLike, axis: int) -> tuple[Array, Array, int]:
    """A copy of the knots, and the values with the axis along those first."""
    with beside(x):
        y = as_array(function, y, device_of(x))
    y, x = floating(function, y, array_beside(function, x, y))
    axis = as_axis(function, axis, y.ndim)
    if x.shape != (y.shape[axis],) or x.size < 2:
        raise ValueError(
            f"{function}: x must be a vector of at least 2 elements, as many as y has along axis "
            f"{axis}; got shapes {x.shape} and {y.shape}"
        )
    return x.copy(), xp.moveaxis(y, axis, 0), axis


def _condition(given: Any, y: Array) -> _End:
    if isinstance(given, str):
        if given in ("not-a-knot", "periodic"):
            return given
        if given in _ORDERS:
            return _ORDERS[given], xp.zeros_like(y[0])
    elif isinstance(given, (tuple, list)) and len(given) == 2 and given[0] in (1, 2):
        value = array_beside("CubicSpline", given[1], y)
        if value.shape != y.shape[1:]:
            raise ValueError(
                f"CubicSpline: a derivative in bc_type needs shape {y.shape[1:]}, got {value.shape}"
            )
        dtype = xp.result_type(y.dtype, 1j) if value.dtype.kind == "c" else y.dtype
        return int(given[0]), xp.astype(value, dtype)
    raise ValueError(
        'CubicSpline: a condition in bc_type must be "not-a-knot", "clamped", "natural", or '
        f"(order, value) with an order of 1 or 2, got {given!r}"
    )


def _secants(function: str, x: Array, y: Array) -> tuple[Array, Array]:
    """The width of each piece, shaped to broadcast, and the slope of its chord."""
    require(xp.isfinite(x), f"{function}: x must contain only finite values")
    require(xp.isfinite(y), f"{function}: y must contain only finite values")
    require(x[1:] > x[:-1], f"{function}: x must be strictly increasing")
    widths = padded(xp.diff(x), y.ndim - 1)
    return widths, xp.diff(y, axis=0) / widths


def _pieces(y: Array, widths: Array, secants: Array, slopes: Array) -> Array:
    bend = (slopes[:-1] + slopes[1:] - 2 * secants) / widths
    return xp.stack([bend / widths, (secants - slopes[:-1]) / widths - bend, slopes[:-1], y[:-1]])


@composite
def _hermite(function: str, x: Array, y: Array, slopes: Array) -> Array:
    require(xp.isfinite(slopes), f"{function}: dydx must contain only finite values")
    return _pieces(y, *_secants(function, x, y), slopes)


@composite
def _pchip(x: Array, y: Array) -> Array:
    h, m = _secants("PchipInterpolator", x, y)
    if len(x) == 2:
        return _pieces(y, h, m, xp.concat([m, m]))
    # A weighted harmonic mean of the two chords, or zero at a turn (Fritsch and Butland).
    steady = xp.sign(m[:-1]) * xp.sign(m[1:]) > 0
    before, after = (xp.where(steady, each, 1) for each in (m[:-1], m[1:]))
    near, far = 2 * h[1:] + h[:-1], h[1:] + 2 * h[:-1]
    inner = xp.where(steady, (near + far) / (near / before + far / after), 0)

    def end(h: Array, m: Array) -> Array:
        """The slope of the parabola through three points, limited so that it cannot overshoot."""
        slope = ((2 * h[0] + h[1]) * m[0] - h[0] * m[1]) / (h[0] + h[1])
        steep = (xp.sign(m[0]) != xp.sign(m[1])) & (xp.abs(slope) > 3 * xp.abs(m[0]))
        return xp.where(xp.sign(slope) != xp.sign(m[0]), 0, xp.where(steep, 3 * m[0], slope))[None]

    return _pieces(y, h, m, xp.concat([end(h, m), inner, end(h[::-1], m[::-1])]))


@composite
def _spline(x: Array, y: Array, start: _End, end: _End) -> Array:
    widths, m = _secants("CubicSpline", x, y)
    if start == "periodic":
        tolerance = 5 * float(xp.finfo(y.dtype).eps)
        closed = xp.abs(y[0] - y[-1]) <= tolerance * (1 + xp.abs(y[-1]))
        require(closed, "CubicSpline: the first and last y of a periodic spline must be equal")
        return _pieces(y, widths, m, _periodic_slopes(widths, m))
    h = xp.diff(x)
    is_parabola = len(x) == 3 and isinstance(start, str) and start == end
    first = _end_row(start, h, m, -1, is_parabola)
    last = _end_row(end, h[::-1], m[::-1], 1, is_parabola)
    # The second derivative is continuous at each inner knot.
    inner = 3 * (widths[1:] * m[:-1] + widths[:-1] * m[1:])
    zero = xp.zeros_like(h[:1])
    slopes = _tridiagonal(
        xp.concat([h[1:], last[1][None], zero]),
        xp.concat([first[0][None], 2 * (h[:-1] + h[1:]), last[0][None]]),
        xp.concat([zero, first[1][None], h[:-1]]),
        xp.concat([first[2][None], inner, last[2][None]]),
    )
    return _pieces(y, widths, m, slopes)


def _end_row(
    condition: _End, h: Array, m: Array, outward: int, is_parabola: bool
) -> tuple[Array, Array, Array]:
    """The factors of an end's slope and of its neighbour's, and the right side of their equation.

    The widths `h` and the chords `m` are counted from that end.
    """
    if isinstance(condition, str) and len(h) == 1:
        condition = 1, m[0]
    if isinstance(condition, tuple):
        order, value = condition
        if order == 1:
            return h[0], xp.zeros_like(h[0]), h[0] * value
        return 2 * h[0], h[0], h[0] * (3 * m[0] + outward / 2 * h[0] * value)
    if is_parabola:
        return h[0], h[0], 2 * h[0] * m[0]
    both = h[0] + h[1]
    return h[1], both, ((h[0] + 2 * both) * h[1] * m[0] + h[0] * h[0] * m[1]) / both


def _periodic_slopes(widths: Array, m: Array) -> Array:
    """Solve for the inner slopes as a function of the one at both ends, and then for that."""
    if len(m) == 1:
        return xp.concat([m, m])
    h = xp.reshape(widths, (len(m),))
    zero, row = xp.zeros_like(h[:1]), xp.arange(len(m) - 1, device=h.device)
    bands = xp.concat([h[2:], zero]), 2 * (h[:-1] + h[1:]), xp.concat([zero, h[:-2]])
    free = _tridiagonal(*bands, 3 * (widths[1:] * m[:-1] + widths[:-1] * m[1:]))
    coupling = xp.where(row == 0, h[1], 0) + xp.where(row == len(m) - 2, h[-2], 0)
    response = padded(_tridiagonal(*bands, coupling), m.ndim - 1)
    right = h[0] * (3 * m[-1] - free[-1]) + h[-1] * (3 * m[0] - free[0])
    shared = right / (h[0] * (2 - response[-1]) + h[-1] * (2 - response[0]))
    return xp.concat([shared[None], free - shared * response, shared[None]])


def _tridiagonal(below: Array, diagonal: Array, above: Array, right: Array) -> Array:
    """The diagonals are laid out as `solve_banded` takes them, and `right` has any further axes."""
    columns = xp.reshape(right, (len(right), right[0].size))
    bands = xp.stack([above, diagonal, below])
    return xp.reshape(solve_banded((1, 1), bands, columns, check_finite=False), right.shape)
