"""What the factorisations share. Inside this package a stack has exactly one leading axis."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec

from ..._core import ops
from ..._core.dtypes import INT32, DType, real_of
from ..._core.errors import LimitError
from ..._core.layout import Shape, ceil_div
from ..._core.tensor import Backend, Tensor, apply, where
from ..launch import gpu_of, launch

THREADS = 256
"""The largest workgroup that every adapter has."""

ENOUGH_GROUPS = 128
"""With fewer workgroups than this, a large GPU is partly idle."""

_Parameters = ParamSpec("_Parameters")


class Kit(NamedTuple):
    """What a kernel for one dtype has to work with on one adapter."""

    roomy: bool
    """Whether long unrolled code with many registers pays. It compiles too slowly for emulated
    types and software adapters."""
    coarse: bool
    """Whether sizes are rounded up further, to compile fewer kernels."""
    itemsize: int
    types: dict[str, DType]
    """The type variables of the kernels."""
    cost: int

    def bucket(self, size: int) -> int:
        """The power of two that a kernel is compiled for, to hold `size`."""
        bits = (size - 1).bit_length()
        return 1 << (max(bits + bits % 2, 4) if self.coarse else max(bits, 2))

    def is_small(self, size: int) -> bool:
        """Whether a whole square matrix is factored in one launch."""
        return self.bucket(size) ** 2 * self.itemsize <= 1 << 14 if self.roomy else size <= 16

    def work(self, multiply_adds: int) -> int:
        """The `work` of a launch. These kernels reach a fraction of the peak rate."""
        return multiply_adds * self.cost * self.itemsize // 8


def kit_of(x: Tensor) -> Kit:
    hardware, dtype = gpu_of(x).hardware, x.dtype
    type = hardware.types[dtype]
    roomy = type.native and not hardware.software and hardware.workgroup_bytes >= 1 << 15
    return Kit(roomy, not roomy, dtype.itemsize, {"T": dtype, "R": real_of(dtype)}, type.cost)


def as_stack(x: Tensor) -> Tensor:
    return x if x.ndim == 3 else x.reshape((math.prod(x.shape[:-2]), *x.shape[-2:]))


def unstacked(x: Tensor, stack: Shape) -> Tensor:
    """`x` with its leading axis split into the shape `stack`."""
    return x.reshape((*stack, *x.shape[1:]))


def empty_by_columns(backend: Backend, shape: Shape, dtype: DType) -> Tensor:
    """Memory for column-major matrices."""
    return backend.empty((*shape[:-2], shape[-1], shape[-2]), dtype).mT


def workspace(like: Tensor, columns: int) -> Tensor:
    """Column-major matrices as high as those of `like`, with columns aligned for vector loads."""
    count, rows, _ = like.shape
    padded = count, ceil_div(rows, 4) * 4, columns
    return empty_by_columns(like.backend, padded, like.dtype)[:, :rows]


def diagonal_offsets(x: Tensor) -> Tensor:
    """The column minus the row of each element of a matrix of `x`, deferred."""
    rows, columns = (x.backend.arange(size).astype(INT32) for size in x.shape[-2:])
    return columns - rows[:, None]


def identity_like(x: Tensor) -> Tensor:
    return apply(ops.EQUAL, diagonal_offsets(x), 0).astype(x.dtype).broadcast_to(x.shape)


def upper_triangle(x: Tensor) -> Tensor:
    return where(diagonal_offsets(x) >= 0, x, 0)


def splitting(
    function: Callable[_Parameters, None], *, columns: bool = False
) -> Callable[_Parameters, None]:
    """Makes a function halve its stacks while they span too many pages. It must be safe to start
    again after a `LimitError`."""

    @functools.wraps(function)
    def split(*arguments: Any, **named: Any) -> None:
        try:
            function(*arguments, **named)
        except LimitError:
            count, *_, width = arguments[0].shape
            if count > 1:
                for half in _halves(count):
                    parts = {name: _cut(x, half) for name, x in named.items()}
                    split(*(_cut(x, half) for x in arguments), **parts)
            elif columns and width > 1:
                for half in _halves(width):
                    split(*(x[..., half] for x in arguments), **named)
            else:
                raise

    return split


def splitting_columns(function: Callable[_Parameters, None]) -> Callable[_Parameters, None]:
    """`splitting`, and then halving the last axis of the positional arguments."""
    return splitting(function, columns=True)


@splitting_columns
def balance_columns(a: Tensor, scales: Tensor, *, restore: bool = False) -> None:
    """Scale extreme columns by powers of two, which go to `scales`; or undo that."""
    count, rows, columns = a.shape
    launch(
        "linalg/balance",
        count * columns,
        threads=64,
        writes={"a": a, "scales": scales},
        params={"rows": rows, "columns": columns, "a": a.strides, "scales": scales.strides},
        options={**kit_of(a).types, "hermitian": False, "restore": restore},
    )


def _halves(size: int) -> tuple[slice, slice]:
    return slice(size // 2), slice(size // 2, size)


def _cut(x: Any, part: slice) -> Any:
    return x[part] if isinstance(x, Tensor) else x
