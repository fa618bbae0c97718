"""Special functions, with SciPy's names and edge cases."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from .._core import ops, special_ops
from .._core.dtypes import FLOAT64, DType, accumulator_of, default_real, promote
from .._core.layout import Shape, broadcast_shapes
from .._core.operation import REAL, Op, check_kind
from .._core.smooth import StopGradient, StraightThrough
from .._core.tensor import Tensor, apply, check_devices, where
from .arguments import as_axes, as_float, binary, operands_of, tensor_of, unary
from .array_object import Array
from .composite import composite
from .reductions import log_of_sum, reduced

__all__ = [
    "beta",
    "betainc",
    "betaincc",
    "betaln",
    "chdtr",
    "chdtrc",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "expit",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "iv",
    "j0",
    "j1",
    "jv",
    "k0",
    "k1",
    "kv",
    "log_ndtr",
    "logit",
    "logsumexp",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "rel_entr",
    "stdtr",
    "xlog1py",
    "xlogy",
    "y0",
    "y1",
    "zeta",
]

Real: TypeAlias = Array | float


def _result_dtype(function: str, operands: list[Any]) -> DType:
    types: list[Any] = [x.dtype if type(x) is Tensor else type(x) for x in operands]
    common = promote(*types)
    check_kind(function, common, REAL)
    return common if common.kind == "f" else default_real()


def _in_float64(op: Op, *values: Real) -> Array:
    operands = operands_of(op.name, *values)
    return Array(apply(op, *operands).astype(_result_dtype(op.name, operands)))


def _sum_of(parts: tuple[Op, Op], *values: Real) -> Array:
    name = parts[0].name
    operands = operands_of(name, *values)
    near, far = (apply(part, *operands) for part in parts)
    return Array((near + far).astype(_result_dtype(name, operands)))


def beta(a: Real, b: Real, /) -> Array:
    """The beta function, gamma(a) gamma(b) / gamma(a + b)."""
    return _in_float64(special_ops.BETA, a, b)


def betainc(a: Real, b: Real, x: Real, /) -> Array:
    """The regularised incomplete beta function: the beta distribution's probability below `x`."""
    return _in_float64(special_ops.BETAINC, a, b, x)


def betaincc(a: Real, b: Real, x: Real, /) -> Array:
    """1 - `betainc(a, b, x)`, accurate where that is tiny."""
    return _in_float64(special_ops.BETAINCC, a, b, x)


def betaln(a: Real, b: Real, /) -> Array:
    """The logarithm of the beta function's absolute value, accurate for large arguments too."""
    return _in_float64(special_ops.BETALN, a, b)


def chdtr(v: Real, x: Real, /) -> Array:
    """The probability below `x` of the chi-square distribution with `v` degrees of freedom."""
    return _in_float64(special_ops.CHDTR, v, x)


def chdtrc(v: Real, x: Real, /) -> Array:
    """The probability above `x` of the chi-square distribution with `v` degrees of freedom."""
    return _in_float64(special_ops.CHDTRC, v, x)


def entr(x: Array, /) -> Array:
    """-x log(x): zero at zero, and minus infinity below."""
    return unary(special_ops.ENTR, x)


def erf(x: Array, /) -> Array:
    """The error function."""
    return unary(special_ops.ERF, x)


def erfc(x: Array, /) -> Array:
    """1 - `erf(x)`, accurate where that is tiny."""
    return unary(special_ops.ERFC, x)


def erfcx(x: Array, /) -> Array:
    """exp(x^2) `erfc(x)`, which does not underflow."""
    return unary(special_ops.ERFCX, x)


def erfinv(y: Array, /) -> Array:
    """The inverse of `erf`."""
    return unary(special_ops.ERFINV, y)


def expit(x: Array, /) -> Array:
    """The logistic function, 1 / (1 + exp(-x))."""
    return unary(special_ops.EXPIT, x)


def gamma(x: Array, /) -> Array:
    """The gamma function: the factorial of `x - 1`, for any real `x`. NaN at a negative integer."""
    return unary(special_ops.GAMMA, x)


