"""When a window ends, if nobody asks for its results first.

The answer is found once for each window, and is kept in the trie, so a loop that has settled pays
nothing for it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core.operation import Op, Signature
from .._core.primitives import Assign, Empty, Matmul, Reduce
from .._core.program import Equation, Program
from .._core.tensor import Tensor

LENGTH = 256
"""A window of this many calls ends at the next good place, or else at twice as many."""
# With many large results that have names, it is inside a formula, and may grow longer to fuse them.
_MANY_RESULTS, _FORMULA_LENGTH = 24, 4 * LENGTH
LARGE_RESULT = 1 << 19
"""From this many bytes on, not storing a result is worth a longer time to plan and compile."""
_LONGEST_BODY = 64
# A program is told from others by the names of so many of its equations.
_NAMED_PARTS = 16
# A call costs the host the same whatever it holds, but planning a window costs by the equation.
_EQUATIONS_PER_CALL = 12
# Work is in bytes moved. With this much, the GPU has enough to do while the next window fills.
_ENOUGH_WORK = 1 << 31
# One call of this much work runs at once, since the host may now do something else for a while.
_URGENT_WORK = 1 << 32


class Place(NamedTuple):
    """What the policy knows of a window, whatever its sizes."""

    length: int = 0
    """The number of its calls, where a long program counts as several."""
    history: int = 0
    """A hash of the last few calls."""
    statement: int = 0
    """A hash of the calls from after one write up to the next."""
    best: tuple[int, int] = (3, 0)
    """The lowest `rank` among the last places before `LENGTH`."""
    written: int = 0
    """A bit for each slot that a call changes."""
    # The rest describes the last call.
    rank: tuple[int, int] = (3, 0)
    """How bad an end before it would be. The same place in a loop gets the same rank."""
    slot: int = -1
    writes: bool = False
    fuses: bool = False
    opaque: bool = False
    """Whether it is an algorithm that takes no later call into its kernels."""


def is_elementwise(primitive: object) -> bool:
    if type(primitive) is Program:
        return primitive.is_elementwise
    return isinstance(primitive, (Op, Signature, Empty))


def weigh(primitive: Any, operands: Sequence[Any], moved: int) -> tuple[int, bool]:
    """A call's work, and whether that is urgent. An elementwise call may yet be fused away.

    A write or a reduction waits, so that an operand which its caller holds can be fused.
    """
    if is_elementwise(primitive):
        return 0, False
    if type(primitive) is Program:
        work = sum([weigh(x.primitive, x.operands, _bytes_of(x))[0] for x in primitive.equations])
        return work, work >= _URGENT_WORK
    if type(primitive) in (Assign, Reduce):
        return moved, False
    work = 4 * moved
    if type(primitive) is Matmul:
        work = moved + operands[0].layout.size * operands[1].layout.shape[-1] // 8
    return work, work >= _URGENT_WORK


def _bytes_of(equation: Equation) -> int:
    return sum([x.nbytes for x in equation.arrays()])


def ends_before(
    before: Place,
    after: Place,
    work: int,
    resized: bool,
    resizes: bool,
    named: Callable[[], list[int]],
) -> bool:
    """Whether a window with so much work ends before the call that leads to `after`.

    `resized` says that the window has shapes which are new at every step, `resizes` the call.
    `named` gives the sizes of the results that would have to be stored.
    """
    rank = after.rank

    def is_past(length: int) -> bool:
        return before.length >= length + (0 if rank <= before.best else LENGTH)

    if is_past(LENGTH):
        is_in_formula = sum([nbytes >= LARGE_RESULT for nbytes in named()]) >= _MANY_RESULTS
        if not is_in_formula or is_past(_FORMULA_LENGTH):
            return True
    if resized:
        # One step of such a loop can be planned for all sizes. A run of steps hardly ever recurs.
        return not rank[0] or (resizes and rank[0] == 1 and work > 0)
    if work < _ENOUGH_WORK:
        return False
    # An algorithm may compute its operand as it reads it, so the window ends after it instead.
    reads_last_result = rank[0] == 2
    takes_expression = after.opaque and before.fuses and reads_last_result
    return before.opaque or not (takes_expression or (rank[0] and after.fuses))


def extended(place: Place, primitive: Any, operands: Sequence[Any], slot: int) -> Place:
    tensors = [x for x in operands if type(x) is Tensor]
    continues = any(x.storage.slot == place.slot for x in tensors)
    rank = 0 if place.writes else 1 + continues, place.history
    best, written = place.best, place.written
    if LENGTH - _LONGEST_BODY <= place.length < LENGTH:
        best = min(best, rank)
    for number in primitive.written:
        written |= 1 << operands[number].storage.slot
    name, parts = primitive.name, [primitive]
    if type(primitive) is Program:
        parts = [each.primitive for each in primitive.equations]
        name = " ".join([part.name for part in parts[:_NAMED_PARTS]])
    statement = 0 if place.writes else place.statement
    return Place(
        place.length + 1 + len(parts) // _EQUATIONS_PER_CALL,
        (place.history << 5 ^ zlib.crc32(name.encode())) & 0xFFFFFFFF,
        hash((statement, name, *[x.ndim for x in tensors])),
        best,
        written,
        rank,
        slot,
        bool(primitive.written),
        _fuses(parts[0]),
        not _fuses(parts[-1]) and type(parts[-1]) is not Matmul,
    )


def _fuses(primitive: object) -> bool:
    return is_elementwise(primitive) or type(primitive) in (Assign, Reduce)
