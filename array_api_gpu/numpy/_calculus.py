"""Differences, derivatives, integrals and interpolation of sampled values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axes, as_axis, straight_through
from .._api.array_object import Array
from .._api.composite import composite, composite_of_numbers
from .._api.precision import in_float64
from ._common import Axes, along, cut, flat, floating, from_parts, trusted
from ._operands import (
    ArrayLike,
    as_array,
    as_arrays,
    as_operands,
    as_places,
    cast_to,
    device_of,
    is_number,
)

__all__ = ["diff", "ediff1d", "gradient", "interp", "trapezoid", "trapz", "unwrap"]


@composite
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    """The `n`-th forward difference along `axis`, after `prepend` and `append` are joined on."""
    x = as_array("diff", a)
    if n == 0:
        return x
    head, tail = (v if v is None else as_array("diff", v, x.device) for v in (prepend, append))
    return xp.diff(x, n, axis, prepend=head, append=tail)


@composite
def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> Array:
    """The differences of the flattened array, between `to_begin` and `to_end`."""
    x = flat(as_array("ediff1d", ary))
    parts = [
        as_array("ediff1d", v, x.device)
        for v in (to_begin, x[1:] - x[:-1], to_end)
        if v is not None
    ]
    for part in parts:
        if not np.can_cast(part.dtype, x.dtype, "same_kind"):
            raise TypeError(f"ediff1d: cannot join {part.dtype} to differences in {x.dtype}")
    return xp.concat([cast_to(part, x.dtype) for part in parts], axis=None)


def _slopes(f: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    """The derivative along one axis, for a step or a vector of coordinates."""

    def part(x: Array, start: int | None, stop: int | None = None) -> Array:
        return cut(x, axis, start, stop)

    across = part(f, 2) - part(f, None, -2)
    if getattr(spacing, "ndim", 0):
        if spacing.shape != (f.shape[axis],):
            raise ValueError(f"gradient: axis {axis} needs {f.shape[axis]} coordinates in a vector")
        steps = along(xp.diff(floating(spacing)), axis, f.ndim)
        before, after, step = part(steps, None, -1), part(steps, 1), part(steps, 0, 1)
        chords = (part(f, 1) - part(f, None, -1)) / steps
        middle = (part(chords, None, -1) * after + part(chords, 1) * before) / (before + after)
        # As in NumPy, even steps leave the middle value out, which matters if that is NaN.
        value = xp.where(xp.all(steps == step), across / (2.0 * step), middle)
        middle = straight_through(value, xp.where(xp.isfinite(middle), middle, value))
        first, last = part(chords, 0, 1), part(chords, -1)
    else:
        middle = across / (2.0 * spacing)
        first = (part(f, 1, 2) - part(f, 0, 1)) / spacing
        last = (part(f, -1) - part(f, -2, -1)) / spacing
    if edge_order == 2:  # a parabola's chord has the mean of the slopes at its ends
        first, last = 2 * first - part(middle, 0, 1), 2 * last - part(middle, -1)
    return xp.concat([cast_to(x, f.dtype) for x in (first, middle, last)], axis=axis)


@composite_of_numbers
def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, by central differences and one-sided ones at the ends.

    `varargs` is one step for all axes, or a step or a vector of coordinates for each.

    >>> gradient([0, 1, 4, 9], 0.5).tolist()
    [2.0, 4.0, 8.0, 10.0]
    """
    x = floating(as_array("gradient", f))
    axes = as_axes("gradient", axis, x.ndim)
    spacings: list[Any] = [
        step if is_number(step) else as_places("gradient", step, x.device)
        for step in varargs or (1.0,)
    ]
    if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: needs one spacing or {len(axes)}, got {len(spacings)}")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, got {edge_order!r}")
    if any(x.shape[i] <= edge_order for i in axes):
        raise ValueError(f"gradient: needs {edge_order + 1} values along each axis, got {x.shape}")
    results = tuple(_slopes(x, i, spacing, edge_order) for i, spacing in zip(axes, spacings))
    return results[0] if len(results) == 1 else results


