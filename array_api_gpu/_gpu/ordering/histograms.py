"""Counts, and sums of weights, by bin."""

from __future__ import annotations

import contextlib
import functools
import operator

from ..._core import ops
from ..._core.dtypes import INT64, UINT32
from ..._core.errors import LimitError
from ..._core.tensor import Tensor, apply, where
from ..launch import gpu_of, launch, planned
from .accumulation import combine_segments, kept_order, scatter_add
from .bins import add_by_tables, merge_tables, plan_tables
from .pieces import THREADS, flat, groups_for, pieces

_LOCAL_BINS = 4096
_GROUPS = 2048
# Up to this many bins, or this much work, a masked sum for each bin is the fastest way.
_FEW_BINS, _LITTLE_WORK = 3, 1 << 22


def histogram(bins: Tensor, weights: Tensor | None = None, *, size: int, marks: bool) -> Tensor:
    gpu, bins = gpu_of(bins), flat(bins)
    if not bins.size:
        return gpu.full((size,), 0, INT64 if weights is None else weights.dtype)
    if weights is not None and (size <= _FEW_BINS or size * bins.size <= _little_work(bins)):
        named = apply(ops.EQUAL, gpu.arange(size)[:, None], bins)
        return gpu.reduce("sum", where(named, weights, 0), (1,))
    if weights is not None:
        fits = size * weights.dtype.itemsize <= gpu.hardware.unpaged_bytes
        if fits and (order := kept_order(bins, weights, size, "sum")):
            sums = gpu.full((size,), 0, weights.dtype)
            combine_segments(sums, weights, *order, kind="sum")
            return sums
        return _weigh(bins, weights, size)
    try:
        totals = [_count(bins.narrow(0, *part), size, marks) for part in pieces(bins)]
    except LimitError:
        raise LimitError(
            f"bincount: {size:,} bins span more buffers than one kernel on this device can reach"
        ) from None
    return functools.reduce(operator.or_ if marks else operator.add, totals)


def _little_work(bins: Tensor) -> int:
    return _LITTLE_WORK >> 6 if gpu_of(bins).hardware.software else _LITTLE_WORK


@planned
def _weigh(bins: Tensor, weights: Tensor, size: int) -> Tensor:
    gpu = gpu_of(bins)
    if tables := plan_tables(weights, size):
        with contextlib.suppress(LimitError):
            sums = gpu.empty((size,), weights.dtype)
            add_by_tables(sums, bins, weights, tables, fresh=True)
            return sums
    sums = gpu.full((size,), 0, weights.dtype)
    scatter_add(sums, weights, bins.astype(INT64), kind="sum")
    return sums


def _count(bins: Tensor, size: int, marks: bool) -> Tensor:
    gpu = gpu_of(bins)
    # The smaller table lets more workgroups run at once.
    room = _LOCAL_BINS if size <= _LOCAL_BINS else gpu.hardware.workgroup_bytes // 4
    if size <= room and not marks:
        return _count_in_tables(bins, size, room)
    counts, share = gpu.full((size,), 0, UINT32), _share(bins.size, 0)
    launch(
        "index/histogram",
        groups_for(bins.size, share),
        reads={"x": bins},
        atomics={"counts": counts},
        params={"size": bins.size, "share": share, "bins": size},
        options={"T": bins.dtype, "local": 0, "marks": marks},
    )
    return counts.astype(INT64)


@planned
def _count_in_tables(bins: Tensor, size: int, room: int) -> Tensor:
    gpu, share = gpu_of(bins), _share(bins.size, 2 * size)
    groups = groups_for(bins.size, share)
    partials, counts = gpu.empty((groups, size), UINT32), gpu.empty((size,), INT64)
    launch(
        "index/histogram",
        groups,
        reads={"x": bins},
        writes={"partials": partials},
        params={"size": bins.size, "share": share, "bins": size},
        options={"T": bins.dtype, "local": room, "marks": False},
    )
    merge_tables(counts, partials, fresh=True)
    return counts


def _share(values: int, least: int) -> int:
    """How many values a workgroup counts."""
    return max(groups_for(values, _GROUPS * THREADS), groups_for(least), 8) * THREADS
