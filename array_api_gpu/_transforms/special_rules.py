"""The derivatives of the special functions."""

from __future__ import annotations

import math
from collections.abc import Callable

from .._core import ops, rejection, special_ops as special
from .._core.operation import Op
from .._core.tensor import Tensor, apply, where
from .algebra import equal, exp, horner, log, logistic_slope, sign, sqrt
from .rules import constant, missing, partials

_SHAPE = "its derivative by a shape parameter or by degrees of freedom is not built"
_ORDER = "its derivative by the exponent is not built"
_BESSEL_ORDER = "its derivative by the order is not built"
_ROOT_PI = math.sqrt(math.pi)
_ROOT_TAU = math.sqrt(math.tau)


def _gammaln(x: Tensor) -> Tensor:
    return apply(special.GAMMALN, x)


def _psi(x: Tensor) -> Tensor:
    return apply(special.PSI, x)


def _ratio(x: Tensor, y: Tensor) -> Tensor:
    """x / y, and zero for 0 / 0."""
    return x / where(equal(x, 0) & equal(y, 0), 1, y)


_I1_OVER_X = [0.5 / (4**k * math.factorial(k) * math.factorial(k + 1)) for k in range(7)]


def _over(out: Tensor, x: Tensor, square: Tensor, scale: Tensor | float = 1) -> Tensor:
    """A Bessel function of order 1, divided by its argument.

    Near 0 the quotient's derivatives would cancel, so it is `scale` times a series in `square`.
    """
    return where(abs(x) < 0.25, horner(_I1_OVER_X, square) * scale, out / x)


def _scaled_bessel_slope(order: int, x: Tensor, near: Tensor) -> Tensor:
    """The slope of `i0e` or `i1e` at |x|. Far out, the terms of `near` cancel, and Hankel's
    expansion takes over."""
    coefficients, term = [], 1 / _ROOT_TAU
    for k in range(16):
        coefficients.append(-(k + 0.5) * term)
        term *= ((2 * k + 1) ** 2 - 4 * order**2) / (8 * (k + 1))
    inverse = 1 / abs(x)
    return where(abs(x) > 40, horner(coefficients, inverse) * inverse * sqrt(inverse), near)


