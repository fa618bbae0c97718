"""The host back end. It computes at once, so its cells are always stored."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._core.backend import Backend, Reduction
from .._core.cell import Cell
from .._core.dtypes import FLOAT64, INT64, DType, as_dtype, promote
from .._core.errors import OutOfMemoryError
from .._core.layout import Layout, Shape, contiguous, strided
from .._core.operation import COPY, Signature
from .._core.tensor import Tensor
from . import contraction, factorisations, fourier, ordering, spectra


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


class HostBackend(Backend):
    """Computes with NumPy. A cell's allocation is a flat array of bytes."""

    contraction = contraction
    factorisations = factorisations
    fourier = fourier
    ordering = ordering
    spectra = spectra

    def bytes_of(self, cell: Cell) -> np.ndarray:
        return cell.allocation

    def as_numpy(self, tensor: Tensor) -> np.ndarray:
        size, layout = tensor.dtype.itemsize, tensor.layout
        strides = [stride * size for stride in layout.strides]
        memory = self.bytes_of(tensor.cell)
        return np.ndarray(layout.shape, tensor.dtype, memory, tensor.offset * size, strides)

    def adopt(self, array: np.ndarray) -> Tensor:
        """A tensor over the memory of an array that is native-endian and strided in whole items."""
        dtype, size = as_dtype("asarray", array.dtype), array.itemsize
        layout = strided(array.shape, tuple(stride // size for stride in array.strides))
        if array.flags.c_contiguous:
            flat = array.reshape(-1)
        else:
            lowest = array[tuple(slice(None, None, -1 if s < 0 else 1) for s in array.strides)]
            flat = np.lib.stride_tricks.as_strided(lowest, (layout.high - layout.low + 1,), (size,))
        cell = Cell(dtype, contiguous(flat.shape), flat.view(np.uint8))
        return Tensor(self, cell, dtype, layout, -layout.low)

    def empty(self, shape: Shape, dtype: DType) -> Tensor:
        cell = Cell(dtype, contiguous(shape))
        try:
            if not cell.nbytes:  # NumPy limits the other axes of an empty array too
                np.empty(shape, dtype)
            cell.allocation = np.empty(cell.nbytes, np.uint8)
        except (MemoryError, ValueError, OverflowError):
            raise OutOfMemoryError(
                f"cannot allocate {cell.nbytes:,} bytes on the host, for shape {shape}"
            ) from None
        return Tensor(self, cell, dtype, cell.layout)

    def arange(self, size: int) -> Tensor:
        try:
            return self.adopt(np.arange(size, dtype=INT64))
        except (MemoryError, ValueError):
            raise OutOfMemoryError(f"cannot allocate {8 * size:,} bytes on the host") from None

    def map(
        self, signature: Signature, args: Sequence[Any], storage: Layout, result: Layout
    ) -> Tensor:
        tensor = self.empty(storage.shape, signature.output)
        out, function = self.as_numpy(tensor), signature.op.numpy
        with np.errstate(all="ignore"):
            arrays = [
                convert(self.as_numpy(x), dtype) if isinstance(x, Tensor) else np.array(x, dtype)
                for x, dtype in zip(args, signature.inputs)
            ]
            if isinstance(function, np.ufunc):
                function(*arrays, out=out, casting="unsafe")
            else:
                out[...] = arrays[0] if signature.op is COPY else function(*arrays)
        return tensor.view(result)

    def gather(self, source: Tensor, positions: Tensor) -> Tensor:
        flat = self.bytes_of(source.cell)
        flat = flat[: flat.size - flat.size % source.dtype.itemsize].view(source.dtype)
        return self.adopt(np.asarray(flat[self.as_numpy(positions) + source.offset], order="C"))

    def assign(self, target: Tensor, value: Tensor, *, consume: bool = False) -> None:
        out, values = self.as_numpy(target), convert(self.as_numpy(value), target.dtype)
        out[...] = values.copy() if np.may_share_memory(out, values) else values

    def reduce(self, kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
        array = self.as_numpy(x)
        # NumPy adds up columns one row after another, which loses the digits of a float32.
        wide = promote(x.dtype, FLOAT64) if x.dtype.kind in "fc" else x.dtype
        with np.errstate(all="ignore"):
            if kind in ("argmin", "argmax"):
                array = np.moveaxis(array, axes, range(-len(axes), 0))
                rows = array.reshape(*array.shape[: -len(axes)], -1) if array.size else array
                shape = array.shape[: -len(axes)]
                found = getattr(np, kind)(rows, axis=-1) if array.size else np.empty(shape)
                return self.adopt(np.asarray(found, INT64))
            if kind == "spread":
                count = math.prod(array.shape[axis] for axis in axes)
                deviations = array - np.sum(array, axes, wide, keepdims=True) / count
                result = np.sum(deviations * deviations, axes)
            elif kind in ("sum", "prod"):
                result = getattr(np, kind)(array, axes, wide)
            else:
                result = getattr(np, kind)(array, axes)
            return self.adopt(np.asarray(result, x.dtype))

    def evaluate(self, tensors: Iterable[Tensor]) -> None:
        """Nothing is ever pending here."""

    def peek(self, status: Tensor) -> np.ndarray:
        return self.as_numpy(status).copy()

    def synchronize(self) -> None:
        """Nothing is ever queued here."""
