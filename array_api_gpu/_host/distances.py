"""Distances between all pairs of points, a block of rows at a time."""

from __future__ import annotations

import numpy as np

from .._core.distances import row_blocks
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def distances(a: Tensor, b: Tensor, *, metric: str) -> Tensor:
    result = np.empty((*a.shape[:-1], b.shape[-2]), a.dtype)
    points, columns = as_numpy(a), np.ascontiguousarray(as_numpy(b.mT))[..., None, :, :]
    with np.errstate(all="ignore"):
        for rows in row_blocks(a.shape[-2], b.size):
            terms = points[..., rows, :, None] - columns
            (np.abs if metric == "cityblock" else np.square)(terms, out=terms)
            terms.sum(axis=-2, out=result[..., rows, :])
        return as_tensor(np.sqrt(result, out=result) if metric == "euclidean" else result, a)
