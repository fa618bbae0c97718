"""The primitive that accumulates at indices which may repeat."""

from __future__ import annotations

from typing import Literal, TypeAlias

from .primitives import Primitive

Accumulation: TypeAlias = Literal["sum", "prod", "min", "max"]


class ScatterAdd(Primitive):
    """(target, values, *indices): combine each of `values` into the element that it names.

    The operands are those of `Scatter`. The order of a sum depends on the indices alone. float16 is
    accumulated in float32, bools add with "or", and "min" and "max" keep NaN.
    """

    kind: Accumulation = "sum"
    written = (0,)
