"""`array_api_gpu.special`, where SciPy's users look for it."""

from ..special import *  # noqa: F403
from ..special import __all__ as __all__