def gammainc(a: Real, x: Real, /) -> Array:
    """The regularised lower incomplete gamma function."""
    return _in_float64(special_ops.GAMMAINC, a, x)


def gammaincc(a: Real, x: Real, /) -> Array:
    """1 - `gammainc(a, x)`, accurate where that is tiny."""
    return _in_float64(special_ops.GAMMAINCC, a, x)


def gammaln(x: Array, /) -> Array:
    """The logarithm of the gamma function's absolute value."""
    return unary(special_ops.GAMMALN, x)


def i0(x: Array, /) -> Array:
    """The modified Bessel function of the first kind and order 0."""
    return unary(special_ops.I0, x)


def i0e(x: Array, /) -> Array:
    """exp(-|x|) `i0(x)`, which does not overflow."""
    return unary(special_ops.I0E, x)


def i1(x: Array, /) -> Array:
    """The modified Bessel function of the first kind and order 1."""
    return unary(special_ops.I1, x)


def i1e(x: Array, /) -> Array:
    """exp(-|x|) `i1(x)`, which does not overflow."""
    return unary(special_ops.I1E, x)


def iv(v: Real, z: Real, /) -> Array:
    """The modified Bessel function of the first kind and real order `v`. See `jv` for NaN."""
    return _sum_of(special_ops.IV_PARTS, v, z)


def j0(x: Array, /) -> Array:
    """The Bessel function of the first kind and order 0."""
    return unary(special_ops.J0, x)


def j1(x: Array, /) -> Array:
    """The Bessel function of the first kind and order 1."""
    return unary(special_ops.J1, x)


def jv(v: Real, z: Real, /) -> Array:
    """The Bessel function of the first kind and real order `v`.

    It is NaN for a negative `z` unless the order is whole, and on a GPU for an order beyond 1e6.
    """
    return _sum_of(special_ops.JV_PARTS, v, z)


def k0(x: Array, /) -> Array:
    """The modified Bessel function of the second kind and order 0."""
    return unary(special_ops.K0, x)


def k1(x: Array, /) -> Array:
    """The modified Bessel function of the second kind and order 1."""
    return unary(special_ops.K1, x)


def kv(v: Real, z: Real, /) -> Array:
    """The modified Bessel function of the second kind and real order `v`.

    It is NaN for a negative `z`, and on a GPU for an order beyond 1e6.
    """
    return _in_float64(special_ops.KV, v, z)


def log_ndtr(x: Array, /) -> Array:
    """The logarithm of `ndtr(x)`, accurate in both tails."""
    return unary(special_ops.LOG_NDTR, x)


def logit(p: Array, /) -> Array:
    """The inverse of `expit`, log(p / (1 - p))."""
    return unary(special_ops.LOGIT, p)


def ndtr(x: Array, /) -> Array:
    """The standard normal distribution's probability below `x`."""
    return unary(special_ops.NDTR, x)


def ndtri(p: Array, /) -> Array:
    """The inverse of `ndtr`."""
    return unary(special_ops.NDTRI, p)


def psi(x: Array, /) -> Array:
    """The digamma function: the derivative of `gammaln`."""
    return unary(special_ops.PSI, x)


def rel_entr(x: Real, y: Real, /) -> Array:
    """x log(x / y): zero where x is zero, and infinity outside the domain."""
    return binary(special_ops.REL_ENTR, x, y)


def stdtr(df: Real, t: Real, /) -> Array:
    """The probability below `t` of Student's distribution with `df` degrees of freedom."""
    return _in_float64(special_ops.STDTR, df, t)


def xlog1py(x: Real, y: Real, /) -> Array:
    """x log(1 + y), and zero where x is zero."""
    return binary(special_ops.XLOG1PY, x, y)


def xlogy(x: Real, y: Real, /) -> Array:
    """x log(y), and zero where x is zero."""
    return binary(special_ops.XLOGY, x, y)


def y0(x: Array, /) -> Array:
    """The Bessel function of the second kind and order 0."""
    return unary(special_ops.Y0, x)


def y1(x: Array, /) -> Array:
    """The Bessel function of the second kind and order 1."""
    return unary(special_ops.Y1, x)


