"""NumPy's names and signatures, over the same `Array`: `import array_api_gpu.numpy as np`."""

# ruff: noqa: F403
import typing as _typing

from .. import __version__ as __version__
from . import emath as emath, fft as fft, lib as lib, linalg as linalg
from ._absent import ABSENT as _ABSENT
from ._calculus import *
from ._constants import *
from ._creation import *
from ._elementwise import *
from ._files import *
from ._functional import *
from ._grids import *
from ._histograms import *
from ._indexing import *
from ._joining import *
from ._moments import *
from ._nan import *
from ._padding import *
from ._polynomials import *
from ._products import *
from ._quantiles import *
from ._ranges import *
from ._reductions import *
from ._shapes import *
from ._sorting import *
from ._statistics import *
from ._types import *
from ._ufuncs import *
from ._windows import *

_ON_FIRST_USE = ("random", "testing")
_REMEDY = (
    "Use NumPy's own on asnumpy(x), or start the script with `python -m array_api_gpu run`, which "
    "does that for you"
)


def __getattr__(name: str) -> _typing.Any:
    # `from . import random` would first ask this function for the name, without end.
    if name == "random":
        import array_api_gpu.numpy.random as random

        return random
    if name == "testing":
        import array_api_gpu.numpy.testing as testing

        return testing
    if name == "__all__":
        return [name for name in __dir__() if not name.startswith("_")]
    reason = f": {_ABSENT[name]}. {_REMEDY}" if name in _ABSENT else ""
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{reason}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_FIRST_USE})
