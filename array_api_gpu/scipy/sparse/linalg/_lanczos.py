"""The Lanczos method with thick restarts, after Wu and Simon."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import array_api_gpu as xp

from ...._api.array_object import Array
from ._iteration import (
    amplified,
    gain_for,
    inner,
    magnitude,
    norm,
    orthogonalise,
    peek,
    quotient,
    times_power,
)
from ._operator import Product


class Lanczos:
    """For an `operator` that is self-adjoint in the inner product of the matrix `metric`.

    The basis begins with the `locked` eigenvectors, and its next `length` vectors are kept
    orthogonal to them. `dominant` is the largest of their values if it dwarfs the others, and
    otherwise 0. Its part in a new vector must be smaller by as much, which takes further passes.
    """

    def __init__(
        self,
        operator: Product,
        metric: Product | None,
        start: Array,
        length: int,
        rng: xp.random.Generator,
        locked: Sequence[Array],
        dominant: float,
    ) -> None:
        self.metric, self.rng, self.passes = metric, rng, 1
        self.first, self.kept = len(locked), 0
        self.length = length = min(length, start.size - self.first)
        self.spans_all = self.first + length == start.size
        self.eps = float(np.finfo(start.dtype).eps)
        shape = (self.first + length + 1, start.size)
        self.basis = xp.empty(shape, dtype=start.dtype, device=start.device)
        self.duals = xp.empty_like(self.basis) if metric else self.basis
        # The lower triangle of the operator in that basis, with the residual's row below it.
        self.projection = xp.zeros(
            (length + 1, length), dtype=start.real.dtype, device=start.device
        )
        # What rounding in the operator adds to the entries that the recurrence takes to be zero.
        self.asymmetry = self.projection[0, 0].copy()
        for j, vector in enumerate(locked):
            self._store(j, vector)
        # Each pass gains a factor of `eps`, so this many cross the dtype's whole range.
        info = np.finfo(start.dtype)
        most = (info.maxexp - info.minexp) // info.nmant
        self._store(self.first, self._orthogonal(start, self.first, most if dominant else 2))
        probe = self.basis[self.first] / magnitude(self.basis[self.first])
        size = peek(magnitude(operator(probe)))
        self.gain = gain_for(operator, probe, size)
        self.operator = amplified(operator, self.gain)
        if dominant > size > 0:
            self.passes += math.ceil((math.log2(dominant) - math.log2(size)) / info.nmant)

    def fill(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Complete the basis, and wait for the Ritz values, their residuals and the asymmetry."""
        for j in range(self.kept, self.length):
            self._extend(j)
        finite = xp.isfinite(self.projection)
        values, rotation = xp.linalg.eigh(xp.where(finite, self.projection, 0)[:-1])
        coupling = xp.where(xp.all(finite), self.projection[-1, -1] * rotation[-1], np.nan)
        # A row for each pair: its value, its coupling to the residual, and its coefficients.
        self.pairs = xp.concat([values[:, None], coupling[:, None], rotation.T], axis=1)
        status = xp.concat([values, abs(coupling), self.asymmetry[None]])
        found = times_power(np.array(peek(status)), -self.gain)
        return found[: self.length], found[self.length : -1], found[-1]

    def ritz_pairs(self, places: Sequence[int]) -> tuple[Array, Array]:
        """Some of the values that `fill` gave, and their vectors as rows."""
        pairs = xp.stack([self.pairs[place] for place in places])
        return times_power(pairs[:, 0], -self.gain), pairs[:, 2:] @ self.basis[self.first : -1]

    def second_look(self, vector: Array) -> tuple[Array, float, float]:
        """A vector's Rayleigh quotient, that of its large entries alone, and their rows' scale.

        Unlike a Ritz value, a quotient is rounded in proportion to the rows that the vector meets.
        Random signs keep those rows from cancelling, and so show their scale.
        """

        def rayleigh(v: Array) -> Array:
            dual = self.metric(v) if self.metric else v
            return inner(dual, self.operator(v)).real / inner(dual, v).real

        bulk = xp.where(abs(vector) > self.eps**0.5 * magnitude(vector), vector, 0)
        scrambled = xp.where(self.rng.random(vector.size, dtype=xp.float32) < 0.5, bulk, -bulk)
        scale = magnitude(self.operator(scrambled)) / magnitude(bulk)
        value, scale = times_power(np.array(peek(xp.stack([rayleigh(bulk), scale]))), -self.gain)
        return times_power(rayleigh(vector), -self.gain), value, scale

    def polished(self, places: Sequence[int]) -> list[Array]:
        """The vectors of the largest values, from the top, after a step of the power method.

        That shrinks their errors by as much as they dominate. It ends the use of this basis.
        """
        for j, vector in enumerate(self.ritz_pairs(places)[1], self.first):
            self._store(j, self._orthogonal(self.operator(vector), j, self.passes + 1))
        return list(self.basis[self.first : self.first + len(places)].copy())

    def restart(self, places: Sequence[int]) -> None:
        """Keep these Ritz vectors, and the residual's direction after them."""
        pairs = xp.stack([self.pairs[place] for place in places])
        self.kept = kept = len(places)
        for vectors in (self.basis, self.duals) if self.metric else (self.basis,):
            active = vectors[self.first :]
            active[:kept] = pairs[:, 2:] @ active[:-1]
            active[kept] = active[-1]
        self.projection[...] = 0
        self.projection[:kept, :kept] = xp.diag(pairs[:, 0])
        self.projection[kept, :kept] = pairs[:, 1]

    def _orthogonal(self, w: Array, count: int, passes: int) -> Array:
        """`w` without its parts along the first `count` vectors."""
        for _ in range(passes if count else 0):
            w = orthogonalise(w, self.basis[:count], self.duals[:count])[0]
        return w

    def _store(self, j: int, w: Array) -> Array:
        """Make `w` vector `j` of the basis, and return the norm that it had."""
        dual = self.metric(w) if self.metric else w
        size = xp.sqrt(inner(w, dual).real)
        inverse = quotient(1, size)
        self.basis[j] = w * inverse
        if self.metric:
            self.duals[j] = dual * inverse
        return size

    def _extend(self, j: int) -> None:
        end = self.first + j + 1
        basis, duals = self.basis[:end], self.duals[:end]
        image = self.operator(basis[-1])
        # In exact arithmetic only the last two vectors matter, except after a restart.
        recent = slice(self.first if j == self.kept else end - 2, None)
        w, h = orthogonalise(image, basis[recent], duals[recent])
        noise = xp.maximum(4 * self.eps * norm(image), norm(w) / 16)
        w, more = orthogonalise(w, basis, duals)
        # That pass removes only rounding errors. If it leaves little, the basis spans an invariant
        # subspace, and goes on in a random direction.
        invariant = norm(w) <= noise
        w = xp.where(invariant, self.rng.standard_normal(w.size, dtype=w.real.dtype), w)
        passes = 1 if 2 * end <= w.size + 1 and not self.metric else 2
        w = self._orthogonal(w, end, max(passes, self.passes))
        if self.first:
            self.asymmetry = xp.maximum(self.asymmetry, magnitude(more[self.first :]))
        size = self._store(end, w)
        self.projection[j, j] = (h[-1] + more[-1]).real
        self.projection[j + 1, j] = xp.where(invariant | (end == w.size), 0, size)
