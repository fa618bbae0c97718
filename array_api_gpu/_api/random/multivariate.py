"""Distributions of vectors, which lie along the last axis of the result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._api.precision import in_float64
from ..._core.dtypes import FLOAT64, INT64
from ..._core.layout import Shape
from ..._core.operation import INTEGRAL, REAL
from ..._core.primitives import Cholesky, Eigh, Svd
from .. import statistical_functions as statistics
from ..arguments import as_float, as_shape, is_unreadable
from ..array_object import Array
from ..composite import composite, warn
from ..creation_functions import zeros
from ..elementwise_functions import exp, isfinite, maximum, sqrt
from ..manipulation_functions import broadcast_to, concat, reshape, stack
from ..searching_functions import where
from .discrete import GREATEST_POPULATION, Discrete
from .stream import (
    NOT_NEGATIVE,
    PROBABILITY,
    Parameter,
    Size,
    check_choice,
    holds,
    refuse,
    shape_of,
)


class Multivariate(Discrete):
    @composite
    @in_float64
    def dirichlet(self, alpha: Parameter, size: Size = None) -> Array:
        """Vectors that sum to 1, with a density in proportion to the product of x^(alpha - 1)."""
        alpha = self._real("dirichlet", "alpha", alpha, NOT_NEGATIVE)
        shape = _of_vectors("dirichlet", size, "alpha", alpha)
        if not alpha.size:
            return zeros(shape, dtype=FLOAT64, device=self.device)
        factors, exponents = self._gamma_parts(shape, alpha)
        shares = factors * exp(exponents - statistics.max(exponents, axis=-1, keepdims=True))
        return shares / statistics.sum(shares, axis=-1, keepdims=True)

    @composite
    @in_float64
    def multinomial(self, n: Parameter, pvals: Parameter, size: Size = None) -> Array:
        """How often each outcome occurs in `n` trials. The last has whatever probability is left.

        The outcomes lie along the last axis of `pvals`, whose other axes broadcast with `n`.
        """
        n = self._lifted(self._count("multinomial", "n", n))
        given = self._array("multinomial", pvals, REAL)
        if not (given.ndim and given.shape[-1]):
            raise ValueError(f"multinomial: pvals needs an axis of outcomes, got {given.shape}")
        p = self._real("multinomial", "pvals", Array(given), PROBABILITY)[..., :-1]
        shape = shape_of("multinomial", size, n, given[..., 0])
        as_shape("multinomial", (*shape, 2, given.shape[-1]))
        rest = 1 - statistics.sum(p, axis=-1, keepdims=True)
        slack = max(float(np.finfo(given.dtype).eps) if given.dtype.kind == "f" else 0, 1e-12)
        refuse("multinomial", rest < -slack, "pvals must not sum to more than 1")

        def first_part(shape: Shape, n: Array, first: Array, second: Array) -> Array:
            return self._binomial(shape, n, first / where(first > 0, first + second, 1.0))

        return _shared_out(shape, n, concat([p, maximum(rest, 0.0)], axis=-1), first_part)

    @composite
    @in_float64
    def multivariate_hypergeometric(
        self, colors: Parameter, nsample: int, size: Size = None, method: str = "marginals"
    ) -> Array:
        """How many of each colour are among `nsample` items taken without replacement.

        `colors` has the number of items of each. Both of NumPy's names for `method` draw marginals.
        """
        name = "multivariate_hypergeometric"
        check_choice(name, "method", method, "marginals", "count")
        if isinstance(colors, (list, tuple)) and not colors:
            colors = zeros(0, dtype=INT64, device=self.device)
        counts = self._count(name, "colors", Array(self._array(name, colors, INTEGRAL)))
        shape = _of_vectors(name, size, "colors", counts)
        as_shape(name, (*shape, 2))
        taken = self._lifted(self._count(name, "nsample", nsample))
        refuse(name, taken.ndim > 0, "nsample must be one integer")
        total = statistics.sum(counts, dtype=FLOAT64)
        refuse(name, total > GREATEST_POPULATION, "colors must sum to at most 2^52")
        refuse(name, taken > total, "nsample must be at most the sum of colors")
        if not counts.size:
            return zeros(shape, dtype=INT64, device=self.device)
        return _shared_out(
            shape[:-1], taken, counts, lambda shape, n, a, b: self._hypergeometric(shape, a, b, n)
        )

    @composite
    @in_float64
    def multivariate_normal(
        self,
        mean: Parameter,
        cov: Parameter,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Array:
        """Normal vectors with a mean and a matrix of covariances.

        `method` factorises `cov`: "svd", "eigh", or "cholesky", which needs a definite matrix.
        If it is not symmetric and semidefinite within `tol`, `check_valid` says whether to "warn",
        "raise" or "ignore". Under `jit` and `vmap`, "warn" raises too.
        """
        name = "multivariate_normal"
        check_choice(name, "method", method, "svd", "eigh", "cholesky")
        check_choice(name, "check_valid", check_valid, "warn", "raise", "ignore")
        tol, mean = as_float(name, "tol", tol), self._real(name, "mean", mean)
        shape, cov = _of_vectors(name, size, "mean", mean), self._real(name, "cov", cov)
        if type(cov) is not Array or cov.shape != mean.shape * 2:
            raise ValueError(f"{name}: cov must have shape {mean.shape * 2}, to go with mean")
        if not mean.size:
            return zeros(shape, dtype=FLOAT64, device=self.device)
        factor = _square_root(cov, method)
        if check_valid != "ignore":
            wrong = abs(factor @ factor.T - cov) > tol * (1 + abs(cov))
            message = "cov is not symmetric and positive semidefinite"
            if check_valid == "raise":
                refuse(name, wrong, message)
            elif is_unreadable(wrong):
                refuse(name, wrong, f'{message}; under jit and vmap, only "ignore" lets that pass')
            elif holds(wrong):
                warn(f"{name}: {message}", RuntimeWarning)
        return self._normal(shape) @ factor.T + mean


def _of_vectors(function: str, size: Size, name: str, vector: Any) -> Shape:
    if type(vector) is not Array or vector.ndim != 1:
        raise ValueError(f"{function}: {name} must have one axis")
    return as_shape(function, (*shape_of(function, size), vector.size))


def _square_root(cov: Array, method: str) -> Array:
    """A matrix whose product with its own transpose is `cov`."""
    refuse("multivariate_normal", ~isfinite(cov), "cov must be finite")
    if method == "cholesky":
        lower, failed = Cholesky()(cov._tensor)
        factor, wording = Array(lower), "is not positive definite"
    else:
        failed, values, vectors = (Svd(True) if method == "svd" else Eigh(True))(cov._tensor)
        factor, wording = Array(vectors[0]) * sqrt(abs(Array(values))), "could not be factorised"
    refuse("multivariate_normal", failed, f"cov {wording}", np.linalg.LinAlgError)
    return factor


def _shared_out(shape: Shape, n: Array, weights: Array, first_part: Callable[..., Array]) -> Array:
    """Share `n` among outcomes down a binary tree of their weights, with one draw for each level.

    `first_part(shape, n, first, second)` draws how many of `n` go to the first of two weights.
    """
    count = weights.shape[-1]
    if count == 1:
        return Array(broadcast_to(n, shape)[..., None]._tensor.copy())
    if count % 2:
        padding = zeros((*weights.shape[:-1], 1), dtype=weights.dtype, device=weights.device)
        weights = concat([weights, padding], axis=-1)
    first, second = weights[..., ::2], weights[..., 1::2]
    both = _shared_out(shape, n, first + second, first_part)
    part = first_part(both.shape, both, first, second)
    return reshape(stack([part, both - part], axis=-1), (*shape, weights.shape[-1]))[..., :count]
