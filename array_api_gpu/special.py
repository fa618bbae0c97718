"""Special functions. `scipy.special` dispatches to these for arrays of this library."""

# ruff: noqa: F401, F403
from ._api.special import *
from ._api.special import __all__
