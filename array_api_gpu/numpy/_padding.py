"""Padding. Axes are padded in turn, so corners come from the earlier axes' padding."""

from __future__ import annotations

from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axis
from .._api.array_object import Array
from .._api.composite import composite
from ._common import check_choice, cut, is_column_major, on_host, positions, trusted
from ._creation import asarray
from ._moments import mean
from ._operands import ArrayLike, as_array, cast_to
from ._quantiles import median
from ._ranges import linspace
from ._reductions import max as amax, min as amin

__all__ = ["pad"]

_STATISTICS: dict[str, Any] = {"maximum": amax, "minimum": amin, "mean": mean, "median": median}
_OPTIONS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(_STATISTICS, "stat_length"),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(("edge", "wrap", "empty")),
}


def _pairs(name: str, value: Any, ndim: int) -> list[list[Any]]:
    """A (before, after) for each axis. Elements of an array stay on its device."""
    table = value if type(value) is Array else _boxed(value)
    try:
        table = (xp if type(value) is Array else np).broadcast_to(table, (ndim, 2))
    except ValueError:
        raise ValueError(f"pad: {name} must broadcast to shape ({ndim}, 2)") from None
    return [list(pair) for pair in table]


def _boxed(value: Any) -> np.ndarray:
    if not isinstance(value, (list, tuple)):
        box = np.empty((), object)
        box.fill(value)
        return value.astype(object) if isinstance(value, np.ndarray) else box
    return np.stack([_boxed(item) for item in value]) if value else np.empty(0, object)


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        given = {as_axis("pad", axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(given.get(axis, 0), 2) for axis in range(ndim)]
    widths = np.asarray(on_host(pad_width))
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width must hold integers, got {widths.dtype}")
    if (widths < 0).any():
        raise ValueError("pad: pad_width cannot be negative")
    return _pairs("pad_width", widths, ndim)


@composite
def pad(array: ArrayLike, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Array:
    """The array with `pad_width` more elements before and after each axis.

    The modes are "constant" (with `constant_values`), "edge", "wrap", "reflect" and "symmetric"
    (`reflect_type`), "linear_ramp" (`end_values`), "maximum", "minimum", "mean" and "median"
    (`stat_length`), "empty", or a function that fills in one padded vector.

    >>> pad([1, 2, 3], (2, 1), "reflect").tolist()
    [3, 2, 1, 2, 3, 2]
    """
    x = as_array("pad", array)
    widths = _widths(pad_width, x.ndim)
    if callable(mode):
        return _by_function(x, widths, mode, kwargs)
    order = "F" if is_column_major("pad", "A", x) else "C"
    return asarray(_padded(x, widths, mode, kwargs), order=order)


def _padded(x: Array, widths: list[list[int]], mode: str, kwargs: dict[str, Any]) -> Array:
    check_choice("pad", "mode", mode, _OPTIONS)
    if unknown := kwargs.keys() - {_OPTIONS[mode]}:
        raise ValueError(f"pad: mode {mode!r} does not take {sorted(unknown)}")
    if mode in ("constant", "empty"):
        return _framed(x, widths, kwargs.get("constant_values", 0))
    style = kwargs.get("reflect_type", "even")
    check_choice("pad", "reflect_type", style, ("even", "odd"))
    ends = _pairs("end_values", kwargs.get("end_values", 0), x.ndim)
    lengths = _pairs("stat_length", on_host(kwargs.get("stat_length")), x.ndim)
    source = x
    for axis, width in enumerate(widths):
        if 0 in lengths[axis] and mode in ("maximum", "minimum"):
            raise ValueError(f"pad: a stat_length of 0 has no {mode}")
        if not any(width):
            continue
        if not x.shape[axis]:
            raise ValueError(f"pad: mode {mode!r} cannot extend axis {axis}, which is empty")
        if mode == "linear_ramp":
            x = _ramped(x, axis, width, ends[axis])
        elif mode in _STATISTICS:
            x = _summarised(x, axis, width, mode, lengths[axis])
        elif style == "odd" and x.shape[axis] > 1:
            x = _mirrored_oddly(x, axis, width, int(mode == "reflect"))
        else:
            x = xp.take(x, _sources(x, axis, width, mode), axis=axis)
    return x.copy() if x is source else x


def _framed(x: Array, widths: list[list[int]], values: Any) -> Array:
    shape = tuple(before + n + after for n, (before, after) in zip(x.shape, widths))
    result = xp.empty(shape, dtype=x.dtype, device=x.device)
    pairs = _pairs("constant_values", values, x.ndim)
    if isinstance(values, (int, float, complex)):
        result[...] = values
    else:
        for axis, ((before, after), (first, last)) in enumerate(zip(widths, pairs)):
            cut(result, axis, 0, before)[...] = first
            cut(result, axis, shape[axis] - after)[...] = last
    result[(*[slice(before, before + n) for n, (before, _) in zip(x.shape, widths)], ...)] = x
    return result


def _sources(x: Array, axis: int, width: list[int], mode: str) -> Array:
    """For each position of the padded axis, the one that it copies."""
    n = x.shape[axis]
    index = positions(n + sum(width), x) - width[0]
    if mode == "edge" or n == 1:
        index = xp.clip(index, 0, n - 1)
    elif mode == "wrap":
        index = index % n
    else:
        period = 2 * n - 2 if mode == "reflect" else 2 * n
        index = index % period
        index = xp.where(index < n, index, period - (mode == "symmetric") - index)
    return trusted(index, n)


def _mirrored_oddly(x: Array, axis: int, width: list[int], skip: int) -> Array:
    """Mirror whole periods through the end values, until the padding is long enough."""
    (before, after), period = width, x.shape[axis] - skip
    while before or after:
        reach = (x.shape[axis] - skip) // period * period
        left, right, back = min(before, reach), min(after, reach), xp.flip(x, axis=axis)
        head = 2 * cut(x, axis, 0, 1) - xp.flip(cut(x, axis, skip, skip + left), axis=axis)
        tail = 2 * cut(back, axis, 0, 1) - cut(back, axis, skip, skip + right)
        x = xp.concat([cast_to(head, x.dtype), x, cast_to(tail, x.dtype)], axis=axis)
        before, after = before - left, after - right
    return x


def _ramped(x: Array, axis: int, width: list[int], ends: list[Any]) -> Array:
    head, tail = (
        linspace(end, xp.take(x, edge, axis=axis), count, False, dtype=x.dtype, axis=axis)
        for end, edge, count in zip(ends, (0, -1), width)
    )
    return xp.concat([head, x, xp.flip(tail, axis=axis)], axis=axis)


def _summarised(x: Array, axis: int, width: list[int], mode: str, lengths: list[Any]) -> Array:
    n, sides = x.shape[axis], []
    if any(length is not None and length < 0 for length in lengths):
        raise ValueError("pad: stat_length cannot be negative")
    first, last = (n if length is None else min(round(length), n) for length in lengths)
    for part, count in zip((cut(x, axis, 0, first), cut(x, axis, n - last)), width):
        value = _STATISTICS[mode](part, axis=axis, keepdims=True)
        value = xp.round(value) if x.dtype.kind in "iu" else value
        sides.append(xp.repeat(cast_to(value, x.dtype), count, axis=axis))
    return xp.concat([sides[0], x, sides[1]], axis=axis)


def _by_function(x: Array, widths: list[list[int]], fill: Any, options: dict[str, Any]) -> Array:
    result = _framed(x, widths, 0)
    for axis, width in enumerate(widths):
        lines = xp.moveaxis(result, axis, -1)
        for index in np.ndindex(lines.shape[:-1]):
            fill(lines[(*index, ...)], tuple(width), axis, options)
    return result
