"""Distances between all pairs of points, in tiles like those of a matrix product."""

from __future__ import annotations

import math

from .._core.errors import LimitError
from .._core.layout import ceil_div
from .._core.tensor import Tensor
from .launch import axes, gpu_of, launch, planned
from .ordering.pieces import THREADS, halves

_ACROSS = 32
# The rows and columns of a thread. Emulated arithmetic gains nothing from sharing loads.
_BLOCK, _EMULATED_BLOCK = (8, 4), (2, 1)


@planned
def distances(a: Tensor, b: Tensor, *, metric: str) -> Tensor:
    out = a.backend.empty((*a.shape[:-1], b.shape[-2]), a.dtype)
    _in_pieces(out, a, b, metric)
    return out


def _in_pieces(out: Tensor, a: Tensor, b: Tensor, metric: str) -> None:
    """Halve the outermost axis of the result until one kernel can reach all three arrays."""
    try:
        return _launch(out, a, b, metric)
    except LimitError:
        if out.size == 1:
            raise
    axis = next(axis for axis, size in enumerate(out.shape) if size > 1)
    lefts = (a, a) if axis == out.ndim - 1 else halves(a, axis)
    rights = (b, b) if axis == out.ndim - 2 else halves(b, min(axis, out.ndim - 2))
    for part, left, right in zip(halves(out, axis), lefts, rights):
        _in_pieces(part, left, right, metric)


def _launch(out: Tensor, a: Tensor, b: Tensor, metric: str) -> None:
    element = gpu_of(out).hardware.types[out.dtype]
    rows, columns = _BLOCK if element.native else _EMULATED_BLOCK
    stack, (m, n), features = out.shape[:-2], out.shape[-2:], a.shape[-1]
    down, across = ceil_div(m, rows * THREADS // _ACROSS), ceil_div(n, columns * _ACROSS)
    groups = math.prod(stack) * down * across
    launch(
        "distances",
        groups,
        reads={"a": a, "b": b},
        writes={"out": out},
        params={
            "size": (m, n, features),
            "tiles": (down, across),
            "a_step": a.strides[-2:],
            "b_step": b.strides[-2:],
            "out_step": out.strides[-2],
            "stack": axes(stack, a=a.strides[:-2], b=b.strides[:-2], out=out.strides[:-2]),
        },
        options={
            "T": out.dtype,
            "metric": metric,
            "rows": rows,
            "columns": columns,
            "across": _ACROSS,
        },
        work=out.nbytes + groups * THREADS * rows * columns * features * element.cost // 4,
    )
