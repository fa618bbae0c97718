"""Checks of what users pass. Each error names the function, what it got and the fix."""

from __future__ import annotations

import math
import numbers
import operator
from typing import Any

import numpy as np

from .._core.dtypes import FLOAT64, SCALAR_TYPES, convert_scalar
from .._core.errors import AxisError
from .._core.layout import MAX_RANK, Shape
from .._core.operation import Op, check_kind
from .._core.primitives import Export
from .._core.smooth import StraightThrough
from .._core.stack import active, innermost
from .._core.tensor import Tensor, announce_read, apply, device_mismatch
from .._devices.device import Device
from .._transforms.batching import batches_after
from .._transforms.traced import number_of
from .._transforms.tracer import Tracer
from .array_object import Array, new
from .implicit import is_uploadable, uploaded
from .operands import as_operand

_USUAL = {Array, *SCALAR_TYPES}


def tensor_of(function: str, x: Any, kinds: str | None = None, beside: Any = None) -> Tensor:
    """The tensor inside an array argument, whose dtype is one of `kinds` if those are given.

    An implicit upload goes to the device of the array `beside`.
    """
    if type(x) is Array:
        tensor = x._tensor
    else:
        tensor = uploaded(function, x, beside.device if type(beside) is Array else None)
    if kinds is not None:
        check_kind(function, tensor.dtype, kinds)
    return tensor


def array_of(function: str, x: Any, device: Device | None = None) -> Array:
    """An array argument as it is, or its implicit upload to `device`."""
    return x if type(x) is Array else Array(uploaded(function, x, device))


def tensors_of(function: str, *arrays: Any, kinds: str | None = None) -> list[Tensor]:
    """The tensors inside several array arguments, which are on one device."""
    first = None
    for first in arrays:
        if type(first) is Array:
            break
    tensors = [tensor_of(function, x, kinds, first) for x in arrays]
    for tensor in tensors:
        if tensor.backend is not tensors[0].backend:
            raise device_mismatch(function, tensors[0], tensor)
    return tensors


def operands_of(function: str, *values: Any) -> list[Any]:
    """Tensors and Python scalars from arrays and scalars, of which one must be an array."""
    if type(values[0]) is Array and _USUAL.issuperset(map(type, values)):
        return [x._tensor if type(x) is Array else x for x in values]
    arrays = [x for x in values if type(x) is Array] or [*filter(is_uploadable, values)]
    chosen = arrays[0] if arrays else values[0]
    first = tensor_of(function, chosen)
    operands = [first if value is chosen else as_operand(value, first) for value in values]
    return [tensor_of(function, v) if x is None else x for x, v in zip(operands, values)]


def elementwise(op: Op, *values: Any) -> Array:
    """Apply an operation to arrays and scalars."""
    return Array(apply(op, *operands_of(op.name, *values)))


def unary(op: Op, x: Any) -> Array:
    tensor = x._tensor if type(x) is Array else tensor_of(op.name, x)
    result = new(Array)
    result._tensor = tensor.backend.bind(op, tensor)
    return result


def binary(op: Op, x1: Any, x2: Any) -> Array:
    if type(x1) is not Array:
        if type(x1) in SCALAR_TYPES and type(x2) is Array:
            return Array(x2._tensor.backend.bind(op, x1, x2._tensor))
        return elementwise(op, x1, x2)
    if type(x2) is Array:
        x2 = x2._tensor
    elif type(x2) not in SCALAR_TYPES:
        return elementwise(op, x1, x2)
    x, result = x1._tensor, new(Array)
    result._tensor = x.backend.bind(op, x, x2)
    return result


def straight_through(value: Array, surrogate: Array) -> Array:
    """`value`, with the derivatives of `surrogate`, the same function without shortcuts."""
    return Array(StraightThrough()(value._tensor, surrogate._tensor))


def unboxed(value: Any) -> Any:
    """The Python scalar in a 0-d array; anything else as it is."""
    if type(value) is Array and not value.ndim:
        if number := number_of(value._tensor):
            return number.specialise("A parameter")
        announce_read("A parameter that is read as a Python number", value._tensor, Export)
    return value.item() if isinstance(value, (Array, np.ndarray)) and not value.ndim else value


def as_float(function: str, name: str, value: Any) -> float:
    value = unboxed(value)
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{function}: {name} must be a real number, got {type(value).__name__}")
    return convert_scalar(function, value, FLOAT64).real


def as_int(function: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(
            f"{function}: {name} must be an integer, got {type(value).__name__}"
        ) from None


def as_ints(function: str, name: str, value: Any) -> Shape:
    """A tuple from an integer or a sequence of them."""
    if type(value) is int:
        return (value,)
    if type(value) is tuple:
        for item in value:
            if type(item) is not int:
                break
        else:
            return value
    if type(value) is Array and value.ndim == 1:
        value = value.tolist()
    if isinstance(value, (tuple, list, range)) or getattr(value, "ndim", 0) == 1:
        return tuple([as_int(function, name, item) for item in value])
    return (as_int(function, name, value),)


def as_axis(function: str, axis: Any, ndim: int) -> int:
    """An axis counted from the front."""
    number = as_int(function, "axis", axis)
    if not -ndim <= number < ndim:
        raise AxisError(f"{function}: axis {number} is out of bounds for array of dimension {ndim}")
    return number % ndim


def as_axes(function: str, axis: Any, ndim: int) -> Shape:
    """Distinct axes counted from the front, in the order given. None means all."""
    if axis is None:
        return tuple(range(ndim))
    axes = tuple([as_axis(function, item, ndim) for item in as_ints(function, "axis", axis)])
    if len(set(axes)) < len(axes):
        raise ValueError(f"{function}: axis {axis} names an axis twice")
    return axes


def as_shape(function: str, shape: Any) -> Shape:
    """A shape that an array can have."""
    sizes = as_ints(function, "shape", shape)
    if len(sizes) > MAX_RANK:
        raise ValueError(f"{function}: {len(sizes)} axes are more than the limit of {MAX_RANK}")
    if sizes and min(sizes) < 0:
        raise ValueError(f"{function}: shape {sizes} has a negative size")
    if math.prod(filter(None, sizes)) >= 1 << 63:
        raise ValueError(f"{function}: shape {sizes} has more elements than an int64 can count")
    return sizes


def is_unreadable(x: Any) -> bool:
    """Whether `x` is an array whose values the user's `jit`, loop or `vmap` hides.

    The library's own traces do not count: a read just leaves the function uncompiled.
    """
    if not active or type(x) is not Array or number_of(x._tensor):
        return False
    if (tracer := innermost(Tracer)) and not tracer.inlines:
        return True
    return any(batch.follows(x._tensor) for batch in batches_after(-1))
