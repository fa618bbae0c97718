"""Counting values in bins. Edges that come from the data cost one wait, to refuse NaN."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import is_unreadable
from .._api.array_object import Array
from .._api.lending import sharing_uploads
from .._api.precision import in_float64
from ._common import (
    check_choice,
    check_ndim,
    flat,
    from_parts,
    is_sequence,
    on_host,
    refuse,
    trusted,
)
from ._grids import meshgrid
from ._operands import ArrayLike, as_array, as_arrays, cast_to, device_of
from ._quantiles import percentile
from ._ranges import linspace
from ._ufuncs import add

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

_RULES = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")
_BAD_RANGE = "the range, or else the values, must be finite, and the range must ascend"


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs, or the sum of its `weights`."""
    bins = as_array("bincount", x, device_of(weights))
    bins = bins if bins.size or type(x) is Array else xp.astype(bins, xp.int64)
    terms = None if weights is None else as_array("bincount", weights, bins.device)
    return xp.bincount(bins, terms, minlength)


@in_float64
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The bin of each value among rising or falling edges. With `right`, edges end bins."""
    values, edges = as_arrays("digitize", x, bins)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError("digitize: needs real numbers")
    check_ndim("digitize", edges, 1, 1)
    known = edges if device_of(bins) else np.asarray(bins)
    rises, falls = (known[1:] > known[:-1]).any(), (known[1:] < known[:-1]).any()
    refuse(rises & falls, ValueError, "digitize: the edges must rise or fall throughout")

    def either(falling: Array, rising: Array) -> Array:
        if type(falls) is Array:
            return xp.where(falls, falling, rising)
        return falling if falls else rising

    found = xp.searchsorted(either(edges[::-1], edges), values, side="left" if right else "right")
    return either(edges.size - found, found)


def _limits(function: str, x: Array, given: Any) -> tuple[Any, Any]:
    """The outer edges, as scalars on the host."""
    if given is not None:
        low, high = (
            np.asarray(end)[()] if type(end) is np.ndarray else end for end in on_host(given)
        )
    else:
        low, high = on_host(xp.stack([xp.min(x), xp.max(x)])) if x.size else (0, 1)
    if not (np.isfinite(low) and np.isfinite(high) and low <= high):
        raise ValueError(f"{function}: {_BAD_RANGE}")
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def _edges_on_device(function: str, x: Array, count: int, ends: list[Any], dtype: Any) -> Array:
    """Equal bins between two ends whose values cannot be read."""
    dtype = np.result_type(*[getattr(end, "dtype", end) for end in ends], dtype, 1.0)
    low, high = (xp.stop_gradient(xp.asarray(end, dtype=dtype, device=x.device)) for end in ends)
    refuse(~(xp.isfinite(high - low) & (low <= high)), ValueError, f"{function}: {_BAD_RANGE}")
    margin = xp.astype(low == high, dtype) / 2
    edges = linspace(low - margin, high + margin, count + 1)
    refuse(
        edges[1:] <= edges[:-1], ValueError, f"{function}: {dtype} cannot tell {count} bins apart"
    )
    return edges


def _stone(x: Array, extent: float, limits: tuple[Any, Any]) -> float:
    """The width whose cross-validated squared error is least."""
    risks, n = [], x.size
    for count in range(1, max(100, int(math.sqrt(n))) + 1):
        share = histogram(x, count, limits)[0] / n
        risks.append((2 - (n + 1) * xp.sum(share * share)) * count)
    return extent / (int(xp.argmin(xp.stack(risks))) + 1)


def _width(rule: str, x: Array, limits: tuple[Any, Any]) -> float:
    """The width of a bin, by a named rule."""
    n, extent = x.size, float(xp.astype(xp.max(x), xp.float64) - xp.min(x))
    if not extent:
        return 0
    if rule == "auto":
        floor = extent / math.sqrt(n) / 2
        return min(max(_width("fd", x, limits), floor), extent / (math.log2(n) + 1))
    if rule == "fd":
        return 2 * float(xp.diff(percentile(x, [25, 75]))[0]) * n ** (-1 / 3)
    if rule == "scott":
        return (24 * math.sqrt(math.pi) / n) ** (1 / 3) * float(xp.std(x))
    if rule == "stone":
        return _stone(x, extent, limits)
    if rule == "doane":
        if n <= 2:
            return 0
        skew = float(xp.mean(((x - xp.mean(x)) / xp.std(x)) ** 3))
        error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
        return extent / (1 + math.log2(n) + math.log2(1 + abs(skew) / error))
    return (
        extent / {"rice": 2 * n ** (1 / 3), "sqrt": math.sqrt(n), "sturges": math.log2(n) + 1}[rule]
    )


def _count(function: str, bins: Any) -> int:
    try:
        count = operator.index(bins)
    except TypeError:
        raise TypeError(f"{function}: bins must be an integer, a rule's name or edges") from None
    if count < 1:
        raise ValueError(f"{function}: needs at least one bin, got {count}")
    return count


def _edges(function: str, x: Array, bins: Any, given: Any, dtype: Any = None) -> tuple[Array, bool]:
    """The edges of the bins, and whether a division finds a value's bin among them."""
    if is_sequence(bins):
        edges = as_array(function, bins, x.device)
        check_ndim(function, edges, 1, 1)
        known = edges if device_of(bins) else np.asarray(bins)
        wrong = known[1:] < known[:-1] if edges.size else np.array(True)
        refuse(wrong, ValueError, f"{function}: the edges must rise")
        return edges, False
    ends = [x] * bool(x.size) if given is None else list(given)
    if not isinstance(bins, str) and any(map(is_unreadable, ends)):
        ends = [xp.min(x), xp.max(x)] if given is None else ends
        return _edges_on_device(function, x, _count(function, bins), ends, dtype or x.dtype), False
    low, high = _limits(function, x, given)
    if isinstance(bins, str):
        check_choice(function, "bins", bins, _RULES)
        inside = x if given is None else x[(x >= low) & (x <= high)]
        width = _width(bins, xp.stop_gradient(inside), (low, high)) if inside.size else 0
        width = max(width, 1) if width and x.dtype.kind in "iu" else width
        bins = math.ceil((float(high) - float(low)) / width) if width else 1
    count, dtype = _count(function, bins), np.result_type(low, high, dtype or x.dtype, 1.0)
    if (float(high) - float(low)) / count < np.spacing(
        dtype.type(max(abs(float(low)), abs(float(high))))
    ) / 2:
        raise ValueError(f"{function}: {dtype} cannot tell {count} bins apart in [{low}, {high}]")
    measurable = float(high) - float(low) <= xp.finfo(dtype).max
    return linspace(low, high, count + 1, dtype=dtype, device=x.device), measurable


