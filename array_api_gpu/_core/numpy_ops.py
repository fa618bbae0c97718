"""The elementwise operations of NumPy that the standard lacks and that no composition does well.

Their formulas are in `kernels/math/binary_powers.wgsl` and `kernels/math/divisors.wgsl`.
"""

import numpy as np

from .operation import INEXACT, INTEGER, REAL, SAME, Op

BIT_COUNT = Op("bit_count", "u", SAME, np.bitwise_count, cost=30)
CBRT = Op("cbrt", REAL, INEXACT, np.cbrt, cost=50)
EXP2 = Op("exp2", REAL, INEXACT, np.exp2, cost=20)
GCD = Op("gcd", INTEGER, SAME, np.gcd, cost=100)

# An operation has one type, so these hold a whole exponent in a float.
FREXP_EXPONENT = Op("frexp_exponent", "f", SAME, lambda x: np.frexp(x)[1], cost=6)
FREXP_FRACTION = Op("frexp_fraction", "f", SAME, lambda x: np.frexp(x)[0], cost=6)
LDEXP = Op("times_power_of_two", "f", SAME, lambda x, n: np.ldexp(x, n.astype("i")), cost=10)
