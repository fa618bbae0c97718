"""The ordering primitives."""

from typing import Protocol


class Ordering(Protocol):
    """The ordering primitives."""
