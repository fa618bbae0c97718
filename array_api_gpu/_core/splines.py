"""Boundaries and B-splines in terms of indexing and elementwise work.

The host computes with these, and so do the derivatives on any device. `kernels/image/` has the same
rules.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from . import ops
from .dtypes import INT64, DType
from .image import Boundary, Mode
from .primitives import Select
from .tensor import Tensor, apply, where

TAP_BOUNDARIES: dict[Mode, Boundary] = {
    "constant": "mirror",
    "grid-constant": "constant",
    "grid-wrap": "wrap",
    "mirror": "mirror",
    "nearest": "nearest",
    "reflect": "reflect",
    "wrap": "mirror",
}
"""How each mode extends the coefficients."""
BEYOND = 8
"""No spline reaches this far from its centre."""


def period_of(boundary: Boundary, length: int) -> int:
    if boundary == "mirror":
        return max(2 * length - 2, 1)
    return 2 * length if boundary == "reflect" else length


def folded(index: Tensor, length: int, boundary: Boundary) -> Tensor:
    """The index inside an axis for each that may lie outside; the nearest one for "constant"."""
    if boundary in ("constant", "nearest"):
        return _clip(index, 0, length - 1)
    period = period_of(boundary, length)
    index = apply(ops.REMAINDER, index, period)
    return where(index < length, index, period - (boundary == "reflect") - index)


@functools.cache
def pieces(order: int) -> tuple[tuple[float, ...], ...]:
    """The weight of each of a B-spline's taps, as ascending coefficients in a knot's offset."""

    def coefficient(shift: int, power: int) -> float:
        terms = [
            (-1) ** k * math.comb(order + 1, k) * (shift - k) ** (order - power)
            for k in range(shift + 1)
        ]
        return sum(terms) * math.comb(order, power) / math.factorial(order)

    taps = range(order + 1)
    return tuple(tuple(coefficient(order - tap, power) for power in taps) for tap in taps)


class Tap(NamedTuple):
    """One of the coefficients that each point draws on."""

    indices: tuple[Tensor, ...]
    weight: Tensor
    inside: Tensor
    """Where false, `cval` stands in for the coefficient."""


def taps(
    x: Tensor, coordinates: Sequence[Tensor], order: int, mode: Mode, slope: int | None = None
) -> tuple[list[Tap], Tensor]:
    """The taps of `Interpolate`, and where its result is their sum rather than `cval`.

    With `slope`, the weights are those of the derivative along that axis.
    """
    axes, valid = zip(
        *[
            _axis_taps(at, x.shape[axis], x.dtype, order, mode, axis == slope)
            for axis, at in enumerate(coordinates)
        ]
    )
    joined = [
        Tap(
            tuple(tap.indices[0] for tap in each),
            functools.reduce(operator.mul, [tap.weight for tap in each]),
            functools.reduce(operator.and_, [tap.inside for tap in each]),
        )
        for each in itertools.product(*axes)
    ]
    return joined, functools.reduce(operator.and_, valid)


def interpolate(
    x: Tensor, *coordinates: Tensor, order: int, mode: Mode, cval: float, slope: int | None = None
) -> Tensor:
    """`Interpolate`, or its derivative along axis `slope`."""
    found, valid = taps(x, coordinates, order, mode, slope)
    rest = (..., *[None] * (x.ndim - len(coordinates)))
    terms = (
        where(tap.inside[rest], Select()(x, *tap.indices), cval) * tap.weight[rest] for tap in found
    )
    return where(valid[rest], functools.reduce(operator.add, terms), cval if slope is None else 0)


def _axis_taps(
    at: Tensor, length: int, dtype: DType, order: int, mode: Mode, slope: bool
) -> tuple[list[Tap], Tensor]:
    if mode == "constant":
        valid = (at >= 0) & (at <= length - 1)
    else:
        valid = ~apply(ops.ISNAN, at) if mode == "nearest" else apply(ops.ISFINITE, at)
    at, turned = _brought_near(where(valid, at, 0), length, mode)
    at = at if order % 2 else at + 0.5
    whole = apply(ops.FLOOR, at)
    offset, first = (at - whole).astype(dtype), whole.astype(INT64) - order // 2
    if mode == "wrap":
        first, turned = where(turned, first + (length - 1), first), turned & False
    found, boundary = [], TAP_BOUNDARIES[mode]
    for number, piece in enumerate(pieces(order)):
        terms = [power * term for power, term in enumerate(piece)][1:] if slope else piece
        weight = offset.backend.full(offset.shape, terms[-1] if terms else 0, dtype)
        for term in reversed(terms[:-1]):
            weight = weight * offset + term
        index = first + number
        inside = (index >= 0) & (index < length) if boundary == "constant" else valid
        weight = where(turned, -weight, weight) if slope else weight
        found.append(Tap((folded(index, length, boundary),), weight, inside))
    return found, valid


def _brought_near(at: Tensor, length: int, mode: Mode) -> tuple[Tensor, Tensor]:
    """An equivalent coordinate near the axis, and whether it was reflected.

    For "wrap", the flag says that one period is still to be added, which would cost a float digits.
    """
    below = at < 0
    if mode in ("constant", "grid-constant", "nearest"):
        return _clip(at, -BEYOND, length + BEYOND), below & False
    outside, gap = below | (at > length - 1), int(mode == "reflect")
    period = max(length - 1, 1) if mode == "wrap" else period_of(TAP_BOUNDARIES[mode], length)
    reflects = mode in ("mirror", "reflect")
    near = where(below, -at - gap, at) if reflects else at
    near = _clip(near - apply(ops.TRUNC, near / period) * period, -period, period)
    if reflects:
        # Either side of the end gives the same spline, but order 0 rounds a half as SciPy does.
        back = (near >= length) | (below & (near > length - 1 + gap))
        near, below = where(back, period - gap - near, near), where(back, ~below, below)
    return where(outside, near, at), below & (mode != "grid-wrap")


def _clip(x: Tensor, low: int, high: int) -> Tensor:
    return where(x < low, low, where(x > high, high, x))
