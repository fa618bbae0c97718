"""Elementwise operations and assignment in NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from .._core.dtypes import DType, convert_scalar
from .._core.operation import COPY, GATHER, POSITION, Signature
from .._core.tensor import Tensor
from .memory import HostMemory, as_numpy


def convert(array: np.ndarray, dtype: DType) -> np.ndarray:
    """`array` as `dtype`, with the kernels' rule where C leaves a conversion undefined."""
    if array.dtype == dtype:
        return array
    if array.dtype.kind == "c" and dtype.kind not in "bc":
        array = array.real
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
    if array.dtype.kind == "f" and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        result[array <= np.float64(limits.min)] = limits.min
        result[array >= np.float64(limits.max)] = limits.max
        result[np.isnan(array)] = 0
    return result


@np.errstate(all="ignore")
def compute(signature: Signature, operands: Sequence[Any], result: Tensor) -> None:
    """Fill `result` from scalars, and from tensors of its shape."""
    out, op = as_numpy(result), signature.op
    if signature is POSITION:
        out[...] = np.arange(out.size)
        return
    if op is GATHER:
        source, positions = operands
        flat = cast(HostMemory, source.backend).bytes_of(source.storage)
        flat = flat[: flat.size - flat.size % source.dtype.itemsize].view(source.dtype)
        out[...] = flat[as_numpy(positions) + source.offset]
        return
    arrays = [
        convert(as_numpy(x), dtype)
        if type(x) is Tensor
        else np.array(convert_scalar(op.name, x, dtype), dtype)
        for x, dtype in zip(operands, signature.inputs)
    ]
    if isinstance(op.numpy, np.ufunc):
        op.numpy(*arrays, out=out, casting="unsafe")
    else:
        out[...] = arrays[0] if op is COPY else op.numpy(*arrays)


def assign(target: Tensor, value: Tensor) -> None:
    out, values = as_numpy(target), convert(as_numpy(value), target.dtype)
    out[...] = values.copy() if np.may_share_memory(out, values) else values
