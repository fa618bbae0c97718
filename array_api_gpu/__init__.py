"""The Python Array API standard on any GPU, through wgpu."""

# ruff: noqa: F401, F403
from . import fft, linalg, nn, random, special
from ._api.array import Array
from ._api.constants import *
from ._api.conversion import *
from ._api.creation import *
from ._api.cumulative import *
from ._api.custom import *
from ._api.data_types import *
from ._api.einsum import *
from ._api.elementwise import *
from ._api.exchange import *
from ._api.execution import *
from ._api.extras import *
from ._api.indexing import *
from ._api.inspection import *
from ._api.joining import *
from ._api.linear_algebra import *
from ._api.manipulation import *
from ._api.searching import *
from ._api.sets import *
from ._api.sorting import *
from ._api.statistics import *
from ._api.utility import *
from ._core.errors import (
    DeviceLostError,
    DeviceMismatchError,
    DeviceUnavailableError,
    OutOfMemoryError,
)
from ._devices.device import Device
from ._devices.domain import Domain, adapters, is_available
from ._devices.placement import default_device
from ._devices.profile import profile

__version__ = "0.1.0"
__array_api_version__ = "2025.12"
