"""Activations for neural networks. They are stable at any magnitude, and fuse like `exp` does."""

# ruff: noqa: F401, F403
from ._api.nn import *
from ._api.nn import __all__
