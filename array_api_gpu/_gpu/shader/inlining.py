"""Write out the calls of a function that is marked `@flat`.

A driver inlines every call anyway, but NVIDIA's is slow at it. For an emulated operation, which
has a dozen calls and a hundred callers, it pays to do that once, here.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable

MARK = "@flat "

_FUNCTION = re.compile(r"fn \w+\((.*?)\) -> [^{]+\{(.*)return (.*);\s*\}", re.DOTALL)
_PARAMETER = re.compile(r"(\w+): ([\w<>]+)")
_LET = re.compile(r"let (\w+) = (.*?);", re.DOTALL)
_NAME = re.compile(r"(?<![.\w])[A-Za-z_]\w*")
_PIECE = re.compile(r"\w*\(|[),]|[^(),\w]+|\w+")


def flatten(function: str, source_of: Callable[[str], str | None]) -> str:
    """`function` without calls. It and all that it reaches are `let`s and one `return`."""
    lines: list[str] = []
    serials = itertools.count()

    def bind(value: str, type: str = "") -> str:
        name = f"flat{next(serials)}"
        lines.append(f"    let {name}{type and ': ' + type} = {value.strip()};\n")
        return name

    def write_out(source: str, arguments: list[str]) -> str:
        found = _FUNCTION.fullmatch(source.removeprefix(MARK))
        if not found or _LET.sub("", found[2]).strip():
            raise SyntaxError(f"a flat function cannot call this one:\n{source}")
        parameters = zip(_PARAMETER.findall(found[1]), arguments)
        names = {name: bind(argument, type) for (name, type), argument in parameters}
        for name, value in _LET.findall(found[2]):
            names[name] = bind(without_calls(value, names))
        return bind(without_calls(found[3], names))

    def without_calls(expression: str, names: dict[str, str]) -> str:
        # For each open bracket: what stands before it, and the arguments so far.
        stack = [("", [""])]
        for piece in _PIECE.findall(_NAME.sub(lambda n: names.get(n[0], n[0]), expression)):
            if piece.endswith("("):
                stack.append((piece[:-1], [""]))
                continue
            if piece == ",":
                stack[-1][1].append("")
                continue
            if piece == ")":
                callee, arguments = stack.pop()
                source = source_of(callee) or ""
                if source.startswith((MARK, "fn ")):
                    piece = write_out(source, arguments)
                else:
                    piece = f"{callee}({','.join(arguments)})"
            stack[-1][1][-1] += piece
        return stack[0][1][0]

    head = function.removeprefix(MARK).partition("{")[0]
    result = write_out(function, [name for name, _ in _PARAMETER.findall(head)])
    return f"{head}{{\n{''.join(lines)}    return {result};\n}}"
