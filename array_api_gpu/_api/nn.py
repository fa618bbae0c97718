"""The functions of `nn`."""

from __future__ import annotations

from typing import Any

from .._core import activations, ops
from .._core.dtypes import DType, accumulator_of, inexact_of
from .._core.layout import Shape
from .._core.operation import REAL
from .._core.tensor import Tensor, apply, where
from .arguments import as_axes, as_float, tensor_of, unary
from .array_object import Array
from .composite import composite
from .reductions import log_of_sum, reduced

__all__ = ["gelu", "leaky_relu", "log_softmax", "relu", "sigmoid", "silu", "softmax", "softplus"]


def relu(x: Array, /) -> Array:
    """`maximum(x, 0)`."""
    return Array(apply(ops.MAXIMUM, tensor_of("relu", x, REAL), 0))


@composite
def leaky_relu(x: Array, /, negative_slope: float = 0.01) -> Array:
    """`x` where it is not negative, else `negative_slope * x`."""
    tensor = tensor_of("leaky_relu", x, REAL)
    slope = as_float("leaky_relu", "negative_slope", negative_slope)
    tensor = tensor.astype(inexact_of(tensor.dtype))
    return Array(where(tensor < 0, tensor * slope if slope else 0, tensor))


def sigmoid(x: Array, /) -> Array:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return unary(activations.SIGMOID, x)


def softplus(x: Array, /) -> Array:
    """`log(1 + exp(x))`."""
    return unary(activations.SOFTPLUS, x)


def gelu(x: Array, /) -> Array:
    """`x` times the standard normal distribution function at `x`: the exact form, not tanh's."""
    return unary(activations.GELU, x)


def silu(x: Array, /) -> Array:
    """`x * sigmoid(x)`."""
    return unary(activations.SILU, x)


@composite
def softmax(x: Array, /, axis: int | tuple[int, ...] | None = -1) -> Array:
    """`exp(x)`, scaled to sum to 1 over `axis`. None means all axes."""
    shifted, axes, dtype = _below_peak("softmax", x, axis)
    weights = apply(ops.EXP, shifted)
    return Array((weights / reduced("sum", weights, axes)).astype(dtype))


@composite
def log_softmax(x: Array, /, axis: int | tuple[int, ...] | None = -1) -> Array:
    """The logarithm of `softmax`, which stays finite where that underflows."""
    shifted, axes, dtype = _below_peak("log_softmax", x, axis)
    logarithm, _ = log_of_sum(apply(ops.EXP, shifted), shifted >= 0, axes)
    return Array((shifted - logarithm).astype(dtype))


def _below_peak(function: str, x: Any, axis: Any) -> tuple[Tensor, Shape, DType]:
    """`x` less its maximum over the axes, those axes, and the dtype of the result."""
    tensor = tensor_of(function, x, REAL)
    axes = tuple(sorted(as_axes(function, axis, tensor.ndim)))
    dtype = inexact_of(tensor.dtype)
    tensor = tensor.astype(accumulator_of(dtype))
    return tensor - reduced("max", tensor, axes), axes, dtype
