"""The array class."""

from __future__ import annotations

import contextlib
import itertools
import numbers
import operator
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import numpy as np

from .._core import ops
from .._core.dtypes import (
    SCALAR_TYPES,
    DType,
    DTypeLike,
    as_dtype,
    real_of,
)
from .._core.layout import SCALAR, WEAK, Layout, Shape, cached, overlaps, strided
from .._core.operation import Op
from .._core.selections import Selected
from .._core.stack import active
from .._core.tensor import Tensor, apply
from .._devices.device import Device
from .._devices.placement import DeviceLike, as_device
from .._devices.shared import host_view
from .._devices.transfer import overwrite, transfer, transfer_async
from .base import namespaces
from .exchange import DLPACK_CPU
from .host_data import as_host_array
from .host_values import HostValues
from .implicit import is_uploadable, uploaded
from .methods import NumpyMethods
from .operands import as_operand, as_parameter, with_foreign
from .protocols import Protocols
from .subscript import copy_at_known, getitem, set_view, setitem, view_at_known

API_VERSIONS = ("2023.12", "2024.12", "2025.12")


def check_writable(function: str, tensor: Tensor) -> None:
    if tensor.storage.is_read_only:
        raise ValueError(
            f"{function}: this is a view of a NumPy array's implicit upload, so it is read-only; "
            "write to the NumPy array, or upload it with asarray"
        )
    if not tensor.layout.is_contiguous and overlaps(tensor.layout):
        raise ValueError(
            f"{function}: the array is a broadcast view or sliding windows, whose elements share "
            "memory, so it is read-only; write to x.copy()"
        )


def _has_indices(key: Any) -> bool:
    if type(key) is Array:
        return key._tensor.dtype.kind != "b"
    return type(key) is tuple and Array in map(type, key)


def _store(function: str, target: Tensor, result: Tensor) -> None:
    """Finish an in-place operator, whose `result` nothing else refers to."""
    storage = result.storage
    if type(storage) is Selected and storage.owner.update(target, result):
        return
    check_writable(function, target)
    if result.layout.shape != target.layout.shape:
        raise ValueError(
            f"{function}: the result has shape {result.shape} and cannot be stored in place in "
            f"shape {target.shape}; use the plain operator"
        )
    if result.dtype is not target.dtype and not np.can_cast(
        result.dtype, target.dtype, "same_kind"
    ):
        raise TypeError(
            f"{function}: the result is {result.dtype} and cannot be stored in place in "
            f"{target.dtype}; use the plain operator, or convert with astype"
        )
    target.backend.assign(target, result)


@cached
def _reversed_axes(layout: Layout) -> Layout:
    return strided(layout.shape[::-1], layout.strides[::-1])


_Method = Callable[["Array", Any], "Array"]

new = object.__new__
"""Makes an array without the call to `__init__`, which is a tenth of an operation's time."""


def _operators(op: Op) -> tuple[_Method, _Method, _Method]:
    """The plain, reflected and in-place methods of an operator."""

    def forward(self: Array, other: Any, /) -> Array:
        x = self._tensor
        if type(other) is Array:
            theirs = other._tensor
            if theirs.layout is SCALAR:
                theirs = as_parameter(theirs, x)
            elif x.layout is SCALAR:
                return Array(x.backend.bind(op, as_parameter(x, theirs), theirs))
        elif type(other) in _USUAL:
            theirs = other
        elif type(other) is x.dtype.type:  # a NumPy scalar that cannot change the result's dtype
            theirs = other.item()
        elif (theirs := as_operand(other, x)) is None:
            return with_foreign(op.name, self, other)
        result = new(Array)
        result._tensor = x.backend.bind(op, x, theirs)
        return result

    def reflected(self: Array, other: Any, /) -> Array:
        x = self._tensor
        if type(other) not in SCALAR_TYPES:
            theirs = as_operand(other, x)
            if theirs is None:
                return with_foreign(op.name, self, other, True)
            return Array(apply(op, theirs, x))
        result = new(Array)
        result._tensor = x.backend.bind(op, other, x)
        return result

    return forward, reflected, _in_place(op.name, forward)


