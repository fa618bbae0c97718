"""The size of code once a driver has inlined every call, which sets its time to compile."""

from __future__ import annotations

import collections
import functools
import re

from .._core.operation import COPY, GATHER, POSITION, Signature
from .expression import function_name
from .shader.library import Library

_FUNCTION = re.compile(r"\bfn (\w+)[^{]*(.*?)(?=\bfn |^(?:const|struct|var|@)|\Z)", re.M | re.S)
_OPERATION = re.compile(
    r"<<|>>|[<>=!]=|&&|\|\||[-+*/%&|^~!<>]|\b(?:select|min|max|abs|clamp|countLeadingZeros)\("
)
_TABLE = re.compile(r"\bconst (\w+)[^;]*?= *array[^(]*\(([^;]*);")
_LOOP = re.compile(r"\b(?:for|while|loop)\b")
_LOOKUP = re.compile(r"(\w+)\[(?!\d+u?\])")
# Lavapipe turns each lookup in a constant table into branches, one for each entry. An entry then
# takes as long to compile as this many operations.
_SOFTWARE_ENTRY_SIZE = 40


def inlined_operations(source: str, entry_size: int = 0) -> int:
    """The operations of `main`, with `entry_size` for each entry of a table that it indexes."""
    bodies = dict(_FUNCTION.findall(source))
    entries = {name: items.count(",") + 1 for name, items in _TABLE.findall(source)}

    @functools.cache
    def size(name: str) -> int:
        body = bodies[name]
        calls = collections.Counter(re.findall(r"(\w+)\(", body))
        called = sum(count * size(other) for other, count in calls.items() if other in bodies)
        looked_up = sum(entries.get(table, 0) for table in _LOOKUP.findall(body))
        return len(_OPERATION.findall(body)) + entry_size * looked_up + called

    return size("main")


class CodeSizes(dict[Signature, int]):
    """The inlined size of each elementwise operation's formula on one adapter."""

    def __init__(self, library: Library, software: bool) -> None:
        self._library = library
        self._entry_size = _SOFTWARE_ENTRY_SIZE if software else 0
        self._looping: set[Signature] = set()

    def has_loops(self, signature: Signature) -> bool:
        return bool(self[signature]) and signature in self._looping

    def __missing__(self, signature: Signature) -> int:
        op = signature.op
        if op in (COPY, GATHER, POSITION.op):
            return 1
        main = f"fn main() {{ {function_name(signature, self._library.types)}(); }}"
        source = f"{op.source}\n{main}" if op.source else self._library.link({"main": main})
        if _LOOP.search(source):
            self._looping.add(signature)
        size = inlined_operations(source, entry_size=self._entry_size)
        return self.setdefault(signature, max(size, 1))