digamma = psi


def zeta(x: Real, q: Real | None = None) -> Array:
    """The sum of (k + q)^-x over k >= 0. Without `q`, Riemann's function on the whole real line."""
    if q is None:
        return _in_float64(special_ops.RIEMANN_ZETA, x)
    return _in_float64(special_ops.HURWITZ_ZETA, x, q)


@composite
def polygamma(n: Array | int, x: Real) -> Array:
    """The `n`th derivative of `psi`."""
    operands = operands_of("polygamma", n, x)
    dtype = _result_dtype("polygamma", operands)
    backend = next(each.backend for each in operands if type(each) is Tensor)
    order, at = (
        each.astype(FLOAT64)
        if type(each) is Tensor
        else backend.full((), as_float("polygamma", "a scalar", each), FLOAT64)
        for each in operands
    )
    series = apply(special_ops.HURWITZ_ZETA, order + 1, at)
    derivative = apply(special_ops.SIGNED_FACTORIAL, order) * series
    result = where(apply(ops.EQUAL, order, 0), apply(special_ops.PSI, at), derivative)
    return Array(result.astype(dtype))


def _weighted(x: Tensor, powers: Tensor, weights: Tensor, largest: Tensor) -> Tensor:
    """The terms of `logsumexp`. One of weight zero is zero, and has a derivative by its weight."""
    unused, empty = apply(ops.EQUAL, weights, 0), apply(ops.EQUAL, largest, -math.inf)
    # In these terms the derivative by the exponent, which is zero, would be zero times infinity.
    fixed = empty | (unused & ~apply(ops.ISFINITE, powers))
    terms = where(fixed, StopGradient()(powers), powers) * weights
    terms = where(empty & apply(ops.EQUAL, x, -math.inf), StopGradient()(terms), terms)
    return StraightThrough()(where(unused, 0, terms), terms)


@composite
def logsumexp(
    a: Array,
    axis: int | Shape | None = None,
    b: Real | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """log(sum(b * exp(a))) over `axis`, without overflow.

    A negative sum gives NaN. With `return_sign`, the result is instead a pair: the logarithm of the
    sum's absolute value, and its sign.
    """
    x = tensor_of("logsumexp", a)
    operands = [x] if b is None else operands_of("logsumexp", a, b)
    dtype = _result_dtype("logsumexp", operands)
    counted = x = x.astype(accumulator_of(dtype))
    if b is not None:
        if type(operands[1]) is Tensor:
            check_devices("logsumexp", x.backend, operands)
            broadcast_shapes("logsumexp", x.shape, operands[1].shape)
        # A term of weight zero is left out, even if it is infinite.
        weights = apply(ops.MULTIPLY, operands[1], x.backend.full((), 1, x.dtype))
        counted = where(apply(ops.EQUAL, weights, 0), -math.inf, x)
        x = x.broadcast_to(counted.shape)
    axes = tuple(sorted(as_axes("logsumexp", axis, x.ndim)))
    kept = tuple(1 if i in axes else n for i, n in enumerate(x.shape))
    shape = kept if keepdims else tuple(n for i, n in enumerate(x.shape) if i not in axes)

    if x.size:
        largest = reduced("max", counted, axes)
        shift = where(apply(ops.ISFINITE, largest), largest, 0)
        terms = apply(ops.EXP, x - shift)
        terms = terms if b is None else _weighted(x, terms, weights, largest)
        leading = abs(terms) >= (1 if b is None else reduced("max", abs(terms), axes))
        logarithm, total = log_of_sum(terms, leading, axes)
        if b is None:  # an infinite result is the largest element, and has its derivative
            logarithm = where(apply(ops.ISINF, largest), largest, logarithm)
    else:
        shift = total = x.backend.full(kept, 0, x.dtype)
        logarithm = apply(ops.LOG, total)
    results = [(logarithm if return_sign else where(total < 0, math.nan, logarithm)) + shift]
    results += [apply(ops.SIGN, total)] * bool(return_sign)
    arrays = tuple(Array(each.astype(dtype).reshape(shape)) for each in results)
    return arrays if return_sign else arrays[0]
