"""The standard's elementwise functions. `docs/accuracy.md` has their errors and special cases."""

from __future__ import annotations

from .._core import ops
from .arguments import binary, unary
from .array_object import Array
from .lending import call_beside
from .scalar_rules import clamp, compare, power

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "clip", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1", "floor",
    "floor_divide", "greater", "greater_equal", "hypot", "imag", "isfinite", "isinf", "isnan",
    "less", "less_equal", "log", "log1p", "log2", "log10", "logaddexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "real", "reciprocal", "remainder", "round", "sign",
    "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
]  # fmt: skip


def abs(x: Array, /) -> Array:
    """The magnitude of each element, as a real number.

    >>> import array_api_gpu as xp
    >>> xp.abs(xp.asarray([-2, 1])).tolist()
    [2, 1]
    """
    return unary(ops.ABS, x)


def acos(x: Array, /) -> Array:
    """The inverse cosine, in radians."""
    return unary(ops.ACOS, x)


def acosh(x: Array, /) -> Array:
    """The inverse hyperbolic cosine."""
    return unary(ops.ACOSH, x)


def add(x1: Array | complex, x2: Array | complex, /) -> Array:
    """`x1 + x2`."""
    return binary(ops.ADD, x1, x2)


def asin(x: Array, /) -> Array:
    """The inverse sine, in radians."""
    return unary(ops.ASIN, x)


def asinh(x: Array, /) -> Array:
    """The inverse hyperbolic sine."""
    return unary(ops.ASINH, x)


def atan(x: Array, /) -> Array:
    """The inverse tangent, in radians."""
    return unary(ops.ATAN, x)


def atan2(x1: Array | float, x2: Array | float, /) -> Array:
    """The angle of the point with abscissa `x2` and ordinate `x1`, from -pi to pi."""
    return binary(ops.ATAN2, x1, x2)


def atanh(x: Array, /) -> Array:
    """The inverse hyperbolic tangent."""
    return unary(ops.ATANH, x)


def bitwise_and(x1: Array | int, x2: Array | int, /) -> Array:
    """`x1 & x2`, for integers and bools."""
    return binary(ops.BITWISE_AND, x1, x2)


def bitwise_invert(x: Array, /) -> Array:
    """`~x`, for integers and bools."""
    return unary(ops.BITWISE_INVERT, x)


def bitwise_left_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """`x1 << x2`. A count outside the width of the dtype gives 0."""
    return binary(ops.BITWISE_LEFT_SHIFT, x1, x2)


def bitwise_or(x1: Array | int, x2: Array | int, /) -> Array:
    """`x1 | x2`, for integers and bools."""
    return binary(ops.BITWISE_OR, x1, x2)


def bitwise_right_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """`x1 >> x2`, keeping the sign. A count outside the width of the dtype gives 0 or -1."""
    return binary(ops.BITWISE_RIGHT_SHIFT, x1, x2)


def bitwise_xor(x1: Array | int, x2: Array | int, /) -> Array:
    """`x1 ^ x2`, for integers and bools."""
    return binary(ops.BITWISE_XOR, x1, x2)


def ceil(x: Array, /) -> Array:
    """Round up to a whole number."""
    return unary(ops.CEIL, x)


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Limit `x` to the range from `min` to `max`. A NaN in any of the three gives NaN.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.clip(x, max=2).tolist()
    [2, 1, 2]
    """
    return clamp(x, min, max) if type(x) is Array else call_beside(clamp, (x, min, max), {})


def conj(x: Array, /) -> Array:
    """The complex conjugate."""
    return unary(ops.CONJ, x)


def copysign(x1: Array | float, x2: Array | float, /) -> Array:
    """The magnitude of `x1` with the sign bit of `x2`."""
    return binary(ops.COPYSIGN, x1, x2)


def cos(x: Array, /) -> Array:
    """The cosine of an angle in radians."""
    return unary(ops.COS, x)


def cosh(x: Array, /) -> Array:
    """The hyperbolic cosine."""
    return unary(ops.COSH, x)


def divide(x1: Array | complex, x2: Array | complex, /) -> Array:
    """`x1 / x2`. Integers give the default real dtype."""
    return binary(ops.DIVIDE, x1, x2)


def equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """`x1 == x2`. NaN equals nothing."""
    return compare(ops.EQUAL, x1, x2)


def exp(x: Array, /) -> Array:
    """e to the power of `x`.

    >>> import array_api_gpu as xp
    >>> xp.exp(xp.asarray([0.0, -xp.inf])).tolist()
    [1.0, 0.0]
    """
    return unary(ops.EXP, x)


def expm1(x: Array, /) -> Array:
    """`exp(x) - 1`, accurate near zero."""
    return unary(ops.EXPM1, x)


def floor(x: Array, /) -> Array:
    """Round down to a whole number."""
    return unary(ops.FLOOR, x)


def floor_divide(x1: Array | float, x2: Array | float, /) -> Array:
    """`x1 // x2`, rounded towards minus infinity. An integer divided by zero gives 0."""
    return binary(ops.FLOOR_DIVIDE, x1, x2)


def greater(x1: Array | float, x2: Array | float, /) -> Array:
    """`x1 > x2`."""
    return compare(ops.GREATER, x1, x2)


def greater_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """`x1 >= x2`."""
    return compare(ops.GREATER_EQUAL, x1, x2)


def hypot(x1: Array | float, x2: Array | float, /) -> Array:
    """`sqrt(x1**2 + x2**2)`, without overflow or underflow on the way."""
    return binary(ops.HYPOT, x1, x2)


def imag(x: Array, /) -> Array:
    """The imaginary part, as a new array."""
    return unary(ops.IMAG, x)


def isfinite(x: Array, /) -> Array:
    """Whether each element is neither infinite nor NaN."""
    return unary(ops.ISFINITE, x)


def isinf(x: Array, /) -> Array:
    """Whether each element, or either of its parts, is infinite."""
    return unary(ops.ISINF, x)


def isnan(x: Array, /) -> Array:
    """Whether each element, or either of its parts, is NaN."""
    return unary(ops.ISNAN, x)


def less(x1: Array | float, x2: Array | float, /) -> Array:
    """`x1 < x2`."""
    return compare(ops.LESS, x1, x2)


def less_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """`x1 <= x2`."""
    return compare(ops.LESS_EQUAL, x1, x2)


def log(x: Array, /) -> Array:
    """The natural logarithm."""
    return unary(ops.LOG, x)


def log1p(x: Array, /) -> Array:
    """`log(1 + x)`, accurate near zero."""
    return unary(ops.LOG1P, x)


def log2(x: Array, /) -> Array:
    """The logarithm to base 2."""
    return unary(ops.LOG2, x)


def log10(x: Array, /) -> Array:
    """The logarithm to base 10."""
    return unary(ops.LOG10, x)


def logaddexp(x1: Array | float, x2: Array | float, /) -> Array:
    """`log(exp(x1) + exp(x2))`, without overflow or underflow on the way."""
    return binary(ops.LOGADDEXP, x1, x2)


def logical_and(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Whether both operands are true or nonzero."""
    return binary(ops.LOGICAL_AND, x1, x2)


