"""Write kernels/math/special/fits.wgsl: python scripts/fit_special.py (needs mpmath).

Each polynomial is a least-squares fit at Chebyshev nodes, weighted for relative error, which is
close to the best possible. Its degree is the least that brings the error under one rounding.
"""

import functools
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mpmath as mp
import numpy as np

mp.mp.dps = 80
NODES = 120
TARGET = Path(__file__).parents[1] / "kernels/math/special/fits.wgsl"


class Fit(NamedTuple):
    name: str
    meaning: str
    function: Callable
    low: float
    high: float
    centre: float = 0
    """The polynomial is in v - centre."""
    single: tuple[float, float] | None = None
    """The range in float32, if it is another; () if float32 has no need of the function."""
    crosses_zero: bool = False
    """If so, the error is absolute where the function is below 1/4."""


def erfcx(v):
    x = 4 / v - 4
    return mp.erfc(x) * mp.exp(x * x) / v


@functools.cache
def inverse_erf(w):
    """The x and y = erf(x) for which 1 - y^2 = exp(-w)."""
    y = mp.sqrt(-mp.expm1(-w))
    tail = -w - mp.log1p(y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - tail, mp.sqrt(w)), y


def stirling(v):
    x = 1 / v
    return mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1)


def gamma_weight(v):
    z = 4 / v - 4
    return mp.exp((z + 0.5) * mp.log1p(z) - z - mp.loggamma(z + 1))


def digamma(v):
    x = 4 / v - 3
    return (mp.log(x) - mp.psi(0, x)) * x


def bessel_far(order, v):
    return mp.besseli(order, 1 / v) * mp.exp(-1 / v) / mp.sqrt(v)


def hankel(order, part):
    def function(v):
        x = 1 / v
        return part(mp.mpc(mp.besselj(order, x), mp.bessely(order, x)) * mp.expj(-x) * mp.sqrt(x))

    return function


def y_near(order):
    def function(x):
        singular = mp.log(x) * mp.besselj(order, x) - order / x
        return (mp.bessely(order, x) - 2 / mp.pi * singular) / x**order

    return of_root(function)


def k_near(order):
    return of_root(
        lambda x: (
            (mp.besselk(order, x) + (-1) ** order * mp.log(x) * mp.besseli(order, x)) * x**order
        )
    )


def k_far(order):
    return lambda v: mp.besselk(order, x := 4 / v - 2) * mp.exp(x) * mp.sqrt(x)


def of_root(function):
    return lambda v: function(mp.sqrt(v))


