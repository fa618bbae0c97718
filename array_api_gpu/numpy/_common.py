"""What the topics share: axes, orders, indices known to be in range, and values for the host."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axes, as_axis
from .._api.array_object import Array
from .._api.implicit import not_an_array
from .._core.checks import raise_where
from .._core.layout import Shape
from .._core.masks import within
from .._devices.transfer import to_numpy
from ._operands import as_places

Axes: TypeAlias = Any
"""An axis, a sequence of axes, or None for all."""


def check_choice(function: str, name: str, value: Any, choices: Any) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{function}: {name} must be one of {tuple(choices)}, got {value!r}")


def check_ndim(function: str, x: Array, least: int, most: int | None = None) -> None:
    if x.ndim < least or (most is not None and x.ndim > most):
        wanted = f"at least {least}" if most is None else f"{least} to {most}"
        wanted = str(least) if least == most else wanted
        raise ValueError(f"{function}: needs an array of {wanted} axes, got shape {x.shape}")


def refuse(flags: Array | np.ndarray | np.bool_, kind: type[Exception], message: str) -> None:
    """Raise if any of the flags is set. Unlike an `if`, this can be traced."""
    if isinstance(flags, Array):
        raise_where(flags._tensor, kind, message)
    elif flags.any():
        raise kind(message)


def target_of(function: str, x: Any) -> Array:
    """An argument that is written to."""
    if type(x) is not Array:
        raise not_an_array(function, x, "an array to write to")
    return x


def on_host(value: Any) -> Any:
    """`value` with its arrays downloaded, for arguments that decide a shape."""
    if type(value) is Array:
        return to_numpy(value._tensor)
    if type(value) in (list, tuple):
        return type(value)(map(on_host, value))
    return value


def is_sequence(value: Any) -> bool:
    """Whether `value` has an axis."""
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def flat(x: Array) -> Array:
    return x if x.ndim == 1 else xp.reshape(x, (x.size,))


def flat_unless(function: str, x: Array, axis: Any) -> tuple[Array, int]:
    """`x` and an axis counted from the front. No axis means the flattened array's."""
    if axis is None or not x.ndim:
        return flat(x), as_axis(function, 0 if axis is None else axis, 1)
    return x, as_axis(function, axis, x.ndim)


def floating(x: Array) -> Array:
    """`x`, or values of the default dtype in place of integers and bools."""
    return x if x.dtype.kind in "fc" else xp.astype(x, float)


def from_parts(real: Array, imag: Array) -> Array:
    """Complex numbers, without the product with 1j that would turn infinity into NaN."""
    dtype = xp.result_type(real, imag, xp.complex64)
    result = xp.empty(xp.broadcast_shapes(real.shape, imag.shape), dtype=dtype, device=real.device)
    result.real, result.imag = real, imag
    return result


def positions(count: int, like: Array) -> Array:
    """0, 1, ... on the device of `like`."""
    return xp.arange(count, device=like.device)


def trusted(index: Array, size: int) -> Array:
    """Note that a new array holds indices below `size`, so that using it needs no wait."""
    return Array(within(index._tensor, size)) if size and index.size else index


def as_indices(function: str, value: Any, beside: Array | None = None) -> Array:
    """An array of int64 indices. An empty list counts as one."""
    index = as_places(function, value, None if beside is None else beside.device)
    if index.dtype.kind not in "biu" and (index.size or type(value) is Array):
        raise TypeError(f"{function}: indices must be integers, got {index.dtype}")
    return xp.astype(index, xp.int64, copy=False)


def along(vector: Array, axis: int, ndim: int) -> Array:
    """A vector that lies along one of `ndim` axes."""
    return xp.reshape(vector, (1,) * axis + (vector.size,) + (1,) * (ndim - axis - 1))


def cut(x: Array, axis: int, start: Any = None, stop: Any = None, step: Any = None) -> Array:
    """A slice of one axis."""
    return x[(*[slice(None)] * axis, slice(start, stop, step))]


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def rows_of(function: str, x: Array, axis: Axes, keepdims: bool) -> tuple[Array, Shape]:
    """`x` with some axes merged into the last, and the shape of a reduction over them."""
    axes = sorted(as_axes(function, axis, x.ndim))
    kept = [i for i in range(x.ndim) if i not in axes]
    shape = tuple(x.shape[i] for i in kept)
    length = math.prod(x.shape[i] for i in axes)
    rows = xp.reshape(xp.permute_dims(x, (*kept, *axes)), (*shape, length))
    return rows, tuple(1 if i in axes else n for i, n in enumerate(x.shape)) if keepdims else shape


def is_row_major(x: Array) -> bool:
    return not x.size or x._tensor.layout.is_contiguous


def row_major(x: Array) -> Array:
    """`x`, or a row-major copy, for a result that NumPy gives in that order.

    A write through the result's `ravel` or `reshape` is lost in any other order.
    """
    return x if is_row_major(x) else x.copy()


def is_column_major(function: str, order: Any, x: Array | None = None) -> bool:
    """Whether `order` means "F". "A" and "K" follow `x`, and need one."""
    order = order.upper() if isinstance(order, str) else order
    check_choice(function, "order", order, (None, "C", "F") + (() if x is None else ("A", "K")))
    if x is not None and order in ("A", "K"):
        return not is_row_major(x) and is_row_major(x.T)
    return order == "F"
