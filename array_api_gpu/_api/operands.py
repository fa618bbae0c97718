"""What the operators of `Array` make of their other operand."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import array_api_compat as compat
import numpy as np

from .._core.dtypes import (
    SCALAR_TYPES,
    as_dtype,
    precision_of,
    promote,
    weakened,
)
from .._core.selections import Selected
from .._core.tensor import Tensor
from .._devices.known import known_number
from .._transforms.numbers import OPERATORS
from .base import ArrayBase, namespaces
from .implicit import is_allowed, is_uploadable, not_an_array, uploaded

_EXACT_INTEGERS = 1 << 24

_FOREIGN = (compat.is_numpy_array, compat.is_torch_array, compat.is_jax_array, compat.is_cupy_array)
_OPERATORS = {op.name: f for op, f in OPERATORS.items()} | {"matmul": operator.matmul}


def as_operand(value: Any, beside: Tensor) -> Any:
    """`value` as a tensor or a Python scalar, or None if it is neither an array nor a scalar."""
    if isinstance(value, ArrayBase):
        return value._tensor
    if type(value := weakened(value)) in SCALAR_TYPES:
        return value
    if (isinstance(value, np.generic) or type(value) is np.ndarray) and not value.ndim:
        if value.dtype.kind not in "biufc":
            return None
        return beside.backend.full((), value.item(), as_dtype("operand", value.dtype))
    if is_uploadable(value):
        return uploaded("operand", value, beside.backend.device)
    return next((base(value) for base in SCALAR_TYPES if isinstance(value, base)), None)


def as_parameter(element: Tensor, beside: Tensor) -> Any:
    """An element as a Python number, if the host knows it and the result would be the same."""
    if not element.storage.facts or beside.backend is not element.backend:
        return element
    if type(beside.storage) is Selected or not beside.layout.shape:  # the first has no size yet
        return element
    value, dtype = known_number(element), beside.dtype
    if value is None or dtype.kind not in "iuf":
        return element
    # The host and a kernel must agree on the converted value, so nothing may be rounded.
    is_exact = abs(value) <= _EXACT_INTEGERS if type(value) is int else math.isfinite(value)
    keeps_dtype = element.dtype is dtype or promote(dtype, element.dtype) is dtype
    return value if is_exact and keeps_dtype else element


def with_foreign(function: str, x: ArrayBase, other: Any, reflected: bool = False) -> Any:
    """An operator whose other operand is neither one of our arrays nor a scalar.

    A list is uploaded. The rest is left to the other operand, unless that would end in a download.
    """
    own = x._tensor
    repeats = function == "multiply" and not own.ndim and own.dtype.kind in "iu"  # as in [0] * n
    if isinstance(other, (list, tuple, range)) and not repeats:
        with precision_of(own.dtype):
            operands = x, namespaces.numpy.as_array(function, other, own.backend.device)
        return getattr(namespaces.standard, function)(*(operands[::-1] if reflected else operands))
    if isinstance(other, (np.ndarray, np.generic)) and is_allowed():
        # Only the host knows what to do with dates, masks and the like.
        pair = (other, np.asarray(x)) if reflected else (np.asarray(x), other)
        return _OPERATORS[function](*pair)
    if any(is_array(other) for is_array in _FOREIGN) and not isinstance(other, np.generic):
        raise not_an_array(function, other, "array_api_gpu arrays or scalars")
    if function in ("equal", "not_equal"):
        return _equality_with_object(function, x, other)
    return NotImplemented


def _equality_with_object(function: str, x: ArrayBase, other: Any) -> Any:
    """`x == other` or `x != other`. Left to itself, Python would give one bool, by identity."""
    unequal = function == "not_equal"
    kind: Any = type(other)
    if other is not None and not isinstance(other, (str, bytes, np.dtype)):
        answer = (kind.__ne__ if unequal else kind.__eq__)(other, x)
        if answer is not NotImplemented:
            return answer
        holds_numbers = isinstance(other, Sequence) or hasattr(other, "__array__")
        if holds_numbers or kind.__eq__(other, 0) is not NotImplemented:
            raise TypeError(
                f"{function}: cannot compare an array with {kind.__qualname__}; convert it "
                "with float(y) or asarray(y, device=x.device)"
            )
    return namespaces.standard.full(x._tensor.shape, unequal, device=x._tensor.backend.device)
