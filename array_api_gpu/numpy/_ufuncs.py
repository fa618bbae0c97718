"""The table of NumPy's numeric ufuncs."""

import functools

import numpy as np

import array_api_gpu as xp

from . import _ufunc_formulas as formulas
from ._ufunc_object import Product, add, ufunc

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_count",
    "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "cbrt", "ceil", "conj", "conjugate", "copysign", "cos", "cosh", "deg2rad",
    "degrees", "divide", "divmod", "equal", "exp", "exp2", "expm1", "fabs", "float_power", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "frexp", "gcd", "greater", "greater_equal", "heaviside",
    "hypot", "invert", "isfinite", "isinf", "isnan", "lcm", "ldexp", "left_shift", "less",
    "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2", "logical_and",
    "logical_not", "logical_or", "logical_xor", "matmul", "matvec", "maximum", "minimum", "mod",
    "modf", "multiply", "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg",
    "radians", "reciprocal", "remainder", "right_shift", "rint", "sign", "signbit", "sin", "sinh",
    "spacing", "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc", "ufunc",
    "vecdot", "vecmat",
]  # fmt: skip

_plain = functools.partial(ufunc, plain=True)

# These are the standard's functions, under NumPy's promotion.
absolute = _plain(np.absolute, xp.abs, "The magnitude of each element.")
arccos = _plain(np.arccos, xp.acos, "The inverse cosine, in radians.")
arccosh = _plain(np.arccosh, xp.acosh, "The inverse hyperbolic cosine.")
arcsin = _plain(np.arcsin, xp.asin, "The inverse sine, in radians.")
arcsinh = _plain(np.arcsinh, xp.asinh, "The inverse hyperbolic sine.")
arctan = _plain(np.arctan, xp.atan, "The inverse tangent, in radians.")
arctan2 = _plain(np.arctan2, xp.atan2, "The angle of the point (x2, x1), from -pi to pi.")
arctanh = _plain(np.arctanh, xp.atanh, "The inverse hyperbolic tangent.")
bitwise_and = _plain(np.bitwise_and, xp.bitwise_and, "`x1 & x2`.")
bitwise_or = _plain(np.bitwise_or, xp.bitwise_or, "`x1 | x2`.")
bitwise_xor = _plain(np.bitwise_xor, xp.bitwise_xor, "`x1 ^ x2`.")
ceil = _plain(np.ceil, xp.ceil, "Round up to a whole number.")
conjugate = _plain(np.conjugate, xp.conj, "The complex conjugate.")
copysign = _plain(np.copysign, xp.copysign, "The magnitude of `x1` with the sign of `x2`.")
cos = _plain(np.cos, xp.cos, "The cosine of an angle in radians.")
cosh = _plain(np.cosh, xp.cosh, "The hyperbolic cosine.")
divide = _plain(np.divide, xp.divide, "`x1 / x2`.")
equal = _plain(np.equal, xp.equal, "`x1 == x2`.")
exp = _plain(np.exp, xp.exp, "e to the power of `x`.")
expm1 = _plain(np.expm1, xp.expm1, "`exp(x) - 1`, accurate near zero.")
fabs = _plain(np.fabs, xp.abs, "The magnitude of a real number, as a float.")
float_power = _plain(np.float_power, xp.pow, "`x1 ** x2`, in double precision.")
floor = _plain(np.floor, xp.floor, "Round down to a whole number.")
greater = _plain(np.greater, formulas.greater, "`x1 > x2`.")
greater_equal = _plain(np.greater_equal, formulas.greater_equal, "`x1 >= x2`.")
hypot = _plain(np.hypot, xp.hypot, "`sqrt(x1**2 + x2**2)`, with no overflow on the way.")
invert = _plain(np.invert, xp.bitwise_invert, "`~x`.")
isfinite = _plain(np.isfinite, xp.isfinite, "Whether `x` is neither infinite nor NaN.")
isinf = _plain(np.isinf, xp.isinf, "Whether `x` is infinite.")
isnan = _plain(np.isnan, xp.isnan, "Whether `x` is NaN.")
left_shift = _plain(np.left_shift, xp.bitwise_left_shift, "`x1 << x2`.")
less = _plain(np.less, formulas.less, "`x1 < x2`.")
less_equal = _plain(np.less_equal, formulas.less_equal, "`x1 <= x2`.")
log = _plain(np.log, xp.log, "The natural logarithm.")
log1p = _plain(np.log1p, xp.log1p, "`log(1 + x)`, accurate near zero.")
log2 = _plain(np.log2, xp.log2, "The logarithm to base 2.")
log10 = _plain(np.log10, xp.log10, "The logarithm to base 10.")
logaddexp = _plain(np.logaddexp, xp.logaddexp, "`log(exp(x1) + exp(x2))`.")
logical_and = _plain(np.logical_and, xp.logical_and, "Whether both are true.")
logical_not = _plain(np.logical_not, xp.logical_not, "Whether `x` is false.")
logical_or = _plain(np.logical_or, xp.logical_or, "Whether either is true.")
logical_xor = _plain(np.logical_xor, xp.logical_xor, "Whether exactly one is true.")
maximum = _plain(np.maximum, formulas.maximum, "The larger of each pair; NaN if either is.")
minimum = _plain(np.minimum, formulas.minimum, "The smaller of each pair; NaN if either is.")
multiply = _plain(np.multiply, xp.multiply, "`x1 * x2`.")
negative = _plain(np.negative, xp.negative, "`-x`.")
nextafter = _plain(np.nextafter, xp.nextafter, "The neighbour of `x1` towards `x2`.")
not_equal = _plain(np.not_equal, xp.not_equal, "`x1 != x2`.")
positive = _plain(np.positive, xp.positive, "`+x`.")
power = _plain(np.power, xp.pow, "`x1 ** x2`.")
remainder = _plain(np.remainder, xp.remainder, "`x1 % x2`, with the sign of `x2`.")
right_shift = _plain(np.right_shift, xp.bitwise_right_shift, "`x1 >> x2`.")
rint = _plain(np.rint, xp.round, "The nearest whole number as a float; halves go to even.")
sign = _plain(np.sign, xp.sign, "`x / abs(x)`, or 0 at zero.")
signbit = _plain(np.signbit, xp.signbit, "Whether the sign bit is set.")
sin = _plain(np.sin, xp.sin, "The sine of an angle in radians.")
sinh = _plain(np.sinh, xp.sinh, "The hyperbolic sine.")
sqrt = _plain(np.sqrt, xp.sqrt, "The principal square root.")
square = _plain(np.square, xp.square, "`x * x`.")
subtract = _plain(np.subtract, xp.subtract, "`x1 - x2`.")
tan = _plain(np.tan, xp.tan, "The tangent of an angle in radians.")
tanh = _plain(np.tanh, xp.tanh, "The hyperbolic tangent.")
trunc = _plain(np.trunc, xp.trunc, "Round towards zero.")

