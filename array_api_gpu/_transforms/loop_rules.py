"""The derivatives of loops and branches. Each is another loop or branch, so it has one in turn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.control_flow import Cond, Loop, While
from .._core.program import Program
from .._core.tensor import Backend, Tensor, tensors_in
from . import loops
from .rules import ALL, Call, missing, rule
from .tape import Tape
from .traced import specialised

missing("its number of turns is not known beforehand; use fori_loop or scan, or jvp", While)


def _pulled_back(
    backend: Backend,
    program: Program,
    operands: Sequence[Any],
    wanted: Sequence[int],
    cotangents: Sequence[Tensor | None],
) -> list[Tensor]:
    """Run a program on a tape. From cotangents for the inputs that it writes, as it leaves them,
    and then for its outputs, this gives those of the `wanted` inputs."""
    tape = Tape()
    sources = [tape.trace(operands[place]) for place in wanted]
    outputs = tensors_in(tape.record(lambda: program.evaluate(backend, operands)))
    places = [tape.place(x) for x in (*[operands[n] for n in program.written], *outputs)]
    found = tape.pull_back(places, cotangents, sources, last=True)
    return [g or _zeros_like(operands[place]) for g, place in zip(found, wanted)]


def _zeros_like(x: Tensor) -> Tensor:
    return x.backend.full(x.shape, 0, x.dtype)


@rule(Cond, needs=ALL, pure=False)
def _cond(call: Call, cotangents: list[Tensor | None], *operands: Any) -> list[Tensor | None]:
    wanted = [place for place in range(len(operands)) if call.wants(place)]
    numbered = call.primitive.split(range(len(operands)))

    def backward(branch: Program, places: list[int]) -> loops.Tensors:
        own = [n for n, place in enumerate(places) if place in wanted]
        given = [operands[place] for place in places]
        found = _pulled_back(operands[0].backend, branch, given, own, cotangents)
        by_place = {places[n]: g for n, g in zip(own, found)}
        return [by_place.get(place) or _zeros_like(operands[place]) for place in wanted]

    results = loops.cond("cond", operands[0], *[lambda x=x: backward(*x) for x in numbered])  # type: ignore[misc]
    return list(map(dict(zip(wanted, results)).get, range(len(operands))))


@rule(Loop, needs=ALL, pure=False)
def _loop(call: Call, cotangents: list[Tensor | None], *operands: Any) -> list[Tensor | None]:
    """Run the loop again to stack the carries that the derivative reads, and then backwards."""
    loop: Loop = call.primitive
    stacks, inputs, turns, scalars = loop.split(operands)
    backend, body, turns = [*stacks, *inputs][0].backend, loop.body, specialised("scan", turns)
    # These are places among the body's inputs, each of which is one more than its operand's.
    rows, carries = range(1, 1 + len(stacks)), body.written
    smooth = [n for n in carries if operands[n - 1].dtype.kind in "fc"]
    wanted = [n for n in range(1, len(body.inputs)) if call.wants(n - 1) and n not in carries]
    constants = [n for n in wanted if n not in rows]
    of_carries, of_stacked = dict(zip(carries, cotangents)), cotangents[len(carries) :]
    given = [g for g in of_stacked if g]

    def arguments(index: Tensor, own_rows: loops.Tensors, own_carries: loops.Tensors) -> list[Any]:
        own = {0: index} | dict(zip(rows, own_rows)) | dict(zip(carries, own_carries))
        return [own.get(n) or operands[n - 1] for n in range(len(body.inputs))] + list(scalars)

    def backward(index: Tensor, sums: loops.Tensors, sliced: loops.Tensors) -> Any:
        rest = iter(sliced)
        state = [next(rest).copy() for _ in carries]
        operands = arguments(index, [next(rest) for _ in stacks], state)
        seeds = list(map(dict(zip(smooth, sums)).get, carries)) + [
            g and next(rest) for g in of_stacked
        ]
        found = dict(
            zip(smooth + wanted, _pulled_back(backend, body, operands, smooth + wanted, seeds))
        )
        totals = [total + found[n] for n, total in zip(constants, sums[len(smooth) :])]
        return [*[found[n] for n in smooth], *totals], [found[n] for n in wanted if n in rows]

    start = [of_carries.get(n) or _zeros_like(operands[n - 1]) for n in smooth + constants]
    types = [body.inputs[n].type for n in carries] + list(map(loops.row_type, [*stacks, *given]))
    scan = loops.CountedLoop("scan", backend, backward, start, types, turns)
    read = [number for number in range(len(carries)) if scan.reads_stack(number)]

    def forward(index: Tensor, state: loops.Tensors, sliced: loops.Tensors) -> Any:
        before = [state[number].copy() for number in read]
        body.evaluate(backend, arguments(index, sliced, state))
        return state, before

    initial = [operands[n - 1] for n in carries]
    history = [x[None].broadcast_to((turns, *x.shape)) for x in initial]
    if read:
        state = [x.copy() for x in initial]  # which makes a weak one strong
        again = loops.CountedLoop(
            "scan", backend, forward, state, list(map(loops.row_type, stacks)), turns
        )
        for number, stacked in zip(read, again.run(stacks, loop.reverse)[1]):
            history[number] = stacked
    sums, stacked_rows = scan.run([*history, *stacks, *given], not loop.reverse)
    found = dict(
        zip([*smooth, *constants, *[n for n in wanted if n in rows]], [*sums, *stacked_rows])
    )
    return [found.get(n) for n in range(1, len(body.inputs))]
