"""The table of the standard's elementwise operations. Their formulas are in `kernels/math/`."""

import numpy as np

from . import host_math
from .dtypes import BOOL, INT8, inexact_of
from .operation import (
    ANY,
    COMPONENT,
    INEXACT,
    INTEGRAL,
    LOGICAL,
    NUMERIC,
    PREDICATE,
    QUOTIENT,
    REAL,
    SAME,
    Op,
    rule,
)

# As in NumPy, a bool counts as an int8 where the operation has no logical meaning.
COUNTING = rule(lambda common: INT8 if common is BOOL else common)
SIGN_BIT = rule(inexact_of, lambda _: BOOL)

ABS = Op("abs", ANY, COMPONENT, np.abs)
ACOS = Op("acos", ANY, INEXACT, np.arccos, cost=25)
ACOSH = Op("acosh", ANY, INEXACT, np.arccosh, cost=40)
ADD = Op("add", ANY, SAME, np.add, wgsl="fenced_add", fenced=True)
ASIN = Op("asin", ANY, INEXACT, np.arcsin, cost=25)
ASINH = Op("asinh", ANY, INEXACT, np.arcsinh, cost=40)
ATAN = Op("atan", ANY, INEXACT, np.arctan, cost=25)
ATAN2 = Op("atan2", REAL, INEXACT, np.arctan2, cost=35)
ATANH = Op("atanh", ANY, INEXACT, np.arctanh, cost=35)
BITWISE_AND = Op("bitwise_and", INTEGRAL, SAME, np.bitwise_and, wgsl="and")
BITWISE_INVERT = Op("bitwise_invert", INTEGRAL, SAME, np.invert, wgsl="not")
BITWISE_LEFT_SHIFT = Op("bitwise_left_shift", INTEGRAL, COUNTING, np.left_shift)
BITWISE_OR = Op("bitwise_or", INTEGRAL, SAME, np.bitwise_or, wgsl="or")
BITWISE_RIGHT_SHIFT = Op("bitwise_right_shift", INTEGRAL, COUNTING, np.right_shift)
BITWISE_XOR = Op("bitwise_xor", INTEGRAL, SAME, np.bitwise_xor, wgsl="xor")
CEIL = Op("ceil", REAL, SAME, np.ceil)
CONJ = Op("conj", ANY, SAME, np.conj)
COPYSIGN = Op("copysign", REAL, INEXACT, np.copysign)
COS = Op("cos", ANY, INEXACT, np.cos, cost=25)
COSH = Op("cosh", ANY, INEXACT, np.cosh, cost=25)
DIVIDE = Op("divide", ANY, QUOTIENT, np.divide, cost=8)
EQUAL = Op("equal", ANY, PREDICATE, np.equal)
EXP = Op("exp", ANY, INEXACT, np.exp, cost=12)
EXPM1 = Op("expm1", ANY, INEXACT, host_math.expm1, cost=20)
FLOOR = Op("floor", REAL, SAME, np.floor)
FLOOR_DIVIDE = Op("floor_divide", REAL, COUNTING, host_math.floor_divide, cost=30)
GREATER = Op("greater", REAL, PREDICATE, np.greater)
GREATER_EQUAL = Op("greater_equal", REAL, PREDICATE, np.greater_equal)
HYPOT = Op("hypot", REAL, INEXACT, np.hypot, cost=15)
IMAG = Op("imag", ANY, COMPONENT, np.imag)
ISFINITE = Op("isfinite", ANY, PREDICATE, np.isfinite)
ISINF = Op("isinf", ANY, PREDICATE, np.isinf)
ISNAN = Op("isnan", ANY, PREDICATE, np.isnan)
LESS = Op("less", REAL, PREDICATE, np.less)
LESS_EQUAL = Op("less_equal", REAL, PREDICATE, np.less_equal)
LOG = Op("log", ANY, INEXACT, np.log, cost=20)
LOG1P = Op("log1p", ANY, INEXACT, host_math.log1p, cost=25)
LOG2 = Op("log2", ANY, INEXACT, np.log2, cost=20)
LOG10 = Op("log10", ANY, INEXACT, np.log10, cost=20)
LOGADDEXP = Op("logaddexp", REAL, INEXACT, np.logaddexp, cost=45)
LOGICAL_AND = Op("logical_and", ANY, LOGICAL, np.logical_and, wgsl="and")
LOGICAL_NOT = Op("logical_not", ANY, LOGICAL, np.logical_not, wgsl="not")
LOGICAL_OR = Op("logical_or", ANY, LOGICAL, np.logical_or, wgsl="or")
LOGICAL_XOR = Op("logical_xor", ANY, LOGICAL, np.logical_xor, wgsl="xor")
MAXIMUM = Op("maximum", REAL, SAME, np.maximum)
MINIMUM = Op("minimum", REAL, SAME, np.minimum)
MULTIPLY = Op("multiply", ANY, SAME, np.multiply, wgsl="fenced_mul", fenced=True)
NEGATIVE = Op("negative", NUMERIC, SAME, np.negative, wgsl="neg")
NEXTAFTER = Op("nextafter", REAL, INEXACT, host_math.nextafter, cost=4)
NOT_EQUAL = Op("not_equal", ANY, PREDICATE, np.not_equal)
POSITIVE = Op("positive", NUMERIC, SAME, np.positive)
POW = Op("pow", ANY, COUNTING, host_math.power, cost=60)
REAL_PART = Op("real", ANY, COMPONENT, np.real)
RECIPROCAL = Op("reciprocal", ANY, QUOTIENT, np.reciprocal, cost=8)
REMAINDER = Op("remainder", REAL, COUNTING, np.remainder, cost=25)
ROUND = Op("round", ANY, SAME, np.round)
SIGN = Op("sign", NUMERIC, SAME, host_math.sign, cost=2)
SIGNBIT = Op("signbit", REAL, SIGN_BIT, np.signbit)
SIN = Op("sin", ANY, INEXACT, np.sin, cost=25)
SINH = Op("sinh", ANY, INEXACT, np.sinh, cost=30)
SQRT = Op("sqrt", ANY, INEXACT, np.sqrt, cost=8)
SQUARE = Op("square", ANY, COUNTING, np.square, wgsl="fenced_square", fenced=True)
SUBTRACT = Op("subtract", NUMERIC, SAME, np.subtract, wgsl="fenced_sub", fenced=True)
TAN = Op("tan", ANY, INEXACT, np.tan, cost=40)
TANH = Op("tanh", ANY, INEXACT, host_math.tanh, cost=25)
TRUNC = Op("trunc", REAL, SAME, np.trunc)

# What `pow` becomes for some scalar exponents.
CUBE = Op("cube", ANY, COUNTING, lambda x: x * x * x, cost=2)
HALF_POWER = Op("half_power", ANY, INEXACT, host_math.half_power, cost=8)
SMALL_POWER = Op("small_power", REAL, INEXACT, host_math.power, cost=30)
WHOLE_POWER = Op("pow", "c", SAME, host_math.whole_power, cost=30, wgsl="whole_power")
