"""Interpolation on grids and by splines, under SciPy's names.

Results have the widest floating dtype among the grid, the values and the points.
"""

from ..._api.names import missing_from as _missing_from
from ._cubic import CubicHermiteSpline, CubicSpline, PchipInterpolator
from ._grids import RegularGridInterpolator, interpn
from ._piecewise import PPoly

__all__ = [
    "CubicHermiteSpline",
    "CubicSpline",
    "PPoly",
    "PchipInterpolator",
    "RegularGridInterpolator",
    "interpn",
]

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
