"""The derivatives of the standard's elementwise operations, and of the activations."""

from __future__ import annotations

import math
from typing import Any

from .._core import activations, numpy_ops, ops, smooth
from .._core.dtypes import BOOL, complex_of
from .._core.operation import COPY, POSITION, WHERE, WRAP
from .._core.tensor import Tensor, apply, where
from .adjoint import Masked
from .algebra import equal, exp, horner, log, logistic_slope, nonzero, real, sign, sqrt
from .rules import constant, partials

constant(
    "its result is integers or bools",
    *(ops.BITWISE_AND, ops.BITWISE_INVERT, ops.BITWISE_OR, ops.BITWISE_XOR),
    *(ops.BITWISE_LEFT_SHIFT, ops.BITWISE_RIGHT_SHIFT, POSITION.op, WRAP),
    *(ops.EQUAL, ops.NOT_EQUAL, ops.GREATER, ops.GREATER_EQUAL, ops.LESS, ops.LESS_EQUAL),
    *(ops.ISFINITE, ops.ISINF, ops.ISNAN, ops.SIGNBIT),
    *(ops.LOGICAL_AND, ops.LOGICAL_NOT, ops.LOGICAL_OR, ops.LOGICAL_XOR),
)
constant(
    "it is flat between its steps", ops.CEIL, ops.FLOOR, ops.FLOOR_DIVIDE, ops.ROUND, ops.TRUNC
)
constant("that is what it is for", smooth.StopGradient)

# Arithmetic

partials(COPY, lambda g: g)
partials(smooth.StraightThrough, None, lambda g: g)
partials(smooth.UndefinedSlope, lambda g, y: where(y, math.nan, g), None, analytic=False)
partials(ops.POSITIVE, lambda g: g)
partials(ops.NEGATIVE, lambda g: -g)
partials(ops.ADD, lambda g: g, lambda g: g)
partials(ops.SUBTRACT, lambda g: g, lambda g: -g)
partials(ops.MULTIPLY, lambda g, y: g * y, lambda g, x: g * x, scalars=True)
partials(ops.DIVIDE, lambda g, y: g / y, lambda g, y, out: -(g / y) * out, scalars=True)
partials(ops.RECIPROCAL, lambda g, out: -g * out * out)
partials(ops.REMAINDER, lambda g: g, lambda g, x, y: -g * apply(ops.FLOOR_DIVIDE, x, y))
partials(ops.NEXTAFTER, lambda g: g, None)
partials(ops.COPYSIGN, lambda g, x, out: g * sign(x) * sign(out), None)
partials(
    ops.HYPOT, lambda g, x, out: g * (x / nonzero(out)), lambda g, y, out: g * (y / nonzero(out))
)

# Choices


def _share(g: Tensor, wins: Tensor, x: Any, y: Any) -> Masked:
    tie = equal(x, y)
    return Masked(where(wins, g, where(tie, g * 0.5, 0)), wins | tie)


def _only(chosen: Tensor, g: Tensor) -> Masked:
    return Masked(where(chosen, g, 0), chosen)


partials(
    WHERE,
    None,
    lambda g, x: _only(x.astype(BOOL), g),
    lambda g, x: _only(~x.astype(BOOL), g),
    analytic=False,
)
partials(
    ops.MAXIMUM,
    lambda g, x, y: _share(g, x > y, x, y),
    lambda g, x, y: _share(g, y > x, x, y),
    scalars=True,
)
partials(
    ops.MINIMUM,
    lambda g, x, y: _share(g, x < y, x, y),
    lambda g, x, y: _share(g, y < x, x, y),
    scalars=True,
)
partials(
    activations.CLIP_BELOW,
    lambda g, x, y: _only(~(x < y), g),
    lambda g, x, y: _only(x < y, g),
    scalars=True,
)
partials(
    activations.CLIP_ABOVE,
    lambda g, x, y: _only(~(x > y), g),
    lambda g, x, y: _only(x > y, g),
    scalars=True,
)

# The parts of complex numbers


def _sign(g: Tensor, x: Tensor) -> Tensor | None:
    if x.dtype.kind != "c":
        return None
    unit = sign(x)
    return where(equal(x, 0), 0, (g - unit * real(g * unit.conj())) / nonzero(abs(x)))


