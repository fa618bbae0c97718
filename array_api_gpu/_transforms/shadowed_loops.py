"""Loops and branches under batching or forward derivatives.

Each becomes another loop or branch, which carries the shadows too, so it stays on the device.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from .._core.control_flow import Cond, Loop, While
from .._core.program import Program
from .._core.tensor import Backend, Tensor, tensors_in
from . import loops
from .loops import Tensors
from .shadows import Shadowing


def reached(own: Shadowing, body: Program, places: Iterable[int]) -> set[int]:
    """The slots that may have a shadow in any turn, if the inputs at these places have one."""
    slots, count = {body.inputs[place].slot for place in places}, 0
    while count < len(slots):
        count = len(slots)
        for each in body.equations:
            if not slots.isdisjoint(each.reads()):
                changed = *each.makes(), *each.writes()
                slots.update([x for x in changed if own.can_follow(body.types[x].dtype)])
    return slots


class Group:
    """Some variables of a program, and the parent's arrays that stand for them."""

    def __init__(self, own: Shadowing, slots: Iterable[int], shadowed: Collection[int]) -> None:
        self._own, self._flags = own, [slot in shadowed for slot in slots]

    def split(self, tensors: Tensors, *, stacks: bool = False) -> list[Tensor]:
        """With `stacks`, the axis of the turns comes first."""
        found = []
        for x, flag in zip(tensors, self._flags, strict=True):
            parts = self._own.parts(x) if flag else [x]
            axis = self._own.extra_axes if flag and stacks else 0
            found += [part.moveaxis(axis, 0) for part in parts] if axis else parts
        return found

    def join(self, parts: Tensors, *, stacks: bool = False) -> list[Tensor]:
        own, rest = self._own, iter(parts)
        moved = (x.moveaxis(0, own.extra_axes).contiguous() for x in rest) if stacks else rest
        return [own.joined(moved) if flag else own.adopted(next(rest)) for flag in self._flags]


def evaluated(
    own: Shadowing, backend: Backend, program: Program, operands: Sequence[Any]
) -> list[Tensor]:
    with own.resumed():
        return tensors_in(program.evaluate(backend, operands))


def replaced(operands: Sequence[Any], places: Iterable[int], values: Tensors) -> list[Any]:
    new = dict(zip(places, values))
    return [new.get(place, x) for place, x in enumerate(operands)]


def followed(own: Shadowing, operands: Sequence[Any]) -> list[int]:
    return [place for place, x in enumerate(operands) if own.follows(x)]


def _slots(body: Program, places: Iterable[int]) -> list[int]:
    return [body.inputs[place].slot for place in places]


def _strong(tensors: Tensors) -> list[Tensor]:
    """A carry's dtype is settled by now, though it may have begun as a Python number."""
    return [x if x.ndim else x.copy() for x in tensors]


def _loop(own: Shadowing, backend: Backend, loop: Loop, operands: Sequence[Any]) -> Tensors:
    stacks, inputs, turns, scalars = loop.split(operands)
    body, given = loop.body, list[Any]([None, *stacks, *inputs, *scalars])
    shadowed, at_rows = reached(own, body, followed(own, given)), range(1, 1 + len(stacks))
    rows, carries, outputs = (
        Group(own, slots, shadowed)
        for slots in (_slots(body, at_rows), _slots(body, body.written), body.outputs)
    )

    def step(index: Tensor, state: Tensors, sliced: Tensors) -> tuple[Tensors, Tensors]:
        variables = carries.join(state)
        values = [index, *rows.join(sliced), *variables]
        made = evaluated(own, backend, body, replaced(given, [0, *at_rows, *body.written], values))
        return carries.split(variables), outputs.split(made)

    start = _strong(carries.split([given[place] for place in body.written]))
    stacks = rows.split(stacks, stacks=True)
    types = list(map(loops.row_type, stacks))
    last, stacked = loops.CountedLoop("scan", backend, step, start, types, turns).run(
        stacks, loop.reverse
    )
    return *carries.join(last), *outputs.join(stacked, stacks=True)


def _while(own: Shadowing, backend: Backend, loop: While, operands: Sequence[Any]) -> Tensors:
    body = loop.body
    carries = Group(own, _slots(body, body.written), reached(own, body, followed(own, operands)))

    def step(state: Tensors) -> Tensors:
        variables = carries.join(state)
        evaluated(own, backend, body, replaced(operands, body.written, variables))
        return carries.split(variables)

    start = _strong(carries.split([operands[place] for place in body.written]))
    return tuple(carries.join(loops.while_loop("while_loop", backend, lambda x: x[0], step, start)))


def _cond(own: Shadowing, backend: Backend, cond: Cond, operands: Sequence[Any]) -> Tensors:
    calls, shadowed = cond.split(operands), set()
    for branch, given in calls:
        slots = reached(own, branch, followed(own, given))
        shadowed |= {number for number, slot in enumerate(branch.outputs) if slot in slots}
    results = Group(own, range(len(cond.if_true.outputs)), shadowed)
    branches = [lambda x=x: results.split(evaluated(own, backend, *x)) for x in calls]
    return tuple(results.join(loops.cond("cond", operands[0], *branches)))


CONTROL_FLOW: dict[type, Callable[..., Tensors]] = {Loop: _loop, While: _while, Cond: _cond}
