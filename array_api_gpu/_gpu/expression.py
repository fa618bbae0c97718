"""A fused expression as WGSL statements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._core.dtypes import DType
from .._core.operation import COPY, GATHER, Signature
from .._schedule.tasks import Expression, Operation
from .shader.types import Type, Types


class Variable(NamedTuple):
    name: str
    type: Type


class Spelling(NamedTuple):
    """What `expression.wgsl` is rendered from."""

    inputs: list[Variable]
    indices: list[str]
    statements: list[str]
    results: list[Variable]
    sources: list[str]
    """The code of custom operations."""


class Formula(NamedTuple):
    """An expression without its layouts and values, as part of a kernel's key."""

    sources: tuple[tuple[str, str, DType], ...]
    operations: tuple[Operation, ...]
    results: tuple[tuple[str, DType], ...]

    @classmethod
    def of(cls, expression: Expression, outputs: Sequence[DType]) -> Formula:
        sources = tuple([(name, kind, x.dtype) for name, kind, x in expression.sources])
        return cls(sources, expression.operations, tuple(zip(expression.results, outputs)))

    def spell(self, types: Types) -> Spelling:
        variables = {name: Variable(name, types[dtype]) for name, _, dtype in self.sources}
        inputs = [variables[name] for name, kind, _ in self.sources if kind != "table"]
        indices = [name for name, kind, _ in self.sources if kind == "index"]
        statements = []
        for number, operation in enumerate(self.operations):
            statements.append(f"let v{number} = {_call(operation, variables, types)};")
            variables[f"v{number}"] = Variable(f"v{number}", types[operation.signature.output])
        results = [
            Variable(_cast(variables[name], types[dtype]), types[dtype])
            for name, dtype in self.results
        ]
        texts = [operation.signature.op.source for operation in self.operations]
        return Spelling(inputs, indices, statements, results, [f"{x}\n" for x in texts if x])


def _call(operation: Operation, variables: dict[str, Variable], types: Types) -> str:
    signature, operands = operation
    op, args = signature.op, []
    for place, (name, dtype) in enumerate(zip(operands, signature.inputs)):
        if name not in variables:
            args.append(f"scalar_{name}()")
        elif name in operands[:place]:  # or the compiler would fold x - x and x / x
            args.append(f"fence_{types[dtype].name}({_cast(variables[name], types[dtype])})")
        else:
            args.append(_cast(variables[name], types[dtype]))
    if op is COPY:
        return args[0]
    if op is GATHER:
        table, position = args
        return f"load_{table}(cast_i64_u32({position}))"
    call = f"{function_name(signature, types)}({', '.join(args)})"
    return call if op.fenced else f"fence_{types[signature.output].name}({call})"


def function_name(signature: Signature, types: Types) -> str:
    op = signature.op
    return op.wgsl if op.source else f"{op.wgsl}_{types[signature.inputs[-1]].name}"


def _cast(variable: Variable, target: Type) -> str:
    if variable.type is target:
        return variable.name
    return f"cast_{variable.type.name}_{target.name}({variable.name})"


def work_per_element(expression: Expression, outputs: Sequence[DType] = ()) -> int:
    """In bytes moved."""
    dtypes = [x.dtype for _, kind, x in expression.sources if kind != "index"]
    return sum(dtype.itemsize for dtype in (*dtypes, *outputs)) + expression.cost // 4


def bytes_read(expression: Expression, size: int) -> int:
    """What an expression of `size` elements reads, counting a broadcast element once."""
    total = 0
    for _, kind, (_, dtype, layout, _) in expression.sources:
        if kind == "load":
            total += (
                math.prod([n for n, s in zip(layout.shape, layout.strides) if s]) * dtype.itemsize
            )
        elif kind == "table":
            total += size * dtype.itemsize
    return total
