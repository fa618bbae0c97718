"""What a trace does not need to compute."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from .._core.layout import same
from .._core.operation import COPIES
from .._core.program import Equation, Operand

_COPIES = frozenset(COPIES.values())


def without_dead_code(equations: Sequence[Equation], live: set[int]) -> list[Equation]:
    kept = []
    for each in reversed(equations):
        if each.primitive.has_effect or not live.isdisjoint([*each.makes(), *each.writes()]):
            live.update(each.reads())
            kept.append(each)
    return kept[::-1]


def without_copies(
    equations: Sequence[Equation], returned: Sequence[Operand], outside: Collection[int]
) -> tuple[list[Equation], list[Operand]]:
    """Copy propagation. Transformations copy their arguments and results in case of a write, and a
    finished trace shows whether one comes."""
    last_write = {slot: n for n, each in enumerate(equations) for slot in each.writes()}
    types = {slot: x for each in equations for slot, x in enumerate(each.results, each.slot)}
    atoms = [*returned, *[x for each in equations for x in each.operands if type(x) is Operand]]
    recast = {x.slot for x in atoms if x.slot in types and x.dtype is not types[x.slot].dtype}
    results, sources, kept = {x.slot for x in returned}, dict[int, Operand](), []

    def renamed(x: Any) -> Any:
        if type(x) is not Operand or (source := sources.get(x.slot)) is None:
            return x
        return x._replace(slot=source.slot, offset=x.layout.size and x.offset + source.offset)

    def is_needless(n: int, copy: Equation, source: Operand) -> bool:
        dtype, layout = copy.results[0]
        if source.dtype is not dtype or not same(source.layout, layout) or not layout.shape:
            return False
        if copy.slot in last_write or copy.slot in recast or last_write.get(source.slot, -1) > n:
            return False
        # A result must fill a new storage that no other result shares.
        is_free = source.slot not in outside and source.slot not in results
        return copy.slot not in results or (is_free and types[source.slot] == copy.results[0])

    for n, each in enumerate(equations):
        each = each._replace(operands=tuple(map(renamed, each.operands))) if sources else each
        source = each.operands[0] if each.primitive in _COPIES else None
        if type(source) is Operand and is_needless(n, each, source):
            sources[each.slot] = source
            if each.slot in results:
                results.add(source.slot)
        else:
            kept.append(each)
    return kept, list(map(renamed, returned))
