"""Sums and products over compressed rows."""

from __future__ import annotations

import numpy as np

from .._core.dtypes import accumulator_of
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def segment_sum(data: Tensor, indptr: Tensor, milestones: Tensor) -> Tensor:
    with np.errstate(all="ignore"):
        return as_tensor(_row_sums(as_numpy(data), as_numpy(indptr)).astype(data.dtype), data)


def sparse_product(
    data: Tensor, indptr: Tensor, milestones: Tensor, indices: Tensor, x: Tensor
) -> Tensor:
    values, pointers, places = as_numpy(data), as_numpy(indptr), as_numpy(indices)
    out = np.empty((indptr.size - 1, *x.shape[1:]), x.dtype)
    with np.errstate(all="ignore"):
        # By columns, so that the terms take no more memory than the matrix.
        for column, sums in zip(np.atleast_2d(as_numpy(x).T), np.atleast_2d(out.T)):
            terms = np.multiply(values, column[places], dtype=accumulator_of(x.dtype))
            sums[...] = _row_sums(terms, pointers)
    return as_tensor(out, x)


def _row_sums(terms: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    sums = np.zeros(indptr.size - 1, accumulator_of(terms.dtype))
    filled = indptr[:-1] < indptr[1:]
    sums[filled] = np.add.reduceat(terms, indptr[:-1][filled], dtype=sums.dtype)
    return sums