partials(ops.ABS, lambda g, x: g * sign(x), analytic=False)
partials(ops.SIGN, _sign, analytic=False)
partials(ops.CONJ, lambda g: g.conj())
partials(ops.REAL_PART, lambda g: g)
partials(ops.IMAG, lambda g: g.astype(complex_of(g.dtype)) * 1j)

# Powers

_CHEAP_POWERS = {2: ops.SQUARE, 3: ops.CUBE, 0.5: ops.HALF_POWER, -1: ops.RECIPROCAL}


def _power(x: Tensor, n: Any) -> Tensor:
    if n in _CHEAP_POWERS:
        return apply(_CHEAP_POWERS[n], x)
    if x.dtype.kind == "c":
        return apply(ops.WHOLE_POWER if n in range(100) else ops.POW, x, complex(n))
    return apply(
        ops.SMALL_POWER if n in (-4, -3, -2.5, -2, -1.5, -0.5, 1.5, 2.5, 4) else ops.POW, x, n
    )


def _by_base(g: Tensor, x: Tensor, y: Any) -> Tensor | None:
    if type(y) is Tensor:
        power = apply(ops.POW, where(equal(x, 0) & equal(y, 0), 1, x), y - 1)
        if x.dtype.kind == "c":  # the general power goes through log(x), which 0 does not have
            power = where(equal(x, 0) & equal(y, 1), apply(ops.WHOLE_POWER, x, y - 1), power)
        return g * y * power
    if y in (0, 1):
        return g if y else None
    return g * y * (x if y == 2 else _power(x, y - 1))


def _by_exponent(g: Tensor, x: Any, out: Tensor) -> Tensor:
    return g * out * log(nonzero(x if type(x) is Tensor else g.backend.full((), x, g.dtype)))


def _upward(value: Any, y: Any) -> Any:
    """`whole_power` ignores the sign of its exponent."""
    return (
        where(real(y) < 0, -value, value) if type(y) is Tensor else -value if y.real < 0 else value
    )


partials(ops.POW, _by_base, _by_exponent, scalars=True)
partials(ops.SMALL_POWER, _by_base, _by_exponent, scalars=True)
partials(
    ops.WHOLE_POWER,
    lambda g, x, y: _by_base(g, x, _upward(y, y)),
    lambda g, x, y, out: _by_exponent(_upward(g, y), x, out),
    scalars=True,
)
partials(ops.SQUARE, lambda g, x: g * 2 * x)
partials(ops.CUBE, lambda g, x: g * 3 * x * x)
partials(ops.SQRT, lambda g, out: g * 0.5 / out)
partials(ops.HALF_POWER, lambda g, out: g * 0.5 / out)

# Exponentials and logarithms


def _sigmoid(x: Tensor) -> Tensor:
    return apply(activations.SIGMOID, x)


def _lead(x: Tensor, y: Tensor) -> Tensor:
    """x - y, and zero for equal infinities."""
    return where(apply(ops.ISINF, x) & equal(x, y), 0, x - y)


partials(ops.EXP, lambda g, out: g * out)
partials(ops.EXPM1, lambda g, x: g * exp(x))
partials(ops.LOG, lambda g, x: g / x)
partials(ops.LOG1P, lambda g, x: g / (x + 1))
partials(ops.LOG2, lambda g, x: g / x * math.log2(math.e))
partials(ops.LOG10, lambda g, x: g / x * math.log10(math.e))
partials(
    ops.LOGADDEXP,
    lambda g, x, y: g * _sigmoid(_lead(x, y)),
    lambda g, x, y: g * _sigmoid(_lead(y, x)),
)
partials(
    smooth.LogAddExp2,
    lambda g, x, y: g * _sigmoid(_lead(x, y) * math.log(2)),
    lambda g, x, y: g * _sigmoid(_lead(y, x) * math.log(2)),
)

# Trigonometry


def _over_squares(top: Tensor, x: Tensor, y: Tensor) -> Tensor:
    radius = nonzero(apply(ops.HYPOT, x, y))
    return top / radius / radius