def _through(name: str, reflected: bool = False) -> _Method:
    """An operator whose function in the namespace is more than one elementwise operation."""

    def method(self: Array, other: Any, /) -> Array:
        is_usual = type(other) in _USUAL or is_uploadable(other)
        if not is_usual and as_operand(other, self._tensor) is None:
            return with_foreign(name, self, other, reflected)
        function = getattr(namespaces.standard, name)
        return function(other, self) if reflected else function(self, other)

    return method


def _comparison(op: Op) -> _Method:
    """A comparison. Integers that may not share a dtype are left to the function, and complex
    numbers, to which the standard gives no order, go as in NumPy."""
    general, orders = _through(op.name), op not in (ops.EQUAL, ops.NOT_EQUAL)

    def method(self: Array, other: Any, /) -> Array:
        x = self._tensor
        if orders and x.dtype.kind == "c" and isinstance(other, (Array, numbers.Number)):
            return getattr(namespaces.numpy.namespace, op.name)(self, other)
        if type(other) is Array:
            if (dtype := other._tensor.dtype) is x.dtype:
                return Array(x.backend.bind(op, x, other._tensor))
            is_complex = dtype.kind == "c"
        elif type(other) is float or (type(other) is int and 0 <= other < 128):
            return Array(x.backend.bind(op, x, other))
        else:
            is_complex = isinstance(other, (complex, np.complexfloating))
        if orders and is_complex:
            return getattr(namespaces.numpy.namespace, op.name)(self, other)
        return general(self, other)

    return method


def _in_place(name: str, forward: _Method) -> _Method:
    def in_place(self: Array, other: Any, /) -> Array:
        result = forward(self, other)
        # NumPy would hold a scalar here, which is a value: other names for it must not change.
        if result is NotImplemented or self._tensor.layout in (SCALAR, WEAK):
            return result
        if type(result) is not Array:  # the host has computed it
            result = namespaces.standard.asarray(result, device=self.device)
        _store(name, self._tensor, result._tensor)
        return self

    return in_place


