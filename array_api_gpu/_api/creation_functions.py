"""Creation functions. Those without data give deferred expressions, which fuse with their users."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .._core import ops
from .._core.dtypes import (
    INT32,
    INT64,
    SCALAR_TYPES,
    DType,
    DTypeLike,
    Scalar,
    as_dtype,
    default_real,
    precision_of,
)
from .._core.layout import WEAK, Shape
from .._core.stack import current
from .._core.tensor import Backend, Tensor, apply, device_mismatch, where
from .._devices.device import CPU
from .._devices.placement import DeviceLike, as_device
from .._devices.transfer import from_numpy
from .arguments import as_int, as_shape, tensor_of, tensors_of
from .array_object import Array
from .composite import composite, composite_of_numbers
from .conversion import convert, filled, needs_copy
from .exchange import DLPACK_CPU
from .host_data import as_host_array, types_within
from .manipulation_functions import stack
from .precision import real_for
from .ranges import arange, linspace

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]

# The range of this many integers is found on the host in far less time than a wait takes.
_FEW_INDICES = 1 << 14


def _blank(
    function: str, shape: Any, dtype: DTypeLike | None, device: DeviceLike | None
) -> tuple[Backend, Shape, DType]:
    element = default_real() if dtype is None else as_dtype(function, dtype)
    return as_device(function, device)._backend, as_shape(function, shape), element


def _like(
    function: str, x: Array, dtype: DTypeLike | None, device: DeviceLike | None
) -> tuple[Backend, Shape, DType]:
    tensor = tensor_of(function, x)
    backend = tensor.backend if device is None else as_device(function, device)._backend
    return backend, tensor.shape, tensor.dtype if dtype is None else as_dtype(function, dtype)


def _uninitialised(backend: Backend, shape: Shape, dtype: DType) -> Array:
    """Outside a trace its memory is taken at once, so that a shortage shows at the call."""
    return Array(backend.empty(shape, dtype) if current() else backend.allocate(shape, dtype))


def empty(
    shape: int | Shape, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An array whose elements are whatever its memory held."""
    backend, sizes, element = _blank("empty", shape, dtype, device)
    return _uninitialised(backend, sizes, element)


