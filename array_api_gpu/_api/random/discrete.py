"""Distributions of one count, as int64."""

from __future__ import annotations

import math

from ..._api.precision import in_float64
from ..._core import rejection
from ..._core.dtypes import FLOAT64, INT64
from ..._core.layout import Shape
from ..array_object import Array
from ..composite import composite
from ..data_type_functions import astype
from ..elementwise_functions import exp, expm1, floor, log1p, maximum, minimum
from ..searching_functions import where
from .continuous import Continuous
from .stream import PROBABILITY, Parameter, Rule, Size, refuse, shape_of

# A count with a larger mean might not fit an int64.
_GREATEST_MEAN = 2.0**63 - 10 * 2.0**31.5
_MEAN = Rule("be from 0 to 9.2e18", lambda x: (x < 0) | (x > _GREATEST_MEAN) | (x != x))
_POSSIBLE = Rule("be in (0, 1]", lambda x: (x <= 0) | (x > 1) | (x != x))
_UNCERTAIN = Rule("be in [0, 1)", lambda x: (x < 0) | (x >= 1) | (x != x))
_ABOVE_ZERO = Rule("be above 0", lambda x: (x <= 0) | (x != x))
_ABOVE_ONE = Rule("be above 1", lambda x: (x <= 1) | (x != x))
GREATEST_POPULATION = 2**52


class Discrete(Continuous):
    @composite
    @in_float64
    def poisson(self, lam: Parameter = 1.0, size: Size = None) -> Array:
        """Counts of independent events, of which `lam` are expected."""
        shape, lam = self._reals("poisson", size, lam=(lam, _MEAN))
        return astype(self._poisson(shape, lam), INT64)

    @composite
    @in_float64
    def binomial(self, n: Parameter, p: Parameter, size: Size = None) -> Array:
        """Counts of successes in `n` trials, each of which succeeds with probability `p`."""
        n, p = self._count("binomial", "n", n), self._real("binomial", "p", p, PROBABILITY)
        return self._binomial(shape_of("binomial", size, n, p), self._lifted(n), self._lifted(p))

    @composite
    @in_float64
    def negative_binomial(self, n: Parameter, p: Parameter, size: Size = None) -> Array:
        """Counts of failures before the `n`th success, which has probability `p` at each trial."""
        shape, n, p = self._reals("negative_binomial", size, n=(n, _ABOVE_ZERO), p=(p, _POSSIBLE))
        odds = (1 - p) / p
        reach = odds * (n + 10 * n**0.5)
        refuse("negative_binomial", _MEAN.is_broken(reach), "the counts would overflow an int64")
        return astype(self._poisson(shape, self._gamma(shape, n) * odds), INT64)

    @composite
    @in_float64
    def geometric(self, p: Parameter, size: Size = None) -> Array:
        """Counts of trials up to and including the first success, which has probability `p`."""
        shape, p = self._reals("geometric", size, p=(p, _POSSIBLE))
        return astype(1 + floor(self._exponential(shape) / -log1p(-self._lifted(p))), INT64)

    @composite
    @in_float64
    def logseries(self, p: Parameter, size: Size = None) -> Array:
        """Counts from 1 with probabilities in proportion to p^k / k."""
        shape, p = self._reals("logseries", size, p=(p, _UNCERTAIN))
        # A geometric draw whose chance of success is itself drawn (Kemp, 1981).
        success = exp(self._uniform(shape) * log1p(-self._lifted(p)))
        return astype(1 + floor(self._exponential(shape) / -log1p(-success)), INT64)

    @composite
    @in_float64
    def zipf(self, a: Parameter, size: Size = None) -> Array:
        """Counts from 1 to the greatest int64, with probabilities in proportion to k^-a."""
        shape, a = self._reals("zipf", size, a=(a, _ABOVE_ONE))
        excess = self._lifted(a) - 1
        reach, bound = (-expm1(excess * (-bits * math.log(2))) for bits in (63, 1))
        return astype(self._draw(rejection.ZIPF, shape, excess, reach, bound), INT64)

    @composite
    @in_float64
    def hypergeometric(
        self, ngood: Parameter, nbad: Parameter, nsample: Parameter, size: Size = None
    ) -> Array:
        """Counts of good items among `nsample` taken, without replacement, from good and bad."""
        named = {"ngood": ngood, "nbad": nbad, "nsample": nsample}
        good, bad, taken = (self._count("hypergeometric", *item) for item in named.items())
        shape = shape_of("hypergeometric", size, good, bad, taken)
        too_many = (good > GREATEST_POPULATION) | (bad > GREATEST_POPULATION)
        refuse("hypergeometric", too_many, "ngood and nbad must be at most 2^52")
        refuse("hypergeometric", taken > good + bad, "nsample must be at most ngood + nbad")
        return self._hypergeometric(shape, *map(self._lifted, (good, bad, taken)))

    def _binomial(self, shape: Shape, n: Array, p: Array) -> Array:
        rare, trials = minimum(p, 1 - p), astype(n, FLOAT64)
        mean, mode = trials * rare, floor((trials + 1) * rare)
        at = mode + 1, trials - mode + 1, 1.0, 1.0
        odds = rare / (1 - rare)
        drawn = self._draw(rejection.COUNT, shape, 2, mean, mean * (1 - rare), odds, *at)
        count = astype(drawn, INT64)
        return where(p > 0.5, n - count, count)

    def _hypergeometric(self, shape: Shape, good: Array, bad: Array, taken: Array) -> Array:
        # By symmetry: count the rarer kind, in the smaller of what is taken and what is left.
        whole, fewer = good + bad, minimum(good, bad)
        part = minimum(taken, whole - taken)
        total, rare, n = (astype(x, FLOAT64) for x in (whole, fewer, part))
        share = rare / maximum(total, 1.0)
        variance = n * share * (1 - share) * (total - n) / maximum(total - 1, 1.0)
        mode = floor((n + 1) * (rare + 1) / (total + 2))
        at = mode + 1, rare - mode + 1, n - mode + 1, total - rare - n + mode + 1
        drawn = self._draw(rejection.COUNT, shape, 4, n * share, variance, 1.0, *at)
        count = astype(drawn, INT64)
        count = where(good > bad, part - count, count)
        return where(part < taken, good - count, count)
