"""`array_api_gpu.special`, where SciPy's users look for it."""

from .._api.names import missing_from as _missing_from
from ..special import *  # noqa: F403
from ..special import __all__ as __all__

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
