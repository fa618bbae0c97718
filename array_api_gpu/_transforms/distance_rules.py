"""The derivative and the batching rule of pairwise distances."""

from __future__ import annotations

from typing import Any

from .._core import ops
from .._core.distances import Distances, row_blocks
from .._core.tensor import Tensor, apply, where
from .batching import batching_rule
from .batching_rules import on_stacks
from .rules import RESULT, Call, rule

batching_rule(Distances)(on_stacks)


@rule(Distances, needs=lambda x: [0, 1, RESULT] if x.metric == "euclidean" else [0, 1])
def _distances(call: Call, g: Tensor, a: Tensor, b: Tensor) -> Any:
    metric = call.primitive.metric
    if metric == "euclidean":  # points that coincide get no gradient
        coincide = apply(ops.EQUAL, call.result, 0)
        g = where(coincide, 0, g / where(coincide, 1, call.result))
    elif metric == "sqeuclidean":
        g = 2 * g
    return (
        call.wants(0) and _of_rows(metric, g, a, b),
        call.wants(1) and _of_rows(metric, g.mT, b, a),
    )


def _of_rows(metric: str, g: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """From the differences themselves, since a matrix product would cancel for near points."""
    backend = a.backend

    def block(rows: slice) -> Tensor:
        gaps = a[..., rows, None, :] - b[..., None, :, :]
        slopes = apply(ops.SIGN, gaps) if metric == "cityblock" else gaps
        return backend.reduce("sum", g[..., rows, :, None] * slopes, (a.ndim - 1,))

    if not backend.on_host:
        return block(slice(None))
    result = backend.full(a.shape, 0, a.dtype)
    for rows in row_blocks(a.shape[-2], b.size):
        result[..., rows, :] = block(rows)
    return result
