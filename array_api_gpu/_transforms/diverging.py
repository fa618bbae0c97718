"""A loop or a branch whose condition differs between the members of a batch.

All members do the work, and those that should not have keep their old values.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.control_flow import Cond, While
from .._core.operation import Signature
from .._core.primitives import Select
from .._core.program import Program
from .._core.tensor import Backend, Tensor, where
from . import loops
from .loops import Tensors
from .shadowed_loops import Group, evaluated, followed, reached, replaced
from .shadows import Shadowing


def diverges(own: Shadowing, primitive: object, operands: Sequence[Any]) -> bool:
    if type(primitive) is While:
        body = primitive.body
        return body.inputs[0].slot in reached(own, body, followed(own, operands))
    return type(primitive) is Cond and own.follows(operands[0])


def _chosen(mask: Tensor, if_true: Tensor, if_false: Tensor) -> Tensor:
    return where(mask[(..., *[None] * (if_true.ndim - 1))], if_true, if_false)


def _any(mask: Tensor) -> Tensor:
    return mask.backend.reduce("max", mask, (0,))


def _may_not_end(program: Program) -> bool:
    """Whether it could run for ever on values that it was never meant to get."""
    primitives = [getattr(x.primitive, "signature", x.primitive) for x in program.leaves]
    return any(type(x) is While or (type(x) is Signature and x.op.loops) for x in primitives)


def _with_valid_values(own: Shadowing, mask: Tensor, operands: Sequence[Any]) -> list[Any]:
    """The members outside the mask get the values of one that is inside."""
    first, places = mask.backend.reduce("argmax", mask, (0,)), followed(own, operands)
    stacks = [own.parts(operands[place])[0] for place in places]
    valid = (_chosen(mask, x, Select()(x, first)).contiguous() for x in stacks)
    return replaced(operands, places, [own.joined(valid) for _ in places])


def _all(own: Shadowing, count: int) -> Group:
    return Group(own, range(count), range(count))


def diverging_while(
    own: Shadowing, backend: Backend, loop: While, operands: Sequence[Any]
) -> Tensors:
    body, carries = loop.body, _all(own, len(loop.body.written))

    def step(state: Tensors) -> Tensors:
        given = replaced(operands, body.written, carries.join([x.copy() for x in state]))
        if _may_not_end(body):
            given = _with_valid_values(own, state[0], given)
        evaluated(own, backend, body, given)
        new = carries.split([given[place] for place in body.written])
        return [_chosen(state[0], *pair) for pair in zip(new, state)]

    start = carries.split([operands[place] for place in body.written])
    last = loops.while_loop("while_loop", backend, lambda state: _any(state[0]), step, start)
    return tuple(carries.join(last))


def diverging_cond(
    own: Shadowing, backend: Backend, cond: Cond, operands: Sequence[Any]
) -> Tensors:
    (predicate,), results = own.parts(operands[0]), _all(own, len(cond.if_true.outputs))

    def taken_by(mask: Tensor, branch: Program, given: Sequence[Any]) -> Tensors:
        # The tape knows that `where` hides a NaN of elementwise work, but not one of a product.
        if branch.is_elementwise and not _may_not_end(branch):
            return results.split(evaluated(own, backend, branch, given))

        def run() -> Tensors:
            valid = _with_valid_values(own, mask, given)
            return results.split(evaluated(own, backend, branch, valid))

        def skip() -> Tensors:
            return [backend.full((mask.size, *x.shape), 0, t) for t, x in cond.abstract_eval()]

        return loops.cond("cond", _any(mask), run, skip)

    if_true, if_false = cond.split(operands)
    pairs = zip(taken_by(predicate, *if_true), taken_by(~predicate, *if_false))
    return tuple(results.join([_chosen(predicate, a, b).contiguous() for a, b in pairs]))
