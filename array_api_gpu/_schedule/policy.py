"""When a window ends, if nobody asks for its results first.

The answer follows from the window's key and is kept in the trie, so a loop that has settled pays
nothing for it.
"""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

from .._core.operation import Op, Signature
from .._core.primitives import Assign, Empty, Matmul, Reduce
from .window import Instruction, Operand

LENGTH = 256
"""A window of this many calls ends at the next good place, and at twice as many in any case."""
_LONGEST_BODY = 64
# Work is in bytes moved. With this much, the GPU has enough to do while the next window fills.
_ENOUGH_WORK = 1 << 31
# One call of this much work runs at once, since the host may now do something else for a while.
_URGENT_WORK = 1 << 32


class Tally(NamedTuple):
    """What the policy knows of a window."""

    length: int = 0
    work: int = 0
    """That of all but the elementwise calls, which may yet be fused away."""
    reserved: int = 0
    """The bytes of all the results."""
    history: int = 0
    """A hash of the last few calls."""
    best: tuple[int, int] = (3, 0)
    """The lowest `_rank` among the last places before `LENGTH`."""
    last: Instruction | None = None
    last_slot: int = -1
    resized: bool = False
    """Whether a call belongs to a loop whose shapes are new at every step."""
    written: int = 0
    """A bit for each slot that a call changes."""
    statement: int = 0
    """A hash of the calls from after one write up to the next."""


def is_elementwise(primitive: object) -> bool:
    return isinstance(primitive, (Op, Signature, Empty))


def work_of(instruction: Instruction) -> int:
    primitive, operands, results = instruction
    if is_elementwise(primitive):
        return 0
    arrays: list[Any] = [*[x for x in operands if type(x) is Operand], *results]
    work = sum([x.layout.size * x.dtype.itemsize for x in arrays])
    if type(primitive) is Matmul:
        return work + results[0].layout.size * arrays[0].layout.shape[-1] // 8
    return work if type(primitive) in (Assign, Reduce) else 4 * work


def is_urgent(instruction: Instruction, work: int) -> bool:
    """A write or a reduction waits, so that an operand which its caller holds can be fused."""
    fuses = type(instruction.primitive) in (Assign, Reduce)
    return not fuses and work >= _URGENT_WORK


def _rank(tally: Tally, instruction: Instruction) -> tuple[int, int]:
    """How bad an end before this call would be. The same place in a loop gets the same rank."""
    if tally.last and tally.last.primitive.written:
        return 0, tally.history
    continues = any(type(x) is Operand and x.slot == tally.last_slot for x in instruction.operands)
    return 1 + continues, tally.history


def ends_before(tally: Tally, instruction: Instruction, resized: bool) -> bool:
    if tally.last is None:
        return False
    rank = _rank(tally, instruction)
    if tally.length >= LENGTH and (rank <= tally.best or tally.length >= 2 * LENGTH):
        return True
    if tally.resized:
        # One step of such a loop can be planned for all sizes. A run of steps hardly ever recurs.
        return not rank[0] or (resized and rank[0] == 1 and tally.work > 0)
    unfused = (
        not is_elementwise(instruction.primitive) and type(instruction.primitive) is not Reduce
    )
    starts_anew = not rank[0] or (unfused and type(instruction.primitive) is not Assign)
    return tally.work >= _ENOUGH_WORK and starts_anew


def extended(tally: Tally, instruction: Instruction, slot: int, resized: bool) -> Tally:
    primitive, best = instruction.primitive, tally.best
    if LENGTH - _LONGEST_BODY <= tally.length < LENGTH:
        best = min(best, _rank(tally, instruction))
    written = tally.written
    for place in primitive.written:
        written |= 1 << instruction.operands[place].slot  # type: ignore[union-attr]
    statement = 0 if tally.last and tally.last.primitive.written else tally.statement
    ranks = tuple([len(x.layout.shape) for x in instruction.operands if type(x) is Operand])
    name = getattr(primitive, "name", None) or type(primitive).__name__
    return Tally(
        tally.length + 1,
        tally.work + work_of(instruction),
        tally.reserved + sum([x.layout.size * x.dtype.itemsize for x in instruction.results]),
        (tally.history << 5 ^ zlib.crc32(name.encode())) & 0xFFFFFFFF,
        best,
        instruction,
        slot,
        tally.resized or resized,
        written,
        hash((statement, type(primitive), name, ranks)),
    )
