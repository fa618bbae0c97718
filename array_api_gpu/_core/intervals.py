"""Interval arithmetic, which bounds integers without reading them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import ops
from .activations import CLIP_ABOVE, CLIP_BELOW
from .dtypes import BOOL, DType
from .layout import cached
from .operation import COPY, WHERE, Op, Signature
from .primitives import Argsort, Primitive, Range, Search, Select, Sort
from .tensor import Tensor

Interval: TypeAlias = tuple[Any, Any]
"""An end of which nothing is known is infinite."""
UNKNOWN = -math.inf, math.inf


def _at_corners(function: Callable[[int, int], int]) -> Callable[..., Interval]:
    def rule(a: Interval, b: Interval) -> Interval:
        if not (is_finite(a) and is_finite(b)):
            return UNKNOWN
        corners = [function(x, y) for x in a for y in b]
        return min(corners), max(corners)

    return rule


def _greater(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), max(a[1], b[1])


def _lesser(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), min(a[1], b[1])


_quotient = _at_corners(operator.floordiv)
_RULES: dict[Op, Callable[..., Interval]] = {
    COPY: lambda a: a,
    WHERE: lambda a, b: (min(a[0], b[0]), max(a[1], b[1])),
    ops.ADD: _at_corners(operator.add),
    ops.SUBTRACT: _at_corners(operator.sub),
    ops.MULTIPLY: _at_corners(operator.mul),
    ops.FLOOR_DIVIDE: lambda a, b: _quotient(a, b) if b[0] > 0 else UNKNOWN,
    ops.REMAINDER: lambda a, b: (0, b[1] - 1) if b[0] > 0 else UNKNOWN,
    ops.MAXIMUM: _greater,
    ops.MINIMUM: _lesser,
    CLIP_BELOW: _greater,
    CLIP_ABOVE: _lesser,
}


def _at_ends(function: Callable[[float], int]) -> Callable[[Interval], Interval]:
    def rule(a: Interval) -> Interval:
        low, high = (end if math.isinf(end) else function(end) for end in a)
        return low, high

    return rule


_FLOAT_RULES = {op: _RULES[op] for op in (COPY, ops.MAXIMUM, ops.MINIMUM, CLIP_BELOW, CLIP_ABOVE)}
_FLOAT_RULES[ops.FLOOR], _FLOAT_RULES[ops.CEIL] = _at_ends(math.floor), _at_ends(math.ceil)
_FLOAT_RULES[ops.ROUND], _FLOAT_RULES[ops.TRUNC] = _at_ends(round), _at_ends(math.trunc)


def of_operation(
    signature: Signature, operands: Sequence[Any], of: Callable[[Any], Interval]
) -> Interval:
    """The interval of an elementwise result. `of` gives that of an operand that is an array."""
    op, dtype = signature.op, signature.output
    if op not in _RULES:
        return UNKNOWN
    intervals = []
    for x, wanted in [*zip(operands, signature.inputs)][op is WHERE :]:
        if not hasattr(x, "layout"):
            intervals.append((int(x), int(x)) if wanted is dtype else UNKNOWN)
        elif x.dtype is dtype:
            intervals.append(of(x))
        else:
            intervals.append(_cast((0, 1) if x.dtype is BOOL else of(x), x.dtype, dtype))
    return _applied(op, dtype, *intervals)


@cached
def _applied(op: Op, dtype: DType, *intervals: Interval) -> Interval:
    interval = _RULES[op](*intervals)
    return interval if not is_finite(interval) or _fits(interval, dtype) else UNKNOWN


def of_floats(
    primitive: object, operands: Sequence[Any], of: Callable[[Any], Interval]
) -> Interval:
    """`of_operation` for floats that are clipped or rounded. Any of them may also be NaN."""
    if not isinstance(primitive, Signature) or primitive.op not in _FLOAT_RULES:
        return UNKNOWN
    dtype, intervals = primitive.output, []
    for x, wanted in zip(operands, primitive.inputs):
        if wanted is not dtype or dtype.kind != "f":
            return UNKNOWN
        if hasattr(x, "layout"):
            intervals.append(of(x) if x.dtype is dtype else UNKNOWN)
        elif abs(x) <= float(np.finfo(dtype).max):
            intervals.append((float(dtype.type(x)),) * 2)
        else:
            intervals.append(UNKNOWN)
    return _FLOAT_RULES[primitive.op](*intervals)


def truncated(interval: Interval, dtype: DType) -> Interval:
    """The interval of floats once they are cast to integers, which turns NaN into 0."""
    if not is_finite(interval):
        return UNKNOWN
    whole = min(int(interval[0]), 0), max(int(interval[1]), 0)
    return whole if _fits(whole, dtype) else UNKNOWN


def of_primitive(
    primitive: Primitive | Signature,
    operands: Sequence[Any],
    known: Callable[[Tensor], Range | None],
) -> Range | None:
    """A range that holds an integer result, from those that are `known` of the operands."""
    if isinstance(primitive, Signature):
        interval = of_operation(primitive, operands, lambda x: known(x) or UNKNOWN)
        return interval if is_finite(interval) else None
    if isinstance(primitive, (Select, Sort)):
        return known(operands[0])
    if isinstance(primitive, Argsort):
        return 0, operands[0].shape[-1] - 1
    return (0, operands[0].size) if isinstance(primitive, Search) else None


@cached
def _cast(interval: Interval, source: DType, target: DType) -> Interval:
    keeps_values = np.can_cast(source, target) or _fits(interval, target)
    return interval if keeps_values else UNKNOWN


def _fits(interval: Interval, dtype: DType) -> bool:
    limits = np.iinfo(dtype)
    return limits.min <= interval[0] and interval[1] <= limits.max


def is_finite(interval: Interval) -> bool:
    return interval[0] != -math.inf and interval[1] != math.inf
