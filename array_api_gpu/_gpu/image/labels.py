"""Connected components, by a union-find forest whose roots are the least positions."""

from __future__ import annotations

import numpy as np

from ..._core import ops
from ..._core.dtypes import INT32, UINT32
from ..._core.errors import LimitError
from ..._core.tensor import Tensor, apply
from ..launch import Gpu, gpu_of, launch, planned
from ..ordering import scan
from ..ordering.pieces import flat, groups_for
from .constants import tap_positions, words
from .filters import check_reach

# The most links that a thread follows. One that needs more asks for another round.
_STEPS = 1 << 13


def label(mask: Tensor, *, structure: bytes) -> tuple[Tensor, int]:
    if mask.size >= 1 << 31 or mask.ndim > 16:
        raise LimitError(f"label: shape {mask.shape} is beyond 2^31 elements or 16 axes")
    check_reach(mask, 3 * (structure.count(1) + _STEPS))
    parents = None
    while True:
        parents, labels, status = (
            _round(mask, structure, _STEPS)
            if parents is None
            else _round(mask, structure, _STEPS, parents)
        )
        unfinished, count = mask.backend.peek(status).tolist()
        if not unfinished:
            return labels.bounded((0, count)), count


@planned
def _round(
    mask: Tensor, structure: bytes, steps: int, earlier: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """The forest; the labels; and whether they are unfinished, with their number."""
    gpu, groups = gpu_of(mask), groups_for(mask.size)
    preceding = structure[: len(structure) // 2]
    labels, status = gpu.empty(mask.shape, INT32), gpu.full((2,), 0, UINT32)
    if earlier is None:
        parents = gpu.empty((mask.size,), UINT32)
        launch(
            "image/runs",
            groups,
            reads={"mask": flat(mask)},
            writes={"parents": parents},
            params={"size": mask.size, "width": mask.shape[-1] if preceding[-1] else 1},
        )
    else:
        parents = earlier.copy()
    shared = {"size": mask.size, "steps": steps}
    if any(preceding):
        taps = tap_positions(labels, (3,) * mask.ndim, preceding)
        launch(
            "image/merge",
            groups,
            reads={"taps": taps, "edges": gpu.table(_edges, preceding, mask.ndim)},
            atomics={"parents": parents, "status": status},
            params={
                **shared,
                "length": mask.shape,
                "taps": taps.size,
                "centre": sum(labels.strides),
                "runs": int(preceding[-1] and earlier is None),
            },
            options={"ndim": mask.ndim},
            work=16 * parents.nbytes * taps.size,
        )
    numbers = scan(apply(ops.EQUAL, parents, gpu.arange(mask.size)), "sum", 0, UINT32)
    launch(
        "image/number",
        groups,
        reads={"numbers": numbers},
        writes={"labels": labels},
        atomics={"parents": parents, "status": status},
        params=shared,
    )
    return parents, labels, status


def _edges(gpu: Gpu, preceding: bytes, ndim: int) -> Tensor:
    """For each neighbour, the edges at which it does not exist, as `merge.wgsl` numbers them."""
    places = np.unravel_index(np.flatnonzero(np.frombuffer(preceding, bool)), (3,) * ndim)
    bits = [np.array([1, 0, 2])[place] << 2 * axis for axis, place in enumerate(places)]
    return words(gpu, np.sum(bits, axis=0).astype(UINT32).tobytes())
