"""What the functions here share: coefficients, boundaries and segments, along the last axis."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

import array_api_gpu as xp

from ..._api.arguments import as_axis, tensors_of
from ..._api.array_object import Array
from ..._core.dtypes import INT64, DType, complex_of, real_of
from ..._core.errors import LimitError
from ..._core.image import Boundary, Constant
from ..._core.layout import ceil_div, strided
from ..._core.polyphase import MAX_POSITION, Polyphase
from ..._core.splines import folded
from ...numpy._operands import ArrayLike, as_array, beside
from .._lines import joined, padded, resized, steps

# A longer table takes many launches to write as kernel parameters, and is uploaded.
_LONGEST_CONSTANT = 1 << 13
_FOLDS: dict[str, Boundary] = {
    "antireflect": "mirror",
    "antisymmetric": "reflect",
    "edge": "nearest",
    "reflect": "mirror",
    "symmetric": "reflect",
    "wrap": "wrap",
}
EXTENSIONS = ("constant", "line", "smooth", *_FOLDS)


def designs() -> ModuleType:
    """`scipy.signal`, which designs windows and filters on the host. It is slow to import."""
    import scipy.signal

    return scipy.signal


def lines_of(name: str, x: ArrayLike, axis: int) -> tuple[Array, int]:
    """The array with `axis` last, and that axis counted from the front."""
    array = as_array(name, x)
    axis = as_axis(name, axis, array.ndim)
    return xp.moveaxis(array, axis, -1), axis


def coefficients(name: str, values: ArrayLike, x: Array) -> Array:
    """An array on the device of `x`, or host data uploaded to it."""
    if type(values) is Array:
        tensors_of(name, x, values)
        return as_array(name, values)
    with beside(x):
        if isinstance(values, np.ndarray):
            return xp.asarray(values, device=x.device)
        return as_array(name, values, x.device)


def table(values: Any, x: Array) -> Array:
    """Values that were computed from the arguments, with the precision and device of `x`."""
    dtype: DType = complex_of(x.dtype) if values.dtype.kind == "c" else real_of(x.dtype)
    if type(values) is Array:
        return xp.astype(values, dtype, copy=False)
    values = values.astype(dtype)
    if dtype.kind == "c" or not 0 < values.size <= _LONGEST_CONSTANT:
        return xp.asarray(values, dtype=dtype, device=x.device)
    return Array(Constant(values.tobytes())(x._tensor.backend.empty(values.shape, dtype)))


def by_parts(product: Callable[[Array, Array], Array], x: Array, h: Array) -> Array:
    """Apply a bilinear function of real floats to operands that may be complex."""
    if h.dtype.kind != "c":
        if x.dtype.kind != "c":
            return product(x, h)
        return joined(product(x.real, h), product(x.imag, h))
    first, second = by_parts(product, x, h.real), by_parts(product, x, h.imag)
    if x.dtype.kind != "c":
        return joined(first, second)
    return joined(first.real - second.imag, first.imag + second.real)


def polyphase(name: str, x: Array, h: Array, up: int, down: int, start: int, count: int) -> Array:
    """Every `down`-th term from `start` on of the convolution of `h` with the upsampled `x`."""
    if max(up * down, x.shape[-1] + h.size, count) > MAX_POSITION:
        raise LimitError(f"{name}: up * down and the length of a line must be at most 2^30")
    if not x.size or not count:
        return xp.zeros((*x.shape[:-1], count), dtype=xp.result_type(x, h), device=x.device)
    primitive = Polyphase(up, down, start, count)
    return by_parts(lambda x, h: Array(primitive(x._tensor, h._tensor)), x, table(h, x))


def extended(x: Array, before: int, after: int, mode: str, cval: Any = 0) -> Array:
    """`x` continued past both ends in one of the ways of `upfirdn`."""
    if mode == "constant" or not before + after:
        return padded(x, before, after, cval)
    left, right = _preceding(x, before, mode), _preceding(x[..., ::-1], after, mode)
    return xp.concat([left[..., ::-1], x, right], axis=-1)


def _preceding(x: Array, count: int, mode: str) -> Array:
    """What lies 1, 2 ... `count` places before the start."""
    n, first, last = x.shape[-1], x[..., :1], x[..., -1:]
    if mode in ("line", "smooth"):
        span = min(n - 1, 1) if mode == "smooth" else n - 1
        return first + (first - x[..., span : span + 1]) / max(span, 1) * (steps(count, x) + 1)
    distance = steps(count, x, INT64) + 1
    sources = folded((-distance)._tensor, n, _FOLDS[mode]).bounded((0, n - 1))
    values = xp.take(x, Array(sources), axis=-1)
    if mode == "antisymmetric":
        return xp.where((distance - 1) // n % 2 == 0, -values, values)
    if mode == "antireflect":
        folds = (distance - 1) // max(n - 1, 1)
        drift = xp.where(folds > 0, xp.astype(folds + folds % 2, x.dtype) * (first - last), 0)
        return xp.where(folds % 2 == 0, 2 * first - values, values) + drift
    return values


def segments(x: Array, size: int, step: int) -> Array:
    """A view of the runs of `size` that start `step` apart, with a row for each."""
    tensor, count = x._tensor, (x.shape[-1] - size) // step + 1
    *outer, stride = tensor.strides
    return Array(
        tensor.view(strided((*x.shape[:-1], count, size), (*outer, step * stride, stride)))
    )


def overlap_add(rows: Array, step: int) -> Array:
    """The sum of the rows, each placed `step` after the one before."""
    *outer, count, size = rows.shape
    depth = ceil_div(size, step)
    blocks = padded(resized(rows, depth * step).mT, depth - 1, depth - 1).mT._tensor
    # Block j of row k lands on block j + k of the result, so each sum runs along a diagonal.
    *strides, row, column = blocks.strides
    shape = (*outer, count + depth - 1, depth, step)
    diagonals = strided(shape, (*strides, row, step * column - row, column))
    sums = xp.sum(Array(blocks.view(diagonals, (depth - 1) * row if blocks.size else 0)), axis=-2)
    return xp.reshape(sums, (*outer, shape[-3] * step))[..., : (count - 1) * step + size]
