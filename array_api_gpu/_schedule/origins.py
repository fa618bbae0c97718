"""What tells that two integer arrays are equal, though one is computed anew in each step."""

from __future__ import annotations

from collections.abc import Hashable

from .._core.operation import Signature
from .._core.program import Equation, Operand
from .._core.storage import Storage
from .._core.tensor import Tensor
from .window import Node, Window

# Enough for the calls that convert, wrap and combine a few index arrays.
_RECENT_CALLS = 32


def is_integer_work(equation: Equation) -> bool:
    """Whether it is an elementwise call on integers and bools alone."""
    return type(equation.primitive) is Signature and all(
        x.dtype.kind in "iub" for x in equation.operands if type(x) is Operand
    )


def origin(window: Window, x: Tensor) -> tuple[list[Storage], Hashable]:
    """Storages from whose present contents `x` follows, and a formula that says how.

    They are the sources of the window's last calls, if those made `x`, and else its own.
    """
    view = x.dtype, x.layout, x.offset
    if x.storage.window is not window or x.storage.allocation is not None:
        return [x.storage], view
    calls, node = dict[int, Node](), window.node
    while node.parent and len(calls) < _RECENT_CALLS:
        if primitive := node.call.primitive:
            if primitive.written:  # the calls before it may have read other contents
                break
            calls.setdefault(node.slot, node)
        node = node.parent

    sources: list[Storage] = []
    steps: list[Hashable] = []
    slots, masks = [x.storage.slot], set[int]()
    for slot in slots:  # which grows
        maker = calls.get(slot)
        if maker is None or not is_integer_work(maker.equation):
            if slot in masks:  # a mask that has facts is taken to be counted
                return [x.storage], view
            sources.append(window.storages[slot])
            steps.append(None)
            continue
        reads = maker.equation.reads()
        operands = [each for each in maker.equation.operands if type(each) is Operand]
        masks |= {each.slot for each in operands if each.dtype.kind == "b"}
        slots += [each for each in dict.fromkeys(reads) if each not in slots]
        steps.append((maker.call, repr(window.values(maker)), *map(slots.index, reads)))
    return (sources, (view, *steps)) if sources and steps[0] else ([x.storage], view)
