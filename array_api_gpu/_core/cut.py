"""Where to cut an expression that has grown too large for one kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from operator import attrgetter

from .cell import Cell
from .operation import Signature
from .tensor import Tensor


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
