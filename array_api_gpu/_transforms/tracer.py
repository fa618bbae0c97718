"""The interpreter that records a function's calls as a program, without running them."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import intervals
from .._core.abstract import abstract_eval, elementwise_type
from .._core.checks import Check
from .._core.compound import Compound
from .._core.dtypes import DType, convert_scalar
from .._core.errors import DeviceMismatchError, TracedValueError, needs_values
from .._core.layout import WEAK, Layout, contiguous
from .._core.operation import COPIES, Op, Signature
from .._core.primitives import (
    Checkpoint,
    Primitive,
    Query,
    Range,
    Ranges,
    Read,
    Triangle,
    Type,
    Uploaded,
)
from .._core.program import Atom, Equation, Input, Operand, Parameter, Program, interned, view_of
from .._core.stack import Interpreter, innermost, interpreters, seen_by
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor, check_devices, map_tensors, tensors_in
from .indexed_copies import IndexedCopies
from .numbering import Numbering
from .numbers import OPERATORS, HostProgram
from .scope import Scope
from .selections import TracedSelections
from .simplification import without_copies, without_dead_code
from .traced import Traced, number_of, on_host


class Closure(NamedTuple):
    """A program, with the operands that it found by itself."""

    program: Program
    captured: tuple[Tensor, ...]
    """They follow the function's own arguments. Each is a vector of all the memory that is used."""
    scalars: tuple[Any, ...]
    """Constants and traced numbers."""
    returned: tuple[Operand, ...]
    """The function's results, as views of the program's inputs and outputs."""


