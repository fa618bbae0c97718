"""The metrics. Each takes points of shapes (m, k) and (n, k), and gives an (m, n) matrix."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Literal

import array_api_gpu as xp

from ..._api.array_object import Array
from ..._core.distances import HOST_BLOCK, Distances, row_blocks

# With fewer points on a side, tiles are mostly empty. With more coordinates, their running sums
# lose digits, and few tiles would have all the work.
_FEWEST_POINTS, _MOST_COORDINATES = 16, 1 << 14
_STORED_BLOCK = 1 << 24


def _pairs(
    formula: Callable[[Array, Array], Array], a: Array, b: Array, fuses: bool = True
) -> Array:
    """A formula that reduces the last axis, for all pairs. What is not fused goes in blocks."""
    on_host = a._tensor.backend.on_host
    blocks = row_blocks(len(a), b.size, HOST_BLOCK if on_host else _STORED_BLOCK)
    if len(blocks) < 2 or (fuses and not on_host):
        return formula(a[:, None], b)
    # A gradient would otherwise keep the terms of every block.
    block = xp.checkpoint(formula)
    return xp.concat([block(a[rows, None], b) for rows in blocks])


def _total(terms: Array, w: Array | None) -> Array:
    return xp.sum(terms if w is None else terms * w, axis=-1)


def _root(x: Array, degree: float = 2) -> Array:
    """Its slope at zero counts as zero, so that a point's distance to itself spoils no gradient."""
    safe = xp.where(x == 0, 1, x)
    return xp.where(x == 0, 0, xp.sqrt(safe) if degree == 2 else safe ** (1 / degree))


def _ratio(top: Array, bottom: Array) -> Array:
    """Zero over zero counts as zero."""
    return top / xp.where(bottom == 0, 1, bottom)


