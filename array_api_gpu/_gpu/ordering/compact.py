"""Compaction: the elements, or the positions, that a mask chooses."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._core.dtypes import INT64, UINT32
from ..._core.layout import Layout, contiguous
from ..._core.storage import COUNTED
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch, planned
from .pieces import THREADS, flat, groups_for, piece_length, pieces, widened
from .scan import scan

_TILE = 16 * THREADS
_ITEMS = 8


class _MaskCounts(NamedTuple):
    """How many elements each piece of a mask chooses, and the directory of each."""

    counts: list[int]
    directories: tuple[Tensor, ...]


def nonzero(mask: Tensor) -> Tensor:
    return _compact(mask, None).bounded((0, mask.size - 1))


def compress(x: Tensor, mask: Tensor) -> Tensor:
    return _compact(mask, flat(x)).astype(x.dtype).bounded(x.bounds)


def compress_uncounted(x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """A vector of `x.size` elements that starts with the chosen ones, and their number, which stays
    on the device. `x` is one piece long at most."""
    mask = flat(mask)
    entries, ends = _directories(mask.copy() if mask.offset % 16 else mask)
    return _chosen(entries, ends, contiguous((x.size,)), flat(x)), ends[-1:]


def _compact(mask: Tensor, x: Tensor | None) -> Tensor:
    if not mask.size:
        return mask.backend.empty((0,), INT64 if x is None else x.dtype)
    facts = mask.storage.facts = mask.storage.facts or {}
    view = mask.layout, mask.offset
    if facts.get(COUNTED) != view:
        facts.update({"mask_counts": _count_mask(flat(mask)), COUNTED: view})
    counts, directories = facts["mask_counts"]
    chosen = [contiguous((count,)) for count in counts]
    return _chosen(*directories, *chosen, contiguous((mask.size,)) if x is None else x)


def _count_mask(mask: Tensor) -> _MaskCounts:
    directories = _directories(mask.copy() if mask.offset % 16 else mask)
    ends = [each[-1:] for each in directories[1::2]]
    counts = ends[0]
    if len(ends) > 1:
        counts = mask.backend.empty((len(ends),), UINT32)
        for number, end in enumerate(ends):
            counts[number : number + 1] = end
    return _MaskCounts(mask.backend.peek(counts).tolist(), directories)


@planned
def _directories(mask: Tensor) -> tuple[Tensor, ...]:
    return tuple([x for part in pieces(mask) for x in _directory(mask.narrow(0, *part))])


@planned
def _chosen(*operands: Any) -> Tensor:
    """From the directories, a layout for what each piece chooses, and the elements. A layout in
    their place asks for positions."""
    *operands, x = operands  # type: ignore[assignment]
    number = len(operands) // 3
    gpu, positions = gpu_of(operands[0]), type(x) is Layout
    counts = [layout.size for layout in operands[2 * number :]]
    out = gpu.empty((sum(counts),), INT64 if positions else widened(x.dtype))
    done, step = 0, piece_length(gpu)
    for piece, count in enumerate(counts):
        start, stop = piece * step, min((piece + 1) * step, x.size)
        reads = {"entries": operands[2 * piece], "ends": operands[2 * piece + 1]}
        if not positions:
            reads["x"] = x.narrow(0, start, stop)
        launch(
            "index/compact",
            groups_for(stop - start, _ITEMS * THREADS) if count else 0,
            reads=reads,
            writes={"out": out.narrow(0, done, done + count)},
            params={"origin": np.int64(start)},
            options={
                "S": (out if positions else x).dtype,
                "T": out.dtype,
                "items": _ITEMS,
                "positions": positions,
            },
        )
        done += count
    return out


def _directory(mask: Tensor) -> tuple[Tensor, Tensor]:
    """An entry for every 16 elements, and the running count at the end of every tile."""
    tiles = groups_for(mask.size, _TILE)
    entries = mask.backend.empty((tiles * THREADS,), UINT32)
    counts = mask.backend.empty((tiles,), UINT32)
    launch(
        "index/directory",
        tiles,
        reads={"mask": mask},
        writes={"entries": entries, "counts": counts},
        params={"size": mask.size},
        lanes={"mask": 16},
    )
    return entries, scan(counts, "sum", 0, UINT32) if tiles > 1 else counts
