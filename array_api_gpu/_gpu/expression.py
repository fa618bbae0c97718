"""A fused expression as WGSL statements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._core.dtypes import DType
from .._core.operation import COPY, GATHER, Signature
from .._schedule.tasks import Expression, Iteration, Operation
from .shader.types import Type, Types


class Variable(NamedTuple):
    name: str
    type: Type


class Carry(NamedTuple):
    """A variable of a loop, with the expressions for its first value and for each later one."""

    name: str
    first: str
    next: str


class Spelling(NamedTuple):
    """What `expression.wgsl` is rendered from."""

    inputs: list[Variable]
    indices: list[str]
    statements: list[str]
    results: list[Variable]
    sources: list[str]
    """The code of custom operations."""
    turns: str | None
    """If the statements are the body of a loop, the scalar that says how often it runs."""
    carries: list[Carry]


class Formula(NamedTuple):
    """An expression without its layouts and values, as part of a kernel's key."""

    sources: tuple[tuple[str, str, DType], ...]
    operations: tuple[Operation, ...]
    results: tuple[tuple[str, DType], ...]
    iteration: Iteration | None = None

    @classmethod
    def of(cls, expression: Expression, outputs: Sequence[DType]) -> Formula:
        sources = tuple([(name, kind, x.dtype) for name, kind, x in expression.sources])
        results = tuple(zip(expression.results, outputs))
        return cls(sources, expression.operations, results, expression.iteration)

    def spell(self, types: Types) -> Spelling:
        variables = {name: Variable(name, types[dtype]) for name, _, dtype in self.sources}
        inputs = [variables[name] for name, kind, _ in self.sources if kind != "table"]
        indices = [name for name, kind, _ in self.sources if kind == "index"]
        turns, feedback = self.iteration or (None, ())
        following, statements, carries = dict(feedback), [], []

        def carry(name: str, first: str, kind: Type) -> None:
            variables[name] = Variable(f"{name}_now", kind)
            carries.append(Carry(f"{name}_now", first, following[name]))

        for name, kind in [x for x in inputs if x.name in following]:
            carry(name, name, kind)
        for number, operation in enumerate(self.operations):
            name, kind = f"v{number}", types[operation.signature.output]
            if name in following:
                carry(name, _call(operation, variables, types), kind)
            else:
                statements.append(f"let {name} = {_call(operation, variables, types)};")
                variables[name] = Variable(name, kind)
        results = [
            Variable(_cast(variables[name], types[dtype]), types[dtype])
            for name, dtype in self.results
        ]
        texts = [operation.signature.op.source for operation in self.operations]
        sources = [f"{x}\n" for x in texts if x]
        return Spelling(inputs, indices, statements, results, sources, turns, carries)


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
