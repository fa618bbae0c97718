"""The ordering primitives in NumPy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core.dtypes import INT64, DType, accumulator_of
from .._core.layout import MAX_RANK
from .._core.primitives import ScanKind
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def select(source: Tensor, *indices: Tensor, place: int) -> Tensor:
    array, key = indexed(source, indices)
    picked = np.asarray(array[key])
    rank = indices[0].ndim
    return as_tensor(np.moveaxis(picked, range(rank), range(place, place + rank)), source)


def scatter(target: Tensor, values: Tensor, *indices: Tensor, distinct: bool) -> None:
    # NumPy writes in the order of memory, so only flat copies make "last" mean row-major.
    array, key = indexed(target, indices)
    rows = np.array(as_numpy(values), order="C").reshape(key[0].size, *array.shape[len(key) :])
    array[tuple(index.flatten() for index in key)] = rows


def indexed(x: Tensor, indices: Sequence[Tensor]) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """An array and its key. NumPy takes 63 index arrays, and among 64 axes one has size 1."""
    array, key = as_numpy(x), list(map(as_numpy, indices))
    if len(key) == MAX_RANK and 1 in x.shape:
        del key[x.shape.index(1)]
        array = array.squeeze(x.shape.index(1))
    return array, tuple(key)


def nonzero(mask: Tensor) -> Tensor:
    return as_tensor(np.flatnonzero(as_numpy(mask)).astype(INT64, copy=False), mask)


def compress(x: Tensor, mask: Tensor) -> Tensor:
    return as_tensor(as_numpy(x)[as_numpy(mask)], x)


def scan(x: Tensor, kind: ScanKind, axis: int, dtype: DType, initial: bool) -> Tensor:
    function = np.cumulative_sum if kind == "sum" else np.cumulative_prod
    terms = as_numpy(x.astype(dtype))
    with np.errstate(all="ignore"):
        totals = function(terms, axis=axis, dtype=accumulator_of(dtype), include_initial=initial)
        return as_tensor(totals.astype(dtype, copy=False), x)


def sort(x: Tensor, *, descending: bool = False) -> Tensor:
    array = as_numpy(x)
    if descending:
        return as_tensor(_reversed(np.sort(_reversed(array), kind="stable")), x)
    return as_tensor(np.sort(array, kind="stable"), x)


def argsort(x: Tensor, *, descending: bool = False) -> Tensor:
    array = _reversed(as_numpy(x)) if descending else as_numpy(x)
    return as_tensor(np.argsort(array, kind="stable").astype(INT64, copy=False), x)


def _reversed(array: np.ndarray) -> np.ndarray:
    """Values in the opposite order, but for NaN. Doing this twice restores every bit."""
    return -array if array.dtype.kind in "fc" else ~array


def search(ordered: Tensor, needles: Tensor, *, right: bool) -> Tensor:
    found = np.searchsorted(as_numpy(ordered), as_numpy(needles), "right" if right else "left")
    return as_tensor(np.asarray(found, INT64), ordered)


def histogram(bins: Tensor, weights: Tensor | None = None, *, size: int, marks: bool) -> Tensor:
    totals = bins.backend.full((size,), 0, INT64 if weights is None else weights.dtype)
    found = np.bincount(as_numpy(bins), None if weights is None else as_numpy(weights))
    as_numpy(totals)[: found.size] = found > 0 if marks else found
    return totals
