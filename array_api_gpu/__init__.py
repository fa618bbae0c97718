"""The Python Array API standard on any GPU, through wgpu."""

# ruff: noqa: F403
import sys as _sys

from . import (
    fft as fft,
    linalg as linalg,
    nn as nn,
    random as random,
    special as special,
    tree as tree,
)
from ._api import base as _base, guests as _guests, names as _names, old_pickles as _old_pickles
from ._api.array_object import Array as Array
from ._api.compilation import *
from ._api.constants import *
from ._api.control_flow import *
from ._api.creation_functions import *
from ._api.custom import *
from ._api.data_type_functions import *
from ._api.einsum import *
from ._api.elementwise_functions import *
from ._api.execution import *
from ._api.extras import *
from ._api.gradients import *
from ._api.implicit import *
from ._api.indexing_functions import *
from ._api.info import *
from ._api.linear_algebra_functions import *
from ._api.manipulation_functions import *
from ._api.precision import default_dtype as default_dtype
from ._api.searching_functions import *
from ._api.set_functions import *
from ._api.sorting_functions import *
from ._api.statistical_functions import *
from ._api.utility_functions import *
from ._api.vectorisation import *
from ._core.errors import (
    DeviceLostError as DeviceLostError,
    DeviceMismatchError as DeviceMismatchError,
    DeviceUnavailableError as DeviceUnavailableError,
    OutOfMemoryError as OutOfMemoryError,
)
from ._core.version import __version__ as __version__
from ._devices.device import Device as Device
from ._devices.domain import (
    Domain as Domain,
    Stats as Stats,
    adapters as adapters,
    is_available as is_available,
)
from ._devices.placement import default_device as default_device, device_named as device_named
from ._devices.profile import Profile as Profile, profile as profile

__array_api_version__ = "2025.12"


def _load_numpy() -> _base.NumpyLayer:
    from .numpy._dispatch import LAYER

    return LAYER


def load_ipython_extension(shell: object) -> None:
    """`%load_ext array_api_gpu`: from here on, the notebook's `numpy` and `scipy` are ours."""
    from ._cli.runner.command import load_extension

    load_extension(shell)


_base.namespaces.register(_sys.modules[__name__], _load_numpy)
_names.publish(_sys.modules[__name__])
_old_pickles.install(_sys.modules[__name__])
_guests.install()
# Set this way, type checkers still report a misspelt name.
globals()["__getattr__"] = _names.missing
