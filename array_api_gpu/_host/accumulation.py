"""Accumulating at indices in NumPy."""

from __future__ import annotations

import numpy as np

from .._core.accumulation import Accumulation
from .._core.dtypes import accumulator_of
from .._core.tensor import Tensor
from .memory import as_numpy
from .ordering import indexed

_UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def scatter_add(target: Tensor, values: Tensor, *indices: Tensor, kind: Accumulation) -> None:
    array, key = indexed(target, indices)
    totals = array.astype(accumulator_of(target.dtype), copy=False)
    # Copies, since the operands may be parts of the target.
    key = tuple(index.flatten() for index in key)
    rows = np.array(as_numpy(values), totals.dtype, order="C")
    with np.errstate(all="ignore"):
        _UFUNCS[kind].at(totals, key, rows.reshape(key[0].size, *array.shape[len(key) :]))
        if totals is not array:
            array[key] = totals[key]
