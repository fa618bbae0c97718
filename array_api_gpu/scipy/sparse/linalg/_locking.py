"""Which eigenpairs to lock, and when all the wanted ones have been found.

One run of the Lanczos method is not enough, for two reasons. It sees only one copy of a repeated
value, and its errors are in proportion to the largest value that it sees. So pairs are locked as
they converge, and each new run starts from a random vector that is orthogonal to them. The search
ends with a run that finds nothing better.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

import array_api_gpu as xp

from ...._api.array_object import Array
from ._iteration import final
from ._lanczos import Lanczos
from ._operator import Product

# Values this many times larger than a wanted one are worth a new run without them.
_DOMINANCE = 16
# Each takes the memory of a vector.
_MOST_DOMINANT = 128
# A basis may grow to this many elements, so that a whole cluster of large values converges.
_SPARE_ELEMENTS = 1 << 24
# A Ritz value is known to be no better once its residual is this share of its distance.
_CLEARANCE = 1e-3
# Values whose errors may be as large as themselves cannot be ranked.
_LOOSEST = 0.25


class Pairs(NamedTuple):
    values: Array
    vectors: Array
    """As rows."""
    converged: bool
    """If not, these are only the pairs that did."""
    is_drowned: bool
    """Whether the others were lost in the rounding errors of far larger values."""


class _Pair(NamedTuple):
    estimate: float
    value: Array
    vector: Array


class Search:
    """For the `count` eigenpairs that `which` names. It waits once for each restart."""

    def __init__(
        self,
        operator: Product,
        metric: Product | None,
        rng: xp.random.Generator,
        count: int,
        which: str,
        tolerance: float,
    ) -> None:
        self.operator, self.metric, self.rng = operator, metric, rng
        self.count, self.which, self.tolerance = count, which, min(tolerance, _LOOSEST)
        self.locked: list[_Pair] = []
        self.dominant = 0
        self.is_drowned = False

    def run(
        self, start: Array, is_random: bool, length: int, may_grow: bool, restarts: int
    ) -> Pairs:
        """The basis has `length` vectors, or more if it `may_grow` and that helps."""
        self.length, converged = length, None
        self.longest = min(_MOST_DOMINANT, _SPARE_ELEMENTS // start.size) if may_grow else length
        while converged is None:
            vectors = [pair.vector for pair in self.locked]
            top = abs(self._estimates()).max() if self.dominant else 0.0
            lanczos = Lanczos(
                self.operator, self.metric, start, self.length, self.rng, vectors, top
            )
            converged = self._converge(lanczos, is_random, restarts)
            start = xp.astype(
                self.rng.standard_normal(start.size, dtype=start.real.dtype), start.dtype
            )
            is_random = True
        if not self.locked:
            return Pairs(start.real[:0], start[None][:0], False, self.is_drowned)
        best = [self.locked[n] for n in _preferred(self._estimates(), self.which)[: self.count]]
        values, rows = xp.stack([x.value for x in best]), xp.stack([x.vector for x in best])
        return Pairs(final(values), final(rows), converged, self.is_drowned)

    def _estimates(self) -> np.ndarray:
        return np.array([pair.estimate for pair in self.locked])

    def _converge(self, lanczos: Lanczos, is_random: bool, restarts: int) -> bool | None:
        """Whether the search has succeeded, or None if it needs another run."""
        for left in reversed(range(restarts)):
            values, residuals, asymmetry = lanczos.fill()
            if np.isnan(residuals).any():
                self.locked = []
                return False
            # Rounding leaves residuals that no restart removes, in proportion to the largest value.
            noise = lanczos.eps * abs(values).max()
            # The operator's own rounding may be in proportion to a locked value.
            noise = max(noise, min(asymmetry, lanczos.eps * abs(self._estimates()).max(initial=0)))
            allowed = np.maximum(self.tolerance * abs(values), noise)
            settled, order = residuals <= allowed, _preferred(values, self.which)
            held, wanted = self._best(values, np.maximum(allowed, 16 * noise))
            watched = wanted or order[: 2 if self.which == "BE" and self.count > 1 else 1]
            if not wanted:
                settled |= residuals <= _CLEARANCE * self._distances(values, held)
            least = abs(values[wanted] if wanted else self._estimates()[held]).min()

            # A value is swamped if larger ones cost it digits, and vague if they cost it half.
            top = abs(values).max()
            is_swamped = least * max(_DOMINANCE, self.tolerance / lanczos.eps) < top
            is_vague = is_swamped and least < top * lanczos.eps**0.5
            if is_swamped and (large := self._too_large(values, residuals <= noise, is_vague)):
                self._lock(lanczos, values, large, polish=True)
                self.dominant += len(large)
                return None
            if is_vague and wanted and self.length < self.longest and not lanczos.spans_all:
                self.length = self.longest
                return None
            if settled[watched].all():
                self._lock(lanczos, values, wanted)
                if is_vague and not self._refine(lanczos, values, len(wanted), noise):
                    return False
                is_whole = lanczos.spans_all or not wanted or (self.count == 1 and is_random)
                return True if is_whole else None
            if left:
                order = watched + [n for n in order if n not in watched]
                lanczos.restart(order[: (len(watched) + lanczos.length) // 2])
        self.locked = [self.locked[n] for n in held]
        self._lock(lanczos, values, [n for n in wanted if settled[n]])
        return False

    def _refine(self, lanczos: Lanczos, values: np.ndarray, count: int, noise: float) -> bool:
        """Mend the last `count` locked pairs, or drop those that `noise` drowns and give False.

        A small value that comes from large rows cancelling is as good as the matrix defines it.
        One that comes from small rows is defined far better than this run could see.
        """
        top, first = abs(values).max(), len(self.locked) - count
        gap = abs(values)[abs(values) > _DOMINANCE * noise].min(initial=top)
        self.locked, fresh = self.locked[:first], self.locked[first:]
        for pair in fresh:
            quotient, value, scale = lanczos.second_look(pair.vector)
            if scale * _DOMINANCE**2 < top:
                # A true zero shows as rounding, and as the square of the vector's error.
                zero = min(_DOMINANCE * (lanczos.eps * scale + noise * (noise / gap)), scale / 8)
                if zero < abs(value) < 4 * noise:
                    self.is_drowned = True
                    continue
                pair = pair._replace(value=quotient)
            self.locked.append(pair)
        return not self.is_drowned

    def _best(self, values: np.ndarray, errors: np.ndarray) -> tuple[list[int], list[int]]:
        """The places of the most wanted pairs, among the locked ones and among these Ritz values.

        A Ritz value must win by more than its error, or every copy of a tie would be sought.
        """
        first = len(self.locked)
        every, margins = np.r_[self._estimates(), values], np.r_[np.zeros(first), errors]
        best = _preferred(every, self.which, margins)[: self.count]
        return [n for n in best if n < first], [n - first for n in best if n >= first]

    def _distances(self, values: np.ndarray, held: list[int]) -> np.ndarray:
        """How far each Ritz value is from displacing a locked one."""
        chosen = self._estimates()[held]
        if self.which[1] == "M":
            values, chosen = abs(values), abs(chosen)
        return abs(values[:, None] - chosen).min(axis=1)

    def _too_large(self, values: np.ndarray, exact: np.ndarray, is_urgent: bool) -> list[int]:
        """The largest Ritz values, if they have converged."""
        sizes, top = abs(values), abs(values).max()
        band = [n for n in _preferred(values, "LM") if sizes[n] * _DOMINANCE >= top]
        leading = list(itertools.takewhile(lambda n: exact[n], band))
        # Locking only some of them gains little.
        return leading[: _MOST_DOMINANT - self.dominant] if is_urgent or leading == band else []

    def _lock(
        self, lanczos: Lanczos, estimates: np.ndarray, places: list[int], polish: bool = False
    ) -> None:
        if places:
            values, vectors = lanczos.ritz_pairs(places)
            rows = lanczos.polished(places) if polish else vectors
            self.locked += map(_Pair, estimates[places].tolist(), values, rows)


def _preferred(values: np.ndarray, which: str, margins: np.ndarray | float = 0.0) -> list[int]:
    """The places of some values, from the most wanted. Each is held back by its margin."""
    if which == "BE":  # from the two ends in turn, the high one first
        ends = zip(_preferred(values, "LA", margins), _preferred(values, "SA", margins))
        return list(dict.fromkeys(itertools.chain(*ends)))
    sizes = abs(values) if which[1] == "M" else values
    return np.argsort(margins + (-sizes if which[0] == "L" else sizes), kind="stable").tolist()
