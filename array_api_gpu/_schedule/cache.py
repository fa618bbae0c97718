"""The schedules of one pattern of windows, with sizes and offsets as their parameters."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from .symbols import Trace, values

# Planning on symbols takes several times longer, so it waits until numbers have changed twice.
PLAIN_TRIES = 2
_MAX_VARIANTS = 128
# Where a variant for every few sizes is needed, symbols do not pay.
_FREE_VARIANTS, _LEAST_HITS_PER_VARIANT = 24, 2


class Plan(Protocol):
    """The part of a schedule that holds for all sizes that pass its guards."""

    def sized(self, sizes: Any) -> Any:
        """The schedule, ready to run."""


Planner: TypeAlias = Callable[[Sequence[Any]], tuple[Plan, Any]]
"""From numbers to a plan, and nested lists of the integers that go with it."""


class Variants:
    """Learns which numbers change from one window to the next, and makes those symbols."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self._first = numbers
        self._varying = [False] * len(numbers)
        self._fixed: Callable[[Sequence[int]], Any] = tuple
        self._variants: list[tuple[Plan, Callable[[Sequence[int]], Any]]] = []
        self.planned = 0
        self._hits = 0

    def get(self, numbers: Sequence[int], planner: Planner) -> Any:
        first, variants = self._first, self._variants
        if self._fixed(numbers) == self._fixed(first):
            for place, (plan, evaluate) in enumerate(variants):
                if (sizes := evaluate(numbers)) is not None:
                    variants.insert(0, variants.pop(place))
                    self._hits += 1
                    return plan.sized(sizes)
        else:
            variants.clear()
            self._varying = [v or a != b for v, a, b in zip(self._varying, numbers, first)]
            places = [place for place, varies in enumerate(self._varying) if not varies]
            self._fixed = operator.itemgetter(*places) if places else len
        self.planned += 1
        in_vain = self.planned > _FREE_VARIANTS + self._hits // _LEAST_HITS_PER_VARIANT
        if self.planned <= PLAIN_TRIES or in_vain or not any(self._varying):
            plan, sizes = planner(numbers)
            return plan.sized(sizes)
        trace = Trace()
        plan, sizes = planner(trace.inputs(numbers, self._varying))
        variants[:] = [(plan, trace.function(sizes)), *variants[: _MAX_VARIANTS - 1]]
        return plan.sized(values(sizes))
