"""A traced function, ready to be called on other arrays of the same types."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._core.primitives import Range, Triangle, Type
from .._core.program import Operand, view_of
from .._core.program_text import as_text
from .._core.tensor import Tensor, tensors_in
from .numbers import HostProgram
from .scope import Scope
from .traced import number_of
from .tracer import Tracer

Body = Callable[[Tracer, HostProgram, list[Tensor]], Sequence[Tensor]]
"""From stand-ins for the arguments to the results, of which some may be traced numbers."""


Subject: TypeAlias = Tensor | int | tuple[int, Operand]


def _tensor(subject: Subject, arguments: Sequence[Tensor]) -> Tensor:
    if isinstance(subject, tuple):
        return view_of(subject[1], arguments[subject[0]])
    return arguments[subject] if isinstance(subject, int) else subject


class Compiled:
    """The program of one trace, and the conditions under which it holds."""

    is_reused = False
    """For one of the library's functions: whether its signature has come again."""

    def __init__(self, tracer: Tracer, host: HostProgram, results: Sequence[Tensor]) -> None:
        arrays = [x for x in results if not number_of(x)]
        self.program, self.captured, scalars, views = tracer.finish(arrays)
        self.backend = tracer.backend
        program, numbers = self.program, [number for x in results if (number := number_of(x))]

        self.constants = scalars
        self.host = None
        """What gives the scalars and the returned numbers, unless the `constants` are all."""
        if host.numbers:
            self.host = host.compile([*[number_of(x) or x for x in scalars], *numbers])

        # A result is a view of the nth of the inputs and outputs, or else the nth from the host.
        slots = [*[x.slot for x in program.inputs], *program.outputs]
        places = {slot: place for place, slot in enumerate(slots)}
        of_arrays, of_numbers = iter(views), iter(range(len(scalars), len(scalars) + len(numbers)))
        self._views = views
        self._results: list[tuple[int, Operand | None]] = [
            (next(of_numbers), None) if number_of(x) else (places[(v := next(of_arrays)).slot], v)
            for x in results
        ]
        self.facts = [
            (place, x.storage.facts)
            for x, (place, view) in zip(results, self._results)
            if view and place >= len(program.inputs) and x.storage.facts
        ]
        """What is known of the outputs' values in every call."""

        # Each is about a captured tensor, or about the nth argument, or a view of that.
        self._ranges: list[tuple[Subject, Range]] = []
        self._triangles: list[tuple[Subject, Triangle, str | None]] = []
        for x, question, answer in tracer.assumptions:
            subject: Subject = x
            if tracer.is_argument(x):
                view = tracer.as_operand(x)
                dtype, layout = program.types[view.slot]
                is_whole = (
                    view.dtype is dtype and view.layout is layout and view.offset == -layout.low
                )
                subject = places[view.slot] if is_whole else (places[view.slot], view)
            if isinstance(question, Triangle):
                self._triangles.append((subject, question, answer))
            else:
                self._ranges.append((subject, question))
        self.assumes = bool(tracer.assumptions)

        atoms = [*views, *[x for each in program.equations for x in each.operands]]
        self.widened = {
            (places[x.slot], x.dtype.itemsize)
            for x in atoms
            if type(x) is Operand
            and places.get(x.slot, len(slots)) < len(program.inputs) - len(self.captured)
            and x.dtype.itemsize > program.types[x.slot].dtype.itemsize
        }
        """The arguments that are viewed as wider elements, which must start at a whole one."""

    def __str__(self) -> str:
        return as_text(self.program, self._views)

    @functools.cached_property
    def returns_its_output(self) -> bool:
        """Whether the one result is the program's one output, as that is made."""
        if len(self._results) != 1 or len(self.program.outputs) != 1:
            return False
        (view,) = self._views
        dtype, layout = self.program.types[view.slot]
        return view.dtype is dtype and view.layout is layout and not view.offset

    def holds_for(self, tensors: Sequence[Tensor]) -> bool:
        """Whether what the trace assumed of values is true. An unknown range costs a wait."""
        for subject, (low, high) in self._ranges:
            x = tensors[subject] if type(subject) is int else _tensor(subject, tensors)
            known = x.bounds
            if known is None or known[0] < low or known[1] > high:
                indices = [_tensor(subject, tensors) for subject, _ in self._ranges]
                found = zip(x.backend.ranges(indices), self._ranges)
                if any(a < low or b > high for (a, b), (_, (low, high)) in found):
                    return False
                break
        for subject, question, answer in self._triangles:
            if question(_tensor(subject, tensors)) != answer:
                return False
        return True

    def __call__(self, tensors: Sequence[Tensor], numbers: Sequence[Any]) -> list[Any] | None:
        """The results, or None if the trace does not hold for these values and nothing has run."""
        if self.assumes and not self.holds_for(tensors):
            return None
        values = self.host(*numbers) if self.host else self.constants
        if values is None:
            return None
        program, bases = self.program, [*tensors, *self.captured]
        if program.equations:
            assert self.backend is not None
            made = self.backend.bind(program, *bases, *values[: len(program.scalars)])
            if self.returns_its_output and not self.facts:
                return [made]
            bases += made if type(made) is tuple else tensors_in(made)
            for place, facts in () if self.backend.on_host else self.facts:
                bases[place].storage.facts = dict(facts)
        return [view_of(view, bases[n]) if view else values[n] for n, view in self._results]


def compile_body(body: Body, tensors: Sequence[Tensor], *, is_library: bool = False) -> Compiled:
    """Trace a function. The library's own share a program whatever their constants."""
    for cautious in (False, True):
        host = HostProgram()
        scope = Scope(None, host)
        tracer = scope.home = Tracer(
            scope, hoists=is_library, inlines=is_library, cautious=cautious
        )
        stand_ins = [tracer.argument(x.backend, Type(x.dtype, x.layout), x) for x in tensors]
        results = tracer.run(body, tracer, host, stand_ins)
        tracer.indexed_copies.see_returned([x.storage for x in results], tracer.is_outside)
        tracer.run(lambda scope: scope.report() or (), scope)
        scope.home = None  # which is a reference cycle, and would keep arrays alive
        if not tracer.is_spoilt:
            break
    return Compiled(tracer, host, results)