# fmt: off
FITS = [
    Fit("erf", "erf(x) / x, for v = x^2", of_root(lambda x: mp.erf(x) / x), 0, 1),
    Fit("erfcx", "exp(x^2) erfc(x) / v, for v = 4 / (x + 4)", erfcx, 0, 1, 0.5),
    Fit("erfinv_middle", "erfinv(y) / y, for v = -log(1 - y^2)",
        lambda v: mp.fdiv(*inverse_erf(v)), 0, 6.25, 3.125),
    Fit("erfinv_tail", "erfinv(y) v^2, for v = (-log(1 - y^2))^(-1/4)",
        lambda v: inverse_erf(v**-4)[0] * v * v, 0.191, 0.633, 0.40625, (0.313, 0.633)),
    Fit("sine", "sin(pi x) / x, for v = x^2", of_root(lambda x: mp.sinpi(x) / x), 0, 0.25),
    Fit("gammaln", "gammaln(1 + v) / (v (v - 1))",
        lambda v: mp.loggamma(1 + v) / (v * (v - 1)), 0, 1, 0.5),
    Fit("stirling", "gammaln(x) - (x - 1/2) (log(x) - 1), for v = 1 / x", stirling, 0, 0.334),
    Fit("psi", "x (log(x) - psi(x)), for v = 4 / (x + 3)", digamma, 0, 1, 0.5),
    Fit("i0_near", "i0(x), for v = x^2", of_root(lambda x: mp.besseli(0, x)), 0, 144),
    Fit("i1_near", "i1(x) / x, for v = x^2", of_root(lambda x: mp.besseli(1, x) / x), 0, 144),
    Fit("i0_far", "i0e(x) sqrt(x), for v = 1 / x", lambda v: bessel_far(0, v), 0, 1 / 12),
    Fit("i1_far", "i1e(x) sqrt(x), for v = 1 / x", lambda v: bessel_far(1, v), 0, 1 / 12),
    Fit("j0_near", "j0(x), for v = x^2",
        of_root(lambda x: mp.besselj(0, x)), 0, 16, crosses_zero=True),
    Fit("j1_near", "j1(x) / x, for v = x^2",
        of_root(lambda x: mp.besselj(1, x) / x), 0, 16, crosses_zero=True),
    Fit("y0_near", "y0(x) - 2 log(x) j0(x) / pi, for v = x^2", y_near(0), 0, 16, crosses_zero=True),
    Fit("y1_near", "(y1(x) - 2 (log(x) j1(x) - 1 / x) / pi) / x, for v = x^2",
        y_near(1), 0, 16, crosses_zero=True),
    *(Fit(f"hankel{n}_{name}", f"{name}((j{n}(x) + i y{n}(x)) exp(-i x) sqrt(x)), for v = 1 / x",
          hankel(n, part), 0, 0.25, 0.125)
      for n in (0, 1) for name, part in (("real", mp.re), ("imag", mp.im))),
    Fit("k0_near", "k0(x) + log(x) i0(x), for v = x^2", k_near(0), 0, 4),
    Fit("k1_near", "x (k1(x) - log(x) i1(x)), for v = x^2", k_near(1), 0, 4, crosses_zero=True),
    Fit("k0_far", "k0(x) exp(x) sqrt(x), for v = 4 / (x + 2)", k_far(0), 0, 1, 0.5),
    Fit("k1_far", "k1(x) exp(x) sqrt(x), for v = 4 / (x + 2)", k_far(1), 0, 1, 0.5),
    Fit("gamma_weight", "(z + 1)^(z + 1/2) exp(-z) / gamma(z + 1), for v = 4 / (z + 4)",
        gamma_weight, 0, 1, 0.5, ()),
    Fit("atanh", "2 (atanh(s) - s) / s^3, for v = s^2",
        of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3), 0, 0.3601, 0, ()),
    Fit("expm1", "expm1(v) / v", lambda v: mp.expm1(v) / v, -0.5, 0.001, 0, ()),
]
# fmt: on


def coefficients(fit, low, high, tolerance):
    """From the constant term up."""
    middle, radius = (mp.mpf(low) + high) / 2, (mp.mpf(high) - low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * k + 1) / (2 * NODES)) for k in range(NODES)]
    exact = np.array([fit.function(v) for v in nodes])
    column = 1 / (np.maximum(abs(exact), mp.mpf(0.25)) if fit.crosses_zero else exact)
    offsets = np.array(nodes) - fit.centre
    rest = exact * column
    # Gram-Schmidt on the weighted powers, each kept beside its own coefficients.
    basis, result = [], np.zeros(NODES, object)
    for degree in range(NODES // 2):
        values, terms = column, np.eye(NODES, dtype=int)[degree].astype(object)
        for other_values, other_terms in basis:
            share = values @ other_values
            values, terms = values - other_values * share, terms - other_terms * share
        norm = mp.sqrt(values @ values)
        basis.append((values / norm, terms / norm))
        share = rest @ values / norm**2
        rest, result, column = rest - values * share, result + terms * share, column * offsets
        if max(abs(rest)) < tolerance:
            return result[: degree + 1]
    raise ArithmeticError(f"{fit.name} does not converge")


def statement(fit, low, high, dtype):
    terms = coefficients(fit, low, high, float(np.finfo(dtype).eps) / 2)
    numbers = ", ".join(str(dtype(float(term))) for term in terms)
    variable = f"v - {fit.centre}" if fit.centre else "v"
    lines = textwrap.fill(numbers, 100, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return f"    return T(horner({variable},\n{lines}));\n"


def declaration(fit):
    body = statement(fit, fit.low, fit.high, np.float64)
    if fit.single != ():
        single = statement(fit, *fit.single or (fit.low, fit.high), np.float32)
        body = f"{{% if T.size == 4 %}}\n{single}{{% else %}}\n{body}{{% endif %}}\n"
    heading = f"// {fit.meaning} in [{fit.low:g}, {fit.high:.3g}]"
    return f"{heading}\nfn fit_{fit.name}_T(v: T) -> T {{\n{body}}}\n"


if __name__ == "__main__":
    opening = "// Polynomial fits, written by scripts/fit_special.py.\n// Types: float\n"
    TARGET.write_text("\n".join([opening, *map(declaration, FITS)]), encoding="utf-8")
