"""The primitive for systems that need no factorisation."""

from __future__ import annotations

from .primitives import Primitive, Type, Typed, column_major


class SolveUpper(Primitive):
    """(a, b) -> x with triu(a) @ x = b, for non-empty stacks of one shape and floating dtype.

    A zero on the diagonal gives infinity or NaN.
    """

    def abstract_eval(self, a: Typed, b: Typed) -> Type:
        return column_major(b.dtype, b.shape)
