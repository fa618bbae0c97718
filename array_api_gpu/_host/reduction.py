"""Reductions in NumPy."""

from __future__ import annotations

import math

import numpy as np

from .._core.dtypes import FLOAT64, INT64, numpy_promote
from .._core.layout import Shape
from .._core.primitives import Reduction
from .._core.selections import reduce_filled
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def reduce_chosen(x: Tensor, mask: Tensor, kind: Reduction, differentiable: bool) -> Tensor:
    chosen = as_tensor(as_numpy(x)[as_numpy(mask)], x)
    return reduce(chosen, kind, (0,)) if chosen.size else reduce_filled(kind, x, mask)


def reduce(x: Tensor, kind: Reduction, axes: Shape) -> Tensor:
    array = as_numpy(x)
    # NumPy adds up columns one row after another, which loses the digits of a float32.
    wide = numpy_promote(x.dtype, FLOAT64) if x.dtype.kind in "fc" else x.dtype
    with np.errstate(all="ignore"):
        if kind in ("argmin", "argmax"):
            array = np.moveaxis(array, axes, range(-len(axes), 0))
            rows = array.reshape(*array.shape[: -len(axes)], -1) if array.size else array
            shape = array.shape[: -len(axes)]
            found = getattr(np, kind)(rows, axis=-1) if array.size else np.empty(shape)
            return as_tensor(np.asarray(found, INT64), x)
        if kind == "deviance":
            count = math.prod(array.shape[axis] for axis in axes)
            deviations = array - np.sum(array, axes, wide, keepdims=True) / count
            result = np.sum(deviations * deviations, axes)
        elif kind in ("sum", "prod"):
            result = getattr(np, kind)(array, axes, wide)
        else:
            result = getattr(np, kind)(array, axes)
        return as_tensor(np.asarray(result, x.dtype), x)
