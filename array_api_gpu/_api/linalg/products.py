"""The functions of `linalg` that are products and sums."""

from __future__ import annotations

import math

from ..._core import ops
from ..._core.dtypes import DTypeLike, as_dtype, promote
from ..._core.errors import AxisError
from ..._core.layout import broadcast_shapes
from ..._core.operation import NUMERIC
from ..._core.primitives import (
    MATMUL,
)
from ..._core.tensor import Tensor, apply
from .. import statistical_functions as statistics
from ..arguments import as_axes, as_float, as_int, as_shape, tensor_of, tensors_of
from ..array_object import Array
from ..composite import composite
from ..linear_algebra_functions import matmul, matrix_transpose, tensordot, vecdot
from .checks import as_floating, as_result, matrices_of
from .factorisations import solved

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_power",
    "matrix_transpose",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


@composite
def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross products of the 3-element vectors along `axis`; the other axes are broadcast."""
    a, b = tensors_of("cross", x1, x2, kinds=NUMERIC)
    number, shapes = as_int("cross", "axis", axis), f"shapes {a.shape} and {b.shape}"
    if not -min(a.ndim, b.ndim) <= number < min(a.ndim, b.ndim):
        raise AxisError(f"cross: axis {number} is out of bounds for {shapes}")
    if not a.shape[number] == b.shape[number] == 3:
        raise ValueError(f"cross: axis {number} must have size 3 in both arrays, got {shapes}")
    a, b = a.moveaxis(number, -1), b.moveaxis(number, -1)
    shape = as_shape("cross", broadcast_shapes("cross", a.shape, b.shape))
    result = a.backend.empty(shape, promote(a.dtype, b.dtype))
    for i, j, k in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        result[..., i] = a[..., j] * b[..., k] - a[..., k] * b[..., j]
    return Array(result.moveaxis(-1, number))


@composite
def outer(x1: Array, x2: Array, /) -> Array:
    """The matrix of the products `x1[i] * x2[j]` of two vectors."""
    a, b = tensors_of("outer", x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(
            f"outer: needs two vectors, got shapes {a.shape} and {b.shape}; flatten them with "
            "reshape(x, (-1,))"
        )
    as_shape("outer", a.shape + b.shape)
    return Array(a[:, None] * b)


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A view of a diagonal of each matrix. A positive `offset` is above the main one."""
    return Array(matrices_of("diagonal", x).diagonal(as_int("diagonal", "offset", offset)))


@composite
def trace(x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of a diagonal of each matrix. Integers are summed in 64 bits, as by `sum`."""
    elements = matrices_of("trace", x).diagonal(as_int("trace", "offset", offset))
    dtype = None if dtype is None else as_dtype("trace", dtype)
    return statistics.sum(Array(elements), axis=-1, dtype=dtype)


@composite
def matrix_power(x: Array, n: int, /) -> Array:
    """Each matrix to the power `n`, by repeated squaring.

    A negative power is that of the inverse, and raises `LinAlgError` if there is none.
    """
    given = matrices_of("matrix_power", x, square=True)
    n = as_int("matrix_power", "n", n)
    if n < 0:
        return as_result(_power(solved("matrix_power", as_floating(given)), -n), given)
    if n > 0:
        return Array(_power(given, n))
    identity = given.backend.full(given.shape, 0, given.dtype)
    identity.diagonal().assign(1)
    return Array(identity)


def _power(a: Tensor, n: int) -> Tensor:
    result, multiply = a, MATMUL
    if n == 1 or not a.size:
        return a.clone()
    for bit in f"{n:b}"[1:]:
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, a)
    return result


@composite
def vector_norm(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: int | float = 2,
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` along `axis`, or over all elements.

    An `ord` of inf gives the largest magnitude, -inf the smallest, and 0 the count of nonzeros.

    >>> import array_api_gpu as xp
    >>> float(xp.linalg.vector_norm(xp.asarray([3.0, 4.0])))
    5.0
    """
    given = tensor_of("vector_norm", x)
    axes = as_axes("vector_norm", axis, given.ndim)
    order = as_float("vector_norm", "ord", ord)
    a = as_floating(given)

    def total(terms: Tensor) -> Tensor:
        return statistics.sum(Array(terms), axis=axes, keepdims=keepdims)._tensor

    if order == 2:
        parts = [apply(ops.REAL_PART, a), apply(ops.IMAG, a)] if a.dtype.kind == "c" else [a]
        first, *others = (apply(ops.SQUARE, part) for part in parts)
        return as_result(apply(ops.SQRT, total(sum(others, first))), given)
    sizes, empty = abs(a), any(not a.shape[each] for each in axes)
    if order == 1 or (order == math.inf and empty):
        norm = total(sizes)
    elif order == 0:
        norm = total(apply(ops.NOT_EQUAL, a, 0).astype(sizes.dtype))
    elif not math.isinf(order):
        norm = apply(ops.POW, total(apply(ops.POW, sizes, order)), 1 / order)
    elif empty:
        raise ValueError(f"vector_norm: ord=-inf is not defined for the empty axes of {a.shape}")
    else:
        extreme = statistics.max if order > 0 else statistics.min
        norm = extreme(Array(sizes), axis=axes, keepdims=keepdims)._tensor
    return as_result(norm, given)
