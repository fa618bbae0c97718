"""The Python Array API standard on any GPU, through wgpu."""

# ruff: noqa: F403
from . import fft as fft, linalg as linalg, nn as nn, random as random, special as special
from ._api.array import Array as Array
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
    DeviceLostError as DeviceLostError,
    DeviceMismatchError as DeviceMismatchError,
    DeviceUnavailableError as DeviceUnavailableError,
    OutOfMemoryError as OutOfMemoryError,
)
from ._devices.device import Device as Device
from ._devices.domain import Domain as Domain, adapters as adapters, is_available as is_available
from ._devices.placement import default_device as default_device
from ._devices.profile import profile as profile

__version__ = "0.1.0"
__array_api_version__ = "2025.12"
