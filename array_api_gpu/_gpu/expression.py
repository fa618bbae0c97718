"""A traced program as WGSL statements, and its scalars as parameter words."""

from __future__ import annotations

import dataclasses
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.dtypes import INT64, DType
from .._core.layout import Layout
from .._core.operation import COPY, GATHER
from .._core.trace import INDEX, LOAD, SCALAR, TABLE, Program
from .shader.types import Type, Types

_FORMATS = {
    "bool": "?3x",
    "int8": "b3x",
    "int16": "h2x",
    "int32": "i",
    "int64": "q",
    "uint8": "B3x",
    "uint16": "H2x",
    "uint32": "I",
    "uint64": "Q",
    "float16": "e2x",
    "float32": "f",
    "float64": "d",
    "complex64": "2f",
    "complex128": "2d",
}


class Source(NamedTuple):
    """An array or an `arange` that a program reads."""

    name: str
    kind: str
    dtype: DType
    layout: Layout | None
    """None for a table."""
    misalignment: int


def sources_of(program: Program) -> list[Source]:
    """The program's leaves in the order of its trace, then its indices likewise."""
    leaves, indices = [], []
    for number, (kind, *details) in enumerate(program):
        if kind is LOAD:
            leaves.append(Source(f"in{number}", kind, *details))
        elif kind is TABLE:
            leaves.append(Source(f"in{number}", kind, details[0], None, 0))
        elif kind is INDEX:
            indices.append(Source(f"in{number}", kind, INT64, details[0], 0))
    return leaves + indices


def scalars_of(program: Program) -> list[tuple[str, DType]]:
    """The names and dtypes of the program's scalars, then of the starts of its indices."""
    scalars = [
        (f"s{number}_{place}", step[0].inputs[place])
        for number, step in enumerate(program)
        if type(step[0]) is not str
        for place, operand in enumerate(step[1:])
        if operand == SCALAR
    ]
    return scalars + [(x.name, INT64) for x in sources_of(program) if x.kind is INDEX]


class Packer:
    """Turns scalars of known dtypes, followed by some offsets, into parameter bytes."""

    def __init__(self, dtypes: Sequence[DType], offsets: int) -> None:
        formats = "".join(_FORMATS[dtype.name] for dtype in dtypes)
        self._pack = struct.Struct(f"<{formats}{offsets}I").pack
        self._complex = [dtype.kind == "c" for dtype in dtypes] + [False] * offsets
        self.pack = self._pack_complex if any(self._complex) else self._pack

    def _pack_complex(self, *values: Any) -> bytes:
        pairs = [(x.real, x.imag) if split else (x,) for x, split in zip(values, self._complex)]
        return self._pack(*(part for pair in pairs for part in pair))


class Value(NamedTuple):
    name: str
    type: Type


class Spelling(NamedTuple):
    """What `expression.wgsl` is rendered from."""

    inputs: list[Value]
    indices: list[str]
    statements: list[str]
    results: list[Value]
    source: str


@dataclasses.dataclass(frozen=True)
class Expression:
    """A program without its layouts, as part of a kernel's key."""

    steps: Program
    outputs: tuple[DType, ...]

    @classmethod
    def of(cls, program: Program, outputs: Sequence[DType]) -> Expression:
        steps = [
            (INDEX, INT64) if step[0] is INDEX else step[:2] if step[0] is LOAD else step
            for step in program
        ]
        return cls(tuple(steps), tuple(outputs))

    def spell(self, types: Types) -> Spelling:
        values: dict[int, Value] = {}
        for number, step in enumerate(self.steps):
            if type(step[0]) is str:
                values[number] = Value(f"in{number}", types[step[1]])
        loads, indices = (
            [value for number, value in values.items() if self.steps[number][0] is kind]
            for kind in (LOAD, INDEX)
        )
        statements = []
        for number in self._in_order():
            statements.append(f"let v{number} = {self._call(number, values, types)};")
            values[number] = Value(f"v{number}", types[self.steps[number][0].output])
        results = [
            Value(_cast(values[number], types[dtype]), types[dtype])
            for number, dtype in enumerate(self.outputs)
        ]
        sources = {step[0].op.source: None for step in self.steps if type(step[0]) is not str}
        source = "".join(f"{text}\n" for text in sources if text)
        return Spelling(loads + indices, [x.name for x in indices], statements, results, source)

    def _in_order(self) -> list[int]:
        """The operations, each after its operands."""
        order: dict[int, None] = {}
        stack = list(range(len(self.outputs)))
        while stack:
            step = self.steps[stack[-1]]
            if type(step[0]) is str:
                stack.pop()
                continue
            operands = [n for n in step[1:] if n != SCALAR and type(self.steps[n][0]) is not str]
            if waiting := [n for n in operands if n not in order]:
                stack += waiting
            else:
                order[stack.pop()] = None
        return list(order)

    def _call(self, number: int, values: dict[int, Value], types: Types) -> str:
        signature, *operands = self.steps[number]
        op, args = signature.op, []
        for place, (operand, dtype) in enumerate(zip(operands, signature.inputs)):
            if operand == SCALAR:
                args.append(f"scalar_s{number}_{place}()")
            elif operand in operands[:place]:  # or the compiler would fold x - x and x / x
                args.append(f"settle_{types[dtype].name}({_cast(values[operand], types[dtype])})")
            else:
                args.append(_cast(values[operand], types[dtype]))
        if op is COPY:
            return args[0]
        if op is GATHER:
            table, position = args
            return f"load_{table}(cast_i64_u32({position}))"
        function = op.wgsl if op.source else f"{op.wgsl}_{types[signature.inputs[-1]].name}"
        call = f"{function}({', '.join(args)})"
        return call if op.settled else f"settle_{types[signature.output].name}({call})"


def _cast(value: Value, target: Type) -> str:
    if value.type is target:
        return value.name
    return f"cast_{value.type.name}_{target.name}({value.name})"
