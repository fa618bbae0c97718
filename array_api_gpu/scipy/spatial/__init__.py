"""The part of `scipy.spatial` that is here: `distance`."""

from ..._api.names import missing_from as _missing_from
from . import distance

__all__ = ["distance"]

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
