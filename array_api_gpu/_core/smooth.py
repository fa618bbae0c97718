"""Elementwise functions whose formula gives the right value, but not the right derivative.

Each is a `Compound`, so it is differentiated by its rule in `_transforms/elementwise_rules.py`.
"""

from __future__ import annotations

import math

from . import numpy_ops, ops
from .compound import Compound
from .tensor import Tensor, apply, where


class StopGradient(Compound):
    """(x) -> a copy that counts as a constant."""

    def compute(self, *operands: Tensor) -> Tensor:
        return operands[0].clone()


class StraightThrough(Compound):
    """(value, surrogate) -> a copy of `value` that has the derivatives of `surrogate`.

    The two are equal but for rounding. The value may then take a shortcut at special points.
    """

    def compute(self, *operands: Tensor) -> Tensor:
        return operands[0].clone()


class Sinc(Compound):
    """(x) -> sin(x) / x."""

    def compute(self, *operands: Tensor) -> Tensor:
        (x,) = operands
        zero = apply(ops.EQUAL, x, 0)
        safe = where(zero, 1.0, x)
        return where(zero, 1.0, apply(ops.SIN, safe) / safe)


class LogAddExp2(Compound):
    """(x, y) -> log2(2**x + 2**y)."""

    def compute(self, *operands: Tensor) -> Tensor:
        x, y = operands
        excess = apply(ops.LOG1P, apply(numpy_ops.EXP2, -abs(x - y))) / math.log(2)
        return where(apply(ops.EQUAL, x, y), x + 1, apply(ops.MAXIMUM, x, y) + excess)


class SechSquared(Compound):
    """(x) -> 1 - tanh(x)**2, without the subtraction that loses the tails."""

    def compute(self, *operands: Tensor) -> Tensor:
        (x,) = operands
        right = where(apply(ops.REAL_PART, x) < 0, -x, x) if x.dtype.kind == "c" else abs(x)
        decay = apply(ops.EXP, right * -2)
        return decay * 4 / apply(ops.SQUARE, decay + 1)


class UndefinedSlope(Compound):
    """(x, mask) -> a copy of `x` whose derivative is NaN where `mask` holds."""

    def compute(self, *operands: Tensor) -> Tensor:
        return operands[0].clone()
