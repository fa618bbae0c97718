"""The Python numbers of a compiled function.

What the function does with them alone is done again by Python at each call, so it has Python's
precision and errors. The results reach the kernels as parameters.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from .._core import ops
from .._core.errors import needs_values
from .._core.operation import Op

OPERATORS: dict[Op, Callable[..., Any]] = {
    ops.ABS: operator.abs,
    ops.ADD: operator.add,
    ops.BITWISE_AND: operator.and_,
    ops.BITWISE_INVERT: operator.invert,
    ops.BITWISE_LEFT_SHIFT: operator.lshift,
    ops.BITWISE_OR: operator.or_,
    ops.BITWISE_RIGHT_SHIFT: operator.rshift,
    ops.BITWISE_XOR: operator.xor,
    ops.DIVIDE: operator.truediv,
    ops.EQUAL: operator.eq,
    ops.FLOOR_DIVIDE: operator.floordiv,
    ops.GREATER: operator.gt,
    ops.GREATER_EQUAL: operator.ge,
    ops.LESS: operator.lt,
    ops.LESS_EQUAL: operator.le,
    ops.MULTIPLY: operator.mul,
    ops.NEGATIVE: operator.neg,
    ops.NOT_EQUAL: operator.ne,
    ops.POSITIVE: operator.pos,
    ops.POW: operator.pow,
    ops.REMAINDER: operator.mod,
    ops.SUBTRACT: operator.sub,
}

HostFunction: TypeAlias = Callable[..., list[Any] | None]
"""From a call's numbers to some results, or to None if the trace does not hold for them."""


class Number:
    """A value on the host that may differ from call to call."""

    __slots__ = ("example", "function", "host", "is_pure", "name", "operands")

    def __init__(
        self,
        host: HostProgram,
        function: Callable[..., Any] | None,
        operands: Sequence[Any],
        example: Any,
        is_pure: bool,
    ) -> None:
        self.host, self.function, self.operands = host, function, operands
        self.example = example
        """Its value in the call that is being traced. Unless it is pure, only the type is right."""
        self.is_pure = is_pure
        """Whether it follows from the arguments alone, and not from a generator's state."""
        self.name = f"n{len(host.numbers)}"
        host.numbers.append(self)

    def specialise(self, function: str) -> Any:
        """Its value. The trace then serves only the calls in which it has that value."""
        if not self.is_pure:
            raise needs_values(function)
        self.host.guarded.add(self)
        return self.example


class HostProgram:
    """The numbers of one trace, in the order in which they were made."""

    def __init__(self) -> None:
        self.numbers: list[Number] = []
        self.guarded: set[Number] = set()
        self.effects: set[Number] = set()
        self._derived: dict[Hashable, Number] = {}

    def argument(self, example: Any) -> Number:
        return Number(self, None, (), example, True)

    def derive(self, function: Callable[..., Any], *operands: Any) -> Number:
        """`function` of numbers and constants. It must have no side effect."""
        key: Any = function, *[x if type(x) is Number else (type(x), repr(x)) for x in operands]
        if key not in self._derived:
            example = function(*[x.example if type(x) is Number else x for x in operands])
            is_pure = all(x.is_pure for x in operands if type(x) is Number)
            self._derived[key] = Number(self, function, operands, example, is_pure)
        return self._derived[key]

    def effect(self, example: Any, function: Callable[..., Any], *operands: Any) -> Number:
        """`function` is called once at each call, in order, and never while tracing."""
        number = Number(self, function, operands, example, False)
        self.effects.add(number)
        return number

    def compile(self, results: Sequence[Any]) -> HostFunction:
        """The function that gives these numbers and constants. Its guards precede its effects."""
        needed = {*self.guarded, *self.effects, *[x for x in results if type(x) is Number]}
        for number in reversed(self.numbers):
            if number in needed:
                needed.update(x for x in number.operands if type(x) is Number)
        constants: dict[str, Any] = {}

        def name(x: Any) -> str:
            if type(x) is Number:
                return x.name
            constants[key := f"c{len(constants)}"] = x
            return key

        arguments = [x.name for x in self.numbers if x.function is None]
        lines = [f"def evaluate({', '.join(arguments)}):"]
        for x in sorted([x for x in self.numbers if x in needed], key=lambda x: not x.is_pure):
            if x.function:
                line = f"{x.name} = {name(x.function)}({', '.join(map(name, x.operands))})"
                # The writes that precede an error must happen, which only the plain call can do.
                guard = "except (ArithmeticError, ValueError): return None"
                lines += [f"try: {line}", guard] if x.is_pure else [line]
            if x in self.guarded:  # `repr` tells 0.0 from -0.0, and takes NaN for NaN
                lines.append(f"if repr({x.name}) != {name(repr(x.example))}: return None")
            elif x.function is operator.pow and x.is_pure:  # only its type depends on values
                lines.append(f"if type({x.name}) is not {name(type(x.example))}: return None")
        lines.append(f"return [{', '.join(map(name, results))}]")
        exec("\n ".join(lines), constants)
        return constants["evaluate"]
