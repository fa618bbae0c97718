"""What grids and splines share: their arguments, and finding the interval of a point."""

from __future__ import annotations

import array_api_gpu as xp

from ..._api.arguments import tensors_of
from ..._api.array_object import Array
from ..._core.checks import raise_where
from ..._core.dtypes import accumulator_of, floating_of, promote, real_of
from ..._core.primitives import Select
from ...numpy._operands import ArrayLike, as_places, beside


def array_beside(function: str, value: ArrayLike, other: Array) -> Array:
    """Knots and other small parameters may be NumPy's arrays."""
    with beside(other):
        x = as_places(function, value, other.device)
    tensors_of(function, other, x)
    return x


def floating(function: str, values: Array, *coordinates: Array) -> list[Array]:
    """Values and real coordinates, in the one precision that they are computed in."""
    tensors = tensors_of(function, values, *coordinates)
    if any(x.dtype.kind == "c" for x in coordinates):
        raise ValueError(f"{function}: coordinates must be real")
    dtype = accumulator_of(promote(*[floating_of(x.dtype) for x in tensors]))
    return [Array(x.astype(real_of(dtype) if n else dtype)) for n, x in enumerate(tensors)]


def require(condition: Array, message: str) -> None:
    raise_where((~xp.all(condition))._tensor, ValueError, message)


def require_each(conditions: list[Array], message: str) -> None:
    """In one wait. The message has an `{index}` for the first condition that fails."""
    raise_where((~xp.stack([xp.all(x) for x in conditions]))._tensor, ValueError, message)


def interval_of(knots: Array, x: Array) -> Array:
    """The interval of ascending knots that holds each x, or else the nearer end's."""
    return xp.searchsorted(xp.stop_gradient(knots[1:-1]), xp.stop_gradient(x), side="right")


def at(table: Array, *indices: Array) -> Array:
    """`table[indices]`, for indices of one shape that are known to be in range."""
    return Array(Select()(table._tensor, *[x._tensor for x in indices]))


def padded(x: Array, axes: int) -> Array:
    """A view with more axes at the end, to broadcast against values."""
    return x[(..., *[None] * axes)]
