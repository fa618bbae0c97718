"""A program as text that a person can read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .layout import Layout, same
from .operation import Signature
from .primitives import Primitive, Type
from .program import Atom, Operand, Parameter, Program


def as_text(program: Program, returned: Sequence[Operand] | None = None) -> str:
    """`returned` are the views that a function gives, if those are not the program's outputs."""
    return "\n".join(_lines(program, returned))


def _lines(program: Program, returned: Sequence[Operand] | None = None) -> Iterator[str]:
    names = {slot: f"v{number}" for number, slot in enumerate(program.types)}

    def declared(slot: int) -> str:
        return f"{names[slot]}: {_type(program.types[slot])}"

    def atom(x: Atom) -> str:
        if type(x) is Parameter:
            return f"s{x.number}"
        if type(x) is Layout:
            return f"shape={x.shape}"
        if type(x) is not Operand:
            return repr(x)
        dtype, layout = program.types[x.slot]
        if x.dtype is dtype and same(x.layout, layout) and x.offset == -layout.low:
            return names[x.slot]
        kind = _type(Type(x.dtype, x.layout))
        return f"{names[x.slot]}.view({kind}, strides={x.layout.strides}, offset={x.offset})"

    header = [declared(x.slot) for x in program.inputs]
    header += [f"s{number}: {dtype}" for number, dtype in enumerate(program.scalars)]
    yield f"program({', '.join(header)}):"
    for equation in program.equations:
        results = ", ".join(map(declared, equation.makes()))
        call = f"{_name(equation.primitive)}({', '.join(map(atom, equation.operands))})"
        yield f"    {results} = {call}" if results else f"    {call}"
        for name, value in getattr(equation.primitive, "parameters", {}).items():
            if type(value) is Program:
                first, *rest = _lines(value)
                yield from (f"        {line}" for line in (f"{name} = {first}", *rest))
    outputs = map(names.__getitem__, program.outputs) if returned is None else map(atom, returned)
    yield f"    return {', '.join(outputs)}".rstrip()


def _type(kind: Type) -> str:
    return f"{kind.dtype}[{', '.join(map(str, kind.layout.shape))}]"


def _name(primitive: Primitive | Signature) -> str:
    if isinstance(primitive, Signature):
        return primitive.name
    shown = [
        f"{name}={value}"
        for name, value in primitive.parameters.items()
        if not isinstance(value, (Program, bytes, tuple)) or _is_short(value)
    ]
    return f"{primitive.name}[{', '.join(shown)}]" if shown else primitive.name


def _is_short(value: object) -> bool:
    return type(value) is tuple and all(isinstance(item, int) for item in value)
