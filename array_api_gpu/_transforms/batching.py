"""The interpreter behind `vmap`. A function sees one member of a batch, and its calls compute all.

A storage that differs between the members is *batched*. Its shadow is a vector with the first
element of each member's copy, and those copies lie one after another. Any other array is shared by
the members, until one that the function made is written with values that differ.
"""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

from .._core.abstract import abstract_eval, elementwise_type
from .._core.control_flow import Loop, While
from .._core.dtypes import DType
from .._core.errors import TracedValueError, callers_line
from .._core.guarded import Guarded
from .._core.layout import Layout, contiguous, may_overlap, memory_order, overlaps, strided
from .._core.operation import GATHER, Op, Signature
from .._core.primitives import Compress, Query, Ranges, Read, Triangle, Type, Uploaded, row_major
from .._core.program import Program
from .._core.stack import active, innermost, interpreters, seen_by
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor, map_tensors, tensors_in
from .diverging import diverges, diverging_cond, diverging_while
from .memory import whole
from .numbering import Numbering
from .scalarisation import can_scalarise, scalarised
from .selections import TracedSelections
from .shadowed_loops import CONTROL_FLOW
from .shadows import Shadowing
from .traced import Traced
from .tracer import Tracer

_Rule = TypeVar("_Rule", bound=Callable[..., Any])

BATCHING_RULES: dict[Any, Callable[..., Any] | str] = {}
"""For each kind of primitive, its rule or the reason why it has none."""

_serials = itertools.count(1)


def batching_rule(*kinds: type | Op) -> Callable[[_Rule], _Rule]:
    """Register `rule(batch, primitive, *operands)`, for calls in which an operand is batched.

    It gets one member's operands, and `batch.stacked` gives all members'. It returns the results of
    all members, stacked along a first axis with any strides.
    """

    def register(rule: _Rule) -> _Rule:
        BATCHING_RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def unbatchable(reason: str, *kinds: type) -> None:
    """State why these cannot be batched, and what to do."""
    BATCHING_RULES.update(dict.fromkeys(kinds, reason))


def refuse(problem: str) -> NoReturn:
    raise TracedValueError(f"vmap, at {callers_line()}: {problem}")


COUNTED = (
    "the shape of this result depends on values that differ between the members; keep the full "
    "shape and choose with where"
)


class _Selections(TracedSelections):
    def __init__(self, batch: Batching) -> None:
        super().__init__(batch.numbering.version_of)

    def select(self, x: Tensor, mask: Tensor) -> Tensor:
        is_known = type(mask.storage) is not Traced and not mask.storage.shadows
        return Compress()(x, mask) if is_known and not innermost(Tracer) else self.new(x, mask)

    def refuse(self) -> NoReturn:
        refuse(COUNTED)


