"""The spectra primitives."""

from typing import Protocol


class Spectra(Protocol):
    """The spectra primitives."""
