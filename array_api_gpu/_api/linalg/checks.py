"""What the functions of `linalg` ask of their arguments, and how they report a failure."""

from __future__ import annotations

from typing import Any

from ..._core.checks import raise_where
from ..._core.dtypes import FLOAT16, accumulator_of, floating_of, real_of
from ..._core.errors import LinAlgError
from ..._core.tensor import Tensor
from ..arguments import tensor_of
from ..array_object import Array


def matrices_of(function: str, x: Any, *, square: bool = False) -> Tensor:
    """The tensor inside an argument that must be a matrix or a stack of them."""
    tensor = tensor_of(function, x)
    shape = tensor.shape
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        wanted = "square matrices, of shape (..., n, n)" if square else "shape (..., m, n)"
        # As in NumPy. It is a ValueError too.
        raise LinAlgError(f"{function}: needs {wanted}, got shape {shape}")
    return tensor


def as_floating(x: Tensor) -> Tensor:
    """`x` in the dtype that is computed in: float32, float64, complex64 or complex128."""
    return x.astype(accumulator_of(floating_of(x.dtype)))


def as_result(result: Tensor, like: Tensor) -> Array:
    """A floating result as an array. Where the input `like` was float16, a real result is too."""
    halve = like.dtype is FLOAT16 and real_of(result.dtype) is result.dtype
    return Array(result.astype(FLOAT16) if halve else result)


def raise_if_failed(function: str, failed: Tensor, problem: str) -> None:
    """Name the first matrix whose flag is set in `failed`, which has the stack's shape.

    `problem` goes on from "the matrix", as in "is singular".
    """
    which = "matrix [{index}] of the stack" if failed.shape else "the matrix"
    raise_where(failed, LinAlgError, f"{function}: {which} {problem}")
