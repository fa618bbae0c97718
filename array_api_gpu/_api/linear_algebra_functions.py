"""Contractions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.errors import AxisError
from .._core.layout import Layout, Shape, broadcast_shapes, cached, contiguous, strided
from .._core.primitives import (
    MATMUL,
)
from .._core.tensor import Tensor
from .arguments import as_axes, as_int, as_ints, as_shape, tensor_of, tensors_of
from .array_object import Array
from .composite import composite
from .contraction import AxisPair, contract, dot, multipliable

__all__ = ["dot_general", "matmul", "matrix_transpose", "tensordot", "vecdot"]


def matmul(x1: Array, x2: Array, /) -> Array:
    """The matrix product `x1 @ x2` over the last two axes; the others are broadcast.

    A vector counts as a row on the left and a column on the right, and that axis is left out of
    the result. Nothing is conjugated. float16 is summed in float32.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.matmul(x, xp.ones(2)).tolist()
    [3.0, 7.0]
    """
    if type(x1) is type(x2) is Array and x1._tensor.backend is x2._tensor.backend:
        a, b = x1._tensor, x2._tensor
    else:
        a, b = tensors_of("matmul", x1, x2)
    if a.dtype is not b.dtype:
        a, b = multipliable(a, b)
    left, right, result = _as_stacks(a.layout, b.layout)
    if not result.shape:
        return Array(dot(a, b, (0,)))
    a = a if left is a.layout else a.view(left)
    b = b if right is b.layout else b.view(right)
    product = a.backend.bind(MATMUL, a, b)
    return Array(product if product.layout is result else product.view(result))


@cached
def _as_stacks(a: Layout, b: Layout) -> tuple[Layout, Layout, Layout]:
    """The operands as stacks of matrices with one batch shape, and the result's layout."""
    if not a.shape or not b.shape:
        raise ValueError(
            f"matmul: both operands need an axis, got shapes {a.shape} and {b.shape}; "
            "use * to multiply by a scalar"
        )
    if len(a.shape) + len(b.shape) == 3 and a.shape[-1] == b.shape[0] and a.size and b.size:
        if len(a.shape) == 1:
            return strided((1, *a.shape), (0, *a.strides)), b, contiguous(b.shape[1:])
        return a, strided((*b.shape, 1), (*b.strides, 0)), contiguous(a.shape[:1])
    rows, columns = a.shape[-2:-1], b.shape[-1:] if len(b.shape) > 1 else ()
    left = a if rows else strided((1, *a.shape), (0, *a.strides))
    right = b if columns else strided((*b.shape, 1), (*b.strides, 0))
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(
            f"matmul: shapes {a.shape} and {b.shape} do not match; the first has "
            f"{left.shape[-1]} columns, so the second needs that many rows, not {right.shape[-2]}"
        )
    batch = broadcast_shapes("matmul", left.shape[:-2], right.shape[:-2])
    left, right = (
        strided(batch + x.shape[-2:], (0,) * (len(batch) + 2 - len(x.shape)) + x.strides)
        for x in (left, right)
    )
    return left, right, contiguous(as_shape("matmul", batch + rows + columns))


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    tensor = tensor_of("matrix_transpose", x)
    if tensor.ndim < 2:
        raise ValueError(f"matrix_transpose: needs at least two axes, got shape {tensor.shape}")
    return Array(tensor.mT)


@composite
def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sum products over pairs of axes. The result has the other axes of `x1`, then of `x2`.

    `axes` is a pair of axis sequences, or a number: that many of the last axes of `x1` are paired
    with the first of `x2`.
    """
    a, b = tensors_of("tensordot", x1, x2)
    if isinstance(axes, (tuple, list)):
        contracting = _as_pair("tensordot", "axes", axes, a, b)
    else:
        count = as_int("tensordot", "axes", axes)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise AxisError(
                f"tensordot: axes must be from 0 to {min(a.ndim, b.ndim)} for shapes {a.shape} "
                f"and {b.shape}, got {count}"
            )
        ends = range(a.ndim - count, a.ndim), range(count)
        contracting = _as_pair("tensordot", "axes", ends, a, b)
    return _contracted("tensordot", a, b, contracting, ((), ()))


@composite
def dot_general(
    a: Array,
    b: Array,
    /,
    *,
    contracting: tuple[Sequence[int], Sequence[int]],
    batch: tuple[Sequence[int], Sequence[int]] = ((), ()),
) -> Array:
    """Sum products over the `contracting` axes, separately for each index of the `batch` axes.

    Each is a pair: axes of `a`, and the axes of `b` that match them in size. The result has the
    batch axes, then the other axes of `a`, then those of `b`. A stack of matrix products is
    `dot_general(a, b, contracting=((2,), (1,)), batch=((0,), (0,)))`.
    """
    left, right = tensors_of("dot_general", a, b)
    summed = _as_pair("dot_general", "contracting", contracting, left, right)
    shared = _as_pair("dot_general", "batch", batch, left, right)
    if any(set(mine) & set(others) for mine, others in zip(summed, shared)):
        raise ValueError(
            f"dot_general: contracting={summed} and batch={shared} share an axis; name it once"
        )
    return _contracted("dot_general", left, right, summed, shared)


def _as_pair(function: str, name: str, pair: Any, a: Tensor, b: Tensor) -> AxisPair:
    """Axes of `a`, and axes of `b` with the same sizes."""
    if not isinstance(pair, (tuple, list)):
        raise TypeError(
            f"{function}: {name} must be a pair such as ((1,), (0,)), got {type(pair).__name__}"
        )
    if len(pair) != 2:
        raise ValueError(
            f"{function}: {name} must be a pair such as ((1,), (0,)), got {len(pair)} items"
        )
    first = as_axes(function, as_ints(function, name, pair[0]), a.ndim)
    second = as_axes(function, as_ints(function, name, pair[1]), b.ndim)
    sizes = [a.shape[axis] for axis in first], [b.shape[axis] for axis in second]
    if sizes[0] != sizes[1]:
        raise ValueError(
            f"{function}: {name} pairs axes {first} of shape {a.shape} with axes {second} of "
            f"shape {b.shape}; their sizes {sizes[0]} and {sizes[1]} must be equal"
        )
    return first, second


def _contracted(function: str, a: Tensor, b: Tensor, summed: AxisPair, batch: AxisPair) -> Array:
    as_shape(function, _without(a.shape, summed[0]) + _without(b.shape, summed[1] + batch[1]))
    return Array(contract(a, b, summed, batch))


def _without(shape: Shape, axes: Shape) -> Shape:
    return tuple([n for axis, n in enumerate(shape) if axis not in axes])


@composite
def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along an axis; the other axes are broadcast."""
    a, b = tensors_of("vecdot", x1, x2)
    number = as_int("vecdot", "axis", axis)
    if not -min(a.ndim, b.ndim) <= number < min(a.ndim, b.ndim):
        raise AxisError(
            f"vecdot: axis {number} is out of bounds for shapes {a.shape} and {b.shape}"
        )
    if a.shape[number] != b.shape[number]:
        raise ValueError(
            f"vecdot: shapes {a.shape} and {b.shape} differ along axis {number}, "
            "which is never broadcast; make the vectors equally long"
        )
    a = a.conj()
    if number != -1:
        a, b = a.moveaxis(number, -1), b.moveaxis(number, -1)
    if a.shape != b.shape:
        as_shape("vecdot", broadcast_shapes("vecdot", a.shape, b.shape))
    return Array(dot(a, b, (max(a.ndim, b.ndim) - 1,)))