def _plain(
    metric: Literal["euclidean", "sqeuclidean", "cityblock"],
    a: Array,
    b: Array,
    w: Array | None = None,
) -> Array:
    (m, k), n = a.shape, len(b)
    if w is None and min(m, n) >= _FEWEST_POINTS and 0 < k <= min(m * n // 16, _MOST_COORDINATES):
        return Array(Distances(metric)(a._tensor, b._tensor))
    size = xp.abs if metric == "cityblock" else xp.square
    totals = _pairs(lambda u, v: _total(size(u - v), w), a, b)
    return _root(totals) if metric == "euclidean" else totals


def _chebyshev(a: Array, b: Array, w: Array | None = None) -> Array:
    if not a.shape[1]:
        return _plain("cityblock", a, b)

    def formula(u: Array, v: Array) -> Array:
        gaps = xp.abs(u - v)
        return xp.max(gaps if w is None else xp.where(w > 0, gaps, 0), axis=-1)

    return _pairs(formula, a, b)


def _minkowski(a: Array, b: Array, w: Array | None = None, p: float = 2) -> Array:
    if p in (1, 2):
        return _plain("cityblock" if p == 1 else "euclidean", a, b, w)
    if p == math.inf:
        return _chebyshev(a, b, w)
    return _root(_pairs(lambda u, v: _total(_root(xp.abs(u - v), 1 / p), w), a, b), p)


def _cosine(a: Array, b: Array, w: Array | None = None) -> Array:
    """Half the squared distance of the unit vectors, which keeps the digits of a small angle."""
    a, b = (x / xp.sqrt(2 * _total(x * x, w))[:, None] for x in (a, b))
    return xp.minimum(_plain("sqeuclidean", a, b, w), 2)


def _correlation(a: Array, b: Array, w: Array | None = None) -> Array:
    count = a.shape[1] if w is None else xp.sum(w)
    a, b = (x - (_total(x, w) / count)[:, None] for x in (a, b))
    return _cosine(a, b, w)


def _seuclidean(a: Array, b: Array, V: Array) -> Array:
    return _plain("euclidean", a, b, 1 / V)


def _mahalanobis(a: Array, b: Array, VI: Array) -> Array:
    def formula(u: Array, v: Array) -> Array:
        gaps = u - v
        return xp.sum((gaps @ VI) * gaps, axis=-1)

    return _root(_pairs(formula, a, b, fuses=False))


def _hamming(a: Array, b: Array, w: Array) -> Array:
    return _pairs(lambda u, v: xp.sum(xp.where(u != v, w, 0), axis=-1), a, b) / xp.sum(w)


def _jaccard(a: Array, b: Array, w: Array) -> Array:
    u, v = (xp.astype(x != 0, w.dtype) for x in (a, b))
    differing = (u * w) @ (1 - v).T + ((1 - u) * w) @ v.T
    return _ratio(differing, differing + (u * w) @ v.T)


def _canberra(a: Array, b: Array, w: Array | None = None) -> Array:
    return _pairs(lambda u, v: _total(_ratio(xp.abs(u - v), xp.abs(u) + xp.abs(v)), w), a, b)


def _braycurtis(a: Array, b: Array, w: Array | None = None) -> Array:
    return _plain("cityblock", a, b, w) / _plain("cityblock", a, -b, w)


def _jensenshannon(a: Array, b: Array) -> Array:
    def formula(p: Array, q: Array) -> Array:
        # With t = |p - q| / (p + q), the two relative entropies add up to the mean of p and q times
        # 2 t atanh(t) + log(1 - t^2). That does not cancel for near points, as their own sum does.
        t = _ratio(xp.abs(p - q), p + q)
        is_end = t >= 1
        t = xp.where(is_end, 0, t)
        logarithm = xp.log1p(xp.where(t < 0.5, -t * t, 0)) + xp.log(
            xp.where(t < 0.5, 1, (1 - t) * (1 + t))
        )
        shape = xp.where(is_end, math.log(4), 2 * t * xp.atanh(t) + logarithm)
        return xp.sum((p + q) * shape, axis=-1) / 4

    sums = [xp.sum(x, axis=1, keepdims=True) for x in (a, b)]
    bad = [xp.any(x < 0, axis=1, keepdims=True) | (s == 0) for x, s in zip((a, b), sums)]
    a, b = (_ratio(x, s) for x, s in zip((a, b), sums))
    return xp.where(bad[0] | bad[1].T, math.inf, _root(_pairs(formula, a, b)))


METRICS: dict[str, tuple[Callable[..., Array], tuple[str, ...]]] = {
    "braycurtis": (_braycurtis, ("w",)),
    "canberra": (_canberra, ("w",)),
    "chebyshev": (_chebyshev, ("w",)),
    "cityblock": (functools.partial(_plain, "cityblock"), ("w",)),
    "correlation": (_correlation, ("w",)),
    "cosine": (_cosine, ("w",)),
    "euclidean": (functools.partial(_plain, "euclidean"), ("w",)),
    "hamming": (_hamming, ("w",)),
    "jaccard": (_jaccard, ("w",)),
    "jensenshannon": (_jensenshannon, ()),
    "mahalanobis": (_mahalanobis, ("VI",)),
    "minkowski": (_minkowski, ("w", "p")),
    "seuclidean": (_seuclidean, ("V",)),
    "sqeuclidean": (functools.partial(_plain, "sqeuclidean"), ("w",)),
}
"""Each metric's function and the options that it takes."""

ALIASES = {
    alias: name
    for name, aliases in {
        "chebyshev": "chebychev cheby cheb ch",
        "cityblock": "cblock cb c",
        "correlation": "co",
        "cosine": "cos",
        "euclidean": "euclid eu e",
        "hamming": "matching hamm ha h",
        "jaccard": "jacc ja j",
        "jensenshannon": "js",
        "minkowski": "pnorm mi m",
        "seuclidean": "se s",
        "sqeuclidean": "sqeuclid sqe",
    }.items()
    for alias in aliases.split()
}
