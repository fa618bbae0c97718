"""The table of the standard's elementwise operations."""

import numpy as np

from .operation import (
    ANY,
    COMPONENT,
    INEXACT,
    INTEGER,
    INTEGRAL,
    LOGICAL,
    NUMERIC,
    PREDICATE,
    QUOTIENT,
    REAL,
    SAME,
    Op,
)

ABS = Op("abs", ANY, COMPONENT, np.abs)
ADD = Op("add", ANY, SAME, np.add)
BITWISE_AND = Op("bitwise_and", INTEGRAL, SAME, np.bitwise_and, wgsl="and")
BITWISE_INVERT = Op("bitwise_invert", INTEGRAL, SAME, np.invert, wgsl="not")
BITWISE_LEFT_SHIFT = Op("bitwise_left_shift", INTEGER, SAME, np.left_shift)
BITWISE_OR = Op("bitwise_or", INTEGRAL, SAME, np.bitwise_or, wgsl="or")
BITWISE_RIGHT_SHIFT = Op("bitwise_right_shift", INTEGER, SAME, np.right_shift)
BITWISE_XOR = Op("bitwise_xor", INTEGRAL, SAME, np.bitwise_xor, wgsl="xor")
CONJ = Op("conj", ANY, SAME, np.conj)
DIVIDE = Op("divide", ANY, QUOTIENT, np.divide, cost=6)
EQUAL = Op("equal", ANY, PREDICATE, np.equal)
FLOOR_DIVIDE = Op("floor_divide", REAL, SAME, np.floor_divide, cost=20)
GREATER = Op("greater", REAL, PREDICATE, np.greater)
GREATER_EQUAL = Op("greater_equal", REAL, PREDICATE, np.greater_equal)
IMAG = Op("imag", ANY, COMPONENT, np.imag)
ISNAN = Op("isnan", ANY, PREDICATE, np.isnan)
LESS = Op("less", REAL, PREDICATE, np.less)
LESS_EQUAL = Op("less_equal", REAL, PREDICATE, np.less_equal)
LOGICAL_AND = Op("logical_and", ANY, LOGICAL, np.logical_and, wgsl="and")
LOGICAL_NOT = Op("logical_not", ANY, LOGICAL, np.logical_not, wgsl="not")
LOGICAL_OR = Op("logical_or", ANY, LOGICAL, np.logical_or, wgsl="or")
MAXIMUM = Op("maximum", REAL, SAME, np.maximum)
MINIMUM = Op("minimum", REAL, SAME, np.minimum)
MULTIPLY = Op("multiply", ANY, SAME, np.multiply, wgsl="mul")
NEGATIVE = Op("negative", NUMERIC, SAME, np.negative, wgsl="neg")
NOT_EQUAL = Op("not_equal", ANY, PREDICATE, np.not_equal)
POW = Op("pow", ANY, SAME, np.power, cost=40)
REAL_PART = Op("real", ANY, COMPONENT, np.real)
REMAINDER = Op("remainder", REAL, SAME, np.remainder, cost=20)
SQRT = Op("sqrt", ANY, INEXACT, np.sqrt, cost=6)
SUBTRACT = Op("subtract", NUMERIC, SAME, np.subtract, wgsl="sub")
