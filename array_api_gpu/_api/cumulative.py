"""Running totals, and the functions of counts: `repeat` and `bincount`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.dtypes import FLOAT64, INT64, UINT64, DTypeLike, as_dtype
from .._core.layout import collapse, contiguous, strided
from .._core.operation import INTEGRAL, REAL, check_kind
from .._core.primitives.ordering import Scan
from .._core.tensor import Tensor
from .arguments import as_axis, as_int, as_shape, tensor_of, tensors_of
from .array import Array
from .selection import pick
from .subscript import as_index

__all__ = ["bincount", "cumulative_prod", "cumulative_sum", "repeat"]


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along an axis, after a zero if `include_initial`.

    Only a vector may omit `axis`. Integers are summed in 64 bits unless `dtype` says otherwise.
    Floats are added in a tree, so the last bits can differ from those of a sequential sum.
    """
    return _scan("sum", x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along an axis, after a one if `include_initial`.

    Only a vector may omit `axis`. Integers are multiplied in 64 bits unless `dtype` says otherwise.
    """
    return _scan("prod", x, axis, dtype, include_initial)


def _scan(kind: Scan, x: Array, axis: int | None, dtype: DTypeLike | None, initial: Any) -> Array:
    name = f"cumulative_{kind}"
    tensor = tensor_of(name, x)
    tensor = tensor if tensor.ndim else tensor[None]
    if axis is None and tensor.ndim > 1:
        raise ValueError(f"{name}: an array of shape {tensor.shape} needs an axis")
    axis = as_axis(name, 0 if axis is None else axis, tensor.ndim)
    default = {"b": INT64, "i": INT64, "u": UINT64}.get(tensor.dtype.kind, tensor.dtype)
    result = default if dtype is None else as_dtype(name, dtype)
    if tensor.dtype.kind == "c" and result.kind not in "bc":
        raise TypeError(f"{name}: {tensor.dtype} values cannot become {result}; use real(x)")
    if result.kind == "b":  # "any" or "all" so far
        counts = _scan(kind, Array(tensor.astype(result)), axis, INT64, initial)
        return Array(counts._tensor.astype(result))
    return Array(tensor.backend.ordering.scan(kind, tensor, axis, result, initial=bool(initial)))


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeat each slice along an axis, or each element of the flattened array if `axis` is None.

    `repeats` is one count for all, or a vector with a count for each. An array of counts makes
    this wait for the device, to learn the result's shape.
    """
    tensor = tensor_of("repeat", x)
    if axis is None:
        tensor, axis = tensor.reshape((tensor.size,)), 0
    axis = as_axis("repeat", axis, tensor.ndim)
    if isinstance(repeats, (int, np.integer)):
        return Array(_repeat_all(tensor, int(repeats), axis))

    if type(repeats) is Array:
        check_kind("repeat", repeats.dtype, INTEGRAL)
        repeats = Array(repeats._tensor.astype(INT64)) if repeats.dtype.kind == "b" else repeats
    counts, ordering = as_index("repeat", repeats, tensor), tensor.backend.ordering
    if counts.shape not in ((), (1,), (tensor.shape[axis],)):
        raise ValueError(
            f"repeat: repeats must have one count or {tensor.shape[axis]}, got shape {counts.shape}"
        )
    if counts.size <= 1:
        count = ordering.ranges((counts,), exact=True)[0][0] if counts.size else 0
        return Array(_repeat_all(tensor, count, axis))
    ends = ordering.scan("sum", counts, 0, INT64, initial=False)
    (least, most), (lowest_end, total) = ordering.ranges((counts, ends), exact=True)
    _check_count(least)
    if lowest_end < 0 or most >= 1 << 63:
        raise ValueError("repeat: the counts add up to more than an int64 can hold")
    sources = ordering.search(ends, tensor.backend.arange(total), right=True)
    return Array(pick(tensor, sources, axis))


def _check_count(count: int) -> None:
    if count < 0:
        raise ValueError(f"repeat: a count cannot be negative, got {count}")


def _repeat_all(x: Tensor, count: int, axis: int) -> Tensor:
    _check_count(count)
    sizes, steps, end = x.shape, x.strides, axis + 1
    shape = as_shape("repeat", (*sizes[:axis], sizes[axis] * count, *sizes[end:]))
    if 0 in shape:
        return x.backend.empty(shape, x.dtype)
    # Collapsed, so that the extra axis never passes the limit on their number.
    spread, (strides,) = collapse(
        (*sizes[:end], count, *sizes[end:]), (*steps[:end], 0, *steps[end:])
    )
    return x.view(strided(spread, strides)).copy().view(contiguous(shape))


def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs in a vector of integers that are not negative.

    With `weights`, their float64 sum for each, added in an order that never varies. The result has
    at least `minlength` elements.
    """
    name = "bincount"
    bins = tensor_of(name, x, INTEGRAL)
    bins = bins.astype(INT64) if bins.dtype.kind == "b" else bins
    if bins.ndim != 1:
        raise ValueError(f"{name}: x must have one axis, got shape {bins.shape}")
    size = as_int(name, "minlength", minlength)
    if size < 0:
        raise ValueError(f"{name}: minlength cannot be negative, got {size}")
    terms = None
    if weights is not None:
        terms = tensors_of(name, x, weights, kinds=REAL)[1].astype(FLOAT64)
        if terms.shape != bins.shape:
            raise ValueError(f"{name}: weights must have shape {bins.shape}, got {terms.shape}")
    ordering = bins.backend.ordering
    if bins.size:
        ((low, high),) = ordering.ranges((bins,), exact=not size)
        if size and (low < 0 or high >= size):
            ((low, high),) = ordering.ranges((bins,), exact=True)
        if low < 0:
            raise ValueError(f"{name}: x cannot hold negative values, got {low}")
        size = max(size, high + 1)
    return Array(ordering.histogram(bins, as_shape(name, size)[0], terms))
