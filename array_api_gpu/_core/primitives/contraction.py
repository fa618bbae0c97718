"""The contraction primitives."""

from typing import Protocol


class Contraction(Protocol):
    """The contraction primitives."""
