"""Utility functions."""

from __future__ import annotations

from .._core import ops
from .._core.dtypes import BOOL, SCALAR_TYPES, Scalar
from .._core.tensor import apply
from .arguments import as_axis, as_int, operands_of, tensor_of, tensors_of
from .array_object import Array
from .composite import composite
from .joining import join
from .reductions import Axis, reduce_axes, sorted_axes

__all__ = ["all", "any", "diff"]


@composite
def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Array | Scalar | None = None,
    append: Array | Scalar | None = None,
) -> Array:
    """The `n`-th forward difference along `axis`, after `prepend` and `append` are joined on.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> xp.diff(x).tolist()
    [-2, 1]
    """
    tensor = tensor_of("diff", x)
    axis, n = as_axis("diff", axis, tensor.ndim), as_int("diff", "n", n)
    if n < 0:
        raise ValueError(f"diff: n must not be negative, got {n}")
    if prepend is not None or append is not None:
        parts = [_edge(x, part, axis) for part in (prepend, x, append) if part is not None]
        tensor = join("diff", tensors_of("diff", *parts), axis)
    op, length = ops.NOT_EQUAL if tensor.dtype is BOOL else ops.SUBTRACT, tensor.shape[axis]
    if n == 0 or n >= length:
        return Array(tensor.narrow(axis, 0, max(length - n, 0)).clone())
    for end in range(length, length - n, -1):
        tensor = apply(op, tensor.narrow(axis, 1, end), tensor.narrow(axis, 0, end - 1))
    return Array(tensor)


def _edge(x: Array, value: Array | Scalar, axis: int) -> Array:
    """`value` as an array that can be joined to `x`; a scalar becomes one layer."""
    tensor, edge = operands_of("diff", x, value)
    if type(edge) in SCALAR_TYPES:
        edge = tensor.backend.full((), edge, ops.ADD.resolve([tensor.dtype, type(edge)]).output)
    if not edge.ndim:
        edge = edge.broadcast_to((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    return Array(edge)


@composite
def all(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """Whether every element along `axis` is true.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> xp.all(x > 1, axis=1).tolist()
    [False, True]
    """
    truth = tensor_of("all", x).astype(BOOL)
    return Array(reduce_axes("prod", truth, sorted_axes("all", axis, truth), keepdims))


@composite
def any(x: Array, /, *, axis: Axis = None, keepdims: bool = False) -> Array:
    """Whether some element along `axis` is true.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([3, 1, 2])
    >>> bool(xp.any(x > 2))
    True
    """
    truth = tensor_of("any", x).astype(BOOL)
    return Array(reduce_axes("sum", truth, sorted_axes("any", axis, truth), keepdims))