def logical_not(x: Array, /) -> Array:
    """Whether each element is false or zero."""
    return unary(ops.LOGICAL_NOT, x)


def logical_or(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Whether either operand is true or nonzero."""
    return binary(ops.LOGICAL_OR, x1, x2)


def logical_xor(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Whether exactly one operand is true or nonzero."""
    return binary(ops.LOGICAL_XOR, x1, x2)


def maximum(x1: Array | float, x2: Array | float, /) -> Array:
    """The larger of each pair, or NaN if either is NaN.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.maximum(x, 2).tolist()
    [3, 2, 2]
    """
    return binary(ops.MAXIMUM, x1, x2)


def minimum(x1: Array | float, x2: Array | float, /) -> Array:
    """The smaller of each pair, or NaN if either is NaN."""
    return binary(ops.MINIMUM, x1, x2)


def multiply(x1: Array | complex, x2: Array | complex, /) -> Array:
    """`x1 * x2`."""
    return binary(ops.MULTIPLY, x1, x2)


def negative(x: Array, /) -> Array:
    """`-x`."""
    return unary(ops.NEGATIVE, x)


def nextafter(x1: Array | float, x2: Array | float, /) -> Array:
    """The neighbour of `x1` in the direction of `x2`."""
    return binary(ops.NEXTAFTER, x1, x2)


def not_equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """`x1 != x2`. NaN differs from everything."""
    return compare(ops.NOT_EQUAL, x1, x2)


def positive(x: Array, /) -> Array:
    """`+x`, which is a copy."""
    return unary(ops.POSITIVE, x)


def pow(x1: Array | complex, x2: Array | complex, /) -> Array:
    """`x1 ** x2`. The Python scalars 2, 3, 0.5 and -1 are cheaper than other exponents."""
    return power(x1, x2)


def real(x: Array, /) -> Array:
    """The real part, as a new array."""
    return unary(ops.REAL_PART, x)


def reciprocal(x: Array, /) -> Array:
    """`1 / x`. Integers give the default real dtype."""
    return unary(ops.RECIPROCAL, x)


def remainder(x1: Array | float, x2: Array | float, /) -> Array:
    """`x1 % x2`, with the sign of `x2`. An integer modulo zero gives 0."""
    return binary(ops.REMAINDER, x1, x2)


def round(x: Array, /) -> Array:
    """Round to the nearest whole number, and halves to the even one."""
    return unary(ops.ROUND, x)


def sign(x: Array, /) -> Array:
    """`x / abs(x)`, or 0 where `x` is zero."""
    return unary(ops.SIGN, x)


def signbit(x: Array, /) -> Array:
    """Whether the sign bit is set, as it is for -0.0."""
    return unary(ops.SIGNBIT, x)


def sin(x: Array, /) -> Array:
    """The sine of an angle in radians."""
    return unary(ops.SIN, x)


def sinh(x: Array, /) -> Array:
    """The hyperbolic sine."""
    return unary(ops.SINH, x)


def sqrt(x: Array, /) -> Array:
    """The principal square root.

    >>> import array_api_gpu as xp
    >>> xp.sqrt(xp.asarray([4.0, 9.0])).tolist()
    [2.0, 3.0]
    """
    return unary(ops.SQRT, x)


def square(x: Array, /) -> Array:
    """`x * x`."""
    return unary(ops.SQUARE, x)


def subtract(x1: Array | complex, x2: Array | complex, /) -> Array:
    """`x1 - x2`."""
    return binary(ops.SUBTRACT, x1, x2)


def tan(x: Array, /) -> Array:
    """The tangent of an angle in radians."""
    return unary(ops.TAN, x)


def tanh(x: Array, /) -> Array:
    """The hyperbolic tangent."""
    return unary(ops.TANH, x)


def trunc(x: Array, /) -> Array:
    """Round towards zero to a whole number."""
    return unary(ops.TRUNC, x)
