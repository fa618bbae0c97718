"""Compaction: the elements, or the positions, that a mask chooses."""

from __future__ import annotations

import numpy as np

from ..._core.dtypes import INT64, UINT32
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch, planned
from .pieces import THREADS, flat, groups_for, pieces, widened
from .scan import scan

_TILE = 16 * THREADS
_ITEMS = 8


def nonzero(mask: Tensor) -> Tensor:
    return _compact(flat(mask), None).bounded((0, mask.size - 1))


def compress(x: Tensor, mask: Tensor) -> Tensor:
    return _compact(flat(mask), flat(x)).astype(x.dtype).bounded(x.bounds)


def _compact(mask: Tensor, x: Tensor | None) -> Tensor:
    gpu, parts = gpu_of(mask), pieces(mask)
    mask = mask.copy() if mask.offset % 16 else mask
    directories = [_directory(mask.narrow(0, *part)) for part in parts]
    if len(parts) == 1:
        status = directories[0][1][-1:]
    else:
        status = gpu.empty((len(parts),), UINT32)
        for number, (_, ends) in enumerate(directories):
            status[number] = ends[-1]
    counts = gpu.peek(status).tolist()

    out = gpu.empty((sum(counts),), INT64 if x is None else widened(x.dtype))
    done = 0
    for (start, stop), (entries, ends), count in zip(parts, directories, counts):
        reads = {"entries": entries, "ends": ends}
        if x is not None:
            reads["x"] = x.narrow(0, start, stop)
        launch(
            "index/compact",
            groups_for(stop - start, _ITEMS * THREADS) if count else 0,
            reads=reads,
            writes={"out": out.narrow(0, done, done + count)},
            params={"origin": np.int64(start)},
            options={
                "S": (x or out).dtype,
                "T": out.dtype,
                "items": _ITEMS,
                "positions": x is None,
            },
        )
        done += count
    return out


@planned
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
