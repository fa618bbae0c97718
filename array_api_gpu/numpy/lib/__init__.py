"""The parts of `numpy.lib` that work on arrays."""

from . import stride_tricks as stride_tricks
