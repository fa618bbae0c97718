"""Counts, and sums of weights, by bin."""

from __future__ import annotations

import functools
import operator

from ..._core import ops
from ..._core.dtypes import INT64, UINT32
from ..._core.errors import LimitError
from ..._core.tensor import Tensor, apply, where
from ..launch import gpu_of, launch
from .accumulation import scatter_add
from .pieces import THREADS, flat, groups_for, pieces

_LOCAL_BINS = 4096
_GROUPS = 2048
# Up to this many bins, or this much work, a masked sum for each bin beats a sort.
_FEW_BINS, _LITTLE_WORK = 32, 1 << 24


def histogram(bins: Tensor, weights: Tensor | None = None, *, size: int, marks: bool) -> Tensor:
    gpu, bins = gpu_of(bins), flat(bins)
    if not bins.size:
        return gpu.full((size,), 0, INT64 if weights is None else weights.dtype)
    if weights is not None and (size <= _FEW_BINS or size * bins.size <= _little_work(bins)):
        named = apply(ops.EQUAL, gpu.arange(size)[:, None], bins)
        return gpu.reduce("sum", where(named, weights, 0), (1,))
    if weights is not None:
        sums = gpu.full((size,), 0, weights.dtype)
        scatter_add(sums, weights, bins.astype(INT64), kind="sum")
        return sums
    try:
        totals = [_count(bins.narrow(0, *part), size, marks) for part in pieces(bins)]
    except LimitError:
        raise LimitError(
            f"bincount: {size:,} bins span more buffers than one kernel on this device can reach"
        ) from None
    return functools.reduce(operator.or_ if marks else operator.add, totals)


def _little_work(bins: Tensor) -> int:
    return _LITTLE_WORK >> 8 if gpu_of(bins).hardware.software else _LITTLE_WORK


def _count(bins: Tensor, size: int, marks: bool) -> Tensor:
    counts, local = bins.backend.full((size,), 0, UINT32), size <= _LOCAL_BINS and not marks
    share = max(groups_for(bins.size, _GROUPS * THREADS) * THREADS, 8 * THREADS)
    launch(
        "index/histogram",
        groups_for(bins.size, share),
        reads={"x": bins},
        atomics={"counts": counts},
        params={"size": bins.size, "share": share, "bins": size},
        options={"T": bins.dtype, "local": _LOCAL_BINS if local else 0, "marks": marks},
    )
    return counts.astype(INT64)
