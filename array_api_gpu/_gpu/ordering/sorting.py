"""Stable sorts of any dtype and length, built on the radix sort."""

from __future__ import annotations

import contextlib

import numpy as np

from ..._core import ops
from ..._core.dtypes import INT64, as_dtype
from ..._core.errors import LimitError
from ..._core.tensor import Tensor, apply
from ..launch import gpu_of
from .gather import select
from .pieces import halves
from .radix import radix_sort
from .searching import search
from .slots import write_slots


def sort(x: Tensor, *, descending: bool = False) -> Tensor:
    if x.dtype.kind == "c":
        return _arranged(x, argsort(x, descending=descending))
    return _sort(x, descending, indices=False).bounded(x.bounds)


def argsort(x: Tensor, *, descending: bool = False) -> Tensor:
    if x.dtype.kind != "c":
        order = _sort(x, descending, indices=True)
    else:
        # From the least significant key to the most, as the digits of one key are.
        order = _sort(apply(ops.IMAG, x), descending, indices=True)
        for key, down in ((apply(ops.REAL_PART, x), descending), (apply(ops.ISNAN, x), False)):
            order = _arranged(order, _sort(_arranged(key, order), down, indices=True))
    return order.bounded((0, x.shape[-1] - 1))


def _arranged(x: Tensor, order: Tensor) -> Tensor:
    if not x.size:
        return x.copy()
    grid = (x.size // x.shape[-1], x.shape[-1])
    rows = x.backend.arange(grid[0])[:, None].broadcast_to(grid)
    return select(x.reshape(grid), rows, order.reshape(grid)).reshape(x.shape)


def _sort(x: Tensor, descending: bool, *, indices: bool) -> Tensor:
    dtype = INT64 if indices else x.dtype
    with contextlib.suppress(LimitError):
        return radix_sort(x, descending, indices=indices).astype(dtype)
    out, keys = x.backend.empty(x.shape, dtype), _mirrored(x) if descending else x
    for row in np.ndindex(x.shape[:-1]):
        _merge_halves(keys[row], out[row], indices)
    return _mirrored(out) if descending and not indices else out


def _mirrored(x: Tensor) -> Tensor:
    """Values in the opposite order, but for NaN. Doing this twice restores every bit."""
    if x.dtype.kind != "f":
        return ~x
    bits = x.reinterpret(as_dtype("sort", np.dtype(f"u{x.dtype.itemsize}")))
    return apply(ops.BITWISE_XOR, bits, 1 << 8 * x.dtype.itemsize - 1).reinterpret(x.dtype)


def _merge_halves(x: Tensor, out: Tensor, indices: bool) -> None:
    """Sort a vector's halves. An element's place is its own in one, plus its rank in the other."""
    gpu, parts = gpu_of(x), halves(x, 0)
    moved = [_sort(part, False, indices=indices) for part in parts]
    ordered = [select(part, order) for part, order in zip(parts, moved)] if indices else moved
    for half in (0, 1):
        own, other = ordered[half], ordered[1 - half]
        places = search(other, own, right=bool(half)) + gpu.arange(own.size)
        values = moved[half] + other.size if indices and half else moved[half]
        write_slots(out, places, values, distinct=True)
