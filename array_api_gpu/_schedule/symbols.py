"""Integers that write down what is done with them, so that a plan can serve other sizes.

Planning runs once on symbols in place of sizes and offsets. Their arithmetic becomes the lines of a
small Python function, and each decision that was taken on them becomes a guard, at which that
function gives up. Any other use of a symbol guards on its exact value, so nothing is ever wrong.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

_NAME = re.compile(r"s\d+")
_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
_RIGHT_IDENTITIES = {"+": 0, "-": 0, "*": 1, "//": 1, "|": 0, "<<": 0, ">>": 0}


class Trace:
    """The arithmetic and the guards of one run of a planner."""

    def __init__(self) -> None:
        self._symbols: dict[str, Symbol] = {}
        # In order: each guard with None, and each expression with the name that it is given.
        self._lines: dict[str, str | None] = {}

    def inputs(self, numbers: Sequence[int], varying: Sequence[bool]) -> list[Any]:
        """The numbers, with a symbol for each that varies. Equal ones are taken to stay equal."""
        by_value: dict[int, Symbol] = {}
        found: list[Any] = []
        for place, (number, varies) in enumerate(zip(numbers, varying)):
            if not varies:
                found.append(number)
                continue
            if number in by_value:
                self.guard(f"numbers[{place}] == {by_value[number].name}", True)
            else:
                by_value[number] = self.symbol(f"numbers[{place}]", number)
            found.append(by_value[number])
        return found

    def symbol(self, expression: str, value: int) -> Symbol:
        if expression not in self._symbols:
            self._lines[expression] = name = f"s{len(self._symbols)}"
            self._symbols[expression] = Symbol(self, name, value)
        return self._symbols[expression]

    def guard(self, condition: str, outcome: bool) -> bool:
        self._lines[f"if not ({condition}): return" if outcome else f"if {condition}: return"] = (
            None
        )
        return outcome

    def function(self, results: Any) -> Callable[[Sequence[int]], Any]:
        """From other numbers to these nested lists of results, or to None if a guard fails."""
        lines = [f"return {results!r}"]
        needed = set(_NAME.findall(lines[0]))
        for text, name in reversed(self._lines.items()):
            if name is None or name in needed:
                lines.append(f"{name} = {text}" if name else text)
                needed.update(_NAME.findall(text))
        namespace: dict[str, Any] = {}
        exec("\n ".join(["def evaluate(numbers):", *reversed(lines)]), namespace)
        return namespace["evaluate"]


def _arithmetic(sign: str) -> tuple[Any, Any]:
    compute, identity = _OPERATORS[sign], _RIGHT_IDENTITIES.get(sign)

    def forward(self: Symbol, other: Any) -> Any:
        if type(other) is Symbol:
            if other is self and sign == "-":
                return 0
            value = compute(self.value, other.value)
            return self.trace.symbol(f"{self.name} {sign} {other.name}", value)
        if not isinstance(other, int):
            return compute(int(self), other) if isinstance(other, float) else NotImplemented
        if other == identity:
            return self
        if (sign, other) in (("*", 0), ("&", 0), ("%", 1)):
            return 0
        return self.trace.symbol(f"{self.name} {sign} {other:d}", compute(self.value, other))

    def reflected(self: Symbol, other: Any) -> Any:
        if not isinstance(other, int):
            return compute(other, int(self))
        if sign in "+*&|":
            return forward(self, other)
        return self.trace.symbol(f"{other:d} {sign} {self.name}", compute(other, self.value))

    return forward, reflected


def _comparison(sign: str, compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: Symbol, other: Any) -> Any:
        if type(other) is Symbol:
            outcome = compare(self.value, other.value)
            if other is self:
                return outcome
            return self.trace.guard(f"{self.name} {sign} {other.name}", outcome)
        if isinstance(other, int):
            return self.trace.guard(f"{self.name} {sign} {other:d}", compare(self.value, other))
        return compare(int(self), other) if isinstance(other, float) else NotImplemented

    return method


class Symbol:
    """An integer of a trace. It hashes by identity, so a cache never confuses it with its value."""

    __slots__ = ("name", "trace", "value")

    def __init__(self, trace: Trace, name: str, value: int) -> None:
        self.trace = trace
        self.name = name
        self.value = value

    def __repr__(self) -> str:
        return self.name

    def __index__(self) -> int:
        self.trace.guard(f"{self.name} == {self.value}", True)
        return self.value

    def __str__(self) -> str:
        return str(int(self))

    def __format__(self, spec: str) -> str:
        return format(int(self), spec)

    def __bool__(self) -> bool:
        return self.trace.guard(self.name, bool(self.value))

    def bit_length(self) -> int:
        """A rough size, on which the plan may depend."""
        return int(self.trace.symbol(f"{self.name}.bit_length()", self.value.bit_length()))

    def __neg__(self) -> Symbol:
        return self.trace.symbol(f"-{self.name}", -self.value)

    def __invert__(self) -> Symbol:
        return -self - 1

    def __abs__(self) -> Symbol:
        return -self if self < 0 else self

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __pow__(self, other: Any) -> Any:
        return self * self if other == 2 else int(self) ** other

    def __truediv__(self, other: Any) -> Any:
        return int(self) / other

    def __rtruediv__(self, other: Any) -> Any:
        return other / int(self)

    __add__, __radd__ = _arithmetic("+")
    __sub__, __rsub__ = _arithmetic("-")
    __mul__, __rmul__ = _arithmetic("*")
    __floordiv__, __rfloordiv__ = _arithmetic("//")
    __mod__, __rmod__ = _arithmetic("%")
    __and__, __rand__ = _arithmetic("&")
    __or__, __ror__ = _arithmetic("|")
    __lshift__, __rlshift__ = _arithmetic("<<")
    __rshift__, __rrshift__ = _arithmetic(">>")
    __lt__, __le__ = _comparison("<", operator.lt), _comparison("<=", operator.le)
    __gt__, __ge__ = _comparison(">", operator.gt), _comparison(">=", operator.ge)
    __eq__, __ne__ = _comparison("==", operator.eq), _comparison("!=", operator.ne)
    __hash__ = object.__hash__


def exact(tree: Any) -> Any:
    """Nested tuples with each symbol replaced by its value, which the plan then depends on."""
    if type(tree) is Symbol:
        return int(tree)
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), map(exact, tree))
    return tree


def values(tree: Any) -> Any:
    """Nested lists with the present value of each symbol, and no guard."""
    if type(tree) is list:
        return list(map(values, tree))
    return tree.value if type(tree) is Symbol else tree