def _plus_one(x: Tensor) -> Tensor:
    """On a branch cut the sign of an imaginary zero picks the side. Only a subtraction keeps it."""
    return x - -1


def _cosine_of_asin(x: Tensor) -> Tensor:
    return sqrt((-(x - 1) if x.dtype.kind == "c" else 1 - x) * _plus_one(x))


def _tan(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    # Far from the real axis the tangent tends to i or -i, and 1 + out**2 would cancel.
    slope = 1 + out * out
    if x.dtype.kind == "c":
        slope = where(abs(slope) < 0.5, smooth.SechSquared()(x * 1j), slope)
    return g * slope


_SINC_SLOPE = [(-1) ** k * 2 * k / math.factorial(2 * k + 1) for k in range(1, 10)]


def _sinc(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    # Near 0 the two terms cancel, and the Taylor series takes over.
    near = x * horner(_SINC_SLOPE, x * x)
    return g * where(abs(x) < 1, near, (apply(ops.COS, x) - out) / x)


partials(smooth.Sinc, _sinc)
partials(smooth.SechSquared, lambda g, x, out: g * -2 * out * apply(ops.TANH, x))
partials(ops.SIN, lambda g, x: g * apply(ops.COS, x))
partials(ops.COS, lambda g, x: -g * apply(ops.SIN, x))
partials(ops.TAN, _tan)
partials(ops.SINH, lambda g, x: g * apply(ops.COSH, x))
partials(ops.COSH, lambda g, x: g * apply(ops.SINH, x))
partials(ops.TANH, lambda g, x: g * smooth.SechSquared()(x))
partials(ops.ASIN, lambda g, x: g / _cosine_of_asin(x))
partials(ops.ACOS, lambda g, x: -g / _cosine_of_asin(x))
partials(ops.ATAN, lambda g, x: g / (1 + x * x))
partials(ops.ASINH, lambda g, out: g / apply(ops.COSH, out))
partials(ops.ACOSH, lambda g, x: g / (sqrt(x - 1) * sqrt(_plus_one(x))))
partials(ops.ATANH, lambda g, x: g / ((1 - x) * (1 + x)))
partials(
    ops.ATAN2,
    lambda g, x, y: g * _over_squares(y, x, y),
    lambda g, x, y: -g * _over_squares(x, x, y),
)

# NumPy's additions

constant(
    "its result is whole numbers", numpy_ops.BIT_COUNT, numpy_ops.FREXP_EXPONENT, numpy_ops.GCD
)
partials(numpy_ops.CBRT, lambda g, out: g / (3 * out * out))
partials(numpy_ops.EXP2, lambda g, out: g * out * math.log(2))
partials(numpy_ops.LDEXP, lambda g, y: apply(numpy_ops.LDEXP, g, y), None)
partials(
    numpy_ops.FREXP_FRACTION,
    lambda g, x: apply(numpy_ops.LDEXP, g, -apply(numpy_ops.FREXP_EXPONENT, x)),
)

# Activations


def _within(x: Tensor, limit: float) -> Tensor:
    """`x`, clipped where a slope has long been constant, so that infinity never meets zero."""
    return apply(activations.CLIP_ABOVE, apply(activations.CLIP_BELOW, x, -limit), limit)


def _gelu(g: Tensor, x: Tensor) -> Tensor:
    x = _within(x, 50)
    # gelu(x) / x is the distribution function, which the host has no other way to without SciPy.
    small = abs(x) < 1e-3
    away = where(small, 1, x)
    scale = 1 / math.sqrt(2 * math.pi)
    below = where(small, 0.5 + scale * x * (1 - x * x / 6), apply(activations.GELU, away) / away)
    return g * (below + scale * x * exp(x * x * -0.5))


def _silu(g: Tensor, x: Tensor) -> Tensor:
    return g * (_sigmoid(x) + _within(x, 1000) * logistic_slope(x))


partials(activations.GELU, _gelu)
partials(activations.SILU, _silu)
partials(activations.SIGMOID, lambda g, x: g * logistic_slope(x))
partials(activations.SOFTPLUS, lambda g, x: g * _sigmoid(x))
