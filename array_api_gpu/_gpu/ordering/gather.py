"""Reading at integer indices, as a deferred expression."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Sequence

from ..._core.errors import LimitError
from ..._core.layout import collapse, contiguous, strided
from ..._core.tensor import Tensor, where
from ..launch import gpu_of
from ..paging import MAX_SPAN


def select(source: Tensor, *indices: Tensor, place: int = 0) -> Tensor:
    gpu, rank, inner = source.backend, len(indices), indices[0].shape
    sizes, steps = source.shape[rank:], source.strides[rank:]
    shape = (*sizes[:place], *inner, *sizes[place:])
    if 0 in shape:
        return gpu.empty(shape, source.dtype)
    positions = dot(indices, source.strides)
    if sizes:
        before, (before_steps,) = collapse(sizes[:place], steps[:place])
        after, (after_steps,) = collapse(sizes[place:], steps[place:])
        merged = (*before, *inner, *after)
        strides = (*[0] * len(before), *positions.strides, *[0] * len(after))
        terms = [positions.view(strided(merged, strides))]
        for axis in (*range(len(before)), *range(len(merged) - len(after), len(merged))):
            along = tuple([int(other == axis) for other in range(len(merged))])
            terms.append(gpu.arange(merged[axis]).view(strided(merged, along)))
        positions = dot(terms, (1, *before_steps, *after_steps))
    return _gather(source, positions).view(contiguous(shape)).bounded(source.bounds)


def _gather(source: Tensor, positions: Tensor) -> Tensor:
    """`Backend.gather`, in several passes if one kernel cannot reach all of the source."""
    gpu, low, high = gpu_of(source), source.layout.low, source.layout.high
    with contextlib.suppress(LimitError):
        return gpu.gather(source, positions)
    bound_bytes = (gpu.hardware.max_bindings - 3) * gpu.hardware.page_bytes
    step = min(bound_bytes // source.dtype.itemsize, MAX_SPAN)
    result = gpu.empty(positions.shape, source.dtype)
    for start in range(low, high + 1, step):
        part = source.view(contiguous((min(step, high + 1 - start),)), start)
        inside = (positions >= start) & (positions < start + step)
        found = gpu.gather(part, where(inside, positions - start, 0))
        gpu.assign(result, where(inside, found, result))
    return result


def dot(indices: Sequence[Tensor], steps: Sequence[int]) -> Tensor:
    """The sum of each index times its step."""
    terms = [index if step == 1 else index * step for index, step in zip(indices, steps)]
    return functools.reduce(operator.add, terms)
