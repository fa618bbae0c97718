"""Ranges of integers that the open window is yet to compute, from the calls that make them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.dtypes import DType
from .._core.intervals import UNKNOWN, Interval, is_finite, of_floats, of_operation, truncated
from .._core.layout import contiguous
from .._core.operation import COPY, POSITION, Signature
from .._core.primitives import Range
from .._core.program import Atom, Operand, Parameter, Program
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
        operands = _with_values(atoms, self._window.scalars)
        if primitive.op is COPY and type(x := operands[0]) is Operand and x.dtype.kind == "f":
            return truncated(self._of_floats(x, depth), dtype)
        return of_operation(primitive, operands, lambda x: self.of_slot(x.slot, x.dtype, depth))

    def _of_floats(self, x: Operand, depth: int) -> Interval:
        """The interval of those that are not NaN. `clip` may have been recorded as a program."""
        node = None if self._written >> x.slot & 1 or not depth else self._maker(x.slot)
        if node is None or node.is_input or node.call.tree != 0 or node.call.dtype is not x.dtype:
            return UNKNOWN
        primitive, atoms, _, _ = node.equation
        operands = _with_values(atoms, self._window.scalars)
        if type(primitive) is not Program:
            return of_floats(primitive, operands, lambda x: self._of_floats(x, depth - 1))
        scalars = operands[len(primitive.inputs) :]
        if not primitive.is_elementwise or Operand in map(type, scalars):
            return UNKNOWN
        found: dict[tuple[int, DType], Interval] = {}
        for each in primitive.equations:
            values = _with_values(each.operands, scalars)
            found[each.slot, each.results[0].dtype] = of_floats(
                each.primitive, values, lambda x: found.get((x.slot, x.dtype), UNKNOWN)
            )
        return found.get((primitive.outputs[0], x.dtype), UNKNOWN)


def _with_values(atoms: Sequence[Atom], scalars: Sequence[Any]) -> list[Any]:
    return [scalars[x.number] if type(x) is Parameter else x for x in atoms]
