"""Matrix products in NumPy."""

from __future__ import annotations

import numpy as np

from .._core.dtypes import accumulator_of, numpy_promote
from .._core.tensor import Tensor
from .memory import as_numpy


def matmul(a: Tensor, b: Tensor) -> Tensor:
    dtype = numpy_promote(a.dtype, b.dtype)
    # Allocating through the back end reports a result that is too large in the usual way.
    out = a.backend.empty((*a.shape[:-1], b.shape[-1]), accumulator_of(dtype))
    if out.size:  # NumPy would visit each empty matrix of a stack
        with np.errstate(all="ignore"):
            np.matmul(as_numpy(a), as_numpy(b), out=as_numpy(out), dtype=out.dtype)
    return out.astype(dtype)
