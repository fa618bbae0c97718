"""Distance matrices, square and condensed."""

from __future__ import annotations

import math
from typing import Any

import array_api_gpu as xp

from ..._api.arguments import as_float, tensors_of
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core.checks import raise_where
from ..._core.dtypes import accumulator_of, floating_of, promote
from ..._core.primitives import Select
from ...numpy._operands import ArrayLike, as_array, as_arrays, as_places, beside, store
from ._metrics import ALIASES, METRICS

_NOT_BUILT = "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"


def cdist(
    XA: ArrayLike, XB: ArrayLike, metric: str = "euclidean", *, out: Any = None, **kwargs: Any
) -> Array:
    """The distance from each row of `XA` to each row of `XB`.

    Most metrics take weights `w`. "minkowski" takes `p`, "seuclidean" the variances `V`, and
    "mahalanobis" the inverse covariance `VI`; by default the last two come from all the points.

    >>> cdist([[0.0, 0.0], [3.0, 0.0]], [[3.0, 4.0]]).tolist()
    [[5.0], [4.0]]
    """
    a, b = as_arrays("cdist", XA, XB)
    name, options = _settings("cdist", metric, kwargs, a, b)
    return _delivered("cdist", _cdist(name, a, b, **options), out)


def pdist(X: ArrayLike, metric: str = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    """The distance of each pair of rows i < j, as a vector. The metrics are those of `cdist`.

    >>> pdist([[0.0], [1.0], [5.0]]).tolist()
    [1.0, 5.0, 4.0]
    """
    x = as_array("pdist", X)
    name, options = _settings("pdist", metric, kwargs, x)
    return _delivered("pdist", _pdist(name, x, **options), out)


@composite
def squareform(X: ArrayLike, force: str = "no", checks: bool = True) -> Array:
    """The symmetric matrix for a vector like that of `pdist`, or the vector for such a matrix.

    `checks=False` saves the wait to see that a matrix is symmetric and has a zero diagonal.

    >>> squareform([1, 5, 4]).tolist()
    [[0, 1, 5], [1, 0, 4], [5, 4, 0]]
    """
    x = as_array("squareform", X)
    ranks = {"tomatrix": (1,), "tovector": (2,)}.get(str(force).lower(), (1, 2))
    if x.ndim not in ranks:
        wanted = " or ".join(("a vector", "a matrix")[rank - 1] for rank in ranks)
        raise ValueError(f"squareform: X must be {wanted}, got shape {x.shape}")
    if x.ndim == 1:
        return _square(x)
    if x.shape[0] != x.shape[1]:
        raise ValueError(f"squareform: the matrix must be square, got shape {x.shape}")
    if checks:
        raise_where(xp.any(x != x.T)._tensor, ValueError, "squareform: X must be symmetric")
        nonzero = xp.any(xp.linalg.diagonal(x) != 0)
        raise_where(nonzero._tensor, ValueError, "squareform: the diagonal of X must be zero")
    return _condensed(x)


def _settings(
    function: str, metric: Any, given: dict[str, Any], *points: Array
) -> tuple[str, dict[str, Any]]:
    """The metric's own name, and its options as arrays or numbers."""
    if callable(metric):
        raise NotImplementedError(f"{function}: a callable metric is not supported; use vmap")
    if not isinstance(metric, str):
        raise TypeError(f"{function}: metric must be a string, got {type(metric).__name__}")
    name = ALIASES.get(metric.lower(), metric.lower())
    if name in _NOT_BUILT:
        raise NotImplementedError(f"{function}: metric {metric!r} is not supported")
    if name not in METRICS:
        raise ValueError(f"{function}: unknown metric {metric!r}; use one of {', '.join(METRICS)}")
    if any(x.ndim != 2 for x in points) or points[0].shape[1] != points[-1].shape[1]:
        shapes = " and ".join(str(x.shape) for x in points)
        raise ValueError(f"{function}: points must be rows of one length, got shape {shapes}")
    k, options = points[0].shape[1], dict[str, Any]()
    for key, value in given.items():
        if key not in METRICS[name][1]:
            raise TypeError(f"{function}: metric {name!r} takes no argument {key!r}")
        if key == "p":
            options[key] = as_float(function, key, value)
            if not options[key] > 0:
                raise ValueError(f"{function}: p must be greater than 0, got {value}")
        elif value is not None:
            with beside(*points):
                options[key] = x = as_places(function, value, points[0].device)
            if x.shape != (shape := (k, k) if key == "VI" else (k,)):
                raise ValueError(f"{function}: {key} must have shape {shape}, got {x.shape}")
    arrays = [x for x in (*points, *options.values()) if type(x) is Array]
    if any(x.dtype.kind == "c" for x in tensors_of(function, *arrays)):
        raise TypeError(f"{function}: complex numbers are not supported")
    return name, options


def _delivered(function: str, result: Array, out: Any) -> Array:
    if out is not None and getattr(out, "shape", result.shape) != result.shape:
        raise ValueError(f"{function}: out must have shape {result.shape}, got {out.shape}")
    return store(function, result, out)


@composite
def _cdist(name: str, a: Array, b: Array, **options: Any) -> Array:
    return _matrix("cdist", name, [a, b], options)


@composite
def _pdist(name: str, x: Array, **options: Any) -> Array:
    return _condensed(_matrix("pdist", name, [x], options))


def _matrix(function: str, name: str, points: list[Array], given: dict[str, Any]) -> Array:
    dtype = accumulator_of(promote(*[floating_of(x.dtype) for x in points]))
    options = {
        key: x if key == "p" else xp.astype(x, dtype, copy=False) for key, x in given.items()
    }
    if "w" in options:
        negative = xp.any(options["w"] < 0)._tensor
        raise_where(negative, ValueError, f"{function}: the weights must not be negative")
    if name in ("hamming", "jaccard"):  # these only compare, so large integers stay exact
        options.setdefault("w", xp.ones(points[0].shape[1], dtype=dtype, device=points[0].device))
    else:
        points = [xp.astype(x, dtype, copy=False) for x in points]
    if name == "seuclidean" and not options:
        options["V"] = xp.var(xp.concat(points), axis=0, correction=1)
    if name == "mahalanobis" and not options:
        options["VI"] = _inverse_covariance(function, xp.concat(points))
    return METRICS[name][0](points[0], points[-1], **options)


def _inverse_covariance(function: str, x: Array) -> Array:
    count, k = x.shape
    if count <= k:
        raise ValueError(
            f"{function}: the covariance of {count} points in {k} dimensions is singular; give VI"
        )
    centred = x - xp.mean(x, axis=0)
    return xp.linalg.inv(centred.T @ centred / (count - 1))


def _condensed(matrix: Array) -> Array:
    """What lies above the diagonal, row by row."""
    n, device = len(matrix), matrix.device
    if n < 2:
        return xp.zeros(0, dtype=matrix.dtype, device=device)
    # Counted from the end, the rows have 1, 2, 3... elements. The root may be one too large.
    back = xp.arange(math.comb(n, 2) - 1, -1, -1, dtype=xp.int64, device=device)
    row = xp.astype(xp.sqrt(xp.astype(2 * back, xp.float32)), xp.int64)
    row = xp.where(row * (row + 1) > 2 * back, row - 1, row)
    i, j = n - 2 - row, n - 1 - back + (row * (row + 1) >> 1)
    return Array(Select()(matrix._tensor, i._tensor, j._tensor))


def _square(vector: Array) -> Array:
    n = math.isqrt(2 * vector.size) + 1
    if math.comb(n, 2) != vector.size:
        raise ValueError(f"squareform: a vector needs n (n - 1) / 2 elements, got {vector.size}")
    zeros = xp.zeros((n, n), dtype=vector.dtype, device=vector.device)
    if n == 1:
        return zeros
    index = xp.arange(n, dtype=xp.int64, device=vector.device)
    i, j = xp.minimum(index[:, None], index), xp.maximum(index[:, None], index)
    places = xp.maximum((i * (2 * n - 3 - i) >> 1) + j - 1, 0)
    return xp.where(i == j, zeros, Array(Select()(vector._tensor, places._tensor)))
