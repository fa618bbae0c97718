"""Polynomials as vectors of coefficients, highest power first.

NumPy drops leading zeros, but a coefficient that is zero still has a derivative. So a vector that
has lost some remembers them, and the functions here take their derivatives from the whole.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_int, straight_through
from .._api.array_object import Array
from .._api.composite import composite
from .._api.precision import in_float64
from .._core.primitives import Read
from .._core.smooth import StopGradient
from .._core.tensor import Tensor
from .._devices.transfer import to_numpy
from . import linalg
from ._common import check_ndim, floating, positions
from ._grids import vander
from ._operands import ArrayLike, as_array, as_arrays, is_scalar
from ._shapes import trim_zeros, with_axes

__all__ = [
    "poly", "poly1d", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub",
    "polyval", "roots",
]  # fmt: skip

# Each takes a pass, and far fewer divide any coefficient down to zero.
_MAX_INTEGRALS = 1 << 12

_DROPPED: weakref.WeakKeyDictionary[Tensor, Array] = weakref.WeakKeyDictionary()
"""The leading zeros that belong before a vector of coefficients."""


def _coefficients(function: str, *polynomials: Any) -> list[Array]:
    plain = [p.coeffs if isinstance(p, poly1d) else p for p in polynomials]
    return [x if x.ndim else with_axes(x, 1) for x in as_arrays(function, *plain)]


def _as_given(result: Array, *polynomials: Any) -> Any:
    return poly1d(result) if any(isinstance(p, poly1d) for p in polynomials) else result


def _extended(x: Array, size: int) -> Array:
    return xp.concat([xp.zeros(max(size - x.size, 0), dtype=x.dtype, device=x.device), x])


def _whole(x: Array) -> Array:
    """`x` after the leading zeros that it has lost."""
    dropped = _DROPPED.get(x._tensor)
    return x if dropped is None else xp.concat([dropped, x])


def _remembering(x: Array, whole: Array) -> Array:
    """`x`, which is the end of `whole`, with a note of the rest."""
    if whole.size > x.size and x.dtype.kind in "fc":
        rest = whole[: whole.size - x.size]
        _DROPPED[x._tensor] = straight_through(xp.zeros_like(rest), rest)
    return x


def _trimmed(x: Array) -> Array:
    """Without leading zeros, but with one coefficient at least."""
    rest = trim_zeros(x, "f")
    if not rest.size:
        last = _extended(x[-1:], 1)
        rest = straight_through(xp.zeros_like(last), last)
    return _remembering(rest, _whole(x))


def _computed(function: Callable[..., Array], *polynomials: Array) -> Array:
    """A function from polynomials to a polynomial, with derivatives by their lost zeros too."""
    result = function(*polynomials)
    if not any(x._tensor in _DROPPED for x in polynomials):
        return result
    whole = _extended(function(*map(_whole, polynomials)), result.size)
    return _remembering(straight_through(result, whole[whole.size - result.size :]), whole)


def _sum(a: Array, b: Array) -> Array:
    return _extended(a, b.size) + _extended(b, a.size)


def _difference(a: Array, b: Array) -> Array:
    return _extended(a, b.size) - _extended(b, a.size)


def _derivative(x: Array) -> Array:
    return x[:-1] * xp.arange(x.size - 1, 0, -1, device=x.device)


def _antiderivative(x: Array, constant: Array) -> Array:
    return xp.concat([x / xp.arange(x.size, 0, -1, device=x.device), constant[None]])


@composite
def polyval(p: Any, x: Any) -> Any:
    """The polynomial's values at `x`, by Horner's rule."""
    if isinstance(x, poly1d):
        result: Any = poly1d(xp.zeros_like(x.coeffs[:1]))
        terms = as_array("polyval", getattr(p, "coeffs", p), x.coeffs.device)
    else:
        terms, x = as_arrays("polyval", getattr(p, "coeffs", p), x)
        result = xp.zeros_like(x)
    for term in _whole(terms):
        result = result * x + term
    return result


def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials."""
    a, b = _coefficients("polyadd", a1, a2)
    return _as_given(_computed(_sum, a, b), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    a, b = _coefficients("polysub", a1, a2)
    return _as_given(_computed(_difference, a, b), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials."""
    a, b = map(_trimmed, _coefficients("polymul", a1, a2))
    return _as_given(_computed(xp.convolve, a, b), a1, a2)


def _long_division(a: Array, b: Array) -> tuple[Array, Array]:
    rest, steps = xp.astype(a, xp.result_type(a, b)), a.size - b.size + 1
    quotient = xp.zeros(max(steps, 1), dtype=rest.dtype, device=rest.device)
    for k in range(steps):
        quotient[k] = rest[k] / b[0]
        rest[k : k + b.size] -= quotient[k] * b
    return quotient, rest


def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """The quotient and the remainder of two polynomials."""
    a, b = map(floating, _coefficients("polydiv", u, v))
    quotient, rest = whole_quotient, whole_rest = _long_division(a, b)
    if a._tensor in _DROPPED:
        whole_quotient, whole_rest = _long_division(_whole(a), b)
        quotient = straight_through(quotient, whole_quotient[-quotient.size :])
        rest = straight_through(rest, whole_rest[-rest.size :])
    significant = ~(abs(rest) <= 1e-8) | (positions(rest.size, rest) == rest.size - 1)
    # The terms from the divisor's degree up are zero whatever the coefficients are.
    rest = _remembering(rest[int(xp.argmax(significant)) :], whole_rest[-max(b.size - 1, 1) :])
    return _as_given(_remembering(quotient, whole_quotient), u, v), _as_given(rest, u, v)


def _order(function: str, m: Any) -> int:
    if int(m) < 0:
        raise ValueError(f"{function}: the order cannot be negative, got {m}")
    return int(m)


def polyder(p: Any, m: int = 1) -> Any:
    """The `m`-th derivative."""
    (x,) = _coefficients("polyder", p)
    for _ in range(min(_order("polyder", m), _whole(x).size + 1)):
        x = _computed(_derivative, x)
    return _as_given(x, p)


def polyint(p: Any, m: int = 1, k: ArrayLike = None) -> Any:
    """The `m`-th antiderivative, with the constants `k` in the order of integration."""
    x, constants = _coefficients("polyint", p, 0.0 if k is None else k)
    if (m := _order("polyint", m)) > _MAX_INTEGRALS:
        raise ValueError(f"polyint: the order is {m:,}, and the limit is {_MAX_INTEGRALS:,}")
    if 1 != constants.size < m:
        raise ValueError(f"polyint: needs one constant or {m}, got {constants.size}")
    for i in range(m):
        x = _computed(_antiderivative, x, constants[i % constants.size])
    return _as_given(x, p)


def _polished(zeros: Array, p: Array) -> Array:
    """The zeros of `p`, with the derivatives that two of Newton's steps from them have."""
    near, slopes = Array(StopGradient()(zeros._tensor)), _derivative(p)
    for _ in range(2):
        slope = polyval(slopes, near)
        near = near - xp.where(slope == 0, 0, polyval(p, near) / slope)
    return straight_through(zeros, near)


def roots(p: Any) -> Array:
    """The zeros of a polynomial: the eigenvalues of its companion matrix."""
    (x,) = _coefficients("roots", p)
    check_ndim("roots", x, 1, 1)
    whole, leading = _whole(x), floating(trim_zeros(x, "f"))
    x = trim_zeros(leading, "b")
    found = xp.empty(0, device=x.device)
    if x.size > 1:
        companion = xp.eye(x.size - 1, k=-1, dtype=x.dtype, device=x.device)
        companion[0] = -x[1:] / x[0]
        found = xp.linalg.eigvals(companion)
        if x.dtype.kind != "c" and not xp.any(found.imag):
            found = found.real
    found = xp.concat([found, xp.zeros(leading.size - x.size, dtype=found.dtype, device=x.device)])
    # The companion matrix has left out the zeros at both ends, on which the result also depends.
    return _polished(found, whole) if whole.size > x.size and found.size else found


def poly(seq_of_zeros: ArrayLike) -> Any:
    """The monic polynomial with these zeros, or the characteristic one of a square matrix."""
    (zeros,) = _coefficients("poly", seq_of_zeros)
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] > 0:
        zeros = linalg.eigvals(zeros)
    check_ndim("poly", zeros, 1, 1)
    if not zeros.size:
        return 1.0
    zeros = floating(zeros)
    result = xp.zeros(zeros.size + 1, dtype=zeros.dtype, device=zeros.device)
    result[0] = 1
    for zero in zeros:
        result[1:] -= zero * result[:-1]
    paired = zeros.dtype.kind == "c" and xp.array_equal(xp.sort(zeros), xp.sort(xp.conj(zeros)))
    return result.real.copy() if paired else result


@in_float64
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of degree `deg` that fits points, or each column of `y`, by least squares.

    `w` weighs the residuals. `full` adds what `lstsq` gives, and `cov` the covariance.
    """
    x, y = map(floating, as_arrays("polyfit", x, y))
    terms = _order("polyfit", deg) + 1
    if x.ndim != 1 or not x.size or y.ndim > 2 or y.shape[:1] != x.shape:
        raise TypeError(f"polyfit: needs a vector and as many rows, got {x.shape} and {y.shape}")
    rcond = x.size * xp.finfo(x).eps if rcond is None else rcond
    design, columns = vander(x, terms), (..., *[None] * (y.ndim - 1))
    if w is not None:
        weights = floating(as_array("polyfit", w, x.device))
        if weights.shape != x.shape:
            raise TypeError(f"polyfit: w must have shape {x.shape}, got {weights.shape}")
        design, y = design * weights[:, None], y * weights[columns]
    scale = xp.linalg.vector_norm(design, axis=0)  # columns of one length condition it better
    design = design / scale
    fit, residuals, rank, values = linalg.lstsq(design, y, rcond)
    fit = fit / scale[columns]
    if full:
        return fit, residuals, rank, values, rcond
    if not cov:
        return fit
    covariance = (xp.linalg.inv(design.T @ design) / (scale[:, None] * scale))[columns]
    if cov == "unscaled":
        return fit, covariance
    if x.size <= terms:
        raise ValueError("polyfit: scaling the covariance needs more points than coefficients")
    return fit, covariance * (residuals / (x.size - terms))


class poly1d:
    """A polynomial that can be called and computed with, from coefficients or, with `r`, zeros."""

    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = None

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        (x,) = _coefficients("poly1d", poly(c_or_r) if r else c_or_r)
        check_ndim("poly1d", x, 1, 1)
        self.coeffs = _trimmed(x)
        self.variable = variable or getattr(c_or_r, "variable", "x")

    c = coef = coefficients = property(lambda self: self.coeffs, doc="The coefficients.")
    order = o = property(lambda self: self.coeffs.size - 1, doc="The degree.")
    r = roots = property(lambda self: roots(self.coeffs), doc="The zeros.")

    def __call__(self, val: Any) -> Any:
        return polyval(self, val)

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Array]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> Array:
        terms = self.coeffs if power <= self.order else _whole(self.coeffs)
        return terms[-1 - power] if 0 <= power < terms.size else xp.zeros_like(terms[0])

    def __setitem__(self, power: int, value: Any) -> None:
        size = _order("poly1d", power) + 1
        if size > self.coeffs.size:
            whole = _extended(_whole(self.coeffs), size)
            self.coeffs = _remembering(whole[-size:], whole)
        self.coeffs[-1 - power] = value

    def __repr__(self) -> str:
        return repr(np.poly1d(to_numpy(self.coeffs._tensor, "print", Read)))

    def __str__(self) -> str:
        return str(np.poly1d(to_numpy(self.coeffs._tensor, "print", Read), variable=self.variable))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, poly1d) and xp.array_equal(self.coeffs, other.coeffs)

    def _each(self, function: Callable[[Array], Array]) -> poly1d:
        return poly1d(_computed(function, self.coeffs))

    def __neg__(self) -> poly1d:
        return poly1d(-_whole(self.coeffs))

    def __pos__(self) -> poly1d:
        return self

    def __add__(self, other: Any) -> poly1d:
        return polyadd(self, other)

    def __sub__(self, other: Any) -> poly1d:
        return polysub(self, other)

    def __rsub__(self, other: Any) -> poly1d:
        return polysub(other, self)

    def __mul__(self, other: Any) -> poly1d:
        return self._each(lambda x: x * other) if is_scalar(other) else polymul(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        scalar = is_scalar(other) or (type(other) is Array and not other.ndim)
        return self._each(lambda x: x / other) if scalar else polydiv(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return poly1d(other / self.coeffs) if is_scalar(other) else polydiv(other, self)

    def __pow__(self, power: int) -> poly1d:
        result = xp.ones_like(self.coeffs[:1])
        for _ in range(_order("poly1d", as_int("poly1d", "the power", power))):
            result = _computed(xp.convolve, result, self.coeffs)
        return poly1d(result)

    def deriv(self, m: int = 1) -> poly1d:
        """The `m`-th derivative."""
        return polyder(self, m)

    def integ(self, m: int = 1, k: ArrayLike = 0) -> poly1d:
        """The `m`-th antiderivative."""
        return polyint(self, m, k)
