"""The factorisations primitives."""

from typing import Protocol


class Factorisations(Protocol):
    """The factorisations primitives."""
