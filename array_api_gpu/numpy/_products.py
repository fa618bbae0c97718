"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.array_object import Array
from .._api.composite import composite
from ._common import flat, is_column_major, row_major
from ._operands import ArrayLike, as_array, as_arrays, cast_to, device_of, numpy_for_scalars, store
from ._reductions import sum as total
from ._shapes import with_axes

__all__ = [
    "cross", "dot", "einsum", "einsum_path", "inner", "kron", "outer", "tensordot", "trace", "vdot",
]  # fmt: skip


@composite
@numpy_for_scalars
def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The sum of products over the last axis of `a` and the second to last (or only) of `b`.

    >>> dot([[1, 2], [3, 4]], [1, 1]).tolist()
    [3, 7]
    """
    if type(a) is not Array or type(b) is not Array:
        a, b = as_arrays("dot", a, b)
    matrices = 0 < a.ndim < 3 and 0 < b.ndim < 3 and a.shape[-1] == b.shape[0]
    return store("dot", xp.matmul(a, b) if matrices else xp.dot(a, b), out)


@composite
@numpy_for_scalars
def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of `conj(a) * b`, both flattened."""
    x, y = map(flat, as_arrays("vdot", a, b))
    if x.size != y.size:
        raise ValueError(f"vdot: the arrays have {x.size} and {y.size} elements")
    return xp.matmul(xp.conj(x) if x.dtype.kind == "c" else x, y)


@composite
@numpy_for_scalars
def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of products over the last axis of each."""
    x, y = as_arrays("inner", a, b)
    return tensordot(x, y, ((-1,), (-1,))) if x.ndim and y.ndim else xp.dot(x, y)


@composite
def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The product of each element of `a` with each of `b`, as a matrix."""
    x, y = map(flat, as_arrays("outer", a, b))
    return store("outer", x[:, None] * y, out)


@composite
def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Array:
    """The sum of products over pairs of axes: a number of last and first ones, or two lists."""
    return row_major(xp.tensordot(*as_arrays("tensordot", a, b), axes=axes))


@composite
@numpy_for_scalars
def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    x, y = as_arrays("kron", a, b)
    x, y = with_axes(x, y.ndim), with_axes(y, x.ndim)
    blocks = xp.reshape(x, tuple(size for n in x.shape for size in (n, 1)))
    within = xp.reshape(y, tuple(size for n in y.shape for size in (1, n)))
    return xp.reshape(blocks * within, tuple(m * n for m, n in zip(x.shape, y.shape)))


@composite
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """The cross product of vectors of 3 elements, or of 2, which lie in the plane z = 0."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = as_arrays("cross", a, b)
    x, y = xp.moveaxis(x, axisa, -1), xp.moveaxis(y, axisb, -1)
    if not {x.shape[-1], y.shape[-1]} <= {2, 3}:
        raise ValueError(
            f"cross: needs vectors of 2 or 3 elements, got {x.shape[-1]} and {y.shape[-1]}"
        )

    def term(i: int, j: int) -> Any:
        return x[..., i] * y[..., j] if i < x.shape[-1] and j < y.shape[-1] else 0

    upward = term(0, 1) - term(1, 0)
    if x.shape[-1] == y.shape[-1] == 2:
        return upward
    return xp.stack([term(1, 2) - term(2, 1), term(2, 0) - term(0, 2), upward], axis=axisc)


@composite
def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """The sum of a diagonal of two axes."""
    return total(xp.diagonal(as_array("trace", a), offset, axis1, axis2), -1, dtype, out)


def _array_places(operands: tuple[Any, ...]) -> range:
    """Where the arrays are among `einsum`'s arguments, in either of its forms."""
    by_string = operands and isinstance(operands[0], str)
    return range(1, len(operands)) if by_string else range(0, len(operands) - 1, 2)


@composite
def einsum(
    *operands: Any,
    out: Array | None = None,
    optimize: Any = False,
    dtype: Any = None,
    order: Any = "K",
    casting: Any = "safe",
) -> Array:
    """Sums of products, in Einstein's notation. It always chooses an order of contraction."""
    arguments, device = list(operands), device_of(*operands)
    for place in _array_places(operands):
        x = as_array("einsum", operands[place], device)
        if dtype is not None and not np.can_cast(x.dtype, dtype, casting):
            raise TypeError(f"einsum: cannot cast {x.dtype} to {np.dtype(dtype)} under {casting!r}")
        arguments[place] = cast_to(x, dtype)
    result = xp.einsum(*arguments, optimize=optimize or True)
    if order not in ("K", "A"):
        result = result.copy("F" if is_column_major("einsum", order) else "C")
    return store("einsum", result, out, casting=casting)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> Any:
    """NumPy's order of contraction for operands of these shapes, and its description."""
    outlines = [np.broadcast_to(0, x.shape) if type(x) is Array else x for x in operands]
    return np.einsum_path(*outlines, optimize=optimize)
