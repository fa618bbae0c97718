"""A generator of random arrays, with the methods of NumPy's."""

from .generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]
