"""Distributions of one real number. Most are a formula of uniforms, and fuse like any other."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ..._api.precision import in_float64, real_for
from ..._core import philox, rejection
from ..._core.dtypes import FLOAT32, FLOAT64, DType, DTypeLike, as_dtype
from ..._core.layout import Shape
from ..arguments import as_shape, tensor_of
from ..array_object import Array, check_writable
from ..composite import composite, composite_of_numbers
from ..elementwise_functions import atan, copysign, exp, expm1, floor, hypot, log, log1p, sqrt, tan
from ..searching_functions import where
from .stream import (
    ANY,
    NOT_NEGATIVE,
    POSITIVE,
    Parameter,
    Size,
    Stream,
    check_choice,
    refuse,
    shape_of,
)


class Continuous(Stream):
    @composite
    def random(
        self, size: Size = None, dtype: DTypeLike = float, out: Array | None = None
    ) -> Array:
        """Uniform floats in [0, 1), as float32 or float64."""
        return self._standard(
            "random", size, dtype, out, lambda shape, to: self._draw(philox.UNIFORM[to], shape)
        )

    @composite
    def standard_normal(
        self, size: Size = None, dtype: DTypeLike = float, out: Array | None = None
    ) -> Array:
        """Normal floats of mean 0 and standard deviation 1, as float32 or float64."""

        def draw(shape: Shape, dtype: DType) -> Array:
            return self._draw(philox.NORMAL[dtype], shape)

        return self._standard("standard_normal", size, dtype, out, draw)

    @composite
    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike = float,
        method: str = "zig",
        out: Array | None = None,
    ) -> Array:
        """Exponential floats of mean 1. Both of NumPy's names for `method` mean inversion."""
        check_choice("standard_exponential", "method", method, "zig", "inv")
        return self._standard("standard_exponential", size, dtype, out, self._exponential)

    @composite
    def standard_gamma(
        self,
        shape: Parameter,
        size: Size = None,
        dtype: DTypeLike = float,
        out: Array | None = None,
    ) -> Array:
        """Gamma floats of scale 1, as float32 or float64."""
        k = self._real("standard_gamma", "shape", shape, NOT_NEGATIVE)

        def draw(sizes: Shape, dtype: DType) -> Array:
            return Array(self._gamma(sizes, k)._tensor.astype(dtype))

        return self._standard("standard_gamma", size, dtype, out, draw, k)

    @composite_of_numbers
    def uniform(self, low: Parameter = 0.0, high: Parameter = 1.0, size: Size = None) -> Array:
        """Uniform floats in [low, high)."""
        dtype = real_for(low, high)
        shape, low, high = self._reals("uniform", size, dtype, low=(low, ANY), high=(high, ANY))
        width = high - low
        refuse("uniform", width * 0 != 0, "high - low must be finite", OverflowError)
        refuse("uniform", width < 0, "high must not be below low")
        return self._uniform(shape, dtype) * width + low

    @composite_of_numbers
    def normal(self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None) -> Array:
        """Normal floats of mean `loc` and standard deviation `scale`."""
        dtype = real_for(loc, scale)
        shape, loc, scale = self._located("normal", size, loc, scale, dtype)
        return self._normal(shape, dtype) * scale + loc

    @composite_of_numbers
    def exponential(self, scale: Parameter = 1.0, size: Size = None) -> Array:
        """Exponential floats of mean `scale`."""
        dtype = real_for(scale)
        shape, scale = self._reals("exponential", size, dtype, scale=(scale, NOT_NEGATIVE))
        return self._exponential(shape, dtype) * scale

    @composite
    @in_float64
    def lognormal(self, mean: Parameter = 0.0, sigma: Parameter = 1.0, size: Size = None) -> Array:
        """The exponential of a normal draw with that mean and standard deviation."""
        shape, mean, sigma = self._reals(
            "lognormal", size, mean=(mean, ANY), sigma=(sigma, NOT_NEGATIVE)
        )
        return exp(self._normal(shape) * sigma + mean)

    @composite
    @in_float64
    def laplace(self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None) -> Array:
        """Draws with a density in proportion to exp(-|x - loc| / scale)."""
        shape, loc, scale = self._located("laplace", size, loc, scale)
        signed = 2 * self._open_uniform(shape) - 1
        return copysign(log1p(-abs(signed)), signed) * scale + loc

    @composite
    @in_float64
    def logistic(self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None) -> Array:
        """Draws that are below x with probability expit((x - loc) / scale)."""
        shape, loc, scale = self._located("logistic", size, loc, scale)
        u = self._open_uniform(shape)
        return log(u / (1 - u)) * scale + loc

    @composite
    @in_float64
    def gumbel(self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None) -> Array:
        """Draws from Gumbel's distribution of maxima, whose mode is `loc`."""
        shape, loc, scale = self._located("gumbel", size, loc, scale)
        return loc - log(-log(self._open_uniform(shape))) * scale

    @composite
    @in_float64
    def standard_cauchy(self, size: Size = None) -> Array:
        """Draws with a density in proportion to 1 / (1 + x^2)."""
        return tan(math.pi * (self._uniform(shape_of("standard_cauchy", size)) - 0.5))

    @composite
    @in_float64
    def rayleigh(self, scale: Parameter = 1.0, size: Size = None) -> Array:
        """Lengths of vectors of two normal draws with standard deviation `scale`."""
        shape, scale = self._reals("rayleigh", size, scale=(scale, NOT_NEGATIVE))
        return sqrt(2 * self._exponential(shape)) * scale

    @composite
    @in_float64
    def pareto(self, a: Parameter, size: Size = None) -> Array:
        """Draws that are above x with probability (1 + x)^-a: Lomax's form, which starts at 0."""
        shape, a = self._reals("pareto", size, a=(a, POSITIVE))
        return expm1(self._exponential(shape) / a)

    @composite
    @in_float64
    def power(self, a: Parameter, size: Size = None) -> Array:
        """Draws in [0, 1] that are below x with probability x^a."""
        shape, a = self._reals("power", size, a=(a, POSITIVE))
        return exp(-self._exponential(shape) / a)

    @composite
    @in_float64
    def weibull(self, a: Parameter, size: Size = None) -> Array:
        """Draws that are above x with probability exp(-x^a). They are 0 where `a` is."""
        shape, a = self._reals("weibull", size, a=(a, NOT_NEGATIVE))
        a = self._lifted(a)
        return where(a == 0, 0.0, self._exponential(shape) ** (1 / a))

    @composite
    @in_float64
    def triangular(
        self, left: Parameter, mode: Parameter, right: Parameter, size: Size = None
    ) -> Array:
        """Draws whose density rises in a line from `left` to `mode`, and falls to `right`."""
        shape, left, mode, right = self._reals(
            "triangular", size, left=(left, ANY), mode=(mode, ANY), right=(right, ANY)
        )
        disordered = (left > mode) | (mode > right) | (left == right)
        refuse("triangular", disordered, "needs left <= mode <= right, and left < right")
        u, width = self._uniform(shape), right - left
        peak = (mode - left) / width
        rising = u < peak
        offset = sqrt(where(rising, u * peak, (1 - u) * (1 - peak))) * width
        return where(rising, left + offset, right - offset)

    @composite
    @in_float64
    def wald(self, mean: Parameter, scale: Parameter, size: Size = None) -> Array:
        """Draws from the inverse Gaussian distribution, of variance mean^3 / scale."""
        shape, mean, scale = self._reals(
            "wald", size, mean=(mean, POSITIVE), scale=(scale, POSITIVE)
        )
        # One of the two roots of a quadratic (Michael, Schucany and Haas, 1976).
        y = self._normal(shape) ** 2 * (mean / (2 * scale))
        factor = 1 + y + sqrt(y) * sqrt(y + 2)
        return where(self._uniform(shape) * (1 + factor) <= factor, mean / factor, mean * factor)

    @composite
    @in_float64
    def vonmises(self, mu: Parameter, kappa: Parameter, size: Size = None) -> Array:
        """Angles in [-pi, pi] with a density in proportion to exp(kappa cos(x - mu))."""
        shape, mu, kappa = self._reals("vonmises", size, mu=(mu, ANY), kappa=(kappa, NOT_NEGATIVE))
        twice = 2 * self._lifted(kappa)
        least = 0.5 + 0.5 / (hypot(twice, 1.0) + twice)
        width = sqrt(least / (least + twice))
        angle = 2 * atan(self._draw(rejection.VON_MISES, shape, kappa, width, least)) + mu
        return where(abs(angle) > math.pi, (angle + math.pi) % math.tau - math.pi, angle)

    @composite
    @in_float64
    def gamma(self, shape: Parameter, scale: Parameter = 1.0, size: Size = None) -> Array:
        """Draws with a density in proportion to x^(shape - 1) exp(-x / scale).

        >>> import array_api_gpu as xp
        >>> draws = xp.random.default_rng(0).gamma(3, 2, 10_000)
        >>> round(float(xp.mean(draws)))
        6
        """
        sizes, k, scale = self._reals(
            "gamma", size, shape=(shape, NOT_NEGATIVE), scale=(scale, NOT_NEGATIVE)
        )
        return self._gamma(sizes, k) * scale

    @composite
    @in_float64
    def beta(self, a: Parameter, b: Parameter, size: Size = None) -> Array:
        """Draws in [0, 1] with a density in proportion to x^(a - 1) (1 - x)^(b - 1)."""
        shape, a, b = self._reals("beta", size, a=(a, POSITIVE), b=(b, POSITIVE))
        (x, x_exponent), (y, y_exponent) = self._gamma_parts(shape, a), self._gamma_parts(shape, b)
        return x / (x + _times_exp(y, y_exponent - x_exponent))

    @composite
    @in_float64
    def chisquare(self, df: Parameter, size: Size = None) -> Array:
        """Sums of the squares of `df` standard normal draws, for any real `df` above 0."""
        shape, df = self._reals("chisquare", size, df=(df, POSITIVE))
        return self._chisquare(shape, df)

    @composite
    @in_float64
    def noncentral_chisquare(self, df: Parameter, nonc: Parameter, size: Size = None) -> Array:
        """Like `chisquare`, for normal draws whose squared means add up to `nonc`."""
        shape, df, nonc = self._reals(
            "noncentral_chisquare", size, df=(df, POSITIVE), nonc=(nonc, NOT_NEGATIVE)
        )
        return self._noncentral_chisquare(shape, df, nonc)

    @composite
    @in_float64
    def f(self, dfnum: Parameter, dfden: Parameter, size: Size = None) -> Array:
        """Ratios of two chi-square draws, each divided by its degrees of freedom."""
        shape, top, bottom = self._reals(
            "f", size, dfnum=(dfnum, POSITIVE), dfden=(dfden, POSITIVE)
        )
        x, x_exponent = self._gamma_parts(shape, top / 2)
        y, y_exponent = self._gamma_parts(shape, bottom / 2)
        return _times_exp(x / y * (bottom / top), x_exponent - y_exponent)

    @composite
    @in_float64
    def noncentral_f(
        self, dfnum: Parameter, dfden: Parameter, nonc: Parameter, size: Size = None
    ) -> Array:
        """Like `f`, with `noncentral_chisquare` in the numerator."""
        shape, top, bottom, nonc = self._reals(
            "noncentral_f",
            size,
            dfnum=(dfnum, POSITIVE),
            dfden=(dfden, POSITIVE),
            nonc=(nonc, NOT_NEGATIVE),
        )
        numerator = self._noncentral_chisquare(shape, top, nonc)
        return numerator / self._chisquare(shape, bottom) * (bottom / top)

    @composite
    @in_float64
    def standard_t(self, df: Parameter, size: Size = None) -> Array:
        """Draws from Student's distribution with `df` degrees of freedom."""
        shape, df = self._reals("standard_t", size, df=(df, POSITIVE))
        return self._normal(shape) * sqrt(df / self._chisquare(shape, df))

    def _located(
        self, function: str, size: Size, loc: Any, scale: Any, dtype: DType = FLOAT64
    ) -> tuple[Any, ...]:
        return self._reals(function, size, dtype, loc=(loc, ANY), scale=(scale, NOT_NEGATIVE))

    def _standard(
        self,
        function: str,
        size: Size,
        dtype: Any,
        out: Any,
        draw: Callable[[Shape, DType], Array],
        *parameters: Parameter,
    ) -> Array:
        dtype = as_dtype(function, dtype)
        if dtype not in (FLOAT32, FLOAT64):
            raise TypeError(f"{function}: dtype must be float32 or float64, got {dtype}")
        if out is None:
            return draw(shape_of(function, size, *parameters), dtype)
        target = self._here(function, tensor_of(function, out))
        if target.dtype is not dtype:
            raise TypeError(f"{function}: out is {target.dtype}; pass dtype={target.dtype}")
        if size is not None and as_shape(function, size) != target.shape:
            raise ValueError(f"{function}: size {size} is not the shape of out, {target.shape}")
        check_writable(function, target)
        out[...] = draw(shape_of(function, target.shape, *parameters), dtype)
        return out

    def _gamma_parts(self, shape: Shape, k: Parameter) -> tuple[Array, Parameter]:
        """A gamma draw as a factor and an exponent, which cannot underflow at a small `k`.

        Below 1, it is a draw for `k + 1` times a uniform to the power of `1 / k`.
        """
        factor = self._draw(rejection.GAMMA, shape, k + (k < 1))
        if type(k) is not Array and k >= 1:
            self._next()  # as for an array of the same value
            return factor, 0.0
        return factor, where(self._lifted(k) < 1, log(self._open_uniform(shape)) / abs(k), 0.0)

    def _gamma(self, shape: Shape, k: Parameter) -> Array:
        return _times_exp(*self._gamma_parts(shape, k))

    def _chisquare(self, shape: Shape, df: Parameter) -> Array:
        return 2 * self._gamma(shape, df / 2)

    def _noncentral_chisquare(self, shape: Shape, df: Parameter, nonc: Parameter) -> Array:
        return self._chisquare(shape, df + 2 * self._poisson(shape, nonc / 2))

    def _poisson(self, shape: Shape, mean: Parameter) -> Array:
        """As float64."""
        at = floor(self._lifted(mean)) + 1
        return self._draw(rejection.COUNT, shape, 1, mean, mean, mean, at, 1.0, 1.0, 1.0)


def _times_exp(x: Array, exponent: Parameter) -> Array:
    return x * exp(exponent) if type(exponent) is Array else x