def _bin_of(x: Array, edges: Array, even: bool) -> tuple[Array, Array]:
    """Each value's bin, and whether it has one. The last bin includes its right edge."""
    last = edges.size - 2
    if even and edges.itemsize > 2:  # rounding can put the quotient one bin off
        x = cast_to(x, edges.dtype)
        guess = xp.clip((x - edges[0]) / (edges[-1] - edges[0]) * (last + 1), 0.0, float(last))
        guess = trusted(xp.astype(xp.where(xp.isnan(guess), 0.0, guess), xp.int64), last + 1)
        index = xp.where(
            x < xp.take(edges, guess), guess - 1, guess + (x >= xp.take(edges[1:], guess))
        )
    else:
        index = xp.searchsorted(edges, x, side="right") - 1
    return xp.minimum(index, last), (x >= edges[0]) & (x <= edges[-1])


def _tally(index: Array, inside: Array, size: int, weights: Array | None) -> Array:
    index = trusted(xp.where(inside & (size > 0), index, size), size + 1)
    if weights is not None and weights.dtype.kind == "c":
        parts = (xp.bincount(index, part, size + 1) for part in (weights.real, weights.imag))
        return from_parts(*parts)[:size]
    if weights is not None and weights.dtype.kind in "iu":  # float64 would round long sums
        totals = xp.zeros(size + 1, dtype=weights.dtype, device=index.device)
        add.at(totals, index, weights)
        return totals[:size]
    return xp.bincount(index, weights, size + 1)[:size]