# These are NumPy's own.
bitwise_count = ufunc(
    np.bitwise_count, formulas.bitwise_count, "How many bits of the magnitude are set."
)
cbrt = ufunc(np.cbrt, formulas.cbrt, "The real cube root.")
deg2rad = ufunc(np.deg2rad, formulas.radians, "An angle in degrees, as radians.")
degrees = ufunc(np.degrees, formulas.degrees, "An angle in radians, as degrees.")
divmod = ufunc(np.divmod, formulas.divmod, "`x1 // x2` and `x1 % x2`.")
exp2 = ufunc(np.exp2, formulas.exp2, "2 to the power of `x`.")
floor_divide = ufunc(np.floor_divide, formulas.floor_divide, "`x1 // x2`.")
fmax = ufunc(np.fmax, formulas.fmax, "The larger of each pair; NaN only if both are.")
fmin = ufunc(np.fmin, formulas.fmin, "The smaller of each pair; NaN only if both are.")
fmod = ufunc(np.fmod, formulas.fmod, "The remainder of `x1 / x2`, with the sign of `x1`.")
frexp = ufunc(np.frexp, formulas.frexp, "A fraction of size 0.5 up to 1, and its power of two.")
gcd = ufunc(np.gcd, formulas.gcd, "The greatest common divisor.")
heaviside = ufunc(np.heaviside, formulas.heaviside, "0 below zero, 1 above it, and `x2` at it.")
lcm = ufunc(np.lcm, formulas.lcm, "The least common multiple.")
ldexp = ufunc(np.ldexp, formulas.ldexp, "`x1 * 2**x2`, for an integer `x2`.")
logaddexp2 = ufunc(np.logaddexp2, formulas.logaddexp2, "`log2(2**x1 + 2**x2)`.")
modf = ufunc(np.modf, formulas.modf, "The fractional part and the whole part.")
rad2deg = ufunc(np.rad2deg, formulas.degrees, "An angle in radians, as degrees.")
radians = ufunc(np.radians, formulas.radians, "An angle in degrees, as radians.")
reciprocal = ufunc(np.reciprocal, formulas.reciprocal, "`1 / x` in the dtype of `x`.")
spacing = ufunc(np.spacing, formulas.spacing, "The step from `x` to the next float.")

matmul = Product("matmul", "(n?,k),(k,m?)->(n?,m?)", (1, 1), xp.matmul, "`x1 @ x2`.")
matvec = Product("matvec", "(m,n),(n)->(m)", (2, 1), formulas.matvec, "Matrices times vectors.")
vecdot = Product("vecdot", "(n),(n)->()", (1, 1), xp.vecdot, "The sum of `conj(x1) * x2`.")
vecmat = Product("vecmat", "(n),(n,m)->(m)", (1, 2), formulas.vecmat, "`conj(x1)` times matrices.")

abs = absolute
acos = arccos
acosh = arccosh
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
conj = conjugate
true_divide = divide
bitwise_invert = bitwise_not = invert
bitwise_left_shift = left_shift
pow = power
mod = remainder
bitwise_right_shift = right_shift