class Batching(Shadowing):
    extra_axes = 1
    batches = True

    def __init__(self, size: int, *, is_one_call: bool = False) -> None:
        """With `is_one_call`, the members are directions of a derivative. They share their random
        numbers, and the function's side effects are meant to happen once."""
        self.size, self._is_one_call = size, is_one_call
        self.serial = 0 if is_one_call else next(_serials)
        self.numbering = Numbering()
        self.selections = _Selections(self)
        self._made: dict[int, weakref.ref[Storage]] = {}
        self._promoted: list[tuple[weakref.ref[Storage], DType]] = []
        # The stack behind each argument, the arrays that share its storage, and those written to.
        self._arguments: dict[Storage, Tensor] = {}
        self._neighbours: dict[Storage, list[Tensor]] = {}
        self._written: dict[Storage, Tensor] = {}

    # Between one member and all

    def stacked(self, x: Tensor) -> Tensor:
        """The values of all the members along a first axis. It is a view."""
        shape = self.size, *x.shape
        if (firsts := self.shadow_of(x)) is None:
            return x.broadcast_to(shape)
        if x.storage.facts and x.storage not in self._arguments and not firsts.storage.facts:
            firsts.bounded(x.bounds if x.dtype is firsts.dtype else None)
        step, start = (n * firsts.dtype.itemsize for n in (firsts.strides[0], firsts.offset))
        size = x.dtype.itemsize
        if step % size or start % size:
            refuse(f"the members do not all start at a whole element of {x.dtype}; view a copy")
        first = Tensor(x.backend, firsts.storage, x.dtype, x.layout, start // size + x.offset)
        return first.view(strided(shape, (step // size, *x.strides)))

    def member(self, stack: Tensor) -> Tensor:
        """One of the arrays along a first axis. It is a copy if their memory is interleaved."""
        layout = strided(stack.shape[1:], stack.strides[1:])
        span = layout.high - layout.low + 1 if layout.size else 0
        if (self.size > 1 and abs(stack.strides[0]) < span) or (span and not self.size):
            return self._new(stack.copy(), row_major(stack.dtype, layout.shape))
        storage = Traced(span * stack.dtype.itemsize)
        self._attach(storage, stack.view(strided((self.size,), stack.strides[:1]), layout.low))
        return Tensor(stack.backend, storage, stack.dtype, layout, -layout.low).as_scalar()

    def _new(self, stack: Tensor, kind: Type) -> Tensor:
        """A result of a member's type, from a new stack of them."""
        dtype, layout = kind
        wanted = strided((self.size, *layout.shape), (layout.size, *layout.strides))
        if stack.dtype is not dtype or stack.strides != wanted.strides:
            stack = stack.permute((0, *[axis + 1 for axis in memory_order(layout)])).copy(dtype)
        return self._over(stack, kind)

    def _over(self, stack: Tensor, kind: Type) -> Tensor:
        storage = Traced(kind.nbytes)
        self._attach(storage, stack.view(strided((self.size,), (kind.layout.size,))))
        return Tensor(stack.backend, storage, *kind)

    def positions(self, backend: Backend, ndim: int = 0) -> Tensor:
        """Each member's number, as a stack that has so many more axes of length one."""
        return backend.arange(self.size)[(..., *[None] * ndim)]

    def for_each(self, function: Callable[..., Tensor], *operands: Any) -> Tensor:
        """For a rule: the stacked results of a function that is written for one member."""
        with seen_by(self):
            result = function(*operands)
        return self.stacked(result)

    def can_follow(self, dtype: DType) -> bool:
        return True

    def parts(self, x: Tensor) -> list[Tensor]:
        return [self.stacked(x)]

    def joined(self, parts: Iterator[Tensor]) -> Tensor:
        return self.member(next(parts))

    def adopted(self, x: Tensor) -> Tensor:
        self._made[id(x.storage)] = weakref.ref(x.storage)
        return x

    # A user's function

    def argument(self, stack: Tensor) -> Tensor:
        """A `member` whose writes reach the stack. An element is a copy, as in a Python loop."""
        if stack.ndim == 1:
            return self.member(stack.copy())
        x = self.member(stack)
        self._arguments[x.storage] = stack
        self._neighbours.setdefault(stack.storage, []).append(stack)
        return x

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """A block for the function, which ends once its results have been `stacked`."""
        try:
            yield
        finally:
            for storage, x in self._written.items():
                stack, values = self._arguments[storage], self.stacked(x)
                if values.storage is not stack.storage:
                    stack.assign(values)
            # If the function has stored such an array somewhere, it is left as a loop leaves it.
            for reference, dtype in self._promoted:
                if storage := reference():  # type: ignore[assignment]
                    backend = storage.shadows[self].backend
                    every = whole(Tensor(backend, storage, dtype, contiguous(())))
                    values = self.stacked(every)
                    self._detach(storage)
                    if self.size:
                        every.assign(values[-1])
            for each in (self._arguments, self._neighbours, self._written, self._promoted):
                each.clear()

    def _before_writing(self, target: Tensor, differs: bool) -> None:
        storage = target.storage
        if not self.follows(target):
            is_own = (made := self._made.get(id(storage))) and made() is storage
            if not is_own and target.size and (differs or not self._is_one_call):
                refuse(
                    "every member would write to one array from outside the function; return the "
                    "values, or pass an array that has a part for each member"
                )
            if differs:
                every = whole(target)
                copies = self.stacked(every).copy()
                self._attach(storage, copies.view(strided((self.size,), (every.size,))))
                self._promoted.append((weakref.ref(storage), every.dtype))
        elif (stack := self._arguments.get(storage)) and storage not in self._written:
            if overlaps(stack.layout):
                refuse("the members of this argument share memory, so it is read-only; pass a copy")
            for other in self._neighbours[stack.storage]:
                if other is not stack:
                    _refuse_sharing(stack, other)
            layout = contiguous(stack.shape[1:])
            self._written[storage] = Tensor(stack.backend, storage, stack.dtype, layout)
        if self.follows(target):
            storage.facts = None

    def _before_reading(self, x: Tensor) -> None:
        if (neighbours := self._neighbours.get(x.storage)) is not None:
            neighbours.append(x)
            for storage in self._written:
                _refuse_sharing(self._arguments[storage], x)

    # Calls

    def process(self, backend: Backend, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        if type(primitive) is Program:
            with seen_by(self):
                return primitive.evaluate(backend, operands)
        tensors = [x for x in operands if type(x) is Tensor]
        differs = any(map(self.follows, tensors))
        for x in tensors:
            self._before_reading(x)
        if isinstance(primitive, Query):
            return self._answer(backend, primitive, operands, differs)
        if primitive.written:
            self._before_writing(operands[0], differs)
        if differs:
            if tracer := innermost(Tracer):  # which knows a member's rows by their own storages
                written = [operands[place].storage for place in primitive.written]
                tracer.see_uses([x.storage for x in tensors], written)
            results = self._apply(backend, primitive, operands)
        else:
            results = map_tensors(self.adopted, backend.bind(primitive, *operands))
        self.numbering.see(primitive, operands, tensors_in(results))
        return results

    def _apply(self, backend: Backend, primitive: Any, operands: tuple[Any, ...]) -> Any:
        kind = type(primitive)
        if kind is Op or kind is Guarded or (kind is Signature and primitive.op is not GATHER):
            return self._elementwise(backend, primitive, operands)
        if kind is Loop and not backend.on_host and can_scalarise(primitive.body):
            with seen_by(self):
                return scalarised(backend, primitive, operands)
        if kind in CONTROL_FLOW and self.size:
            if not diverges(self, primitive, operands):
                return CONTROL_FLOW[kind](self, backend, primitive, operands)
            diverging = diverging_while if kind is While else diverging_cond
            return diverging(self, backend, primitive, operands)  # type: ignore[operator]
        rule = BATCHING_RULES.get(primitive.op if kind is Signature else kind, "it has no rule")
        if isinstance(rule, str) and kind not in CONTROL_FLOW:
            refuse(rule)
        is_typed = kind is Signature or primitive.is_typed
        if not self.size and is_typed:
            return map_tensors(
                lambda x: self._over(backend.empty((0,), x.dtype), x),
                abstract_eval(primitive, operands),
                Type,
            )
        assert callable(rule)
        stacks = rule(self, primitive, *operands)
        if stacks is None:
            return None
        if not is_typed:
            return self._new(stacks, row_major(stacks.dtype, stacks.shape[1:]))
        if (types := abstract_eval(primitive, operands)) is None:  # it has answered with an operand
            return stacks
        rest = iter(tensors_in(stacks))
        return map_tensors(lambda kind: self._new(next(rest), kind), types, Type)

    def _elementwise(self, backend: Backend, op: Any, operands: tuple[Any, ...]) -> Tensor:
        is_guarded = type(op) is Guarded
        signature, storage, layout, layouts = elementwise_type(
            op.signature if is_guarded else op, operands
        )
        stretched, given = iter(layouts), []
        for x in operands:
            if type(x) is Tensor:
                view = x.view(next(stretched))
                if self.follows(x):
                    x = self.stacked(view)
                elif x.ndim and layout is not storage:
                    x = view
            if type(x) is not Layout:
                given.append(x)
        shape = contiguous((self.size, *storage.shape))
        if is_guarded:
            stack = backend.bind(op, *given).contiguous()
        else:
            stack = backend.bind(signature, *given, shape)
        return self._over(stack, Type(signature.output, layout))

    def _answer(
        self, backend: Backend, query: Query, operands: Sequence[Any], differs: bool
    ) -> Any:
        if isinstance(query, Uploaded):
            return self.adopted(query(*operands) or operands[0])
        if not differs:
            return backend.bind(query, *operands)
        if isinstance(query, Read):
            refuse(
                f"{query.function} needs the values of an array, but each member has its own; "
                "branch with cond or where, loop with while_loop, or return the array"
            )
        if isinstance(query, Triangle):
            return query.expand(*operands) if type(operands[0].storage) is Traced else None
        assert isinstance(query, Ranges)
        if query.exact:
            refuse(COUNTED)
        if not self.size:
            return [(0, 0)] * len(operands)
        stacks = [self.stacked(x) if self.follows(x) else x for x in operands]
        return backend.ranges(stacks, limits=query.limits)


def _refuse_sharing(written: Tensor, other: Tensor) -> None:
    if written.storage is other.storage and (
        written.dtype is not other.dtype
        or may_overlap(written.layout, other.layout, other.offset - written.offset)
    ):
        refuse(
            "the function writes to an argument whose memory it also reaches another way, so one "
            "member could see another's writes; pass a copy"
        )


def latest_batch() -> int:
    """The `serial` of the innermost batch that this thread is in, or 0."""
    return max([x.serial for x in batches_after(0)], default=0)


def batches_after(serial: int) -> list[Batching]:
    """The batches that this thread is in, from the innermost, if they started after that one."""
    return (
        [x for x in interpreters() if type(x) is Batching and x.serial > serial] if active else []
    )


def member_number(backend: Backend, batches: Sequence[Batching]) -> Tensor:
    """A 0-d integer that differs for each member of these nested batches."""
    number: Any = 0
    for batch in batches:
        with seen_by(batch.parent):
            own = batch.member(batch.positions(backend))
        number = number * batch.size + own
    return number
