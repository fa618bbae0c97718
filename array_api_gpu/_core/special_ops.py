"""The table of the special functions. Their formulas are in `kernels/math/special/`."""

from typing import Any

import numpy as np

from .dtypes import FLOAT64, default_real
from .operation import REAL, Op, Rule, rule

FLOATING = rule(lambda common: common if common.kind == "f" else default_real())
# A tail with a large parameter is the exponential of a large number, which float32 cannot hold
# precisely enough. Callers round the result.
DOUBLE = rule(lambda _: FLOAT64)

# Above the cost of any fused kernel, so that loops of hundreds of turns never end up inside a
# reduction's own loop.
_ITERATIVE = 500
_FAR = 1e4


def _scipy(name: str, *arrays: np.ndarray) -> Any:
    try:
        import scipy.special as special
    except ImportError:
        raise ImportError(
            f"{name}: special functions on the 'cpu' device need SciPy; pip install scipy"
        ) from None
    return getattr(special, name)(*arrays)


def _special(name: str, cost: int, rule: Rule = FLOATING, wgsl: str | None = None) -> Op:
    return Op(name, REAL, rule, lambda *arrays: _scipy(name, *arrays), cost=cost, wgsl=wgsl)


def _bessel(name: str, cost: int) -> Op:
    """SciPy subtracts a multiple of pi / 4 from the argument, so a huge one loses its phase."""
    order = int(name[1])
    shift = (2 * order + 1 + 2 * (name[0] == "y")) * np.pi / 4

    def compute(x: np.ndarray) -> Any:
        size, mu = np.abs(x, dtype=FLOAT64), 4 * order**2
        # Hankel's expansion, whose later terms are below 2e-17 where it is used.
        z = 0.125 / size
        p = 1 - (mu - 1) * (mu - 9) / 2 * z**2
        q = (mu - 1) * z * (1 - (mu - 9) * (mu - 25) / 6 * z**2)
        wave = (p + 1j * q) * np.exp(1j * size) * np.exp(-1j * shift)
        far = np.sqrt(2 / np.pi) / np.sqrt(size) * wave.real * np.sign(x) ** order
        is_far = (size > _FAR) & np.isfinite(size) & ((x > 0) | (name[0] == "j"))
        return np.where(is_far, far, _scipy(name, x))

    return Op(name, REAL, FLOATING, compute, cost=cost)


def _parts(name: str) -> tuple[Op, Op]:
    """A Bessel function of any order is the sum of these, since one kernel would be too large.
    The second is the function for finite arguments from 2 on, and the first is the rest."""

    def part(suffix: str) -> Op:
        def compute(v: np.ndarray, x: np.ndarray) -> Any:
            serves = (np.isfinite(x) & (np.abs(x) >= 2)) == (suffix == "far")
            return np.where(serves, _scipy(name, v, np.where(serves, x, 0)), 0)

        return Op(name, REAL, DOUBLE, compute, cost=_ITERATIVE, wgsl=f"{name}_{suffix}")

    return part("near"), part("far")


def _signed_factorial(n: np.ndarray) -> Any:
    return np.where(n < 0, np.nan, (-1.0) ** (n + 1) * _scipy("gamma", n + 1))


BETA = _special("beta", _ITERATIVE, DOUBLE)
BETAINC = _special("betainc", _ITERATIVE, DOUBLE)
BETAINCC = _special("betaincc", _ITERATIVE, DOUBLE)
BETALN = _special("betaln", _ITERATIVE, DOUBLE)
CHDTR = _special("chdtr", _ITERATIVE, DOUBLE)
CHDTRC = _special("chdtrc", _ITERATIVE, DOUBLE)
ENTR = _special("entr", 22)
ERF = _special("erf", 35)
ERFC = _special("erfc", 28)
ERFCX = _special("erfcx", 35)
ERFINV = _special("erfinv", 40)
EXPIT = _special("expit", 18)
GAMMA = _special("gamma", _ITERATIVE)
GAMMAINC = _special("gammainc", _ITERATIVE, DOUBLE)
GAMMAINCC = _special("gammaincc", _ITERATIVE, DOUBLE)
GAMMALN = _special("gammaln", 70)
HURWITZ_ZETA = _special("zeta", _ITERATIVE, DOUBLE, "hurwitz_zeta")
I0 = _special("i0", 40)
I0E = _special("i0e", 40)
I1 = _special("i1", 40)
I1E = _special("i1e", 40)
IV_PARTS = _parts("iv")
J0 = _bessel("j0", 70)
J1 = _bessel("j1", 70)
JV_PARTS = _parts("jv")
K0 = _special("k0", 75)
K1 = _special("k1", 75)
KV = _special("kv", _ITERATIVE, DOUBLE)
LOG_NDTR = _special("log_ndtr", 75)
LOGIT = _special("logit", 50)
NDTR = _special("ndtr", 28)
NDTRI = _special("ndtri", 40)
PSI = _special("psi", 55)
REL_ENTR = _special("rel_entr", 100)
RIEMANN_ZETA = _special("zeta", _ITERATIVE, DOUBLE, "riemann_zeta")
SIGNED_FACTORIAL = Op("signed_factorial", REAL, DOUBLE, _signed_factorial, cost=_ITERATIVE)
STDTR = _special("stdtr", _ITERATIVE, DOUBLE)
XLOG1PY = _special("xlog1py", 27)
XLOGY = _special("xlogy", 22)
Y0 = _bessel("y0", 100)
Y1 = _bessel("y1", 100)
