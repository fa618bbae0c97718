"""The state of a random generator, seen from a trace.

A compiled function takes the numbers of its draws from the generator at each call. A loop takes a
block of them before it starts, and counts through that on the device.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core.dtypes import UINT64
from .._core.lock import Lock
from .._core.stack import innermost, seen_by
from .._core.tensor import Backend, Tensor
from .numbers import HostProgram, Number
from .traced import as_tensor, number_of
from .tracer import Tracer, host_program

UNCOUNTED = 1 << 36
"""The block of draws for a loop whose number of turns is not known beforehand."""

_counting = Lock()


class Stateful:
    """An object whose state a compiled function must take anew at each call."""

    _original: Number | None = None
    """In the stand-in for an argument, the object of each call."""
    _batch = 0
    """The serial of the innermost batch inside which it was seeded. Those members draw alike."""

    def _stand_in(self, host: HostProgram) -> Stateful:
        """What a traced function gets in place of this argument."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _original=host.argument(self))
        return other


class Counted(Stateful):
    """Something that numbers its draws."""

    _draws: Any
    _made_in: Tracer | None = None
    """If it was made during a trace, it starts anew at each call, and its counter is a constant."""


def _advance(counted: Counted, count: Any) -> Any:
    with _counting:
        number = counted._draws
        counted._draws = number + count
    return number


def next_draws(counted: Counted, backend: Backend, count: Any = 1) -> Any:
    """The number of the first of so many draws: an integer, or a tensor in a trace."""
    tracer = innermost(Tracer)
    if tracer is None or counted._made_in is tracer:
        return _advance(counted, count)
    scope = tracer.scope
    if tracer is scope.home:
        return at_each_call(backend, 0, _advance, counted._original or counted, count)
    if counted not in scope.counters:
        scope.counters[counted] = scope.at_home(lambda: backend.empty((), UINT64))
    counter = scope.counters[counted]
    with seen_by(tracer):  # the members of a batch inside the loop share the counter
        number = counter.clone()
        counter.assign(number + count)
        tracer.draws[counted] = tracer.draws.get(counted, 0) + count
    return number


def at_each_call(
    backend: Backend, example: Any, function: Callable[..., Any], *operands: Any
) -> Any:
    """Call a function that has side effects: now, or in a compiled function at each of its calls.

    There the result is a tensor for a number like `example`, unless that is None.
    """
    if (host := host_program()) is None:
        return function(*operands)
    number = host.effect(example, function, *[number_of(x) or x for x in operands])
    return None if example is None else as_tensor(number, backend)


def reserve(body: Tracer, draws: dict[Counted, Any]) -> None:
    """Set aside so many draws for a traced loop or branch that is about to start."""
    outer, scope = body.outer, body.scope
    for counted, count in draws.items():
        if outer and outer is not scope.home and counted._made_in is not outer:
            outer.draws[counted] = outer.draws.get(counted, 0) + count
            continue
        counter = scope.counters.pop(counted)
        first = next_draws(counted, counter.backend, count)
        counter.assign(first.astype(UINT64) if type(first) is Tensor else first)
