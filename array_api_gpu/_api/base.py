"""What the parts of `Array` need of it, though they are imported first."""

from __future__ import annotations

import sys
from typing import Any

from .._core.tensor import Tensor


class ArrayBase:
    __slots__ = ("__weakref__", "_tensor")
    _tensor: Tensor


def namespace() -> Any:
    """The public namespace, whose functions most methods stand for."""
    return sys.modules["array_api_gpu"]
