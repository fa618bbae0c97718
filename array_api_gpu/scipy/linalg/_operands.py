"""What the functions here ask of their arguments."""

from __future__ import annotations

from typing import Any

from ..._api.arguments import tensors_of
from ..._api.array_object import Array
from ..._api.linalg.checks import matrices_of
from ..._core import ops
from ..._core.checks import raise_where
from ..._core.dtypes import accumulator_of, floating_of, promote
from ..._core.tensor import Tensor, apply
from ...numpy._operands import as_arrays


class LinAlgWarning(RuntimeWarning):
    """A result was computed, but its matrix is singular."""


def operands_of(function: str, *values: Any) -> list[Tensor]:
    """Arrays, lists or scalars as tensors on one device."""
    return tensors_of(function, *as_arrays(function, *values))


def floating(function: str, *values: Any, check_finite: bool) -> list[Tensor]:
    """`operands_of`, in the one dtype that they are computed in."""
    tensors = operands_of(function, *values)
    dtype = accumulator_of(promote(*[floating_of(x.dtype) for x in tensors]))
    if check_finite and (flag := any_of(*[~apply(ops.ISFINITE, x) for x in tensors])):
        raise_where(flag, ValueError, f"{function}: the arrays must not contain infinities or NaN")
    return [x.astype(dtype) for x in tensors]


def square(function: str, a: Tensor) -> Tensor:
    return matrices_of(function, Array(a), square=True)


def any_of(*masks: Tensor) -> Tensor | None:
    """Whether any element of any mask is true, or None if they have no elements."""
    backend = masks[0].backend
    flags = [
        backend.reduce("max", x, tuple(range(x.ndim))) if x.ndim else x for x in masks if x.size
    ]
    return sum(flags[1:], flags[0]) if flags else None
