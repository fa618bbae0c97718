"""A window's calls as a graph of values, with each algorithm spelled out as launches.

A value is one version of a storage: a write makes a new one. The graph is a back end, so an
algorithm is ordinary code on tensors. Three kinds of step remain: elementwise values, writes and
launches.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core.abstract import conform, elementwise_type, own
from .._core.dtypes import FLOAT64, DType, convert_scalar, defaulting_to, is_single
from .._core.layout import SCALAR, Layout, compose, memory_order, same
from .._core.operation import COPIES, GATHER, Op, Signature
from .._core.primitives import Assign, Empty, Primitive, Range
from .._core.program import Parameter, Program
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor, map_tensors
from .symbols import Symbol


class Value:
    """The contents of a storage between two writes."""

    __slots__ = (
        "cost", "dtype", "input_bytes", "layout", "nbytes", "operands", "origin", "overwritten",
        "position", "signature", "steps", "written",
    )  # fmt: skip
    dtype: DType
    layout: Layout

    def __init__(self, nbytes: int, position: int, origin: Hashable = None) -> None:
        self.nbytes = nbytes
        self.position = position
        """That of the step that makes it, or -1 if none does."""
        self.origin = origin
        """For a value that is there from the start: its slot in the window, or its table's key."""
        self.overwritten: float = math.inf
        """The position of the step that turns it into the next version, in place."""
        self.signature: Signature | None = None
        """An elementwise value is this operation on `operands`, in a row-major `layout`."""
        self.operands: Sequence[View | Any] = ()
        self.written = False
        """Whether it is an assignment to all of an array that was in memory."""
        # For the expression down to stored values: what it reads, its code, and its operations.
        self.input_bytes = nbytes
        self.cost = self.steps = 0

    def define(self, signature: Signature, operands: Sequence[View | Any], layout: Layout) -> None:
        """Make it elementwise."""
        self.signature, self.operands = signature, operands
        self.dtype, self.layout = signature.output, layout
        self.nbytes = layout.size * signature.output.itemsize

    def measure(self, costs: Mapping[Signature, int]) -> None:
        """Add up its expression, from those of its operands."""
        signature = self.signature
        assert signature is not None
        self.input_bytes = self.nbytes if signature.op.random else 0
        self.cost, self.steps = costs[signature], 1
        for source in dict.fromkeys(x.value for x in self.operands if type(x) is View):
            # Only a dwarfing operand stays unstored, and so passes on less than its own size.
            self.input_bytes += source.input_bytes if source.dwarfs_inputs else source.nbytes
            self.cost = min(self.cost + source.cost, 1 << 20)
            self.steps = min(self.steps + source.steps, 1 << 20)
        if signature.op is GATHER:
            self.input_bytes += min(self.nbytes, self.operands[0].value.nbytes)
        if self.written:
            self.input_bytes = self.nbytes

    @property
    def dwarfs_inputs(self) -> bool:
        """Whether the expression is so much larger than its inputs that storing it is waste."""
        return self.steps > 0 and self.nbytes > 4 * self.input_bytes

    @property
    def whole(self) -> View:
        return View(self, self.dtype, self.layout, 0)


class View(NamedTuple):
    """A value as an operand sees it."""

    value: Value
    dtype: DType
    layout: Layout
    offset: int


def is_whole(view: View) -> bool:
    value = view.value
    return view.dtype is value.dtype and same(view.layout, value.layout) and not view.offset


def seen_through(view: View) -> list[Any] | None:
    """The operands of a value as a view of it sees them, or None if strides cannot."""
    value = view.value
    assert value.signature is not None
    if view.dtype is not value.dtype:
        return None
    seen = list(value.operands)
    if is_whole(view):
        return seen
    for place in range(value.signature.op is GATHER, len(seen)):
        if type(x := seen[place]) is View:
            composed = compose(view.layout, view.offset, x.layout)
            if composed is None:
                return None
            seen[place] = View(x.value, x.dtype, composed[0], x.offset + composed[1])
    return seen


class Write(NamedTuple):
    """`result` is the value of `target` with `source` in that part of it."""

    result: Value
    target: View
    source: View


class LaunchStep(NamedTuple):
    launcher: Any
    """A primitive that is a kernel of its own. If its `fused_cost` is not zero, its last operand
    may be an expression of up to that cost."""
    operands: list[View | Any]
    results: dict[Value, Value]
    """The next version of each value that it writes."""


Step: TypeAlias = Value | Write | LaunchStep


