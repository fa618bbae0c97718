"""Typed formulas: `C64(a * b + c)` becomes `add_c64(mul_c64(a, b), c)`.

WGSL has no operator overloading, yet complex and emulated numbers need the same loops and formulas
as native ones. This lets those be written once, in ordinary notation.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from .types import NAMES, Type, Types

_OPENING = re.compile(rf"\b({'|'.join(name.capitalize() for name in NAMES)})\(")
_TOKEN = re.compile(
    r"\s*(0x[0-9a-fA-F]+\w*|\d+\.?\d*(?:[eE][-+]?\d+)?\w*|bitcast<\w+>|\w+|<<|>>|[<>=!]=|&&|\|\||.)"
)
_UNTYPED_NUMBER = re.compile(r"0x[0-9a-fA-F]+|\d+\.?\d*(?:[eE][-+]?\d+)?")

# From the loosest to the tightest. Bit operations bind tighter than comparisons, as in Python.
_BINARY = [
    {"||": "({a} || {b})"},
    {"&&": "({a} && {b})"},
    {
        "<": "lt_{t}({a}, {b})",
        "<=": "le_{t}({a}, {b})",
        ">": "lt_{t}({b}, {a})",
        ">=": "le_{t}({b}, {a})",
        "==": "eq_{t}({a}, {b})",
        "!=": "(!eq_{t}({a}, {b}))",
    },
    {"|": "or_{t}({a}, {b})"},
    {"^": "xor_{t}({a}, {b})"},
    {"&": "and_{t}({a}, {b})"},
    {"<<": "shl_{t}({a}, {b})", ">>": "shr_{t}({a}, {b})"},
    {"+": "add_{t}({a}, {b})", "-": "sub_{t}({a}, {b})"},
    {"*": "mul_{t}({a}, {b})", "/": "div_{t}({a}, {b})"},
]
_LEVELS = {symbol: level for level, forms in enumerate(_BINARY) for symbol in forms}
# A native float keeps these operators, since a driver takes longer to compile a call.
_ARITHMETIC = ("+", "-", "*", "/")
_UNARY = {"-": "neg_{t}({a})", "~": "not_{t}({a})", "!": "(!{a})"}


def expand(text: str, types: Types, is_defined: Callable[[str], bool]) -> str:
    """`text` with its formulas spelled out. `is_defined` knows the names of typed functions."""
    parts: list[str] = []
    at = 0
    while found := _OPENING.search(text, at):
        parser = _Parser(text, found.start(), types, is_defined)
        parts += text[at : found.start()], parser.call(parser.take(), types.named["u32"])
        at = parser.at
    return "".join(parts) + text[at:]


class _Parser:
    def __init__(self, text: str, at: int, types: Types, is_defined: Callable[[str], bool]) -> None:
        self.text = text
        self.at = at
        self.types = types
        self.is_defined = is_defined

    def peek(self) -> str:
        found = _TOKEN.match(self.text, self.at)
        return found[1] if found else ""

    def take(self, expected: str | None = None) -> str:
        found = _TOKEN.match(self.text, self.at)
        if not found or expected not in (None, found[1]):
            near = self.text[max(self.at - 60, 0) : self.at + 30]
            raise SyntaxError(f"expected {expected or 'more'} in a formula, near: {near}")
        self.at = found.end()
        return found[1]

    def binary(self, type: Type, least: int = 0) -> str:
        left = self.unary(type)
        while (level := _LEVELS.get(self.peek(), -1)) >= least:
            symbol = self.take()
            right_type = self.types.named["u32"] if symbol in ("<<", ">>") else type
            right = self.binary(right_type, level + 1)
            if symbol in _ARITHMETIC and type.kind == "f" and type.native and not type.narrow:
                left = f"({left} {symbol} {right})"
            else:
                left = _BINARY[level][symbol].format(t=type.name, a=left, b=right)
        return left

    def unary(self, type: Type) -> str:
        token = self.take()
        if token == "-" and _UNTYPED_NUMBER.fullmatch(self.peek()):
            return type.literal(-_number(self.take()))
        if token in _UNARY:
            return _UNARY[token].format(t=type.name, a=self.unary(type))
        if _UNTYPED_NUMBER.fullmatch(token):
            return type.literal(_number(token))
        if token == "(":
            token = f"({self.binary(type)})"
            self.take(")")
        elif self.peek() == "(":
            token = self.call(token, type)
        while self.peek() in (".", "["):
            token += self.verbatim() if self.peek() == "[" else self.take() + self.take()
        return token

    def call(self, name: str, type: Type) -> str:
        if _OPENING.fullmatch(name + "("):
            return self.formula(self.types.named[name.lower()])
        if name == "horner":
            x, *terms = self.arguments(type)
            table = f"array<{type.alias}, {len(terms)}>({', '.join(terms)})"
            return f"horner{len(terms)}_{type.name}({x}, {table})"
        if self.is_defined(f"{name}_{type.name}"):
            return f"{name}_{type.name}({', '.join(self.arguments(type))})"
        return name + self.verbatim()

    def formula(self, type: Type) -> str:
        """One argument is a formula; two are the parts of a complex number."""
        start = self.at
        if type.kind == "c" and self.has_two_arguments():
            return f"{type.alias}({', '.join(self.arguments(type.real))})"
        value, *extra = self.arguments(type)
        if extra:
            raise SyntaxError(f"{type.alias}{self.text[start : self.at]} takes one formula")
        return value

    def has_two_arguments(self) -> bool:
        start, depth = self.at, 0
        while True:
            token = self.take()
            depth += (token in "([") - (token in ")]")
            if not depth or (depth == 1 and token == ","):
                self.at = start
                return bool(depth)

    def arguments(self, type: Type) -> list[str]:
        found = []
        self.take("(")
        while self.peek() != ")":
            found.append(self.binary(type))
            if self.peek() != ")":
                self.take(",")
        self.take(")")
        return found

    def verbatim(self) -> str:
        """A bracketed piece of plain WGSL, which may hold formulas of its own."""
        start, depth = self.at, 0
        while True:
            token = self.take()
            depth += (token in "([") - (token in ")]")
            if not depth:
                return expand(self.text[start : self.at], self.types, self.is_defined)


def _number(token: str) -> int | float:
    return int(token, 0) if token.isdigit() or token.startswith("0x") else float(token)
