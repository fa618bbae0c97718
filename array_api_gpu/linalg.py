"""The standard's linear algebra extension."""

# ruff: noqa: F403
from ._api.linalg.factorisations import *
from ._api.linalg.products import *
from ._api.linalg.spectral import *
from ._core.errors import LinAlgError as LinAlgError
