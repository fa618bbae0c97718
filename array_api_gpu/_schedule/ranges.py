"""Ranges of integers that the open window is yet to compute, from the calls that make them."""

from __future__ import annotations

from .._core.dtypes import DType
from .._core.intervals import UNKNOWN, Interval, is_finite, of_operation
from .._core.layout import contiguous
from .._core.operation import POSITION, Signature
from .._core.primitives import Range
from .._core.program import Parameter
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
        self._unknown: dict[tuple[int, DType], Interval] = {}
        """The intervals with an infinite end. The others are noted on their storages."""
        self.missing: list[Tensor] = []

    def of_slot(self, slot: int, dtype: DType, depth: int) -> Interval:
        # What is known of a storage that is written may not hold for an earlier read.
        if dtype.kind not in "iu" or self._written >> slot & 1 or not depth:
            return (0, 1) if dtype.kind == "b" else UNKNOWN
        storage = self._window.storages[slot]
        if storage.facts and (known := storage.facts.get(dtype)):
            return known
        if (slot, dtype) in self._unknown or (node := self._maker(slot)) is None:
            return self._unknown.get((slot, dtype), UNKNOWN)
        interval = UNKNOWN if node.is_input else self._of_call(node, dtype, depth - 1)
        if is_finite(interval):
            storage.note(dtype, interval)
            return interval
        if node.is_input:
            layout = contiguous((storage.nbytes // dtype.itemsize,))
            self.missing.append(Tensor(self._backend, storage, dtype, layout))
        return self._unknown.setdefault((slot, dtype), interval)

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
        scalars = self._window.scalars
        operands = [scalars[x.number] if type(x) is Parameter else x for x in atoms]
        return of_operation(primitive, operands, lambda x: self.of_slot(x.slot, x.dtype, depth))
