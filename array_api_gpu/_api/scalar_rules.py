"""The elementwise functions that look at their operands before they choose an operation."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._core import ops
from .._core.abstract import operand_type
from .._core.activations import CLIP_ABOVE, CLIP_BELOW
from .._core.dtypes import BOOL, INT64, UINT64, DType, promote
from .._core.layout import WEAK
from .._core.operation import REAL, Op, check_kind
from .._core.stack import active
from .._core.tensor import Tensor, apply, where
from .._transforms.traced import number_of, on_host
from .arguments import operands_of, tensor_of
from .array_object import Array

_CHEAP_POWERS = {2: ops.SQUARE, 3: ops.CUBE, 0.5: ops.HALF_POWER, -1: ops.RECIPROCAL}
# Those that take so few roundings that the result stays within 4 ULP.
_SMALL_POWERS = {-4, -3, -2.5, -2, -1.5, -0.5, 1, 1.5, 2.5, 4}
_MULTIPLIED_BELOW = 100


def _operands(function: str, x1: Any, x2: Any) -> list[Any]:
    if type(x1) is Array:
        if type(x2) is Array:
            return [x1._tensor, x2._tensor]
        if type(x2) is float or type(x2) is int:
            return [x1._tensor, x2]
    return operands_of(function, x1, x2)


def power(x1: Any, x2: Any) -> Array:
    base, exponent = _operands("pow", x1, x2)
    if active and (result := on_host(operator.pow, base, exponent)):
        return Array(result)
    if active and (number := number_of(exponent)) and exponent.layout is WEAK:
        is_real = promote(operand_type(base), operand_type(exponent)).kind != "c"
        if not is_real or number.host.derive(_has_formula, number).specialise("pow"):
            exponent = number.specialise("pow")
    if type(exponent) is int or type(exponent) is float:
        dtype = promote(operand_type(base), type(exponent))
        if exponent < 0 and dtype.kind in "iu":
            raise ValueError(
                f"pow: an array of {base.dtype} cannot be raised to the negative integer "
                f"{exponent}; convert it to a floating dtype with astype"
            )
        if op := _CHEAP_POWERS.get(exponent):
            return Array(base.backend.bind(op.typed((dtype,), dtype), base))
        if dtype.kind == "f" and exponent in _SMALL_POWERS:
            return Array(apply(ops.SMALL_POWER, base, exponent))
    if (dtype := promote(operand_type(base), operand_type(exponent))).kind == "c":
        return Array(_complex_power(base, exponent, dtype))
    return Array(apply(ops.POW, base, exponent))


def _has_formula(exponent: Any) -> bool:
    """Whether a real power with this exponent is computed, or refused, in a way of its own."""
    is_negative_integer = type(exponent) is int and exponent < 0
    return exponent in _CHEAP_POWERS or exponent in _SMALL_POWERS or is_negative_integer


def _complex_power(z: Any, w: Any, dtype: DType) -> Tensor:
    """As in NumPy, small whole exponents are multiplied out."""
    if type(w) is Tensor:
        w = w.astype(dtype)
        count = apply(ops.REAL_PART, w)
        whole = apply(ops.EQUAL, w, apply(ops.TRUNC, count)) & (abs(count) < _MULTIPLIED_BELOW)
        product = apply(ops.WHOLE_POWER, z, w)
        multiplied = where(count < 0, _inverted(product, z), product)
        return where(whole, multiplied, apply(ops.POW, z, w))
    if w.imag or not abs(w.real) < _MULTIPLIED_BELOW or w.real % 1:
        return apply(ops.POW, z, w)
    product = apply(ops.WHOLE_POWER, z, complex(w))
    return _inverted(product, z) if w.real < 0 else product


def _inverted(product: Tensor, z: Any) -> Tensor:
    """The reciprocal of a power of `z`, which is zero where the power has overflowed."""
    numbers = ~apply(ops.ISNAN, z) if type(z) is Tensor else z == z
    return where(~apply(ops.ISFINITE, product) & numbers, 0, apply(ops.RECIPROCAL, product))


def compare(op: Op, x1: Any, x2: Any) -> Array:
    """Apply a comparison. Integers compare by value, even where no dtype holds both."""
    a, b = _operands(op.name, x1, x2)
    if type(a) is Tensor and type(b) is Tensor:
        if (
            (a.layout is WEAK) != (b.layout is WEAK)
            and a.dtype.kind in "iu"
            and b.dtype.kind in "iu"
        ):
            a, b = (x.copy() if x.layout is WEAK else x for x in (a, b))  # it may not fit the other
        if a.dtype is UINT64 and b.dtype.kind == "i":
            return Array(where(b < 0, _outcome(op, 1), apply(op, a, b.astype(UINT64))))
        if b.dtype is UINT64 and a.dtype.kind == "i":
            return Array(where(a < 0, _outcome(op, -1), apply(op, a.astype(UINT64), b)))
    try:
        return Array(a.backend.bind(op, a, b) if type(a) is Tensor else apply(op, a, b))
    except OverflowError:
        array, number = (a, b) if type(a) is Tensor else (b, a)
        if array.dtype.kind not in "biu":
            raise
    order = 1 if (number < 0) == (array is a) else -1
    return Array(array.backend.full(array.shape, _outcome(op, order), BOOL))


def _outcome(op: Op, order: int) -> bool:
    """What a comparison gives when its first operand is the larger (1) or the smaller (-1)."""
    return bool(op.numpy(order, 0))


def clamp(x: Any, low: Any, high: Any) -> Array:
    result = tensor_of("clip", x, REAL)
    if low is None and high is None:
        return Array(result.clone())
    for op, bound in ((CLIP_BELOW, low), (CLIP_ABOVE, high)):
        if bound is not None:
            result = apply(op, result, _as_bound(operands_of("clip", x, bound)[1], result.dtype))
    return Array(result)


def _as_bound(bound: Any, dtype: DType) -> Any:
    """A bound as the nearest value of `dtype`, unless it is of a higher kind and promotes."""
    if type(bound) is int and dtype.kind in "biu":
        limits = np.iinfo(INT64 if dtype is BOOL else dtype)
        return min(max(bound, int(limits.min)), int(limits.max))
    if type(bound) is not Tensor or bound.dtype is dtype:
        return bound
    check_kind("clip", bound.dtype, REAL)
    if dtype.kind in "iu" and bound.dtype.kind in "iu":
        have, wanted = np.iinfo(bound.dtype), np.iinfo(dtype)
        bound = apply(CLIP_BELOW, bound, int(max(have.min, wanted.min)))
        return apply(CLIP_ABOVE, bound, int(min(have.max, wanted.max))).astype(dtype)
    return bound.astype(dtype) if dtype.kind == "f" else bound
