"""Ranges of integers that the open window is yet to compute, from the calls that make them."""

from __future__ import annotations

from typing import Any

from .._core.dtypes import DType
from .._core.intervals import UNKNOWN, Interval, is_finite, of_operation
from .._core.layout import contiguous
from .._core.operation import POSITION, Signature
from .._core.primitives import Range
from .._core.program import Operand
from .._core.tensor import Backend, Tensor
from .window import Node, Window

_MAX_DEPTH = 12


def infer(window: Window, x: Tensor) -> tuple[Range | None, list[Tensor]]:
    """A range that holds `x`, or else the stored arrays whose ranges were missing for one."""
    if x.storage.window is not window:
        return None, []
    history = _History(x.backend, window)
    interval = history.of_slot(x.storage.slot, x.dtype, _MAX_DEPTH)
    return (interval, []) if is_finite(interval) else (None, history.missing)


class _History:
    def __init__(self, backend: Backend, window: Window) -> None:
        self._backend, self._window = backend, window
        self._written = window.node.pattern.place.written
        self._found: dict[tuple[int, DType], Interval] = {}
        self.missing: list[Tensor] = []

    def of_slot(self, slot: int, dtype: DType, depth: int) -> Interval:
        # What is known of a storage that is written may not hold for an earlier read.
        if dtype.kind not in "iu" or self._written >> slot & 1 or not depth:
            return (0, 1) if dtype.kind == "b" else UNKNOWN
        if (slot, dtype) not in self._found:
            storage, node = self._window.storages[slot], self._maker(slot)
            layout = contiguous((storage.nbytes // dtype.itemsize,))
            whole = Tensor(self._backend, storage, dtype, layout)
            interval: Interval = whole.bounds or UNKNOWN
            if interval is UNKNOWN and node is not None:
                if node.is_input:
                    self.missing.append(whole)
                elif is_finite(interval := self._of_call(node, dtype, depth - 1)):
                    whole.bounded(interval)
            self._found[slot, dtype] = interval
        return self._found[slot, dtype]

    def _maker(self, slot: int) -> Node | None:
        """The entry whose first storage this is. It is usually a recent one."""
        node = self._window.node
        while node.parent and (node.slot > slot or not (node.call.results or node.is_input)):
            node = node.parent
        return node if node.parent and node.slot == slot else None

    def _of_call(self, node: Node, dtype: DType, depth: int) -> Interval:
        primitive, atoms, _, results = node.equation
        if results[0].dtype is not dtype or type(primitive) is not Signature:
            return UNKNOWN
        if primitive is POSITION:
            return 0, results[0].layout.size - 1
        values = self._window.values(node)
        operands: list[Any] = [x if type(x) is Operand else v for x, v in zip(atoms, values)]
        return of_operation(primitive, operands, lambda x: self.of_slot(x.slot, x.dtype, depth))
