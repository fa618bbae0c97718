"""Where to cut an expression that has grown too large for one kernel."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping
from operator import attrgetter

from .cell import Cell, still_pending
from .operation import Signature
from .tensor import Tensor

# A loop is cut this many operations before its newest: far enough back that all of its state has
# been used again since, and with enough choice to find the same place in its body each time.
_LEAST_LAG, _MOST_LAG = 20, 44


def choose_loop_cut(newest: Cell) -> list[Cell]:
    """The cells that carry a long chain's state a little before its end; none if it is short.

    Unlike `choose_cut` this looks at the end of the chain only, so it costs little per operation.
    """
    frontier, seen = [(-newest.serial, newest)], {newest}
    passed: list[Cell] = []
    nbytes, best = newest.nbytes, None
    while frontier and len(passed) < _MOST_LAG:
        cell = heapq.heappop(frontier)[1]
        passed.append(cell)
        nbytes -= cell.nbytes
        for arg in cell.args:
            if type(arg) is Tensor and arg.cell.signature is not None and arg.cell not in seen:
                seen.add(arg.cell)
                if arg.cell.depth:
                    heapq.heappush(frontier, (-arg.cell.serial, arg.cell))
                    nbytes += arg.cell.nbytes
        if frontier and len(passed) >= _LEAST_LAG and (best is None or nbytes <= best[0][0]):
            rank = (nbytes, [each.signature.op.name for each in passed[-6:] if each.signature])
            if best is None or rank < best[0]:
                best = (rank, [each for _, each in sorted(frontier)])
    if best is None or not frontier or any(cell.dwarfs_inputs for cell in best[1]):
        return []
    return best[1]


def pending_below(roots: Iterable[Cell]) -> list[Cell]:
    """The pending cells that `roots` need, themselves included, oldest first.

    Constants are left out: storing one gains nothing.
    """
    cells = [cell for cell in dict.fromkeys(roots) if cell.signature is not None]
    seen = set(cells)
    for cell in cells:
        for arg in cell.args:
            if type(arg) is Tensor and arg.cell.signature is not None and arg.cell not in seen:
                seen.add(arg.cell)
                if arg.cell.depth:
                    cells.append(arg.cell)
    return sorted(cells, key=attrgetter("serial"))


def pending_above(sources: list[Cell]) -> list[Cell]:
    """The pending cells that need `sources`, oldest first."""
    cells, seen = list(sources), set(sources)
    for cell in cells:
        for reader in still_pending(cell.readers):
            if reader not in seen:
                seen.add(reader)
                cells.append(reader)
    return sorted(cells[len(sources) :], key=attrgetter("serial"))


def choose_cut(
    cells: list[Cell], costs: Mapping[Signature, int], max_cost: int, max_arrays: int
) -> list[Cell]:
    """The cells to store so that a kernel's worth of the oldest `cells` is never needed again.

    Among the later places where the kernel could end, this takes the one that stores the fewest
    bytes. Ties go by the name of the operation there, so that a loop is cut at the same point of
    its body each time, and settles on a fixed set of kernels.
    """
    last_use: dict[Cell, int] = {}
    for place, cell in enumerate(cells):
        for arg in cell.args:
            if isinstance(arg, Tensor):
                last_use[arg.cell] = place

    needed: set[Cell] = set()
    loads = set()
    candidates: list[tuple[int, str, int]] = []
    cost = needed_bytes = 0
    for place, cell in enumerate(cells[:-1] or cells):
        assert cell.signature is not None
        cost += costs[cell.signature]
        needed.add(cell)
        needed_bytes += cell.nbytes
        for arg in cell.args:
            if not isinstance(arg, Tensor):
                continue
            if arg.cell.signature is None:
                loads.add((arg.cell, arg.layout, arg.offset))
            elif last_use[arg.cell] == place and arg.cell in needed:
                needed.remove(arg.cell)
                needed_bytes -= arg.cell.nbytes
        if candidates and (cost > max_cost or len(loads) + len(needed) > max_arrays):
            break
        candidates.append((needed_bytes, cell.signature.op.name, -place))

    end = -min(candidates[len(candidates) // 2 :])[2]
    return [cell for cell in cells[: end + 1] if last_use.get(cell, end + 1) > end]