def _i0e(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    return g * sign(x) * _scaled_bessel_slope(0, x, abs(apply(special.I1E, x)) - out)


def _i1e(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    near = apply(special.I0E, x) - sign(x) * out - _over(out, x, x * x, exp(-abs(x)))
    return g * _scaled_bessel_slope(1, x, near)


def _gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return exp(apply(special.XLOGY, a - 1, x) - x - _gammaln(a))


def _beta_density(a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    powers = apply(special.XLOGY, a - 1, x) + apply(special.XLOG1PY, b - 1, -x)
    return exp(powers + _gammaln(a + b) - _gammaln(a) - _gammaln(b))


def _student_density(df: Tensor, t: Tensor) -> Tensor:
    # Where the difference of two `gammaln` would lose its digits, its series has them all.
    series = (1 / (24 * df * df) - 0.25) / df
    exact = _gammaln((df + 1) * 0.5) - _gammaln(df * 0.5) - 0.5 * log(df * 0.5)
    finite = apply(ops.MINIMUM, df, 1e100)
    decay = (finite + 1) * 0.5 * apply(ops.LOG1P, t * t / finite)
    return exp(where(df > 1000, series, exact) - decay) / _ROOT_TAU


def _log_ndtr(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    # Far to the left the two terms of the exponent cancel, and a continued fraction takes over.
    far = x < -12
    fraction = t = where(far, -x, 12)
    for k in range(10, 0, -1):
        fraction = t + k / fraction
    return g * where(far, fraction, exp(where(far, 0, x * x * -0.5 - out)) / _ROOT_TAU)


def _erfcx(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    # Far to the right the two terms cancel, and a continued fraction gives their difference.
    far = x > 6
    fraction = t = where(far, x, 6)
    for k in range(16, 1, -1):
        fraction = t + k / 2 / fraction
    return g * where(far, -out / fraction, 2 * x * out - 2 / _ROOT_PI)


partials(special.ERF, lambda g, x: g * exp(-x * x) * (2 / _ROOT_PI))
partials(special.ERFC, lambda g, x: g * exp(-x * x) * (-2 / _ROOT_PI))
partials(special.ERFCX, _erfcx)
partials(special.ERFINV, lambda g, out: g * exp(out * out) * (_ROOT_PI / 2))
partials(special.NDTR, lambda g, x: g * exp(x * x * -0.5) / _ROOT_TAU)
partials(special.NDTRI, lambda g, out: g * exp(out * out * 0.5) * _ROOT_TAU)
partials(special.LOG_NDTR, _log_ndtr)
partials(special.EXPIT, lambda g, x: g * logistic_slope(x))
partials(special.LOGIT, lambda g, x: g / (x * (1 - x)))

partials(special.ENTR, lambda g, x: -g * (log(x) + 1))
partials(special.REL_ENTR, lambda g, x, y: g * (log(x / y) + 1), lambda g, x, y: -g * _ratio(x, y))
partials(special.XLOGY, lambda g, y: g * log(y), lambda g, x, y: g * _ratio(x, y))
partials(
    special.XLOG1PY, lambda g, y: g * apply(ops.LOG1P, y), lambda g, x, y: g * _ratio(x, y + 1)
)

partials(special.GAMMA, lambda g, x, out: g * out * _psi(x))
partials(
    special.BETA,
    lambda g, x, y, out: g * out * (_psi(x) - _psi(x + y)),
    lambda g, x, y, out: g * out * (_psi(y) - _psi(x + y)),
)
partials(
    special.BETALN,
    lambda g, x, y: g * (_psi(x) - _psi(x + y)),
    lambda g, x, y: g * (_psi(y) - _psi(x + y)),
)
partials(special.GAMMALN, lambda g, x: g * _psi(x))
partials(special.PSI, lambda g, x: g * apply(special.HURWITZ_ZETA, 2.0, x))
partials(
    special.HURWITZ_ZETA, _ORDER, lambda g, x, y: -g * x * apply(special.HURWITZ_ZETA, x + 1, y)
)
partials(special.RIEMANN_ZETA, _ORDER)
constant("it is defined for whole numbers only", special.SIGNED_FACTORIAL)

partials(special.GAMMAINC, _SHAPE, lambda g, x, y: g * _gamma_density(x, y))
partials(special.GAMMAINCC, _SHAPE, lambda g, x, y: -g * _gamma_density(x, y))
partials(special.CHDTR, _SHAPE, lambda g, x, y: g * 0.5 * _gamma_density(x * 0.5, y * 0.5))
partials(special.CHDTRC, _SHAPE, lambda g, x, y: g * -0.5 * _gamma_density(x * 0.5, y * 0.5))
partials(special.BETAINC, _SHAPE, _SHAPE, lambda g, x, y, z: g * _beta_density(x, y, z))
partials(special.BETAINCC, _SHAPE, _SHAPE, lambda g, x, y, z: -g * _beta_density(x, y, z))
partials(special.STDTR, _SHAPE, lambda g, x, y: g * _student_density(x, y))

partials(special.I0, lambda g, x: g * apply(special.I1, x))
partials(special.I1, lambda g, x, out: g * (apply(special.I0, x) - _over(out, x, x * x)))
partials(special.I0E, _i0e)
partials(special.I1E, _i1e)
partials(special.J0, lambda g, x: -g * apply(special.J1, x))
partials(special.J1, lambda g, x, out: g * (apply(special.J0, x) - _over(out, x, -x * x)))
partials(special.Y0, lambda g, x: -g * apply(special.Y1, x))
partials(special.Y1, lambda g, x, out: g * (apply(special.Y0, x) - out / x))
partials(special.K0, lambda g, x: -g * apply(special.K1, x))
partials(special.K1, lambda g, x, out: -g * (apply(special.K0, x) + out / x))


def _bessel_slope(op: Op, below: float, above: float) -> Callable[..., Tensor]:
    """The derivative is a sum of the two neighbouring orders, with these weights."""
    return lambda g, x, y: g * (below * apply(op, x - 1, y) + above * apply(op, x + 1, y))


for _part in special.JV_PARTS:
    partials(_part, _BESSEL_ORDER, _bessel_slope(_part, 0.5, -0.5))
for _part in special.IV_PARTS:
    partials(_part, _BESSEL_ORDER, _bessel_slope(_part, 0.5, 0.5))
partials(special.KV, _BESSEL_ORDER, _bessel_slope(special.KV, -0.5, -0.5))

missing(
    "a draw by rejection has no derivative by its parameters",
    *(draw.op for draw in (rejection.COUNT, rejection.GAMMA, rejection.VON_MISES, rejection.ZIPF)),
)
