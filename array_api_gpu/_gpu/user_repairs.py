"""Rewrite the parts of a user's WGSL that some driver is known to get wrong.

WGSL has no overloading, and this sees only tokens. So it tries a stand-in for each type that needs
one, and keeps the one that the compiler accepts.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._core.user_source import TOKEN, UserFunction
from .shader.templates import render

_UNINITIALISED = re.compile(r"(\bvar\b(?:\s*<\s*function\s*>)?\s*\w+\s*:([^=;]+));")
_SUSPECT = re.compile(r"%|(?<![.\w])(?:trunc|round|[iu]64)(?=\s*\()")
_TEMPLATED = re.compile(r"vec\d|mat\dx\d|array|bitcast")
_USER_CALL = re.compile(r"\buser\w+\s*\(")
_KEYWORDS = ("return", "if", "while", "switch", "case", "const_assert")
_BRACKETS = {"(": 1, "[": 1, ")": -1, "]": -1}


class _Types(NamedTuple):
    a: str
    b: str
    result: str


def repaired(function: UserFunction, complaint_about: Callable[[str], str | None]) -> str:
    """The source of a valid function, with the same meaning on every driver."""
    # Mesa does not zero a variable again in each turn of a loop.
    source = _UNINITIALISED.sub(r"\1 = \2();", function.source)
    stand_ins: dict[str, str] = {}
    at = 0
    while suspect := _SUSPECT.search(source, at):
        at = suspect.end()
        name = "remainder" if suspect[0] == "%" else suspect[0]
        for types in _faulty_types(name, function.source):
            prefix = re.sub(r"\W", "", f"repaired_{function.unique_name}_{types.a}_{types.b}_")
            new = prefix + name
            text = render("custom/repairs", {"prefix": prefix, **types._asdict()})[new]
            head, tail = _as_call(source, suspect, new)
            whole = "\n".join([head + tail, *(stand_ins | {new: text}).values()])
            if not complaint_about(function._replace(source=whole).program):
                source, at, stand_ins[new] = head + tail, len(head), text
                break
    return "\n".join([source, *stand_ins.values()])


def _faulty_types(name: str, source: str) -> Iterator[_Types]:
    """The types for which an operation needs its stand-in, as far as a source may hold them."""
    if name in ("i64", "u64"):
        yield _Types("i32", "i32", "i32")  # Its stand-in has fixed types.
        return
    if name == "remainder":
        scalars = ["i32", "i64"] if re.search(r"i64|\dli\b", source) else ["i32"]
    else:
        scalars = ["f64"] if re.search(r"f64|lf\b", source) else []
    for scalar in scalars:
        yield _Types(scalar, scalar, scalar)
        for length in sorted(set(re.findall(r"\bvec([234])", source))):
            vector = f"vec{length}<{scalar}>"
            yield _Types(vector, vector, vector)
            if name == "remainder":
                yield from (_Types(vector, scalar, vector), _Types(scalar, vector, vector))


def _as_call(source: str, suspect: re.Match[str], name: str) -> tuple[str, str]:
    """The source with a call of `name` for the suspect, cut where the suspect ended."""
    before, after = source[: suspect.start()], source[suspect.end() :]
    if suspect[0] != "%":
        return before + name, after
    start = _start_of_product(before)
    if after.startswith("="):
        end = _end_of_statement(after)
        target, divisor = before[start:], after[1:end]
        if _USER_CALL.search(target):  # The call may have effects, so it must not be made twice.
            head = f"{{ let {name}_target = &{target}; *{name}_target = {name}(*{name}_target,"
            return before[:start] + head, f"{divisor}); }}{after[end:]}"
        return f"{before} = {name}({target},", f"{divisor}){after[end:]}"
    end = _end_of_factor(after)
    return f"{before[:start]}{name}({before[start:]},", f"{after[:end]}){after[end:]}"


def _tokens(text: str) -> list[tuple[re.Match[str], int]]:
    """Each token, with 1 if it opens a bracket or a list of types and -1 if it closes one."""
    found, previous, lists = [], "", 0
    for token in TOKEN.finditer(text):
        step = _BRACKETS.get(token[0], 0)
        if token[0] == "<" and _TEMPLATED.fullmatch(previous):
            step, lists = 1, lists + 1
        elif token[0] == ">" and lists:
            step, lists = -1, lists - 1
        found.append((token, step))
        previous = token[0]
    return found


def _ends_operand(word: str) -> bool:
    return word in (")", "]") or (bool(re.search(r"\w", word)) and word not in _KEYWORDS)


def _start_of_product(text: str) -> int:
    """Where the run of factors that ends the text begins."""
    tokens, depth, start = _tokens(text), 0, len(text)
    for place in reversed(range(1, len(tokens))):
        token, step = tokens[place]
        word = token[0]
        is_sign = word == "-" and not _ends_operand(tokens[place - 1][0][0])
        belongs = step < 0 or is_sign or word in ("*", "/", "%", ".", "~") or _ends_operand(word)
        if not depth and not belongs:
            break
        depth, start = depth - step, token.start()
    return start


def _end_of_factor(text: str) -> int:
    """Where the operand that begins the text ends, with its calls, indices and members."""
    depth, end, complete = 0, 0, False
    for token, step in _tokens(text):
        if not depth and complete and step <= 0 and token[0] != ".":
            break
        depth, end = depth + step, token.end()
        complete = step < 0 or _ends_operand(token[0])
    return end


def _end_of_statement(text: str) -> int:
    """Where the first statement ends, which may be the last part of a `for`."""
    depth = 0
    for token, step in _tokens(text):
        depth += step
        if depth < 0 or token[0] == ";":
            return token.start()
    return len(text)
