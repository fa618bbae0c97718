"""What the ordering kernels share: widths, and ways to cut an array of several pages."""

from __future__ import annotations

from ..._core.dtypes import FLOAT16, FLOAT32, INT32, UINT32, UINT64, DType, real_of
from ..._core.layout import ceil_div
from ..._core.tensor import Tensor
from ..launch import Gpu, gpu_of

THREADS = 256


def groups_for(size: int, per_group: int = THREADS) -> int:
    return ceil_div(size, per_group)


def widened(dtype: DType) -> DType:
    """A dtype of a word or more that holds `dtype`. Narrower ones are slow to store one by one."""
    return dtype if dtype.itemsize >= 4 else FLOAT32 if dtype is FLOAT16 else INT32


def bits_of(dtype: DType) -> DType:
    """The unsigned dtype in which a kernel holds the bits of one component."""
    return UINT64 if real_of(dtype).itemsize == 8 else UINT32


def flat(x: Tensor) -> Tensor:
    """The elements in row-major order, one after another in memory."""
    is_flat = x.layout.is_contiguous and len(x.layout.shape) == 1
    return x if is_flat else x.contiguous().reshape((x.size,))


def piece_length(gpu: Gpu) -> int:
    """So short that a vector of any dtype touches three pages at most."""
    return gpu.hardware.page_bytes // 8


def pieces(x: Tensor) -> list[tuple[int, int]]:
    step = piece_length(gpu_of(x))
    return [(start, min(start + step, x.size)) for start in range(0, x.size, step)]


def halves(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    size = x.shape[axis]
    return x.narrow(axis, 0, size // 2), x.narrow(axis, size // 2, size)


def reach(x: Tensor, axis: int) -> int:
    """How many bytes an axis spans; of a broadcast one, how many it would."""
    size = x.shape[axis]
    return size * max(abs(x.strides[axis]), 1) * x.dtype.itemsize if size > 1 else 0
