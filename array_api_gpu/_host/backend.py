"""The host back end. It computes at once, so its storages are always in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import primitives
from .._core.abstract import conform, elementwise_type
from .._core.accumulation import ScatterAdd
from .._core.control_flow import Loop, While
from .._core.distances import Distances
from .._core.dtypes import DType, as_dtype
from .._core.errors import OutOfMemoryError
from .._core.layout import Layout, Shape, contiguous, strided
from .._core.lock import Lock
from .._core.lu import Lu, RowOrder
from .._core.operation import Op, Signature
from .._core.polyphase import Polyphase
from .._core.primitives import Range
from .._core.program import Program
from .._core.recurrence import Recurrence, SolveTridiagonal
from .._core.sparse import SegmentSum, SparseProduct
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Tensor, check_devices
from .._core.triangular import SolveUpper
from . import contraction, elementwise, factorisations, fourier, image, ordering, reduction, spectra
from .accumulation import scatter_add
from .distances import distances
from .memory import HostMemory, as_numpy
from .polyphase import polyphase
from .recurrence import recurrence, solve_tridiagonal
from .sparse import segment_sum, sparse_product
from .triangular import lu, row_order, solve_upper

_FUNCTIONS: dict[type, Callable[..., Any]] = {
    primitives.Argsort: ordering.argsort,
    primitives.Assign: elementwise.assign,
    primitives.Cholesky: factorisations.cholesky,
    primitives.Compress: ordering.compress,
    primitives.Det: factorisations.det,
    Distances: distances,
    primitives.Eig: spectra.eig,
    primitives.Eigh: spectra.eigh,
    primitives.Fft: fourier.transform,
    primitives.Histogram: ordering.histogram,
    primitives.Irfft: fourier.half_to_real,
    Lu: lu,
    primitives.Matmul: contraction.matmul,
    primitives.Nonzero: ordering.nonzero,
    Polyphase: polyphase,
    primitives.QR: factorisations.qr,
    Recurrence: recurrence,
    primitives.Reduce: reduction.reduce,
    primitives.ReduceChosen: reduction.reduce_chosen,
    primitives.Rfft: fourier.real_to_half,
    RowOrder: row_order,
    primitives.Scan: ordering.scan,
    primitives.Scatter: ordering.scatter,
    ScatterAdd: scatter_add,
    primitives.Search: ordering.search,
    SegmentSum: segment_sum,
    primitives.Select: ordering.select,
    primitives.Slogdet: factorisations.slogdet,
    primitives.Solve: factorisations.solve,
    SolveTridiagonal: solve_tridiagonal,
    SolveUpper: solve_upper,
    primitives.Sort: ordering.sort,
    SparseProduct: sparse_product,
    primitives.Svd: spectra.svd,
    **image.FUNCTIONS,
}


class HostBackend(HostMemory):
    """Computes with NumPy. A storage's allocation is a flat array of bytes."""

    def __init__(self) -> None:
        self.lock = Lock()

    def run(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        if isinstance(primitive, primitives.Empty):
            return self.allocate(operands[0].shape, primitive.dtype)
        if not isinstance(primitive, (Op, Signature)):
            return self._run_whole(primitive, operands)
        check_devices(primitive.name, self, operands)
        signature, storage, layout, layouts = elementwise_type(primitive, operands)
        stretched = iter(layouts)
        arguments = [
            x.view(next(stretched)) if type(x) is Tensor else x
            for x in operands
            if type(x) is not Layout
        ]
        result = self.allocate(storage.shape, signature.output)
        elementwise.compute(signature, arguments, result)
        return result.view(layout)

    def _run_whole(self, primitive: primitives.Primitive, operands: tuple[Any, ...]) -> Any:
        if primitive.expand:
            return primitive.expand(*operands)
        check_devices(primitive.name, self, operands)
        if isinstance(primitive, Program):
            return primitive.evaluate(self, operands)
        if isinstance(primitive, (Loop, While)):
            return primitive.turn_by_turn(self, operands)
        results = _FUNCTIONS[type(primitive)](*operands, **primitive.parameters)
        return (
            conform(results, primitive.abstract_eval(*operands)) if primitive.is_typed else results
        )

    def allocate(self, shape: Shape, dtype: DType) -> Tensor:
        layout = contiguous(shape)
        nbytes = layout.size * dtype.itemsize
        try:
            if not nbytes:  # NumPy limits the other axes of an empty array too
                np.empty(shape, dtype)
            return Tensor(self, Storage.of(nbytes, np.empty(nbytes, np.uint8)), dtype, layout)
        except (MemoryError, ValueError, OverflowError):
            raise OutOfMemoryError(
                f"cannot allocate {nbytes:,} bytes on the host, for shape {shape}"
            ) from None

    def adopt(self, array: np.ndarray) -> Tensor:
        """A tensor over the memory of an array that is native-endian and strided in whole items."""
        dtype, size = as_dtype("asarray", array.dtype), array.itemsize
        layout = strided(array.shape, tuple(stride // size for stride in array.strides))
        if array.flags.c_contiguous:
            flat = array.reshape(-1)
        else:
            lowest = array[tuple(slice(None, None, -1 if s < 0 else 1) for s in array.strides)]
            flat = np.lib.stride_tricks.as_strided(lowest, (layout.high - layout.low + 1,), (size,))
        return Tensor(
            self, Storage.of(flat.nbytes, flat.view(np.uint8)), dtype, layout, -layout.low
        )

    def read_status(self, status: Tensor) -> np.ndarray:
        return as_numpy(status).copy()

    def measure(self, tensors: Sequence[Tensor], exact: bool) -> list[Range]:
        return [(int(array.min()), int(array.max())) for array in map(as_numpy, tensors)]
