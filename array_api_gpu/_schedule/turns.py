"""The schedule of one turn of a loop, which a device then replays.

Its slots are the loop's tensor operands in order, and then the arrays of stacked results. Its
scalars are those of the body, the number of the turn, and the number of turns to take at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._core.control_flow import Loop
from .._core.dtypes import INT64, UINT32
from .._core.layout import broadcast, contiguous
from .._core.operation import COPIES, GATHER
from .._core.primitives import Scatter, Select, Type
from .._core.program import Parameter
from .._core.tensor import Tensor, tensors_in
from .buffers import Placement, expression_of
from .fusion import MAX_CODE, Kernel, Limits, fuse
from .graph import Graph, Value, View, seen_through
from .rows import Rows
from .scheduler import Schedule
from .tasks import Buffer, Iteration, MapTask, Region

# With more, the scalars of a kernel might not fit its parameters.
_MAX_STEPS = 400


def given_on(graph: Graph, types: Sequence[Type]) -> list[Tensor]:
    """Inputs whose storages begin with their lowest elements and end with their highest."""
    return [
        Tensor(graph, graph.given(_span_bytes(kind), slot), *kind, -kind.layout.low)
        for slot, kind in enumerate(types)
    ]


def _span_bytes(kind: Type) -> int:
    dtype, layout = kind
    return (layout.high - layout.low + 1) * dtype.itemsize if layout.size else 0


def schedule_writes(
    graph: Graph, types: Sequence[Type], limits: Limits, work: Callable[..., object]
) -> Schedule:
    """For a function that writes to some of its arguments."""
    tensors = given_on(graph, types)
    work(*tensors)
    return _placed(graph, tensors, limits)


def _placed(graph: Graph, tensors: Sequence[Tensor], limits: Limits) -> Schedule:
    finals = [graph.current[x.storage] for x in tensors]
    for slot, final in enumerate(finals):
        while (source := _copied(final)) and source not in finals:
            # The carry moves to the buffer of its next value, which need not be copied.
            source.written, final.written = final.written, False
            finals[slot] = final = source
    tables = [x for x in graph.inputs if type(x.origin) is not int]
    placement = Placement(fuse(graph.steps, finals, limits), finals, tables, limits, True)
    results = {slot: placement.buffer_of(x) for slot, x in enumerate(finals) if x.origin != slot}
    return Schedule(placement.tasks, results, [], [], [], limits.mergeable)


def _copied(value: Value) -> Value | None:
    """The value with the same bytes of which this one is a copy, if the turn makes and keeps it."""
    if value.signature is None or value.signature is not COPIES[value.dtype]:
        return None
    view = value.operands[0]
    if type(view) is not View or view.dtype is not value.dtype or not view.layout.is_contiguous:
        return None
    source = view.value
    is_own = source.position >= 0 and source.overwritten == math.inf
    return source if is_own and source.nbytes == value.nbytes else None


def _lower_turn(rows: Rows, loop: Loop, tensors: Sequence[Tensor]) -> Tensor:
    """Call the body once, and return the turn's number."""
    body = loop.body
    end, scalars = len(body.inputs) - 1, list(map(Parameter, range(len(body.scalars) + 1)))
    index = rows.bind(COPIES[INT64], scalars[-1], contiguous(()))
    given = [rows.bind(Select(), stack, index) for stack in tensors[: loop.stacks]]
    made = body.evaluate(rows, [index, *given, *tensors[loop.stacks : end], *scalars[:-1]])
    for stacked, row in zip(tensors[end:], tensors_in(made)):
        rows.bind(Scatter(True), stacked, row, index)
    return index


def schedule_turn(
    graph: Graph, loop: Loop, types: Sequence[Type], limits: Limits, scalars: Sequence[Any] | None
) -> tuple[Schedule, bool]:
    """Also whether it holds only for these values of the integer scalars."""
    tensors, rows = given_on(graph, types), Rows(graph, scalars, limits.unpaged_bytes)
    _lower_turn(rows, loop, tensors)
    return _placed(graph, tensors, limits), rows.needed_scalars


