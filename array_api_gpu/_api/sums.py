"""Reductions that the exponential family of functions shares."""

from __future__ import annotations

from .._core import ops
from .._core.backend import Reduction
from .._core.layout import Shape
from .._core.tensor import Tensor, apply, where


def reduced(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    """A reduction that broadcasts against `x`."""
    if not axes or not x.size:
        return x
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    return x.backend.reduce(kind, x, axes).reshape(shape)


def log_of_sum(terms: Tensor, leading: Tensor, axes: Shape) -> tuple[Tensor, Tensor]:
    """The logarithm of a sum's magnitude, and the sum.

    The `leading` terms are added apart from the others, which would be lost beside them.
    """
    peak = reduced("sum", where(leading, terms, 0), axes)
    rest = reduced("sum", where(leading, 0, terms), axes)
    total, small = peak + rest, abs(rest) < 0.5 * abs(peak)
    excess = apply(ops.LOG1P, where(small, rest, 0) / where(small, peak, 1))
    return apply(ops.LOG, abs(where(small, peak, total))) + excess, total
