"""The primitives that are recurrences along an axis: filters, and tridiagonal systems."""

from __future__ import annotations

from .dtypes import UINT32
from .primitives import Primitive, Type, Typed, row_major

MOST_STATES = 32
"""How many real numbers the states of all the sections of one `Recurrence` may hold."""


class Recurrence(Primitive):
    """(x, taps, state) -> (y, the final state), for a cascade of filters along the last axis.

    Each section is in the transposed direct form II. `state` has the shape (..., sections, order),
    with the leading axes of x. A row of `taps` is b[0], ..., b[order], a[1], ..., a[order], and
    its leading axes are those of x or of length 1. All have one floating dtype, and none is empty.
    """

    def abstract_eval(self, x: Typed, taps: Typed, state: Typed) -> tuple[Type, Type]:
        return row_major(x.dtype, x.shape), row_major(x.dtype, state.shape)


MOST_ROWS = 4096
"""The size of the largest `SolveTridiagonal`, whose steps follow one another."""


class SolveTridiagonal(Primitive):
    """(bands, b) -> (x, a flag for each singular matrix), by elimination with partial pivoting.

    `bands[..., 1 + i - j, j]` is the element [i, j] of a matrix, and b has a column for each
    right-hand side. They are non-empty stacks of one shape and floating dtype.
    """

    def abstract_eval(self, bands: Typed, b: Typed) -> tuple[Type, Type]:
        return row_major(b.dtype, b.shape), row_major(UINT32, b.shape[:-2])