def schedule_many_turns(
    graph: Graph, loop: Loop, types: Sequence[Type], limits: Limits
) -> Schedule | None:
    """One kernel that takes many turns, if each element depends only on its own past."""
    tensors = given_on(graph, types)
    index = _lower_turn(Rows(graph, None, limits.unpaged_bytes), loop, tensors)
    if not all(type(step) is Value for step in graph.steps):
        return None
    following, turns = index + (-1 if loop.reverse else 1), Parameter(len(loop.body.scalars) + 1)
    return _iterated(graph, tensors, (index, following), turns, limits)


def _iterated(
    graph: Graph,
    tensors: Sequence[Tensor],
    indices: Sequence[Tensor],
    turns: Parameter,
    limits: Limits,
) -> Schedule | None:
    carries = {n: x for n, x in enumerate(tensors) if graph.current[x.storage].origin != n}
    if not carries:
        return None
    shape = max(
        [x.shape for x in carries.values()], key=lambda shape: (contiguous(shape).size, len(shape))
    )
    if not all(_stretches(x.shape, shape) for x in carries.values()):
        return None

    def spread(x: Tensor, value: Value) -> View:
        return View(value, x.dtype, broadcast(x.layout, shape), 0)

    # Each pair is what a thread reads in one turn, and what it reads in its place in the next.
    pairs = [
        (spread(x, graph.inputs[n]), spread(x, graph.current[x.storage]))
        for n, x in carries.items()
    ]
    first, following = (spread(x, graph.current[x.storage]) for x in indices)
    kernel = _all_in_one([x for pair in (*pairs, (first, following)) for x in pair], limits)
    if kernel is None:
        return None
    own = {old.value: old for old, _ in pairs}
    tables = {x[0] for view, x in kernel.computed.items() if view.value.signature.op is GATHER}  # type: ignore[union-attr]
    if any(own.get(x.value, x) != x for x in kernel.loaded) or any(x.value in own for x in tables):
        return None
    arrays = [*kernel.loaded, *tables]
    is_stored = all(
        x.value.origin is not None and x.value.nbytes <= limits.unpaged_bytes for x in arrays
    )
    if not is_stored or len(arrays) + len(pairs) > limits.bindings:
        return None

    buffers = {value: Buffer(value.nbytes, value.origin) for value in graph.inputs}
    roots = [x for pair in (*pairs, (first, following)) for x in pair]
    expression = expression_of(kernel, roots, lambda x: Region(buffers[x.value], *x[1:]))
    feedback = tuple(zip(expression.results[::2], expression.results[1::2]))
    scalars: list[Any] = [*expression.scalars, (UINT32, turns)]
    expression = expression._replace(
        scalars=scalars,
        results=tuple([name for name, _ in feedback[:-1]]),
        iteration=Iteration(f"s{len(scalars) - 1}", feedback),
    )
    # The threads that share an element of a smaller carry all store the same value to it.
    results = {n: Buffer(x.storage.nbytes) for n, x in carries.items()}
    targets = [Region(buffer, *new[1:]) for buffer, (_, new) in zip(results.values(), pairs)]
    return Schedule([MapTask(expression, targets)], results, [], [], [])


def _stretches(shape: Sequence[int], wide: Sequence[int]) -> bool:
    return len(shape) <= len(wide) and all(n in (1, m) for n, m in zip(shape[::-1], wide[::-1]))


def _all_in_one(roots: Sequence[View], limits: Limits) -> Kernel | None:
    """The kernel that computes these from the graph's inputs alone, if one can."""
    kernel, waiting = Kernel(roots[0].value, 0, limits), list(roots)
    while waiting:
        view = waiting.pop()
        if (signature := view.value.signature) is None:
            kernel.loaded[view] = 1
        elif view not in kernel.computed:
            operands = seen_through(view)
            kernel.cost += limits.costs[signature]
            kernel.code_size += limits.code_sizes[signature]
            if (
                operands is None
                or len(kernel.computed) >= _MAX_STEPS
                or kernel.code_size > MAX_CODE
            ):
                return None
            kernel.computed[view] = operands
            waiting += [x for x in operands[signature.op is GATHER :] if type(x) is View]
    return kernel
