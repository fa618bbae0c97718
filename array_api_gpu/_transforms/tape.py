"""The interpreter that records what a gradient needs.

A storage is *traced* once it holds anything computed from the inputs. The tape lists, in order, the
calls that read or write traced storages, and the backward pass undoes them one by one. So each
storage needs one cotangent only, that of the version which the pass has come back to.

A tape hands every call, its own too, on to its parent, which is how derivatives nest.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from .._core.dtypes import real_of
from .._core.operation import Op, Signature
from .._core.primitives import ASSIGN, Checkpoint, Export, Query, ReadNumber, Reduce
from .._core.program import Program
from .._core.stack import Interpreter, current, innermost, seen_by
from .._core.storage import Storage
from .._core.tensor import Backend, Tensor, map_tensors, tensors_in
from . import (  # noqa: F401
    array_rules,
    distance_rules,
    elementwise_rules,
    image_rules,
    linalg_rules,
    polyphase_rules,
    recurrence_rules,
    sparse_rules,
    special_rules,
)
from .adjoint import Adjoints
from .checkpoints import Segment, SegmentStart
from .memory import Cells, Keeper, over
from .rules import RESULT, RULES, UNKNOWN, Rule
from .steps import Assignment, Computation, Elementwise, Step, Update
from .traced import Traced
from .tracer import Tracer


class TracedNumberError(TypeError):
    """A traced array was read as a Python number."""


class Tape(Interpreter):
    def __init__(self) -> None:
        self.cells = Cells()
        self.keeper = Keeper()
        self.steps: list[Step] = []
        self.segment: Segment | None = None
        self.forbidden: str | None = None
        """If set, the error for any use of a traced array."""
        self._checkpoints = 0

    def record(self, function: Callable[[], Any], *, lasting: bool = False) -> Any:
        """Call a function. A `lasting` tape is safe from writes that are made afterwards."""
        parent = current()
        self.selections = parent and parent.selections
        try:
            with self.pushed():
                result = function()
        except ValueError as error:
            # For `host[0] = x`, NumPy hides the refusal behind a complaint about sequences.
            if isinstance(error.__cause__, TracedNumberError):
                raise TracedNumberError(*error.__cause__.args) from error
            raise
        if lasting:
            self.keeper.release_all()
        self.keeper, self.parent, self.selections = Keeper(), None, None
        return result

    def refuse_in_other_thread(self, storage: Storage) -> None:
        if self.cells.find(storage):
            raise RuntimeError(
                "another thread is taking a gradient through this array, and would not see "
                "this use of it; do the work in that thread, or hand over stop_gradient(x)"
            )

    def place(self, x: Tensor) -> Tensor | None:
        """Where the cotangent of `x` goes, if it has one."""
        first: Any = self.cells.get(id(x.storage))
        if first is None or (cell := first.storage)() is not x.storage:
            return None
        if x.layout is cell.layout and x.dtype is cell.dtype:
            return first
        if not x.layout.size:
            return None
        if x.dtype is not cell.dtype:
            if x.dtype.kind not in "fc":
                return None
            if real_of(x.dtype) is not real_of(cell.dtype):
                raise reinterpreted(x, cell)
        return Tensor(x.backend, cell, x.dtype, x.layout, x.offset)

    def follows(self, x: Tensor) -> bool:
        return self.place(x) is not None

    def trace(self, x: Tensor) -> Tensor | None:
        """The place of a new array that depends on the inputs, if it can have a cotangent."""
        return self.cells.add(x) if x.dtype.kind in "fc" and x.layout.size else None

    def process(self, backend: Backend, primitive: Any, operands: tuple[Any, ...]) -> Any:
        sources = [self.place(x) if type(x) is Tensor else None for x in operands]
        traced, kind = any(sources), type(primitive)
        if (
            traced
            and self.forbidden
            and (isinstance(primitive, Export) or not isinstance(primitive, Query))
        ):
            raise TypeError(self.forbidden)
        if kind is Op or kind is Signature:
            rule = RULES.get(primitive if kind is Op else primitive.op, UNKNOWN)
        elif isinstance(primitive, Query):
            if isinstance(primitive, Export):
                self._export(primitive, operands[0], traced)
            return backend.bind(primitive, *operands)
        elif kind is Program:
            with seen_by(self):
                return primitive.evaluate(backend, operands)
        elif kind is Checkpoint:
            return self._start_segment() if primitive.starts else self._end_segment()
        elif primitive.written:
            return self._write(backend, primitive, operands, sources)
        else:
            rule = RULES.get(kind, UNKNOWN)
        forward = self._forward if self.segment else _passed_on
        if not traced:
            return forward(backend, primitive, operands)
        if rule.partials:
            return self._elementwise(rule, operands, sources, forward(backend, primitive, operands))
        if rule.instead:
            with seen_by(self):
                if (result := rule.instead(primitive, *operands)) is not None:
                    return result
        result = forward(backend, primitive, operands)
        if rule.pullback is None:
            return result
        if type(result) is Tensor:
            if (places := self.trace(result)) is None:
                return result
        else:
            result, places = self._trace_several(result)
        if kind is Reduce:
            _pass_support(places, sources[0], primitive.kind != "sum")
        step = Computation()
        step.places, step.result, step.support = places, None, None
        if RESULT in self._fill(step, rule, primitive, operands, sources):
            step.result = map_tensors(self._keep, result)
        self.steps.append(step)
        return result

    def _elementwise(self, rule: Rule, operands: Any, sources: list[Any], result: Tensor) -> Tensor:
        dtype = result.dtype
        if dtype.kind not in "fc" or not result.layout.size:
            return result
        step = Elementwise()
        step.place, step.terms = self.cells.add(result), []
        for operand, needs, plain, general, scalars in rule.partials:
            if source := sources[operand]:
                values, formula = [], plain
                for n in needs:
                    x = result if n == RESULT else operands[n]
                    if type(x) is Tensor:
                        x, ready = self._keep(x), x.dtype is dtype
                    else:
                        ready = scalars
                    if not ready or dtype.kind == "c":
                        formula = general
                    values.append(x)
                _pass_support(step.place, source, Tensor in map(type, values))
                step.terms.append((source, formula, values))
        self.steps.append(step)
        return result

    def _trace_several(self, result: Any) -> tuple[Any, Any]:
        seen = set()

        def apart(x: Tensor) -> Tensor:
            x = x.clone() if x.storage in seen else x
            seen.add(x.storage)
            return x

        result = map_tensors(apart, result)
        return result, [self.trace(x) for x in tensors_in(result)]

    def _forward(self, backend: Backend, primitive: Any, operands: tuple[Any, ...]) -> Any:
        def run() -> Any:
            for n in primitive.written:
                self.keeper.release(operands[n].storage)
            return backend.bind(primitive, *operands)

        return self.segment.record(backend, primitive, operands, run) if self.segment else run()

    def _fill(
        self, step: Any, rule: Rule, primitive: Any, operands: Any, sources: list[Any]
    ) -> frozenset[int]:
        wanted = sum([1 << n for n, source in enumerate(sources) if source])
        needs = rule.needs(primitive, wanted)
        step.primitive, step.pullback, step.sources = primitive, rule.pullback, sources
        step.operands = kept = list(operands)
        for n, x in enumerate(operands):
            if type(x) is Tensor:
                kept[n] = self._keep(x) if n in needs else sources[n] or over(None, x)
        return needs

    def _keep(self, x: Tensor) -> Tensor:
        return self.segment.promise(x) if self.segment else self.keep(x)

    def keep(self, x: Tensor) -> Tensor:
        """The present value of `x`, for the backward pass."""
        is_plain = type(x.storage) is not Traced and not x.storage.shadows
        is_shared = is_plain and type(x.storage.allocation) is np.ndarray
        if is_shared and not self.cells.find(x.storage) and not innermost(Tracer):
            return self.keeper.snapshot(x)
        return self.keeper.keep(x)

    def _write(self, backend: Backend, primitive: Any, operands: Any, sources: list[Any]) -> Any:
        target, place = operands[0], sources[0]
        if target.size and not place and (cell := self.cells.find(target.storage)):
            raise reinterpreted(target, cell)
        rule = RULES.get(type(primitive), UNKNOWN)
        if not (any(sources) and target.size and target.dtype.kind in "fc"):
            return self._forward(backend, primitive, operands)
        step: Any
        if primitive is ASSIGN:
            step = Assignment(target, sources[1], place is None)
        else:
            step = Update()
            step.first = place is None
            self._fill(step, rule if rule.pullback else UNKNOWN, primitive, operands, sources)
        result = self._forward(backend, primitive, operands)
        step.target = place or self.cells.add(target)
        if primitive is ASSIGN and sources[1]:
            _pass_support(step.target, sources[1], False)
        self.steps.append(step)
        return result

    def _export(self, export: Export, x: Tensor, traced: bool) -> None:
        if traced or (export.written and self.cells.find(x.storage)):
            refuse_export(export)
        if export.written:
            self.keeper.release(x.storage)
            if self.segment:
                self.segment.disown(x.storage)

    @contextlib.contextmanager
    def checkpoint(self) -> Iterator[None]:
        """Keep only the inputs of a block. One within another adds nothing."""
        self._start_segment()
        try:
            yield
        finally:
            self._end_segment()

    def _start_segment(self) -> None:
        self._checkpoints += 1
        if not self.segment:
            self.segment = Segment(self.keep)
            self.steps.append(SegmentStart(self.segment))

    def _end_segment(self) -> None:
        self._checkpoints -= 1
        if self.segment and not self._checkpoints:
            segment, self.segment = self.segment, None
            segment.close()
            self.steps.append(segment)

    def pull_back(
        self,
        outputs: Sequence[Tensor | None],
        cotangents: Sequence[Tensor | None],
        inputs: Sequence[Tensor | None],
        *,
        last: bool,
    ) -> list[Tensor | None]:
        """From the cotangents of some places, those of others. The `last` pass frees as it goes."""
        adjoints = Adjoints()
        adjoints.spread(outputs, cotangents)
        steps = self.steps if last else self.steps.copy()
        while steps:
            steps.pop().pull(adjoints)
        return [adjoints.finish(place) for place in inputs]


def _pass_support(place: Any, source: Any, reads_arrays: bool) -> None:
    """Note whether the step from `source` to `place`, or one before it, could meet a NaN."""
    if reads_arrays or source.storage.needs_support:
        place.storage.needs_support = True


def _passed_on(backend: Backend, primitive: Any, operands: tuple[Any, ...]) -> Any:
    return backend.bind(primitive, *operands)


def refuse_export(export: Export) -> NoReturn:
    if type(export) is ReadNumber:
        raise TracedNumberError(
            f"{export.function}: a gradient is being taken through this array, and cannot "
            "follow it into a Python number. Use array functions, such as xp.exp for math.exp "
            "and astype for float64(x), or read stop_gradient(x) if it is meant as a constant"
        )
    raise TypeError(
        f"{export.function}: a gradient is being taken through this array, and cannot "
        "follow its values there. Keep the work in array operations on its device, or use "
        "stop_gradient(x) if it is meant as a constant, or give the step a rule with "
        "custom_vjp"
    )


def reinterpreted(x: Tensor, cell: Any) -> TypeError:
    return TypeError(
        f"view: a gradient is being taken through {cell.dtype} values, and cannot follow their "
        f"bytes as {x.dtype}; convert with astype, or view stop_gradient(x)"
    )
