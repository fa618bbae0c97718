"""Indexing by arrays, once the key is understood: checks of range, gathers and scatters."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.checks import CheckIndex
from .._core.dtypes import INT64, UINT64
from .._core.layout import MAX_RANK, Shape, broadcast_shapes
from .._core.primitives import (
    Select,
)
from .._core.stack import innermost
from .._core.tensor import Tensor, where
from .._transforms.tracer import Tracer


def checked(
    function: str, indices: Sequence[Tensor], sizes: Shape, axes: Sequence[int]
) -> list[Tensor]:
    """Integer indices into axes of these sizes: broadcast, in range, and counted from zero."""
    try:
        common = broadcast_shapes(function, *[index.shape for index in indices])
    except ValueError as error:
        raise IndexError(f"{error} (these are the shapes of the index arrays)") from None
    if 0 in common:
        return [indices[0].backend.empty(common, INT64)] * len(indices)
    limits = tuple([(-size, size - 1) for size in sizes[: len(indices)]])
    ranges, result = indices[0].backend.ranges(indices, limits=limits), []
    for index, (low, high), axis, size in zip(indices, ranges, axes, sizes):
        is_known = -size <= low and high < size
        if not is_known:
            check = CheckIndex(function, axis, size, index.dtype is UINT64)
            tracer = innermost(Tracer)
            if tracer and not size:  # nothing could stand in for the index
                raise IndexError(f"{function}: every index is out of bounds for empty axis {axis}")
            check(index)
        index = index.astype(INT64)
        if not is_known:  # in a trace the error comes later, and until then all must be in range
            index = where((index >= -size) & (index < size), index, 0)
        result.append(where(index < 0, index + size, index) if low < 0 else index)
    return [index.broadcast_to(common) for index in result]


def check_rank(function: str, ndim: int) -> None:
    if ndim > MAX_RANK:
        raise IndexError(f"{function}: the result would have {ndim} axes; the limit is {MAX_RANK}")


def to_front(x: Tensor, axes: Sequence[int]) -> Tensor:
    """A view in which `axes` come first."""
    return x.permute((*axes, *[axis for axis in range(x.ndim) if axis not in axes]))


def pick(x: Tensor, index: Tensor, axis: int = 0) -> Tensor:
    """The slices of `x` along an axis, at trusted indices."""
    return Select(axis)(x.moveaxis(axis, 0) if axis else x, index)
