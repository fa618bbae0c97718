"""The Lanczos method with thick restarts, after Wu and Simon. It waits once for each restart."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import array_api_gpu as xp

from ...._api.array_object import Array
from ._iteration import final, inner, norm, orthogonalise, peek, quotient
from ._operator import Product


class Pairs(NamedTuple):
    values: Array
    vectors: Array
    """As rows."""
    converged: bool
    """If not, these are only the pairs that did."""


class Lanczos:
    """For an `operator` that is self-adjoint in the inner product of the matrix `metric`."""

    def __init__(
        self,
        operator: Product,
        metric: Product | None,
        start: Array,
        length: int,
        rng: xp.random.Generator,
    ) -> None:
        self.operator, self.metric, self.length, self.rng = operator, metric, length, rng
        self.eps = float(np.finfo(start.dtype).eps)
        self.basis = xp.empty((length + 1, start.size), dtype=start.dtype, device=start.device)
        self.duals = xp.empty_like(self.basis) if metric else self.basis
        # The lower triangle of the operator in that basis, with the residual's row below it.
        self.projection = xp.zeros(
            (length + 1, length), dtype=start.real.dtype, device=start.device
        )
        self._store(0, start)

    def solve(self, count: int, which: str, tolerance: float, restarts: int) -> Pairs:
        """The `count` eigenpairs that `which` names."""
        length, kept = self.length, 0
        for _ in range(restarts):
            for j in range(kept, length):
                self._extend(j, first=j == kept)
            finite = xp.isfinite(self.projection)
            values, rotation = xp.linalg.eigh(xp.where(finite, self.projection, 0)[:length])
            coupling = self.projection[length, -1] * rotation[-1]
            # Rounding leaves residuals that no restart removes, in proportion to the largest value.
            allowed = xp.maximum(tolerance * abs(values), self.eps * xp.max(abs(values)))
            order = _preferred(values, which)
            values, rotation, coupling = values[order], rotation[:, order], coupling[order]
            settled = ((abs(coupling) <= allowed[order]) & xp.all(finite))[:count]
            done, is_finite = peek(
                xp.stack([xp.count_nonzero(settled), xp.count_nonzero(xp.all(finite))])
            )
            if done == count or not is_finite:
                break
            kept = (count + length) // 2
            self._restart(values[:kept], rotation[:, :kept], coupling[:kept])
            rotation = xp.eye(length, dtype=values.dtype, device=values.device)
        values, vectors = final(values[:count]), final(rotation[:, :count].T @ self.basis[:length])
        if done == count:
            return Pairs(values, vectors, True)
        return Pairs(values[settled], vectors[settled], False)

    def _store(self, j: int, w: Array) -> Array:
        """Make `w` vector `j` of the basis, and return the norm that it had."""
        dual = self.metric(w) if self.metric else w
        size = xp.sqrt(inner(w, dual).real)
        inverse = quotient(1, size)
        self.basis[j] = w * inverse
        if self.metric:
            self.duals[j] = dual * inverse
        return size

    def _extend(self, j: int, first: bool) -> None:
        basis, duals = self.basis[: j + 1], self.duals[: j + 1]
        image = self.operator(basis[j])
        # In exact arithmetic only the last two vectors matter, except after a restart.
        recent = slice(0 if first else j - 1, None)
        w, h = orthogonalise(image, basis[recent], duals[recent])
        noise = xp.maximum(4 * self.eps * norm(image), norm(w) / 16)
        w, more = orthogonalise(w, basis, duals)
        # That pass removes only rounding errors. If it leaves little, the basis spans an invariant
        # subspace, and goes on in a random direction.
        invariant = norm(w) <= noise
        w = xp.where(invariant, self.rng.standard_normal(w.size, dtype=w.real.dtype), w)
        for _ in range(1 if 2 * j < w.size and not self.metric else 2):
            w = orthogonalise(w, basis, duals)[0]
        size = self._store(j + 1, w)
        self.projection[j, j] = (h[-1] + more[-1]).real
        self.projection[j + 1, j] = xp.where(invariant | (j + 1 == w.size), 0, size)

    def _restart(self, values: Array, rotation: Array, coupling: Array) -> None:
        """Keep these Ritz vectors, and the residual's direction after them."""
        kept = values.size
        for vectors in (self.basis, self.duals) if self.metric else (self.basis,):
            vectors[:kept] = rotation.T @ vectors[:-1]
            vectors[kept] = vectors[-1]
        self.projection[...] = 0
        self.projection[:kept, :kept] = xp.diag(values)
        self.projection[kept, :kept] = coupling


def _preferred(values: Array, which: str) -> Array:
    """The places of some ascending values, from the most wanted."""
    places = xp.arange(values.size, device=values.device)
    if which == "BE":  # from the two ends in turn, the high one first
        return xp.argsort(xp.minimum(2 * places + 1, 2 * (values.size - 1 - places)))
    return xp.argsort(abs(values) if which[1] == "M" else values, descending=which[0] == "L")
