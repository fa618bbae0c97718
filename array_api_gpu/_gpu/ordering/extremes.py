"""The range of an integer array's values."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from ..._core.dtypes import INT64, UINT64
from ..._core.errors import LimitError
from ..._core.layout import memory_order, strided
from ..._core.primitives.ordering import Range
from ..._core.tensor import Tensor
from ..launch import Axes, gpu_of, launch
from ..paging import MAX_SPAN
from .pieces import THREADS, groups_for

_MAX_GROUPS = 1024
_LEAST_SHARE = 1 << 13


def known_range(x: Tensor) -> Range | None:
    """A range that holds the values, if the array's history tells one."""
    return x.cell.bounds if x.dtype is x.cell.dtype else None


def ranges(tensors: Sequence[Tensor], *, exact: bool = False) -> list[Range]:
    gpu = gpu_of(tensors[0])
    with gpu.lock:
        known = [None if exact else known_range(x) for x in tensors]
        unknown = [_without_repeats(x) for x, bounds in zip(tensors, known) if bounds is None]
        measured = iter(_measure(unknown) if unknown else ())
        return [bounds or next(measured) for bounds in known]


def _without_repeats(x: Tensor) -> Tensor:
    if x.layout.is_contiguous:
        return x
    shape = tuple([n if stride else 1 for n, stride in zip(x.shape, x.strides)])
    layout = strided(shape, x.strides)
    return x.view(layout).permute(memory_order(layout))


def _measure(tensors: Sequence[Tensor]) -> list[Range]:
    gpu = gpu_of(tensors[0])
    status = gpu.empty((len(tensors), 2), INT64)
    for number, x in enumerate(tensors):
        _find(x, status[number].reinterpret(UINT64 if x.dtype is UINT64 else INT64))
    found = []
    for x, words in zip(tensors, gpu.peek(status)):
        low, high = (words.view(UINT64) if x.dtype is UINT64 else words).tolist()
        found.append((low, high))
        if x.dtype is x.cell.dtype and x.layout.is_contiguous and x.size == x.cell.layout.size:
            x.cell.bounds = (low, high)
    return found


def _find(x: Tensor, out: Tensor) -> None:
    groups = min(groups_for(x.size, _LEAST_SHARE), _MAX_GROUPS)
    if x.size <= MAX_SPAN:
        with contextlib.suppress(LimitError):
            found = out if groups == 1 else x.backend.empty((2 * groups,), out.dtype)
            launch(
                "index/range",
                groups,
                threads=THREADS,
                reads={"x": x},
                writes={"out": found},
                params={"size": x.size, "groups": groups, "all": Axes(x.shape, x=x.strides)},
                options={"S": x.dtype, "T": out.dtype},
            )
            if groups > 1:
                _find(found, out)
            return
    # Two passes over the array, but reductions take any number of pages.
    axes = tuple(range(x.ndim))
    out[0] = x.backend.reduce("min", x, axes)
    out[1] = x.backend.reduce("max", x, axes)
