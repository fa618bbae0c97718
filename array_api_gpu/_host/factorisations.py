"""The factorisations, by NumPy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .._core.primitives import QRMode
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def cholesky(a: Tensor) -> tuple[Tensor, Tensor]:
    factor, failed = _flagging(np.linalg.cholesky, a)
    # Not every LAPACK counts NaN as a failure.
    lost = np.isnan(as_numpy(factor).diagonal(0, -2, -1)).any(axis=-1)
    return factor, as_tensor(as_numpy(failed) | lost, a)


def solve(a: Tensor, b: Tensor | None = None) -> tuple[Tensor, Tensor]:
    return _flagging(np.linalg.inv, a) if b is None else _flagging(np.linalg.solve, a, b)


@np.errstate(all="ignore")
def det(a: Tensor) -> Tensor:
    return as_tensor(np.linalg.det(as_numpy(a)), a)


@np.errstate(all="ignore")
def slogdet(a: Tensor) -> tuple[Tensor, Tensor]:
    sign, logarithm = np.linalg.slogdet(as_numpy(a))
    return as_tensor(sign, a), as_tensor(logarithm, a)


@np.errstate(all="ignore")
def qr(a: Tensor, mode: QRMode) -> tuple[Tensor | None, Tensor]:
    if mode == "r":
        return None, as_tensor(np.linalg.qr(as_numpy(a), "r"), a)
    q, r = np.linalg.qr(as_numpy(a), mode)
    return as_tensor(q, a), as_tensor(r, a)


@np.errstate(all="ignore")
def _flagging(function: Callable[..., np.ndarray], *operands: Tensor) -> tuple[Tensor, Tensor]:
    """The result, shaped like the last operand, and flags: NumPy does not say what failed."""
    arrays = [as_numpy(operand) for operand in operands]
    failed = np.zeros(arrays[0].shape[:-2], bool)
    try:
        result = function(*arrays)
    except np.linalg.LinAlgError:
        result = np.zeros(arrays[-1].shape, arrays[-1].dtype)
        for index in np.ndindex(failed.shape):
            try:
                result[index] = function(*(array[index] for array in arrays))
            except np.linalg.LinAlgError:
                failed[index] = True
    return as_tensor(result, operands[0]), as_tensor(failed, operands[0])
