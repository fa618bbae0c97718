"""Scalar replacement: a loop over tiny arrays becomes one over their elements.

Under `vmap`, an element is a vector with an entry for each member. A body that indexes and stacks a
state of a few numbers is then elementwise, and so takes all its turns in one kernel.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import ops
from .._core.control_flow import Loop
from .._core.dtypes import FLOAT32, FLOAT64, INT64
from .._core.layout import Layout, contiguous
from .._core.operation import GATHER, POSITION, Signature
from .._core.primitives import Assign, Empty, Matmul, Reduce, Type
from .._core.program import Equation, Operand, Parameter, Program
from .._core.tensor import Backend, Tensor, apply
from . import loops
from .loops import Tensors

# A kernel binds each element of the inputs on its own, and takes only so many operations.
_MAX_INPUTS, _MAX_ELEMENTS, _MAX_OPERATIONS = 16, 16, 1000
_COMBINE = {"sum": ops.ADD, "prod": ops.MULTIPLY}


def can_scalarise(body: Program) -> bool:
    sizes = [x.layout.size for each in body.equations for x in each.arrays()]
    return (
        1 < max(sizes, default=0) <= _MAX_ELEMENTS
        and min(sizes) > 0
        and sum([x.type.layout.size for x in body.inputs]) <= _MAX_INPUTS
        and sum([x.arrays()[0].layout.size for x in body.equations if x.results]) <= _MAX_OPERATIONS
        and all(_is_simple(body, each) for each in body.equations)
    )


def _is_simple(body: Program, equation: Equation) -> bool:
    primitive, views = equation.primitive, [x for x in equation.operands if type(x) is Operand]
    if any(x.dtype is not body.types[x.slot].dtype for x in views):
        return False
    if type(primitive) is Matmul or (type(primitive) is Reduce and primitive.kind in _COMBINE):
        return equation.results[0].dtype in (FLOAT32, FLOAT64)
    if type(primitive) is Signature:
        return primitive.op is not GATHER
    return type(primitive) in (Assign, Empty)


def _offsets(layout: Layout, start: int = 0) -> Any:
    """Where each element of a view is in its storage."""
    grids = np.indices(layout.shape, sparse=True)
    offsets = sum([grid * stride for grid, stride in zip(grids, layout.strides)], start)
    return np.broadcast_to(offsets, layout.shape)


def _elements(x: Tensor) -> list[Tensor]:
    return [x[index] for index in np.ndindex(x.shape)] if x.ndim else [x]


def _evaluate(
    backend: Backend, body: Program, inputs: Sequence[Tensors], scalars: Sequence[Any]
) -> dict[int, Any]:
    """For each variable, a NumPy vector of objects: the 0-d tensors in its storage."""
    memory = {x.slot: np.fromiter(given, object) for x, given in zip(body.inputs, inputs)}

    def read(x: Any) -> Any:
        if type(x) is Operand:
            return np.asarray(memory[x.slot][_offsets(x.layout, x.offset)], object)
        return scalars[x.number] if type(x) is Parameter else x

    def each(function: Any, *arrays: Any) -> Any:
        return np.frompyfunc(function, len(arrays), 1)(*arrays)

    for primitive, atoms, slot, results in body.equations:
        operands = [read(x) for x in atoms if type(x) is not Layout]
        if type(primitive) is Assign:
            target: Any = atoms[0]
            values = each(lambda x, dtype=target.dtype: x.astype(dtype), operands[1])
            memory[target.slot][_offsets(target.layout, target.offset)] = values
            continue
        dtype, layout = results[0]
        if type(primitive) is Signature and primitive is not POSITION:
            values = each(lambda *x, op=primitive: backend.bind(op, *x, contiguous(())), *operands)
        elif type(primitive) is Reduce:
            combine = np.frompyfunc(functools.partial(apply, _COMBINE[primitive.kind]), 2, 1)
            values = functools.reduce(combine.reduce, primitive.axes[::-1], operands[0])
        elif type(primitive) is Matmul:
            values = np.matmul(*[each(lambda x, t=dtype: x.astype(t), x) for x in operands])
        else:  # an empty array may as well hold its positions
            numbers = _offsets(layout).astype(object)
            values = each(lambda n, t=dtype: backend.full((), n, INT64).astype(t), numbers)
        memory[slot] = np.empty(layout.size, object)
        memory[slot][_offsets(layout)] = values
    return memory


def _joined(backend: Backend, kind: Type, parts: Tensors, turns: tuple[int, ...] = ()) -> Tensor:
    dtype, layout = kind
    whole = backend.empty((*turns, layout.size), dtype)
    for number, part in enumerate(parts):
        whole[..., number] = part
    return whole.reshape((*turns, *layout.shape)).as_scalar()


def scalarised(backend: Backend, loop: Loop, operands: Sequence[Any]) -> tuple[Tensor, ...]:
    """The results of a loop for whose body `can_scalarise` holds."""
    stacks, inputs, turns, scalars = loop.split(operands)
    body, given = loop.body, dict(enumerate(inputs, 1 + len(stacks)))
    places = [*range(1, 1 + len(stacks)), *body.written]
    carried = [body.inputs[place].slot for place in body.written]

    def grouped(items: Tensors, slots: Sequence[int]) -> list[Tensors]:
        rest = iter(items)
        return [[*itertools.islice(rest, body.types[slot].layout.size)] for slot in slots]

    def step(index: Tensor, state: Tensors, rows: Tensors) -> tuple[Tensors, Tensors]:
        own = dict(zip(places, grouped([*rows, *state], [body.inputs[n].slot for n in places])))
        parts = [own.get(n) or _elements(given[n]) for n in range(1, len(body.inputs))]
        memory = _evaluate(backend, body, [[index], *parts], scalars)
        new, made = ([x for slot in each for x in memory[slot]] for each in (carried, body.outputs))
        return [x.copy() for x in new], made

    columns = [x[(slice(None), *index)] for x in stacks for index in np.ndindex(x.shape[1:])]
    start = [x.copy() for place in body.written for x in _elements(given[place])]
    types = list(map(loops.row_type, columns))
    last, stacked = loops.CountedLoop("scan", backend, step, start, types, turns).run(
        columns, loop.reverse
    )
    return (
        *[_joined(backend, body.types[n], x) for n, x in zip(carried, grouped(last, carried))],
        *[
            _joined(backend, body.types[slot], parts, (turns,))
            for slot, parts in zip(body.outputs, grouped(stacked, body.outputs))
        ],
    )
