"""Shorthands for writing rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core import ops
from .._core.layout import Layout, Shape, cached, expanded, permuted
from .._core.primitives import MATMUL, Scan
from .._core.smooth import SechSquared
from .._core.tensor import Tensor, apply, where


def equal(x: Any, y: Any) -> Tensor:
    return apply(ops.EQUAL, x, y)


def exp(x: Tensor) -> Tensor:
    return apply(ops.EXP, x)


def log(x: Tensor) -> Tensor:
    return apply(ops.LOG, x)


def sqrt(x: Tensor) -> Tensor:
    return apply(ops.SQRT, x)


def sign(x: Tensor) -> Tensor:
    return apply(ops.SIGN, x)


def real(x: Tensor) -> Tensor:
    return apply(ops.REAL_PART, x) if x.dtype.kind == "c" else x


def imag(x: Tensor) -> Tensor:
    return apply(ops.IMAG, x)


def nonzero(x: Tensor) -> Tensor:
    """`x` with 1 for 0, to divide by."""
    return where(equal(x, 0), 1, x)


def logistic_slope(x: Tensor) -> Tensor:
    return SechSquared()(x * 0.5) * 0.25


def horner(coefficients: Sequence[float], x: Tensor) -> Tensor:
    """A polynomial of degree 1 or more, from its lowest power up."""
    *lower, last = coefficients
    result: Any = last
    for coefficient in reversed(lower):
        result = x * result + coefficient
    return result


def plus(a: Tensor | None, b: Tensor) -> Tensor:
    return b if a is None else a + b


def with_axes(x: Tensor, axes: Shape) -> Tensor:
    """The result of a reduction, with its axes back."""
    return x.view(expanded(x.layout, axes))


def total(x: Tensor, axes: Shape) -> Tensor:
    """A sum that broadcasts against `x`."""
    return with_axes(x.backend.reduce("sum", x, axes), axes)


def products_before(x: Tensor) -> Tensor:
    return Scan("prod", x.ndim - 1, x.dtype, True)(x)[..., :-1]


def products_of_others(x: Tensor) -> Tensor:
    """Along the last axis. Nothing is divided, so zeros are no special case."""
    return products_before(x) * products_before(x[..., ::-1])[..., ::-1]


@cached
def _transposed(layout: Layout) -> Layout:
    *stack, rows, columns = range(len(layout.shape))
    return permuted(layout, (*stack, columns, rows))


def adjoint(a: Tensor) -> Tensor:
    a = a.conj()
    return a.view(_transposed(a.layout))


def product(a: Tensor, *others: Tensor) -> Tensor:
    """The matrix product of stacks of one shape."""
    for b in others:
        a = a * b if a.layout.shape[-1] == 1 else a.backend.bind(MATMUL, a, b)
    return a