class Graph(Backend):
    """Builds the steps. `plans` spells out the other primitives, by their types, on its tensors."""

    def __init__(self, costs: Mapping[Signature, int], plans: Mapping[type, Any]) -> None:
        self.steps: list[Step] = []
        self.current: dict[Storage, Value] = {}
        self.inputs: list[Value] = []
        self.movable = True
        """Whether an array that was there from the start may end up in another allocation."""
        self._costs = costs
        self._plans = plans
        self._in_algorithm = False

    def given(self, nbytes: int, origin: Hashable) -> Storage:
        """A storage whose contents are there from the start."""
        storage = Storage.of(nbytes)
        self.current[storage] = Value(nbytes, -1, origin)
        self.inputs.append(self.current[storage])
        return storage

    def view_of(self, x: Tensor) -> View:
        return View(self.current[x.storage], x.dtype, x.layout, x.offset)

    def bind(self, primitive: AnyPrimitive, *operands: Any) -> Any:
        # A window may be scheduled at any time, and that is no concern of the interpreters.
        return self.run(primitive, operands)

    def ranges(self, tensors: Sequence[Tensor], **_: Any) -> list[Range]:
        return [
            x.bounds or (int(np.iinfo(x.dtype).min), int(np.iinfo(x.dtype).max)) for x in tensors
        ]

    def run(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        if is_single():  # a schedule must not depend on the thread that happens to make it
            with defaulting_to(FLOAT64):
                return self.run(primitive, operands)
        if isinstance(primitive, (Op, Signature)):
            return self._elementwise(primitive, operands)
        if type(primitive) is Empty:
            (layout,) = operands
            blank = Value(layout.size * primitive.dtype.itemsize, -1)
            return self._tensor(blank, primitive.dtype, layout)
        if type(primitive) is Assign:
            return self._assign(*operands)
        if hasattr(primitive, "fused_cost"):
            return self._call(primitive, operands)
        if type(primitive) is Program:
            return primitive.evaluate(self, operands)
        if primitive.expand:
            return primitive.expand(*operands)
        plan = self._plans[type(primitive)]
        if self._in_algorithm:  # which takes its parts' results in whatever layout they come
            return plan(*operands, **primitive.parameters)
        self._in_algorithm = True
        results = self.fresh(plan(*operands, **primitive.parameters), operands)
        self._in_algorithm = False
        return (
            conform(results, primitive.abstract_eval(*operands)) if primitive.is_typed else results
        )

    def fresh(self, results: Any, operands: Sequence[Any]) -> Any:
        """An algorithm's results, copied where one does not fill a new storage of its own."""

        def apart(x: Tensor) -> Tensor:
            x = x if self.current[x.storage].origin is None else x.clone()
            return x if x.ndim else x.view(SCALAR)

        return map_tensors(apart, own(results, operands))

    def _tensor(self, value: Value, dtype: DType, layout: Layout) -> Tensor:
        storage = Storage.of(value.nbytes)
        self.current[storage] = value
        return Tensor(self, storage, dtype, layout)

    def _elementwise(self, op: Op | Signature, operands: Sequence[Any]) -> Tensor:
        signature, storage, result, layouts = elementwise_type(op, _typed(operands))
        stretched, arguments = iter(layouts), list[Any]()
        for x, dtype in zip(operands, signature.inputs):
            if type(x) is Tensor:
                arguments.append(View(self.current[x.storage], x.dtype, next(stretched), x.offset))
            elif type(x) is Parameter or (type(x) is Symbol and dtype.kind in "iu"):
                arguments.append(x)
            else:
                arguments.append(convert_scalar(signature.name, _number(x), dtype))
        return self._tensor(self._value(signature, arguments, storage), signature.output, result)

    def _value(self, signature: Signature, operands: list[Any], layout: Layout) -> Value:
        if not layout.size:
            return Value(0, -1)
        value = Value(0, len(self.steps))
        value.define(signature, operands, layout)
        value.measure(self._costs)
        self.steps.append(value)
        return value

    def _assign(self, target: Tensor, source: Tensor) -> None:
        if not target.layout.size:
            return
        if not target.layout.is_contiguous:
            order = memory_order(target.layout)
            target, source = target.permute(order), source.permute(order)
        old = self.current[target.storage]
        if self.movable and target.layout.is_contiguous and target.nbytes == old.nbytes:
            new = self._value(COPIES[target.dtype], [self.view_of(source)], target.layout)
            if old.signature is None or old.written:
                new.written, new.input_bytes = True, new.nbytes
        else:
            new = Value(old.nbytes, len(self.steps))
            old.overwritten = new.position
            self.steps.append(Write(new, self.view_of(target), self.view_of(source)))
        self.current[target.storage] = new

    def _call(self, launcher: Primitive, operands: Sequence[Any]) -> None:
        views = [self.view_of(x) if type(x) is Tensor else x for x in operands]
        results = {}
        for place in launcher.written:
            old = views[place].value
            if old not in results:
                old.overwritten = len(self.steps)
                results[old] = Value(old.nbytes, len(self.steps))
                self.current[operands[place].storage] = results[old]
        self.steps.append(LaunchStep(launcher, views, results))


def _number(x: Any) -> Any:
    return int(x) if type(x) is Symbol else x


def _typed(operands: Sequence[Any]) -> list[Any]:
    return [0 if type(x) is Symbol else x for x in operands]
