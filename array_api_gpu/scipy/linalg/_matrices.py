"""Matrices of special forms."""

from __future__ import annotations

import array_api_gpu as xp

from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core.dtypes import promote
from ..._core.layout import broadcast_shapes
from ..._core.primitives import Select
from ...numpy._operands import ArrayLike
from ._operands import operands_of


@composite
def block_diag(*arrs: ArrayLike) -> Array:
    """A matrix with the given ones along its diagonal, and zeros elsewhere. A vector is a row.

    >>> block_diag([[1, 2]], 3).tolist()
    [[1, 2, 0], [0, 0, 3]]
    """
    blocks = [x[(None,) * (2 - x.ndim)] for x in operands_of("block_diag", *arrs or [[]])]
    stack = broadcast_shapes("block_diag", *[x.shape[:-2] for x in blocks])
    sizes = (sum(x.shape[axis] for x in blocks) for axis in (-2, -1))
    result = blocks[0].backend.full((*stack, *sizes), 0, promote(*[x.dtype for x in blocks]))
    top = left = 0
    for x in blocks:
        bottom, right = top + x.shape[-2], left + x.shape[-1]
        result[..., top:bottom, left:right] = x
        top, left = bottom, right
    return Array(result)


@composite
def toeplitz(c: ArrayLike, r: ArrayLike = None) -> Array:
    """The matrix with constant diagonals whose first column is `c`, and whose first row is `r`.

    By default `r` is the conjugate of `c`. The corner comes from `c`.

    >>> toeplitz([1, 2], [0, 3, 4]).tolist()
    [[1, 3, 4], [2, 1, 3]]
    """
    given = [x if x.ndim else x[None] for x in operands_of("toeplitz", c, *[r] * (r is not None))]
    column, row = given[0], given[0].conj() if r is None else given[1]
    stack = broadcast_shapes("toeplitz", column.shape[:-1], row.shape[:-1])
    backend, rows, columns = column.backend, column.shape[-1], row.shape[-1]
    if not (rows and columns):
        return Array(backend.empty((*stack, rows, columns), promote(column.dtype, row.dtype)))
    parts = [x.broadcast_to((*stack, x.shape[-1])) for x in (column[..., ::-1], row[..., 1:])]
    diagonals = xp.concat([Array(x.moveaxis(-1, 0)) for x in parts])._tensor
    index = backend.arange(columns) - backend.arange(rows)[:, None] + (rows - 1)
    return Array(Select(len(stack))(diagonals, index))
