"""From a mask, or from row-major positions, to indices."""

from __future__ import annotations

import math
from typing import Any

from . import ops
from .layout import Shape, reshaped
from .primitives import Compress, Nonzero, Select
from .stack import active
from .tensor import Tensor, apply

_MOST_KEPT_BYTES = 1 << 18


def compressed(x: Tensor, mask: Tensor) -> Tensor:
    """`x[mask]`, for a mask of the leading axes, which is counted now."""
    if x.ndim == mask.ndim:
        return Compress()(x, mask)
    view, indices = as_indices(x, mask)
    return Select(0)(view, *indices)


def as_indices(x: Tensor, mask: Tensor) -> tuple[Tensor, list[Tensor]]:
    """A view of `x`, and an index for each of its leading axes, that name what `mask` chooses."""
    positions = _positions(mask)
    if merged := reshaped(x.layout, (mask.size, *x.shape[mask.ndim :])):
        return x.view(merged), [positions]
    return x, unravel(positions, mask.shape)


def _positions(mask: Tensor) -> Tensor:
    """Where a mask is true. A short answer is kept until the mask is written, for the next step."""
    backend: Any = mask.backend
    if active or backend.on_host or backend.careful:
        return Nonzero()(mask)
    with backend.lock:
        view, facts = (mask.layout, mask.offset), mask.storage.facts
        if facts and (kept := facts.get("positions")) and kept[0] == view:
            return kept[1]
        positions = Nonzero()(mask)
        if (facts := mask.storage.facts) and positions.nbytes <= _MOST_KEPT_BYTES:
            facts["positions"] = view, positions
        return positions


def unravel(positions: Tensor, shape: Shape) -> list[Tensor]:
    """The index along each axis of some row-major positions."""
    if len(shape) == 1:
        return [positions]
    indices = []
    for axis, size in enumerate(shape):
        index = apply(ops.FLOOR_DIVIDE, positions, max(math.prod(shape[axis + 1 :]), 1))
        index = apply(ops.REMAINDER, index, max(size, 1)) if axis else index
        indices.append(within(index, size))
    return indices


def within(index: Tensor, size: int) -> Tensor:
    """Note that a new tensor holds indices below `size`, so that using them needs no check."""
    return index.bounded((0, size - 1))