class Array(NumpyMethods, HostValues, Protocols):
    """An n-dimensional array on a device. Make one with `asarray` or another creation function."""

    __slots__ = ()

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(
                f"__array_namespace__: api_version must be one of {API_VERSIONS}, "
                f"got {api_version!r}"
            )
        return namespaces.standard

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._tensor.dtype

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._tensor.layout.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        reshaped = self.reshape(shape)._tensor
        if reshaped.storage is not self._tensor.storage:
            raise AttributeError(f"shape: no view of this array has shape {shape}; use reshape")
        self._tensor = reshaped

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._tensor.layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._tensor.layout.size

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self._tensor.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return self._tensor.nbytes

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next along each axis; 0 where there is no next."""
        return tuple(stride * self.itemsize for stride in self._tensor.strides)

    @property
    def device(self) -> Device:
        """Where the array lives and is computed."""
        return self._tensor.backend.device

    @property
    def allocation_id(self) -> int:
        """A number that is equal for arrays that share memory."""
        return self._tensor.storage.identity

    # Views and copies

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return Array(self._tensor.view(_reversed_axes(self._tensor.layout)))

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        if self.ndim < 2:
            raise ValueError(f"mT: needs at least 2 axes, got shape {self.shape}")
        return self.T if self.ndim == 2 else Array(self._tensor.mT)

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return self._component(0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts; for a real array, a broadcast zero."""
        if self.dtype.kind == "c":
            return self._component(1)
        return Array(self._tensor.backend.full((), 0, self.dtype).broadcast_to(self.shape))

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"imag: {self.dtype} has no imaginary part to set; convert with astype")
        self.imag[...] = value

    def _component(self, part: int) -> Array:
        x = self._tensor
        layout = strided(x.shape, tuple(2 * stride for stride in x.strides))
        parts = Tensor(x.backend, x.storage, real_of(x.dtype), layout, 2 * x.offset)
        return Array(parts.view(layout, part))

    def view(self, dtype: DTypeLike | None = None) -> Array:
        """The same bytes as `dtype`. If the item size differs, the last axis is resized."""
        x = self._tensor
        new = x.dtype if dtype is None else as_dtype("view", dtype)
        if new.itemsize != x.dtype.itemsize:
            if not x.ndim or x.strides[-1] not in ((1,) if x.size and x.shape[-1] > 1 else (0,)):
                raise ValueError(
                    f"view: from {x.dtype} to {new} needs a contiguous last axis; "
                    "use x.copy() or reshape first"
                )
            counts = (x.shape[-1], x.offset, *x.strides[:-1])
            if any(count * x.dtype.itemsize % new.itemsize for count in counts):
                raise ValueError(
                    f"view: each row of {x.shape[-1]} {x.dtype} must be whole elements of {new}, "
                    "and start at a whole one; resize the last axis, or use x.copy()"
                )
        return Array(x.reinterpret(new))

    def copy(self, order: str = "C") -> Array:
        """A copy: row-major ("C"), column-major ("F"), or ordered like this array ("K").

        "A" is "F" if this array is column-major, and else "C".
        """
        if order not in ("C", "F", "K", "A"):
            raise ValueError(f"copy: order must be 'C', 'F', 'K' or 'A', got {order!r}")
        if order == "F" or (order == "A" and self.flags.f_contiguous):
            return self.T.copy().T
        return Array(self._tensor.clone() if order == "K" else self._tensor.copy())

    def __copy__(self) -> Array:
        return Array(self._tensor.clone())

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return Array(self._tensor.clone())

    # Indexing

    def __getitem__(self, key: Any, /) -> Array:
        view = self._tensor.plain_view(key)
        if view is None or not view.layout.shape:
            if view is None and _has_indices(key):
                view = view_at_known(self._tensor, key)
                return self._gathered(key) if view is None else Array(copy_at_known(view))
            view = getitem(self._tensor, key, view)
        result = new(Array)
        result._tensor = view
        return result

    def _gathered(self, key: Any) -> Array:
        """`x[i, rows]` is `x[i][rows]`, which has one signature for all `i`."""
        is_pair = type(key) is tuple and len(key) == 2 and type(key[0]) is int
        if is_pair and self.ndim > 1 and key[1].dtype.kind != "b" and not active:
            # If it fails, the whole key gives the error, with the axis as the user counts it.
            with contextlib.suppress(IndexError):
                return self[key[0]]._at_indices(key[1:])
        return self._at_indices(key)

    def _at_indices(self, key: Any) -> Array:
        """Indexing by integer arrays. `indexing_functions` makes this a composite function."""
        return Array(getitem(self._tensor, key, None))

    def __setitem__(self, key: Any, value: Any, /) -> None:
        check_writable("__setitem__", self._tensor)
        if not set_view(self._tensor, key, value):
            if _has_indices(key) and type(value) in _USUAL and not active:
                self._put_at_indices(key, value)
            else:
                setitem(self._tensor, key, value)

    def _put_at_indices(self, key: Any, value: Any) -> None:
        """Writing at integer arrays, which becomes a composite function too."""
        setitem(self._tensor, key, value)

    def fill(self, value: Any) -> None:
        """Set every element to a scalar."""
        self[...] = value

    def __hash__(self) -> int:
        """An element or a full reduction is a value, as NumPy's scalar is. This reads it."""
        if self._tensor.layout is not SCALAR:
            raise TypeError("unhashable type: 'Array'; only an element or a reduction is a key")
        return hash(self._scalar("hash"))

    def __len__(self) -> int:
        if not self._tensor.layout.shape:
            raise TypeError("len: a 0-d array has no length; use x.size")
        return self._tensor.layout.shape[0]

    def __iter__(self) -> Iterator[Array]:
        if not self._tensor.layout.shape:
            raise TypeError("iter: a 0-d array has no axis to go along; use x.item()")
        return map(operator.getitem, itertools.repeat(self), range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(namespaces.standard.asarray(self == value).any())

    # Transfers

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """This array on `device`: itself if it is there, else a copy.

        Between the two devices of a shared domain, the result is a view of the same memory.
        """
        if stream is not None:
            raise ValueError(f"to_device: devices have no streams; pass None, not {stream!r}")
        moved = transfer(self._tensor, as_device("to_device", device))
        return self if moved is self._tensor else Array(moved)

    def to_device_async(self, device: DeviceLike, /) -> Coroutine[Any, Any, Array]:
        """`to_device` to be awaited, of the values as they are now. It blocks no event loop."""
        return transfer_async(self._tensor, as_device("to_device_async", device), Array)

    def host_read(self) -> AbstractContextManager[np.ndarray]:
        """For a `with` block, a read-only NumPy view of an array in a shared domain."""
        return host_view("host_read", self._tensor, writable=False)

    def host_write(self) -> AbstractContextManager[np.ndarray]:
        """For a `with` block, a writable NumPy view of an array in a shared domain."""
        check_writable("host_write", self._tensor)
        return host_view("host_write", self._tensor, writable=True)

    def copy_from(self, source: Any, /) -> None:
        """Overwrite the elements with host data of the same shape, in the memory they have."""
        check_writable("copy_from", self._tensor)
        if type(source) is Array and source.__dlpack_device__() != DLPACK_CPU:
            raise TypeError("copy_from: the source is on a GPU; write x[...] = source")
        typed = hasattr(source, "dtype")
        data = as_host_array("copy_from", source, None if typed else self.dtype)
        if data.shape != self.shape:
            raise ValueError(f"copy_from: needs data of shape {self.shape}, got {data.shape}")
        if not np.can_cast(data.dtype, self.dtype, "same_kind"):
            raise TypeError(f"copy_from: {data.dtype} does not fit {self.dtype}; use astype")
        overwrite(self._tensor, as_host_array("copy_from", data, self.dtype))

    def item(self, *index: Any) -> Any:
        """The only element, or the one at a flat or a full index, as a Python scalar."""
        if not index:
            return self._scalar("item", ValueError)
        if len(index) == 1 and type(index[0]) is not tuple:
            return self.reshape(-1)[index].item()
        return self[index[0] if len(index) == 1 else index].item()

    # Operators

    def __abs__(self, /) -> Array:
        return Array(self._tensor.backend.bind(ops.ABS, self._tensor))

    def __neg__(self, /) -> Array:
        return Array(self._tensor.backend.bind(ops.NEGATIVE, self._tensor))

    def __pos__(self, /) -> Array:
        return Array(self._tensor.backend.bind(ops.POSITIVE, self._tensor))

    def __invert__(self, /) -> Array:
        return Array(self._tensor.backend.bind(ops.BITWISE_INVERT, self._tensor))

    def __divmod__(self, other: Any, /) -> tuple[Array, Array]:
        other = self._beside("divmod", other)
        return self // other, self % other

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        other = self._beside("divmod", other)
        return other // self, other % self

    def _beside(self, function: str, other: Any) -> Any:
        """An operand that is used twice, with one implicit upload."""
        return Array(uploaded(function, other, self.device)) if is_uploadable(other) else other

    __add__, __radd__, __iadd__ = _operators(ops.ADD)
    __sub__, __rsub__, __isub__ = _operators(ops.SUBTRACT)
    __mul__, __rmul__, __imul__ = _operators(ops.MULTIPLY)
    __truediv__, __rtruediv__, __itruediv__ = _operators(ops.DIVIDE)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(ops.FLOOR_DIVIDE)
    __mod__, __rmod__, __imod__ = _operators(ops.REMAINDER)
    __and__, __rand__, __iand__ = _operators(ops.BITWISE_AND)
    __or__, __ror__, __ior__ = _operators(ops.BITWISE_OR)
    __xor__, __rxor__, __ixor__ = _operators(ops.BITWISE_XOR)
    __lshift__, __rlshift__, __ilshift__ = _operators(ops.BITWISE_LEFT_SHIFT)
    __rshift__, __rrshift__, __irshift__ = _operators(ops.BITWISE_RIGHT_SHIFT)
    __pow__, __rpow__ = _through("pow"), _through("pow", reflected=True)
    __ipow__ = _in_place("pow", __pow__)
    __matmul__, __rmatmul__ = _through("matmul"), _through("matmul", reflected=True)
    __imatmul__ = _in_place("matmul", __matmul__)
    __lt__, __le__ = _comparison(ops.LESS), _comparison(ops.LESS_EQUAL)
    __gt__, __ge__ = _comparison(ops.GREATER), _comparison(ops.GREATER_EQUAL)
    __eq__: _Method = _comparison(ops.EQUAL)  # type: ignore[assignment]
    __ne__: _Method = _comparison(ops.NOT_EQUAL)  # type: ignore[assignment]


_USUAL = frozenset({Array, *SCALAR_TYPES})