@composite_of_numbers
def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """The integral along `axis` by the trapezoid rule, over coordinates `x` or steps of `dx`."""
    values = as_array("trapezoid", y, device_of(x))
    index = as_axis("trapezoid", axis, values.ndim)
    if x is None:
        steps = as_operands("trapezoid", values, dx)[1]
    else:
        places = as_array("trapezoid", x, values.device)
        steps = (
            along(xp.diff(places), index, values.ndim)
            if places.ndim == 1
            else xp.diff(places, axis=axis)
        )
    return xp.sum(steps * (cut(values, index, 1) + cut(values, index, None, -1)) / 2.0, axis=axis)


trapz = trapezoid


def _between(x: Array, knots: Array, values: Array, left: Any, right: Any) -> Array:
    """Real linear interpolation."""
    last = knots.size - 1
    after = xp.searchsorted(knots, x, side="right")
    low = trusted(xp.clip(after - 1, 0, max(last - 1, 0)), knots.size)
    high = trusted(xp.minimum(low + 1, last), knots.size)
    (x0, y0), (x1, y1) = ((xp.take(knots, i), xp.take(values, i)) for i in (low, high))
    slope = (y1 - y0) / (x1 - x0 if last else 1.0)
    y = line = slope * (x - x0) + y0
    # An infinite end spoils the line that is drawn from it, but not that from the other end.
    y = xp.where(xp.isnan(y), slope * (x - x1) + y1, y)
    y = xp.where((x == x0) | (xp.isnan(y) & (y0 == y1) & ~(xp.isnan(x) & (last > 0))), y0, y)
    y = xp.where(x == x1, y1, y)
    y = straight_through(y, xp.where(xp.isfinite(line), line, y))
    return xp.where(x < knots[0], left, xp.where(x > knots[-1], right, y))


def _interpolate(x: Any, knots: Any, values: Any, left: Any, right: Any, period: Any) -> Array:
    x, knots, values = as_arrays("interp", x, knots, values)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length above 0, got shapes {knots.shape} "
            f"and {values.shape}"
        )
    if "c" in (x.dtype.kind, knots.dtype.kind):
        raise TypeError("interp: x and xp must be real")
    x, knots = cast_to(x, xp.float64), cast_to(knots, xp.float64)
    values = cast_to(values, xp.result_type(values, xp.float64))
    if period is not None:
        if period == 0:
            raise ValueError("interp: period cannot be zero")
        period, left, right = abs(period), None, None
        order = xp.argsort(knots % period)
        x, knots, values = x % period, xp.take(knots % period, order), xp.take(values, order)
        knots = xp.concat([knots[-1:] - period, knots, knots[:1] + period])
        values = xp.concat([values[-1:], values, values[:1]])
    left, right = (
        values[end] if given is None else xp.asarray(given, dtype=values.dtype, device=x.device)
        for given, end in ((left, 0), (right, -1))
    )
    result = _between(x, knots, values.real, left.real, right.real)
    if values.dtype.kind == "c":
        return from_parts(result, _between(x, knots, values.imag, left.imag, right.imag))
    return result


@composite
@in_float64
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: Any = None,
    right: Any = None,
    period: float | None = None,
) -> Array:
    """The values at `x` of the straight lines through the points (`xp`, `fp`), with `xp` ascending.

    >>> interp([0.5, 3.0], [0, 1], [10, 20]).tolist()
    [15.0, 20.0]
    """
    return _interpolate(x, xp, fp, left, right, period)


@composite
def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """Phases with multiples of `period` added, so that no step exceeds `discont` or half of it."""
    x = as_array("unwrap", p)
    axis, dtype = as_axis("unwrap", axis, x.ndim), xp.result_type(x, period)
    steps, whole = xp.diff(x, axis=axis), dtype.kind in "iu"
    half = period // 2 if whole else period / 2
    wrapped = (steps + half) % period - half
    if not (whole and period % 2):  # a step of exactly half a period keeps its sign
        wrapped = xp.where((wrapped == -half) & (steps > 0), wrapped + period, wrapped)
    jumps = xp.where(abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
    total = xp.cumulative_sum(jumps, axis=axis, include_initial=True)
    return cast_to(x + cut(total, axis, 0, x.shape[axis]), dtype)
