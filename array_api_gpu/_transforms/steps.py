"""The entries of a tape. Each passes cotangents from what it made to what it read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from .._core.tensor import Tensor, where
from .adjoint import Adjoints, Masked
from .rules import Call


class Step(Protocol):
    def pull(self, adjoints: Adjoints) -> None: ...


class Computation(Call):
    """A call that made new arrays."""

    __slots__ = ("places", "pullback")

    places: Any
    """That of the result, or a list for several results."""
    pullback: Callable[..., Any]

    def pull(self, adjoints: Adjoints) -> None:
        g: Any
        if type(self.places) is Tensor:
            self.support = adjoints.support(self.places)
            if (g := adjoints.finish(self.places)) is None:
                return
        elif not any(g := [adjoints.finish(place) for place in self.places]):
            return
        adjoints.spread(self.sources, self.pullback(self, g, *self.operands))


class Elementwise:
    """An elementwise call. It has a term for each operand that needs a cotangent."""

    __slots__ = ("place", "terms")

    place: Tensor
    terms: list[tuple[Tensor, Callable[..., Any], Any]]
    """That operand's place, its formula, and the values which the formula takes."""

    def pull(self, adjoints: Adjoints) -> None:
        support = adjoints.support(self.place)
        if g := adjoints.finish(self.place):
            for source, formula, values in self.terms:
                term = formula(g, *values)
                if type(term) is Masked:
                    chosen = term.support
                    adjoints.add(source, term.g, chosen & support if chosen and support else chosen)
                elif term:
                    # Outside the support, the formula may have met an infinite value or a NaN.
                    if support and Tensor in map(type, values):
                        term = where(support, term, 0)
                    adjoints.add(source, term, support)


class Update(Call):
    """A call that changed its first operand."""

    __slots__ = ("first", "pullback", "target")

    target: Tensor
    first: bool
    """Whether the storage was a constant until then."""
    pullback: Callable[..., Any]

    def pull(self, adjoints: Adjoints) -> None:
        cell = self.target.storage
        if adjoints.reaches(cell):
            cotangents = self.pullback(self, adjoints.writable(self.target), *self.operands)
            if self.first:
                del adjoints[cell]
            adjoints.spread(self.sources, cotangents)


class Assignment:
    """A write to a view. It is the commonest update, and often needs no buffer."""

    __slots__ = ("first", "source", "target")

    def __init__(self, target: Tensor, source: Tensor | None, first: bool) -> None:
        self.target, self.source, self.first = target, source, first

    def pull(self, adjoints: Adjoints) -> None:
        cell = self.target.storage
        if adjoints.reaches(cell):
            support = adjoints.support(self.target)
            g = (
                adjoints.finish(self.target)
                if self.first
                else adjoints[cell].take(self.target, False)
            )
            if g and self.source:
                adjoints.add(self.source, g, support)
