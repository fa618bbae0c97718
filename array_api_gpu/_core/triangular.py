"""The primitive for systems that need no factorisation."""

from __future__ import annotations

from .primitives import Primitive


class SolveUpper(Primitive):
    """(a, b) -> x with triu(a) @ x = b, for non-empty stacks of one shape and floating dtype.

    A zero on the diagonal gives infinity or NaN.
    """
