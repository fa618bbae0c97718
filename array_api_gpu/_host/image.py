"""Filters and labels in NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._core import image, splines
from .._core.image import Boundary, LineKind, Metric, WindowKind
from .._core.layout import Shape
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor

_EXTREMES = {"min": np.minimum, "max": np.maximum}
_RANKED_AT_ONCE = 1 << 22


def constant(like: Tensor, *, data: bytes) -> Tensor:
    return as_tensor(np.frombuffer(data, like.dtype).reshape(like.shape).copy(), like)


def pad(x: Tensor, *, before: Shape, after: Shape, boundary: Boundary, cval: float) -> Tensor:
    if boundary == "constant":
        shape = [sum(parts) for parts in zip(before, x.shape, after)]
        padded = np.full(shape, cval, x.dtype)
        padded[tuple(slice(start, start + n) for start, n in zip(before, x.shape))] = as_numpy(x)
        return as_tensor(padded, x)
    indices = [
        as_numpy(splines.folded(x.backend.arange(start + n + end) - start, n, boundary))
        for start, n, end in zip(before, x.shape, after)
    ]
    return as_tensor(as_numpy(x)[np.ix_(*indices)], x)


@np.errstate(all="ignore")
def filter_line(
    x: Tensor,
    weights: Tensor | None = None,
    *,
    kind: LineKind,
    axis: int,
    size: int,
    before: int,
    boundary: Boundary,
    cval: float,
) -> Tensor:
    start, end = (
        tuple(n * (other == axis) for other in range(x.ndim)) for n in (before, size - 1 - before)
    )
    padded = as_numpy(pad(x, before=start, after=end, boundary=boundary, cval=cval))
    shifted = np.moveaxis(sliding_window_view(padded, size, axis), -1, 0)  # type: ignore[call-overload]
    if weights is None:
        return as_tensor(_accumulate(_EXTREMES[kind], iter(shifted)), x)
    factors = as_numpy(weights)
    terms = _paired(shifted, factors) if kind == "paired" else map(np.multiply, shifted, factors)
    return as_tensor(_accumulate(np.add, terms), x)


def _paired(shifted: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    middle = weights.size // 2
    left, right = weights[:middle], weights[:middle:-1]
    for sign in (1, -1):
        if weights.size % 2 and np.array_equal(left, sign * right):
            yield shifted[middle] * weights[middle]
            yield from ((shifted[n] + sign * shifted[~n]) * weights[n] for n in range(middle))
            return
    yield from (shifted[n] * weights[n] for n in range(-1, weights.size - 1))


def _accumulate(combine: np.ufunc, terms: Iterator[np.ndarray]) -> np.ndarray:
    total = next(terms).copy()
    for term in terms:
        combine(total, term, out=total)
    return total


@np.errstate(all="ignore")
def filter_window(
    x: Tensor,
    weights: Tensor | None = None,
    *,
    kind: WindowKind,
    window: Shape,
    footprint: bytes,
    rank: int,
    skips_zeros: bool,
) -> Tensor:
    windows = sliding_window_view(as_numpy(x), window)
    chosen = np.frombuffer(footprint, bool).reshape(window)
    result = np.zeros(windows.shape[: x.ndim], x.dtype)
    shifted = (windows[(..., *place)] for place in np.argwhere(chosen))
    if kind == "rank":
        step = max(_RANKED_AT_ONCE // windows[0].size, 1)
        for start in range(0, len(result), step):
            values = windows[start : start + step][..., chosen]
            result[start : start + step] = np.partition(values, rank)[..., rank]
    elif weights is None:
        result = _accumulate(_EXTREMES[kind], shifted)
    elif kind == "sum":
        for values, weight in zip(shifted, as_numpy(weights)):
            if weight or not skips_zeros:
                result += values * weight
    else:
        result = _accumulate(_EXTREMES[kind], map(np.add, shifted, as_numpy(weights)))
    return as_tensor(result, x)


def label(mask: Tensor, *, structure: bytes) -> tuple[Tensor, int]:
    """Each round hangs every root below its least neighbouring root, and flattens the trees."""
    chosen = as_numpy(mask)
    parent = np.arange(np.count_nonzero(chosen))
    nodes = np.full(mask.shape, -1)
    nodes[chosen] = parent
    around = sliding_window_view(np.pad(nodes, 1, constant_values=-1), (3,) * mask.ndim)
    edges = [np.empty((2, 0), parent.dtype)]
    neighbours = np.argwhere(np.frombuffer(structure, bool).reshape((3,) * mask.ndim))
    for place in neighbours[: len(neighbours) // 2]:
        others = around[(..., *place)]
        linked = chosen & (others >= 0)
        edges.append(np.stack([others[linked], nodes[linked]]))
    ends = np.concatenate(edges, axis=1)
    while ends.size:
        np.minimum.at(parent, ends.max(0), ends.min(0))
        while not np.array_equal(higher := parent[parent], parent):
            parent = higher
        ends = parent[ends]
        ends = ends[:, ends[0] != ends[1]]
    numbers = np.cumsum(parent == np.arange(parent.size))
    labels = np.zeros(mask.shape, np.int32)
    labels[chosen] = numbers[parent]
    return as_tensor(labels, mask), int(numbers.max(initial=0))


def nearest_zero(mask: Tensor, *, metric: Metric, sampling: tuple[float, ...]) -> Tensor:
    try:
        from scipy import ndimage
    except ImportError:
        raise ImportError(
            "ndimage: distance transforms on the 'cpu' device need SciPy; pip install scipy"
        ) from None

    images, positions = as_numpy(mask), np.full(mask.shape, -1, np.int32)
    for member in np.ndindex(mask.shape[: -len(sampling)]):
        if (one := images[member]).all():
            continue
        if metric == "euclidean":
            indices = ndimage.distance_transform_edt(one, sampling, False, True)
        else:
            indices = ndimage.distance_transform_cdt(one, metric, False, True)
        positions[member] = np.ravel_multi_index(tuple(indices), one.shape)
    return as_tensor(positions, mask)


FUNCTIONS: dict[type, Callable[..., Any]] = {
    image.Constant: constant,
    image.FilterLine: filter_line,
    image.FilterWindow: filter_window,
    image.Interpolate: splines.interpolate,
    image.Label: label,
    image.NearestZero: nearest_zero,
    image.Pad: pad,
}
