"""Tracing the bodies of loops and branches, on flat lists of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._core.abstract import operand_type
from .._core.control_flow import Cond, Loop, While
from .._core.dtypes import BOOL, INT64, SCALAR_TYPES, DType, default_for, promote
from .._core.layout import WEAK, contiguous
from .._core.primitives import Type, row_major
from .._core.program import Operand, view_of
from .._core.stack import thread
from .._core.tensor import Backend, Tensor, tensors_in
from . import draws
from .scope import Scope
from .tracer import Closure, Tracer, covering, enclosing_tracer, host_program

Tensors: TypeAlias = Sequence[Tensor]
Step: TypeAlias = Callable[[Tensor, Tensors, Tensors], tuple[Tensors, Tensors]]
"""From the turn's number, the carries and a row of each stack to new carries and rows to stack."""


class _Nest:
    """One loop or branch, from the trace of its body to the writes that follow it."""

    def __init__(self, function: str, backend: Backend) -> None:
        self.function, self.backend = function, backend
        self._outer = enclosing_tracer()
        self.scope = self._outer.scope if self._outer else Scope(thread.top, host_program())

    def trace(
        self, body: Callable[..., Tensors], types: Sequence[Type] = (), *, repeats: bool = True
    ) -> tuple[Tracer, Closure]:
        for cautious in (False, True):
            tracer = Tracer(self.scope, hoists=True, repeats=repeats, cautious=cautious)
            tracer.backend = self.backend
            arguments = [tracer.argument(self.backend, kind) for kind in types]
            results = tracer.run(body, *arguments)
            if not tracer.is_spoilt:
                break
        closure = tracer.finish(results)
        if self._outer:  # the body may read after it writes, be that in its next turn
            inputs = [x.storage for x in (*arguments, *closure.captured)]
            self._outer.indexed_copies.see([], [inputs[n] for n in closure.program.written])
            self._outer.indexed_copies.see(inputs, [])
        return tracer, closure

    def write_back(self, changes: Sequence[tuple[Tensor, Tensor]]) -> None:
        """Give the arrays that the body captured and wrote to their last values.

        If a check has failed, they keep the ones that they had before the loop.
        """
        for target, value in changes:
            if self.scope.is_status(target):
                target.assign(value)
        if not self._outer:
            self.scope.report()
        for target, value in changes:
            if not self.scope.is_status(target):
                target.assign(value)

    def run(
        self,
        loop: Loop | While,
        closure: Closure,
        carries: Tensors,
        before: Tensors,
        after: Sequence[Any],
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Bind a loop whose operands are `before`, the carries, what it captured, and `after`.
        Returns the carries and the stacked results."""
        body = closure.program
        first = len(body.inputs) - len(carries) - len(closure.captured)
        # The loop copies only what its body writes to. The other carries must be row-major too,
        # and must not change with a captured array that shares their memory.
        carries = [x if first + n in body.written else x.copy() for n, x in enumerate(carries)]
        inputs = [*carries, *closure.captured]
        # Another thread's write to a captured array must not be undone by writing it back.
        with self.backend.lock:
            results = list(self.backend.bind(loop, *before, *inputs, *after, *closure.scalars))
            last = {place - first: results.pop(0) for place in body.written}
            self.write_back([(inputs[n], x) for n, x in last.items() if n >= len(carries)])
        return [last.get(n, x).as_scalar() for n, x in enumerate(carries)], results


class _Carries:
    """A Python number takes the dtype that the body gives it, so a body may be traced again."""

    def __init__(self, function: str, tensors: Tensors) -> None:
        self._function = function
        self._given = list(tensors)
        self._kinds = list(map(operand_type, tensors))
        self.settled = False

    @property
    def types(self) -> list[Type]:
        return [row_major(_dtype(kind), x.shape) for kind, x in zip(self._kinds, self._given)]

    def initial(self) -> list[Tensor]:
        return [x.astype(_dtype(kind)) for kind, x in zip(self._kinds, self._given)]

    def as_seen(self, tensors: Tensors) -> list[Tensor]:
        """What a user's function gets for the variables that hold the carries."""
        return [
            x.clone().view(WEAK) if isinstance(kind, type) else x.as_scalar()
            for kind, x in zip(self._kinds, tensors)
        ]

    def update(self, variables: Tensors, values: Tensors) -> None:
        """Store the next carries, unless their types show that these were not yet right."""
        kinds = []
        for number, (kind, old, new) in enumerate(zip(self._kinds, variables, values)):
            common = common_type(kind, operand_type(new))
            if old.shape != new.shape or common is None:
                raise TypeError(
                    f"{self._function}: the body must give back a carry of the same shape and "
                    f"dtype, but array {number} of it goes in as {old.dtype} of shape {old.shape} "
                    f"and comes out as {new.dtype} of shape {new.shape}; start with that type"
                )
            kinds.append(common)
        self.settled = all(a is b for a, b in zip(kinds, self._kinds))
        self._kinds = kinds
        if self.settled:
            # One carry's next value may be another's present one.
            storages = {x.storage for x in variables}
            values = [
                x.clone() if x.storage in storages and x.storage is not variable.storage else x
                for x, variable in zip(values, variables)
            ]
            for variable, x in zip(variables, values):
                variable.assign(x.astype(variable.dtype))


def _dtype(kind: DType | type) -> DType:
    return default_for(kind) if isinstance(kind, type) else kind


def common_type(a: DType | type, b: DType | type) -> DType | type | None:
    """The type of both, where that of a Python number gives way. None if there is none."""
    if isinstance(a, type) and isinstance(b, type):
        return max(a, b, key=SCALAR_TYPES.index)
    dtypes = [x for x in (a, b) if not isinstance(x, type)]
    return dtypes[0] if all(x is promote(a, b) for x in dtypes) else None


class CountedLoop:
    """A traced loop of a known number of turns."""

    def __init__(
        self,
        function: str,
        backend: Backend,
        step: Step,
        carries: Tensors,
        rows: Sequence[Type],
        turns: Any,
    ) -> None:
        """`turns` is an integer that is not negative, or a traced number if nothing is stacked."""
        self._nest, self._turns = _Nest(function, backend), turns
        self._carries = state = _Carries(function, carries)

        def body(index: Tensor, *arguments: Tensor) -> Tensors:
            variables = arguments[len(rows) :]
            if type(turns) is int:
                index.bounded((0, max(turns - 1, 0)))
            given = [x.clone().as_scalar() for x in arguments[: len(rows)]]
            values, stacked = step(index, state.as_seen(variables), given)
            stacked = [x.copy() for x in stacked]
            state.update(variables, values)
            return stacked

        while not state.settled:
            self._tracer, self._closure = self._nest.trace(
                body, [Type(INT64, WEAK), *rows, *state.types]
            )

    def reads_stack(self, number: int) -> bool:
        body = self._closure.program
        return any(body.inputs[1 + number].slot in each.reads() for each in body.equations)

    def run(self, stacks: Tensors, reverse: bool = False) -> tuple[list[Tensor], list[Tensor]]:
        """The last carries, and the stacked results."""
        body, turns = self._closure.program, self._turns
        draws.reserve(self._tracer, {x: _times(turns, n) for x, n in self._tracer.draws.items()})
        loop = Loop(body, len(stacks), turns if body.outputs else None, reverse)
        return self._nest.run(loop, self._closure, self._carries.initial(), stacks, [turns])


def _times(turns: Any, count: Any) -> Any:
    total = turns * count
    return min(total, draws.UNCOUNTED) if type(total) is int else total


def row_type(stack: Tensor) -> Type:
    return row_major(stack.dtype, stack.shape[1:])


def while_loop(
    function: str,
    backend: Backend,
    test: Callable[[Tensors], Tensor],
    step: Callable[[Tensors], Tensors],
    carries: Tensors,
) -> list[Tensor]:
    nest, state = _Nest(function, backend), _Carries(function, carries)

    def goes_on(variables: Tensors) -> Tensor:
        flag = test(state.as_seen(variables))
        return flag & nest.scope.passed() if nest.scope.status else flag

    def body(running: Tensor, *variables: Tensor) -> Tensors:
        state.update(variables, step(state.as_seen(variables)))
        if state.settled:
            running.assign(goes_on(variables))
        return ()

    while not state.settled:
        tracer, closure = nest.trace(body, [row_major(BOOL, ()), *state.types])
    initial = state.initial()
    running = goes_on(initial)
    draws.reserve(tracer, dict.fromkeys(tracer.draws, draws.UNCOUNTED))
    return nest.run(While(closure.program), closure, [running, *initial], (), ())[0][1:]


def cond(function: str, predicate: Tensor, *branches: Callable[[], Tensors]) -> list[Tensor]:
    """The results of the first of two branches if a 0-d bool holds, and else of the second."""
    backend = predicate.backend
    nest = _Nest(function, backend)
    (first, if_true), (second, if_false) = (nest.trace(x, repeats=False) for x in branches)
    dtypes = [_branch_dtype(function, *x) for x in zip(if_true.returned, if_false.returned)]
    counts = {
        x: (first.draws.get(x, 0), second.draws.get(x, 0)) for x in first.draws | second.draws
    }
    draws.reserve(
        first,
        {x: max(a, b) if type(a) is type(b) is int else a + b for x, (a, b) in counts.items()},
    )

    # A branch may write to what it has captured. It gets a copy instead, and returns that.
    closures = if_true, if_false
    captured = [x for each in closures for x in each.captured]
    written = dict.fromkeys(x.captured[n].storage for x in closures for n in x.program.written)
    spans = [covering(backend, s, [x for x in captured if x.storage is s]) for s in written]

    def without_writes(closure: Closure) -> Closure:
        def branch() -> Tensors:
            copies = {x.storage: (x, x.copy()) for x in spans}
            given = [
                _moved(x, *copies[x.storage]) if x.storage in copies else x
                for x in closure.captured
            ]
            results = zip(_call(closure, backend, given), dtypes)
            return [*[x.copy(dtype) for x, dtype in results], *[x for _, x in copies.values()]]

        return nest.trace(branch, repeats=False)[1]

    a, b = map(without_writes, closures)
    with backend.lock:
        results = Cond(a.program, b.program)(
            predicate, *a.captured, *b.captured, *a.scalars, *b.scalars
        )
        nest.write_back(list(zip(spans, results[len(dtypes) :])))
    return [x.as_scalar() for x in results[: len(dtypes)]]


def _branch_dtype(function: str, a: Operand, b: Operand) -> DType:
    kinds = [operand_type(Tensor(None, None, x.dtype, x.layout)) for x in (a, b)]  # type: ignore[arg-type]
    common = common_type(*kinds)
    if common is None or a.layout.shape != b.layout.shape:
        raise TypeError(
            f"{function}: both branches must give the same shapes and dtypes, got {a.dtype} of "
            f"shape {a.layout.shape} and {b.dtype} of shape {b.layout.shape}"
        )
    return _dtype(common)


def _moved(x: Tensor, span: Tensor, copy: Tensor) -> Tensor:
    """The vector that is to `copy` as `x` is to `span`."""
    offset = x.offset - span.offset * span.dtype.itemsize // x.dtype.itemsize
    return Tensor(x.backend, copy.storage, x.dtype, contiguous(x.shape), offset)


def _call(closure: Closure, backend: Backend, inputs: Tensors) -> list[Tensor]:
    program = closure.program
    outputs = tensors_in(program.evaluate(backend, [*inputs, *closure.scalars]))
    bases = dict(zip([*[x.slot for x in program.inputs], *program.outputs], [*inputs, *outputs]))
    return [view_of(x, bases[x.slot]) for x in closure.returned]
