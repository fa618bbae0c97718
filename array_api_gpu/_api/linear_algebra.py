"""Contractions."""

from __future__ import annotations

from .._core.dtypes import promote
from .._core.layout import broadcast_shapes
from .arguments import tensor_of, tensors_of
from .array import Array

__all__ = ["matmul", "matrix_transpose"]


def matmul(x1: Array, x2: Array, /) -> Array:
    """The matrix product."""
    a, b = tensors_of("matmul", x1, x2)
    dtype = promote(a.dtype, b.dtype)
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    batch = broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2])
    a, b = (x.astype(dtype).broadcast_to(batch + x.shape[-2:]) for x in (a, b))
    out = a.backend.contraction.matmul(a, b)
    return Array(out[..., 0 if x1.ndim == 1 else slice(None), 0 if x2.ndim == 1 else slice(None)])


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    return Array(tensor_of("matrix_transpose", x).mT)
