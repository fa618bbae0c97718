"""The interpreter behind `jvp`. The shadow of a storage is its tangent.

There is no second table of derivatives. A pullback is a linear function of its cotangent, and the
derivative of a linear function is its transpose, which a tape finds.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._core import primitives as p
from .._core.abstract import conform
from .._core.accumulation import ScatterAdd
from .._core.dtypes import DType, real_of
from .._core.layout import contiguous
from .._core.operation import GATHER, Op, Signature
from .._core.program import Program
from .._core.sparse import SegmentSum, SparseProduct
from .._core.stack import current, seen_by
from .._core.storage import Storage
from .._core.tensor import Backend, Tensor, tensors_in
from .adjoint import Adjoints, Masked
from .memory import Cells, dense_size, over, whole
from .rules import RESULT, RULES, UNKNOWN, Call, Rule
from .shadowed_loops import CONTROL_FLOW, replaced
from .shadows import Shadowing
from .tape import Tape, refuse_export, reinterpreted

Optional = Sequence[Tensor | None]

_LINEAR = p.Matmul, p.Select, p.Compress, p.Histogram, p.Fft, p.Rfft, p.Irfft, p.Assign, p.Scatter
_LINEAR_IF_SUM = p.Reduce, p.Scan, ScatterAdd


def _is_linear(primitive: Any) -> bool:
    """In each of its floating operands, so that it is its own derivative."""
    if type(primitive) is Signature:
        return primitive.op is GATHER
    if isinstance(primitive, _LINEAR_IF_SUM):
        return primitive.kind == "sum"
    return isinstance(primitive, (*_LINEAR, SegmentSum, SparseProduct))


def _is_smooth(x: Tensor) -> bool:
    return x.dtype.kind in "fc" and x.size > 0


class Tangents(Shadowing):
    """Where a derivative is missing, the shadow is the error's message instead. That spreads, and
    is raised only if a result depends on it."""

    def __init__(self) -> None:
        self.forbidden: str | None = None
        """If set, the error for any use of an array that has a tangent."""
        self._followed: list[weakref.ref[Storage]] = []

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """A block after which no array has a tangent any more."""
        self.selections = (parent := current()) and parent.selections
        try:
            yield
        finally:
            for reference in self._followed:
                if (storage := reference()) and storage.shadows:
                    self._detach(storage)
            self._followed, self.selections = [], None

    def _attach(self, storage: Storage, shadow: object) -> None:
        self._followed.append(weakref.ref(storage))
        super()._attach(storage, shadow)

    def follows(self, x: Any) -> bool:
        return super().follows(x) and _is_smooth(x)

    def tangent(self, x: Any) -> Tensor | None:
        """A view of the shadow, or None for zero."""
        if not self.follows(x):
            return None
        if isinstance(shadow := self.shadow_of(x), str):
            raise NotImplementedError(shadow)
        if real_of(x.dtype) is not real_of(shadow.dtype):
            raise reinterpreted(x, shadow)
        return over(shadow.storage, x)

    def give(self, x: Tensor, tangent: Tensor) -> Tensor:
        """Set the tangent of a new array, to one that nothing else will write to."""
        if dense_size(x.layout) * x.dtype.itemsize == x.storage.nbytes:
            self._attach(x.storage, conform(tangent, p.Type(x.dtype, x.layout)))
        else:
            self._writable(x).assign(tangent)
        return x

    def _writable(self, x: Tensor) -> Tensor:
        if self.shadow_of(x) is None:
            every = whole(x)
            self._attach(x.storage, x.backend.full(every.shape, 0, every.dtype))
        tangent = self.tangent(x)
        assert tangent
        return tangent

    def can_follow(self, dtype: DType) -> bool:
        return dtype.kind in "fc"

    def parts(self, x: Tensor) -> list[Tensor]:
        return [x, self.tangent(x) or x.backend.full(x.shape, 0, x.dtype)]

    def joined(self, parts: Iterator[Tensor]) -> Tensor:
        x, tangent = next(parts), next(parts)
        return self.give(x, tangent) if x.size else x

    def process(self, backend: Backend, primitive: Any, operands: tuple[Any, ...]) -> Any:
        kind, differs = type(primitive), any(map(self.follows, operands))
        is_query = isinstance(primitive, p.Query)
        if differs and self.forbidden and (isinstance(primitive, p.Export) or not is_query):
            raise TypeError(self.forbidden)
        if primitive.written and kind is not Program:
            target = operands[0]
            if (shadow := self.shadow_of(target)) and target.size and not _is_smooth(target):
                raise reinterpreted(target, shadow)
        if differs and isinstance(primitive, p.Export):
            refuse_export(primitive)
        if kind is Program and (differs or primitive.written):
            with seen_by(self):
                return primitive.evaluate(backend, operands)
        if is_query or not differs:
            return backend.bind(primitive, *operands)
        if kind in CONTROL_FLOW:
            return CONTROL_FLOW[kind](self, backend, primitive, operands)
        rule = RULES.get(primitive if kind is Op else getattr(primitive, "op", kind), UNKNOWN)
        if primitive.written:
            with self._unless_missing(operands[:1]):
                self._write(backend, primitive, rule, operands)
            return backend.bind(primitive, *operands)
        if rule.instead:
            with seen_by(self):
                if (result := rule.instead(primitive, *operands)) is not None:
                    return result
        result = backend.bind(primitive, *operands)
        results = tensors_in(result)
        if (rule.partials or rule.pullback) and any(map(_is_smooth, results)):
            with self._unless_missing(results):
                self._derive(backend, primitive, rule, operands, result)
        return result

    @contextlib.contextmanager
    def _unless_missing(self, results: Sequence[Tensor]) -> Iterator[None]:
        try:
            yield
        except NotImplementedError as error:
            for x in filter(_is_smooth, results):
                self._attach(x.storage, str(error))

    def _derive(
        self, backend: Backend, primitive: Any, rule: Rule, operands: Sequence[Any], result: Any
    ) -> None:
        # An operand that the rule ignores may lack a derivative, as a singular vector does.
        places = [x.operand for x in rule.partials] or range(len(operands))
        tangents = [self.tangent(x) if n in places else None for n, x in enumerate(operands)]
        if not any(tangents):
            return
        found: Optional
        if _is_linear(primitive):
            terms = [replaced(operands, [n], [t]) for n, t in enumerate(tangents) if t]
            found = [_total([backend.bind(primitive, *each) for each in terms])]
        elif rule.partials:
            found = [_elementwise(rule, operands, tangents, result)]
        else:
            found = _by_pullback(primitive, rule, operands, tangents, result)
        taken = {x.storage for x in tangents if x}
        for x, tangent in zip(tensors_in(result), found):
            if tangent:
                tangent = tangent.clone() if tangent.storage in taken else tangent
                taken.add(tangent.storage)
                self.give(x, tangent)

    def _write(self, backend: Backend, primitive: Any, rule: Rule, operands: Sequence[Any]) -> None:
        target, values, *indices = operands
        if not _is_smooth(target):
            return
        if _is_linear(primitive):
            tangent = self.tangent(values)
            if tangent or not isinstance(primitive, ScatterAdd):
                tangent = tangent or backend.full((), 0, target.dtype).broadcast_to(values.shape)
                backend.bind(primitive, self._writable(target), tangent, *indices)
            return

        def pullback(call: Call, g: Tensor) -> Any:
            assert rule.pullback
            cotangents = rule.pullback(call, before := g.copy(), *operands)
            return before, *(cotangents or ())[1:]

        tangents = list(map(self.tangent, operands))
        (after,) = _transposed(primitive, pullback, operands, tangents, target)
        self._writable(target).assign(after or 0)


def _total(terms: Sequence[Tensor]) -> Tensor | None:
    return functools.reduce(operator.add, terms) if terms else None


def _elementwise(rule: Rule, operands: Sequence[Any], tangents: Optional, result: Tensor) -> Any:
    wanted = [(x, t) for x in rule.partials if (t := tangents[x.operand])]

    def term(partial: Any, g: Tensor) -> Any:
        return partial.general(g, *[result if n == RESULT else operands[n] for n in partial.needs])

    if any(x.dtype.kind == "c" for x in (result, *tangents) if x):

        def pullback(_: Call, g: Tensor) -> list[Any]:
            terms = {partial.operand: term(partial, g) for partial, _ in wanted}
            return list(map(terms.get, range(len(operands))))

        return _transposed(None, pullback, operands, tangents, result)[0]
    # For real numbers the derivative is a diagonal matrix, which is its own transpose.
    terms = [term(x, t.astype(result.dtype).broadcast_to(result.shape)) for x, t in wanted]
    return _total([x.g if type(x) is Masked else x for x in terms if x])


def _by_pullback(
    primitive: Any, rule: Rule, operands: Sequence[Any], tangents: Optional, result: Any
) -> Optional:
    def pullback(call: Call, g: Any) -> Any:
        assert rule.pullback
        return rule.pullback(call, g, *operands)

    return _transposed(primitive, pullback, operands, tangents, result)


def _transposed(
    primitive: Any,
    pullback: Callable[[Call, Any], Any],
    operands: Sequence[Any],
    tangents: Optional,
    result: Any,
) -> Optional:
    """The tangent of each result of a call.

    The cotangents on which the pullback runs do not matter, and a GPU never computes with them.
    They are NaN, so that a rule takes no shortcut which holds only for some of them.
    """
    results, cells, tape = tensors_in(result), Cells(), Tape()
    seeds = [x.backend.full(x.shape, math.nan, x.dtype) if _is_smooth(x) else None for x in results]
    origins = [x and tape.trace(x) for x in seeds]
    call = Call()
    call.primitive, call.result, call.support = primitive, result, None
    call.sources = [
        x and cells.add(Tensor(x.backend, Storage.of(x.nbytes), x.dtype, contiguous(x.shape)))
        for x in tangents
    ]

    def pull() -> list[Tensor | None]:
        adjoints = Adjoints()
        adjoints.spread(call.sources, pullback(call, seeds[0] if type(result) is Tensor else seeds))
        return list(map(adjoints.finish, call.sources))

    places = [g and tape.place(g) for g in tape.record(pull)]
    return tape.pull_back(places, tangents, origins, last=True)
