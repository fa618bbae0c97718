"""Searching functions."""

from __future__ import annotations

from typing import Any, Literal, overload

from .._core.dtypes import (
    BOOL,
    INT64,
    UINT64,
    DType,
    Scalar,
    convert_scalar,
    numpy_promote,
)
from .._core.masks import unravel
from .._core.operation import WHERE
from .._core.primitives import (
    Nonzero,
    Search,
)
from .._core.tensor import Tensor, device_mismatch
from .arguments import elementwise, operands_of, tensor_of
from .array_object import Array
from .composite import composite
from .reductions import Axis, extreme, reduce_axes, sorted_axes
from .selection import checked, pick
from .subscript import as_index

__all__ = ["argmax", "argmin", "count_nonzero", "nonzero", "searchsorted", "where"]


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """The indices of the non-zero elements in row-major order, one array for each axis.

    It waits for the device, to learn their number.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.nonzero(x > 1)[0].tolist()
    [0, 2]
    """
    return indices_of_nonzeros("nonzero", x)


def indices_of_nonzeros(function: str, x: Array) -> tuple[Array, ...]:
    tensor = tensor_of(function, x)
    if not tensor.ndim:
        raise ValueError(f"{function}: needs at least one axis, so reshape a 0-d array to (1,)")
    positions = Nonzero()(tensor.astype(BOOL))
    return tuple(map(Array, unravel(positions, tensor.shape)))


@composite
def searchsorted(
    x1: Array,
    x2: Array | int | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Where each element of `x2` would go in the ascending vector `x1`.

    That is before any equal elements, or after them if `side` is "right". `sorter` holds indices
    that sort `x1`, if it is not sorted itself.

    >>> import array_api_gpu as xp
    >>> xp.searchsorted(xp.asarray([1, 3, 5]), xp.asarray([0, 3, 4])).tolist()
    [0, 1, 2]
    """
    name = "searchsorted"
    if tensor_of(name, x1).ndim != 1:
        raise ValueError(f"{name}: x1 must have one axis, got shape {x1.shape}")
    if type(side) is not str or side not in ("left", "right"):
        raise ValueError(f'{name}: side must be "left" or "right", got {side!r}')
    ordered, needles = comparable(name, x1, x2)
    if sorter is not None:
        order = as_index(name, sorter, ordered)
        if order.shape != ordered.shape:
            raise ValueError(f"{name}: sorter must have shape {ordered.shape}, got {order.shape}")
        ordered = pick(ordered, *checked(name, (order,), ordered.shape, (0,)))
    dtype = numpy_promote(ordered.dtype, needles.dtype)
    found = Search(side == "right")(ordered.astype(dtype), needles.astype(dtype))
    return Array(found.as_scalar())


def comparable(function: str, x1: Any, x2: Any) -> tuple[Tensor, Tensor]:
    """Two tensors on one device, from an array and either an array or a scalar."""
    a, b = operands_of(function, x1, x2)
    if type(a) is not Tensor:
        return _beside(function, a, b), b
    if type(b) is not Tensor:
        return a, _beside(function, b, a)
    if a.backend is not b.backend:
        raise device_mismatch(function, a, b)
    return a, b


def _beside(function: str, value: Any, other: Tensor) -> Tensor:
    """A scalar in the dtype of `other`, or in a wider one if an integer needs that."""
    dtype: DType = numpy_promote(other.dtype, type(value))
    try:
        convert_scalar(function, value, dtype)
    except OverflowError:
        dtype = INT64 if value < 1 << 63 else UINT64
    return other.backend.full((), convert_scalar(function, value, dtype), dtype)


@composite
def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN or least element along `axis`, or in the flattened array.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.argmin(x, axis=0).tolist()
    [0, 0]
    """
    return extreme("argmin", x, axis, keepdims)


@composite
def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN or greatest element along `axis`, or in the flattened array.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> int(xp.argmax(x))
    0
    """
    return extreme("argmax", x, axis, keepdims)


@composite
def count_nonzero(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """The number of true elements along `axis`."""
    truth = tensor_of("count_nonzero", x).astype(BOOL).astype(INT64)
    return Array(reduce_axes("sum", truth, sorted_axes("count_nonzero", axis, truth), keepdims))


@overload
def where(condition: Array, /) -> tuple[Array, ...]: ...
@overload
def where(condition: Array, x1: Array | Scalar, x2: Array | Scalar, /) -> Array: ...
def where(
    condition: Array, x1: Array | Scalar | None = None, x2: Array | Scalar | None = None, /
) -> Array | tuple[Array, ...]:
    """`x1` where `condition` is true, else `x2`. With neither, `nonzero(condition)`."""
    if x1 is None and x2 is None:
        return indices_of_nonzeros("where", condition)
    if x1 is None or x2 is None:
        raise ValueError("where: needs both x1 and x2, or neither")
    return elementwise(WHERE, condition, x1, x2)
