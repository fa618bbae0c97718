"""The fourier primitives."""

from typing import Protocol


class Fourier(Protocol):
    """The fourier primitives."""