def _sample(function: str, a: ArrayLike, bins: Any, weights: ArrayLike) -> tuple[Array, Any]:
    x = as_array(function, a, device_of(bins, weights))
    if x.dtype.kind == "c":
        raise TypeError(f"{function}: needs real numbers, got {x.dtype}")
    if weights is not None:
        weights = as_array(function, weights, x.device)
        if weights.shape != x.shape:
            raise ValueError(f"{function}: weights must have shape {x.shape}, got {weights.shape}")
        if isinstance(bins, str):
            raise TypeError(f"{function}: the rule {bins!r} does not take weights")
        weights = flat(weights)
    return flat(xp.astype(x, xp.uint8) if x.dtype.kind == "b" else x), weights


@in_float64
def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None
) -> Array:
    """The edges that `histogram` would use."""
    x, _ = _sample("histogram_bin_edges", a, bins, weights)
    return _edges("histogram_bin_edges", x, bins, range)[0]


@in_float64
def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array]:
    """The number or weight of the values in each bin, and the edges.

    `bins` is a number of equal bins over `range`, their edges, or a rule such as "auto".

    >>> [part.tolist() for part in histogram([0, 1, 1, 4], 2)]
    [[3, 1], [0.0, 2.0, 4.0]]
    """
    x, weights = _sample("histogram", a, bins, weights)
    edges, even = _edges("histogram", x, bins, range)
    counts = _tally(*_bin_of(x, edges, even), edges.size - 1, weights)
    counts = counts if weights is None else cast_to(counts, weights.dtype)
    if density:
        counts = counts / xp.astype(xp.diff(edges), xp.float64) / xp.sum(counts)
    return counts, edges


@in_float64
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, list[Array]]:
    """`histogram` of points: the rows of a matrix, or a list with a vector for each coordinate."""
    name = "histogramdd"
    points = as_array(name, sample, device_of(bins, weights))
    check_ndim(name, points, 1, 2)
    points = (
        points[None]
        if points.ndim == 1
        else points
        if isinstance(sample, (list, tuple))
        else points.T
    )
    rank = len(points)
    bins = list(bins) if is_sequence(bins) else [bins] * rank
    ranges = [None] * rank if range is None else range
    if not len(bins) == len(ranges) == rank:
        raise ValueError(f"{name}: needs bins and a range for each of {rank} coordinates")
    index: Any = 0
    inside: Any = True
    all_edges = []
    for coordinates, wanted, limits in zip(points, bins, ranges):
        if isinstance(wanted, str):
            raise TypeError(f"{name}: bins must be integers or edges, got {wanted!r}")
        x, weighed = _sample(name, coordinates, wanted, weights)
        edges, _ = _edges(name, x, wanted, limits, None if limits is None else xp.float64)
        place, valid = _bin_of(x, edges, False)
        index, inside = index * (edges.size - 1) + place, valid & inside
        all_edges.append(edges)
    shape = tuple(edges.size - 1 for edges in all_edges)
    weighed = None if weighed is None else cast_to(weighed, xp.float64)
    counts = xp.reshape(_tally(index, inside, math.prod(shape), weighed), shape)
    counts = cast_to(counts, xp.float64)
    if density:
        widths = meshgrid(*map(xp.diff, all_edges), sparse=True, indexing="ij")
        counts = counts / math.prod(widths) / xp.sum(counts)
    return counts, all_edges


@in_float64
@sharing_uploads
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array, Array]:
    """`histogram` of points in the plane, with the edges along `x` and along `y`."""
    first, second = as_arrays("histogram2d", x, y)
    if first.shape != second.shape:
        raise ValueError(f"histogram2d: x has shape {first.shape}, but y {second.shape}")
    same = is_sequence(bins) and len(bins) != 2
    bins = [bins, bins] if same else bins
    counts, edges = histogramdd([first, second], bins, range, density, weights)
    return counts, edges[0], edges[0 if same else 1]
