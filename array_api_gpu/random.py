"""Random arrays, drawn on the device by a counter-based generator."""

from ._api.random import Generator, default_rng

__all__ = ["Generator", "default_rng"]
