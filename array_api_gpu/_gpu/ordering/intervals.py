"""Ranges of integers that the open window is yet to compute, by interval arithmetic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..._core import ops
from ..._core.activations import CLIP_ABOVE, CLIP_BELOW
from ..._core.dtypes import BOOL, DType
from ..._core.layout import Layout, contiguous
from ..._core.operation import COPY, POSITION, WHERE, Op, Signature
from ..._core.tensor import Range, Tensor
from ..._schedule.recorder import Recorder
from ..._schedule.window import Input, Instruction, Node, Operand

_Interval: TypeAlias = tuple[Any, Any]
"""An end of which nothing is known is infinite."""
_UNKNOWN = -math.inf, math.inf
_MAX_DEPTH = 12


def _at_corners(function: Callable[[int, int], int]) -> Callable[..., _Interval]:
    def rule(a: _Interval, b: _Interval) -> _Interval:
        if not (_is_finite(a) and _is_finite(b)):
            return _UNKNOWN
        corners = [function(x, y) for x in a for y in b]
        return min(corners), max(corners)

    return rule


def _greater(a: _Interval, b: _Interval) -> _Interval:
    return max(a[0], b[0]), max(a[1], b[1])


def _lesser(a: _Interval, b: _Interval) -> _Interval:
    return min(a[0], b[0]), min(a[1], b[1])


_quotient = _at_corners(operator.floordiv)
_RULES: dict[Op, Callable[..., _Interval]] = {
    COPY: lambda a: a,
    WHERE: lambda a, b: (min(a[0], b[0]), max(a[1], b[1])),
    ops.ADD: _at_corners(operator.add),
    ops.SUBTRACT: _at_corners(operator.sub),
    ops.MULTIPLY: _at_corners(operator.mul),
    ops.FLOOR_DIVIDE: lambda a, b: _quotient(a, b) if b[0] > 0 else _UNKNOWN,
    ops.REMAINDER: lambda a, b: (0, b[1] - 1) if b[0] > 0 else _UNKNOWN,
    ops.MAXIMUM: _greater,
    ops.MINIMUM: _lesser,
    CLIP_BELOW: _greater,
    CLIP_ABOVE: _lesser,
}


def infer(x: Tensor) -> tuple[Range | None, list[Tensor]]:
    """A range that holds `x`, or else the stored arrays whose ranges were missing for one."""
    gpu = x.backend
    if not isinstance(gpu, Recorder) or x.storage.window is not gpu.window:
        return None, []
    history = _History(gpu)
    interval = history.of_slot(x.storage.slot, x.dtype, _MAX_DEPTH)
    return (interval, []) if _is_finite(interval) else (None, history.missing)


class _History:
    def __init__(self, gpu: Recorder) -> None:
        self._gpu, self._window = gpu, gpu.window
        self._makers: dict[int, Node] = {}
        self._written: set[int] = set()
        self._found: dict[tuple[int, DType], _Interval] = {}
        self.missing: list[Tensor] = []
        for node in self._window.node.path():
            entry: Any = node.entry
            if type(entry) is Input or entry.results:
                self._makers[node.slot] = node
            if type(entry) is Instruction:
                self._written.update(entry.operands[at].slot for at in entry.primitive.written)  # type: ignore[union-attr]

    def of_slot(self, slot: int, dtype: DType, depth: int) -> _Interval:
        if dtype is BOOL:
            return 0, 1
        # What is known of a storage that is written may not hold for an earlier read.
        if dtype.kind not in "iu" or slot in self._written or not depth:
            return _UNKNOWN
        if (slot, dtype) not in self._found:
            storage, node = self._window.storages[slot], self._makers.get(slot)
            whole = Tensor(
                self._gpu, storage, dtype, contiguous((storage.nbytes // dtype.itemsize,))
            )
            interval: _Interval = whole.bounds or _UNKNOWN
            if interval is _UNKNOWN and node is not None:
                if type(node.entry) is Input:
                    self.missing.append(whole)
                elif _is_finite(interval := self._of_call(node, dtype, depth - 1)):
                    whole.bounded(interval)
            self._found[slot, dtype] = interval
        return self._found[slot, dtype]

    def _of_call(self, node: Node, dtype: DType, depth: int) -> _Interval:
        primitive, operands, results = node.entry  # type: ignore[misc]
        op = primitive.op if type(primitive) is Signature else primitive
        if results[0].dtype is not dtype:
            return _UNKNOWN
        if primitive is POSITION and operands[0].is_contiguous:  # type: ignore[union-attr]
            return 0, results[0].layout.size - 1
        if type(op) is not Op or op not in _RULES:
            return _UNKNOWN
        intervals = []
        for operand, value in [*zip(operands, self._window.values(node))][op is WHERE :]:
            if type(operand) is Operand:
                interval = self.of_slot(operand.slot, operand.dtype, depth)
                intervals.append(_cast(interval, operand.dtype, dtype))
            elif type(operand) is not Layout:
                intervals.append((int(value), int(value)) if operand is dtype else _UNKNOWN)
        interval = _RULES[op](*intervals)
        return interval if not _is_finite(interval) or _fits(interval, dtype) else _UNKNOWN


def _cast(interval: _Interval, source: DType, target: DType) -> _Interval:
    keeps_values = source is target or np.can_cast(source, target) or _fits(interval, target)
    return interval if keeps_values else _UNKNOWN


def _fits(interval: _Interval, dtype: DType) -> bool:
    limits = np.iinfo(dtype)
    return limits.min <= interval[0] and interval[1] <= limits.max


def _is_finite(interval: _Interval) -> bool:
    return interval[0] != -math.inf and interval[1] != math.inf
