"""Cut a long chain of elementwise work, as a loop leaves it, into pieces that are alike.

Cut wherever a kernel happened to be full, each piece would start at another place of the loop's
body and be compiled on its own. Pieces of whole turns share one kernel.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .graph import Step, Value, View

_LONGEST_BODY = 128

Load = Callable[[Sequence[Value]], float]
"""The share of something that the code of these values would fill."""


def piece_ends(steps: Sequence[Step], kernel_load: Load, piece_load: Load) -> dict[Value, int]:
    """For values of a chain, the position of the first kernel that is too late to compute them."""
    ends: dict[Value, int] = {}
    for is_elementwise, group in itertools.groupby(steps, lambda step: type(step) is Value):
        stretch: list[Any] = list(group)
        if not is_elementwise or kernel_load(stretch) <= 1:
            continue
        for chain, period in _repetitions(stretch):
            if kernel_load(chain) > 1:
                length = period * max(int(1 / piece_load(chain[:period])), 1)
                for cut in range(_last_cut(chain, period), 0, -length):
                    # What follows the chain may take in its last piece.
                    if cut < len(chain):
                        piece = chain[max(cut - length, 0) : cut]
                        ends |= dict.fromkeys(piece, chain[cut].position)
    return ends


def _repetitions(values: list[Value]) -> Iterator[tuple[list[Value], int]]:
    """The runs in which operations repeat at least twice, each with its period, from the last."""
    signatures, end = [value.signature for value in values], len(values)
    while end > 1:
        start, best = end - 1, 0
        for period in range(1, min(end // 2, _LONGEST_BODY) + 1):
            first = end - period
            while first and signatures[first - 1] is signatures[first - 1 + period]:
                first -= 1
            if first < start and end - first >= 2 * period:
                start, best = first, period
        if best:
            yield values[start:end], best
        end = start


def _last_cut(chain: list[Value], period: int) -> int:
    """The last place at which the fewest values pass from one turn to the next."""
    made = {value: place for place, value in enumerate(chain)}

    def crossing(cut: int) -> int:
        turn = chain[cut : cut + period]
        sources = {x.value for value in turn for x in value.operands if type(x) is View}
        return sum(made.get(source, cut) < cut for source in sources)

    last = len(chain) - period
    return min(range(last, last - period, -1), key=crossing) + period
