"""The derivatives and the batching rules of filters and of interpolation."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from typing import Any

from .._core import ops, splines
from .._core.accumulation import ScatterAdd
from .._core.image import (
    Boundary,
    Constant,
    FilterLine,
    FilterWindow,
    Interpolate,
    Label,
    NearestZero,
    Pad,
)
from .._core.layout import Shape, strided
from .._core.tensor import Tensor, apply, where
from .algebra import equal
from .batching import Batching, batching_rule, unbatchable
from .rules import ALL, Call, constant, refuse, rule

# Products that are formed at once. The host stores them, where a GPU fuses them into their sum.
_MOST_PRODUCTS = 1 << 26
_NOT_LINEAR = "minimum, maximum and rank filters have no rule"

constant("it reads no operand", Constant)
constant("its result is integers", Label, NearestZero)


@rule(Pad)
def _pad(call: Call, g: Tensor, x: Tensor) -> Tensor:
    return _unpadded(g, x.shape, call.primitive.before, call.primitive.boundary)


def _unpadded(g: Tensor, shape: Shape, before: Shape, boundary: Boundary) -> Tensor:
    """Add each element of the border to the one that it was copied from."""
    for axis, (length, start) in enumerate(zip(shape, before)):
        count, inside = g.shape[axis] - length, g.narrow(axis, start, start + length)
        if count and boundary != "constant":
            border = g.backend.empty((count, *g.moveaxis(axis, 0).shape[1:]), g.dtype)
            border[:start] = g.moveaxis(axis, 0)[:start]
            border[start:] = g.moveaxis(axis, 0)[start + length :]
            at = g.backend.arange(count) - start
            sources = splines.folded(where(at < 0, at, at + length), length, boundary)
            inside = inside.copy()
            ScatterAdd()(inside.moveaxis(axis, 0), border, sources.bounded((0, length - 1)))
        g = inside
    return g


@rule(FilterLine, needs={0: [1], 1: [0]})
def _line(call: Call, g: Tensor, x: Tensor, *weights: Tensor) -> Any:
    line = call.primitive
    if not weights:
        refuse(line, _NOT_LINEAR)
    before, after, reach, none = (
        tuple([n * (axis == line.axis) for axis in range(x.ndim)])
        for n in (line.before, line.size - 1 - line.before, line.size - 1, 0)
    )
    found: list[Tensor | None] = [None, None]
    if call.wants(0):
        spread = FilterLine("sum", line.axis, line.size, line.size - 1, "constant", 0.0)
        full = spread(Pad(none, reach, "constant", 0.0)(g), weights[0][::-1])
        found[0] = _unpadded(full, x.shape, before, line.boundary)
    if call.wants(1):
        found[1] = _window_products(Pad(before, after, line.boundary, line.cval)(x), g)
    return found


@rule(FilterWindow, needs={0: [1], 1: [0]})
def _window(call: Call, g: Tensor, x: Tensor, *weights: Tensor) -> Any:
    if call.primitive.kind != "sum":
        refuse(call.primitive, _NOT_LINEAR)
    reach = tuple([size - 1 for size in call.primitive.window])
    return (
        call.wants(0) and call.primitive(Pad(reach, reach, "constant", 0.0)(g), weights[0][::-1]),
        call.wants(1) and _window_products(x, g),
    )


def _window_products(padded: Tensor, g: Tensor) -> Tensor:
    """For each place in the window, the sum of `g` times the elements that were there."""
    window = tuple([outer - inner + 1 for outer, inner in zip(padded.shape, g.shape)])
    taps, rows = math.prod(window), g.shape[0]
    step, sums = max(_MOST_PRODUCTS * rows // (taps * g.size), 1), []
    for start in range(0, rows, step):
        part = g[start : start + step]
        layout = strided(window + part.shape, padded.strides * 2)
        products = padded.view(layout, start * padded.strides[0]) * part
        sums.append(g.backend.reduce("sum", products, tuple(range(g.ndim, 2 * g.ndim))))
    return functools.reduce(operator.add, sums).reshape((taps,))


@rule(Interpolate, needs={0: ALL[1:]} | dict.fromkeys(ALL[1:], ALL))
def _interpolate(call: Call, g: Tensor, x: Tensor, *coordinates: Tensor) -> Any:
    spline, rest = call.primitive, tuple(range(coordinates[0].ndim, g.ndim))
    found: list[Tensor | None] = [None] * (1 + len(coordinates))
    if call.wants(0):
        found[0] = total = g.backend.full(x.shape, 0, g.dtype)
        taps, valid = splines.taps(x, coordinates, spline.order, spline.mode)
        stretch = (..., *[None] * len(rest))
        for tap in taps:
            share = where((tap.inside & valid)[stretch], g * tap.weight[stretch], 0)
            ScatterAdd()(total, share, *tap.indices)
    for axis in range(len(coordinates)):
        if call.wants(1 + axis) and spline.order:
            slope = g * splines.interpolate(x, *coordinates, slope=axis, **spline.parameters)
            found[1 + axis] = g.backend.reduce("sum", slope, rest) if rest else slope
    return found


# Batches

unbatchable("label returns a count, which differs between the members; loop over them", Label)


@batching_rule(Constant)
def _batched_constant(batch: Batching, constant: Constant, like: Tensor) -> Tensor:
    return batch.stacked(constant(batch.stacked(like)[0]))


@batching_rule(NearestZero)
def _batched_nearest_zero(batch: Batching, nearest: NearestZero, mask: Tensor) -> Tensor:
    return nearest(batch.stacked(mask))


@batching_rule(Pad)
def _batched_pad(batch: Batching, pad: Pad, x: Tensor) -> Tensor:
    return Pad((0, *pad.before), (0, *pad.after), pad.boundary, pad.cval)(batch.stacked(x))


def _window_sums(x: Tensor, window: Shape, weights: Tensor, skips_zeros: bool) -> Tensor:
    """A linear filter as a reduction, which lets each member have its own weights."""
    shape = tuple([n - size + 1 for n, size in zip(x.shape, window)])
    windows, weights = x.view(strided(shape + window, x.strides * 2)), weights.reshape(window)
    terms = (where(equal(weights, 0), 0, windows) if skips_zeros else windows) * weights
    return x.backend.reduce("sum", terms, tuple(range(x.ndim, 2 * x.ndim)))


def _paired_sums(x: Tensor, axis: int, weights: Tensor) -> Tensor:
    """A "paired" sum in each of its three orders, of which the weights choose one."""
    size, middle = weights.size, weights.size // 2
    shifted = [x.narrow(axis, n, x.shape[axis] - (size - 1 - n)) for n in range(size)]
    total = functools.reduce(operator.add, [shifted[n] * weights[n] for n in range(-1, size - 1)])
    for sign in (-1, 1) if size % 2 and middle else ():
        pairs = [(shifted[n] + shifted[~n] * sign) * weights[n] for n in range(middle)]
        fits = x.backend.reduce("min", equal(weights[:middle], weights[:middle:-1] * sign), (0,))
        total = where(fits, sum(pairs, shifted[middle] * weights[middle]), total)
    return total


def _window_extremes(window: FilterWindow, x: Tensor, heights: Tensor) -> Tensor:
    shape = window.abstract_eval(x).layout.shape
    windows = x.view(strided(window.window + shape, x.strides * 2))
    places = itertools.compress(itertools.product(*map(range, window.window)), window.footprint)
    terms = (windows[place] + heights[n] for n, place in enumerate(places))
    op = ops.MINIMUM if window.kind == "min" else ops.MAXIMUM
    return functools.reduce(functools.partial(apply, op), terms)


@batching_rule(FilterLine)
def _batched_line(batch: Batching, line: FilterLine, x: Tensor, *weights: Tensor) -> Tensor:
    if not any(map(batch.follows, weights)):
        moved = FilterLine(
            line.kind, line.axis + 1, line.size, line.before, line.boundary, line.cval
        )
        return moved(batch.stacked(x), *weights)
    before, after, reach = (
        tuple([n * (axis == line.axis) for axis in range(x.ndim)])
        for n in (line.before, line.size - 1 - line.before, line.size - 1)
    )
    pad, window = Pad(before, after, line.boundary, line.cval), [n + 1 for n in reach]
    if line.kind == "paired":
        return batch.for_each(lambda: _paired_sums(pad(x), line.axis, weights[0]))
    return batch.for_each(lambda: _window_sums(pad(x), tuple(window), weights[0], False))


@batching_rule(FilterWindow)
def _batched_window(batch: Batching, window: FilterWindow, x: Tensor, *weights: Tensor) -> Tensor:
    if not any(map(batch.follows, weights)):
        flat = FilterWindow(
            window.kind, (1, *window.window), window.footprint, window.rank, window.skips_zeros
        )
        return flat(batch.stacked(x), *weights)
    if window.kind != "sum":
        return batch.for_each(_window_extremes, window, x, weights[0])
    return batch.for_each(_window_sums, x, window.window, weights[0], window.skips_zeros)


@batching_rule(Interpolate)
def _batched_interpolate(batch: Batching, spline: Interpolate, x: Tensor, *at: Tensor) -> Tensor:
    if not batch.follows(x):
        return spline(x, *map(batch.stacked, at))
    if not any(map(batch.follows, at)):
        return spline(batch.stacked(x).moveaxis(0, -1), *at).moveaxis(-1, 0)
    return batch.for_each(functools.partial(splines.interpolate, **spline.parameters), x, *at)