class Tracer(Interpreter):
    """Arrays from outside are captured by reference. The trace learns nothing of their values, bar
    the `assumptions`, which its caller must check again at each call."""

    def __init__(
        self,
        scope: Scope,
        *,
        hoists: bool,
        inlines: bool = False,
        repeats: bool = False,
        cautious: bool = False,
    ) -> None:
        """With `hoists`, constants become parameters, so that one program serves all their values.
        With `inlines`, compounds are spelled out, which loses their derivatives.
        `repeats` is for the body of a loop. `cautious` is for a second try after `is_spoilt`."""
        self.scope, self.cautious = scope, cautious
        self._hoists, self.inlines, self._repeats = hoists, inlines, repeats
        self.outer = enclosing_tracer()
        self.backend: Backend | None = None
        self._numbering = Numbering()
        self.version_of = self._numbering.version_of
        self.selections = TracedSelections(self.version_of)
        self.indexed_copies = IndexedCopies()
        self.rows_of_turn = IndexedCopies()
        """Those at an integer that a loop computes, for which no other trace could be made."""
        self.assumptions: list[tuple[Tensor, Range | Triangle, Any]] = []
        """A view of an array from outside, the range or the question, and the answer."""
        self.draws: dict[Any, Any] = {}
        """In a loop or a branch: how often each generator has drawn."""
        self._equations: list[Equation] = []
        self._inputs: list[Input] = []
        self._scalars: dict[Any, tuple[Parameter, DType, Any]] = {}
        self._slots: dict[Storage, int] = {}
        self._next_slot = itertools.count()
        self._made: set[Storage] = set()
        self._captured: dict[int, Storage] = {}
        self._given: dict[Storage, Tensor | None] = {}
        self._written: set[Storage] = set()

    # Arguments

    def argument(self, backend: Backend, kind: Type, given: Tensor | None = None) -> Tensor:
        """The next input. `given` is the tensor for which it stands in this call."""
        self._use(backend)
        dtype, layout = kind
        storage = Traced((layout.high - layout.low + 1) * dtype.itemsize if layout.size else 0)
        self._slots[storage] = slot = next(self._next_slot)
        self._inputs.append(Input(slot, kind))
        self._given[storage] = given
        return Tensor(backend, storage, dtype, layout, -layout.low if layout.size else 0)

    def _use(self, backend: Backend) -> None:
        self.backend = self.backend or backend
        if backend is not self.backend:
            raise DeviceMismatchError(
                f"a traced function must keep to one device, but it uses {self.backend.device} and "
                f"{backend.device}; move arrays before the call, and give new ones device=x.device"
            )

    def is_outside(self, storage: Storage) -> bool:
        """Whether it is an argument or is captured."""
        return storage not in self._made

    @property
    def is_spoilt(self) -> bool:
        """Whether the trace relied on something that the function then made untrue."""
        outdated = self._repeats and any(x.storage in self._written for x, _, _ in self.assumptions)
        return outdated or self.indexed_copies.differ_from_views()

    # Calls

    def process(self, backend: Backend, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        if isinstance(primitive, Query):
            return self._answer(primitive, operands)
        function = OPERATORS.get(primitive) if type(primitive) is Op else None
        if function and (number := on_host(function, *operands)):
            return number
        if arrays := [x for x in operands if type(x) is Tensor and not number_of(x)]:
            check_devices(primitive.name, arrays[0].backend, arrays)
            self._use(arrays[0].backend)
        elif not (self.backend and Tensor in map(type, operands)) and operands:
            self._use(backend)
        with seen_by(self):
            if isinstance(primitive, Check):
                return self.scope.note(primitive, *operands)
            if self.inlines and isinstance(primitive, Compound):
                return primitive.expand(*operands)
            if (
                primitive.written
                and self is self.scope.home
                and self.is_outside(operands[0].storage)
            ):
                operands = self.scope.unless_failed(primitive, operands)
        if isinstance(primitive, (Op, Signature)):
            return self._elementwise(primitive, operands)
        types, first = abstract_eval(primitive, operands), len(operands) - len(primitive.scalars)
        atoms = [self._atom(x) for x in operands[:first]]
        atoms += [
            self._scalar(primitive.name, *x) for x in zip(operands[first:], primitive.scalars)
        ]
        results = self._append(primitive, operands, atoms, types)
        if type(results) is Tensor and results.dtype.kind in "iu":
            results.bounded(intervals.of_primitive(primitive, operands, self._known_range))
        return results

    def _elementwise(self, op: Op | Signature, operands: Sequence[Any]) -> Tensor:
        signature, _, layout, _ = elementwise_type(op, operands)
        atoms: list[Atom] = [
            self._scalar(op.name, x, dtype)
            if type(x) is not Tensor or (x.layout is WEAK and number_of(x))
            else self._atom(x)
            for x, dtype in zip(operands, signature.inputs)
        ]
        if len(atoms) < len(operands) or Operand not in map(type, atoms):
            atoms.append(contiguous(layout.shape))
        result = self._append(signature, operands, atoms, Type(signature.output, layout))
        if result.dtype.kind in "iu":
            result.bounded(intervals.of_primitive(signature, operands, self._known_range))
        return result

    def _append(
        self,
        primitive: Primitive | Signature,
        operands: Sequence[Any],
        atoms: list[Atom],
        types: Any,
    ) -> Any:
        used = [x.storage for x in operands if type(x) is Tensor]
        written = [operands[place].storage for place in primitive.written]
        self.see_uses(used, written)
        for storage in written:
            if type(storage) is Traced and storage.number:
                raise TypeError("a Python number cannot be written to; make an array with asarray")
            self._written.add(storage)
            if not self.is_outside(storage):
                storage.facts = None
        slots: list[int] = []

        def variable(kind: Type) -> Tensor:
            assert self.backend is not None
            storage = Traced(kind.nbytes)
            self._made.add(storage)
            self._slots[storage] = slot = next(self._next_slot)
            slots.append(slot)
            return Tensor(self.backend, storage, *kind)

        results = map_tensors(variable, types, Type)
        self._numbering.see(primitive, operands, tensors_in(results))
        kinds = tuple(tensors_in(types, Type))
        self._equations.append(Equation(primitive, tuple(atoms), slots[0] if slots else 0, kinds))
        return results

    def see_uses(self, used: Sequence[Storage], written: Sequence[Storage]) -> None:
        self.indexed_copies.see(used, written)
        self.rows_of_turn.see((), written)

    def _atom(self, x: Any) -> Atom:
        if type(x) is not Tensor:
            return x
        storage = x.storage
        if storage not in self._slots:
            if type(storage) is Traced and storage.number:
                self._use(self.backend or x.backend)
                number = Tensor(x.backend, storage, storage.dtype, WEAK)
                atoms = [self._scalar("jit", number, number.dtype), contiguous(())]
                made = self._append(
                    COPIES[number.dtype], (number,), atoms, Type(number.dtype, WEAK)
                )
                self._slots[storage] = self._slots[made.storage]
            else:
                self._slots[storage] = slot = next(self._next_slot)
                self._captured[slot] = storage
        return Operand(self._slots[storage], x.dtype, x.layout, x.offset)

    def _scalar(self, function: str, x: Any, dtype: DType) -> Atom:
        if type(x) is Tensor:
            x = on_host(_converted, function, x, dtype)
            key: Any = number_of(x)
            assert key is not None
        else:
            x, key = convert_scalar(function, x, dtype), len(self._scalars)
            if not self._hoists:
                return x
        if key not in self._scalars:
            self._scalars[key] = Parameter(len(self._scalars)), dtype, x
        return self._scalars[key][0]

    def before_upload(self) -> None:
        if self.inlines:  # the plain call would follow, and upload again
            raise TypeError("a function of the library that uploads is not compiled")
        super().before_upload()

    @contextlib.contextmanager
    def checkpoint(self) -> Iterator[None]:
        """Mark a block for whichever tape differentiates the program."""
        self._append(Checkpoint(True), (), [], None)
        try:
            yield
        finally:
            self._append(Checkpoint(False), (), [], None)

    # Questions about values

    def _answer(self, query: Query, operands: tuple[Tensor, ...]) -> Any:
        if isinstance(query, Read):
            raise needs_values(query.function)
        if isinstance(query, Ranges):
            if query.exact:
                raise needs_values("This function")
            return [self._range(*x) for x in zip(operands, query.limits or itertools.repeat(None))]
        (x,) = operands
        if isinstance(query, Uploaded):  # each call gets a copy, which it may write to or return
            with seen_by(self):
                return x.clone()
        assert isinstance(query, Triangle)
        if not self.is_outside(x.storage):
            return query.expand(x)
        if real := self._unchanged(x):
            self.assumptions.append((x, query, answer := query(real)))
            return answer
        return None

    def _known_range(self, x: Tensor) -> Range | None:
        # Nothing can write to a weak tensor, so what is known of it holds in every turn of a loop.
        return x.bounds if x.layout is WEAK or not self.is_outside(x.storage) else None

    def _range(self, x: Tensor, limits: Range | None) -> Range:
        if known := self._known_range(x):
            return known
        if limits and (number := number_of(x)):
            inside = number.host.derive(_is_between, number, *limits)
            if number.is_pure:
                if inside.specialise("indexing"):
                    return limits
                raise IndexError(f"index {number.example} is out of bounds")
        elif limits and (real := self._unchanged(x)):
            ((low, high),) = real.backend.ranges([real], limits=(limits,))
            if limits[0] <= low and high <= limits[1]:
                self.assumptions.append((x, limits, True))
                return limits
        return int(np.iinfo(x.dtype).min), int(np.iinfo(x.dtype).max)

    def _unchanged(self, x: Tensor) -> Tensor | None:
        """What `x` is outside the trace, if it is there and has not been written to."""
        storage = x.storage
        if (
            not self.is_outside(storage)
            or storage in self._written
            or (self.cautious and self._repeats)
        ):
            return None
        if storage not in self._given:
            return x
        given = self._given[storage]
        return given and view_of(self.as_operand(x), given)

    def as_operand(self, x: Tensor) -> Operand:
        """A view of an argument."""
        return Operand(self._slots[x.storage], x.dtype, x.layout, x.offset)

    def is_argument(self, x: Tensor) -> bool:
        return x.storage in self._given

    # The end

    def run(self, function: Callable[..., Sequence[Tensor]], *arguments: Any) -> Sequence[Tensor]:
        """Trace a call."""
        try:
            with self.pushed():
                results = function(*arguments)
                for x in results:
                    x.layout.shape  # noqa: B018, since this refuses a selection
        except (TypeError, ValueError, IndexError) as error:
            # Code that checks its arguments may have put a complaint of its own in front.
            cause: BaseException | None = error.__context__
            while cause and not isinstance(cause, TracedValueError):
                cause = cause.__context__
            if cause and not isinstance(error, TracedValueError):
                raise TracedValueError(*cause.args).with_traceback(error.__traceback__) from None
            raise
        self.indexed_copies.see([x.storage for x in results], [])
        if self.rows_of_turn.lost_a_write():
            raise TypeError(
                "x[i] is a copy when i is a loop's counter, so this write to it would not reach x; "
                "write x[i, j] = value or x[i] = row, or change x[i].copy() if that is meant"
            )
        return results

    def finish(self, returned: Sequence[Tensor]) -> Closure:
        self.selections = None  # which is a reference cycle, and would keep arrays alive
        for x in returned:
            if not number_of(x):
                self._use(x.backend)
        views: list[Any] = [self._atom(x) for x in returned]
        outside = {*self._captured, *[x.slot for x in self._inputs]}
        equations = without_dead_code(self._equations, {x.slot for x in views} | outside)
        equations, views = without_copies(equations, views, outside)
        captured, starts = self._spans([*views, *[x for e in equations for x in e.operands]])

        def shifted(x: Any) -> Any:
            if type(x) is not Operand or not starts.get(x.slot) or not x.layout.size:
                return x
            return x._replace(offset=x.offset - starts[x.slot] // x.dtype.itemsize)

        if any(starts.values()):
            equations = [x._replace(operands=tuple(map(shifted, x.operands))) for x in equations]
        inputs = self._inputs + [
            Input(slot, Type(x.dtype, x.layout)) for slot, x in captured.items()
        ]
        outputs = tuple(dict.fromkeys(x.slot for x in views if x.slot not in outside))
        scalars = self._scalars.values()
        fields = tuple(inputs), tuple([dtype for _, dtype, _ in scalars]), tuple(equations), outputs
        return Closure(
            interned(*fields) if self._hoists else Program(*fields),
            tuple(captured.values()),
            tuple([x for _, _, x in scalars]),
            tuple(map(shifted, views)),
        )

    def _spans(self, atoms: Sequence[Atom]) -> tuple[dict[int, Tensor], dict[int, int]]:
        """For each captured storage that is used, a vector of that part and its first byte."""
        views: dict[int, list[Operand]] = {}
        for x in atoms:
            if type(x) is Operand and x.slot in self._captured:
                views.setdefault(x.slot, []).append(x)
        assert self.backend or not views
        spans = {slot: covering(self.backend, self._captured[slot], x) for slot, x in views.items()}  # type: ignore[arg-type]
        return spans, {slot: x.offset * x.dtype.itemsize for slot, x in spans.items()}


def covering(backend: Backend, storage: Storage, views: Sequence[Operand | Tensor]) -> Tensor:
    """The shortest vector that holds these views of a storage, and is aligned for each of them."""
    dtype = min([x.dtype for x in views], key=lambda x: (x.itemsize, x.kind not in "fc"))
    filled = [x for x in views if x.layout.size]
    start = min([(x.offset + x.layout.low) * x.dtype.itemsize for x in filled], default=0)
    end = max([(x.offset + x.layout.high + 1) * x.dtype.itemsize for x in filled], default=0)
    start -= start % max([x.dtype.itemsize for x in views])
    layout: Layout = contiguous(((end - start) // dtype.itemsize,))
    return Tensor(backend, storage, dtype, layout, start // dtype.itemsize)


def _converted(function: str, value: Any, dtype: DType) -> Any:
    return convert_scalar(function, value.item() if isinstance(value, np.generic) else value, dtype)


def _is_between(value: int, low: int, high: int) -> bool:
    return bool(low <= value <= high)


def enclosing_tracer() -> Tracer | None:
    """The one whose scope a new loop shares. Each member of a batch has checks of its own."""
    nearest = next((x for x in interpreters() if isinstance(x, Tracer) or x.batches), None)
    return nearest if isinstance(nearest, Tracer) else None


def host_program() -> HostProgram | None:
    """That of the compiled function which is being traced, if one is."""
    tracer = innermost(Tracer)
    return tracer.scope.host if tracer else None


def tracing_backend() -> Backend | None:
    """The device of the function that is being traced, if it has used one yet."""
    tracer = innermost(Tracer)
    return tracer.backend if tracer else None
