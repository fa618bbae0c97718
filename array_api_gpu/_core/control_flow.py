"""Loops and branches, as primitives that have programs for parameters.

A loop's *carries* are the inputs that its body writes to. The loop works on copies of them and
returns those, so it changes none of its operands.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .compound import Compound
from .dtypes import INT64, DType
from .layout import contiguous
from .operation import Signature
from .primitives import Primitive, Type, Uninterned, row_major
from .program import Program
from .tensor import Backend, Tensor, tensors_in, where

# Up to this many bytes and launches, computing a branch in vain costs less than a wait.
_LIGHT_BYTES, _LIGHT_LAUNCHES = 1 << 26, 8


def _carry_types(body: Program) -> list[Type]:
    return [row_major(*_dtype_and_shape(body.inputs[place].type)) for place in body.written]


def _dtype_and_shape(kind: Type) -> tuple[DType, tuple[int, ...]]:
    return kind.dtype, kind.layout.shape


def with_own_carries(body: Program, operands: Sequence[Any], first: int = 0) -> list[Any]:
    """The operands for the body's inputs from `first` on, with a copy of each carry."""
    return [x.copy() if n in body.written else x for n, x in enumerate(operands, first)]


class Loop(Primitive, metaclass=Uninterned):
    """(*stacks, *inputs, turns, *scalars) -> (*carries, *stacked results).

    The body takes the turn's number as an int64, a copy of that row of each of the `stacks`, the
    other inputs and the scalars. It writes to none of the first two kinds. Each of its results is
    stacked along a new axis, of `length`, which is then the number of turns too.
    """

    body: Program
    stacks: int
    length: int | None
    reverse: bool

    waits = True

    @property
    def scalars(self) -> tuple[DType, ...]:  # type: ignore[override]
        return INT64, *self.body.scalars

    def abstract_eval(self, *operands: object) -> tuple[Type, ...]:
        rows = [_dtype_and_shape(self.body.types[slot]) for slot in self.body.outputs]
        stacked = [row_major(dtype, (self.length or 0, *shape)) for dtype, shape in rows]
        return *_carry_types(self.body), *stacked

    def split(
        self, operands: Sequence[Any]
    ) -> tuple[Sequence[Any], Sequence[Any], Any, Sequence[Any]]:
        """The stacks, the other inputs, the number of turns and the scalars."""
        end = len(self.body.inputs) - 1
        return (
            operands[: self.stacks],
            operands[self.stacks : end],
            operands[end],
            operands[end + 1 :],
        )

    def start(
        self, backend: Backend, inputs: Sequence[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The inputs with a copy of each carry, and blank arrays for the stacked results."""
        types = self.abstract_eval()[len(self.body.written) :]
        blank = [backend.empty(layout.shape, dtype) for dtype, layout in types]
        return with_own_carries(self.body, inputs, 1 + self.stacks), blank

    def results(self, inputs: Sequence[Tensor], stacked: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return *[inputs[place - 1 - self.stacks] for place in self.body.written], *stacked

    def turn_by_turn(self, backend: Backend, operands: Sequence[Any]) -> tuple[Tensor, ...]:
        stacks, inputs, turns, scalars = self.split(operands)
        inputs, stacked = self.start(backend, inputs)
        for turn in range(turns)[:: -1 if self.reverse else 1]:
            rows = [stack[turn].copy() for stack in stacks]
            made = backend.bind(self.body, backend.full((), turn, INT64), *rows, *inputs, *scalars)
            for stack, row in zip(stacked, tensors_in(made)):
                stack[turn] = row
        return self.results(inputs, stacked)


class While(Primitive, metaclass=Uninterned):
    """(*inputs, *scalars) -> the carries. The body runs while the first, a 0-d bool, holds."""

    body: Program

    waits = True

    @property
    def scalars(self) -> tuple[DType, ...]:  # type: ignore[override]
        return self.body.scalars

    def abstract_eval(self, *operands: object) -> tuple[Type, ...]:
        return tuple(_carry_types(self.body))

    def turn_by_turn(self, backend: Backend, operands: Sequence[Any]) -> tuple[Tensor, ...]:
        state = with_own_carries(self.body, operands)
        while backend.peek(state[0]):
            backend.bind(self.body, *state)
        return tuple([state[place] for place in self.body.written])


class Cond(Compound, metaclass=Uninterned):
    """(predicate, *inputs of each branch, *scalars of each) -> the results of one of them.

    The branches write to no input, and their results are row-major and of the same types.
    """

    if_true: Program
    if_false: Program

    @property
    def scalars(self) -> tuple[DType, ...]:  # type: ignore[override]
        return *self.if_true.scalars, *self.if_false.scalars

    @functools.cached_property
    def waits(self) -> bool:  # type: ignore[override]
        return not (_is_light(self.if_true) and _is_light(self.if_false))

    def abstract_eval(self, *operands: object) -> tuple[Type, ...]:
        return tuple([self.if_true.types[slot] for slot in self.if_true.outputs])

    def split(self, operands: Sequence[Any]) -> list[tuple[Program, list[Any]]]:
        """Each branch with its operands."""
        rest = iter(operands[1:])
        calls = [(x, [next(rest) for _ in x.inputs]) for x in (self.if_true, self.if_false)]
        return [(branch, given + [next(rest) for _ in branch.scalars]) for branch, given in calls]

    def compute(self, *operands: Any) -> tuple[Tensor, ...]:
        predicate, backend, calls = operands[0], operands[0].backend, self.split(operands)
        if self.waits or backend.on_host:
            branch, given = calls[not backend.peek(predicate)]
            return tuple(tensors_in(backend.bind(branch, *given)))
        both = [tensors_in(branch.evaluate(backend, given)) for branch, given in calls]
        return tuple([where(predicate, a, b).view(contiguous(a.shape)) for a, b in zip(*both)])


def _is_light(branch: Program) -> bool:
    """Whether it may be computed without knowing that it is wanted."""
    launches = nbytes = 0
    for each in branch.equations:
        if isinstance(each.primitive, Signature):
            if each.primitive.op.source:  # a user's kernel might not end on these values
                return False
        else:
            launches += 1
        nbytes += sum([x.nbytes for x in each.arrays()])
    return not branch.waits and launches <= _LIGHT_LAUNCHES and nbytes <= _LIGHT_BYTES