def empty_like(
    x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An `empty` array with the shape of `x`, and by default its dtype and device."""
    backend, sizes, element = _like("empty_like", x, dtype, device)
    return _uninitialised(backend, sizes, element)


@composite
def zeros(
    shape: int | Shape, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An array of zeros.

    >>> import array_api_gpu as xp
    >>> xp.zeros((2, 2), dtype=xp.int32).tolist()
    [[0, 0], [0, 0]]
    """
    backend, sizes, element = _blank("zeros", shape, dtype, device)
    return Array(backend.full(sizes, 0, element))


@composite
def zeros_like(
    x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Zeros with the shape of `x`, and by default its dtype and device.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.zeros_like(x).tolist()
    [0, 0, 0]
    """
    backend, sizes, element = _like("zeros_like", x, dtype, device)
    return Array(backend.full(sizes, 0, element))


@composite
def ones(
    shape: int | Shape, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An array of ones.

    >>> import array_api_gpu as xp
    >>> xp.ones(3).tolist()
    [1.0, 1.0, 1.0]
    """
    backend, sizes, element = _blank("ones", shape, dtype, device)
    return Array(backend.full(sizes, 1, element))


@composite
def ones_like(
    x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """Ones with the shape of `x`, and by default its dtype and device."""
    backend, sizes, element = _like("ones_like", x, dtype, device)
    return Array(backend.full(sizes, 1, element))


@composite_of_numbers
def full(
    shape: int | Shape,
    fill_value: Scalar | Array,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array of one value: a scalar, or an array that broadcasts to `shape`.

    >>> import array_api_gpu as xp
    >>> xp.full((2,), 7).tolist()
    [7, 7]
    """
    return _full("full", as_shape("full", shape), fill_value, dtype, device)


@composite_of_numbers
def full_like(
    x: Array,
    /,
    fill_value: Scalar | Array,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """One value with the shape of `x`, and by default its dtype and device."""
    backend, sizes, element = _like("full_like", x, dtype, device)
    if device is None and type(fill_value) is Array and fill_value.device is not x.device:
        raise device_mismatch("full_like", x._tensor, fill_value._tensor)
    return _full("full_like", sizes, fill_value, element, backend.device)


def _full(
    function: str, shape: Shape, value: Any, dtype: DTypeLike | None, device: DeviceLike | None
) -> Array:
    if type(value) is not Array:
        element = None if dtype is None else as_dtype(function, dtype)
        return Array(filled(function, shape, value, element, as_device(function, device)))
    if value.ndim > len(shape) or any(
        n not in (1, m) for n, m in zip(value.shape[::-1], shape[::-1])
    ):
        raise ValueError(f"{function}: a value of shape {value.shape} cannot fill shape {shape}")
    return Array(convert(function, value, dtype, device, None)._tensor.broadcast_to(shape).copy())


def _diagonal_numbers(backend: Backend, rows: int, columns: int) -> Tensor:
    """Column minus row, for each element of a matrix."""
    dtype = INT32 if max(rows, columns) < 1 << 31 else INT64
    return backend.arange(columns).astype(dtype) - backend.arange(rows).astype(dtype)[:, None]


def _as_diagonal(function: str, k: Any, rows: int, columns: int) -> int:
    return min(max(as_int(function, "k", k), -rows), columns)


@composite
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix with ones on diagonal `k` (above the main one if positive) and zeros elsewhere.

    >>> import array_api_gpu as xp
    >>> xp.eye(2, k=1).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    backend, (rows, columns), element = _blank("eye", shape, dtype, device)
    k = _as_diagonal("eye", k, rows, columns)
    if not rows * columns:
        return Array(backend.empty((rows, columns), element))
    backend.refuse_impossible(rows * columns * element.itemsize)
    return Array(apply(ops.EQUAL, _diagonal_numbers(backend, rows, columns), k).astype(element))


@composite
def tril(x: Array, /, *, k: int = 0) -> Array:
    """The matrices in `x` with zeros above diagonal `k`."""
    return _triangle("tril", x, k)


@composite
def triu(x: Array, /, *, k: int = 0) -> Array:
    """The matrices in `x` with zeros below diagonal `k`."""
    return _triangle("triu", x, k)


def _triangle(function: str, x: Array, k: int) -> Array:
    tensor = tensor_of(function, x)
    if tensor.ndim < 2:
        raise ValueError(f"{function}: needs at least 2 axes, got shape {tensor.shape}")
    rows, columns = tensor.shape[-2:]
    k = _as_diagonal(function, k, rows, columns)
    if not tensor.size:
        return Array(tensor.copy())
    numbers = _diagonal_numbers(tensor.backend, rows, columns)
    return Array(where(numbers <= k if function == "tril" else numbers >= k, tensor, False))


@composite
def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """One array of coordinates for each vector. With "xy", the first two axes are swapped.

    >>> import array_api_gpu as xp
    >>> x, y = xp.meshgrid(xp.arange(3), xp.arange(2))
    >>> (x + 10 * y).tolist()
    [[0, 1, 2], [10, 11, 12]]
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', got {indexing!r}")
    vectors = tensors_of("meshgrid", *arrays)
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = as_shape("meshgrid", [vectors[axis].size for axis in axes])
    grids = []
    for axis, vector in zip(axes, vectors):
        along = tuple(n if i == axis else 1 for i, n in enumerate(shape))
        grids.append(Array(vector.reshape(along).broadcast_to(shape).copy()))
    return tuple(grids)


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """Convert an array, a scalar, nested sequences or anything that NumPy reads to an array.

    An array stays on its device unless `device` is given; host data goes to the default device.
    `copy=True` always copies, and `copy=False` raises `ValueError` where a copy is needed.

    >>> import array_api_gpu as xp
    >>> xp.asarray([[1, 2], [3, 4]], dtype=xp.float32).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    if type(obj) is Array:
        tensor = obj._tensor
        if (
            not copy
            and tensor.layout is not WEAK
            and (dtype is None or dtype is tensor.dtype or dtype is tensor.dtype.type)
            and (device is None or device is tensor.backend.device)
        ):
            return obj
        return convert("asarray", obj, dtype, device, copy)

    wanted = None if dtype is None else as_dtype("asarray", dtype)
    types = None
    if isinstance(obj, (list, tuple)):
        types = types_within(obj)
        if Array in types and copy is not False:
            return _assemble(obj, wanted, device)
    target = as_device("asarray", device)
    if copy is False and (target is not CPU or isinstance(obj, (list, tuple, range))):
        raise needs_copy("asarray", f"putting a {type(obj).__name__} on {target}")
    if type(obj) in SCALAR_TYPES or isinstance(obj, np.generic):
        if copy is False:
            raise needs_copy("asarray", "making an array of a scalar")
        return Array(filled("asarray", (), obj, wanted, target))
    if copy is False:
        data = as_host_array("asarray", obj, None)
        if wanted not in (None, data.dtype.type) or not _is_shared(data, obj):
            raise needs_copy("asarray", f"converting this {type(obj).__name__}")
        return Array(from_numpy(data, target))
    data = as_host_array("asarray", obj, wanted, types)
    tensor = from_numpy(data, target, copy=bool(copy))
    if data.dtype.kind in "iu" and 0 < data.size <= _FEW_INDICES and target is not CPU:
        tensor.bounded((int(data.min()), int(data.max())))
    return Array(tensor)


def _is_shared(data: np.ndarray, obj: Any) -> bool:
    """Whether an array on "cpu" made from `data` has the memory of `obj`."""
    if any(stride % data.itemsize for stride in data.strides):
        return False
    return not data.size or np.may_share_memory(data, as_host_array("asarray", obj, None))


def _assemble(items: Any, dtype: DType | None, device: DeviceLike | None) -> Array:
    """Stack nested sequences that hold arrays, on their device."""
    home = as_device("asarray", device) if device is not None else _first_array(items).device
    parts = []
    with precision_of(real_for(items)):
        for item in items:
            holds_arrays = Array in types_within([item])
            parts.append(asarray(item, dtype=dtype, device=device if holds_arrays else home))
    if len({part.shape for part in parts}) > 1:
        raise ValueError("asarray: the nested sequences are ragged; give them all the same shape")
    return stack(parts)


def _first_array(item: Any) -> Array:
    while type(item) is not Array:
        item = next(inner for inner in item if Array in types_within([inner]))
    return item


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """An array from any object with `__dlpack__`.

    Host data stays on "cpu", sharing its memory, unless `device` is given. Data on another
    library's GPU needs `device`, and travels through the host.
    """
    if not hasattr(x, "__dlpack__"):
        raise _NoDlpackError(f"from_dlpack: {type(x).__name__} has no __dlpack__; use asarray")
    if type(x) is Array:
        target = x.device if device is None else as_device("from_dlpack", device)
        if copy is False and target is not x.device and target.domain is not x.device.domain:
            raise _NeedsCopyError(f"from_dlpack: moving to {target} needs a copy, but copy=False")
        return convert("from_dlpack", x, None, target, copy)
    target = CPU if device is None else as_device("from_dlpack", device)
    on_host = x.__dlpack_device__()[0] == DLPACK_CPU[0]
    if not on_host and device is None:
        raise BufferError(
            "from_dlpack: another library's GPU memory cannot be shared; pass device= to copy it"
        )
    if copy is False and not (on_host and target is CPU):
        raise _NeedsCopyError(f"from_dlpack: moving to {target} needs a copy, but copy=False")
    try:
        data = np.from_dlpack(x) if on_host else np.from_dlpack(x, device="cpu")
    except BufferError as error:
        raise BufferError(f"from_dlpack: {error}") from error
    return Array(from_numpy(data, target, copy=bool(copy)))


class _NoDlpackError(AttributeError, TypeError):
    """The standard asks for the first; every other wrong type here raises the second."""


class _NeedsCopyError(BufferError, ValueError):
    """The standard names both for a move between devices under `copy=False`."""
