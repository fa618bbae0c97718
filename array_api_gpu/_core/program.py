"""A program: a piece of computation as a typed, immutable value.

Its variables are storages, which are numbered by *slot*. An equation applies a primitive to views
of them. It either fills new ones or, as in NumPy, writes to those that it is given.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from .dtypes import DType, Scalar
from .layout import Layout, contiguous, strided
from .operation import GATHER, Signature
from .primitives import Assign, Checkpoint, Empty, Matmul, Primitive, Reduce, Type, Uninterned
from .tensor import Backend, Tensor, tensors_in


class Operand(NamedTuple):
    """A view of a variable. In an input, `offset` counts from the lowest element that was given."""

    slot: int
    dtype: DType
    layout: Layout
    offset: int


class Parameter(NamedTuple):
    """A scalar whose value comes with each call. `number` is its place among those scalars."""

    number: int


Atom: TypeAlias = Operand | Parameter | Layout | Scalar


class Equation(NamedTuple):
    primitive: Primitive | Signature
    operands: tuple[Atom, ...]
    slot: int
    """The slot of the first result. The other results have the slots after it."""
    results: tuple[Type, ...]

    def reads(self) -> list[int]:
        """The slots of all its operands."""
        return [x.slot for x in self.operands if type(x) is Operand]

    def writes(self) -> list[int]:
        return [self.operands[place].slot for place in self.primitive.written]  # type: ignore[union-attr]

    def arrays(self) -> list[Type]:
        """The types of its results, and of the operands that are arrays."""
        given = [Type(x.dtype, x.layout) for x in self.operands if type(x) is Operand]
        return [*self.results, *given]

    def makes(self) -> range:
        return range(self.slot, self.slot + len(self.results))


class Input(NamedTuple):
    slot: int
    type: Type


Environment: TypeAlias = dict[int, Tensor]
"""The tensor that was given or made for each slot."""


def view_of(x: Operand, base: Tensor) -> Tensor:
    """An operand as a tensor, where `base` is what its slot holds."""
    start = base.offset + base.layout.low
    if x.dtype is not base.dtype:
        start = start * base.dtype.itemsize // x.dtype.itemsize
    offset = start + x.offset if x.layout.size else 0
    return Tensor(base.backend, base.storage, x.dtype, x.layout, offset)


def span_of(x: Tensor) -> Tensor:
    """All the memory from the lowest element of `x` to its highest, as a vector."""
    layout = x.layout
    return x.view(contiguous((layout.high - layout.low + 1 if layout.size else 0,)), layout.low)


def apply_equation(
    backend: Backend, equation: Equation, variables: Environment, scalars: Sequence[Any]
) -> list[Any]:
    """Bind one equation and add its results to the variables. Returns its operands."""
    operands: list[Any] = [
        view_of(x, variables[x.slot])
        if type(x) is Operand
        else scalars[x.number]
        if type(x) is Parameter
        else x
        for x in equation.operands
    ]
    returned = backend.bind(equation.primitive, *operands)
    if equation.results:
        variables.update(enumerate(tensors_in(returned), equation.slot))
    return operands


class Program(Primitive, metaclass=Uninterned):
    """(*inputs, *scalars) -> the variables in `outputs`: None, a tensor, or a tuple of several.

    An input is passed as a tensor of its type, and stands for all the memory that it spans. A 0-d
    tensor may be passed for a scalar.
    """

    inputs: tuple[Input, ...]
    scalars: tuple[DType, ...] = dataclasses.field()  # type: ignore[misc]
    equations: tuple[Equation, ...] = dataclasses.field()
    outputs: tuple[int, ...] = dataclasses.field()

    # Programs are large, and are keys on every call. `interned` makes equal ones one object.
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    @functools.cached_property
    def types(self) -> dict[int, Type]:
        """The type of each variable, by slot."""
        made = [pair for each in self.equations for pair in enumerate(each.results, each.slot)]
        return dict([*self.inputs, *made])

    def abstract_eval(self, *operands: object) -> Any:
        return _packed([self.types[slot] for slot in self.outputs])

    @functools.cached_property
    def written(self) -> tuple[int, ...]:  # type: ignore[override]
        changed = {slot for each in self.equations for slot in each.writes()}
        return tuple([place for place, x in enumerate(self.inputs) if x.slot in changed])

    @functools.cached_property
    def waits(self) -> bool:  # type: ignore[override]
        return any(each.primitive.waits for each in self.equations)

    @functools.cached_property
    def has_effect(self) -> bool:  # type: ignore[override]
        return any(each.primitive.has_effect for each in self.equations)

    @functools.cached_property
    def leaves(self) -> list[Equation]:
        """Its equations, and those of the programs inside them."""
        found = list(self.equations)
        for primitive in dict.fromkeys(each.primitive for each in self.equations):
            inner = [primitive, *getattr(primitive, "parameters", {}).values()]
            found += [leaf for x in inner if type(x) is Program for leaf in x.leaves]
        return found

    @functools.cached_property
    def is_elementwise(self) -> bool:
        return all(isinstance(each.primitive, (Signature, Empty)) for each in self.equations)

    @functools.cached_property
    def reach(self) -> int:
        """The most bytes that an array spans in a call that needs all of it at once, or -1."""
        spans = [
            (x.layout.high - x.layout.low + 1) * x.dtype.itemsize
            for each in self.leaves
            if not _works_in_pieces(each.primitive)
            for x in each.arrays()
        ]
        return max(spans, default=-1)

    @functools.cached_property
    def _last_uses(self) -> list[list[int]]:
        """For each equation, the variables that nothing needs after it."""
        last = {
            s: n for n, each in enumerate(self.equations) for s in (*each.reads(), *each.makes())
        }
        dying: list[list[int]] = [[] for _ in self.equations]
        for slot in last.keys() - set(self.outputs):
            dying[last[slot]].append(slot)
        return dying

    def evaluate(self, backend: Backend, operands: Sequence[Any]) -> Any:
        """Bind its equations one by one."""
        variables = {x.slot: tensor for x, tensor in zip(self.inputs, operands)}
        scalars = operands[len(self.inputs) :]
        for equation, dying in zip(self.equations, self._last_uses):
            apply_equation(backend, equation, variables, scalars)
            for slot in dying:
                del variables[slot]
        return _packed([variables[slot] for slot in self.outputs])

    @functools.cached_property
    def staged(self) -> Program:
        """The same program, with each run of equations that need no wait as one call."""
        equations: list[Equation] = []
        renamed = {x.slot: x.slot for x in self.inputs}
        free = max(self.types, default=0) + 1

        def append(
            primitive: Primitive | Signature, operands: Iterable[Atom], results: Sequence[int]
        ) -> None:
            nonlocal free
            atoms = [
                x._replace(slot=renamed[x.slot]) if type(x) is Operand else x for x in operands
            ]
            types = tuple([self.types[slot] for slot in results])
            equations.append(Equation(primitive, tuple(atoms), free, types))
            renamed.update(zip(results, range(free, free + len(results))))
            free += len(results)

        start = 0
        for stop, waiting in enumerate([*self.equations, None]):
            if waiting and not waiting.primitive.waits:
                continue
            if start < stop:
                part = self._part(start, stop)
                whole = [Operand(slot, *kind, -kind.layout.low) for slot, kind in part.inputs]
                append(part, [*whole, *map(Parameter, range(len(self.scalars)))], part.outputs)
            if waiting:
                append(waiting.primitive, waiting.operands, waiting.makes())
            start = stop + 1
        outputs = tuple([renamed[slot] for slot in self.outputs])
        return Program(self.inputs, self.scalars, tuple(equations), outputs)

    def _part(self, start: int, stop: int) -> Program:
        equations = self.equations[start:stop]
        made = {slot for each in equations for slot in each.makes()}
        used = {slot for each in equations for slot in each.reads()}
        later = {slot for each in self.equations[stop:] for slot in each.reads()}
        inputs = tuple([Input(slot, self.types[slot]) for slot in sorted(used - made)])
        outputs = tuple(sorted(made & {*later, *self.outputs}))
        return Program(inputs, self.scalars, equations, outputs)

    # Programs that differ only in their sizes can share a schedule.

    @functools.cached_property
    def structure(self) -> tuple[object, ...]:
        """All of the program but its `sizes`."""
        found: list[object] = [len(self.inputs), self.scalars, self.outputs]
        for each in self.equations:
            found.append(each.primitive)
            for x in each.operands:
                if type(x) is Operand:
                    found.append((x.slot, x.dtype, len(x.layout.shape)))
                else:
                    found.append(len(x.shape) if type(x) is Layout else repr(x))
        return *found, *[x.slot for x in self.inputs]

    @functools.cached_property
    def sizes(self) -> tuple[int, ...]:
        """The shapes, strides and offsets of its operands, in order."""
        found: list[int] = []
        for x in [x for each in self.equations for x in each.operands]:
            if type(x) is Operand:
                found += *x.layout.shape, *x.layout.strides, x.offset
            elif type(x) is Layout:
                found += *x.shape, *x.strides
        return tuple(found)

    def resized(self, sizes: Iterator[int]) -> Program:
        """A copy with other `sizes`. Its types are not updated, so it can only be scheduled."""

        def atom(x: Atom) -> Atom:
            if type(x) is Operand:
                return Operand(x.slot, x.dtype, resized(x.layout, sizes), next(sizes))
            return resized(x, sizes) if type(x) is Layout else x

        equations = [x._replace(operands=tuple(map(atom, x.operands))) for x in self.equations]
        return dataclasses.replace(self, equations=tuple(equations))


def _works_in_pieces(primitive: Primitive | Signature) -> bool:
    if isinstance(primitive, Signature):
        return primitive.op is not GATHER
    return isinstance(primitive, (Assign, Checkpoint, Empty, Matmul, Reduce))


def resized(layout: Layout, sizes: Iterator[int]) -> Layout:
    """A layout of the same rank, from the next of these numbers."""
    shape = tuple([next(sizes) for _ in layout.shape])
    return strided(shape, tuple([next(sizes) for _ in shape]))


@functools.lru_cache(maxsize=1024)
def interned(*fields: Any) -> Program:
    """One object for equal programs, so that they share their plans. None may hold a constant."""
    return Program(*fields)


def _packed(results: Sequence[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None
