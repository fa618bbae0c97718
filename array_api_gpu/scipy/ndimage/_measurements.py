"""Sums and order statistics over the labels of an image."""

from __future__ import annotations

import math
from typing import Any

import array_api_gpu as xp

from ..._api.arguments import as_float, as_int
from ..._api.array_object import Array
from ..._api.lending import sharing_uploads
from ..._api.precision import in_float64
from ..._core import ops
from ..._core.checks import raise_where
from ..._core.dtypes import FLOAT64, INT64
from ..._core.primitives import Histogram, Select
from ..._core.tensor import Tensor, apply, where
from ._call import ImageCall, along, unravelled
from ._groups import Groups, groups_of
from ._ranks import Extreme


@in_float64
@sharing_uploads
def sum_labels(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """The sum of the image over each label in `index`, in double precision.

    Without `index` it is one sum over the positive labels, and without `labels` over the image.
    """
    groups = groups_of(ImageCall("sum_labels", input), labels, index)
    return Array(groups.wanted(groups.total(groups.x)))


@in_float64
@sharing_uploads
def mean(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """`sum_labels` over the number of elements; NaN for a label that has none."""
    groups = groups_of(ImageCall("mean", input), labels, index)
    return Array(groups.wanted(groups.total(groups.x)) / groups.wanted(groups.total()))


@in_float64
@sharing_uploads
def variance(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """The mean square of each label's deviations from its `mean`."""
    return Array(_variance(groups_of(ImageCall("variance", input), labels, index)))


@in_float64
@sharing_uploads
def standard_deviation(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """The square root of `variance`."""
    groups = groups_of(ImageCall("standard_deviation", input), labels, index)
    spread = _variance(groups)
    # The root has no slope at 0, where a group of one element, or of one value, always is.
    flat = apply(ops.EQUAL, spread, 0)
    return Array(where(flat, 0.0, apply(ops.SQRT, where(flat, 1.0, spread))))


@in_float64
@sharing_uploads
def center_of_mass(input: Array, labels: Array | None = None, index: Any = None) -> Any:
    """The mean index of each label's elements, weighted by the image.

    For one group it is a tuple of 0-d arrays. For a sequence of labels it is an array with a row
    for each.
    """
    call = ImageCall("center_of_mass", input)
    groups = groups_of(call, labels, index)
    mass, centres = groups.wanted(groups.total(groups.x)), []
    for axis, length in enumerate(call.x.shape):
        at = along(call.x.backend.arange(length).astype(FLOAT64), axis, call.x.ndim)
        centres.append(groups.wanted(groups.total(groups.x * at)) / mass)
    return _points(centres, mass)


@sharing_uploads
def minimum(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """The least element of each label. NaN wins.

    A label without elements gives 0 in a sequence, and raises `ValueError` alone.
    """
    return _extreme("minimum", "min", input, labels, index)[0]


@sharing_uploads
def maximum(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """The greatest element of each label. See `minimum`."""
    return _extreme("maximum", "max", input, labels, index)[0]


@sharing_uploads
def minimum_position(input: Array, labels: Array | None = None, index: Any = None) -> Any:
    """The index of each label's first `minimum`, in the form that `center_of_mass` gives."""
    return _extreme("minimum_position", "min", input, labels, index)[1]


@sharing_uploads
def maximum_position(input: Array, labels: Array | None = None, index: Any = None) -> Any:
    """The index of each label's first `maximum`, in the form that `center_of_mass` gives."""
    return _extreme("maximum_position", "max", input, labels, index)[1]


@sharing_uploads
def extrema(
    input: Array, labels: Array | None = None, index: Any = None
) -> tuple[Array, Array, Any, Any]:
    """`minimum`, `maximum`, `minimum_position` and `maximum_position`."""
    groups = groups_of(ImageCall("extrema", input, real=True), labels, index)
    low, low_at = _first_extreme("extrema", groups, "min", labels is not None)
    high, high_at = _first_extreme("extrema", groups, "max", False)
    return low, high, low_at, high_at


@in_float64
@sharing_uploads
def median(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """The median of each label's elements, or NaN if it has none.

    As in SciPy, NaN spoils the median of one group, and has the last rank for a sequence of labels.
    """
    groups = groups_of(ImageCall("median", input, real=True), labels, index)
    x = xp.reshape(Array(groups.x), (-1,))
    dtype = x.dtype if x.dtype.kind == "f" else FLOAT64
    if not x.size:
        return xp.full(groups.places.shape, math.nan, dtype=dtype, device=x.device)
    order = xp.argsort(x)
    order = _taken(order, xp.argsort(_taken(Array(groups.bins), order), stable=True))
    every_size = xp.astype(Array(groups.total()), INT64)
    stops = Array(groups.wanted(xp.cumulative_sum(every_size)._tensor))
    sizes = Array(groups.wanted(every_size._tensor))
    low, high, last = (
        xp.astype(_taken(x, _taken(order, stops - back)), dtype)
        for back in (sizes // 2 + 1, (sizes + 1) // 2, 1)
    )
    is_spoilt = sizes == 0 if sizes.ndim else (sizes == 0) | xp.isnan(last)
    return xp.where(is_spoilt, math.nan, xp.where(sizes % 2 == 1, low, low / 2 + high / 2))


@sharing_uploads
def histogram(
    input: Array, min: float, max: float, bins: int, labels: Array | None = None, index: Any = None
) -> Array:
    """How many of each label's elements lie in each of `bins` equal steps from `min` to `max`.

    For a sequence of labels it is an array with a row for each.
    """
    call = ImageCall("histogram", input, real=True)
    low, high = as_float(call.name, "min", min), as_float(call.name, "max", max)
    if (bins := as_int(call.name, "bins", bins)) < 1 or not -math.inf < low <= high < math.inf:
        raise ValueError(
            f"{call.name}: needs a finite min <= max and a bin or more, got {min}, {max} and {bins}"
        )
    groups = groups_of(call, labels, index)
    x = xp.astype(xp.reshape(Array(groups.x), (-1,)), FLOAT64)
    edges = xp.linspace(low, high, bins + 1, dtype=FLOAT64, device=x.device)
    rows, size = Array(groups.bins), groups.count * bins
    cells = rows * bins + xp.searchsorted(edges[1:-1], x, side="right")
    cells = xp.where((x >= low) & (x <= high) & (rows < groups.count), cells, size)
    counts = call.x.backend.full((size + bins,), 0, INT64).copy()
    if x.size:
        counts[:size] = Histogram(size + 1)(cells._tensor.bounded((0, size)))[:size]
    return Array(groups.wanted(counts.reshape((groups.count + 1, bins))))


def _variance(groups: Groups) -> Tensor:
    sizes = groups.total()
    means = groups.total(groups.x) / apply(ops.MAXIMUM, sizes, 1)
    deviations = groups.x - groups.spread(means)
    squares = Array(deviations * deviations.conj()).real._tensor
    return groups.wanted(groups.total(squares)) / groups.wanted(sizes)


def _extreme(name: str, kind: Extreme, image: Array, labels: Any, index: Any) -> tuple[Array, Any]:
    groups = groups_of(ImageCall(name, image, real=True), labels, index)
    return _first_extreme(name, groups, kind, labels is not None)


def _first_extreme(name: str, groups: Groups, kind: Extreme, checks: bool) -> tuple[Array, Any]:
    """The extreme and its index. It is read from there, which gives it a derivative."""
    x, is_alone = groups.x, not groups.places.ndim
    message = f"{name}: no element has the label that is asked for"
    if is_alone and not x.size:
        raise ValueError(message)
    fixed = xp.stop_gradient(Array(x))._tensor
    best = groups.spread(groups.extreme(kind, fixed))
    is_best = apply(ops.EQUAL, fixed, best) | apply(ops.NOT_EQUAL, fixed, fixed)
    candidates = where(is_best, x.backend.arange(x.size).reshape(x.shape), x.size)
    first = groups.wanted(groups.extreme("min", candidates))
    is_missing = (first >= x.size) | (groups.places >= groups.count)
    if is_alone and checks:
        raise_where(is_missing, ValueError, message)
    first = where(is_missing, 0, first)
    if x.size:
        found = _taken(Array(x.reshape((x.size,))), Array(first))
        values = xp.where(Array(is_missing), xp.zeros_like(found), found)
    else:
        values = Array(first.astype(x.dtype))
    return values, _points(unravelled(first, x.shape), first)


def _taken(vector: Array, places: Array) -> Array:
    """`vector[places]`, with the places clipped so that none has to be checked."""
    if not places.size:
        return xp.empty_like(places, dtype=vector.dtype)
    last = vector.size - 1
    return Array(Select()(vector._tensor, xp.clip(places, 0, last)._tensor.bounded((0, last))))


def _points(coordinates: list[Tensor], like: Tensor) -> Any:
    """A tuple for one point, and else an array with the coordinates along its last axis."""
    if not like.ndim:
        return tuple(map(Array, coordinates))
    points = like.backend.empty((*like.shape, len(coordinates)), like.dtype)
    for axis, coordinate in enumerate(coordinates):
        points[..., axis] = coordinate
    return Array(points)
