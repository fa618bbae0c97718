"""Choosing between arrays, and differences."""

from __future__ import annotations

from typing import Any

from .._core import ops
from .._core.dtypes import BOOL, SCALAR_TYPES, Scalar
from .._core.errors import named_errors
from .._core.operation import WHERE
from .._core.tensor import apply
from .arguments import as_axis, as_int, elementwise, operands_of, tensor_of
from .array import Array
from .joining import concat
from .searching import indices_of_nonzeros

__all__ = ["diff", "where"]


def where(
    condition: Array, x1: Array | Scalar | None = None, x2: Array | Scalar | None = None, /
) -> Any:
    """`x1` where `condition` is true, else `x2`. With neither, `nonzero(condition)`."""
    if x1 is None and x2 is None:
        return indices_of_nonzeros("where", condition)
    if x1 is None or x2 is None:
        raise ValueError("where: needs both x1 and x2, or neither")
    return elementwise(WHERE, condition, x1, x2)


@named_errors
def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Array | Scalar | None = None,
    append: Array | Scalar | None = None,
) -> Array:
    """The `n`-th forward difference along `axis`, after `prepend` and `append` are joined on."""
    tensor = tensor_of("diff", x)
    axis, n = as_axis("diff", axis, tensor.ndim), as_int("diff", "n", n)
    if n < 0:
        raise ValueError(f"diff: n must not be negative, got {n}")
    if prepend is not None or append is not None:
        parts = [_edge(x, part, axis) for part in (prepend, x, append) if part is not None]
        tensor = concat(parts, axis=axis)._tensor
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
