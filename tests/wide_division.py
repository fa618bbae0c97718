"""Finds where a finished kernel divides native 64-bit integers, which Metal cannot compile."""

import re

_FUNCTION = re.compile(r"\bfn (\w+)(\([^{]*)\{(.*?)(?=\bfn |\Z)", re.S)
_WIDE_TYPE = r"\b[iu]64\b"
_DECLARATION = re.compile(r"\b(?:let|var|const) (\w+)(.*)", re.S)
_INNERMOST_BRACKETS = re.compile(r"(\w*(?:<[\w, ]+>)?)[(\[]([^()\[\]]*)[)\]]")
# The result of these has the type of their arguments.
_GENERIC = {"", "abs", "array", "clamp", "max", "min", "select", "sign", "vec2", "vec3", "vec4"}


def dividing_functions(source):
    """The names of the functions in which `/` or `%` may have a 64-bit integer as an operand."""
    if not re.search(_WIDE_TYPE, source):
        return set()
    functions = _FUNCTION.findall(source)
    # The functions, globals, fields and parameters whose types mention a 64-bit integer.
    wide = {name for name, head, _ in functions if re.search(f"->.*{_WIDE_TYPE}", head)}
    typed = re.compile(rf"(\w+):\s*(?:\w+<(?:\w+, )?)*{_WIDE_TYPE}")
    wide |= set(typed.findall(re.sub(r"\bfn [^{]*|\b(?:let|var) [^;]*", "", source)))
    return {
        name
        for name, head, body in functions
        if re.search("[/%]", body) and _divides(body, wide | set(typed.findall(head)))
    }


def _divides(body, wide):
    divides = False

    def is_wide(expression):
        nonlocal divides
        found = any(word in wide for word in re.findall(r"\w+", expression))
        found |= bool(re.search(rf"{_WIDE_TYPE}|[\da-f]l[iu]\b", expression))
        divides |= found and bool(re.search("[/%]", expression))
        return found

    def type_of_brackets(found):
        callee, inside = found.groups()
        arguments = [is_wide(argument) for argument in inside.split(",")]
        inherits = callee in _GENERIC and found[0].endswith(")") and any(arguments[:2])
        return " u64 " if inherits or is_wide(callee) else " u32 "

    for statement in re.split("[;{}]", body):
        while _INNERMOST_BRACKETS.search(statement):
            statement = _INNERMOST_BRACKETS.sub(type_of_brackets, statement)
        if is_wide(statement) and (declared := _DECLARATION.search(statement)):
            wide.add(declared[1])
    return divides
