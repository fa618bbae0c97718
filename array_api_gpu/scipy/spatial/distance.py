"""Distances between points, under SciPy's names. Float32 points give float32 distances."""

from ..._api.names import missing_from as _missing_from
from ._pairs import cdist, pdist, squareform

__all__ = ["cdist", "pdist", "squareform"]

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
