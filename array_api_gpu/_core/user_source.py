"""Read a user's WGSL: find its function, refuse what harms a device, and make its names unique.

This looks at tokens only. Whether the source is valid is for a device's compiler to say.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from .dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, UINT32, UINT64, DType

_DTYPES = {
    "bool": BOOL,
    "i32": INT32,
    "u32": UINT32,
    "i64": INT64,
    "u64": UINT64,
    "f32": FLOAT32,
    "f64": FLOAT64,
}
TYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
TOKEN = re.compile(r"\.?\d(?:[eEpP][-+]|[\w.])*|\w+|->|\S")
_COMMENT_MARK = re.compile(r"//[^\n]*|/\*|\*/")
_BLOCK_MARK = re.compile(r"/\*|\*/")
_DECLARERS = ("fn", "const", "struct", "alias")
_NOT_AT_TOP_LEVEL = ("var", "override", "enable", "requires", "diagnostic")
_LOOPS = ("loop", "while", "for")
_STAGES = ("compute", "vertex", "fragment")
_COLLECTIVE = re.compile(
    r"\w*Barrier|workgroupUniformLoad|(subgroup|quad)[A-Z]\w*|dpd[xy]\w*|fwidth\w*"
)
_FLOAT64 = re.compile(r"f64|[\d.].*lf")
_INT64 = re.compile(r"[iu]64|\d.*l[iu]")
# With 64-bit arguments these return garbage, lose the device or abort the process.
_ONLY_FLOAT32 = re.compile(r"exp2?|log2?|pow|a?(sin|cos|tan)h?|atan2|degrees|radians")
_ONLY_INT32 = re.compile(
    r"count(Leading|Trailing)Zeros|first(Leading|Trailing)Bit|(reverse|countOne|extract|insert)Bits"
)
_MAX_COST = 100


class UserFunction(NamedTuple):
    name: str
    inputs: tuple[DType, ...]
    output: DType
    unique_name: str
    """The function's name in `source`, and the start of every other name declared there."""
    source: str
    """The user's lines, without comments and with the unique names."""
    cost: int
    has_loops: bool

    @property
    def program(self) -> str:
        """A kernel that calls the function. A compiler checks less of one that is never called."""
        call = f"{self.unique_name}({', '.join(f'{TYPE_NAMES[x]}()' for x in self.inputs)})"
        return f"{self.source}\n@compute @workgroup_size(1) fn main() {{ _ = {call}; }}"


def mistake(text: str, line: int, problem: str) -> ValueError:
    """An error that shows a line of the user's source, counted from 1."""
    lines = text.split("\n")
    line = min(line, len(text.rstrip().split("\n")))
    return ValueError(f"elementwise_kernel: line {line}: {problem}\n    {lines[line - 1].strip()}")


def read_function(text: str, name: str | None) -> UserFunction:
    """The function `name`, or else the last one."""
    return _Reader(text).function(name)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = self._without_comments()
        self.tokens = list(TOKEN.finditer(self.code))
        self.words = [token[0] for token in self.tokens] + [""] * 2
        # The place of each top-level name, and of each name of a struct's member.
        self.declared: dict[str, int] = {}
        self.members: set[int] = set()
        self._find_declarations()
        self._refuse_dangerous_calls()

    def _mistake(self, place: int, problem: str) -> ValueError:
        start = self.tokens[min(place, len(self.tokens) - 1)].start()
        return mistake(self.text, self.code.count("\n", 0, start) + 1, problem)

    def _without_comments(self) -> str:
        text, at = self.text, 0
        parts: list[str] = []
        while mark := _COMMENT_MARK.search(text, at):
            end, depth = mark.end(), int(mark[0] == "/*")
            while depth and (inner := _BLOCK_MARK.search(text, end)):
                end, depth = inner.end(), depth + (1 if inner[0] == "/*" else -1)
            if depth or mark[0] == "*/":
                raise mistake(text, text.count("\n", 0, mark.start()) + 1, "unmatched comment mark")
            parts += text[at : mark.start()], " " + "\n" * text.count("\n", mark.start(), end)
            at = end
        return "".join(parts) + text[at:]

    def _find_declarations(self) -> None:
        words, depth, within = self.words, 0, ""
        for place, word in enumerate(words[:-2]):
            depth += (word == "{") - (word == "}")
            if depth:
                if within == "struct" and words[place + 1] == ":":
                    self.members.add(place)
            elif word in _DECLARERS:
                within = word
                self.declared[words[place + 1]] = place + 1
            elif word in (_STAGES if words[place - 1] == "@" else _NOT_AT_TOP_LEVEL):
                raise self._mistake(
                    place, f"`{word}` is not allowed; write only fn, const, struct and alias"
                )

    def _refuse_dangerous_calls(self) -> None:
        float64, int64 = (any(map(kind.fullmatch, self.words)) for kind in (_FLOAT64, _INT64))
        for place, word in enumerate(self.words[:-1]):
            if word == "discard":
                raise self._mistake(place, "discard is for fragments; return a value instead")
            if self.words[place + 1] != "(" or word in self.declared:
                continue
            if _COLLECTIVE.fullmatch(word):
                raise self._mistake(place, f"{word} involves other threads; work on one element")
            if float64 and _ONLY_FLOAT32.fullmatch(word):
                raise self._mistake(
                    place,
                    f"{word} returns garbage or loses the device in f64, so a source that uses f64 "
                    "cannot call it; apply the namespace's function outside, where it still fuses",
                )
            if int64 and _ONLY_INT32.fullmatch(word):
                raise self._mistake(
                    place,
                    f"{word} can abort the process on 64-bit integers, so a source that uses them "
                    "cannot call it; pass the halves to a kernel of u32",
                )

    def function(self, name: str | None) -> UserFunction:
        functions = [n for n, place in self.declared.items() if self.words[place - 1] == "fn"]
        name = functions[-1] if name is None and functions else name
        if name is None or name not in functions:
            raise ValueError(
                f"elementwise_kernel: the source has no function{f' {name!r}' if name else ''}; "
                "write one such as `fn twice(x: f32) -> f32 { return 2.0 * x; }`"
            )
        *inputs, output = self._signature(self.declared[name])
        unique = "user" + hashlib.sha256(f"{name} {self.code}".encode()).hexdigest()[:16]
        cost = min(sum(word in "+-*/%(" for word in self.words), _MAX_COST)
        has_loops = any(word in _LOOPS for word in self.words)
        source = "".join(self._renamed(name, unique))
        return UserFunction(name, tuple(inputs), output, unique, source, cost, has_loops)

    def _signature(self, place: int) -> list[DType]:
        """The dtypes of the parameters, then of the result."""
        words, places = self.words, []
        while words[place] not in ("{", ""):
            place += 1
            if words[place - 1] in (":", "->"):
                places.append(place)
        if len(places) < 2 or words[places[-1] - 1] != "->":
            raise self._mistake(place, "the function needs at least one parameter, and a result")
        for place in places:
            if words[place] not in _DTYPES:
                choices = ", ".join(_DTYPES)
                raise self._mistake(place, f"a parameter or result must be one of {choices}")
        return [_DTYPES[words[place]] for place in places]

    def _renamed(self, name: str, unique: str) -> Iterator[str]:
        at = 0
        for place, token in enumerate(self.tokens):
            is_member = self.words[place - 1] in (".", "@") or place in self.members
            if token[0] in self.declared and not is_member:
                yield self.code[at : token.start()]
                yield unique if token[0] == name else f"{unique}_{token[0]}"
                at = token.end()
        yield self.code[at:]
