"""The array class."""

from __future__ import annotations

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from .._core import ops
from .._core.dtypes import SCALAR_TYPES, DType
from .._core.layout import Shape
from .._core.operation import Op
from .._core.tensor import Tensor, apply
from .._devices.device import CPU, Device
from .._devices.placement import DeviceLike, as_device
from .._devices.transfer import to_numpy, transfer


def _xp() -> Any:
    """The namespace. Its functions take arrays, so it cannot be imported before this module."""
    import array_api_gpu

    return array_api_gpu


def as_operand(value: Any, beside: Tensor) -> Any:
    """`value` as a tensor or a Python scalar, or None if it is neither an array nor a scalar."""
    if type(value) is Array:
        return value._tensor
    if type(value) in SCALAR_TYPES:
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        return beside.backend.full((), value.item(), _xp().result_type(value.dtype))
    return None


def _binary(op: Op, reflected: bool = False) -> Callable[[Array, Any], Array]:
    def method(self: Array, other: Any, /) -> Array:
        mine = self._tensor
        theirs = other._tensor if type(other) is Array else as_operand(other, mine)
        if theirs is None:
            return NotImplemented
        return Array(apply(op, theirs, mine) if reflected else apply(op, mine, theirs))

    return method


class Array:
    """An n-dimensional array on a device. Make one with `asarray` or another creation function."""

    __slots__ = ("__weakref__", "_tensor")
    __array_ufunc__ = None

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._tensor.dtype

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._tensor.layout.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._tensor.layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def device(self) -> Device:
        """Where the array lives and is computed."""
        return self._tensor.backend.device

    @property
    def allocation_id(self) -> int:
        """A number that is equal for arrays that share memory."""
        return self._tensor.cell.serial

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return Array(self._tensor.mT)

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """This array on `device`: itself if it is there, else a copy."""
        moved = transfer(self._tensor, as_device("to_device", device))
        return self if moved is self._tensor else Array(moved)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        return _xp()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.device is not CPU:
            raise TypeError('this array is on a GPU; call to_device("cpu") first')
        return np.array(to_numpy(self._tensor), dtype, copy=copy)

    def __getitem__(self, key: Any, /) -> Array:
        return Array(self._tensor[key])

    def __setitem__(self, key: Any, value: Any, /) -> None:
        self._tensor[key] = as_operand(value, self._tensor)

    __add__, __radd__ = _binary(ops.ADD), _binary(ops.ADD, True)
    __sub__, __rsub__ = _binary(ops.SUBTRACT), _binary(ops.SUBTRACT, True)
    __mul__, __rmul__ = _binary(ops.MULTIPLY), _binary(ops.MULTIPLY, True)
    __truediv__, __rtruediv__ = _binary(ops.DIVIDE), _binary(ops.DIVIDE, True)
    __lt__, __gt__ = _binary(ops.LESS), _binary(ops.GREATER)
