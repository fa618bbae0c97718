"""LU factors that are kept for later: their primitives, and the solves that use them."""

from __future__ import annotations

from . import ops
from .dtypes import INT64
from .primitives import Argsort, Primitive, Select, Type, Typed, row_major
from .tensor import Tensor, apply, where
from .triangular import SolveUpper


class Lu(Primitive):
    """(a) -> (factors, swaps) of matrices that are not empty, by partial pivoting.

    `factors` holds U, and L without its unit diagonal. Step k exchanged row k with row `swaps[k]`.
    """

    def abstract_eval(self, a: Typed) -> tuple[Type, Type]:
        swaps = row_major(INT64, (*a.shape[:-2], min(a.shape[-2:])))
        return row_major(a.dtype, a.shape), swaps


class RowOrder(Primitive):
    """(swaps) -> for each of `rows`, the row that those exchanges bring there."""

    rows: int

    def abstract_eval(self, swaps: Typed) -> Type:
        return row_major(INT64, (*swaps.shape[:-1], self.rows))


def substituted(a: Tensor, b: Tensor, *, lower: bool, unit: bool = False) -> Tensor:
    """The x with a @ x = b, from one triangle of `a`. With `unit`, its diagonal is 1."""
    if not b.size:
        return b.copy()
    if unit:
        index = a.backend.arange(a.shape[-1])
        a = where(apply(ops.EQUAL, index[:, None], index), 1, a)
    if not lower:
        return SolveUpper()(a, b)
    return SolveUpper()(a[..., ::-1, ::-1], b[..., ::-1, :])[..., ::-1, :].copy()


def rows_at(x: Tensor, order: Tensor) -> Tensor:
    """The rows of each matrix in an `order` that `RowOrder` gave."""
    return Select()(x, *_key(order))


def rows_to(x: Tensor, order: Tensor) -> Tensor:
    """The inverse of `rows_at`."""
    return rows_at(x, Argsort()(order.copy().bounded((0, order.shape[-1] - 1))))


def _key(order: Tensor) -> list[Tensor]:
    stack = [
        order.backend.arange(size)[(..., *[None] * (order.ndim - 1 - axis))]
        for axis, size in enumerate(order.shape[:-1])
    ]
    return [index.broadcast_to(order.shape) for index in (*stack, order)]
