"""Grids, triangles and diagonals, and the objects that build arrays from an index."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_int, as_shape
from .._api.array_object import Array
from .._api.composite import composite
from .._core.dtypes import SCALAR_TYPES
from ._common import along, check_choice, check_ndim, flat, on_host, positions, trusted
from ._creation import placed
from ._operands import ArrayLike, as_array, as_arrays, as_places, cast_to, device_of
from ._ranges import linspace
from ._shapes import with_axes
from ._types import iscomplexobj

__all__ = [
    "c_", "diag", "diag_indices", "diag_indices_from", "diagflat", "diagonal", "fromfunction",
    "indices", "ix_", "mask_indices", "meshgrid", "mgrid", "ogrid", "r_", "tri", "tril",
    "tril_indices", "tril_indices_from", "triu", "triu_indices", "triu_indices_from", "vander",
]  # fmt: skip


def _open(vectors: list[Array]) -> tuple[Array, ...]:
    return tuple(along(x, axis, len(vectors)) for axis, x in enumerate(vectors))


@composite
def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """One array of coordinates for each vector. With "xy", the first two axes are swapped.

    >>> [grid.tolist() for grid in meshgrid([1, 2], [3, 4])]
    [[[1, 2], [1, 2]], [[3, 3], [4, 4]]]
    """
    check_choice("meshgrid", "indexing", indexing, ("xy", "ij"))
    grids = _open(as_arrays("meshgrid", *xi))
    if indexing == "xy" and len(grids) > 1:
        grids = tuple(xp.swapaxes(grid, 0, 1) for grid in grids)
    grids = grids if sparse else xp.broadcast_arrays(*grids)
    return tuple(grid.copy() for grid in grids) if copy else grids


@composite
def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    """Each element's index along each axis, stacked, or as vectors that broadcast."""
    grids = _open([cast_to(xp.arange(n), dtype) for n in as_shape("indices", dimensions)])
    if sparse:
        return grids
    return xp.stack(xp.broadcast_arrays(*grids)) if grids else xp.empty(0, dtype=dtype)


def fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any
) -> Any:
    """`function` of the arrays of indices, one for each axis."""
    device = placed(None, like)
    vectors = [cast_to(xp.arange(n, device=device), dtype) for n in as_shape("fromfunction", shape)]
    return function(*meshgrid(*vectors, indexing="ij"), **kwargs)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Indices that broadcast to select the cross product of some vectors of indices or masks."""
    vectors = []
    for given in args:
        x = as_places("ix_", given, device_of(*args))
        check_ndim("ix_", x, 1, 1)
        x = x if x.size or type(given) is Array else xp.astype(x, xp.int64)
        vectors.append(xp.nonzero(x)[0] if x.dtype.kind == "b" else x)
    return _open(vectors)


def _range(key: slice, device: Any = None) -> Array:
    """The values of a slice. An imaginary step is a number of points, with the stop included."""
    start, stop, step = (np.asarray(on_host(x)).item() for x in (key.start, key.stop, key.step))
    if isinstance(step, complex):
        return linspace(start or 0, stop, int(abs(step)), device=device)
    return xp.arange(start or 0, stop, 1 if step is None else step, device=device)


class _Grid:
    """Indexed with slices, this gives coordinates: `mgrid` stacked, `ogrid` as open vectors."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _range(key)
        vectors = [_range(item) for item in key]
        ends = [end for item in key for end in (item.start, item.stop, item.step)]
        exact = all(x.dtype.kind in "iu" for x in vectors)
        kinds = [end for end in ends if end is not None and not iscomplexobj(end)]
        grids = _open([cast_to(x, xp.result_type(*kinds, 0 if exact else 0.0)) for x in vectors])
        return grids if self.sparse else xp.stack(xp.broadcast_arrays(*grids))


class _Joiner:
    """Indexed with arrays, scalars and slices, this joins them: `r_` as rows, `c_` as columns.

    A leading string "axis,ndmin,place" gives the axis to join along, the least number of axes,
    and where the axes of an operand with fewer go.
    """

    def __init__(self, axis: int, ndmin: int, place: int) -> None:
        self._defaults = [axis, ndmin, place]

    def __getitem__(self, key: Any) -> Array:
        items, options = list(key) if isinstance(key, tuple) else [key], self._defaults
        if items and isinstance(items[0], str):
            directive = items.pop(0)
            if directive in ("r", "c"):
                raise NotImplementedError(f"r_: {directive!r} asks for a matrix; use '0,2'")
            given = [int(part) for part in directive.split(",")]
            options = given + options[len(given) :]
        (axis, ndmin, place), device = options, device_of(*items)
        pieces, kinds = [], []
        for item in items:
            x = _range(item, device) if isinstance(item, slice) else as_array("r_", item, device)
            kinds.append(item if type(item) in SCALAR_TYPES else x)
            own, x = x.ndim, with_axes(x, ndmin)
            if 0 < own < ndmin:
                first = place + ndmin - own + 1 if place < 0 else place
                x = xp.moveaxis(x, tuple(range(-own, 0)), tuple(range(first, first + own)))
            pieces.append(x)
        if not pieces:
            return xp.empty(0)
        return xp.concat([cast_to(x, xp.result_type(*kinds)) for x in pieces], axis=axis)


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
r_, c_ = _Joiner(0, 1, -1), _Joiner(-1, 2, 0)


@composite
def diag(v: ArrayLike, k: int = 0) -> Array:
    """Diagonal `k` of a matrix, or the square matrix with a vector there."""
    return xp.diag(as_array("diag", v), k)


@composite
def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """The square matrix with the flattened array on diagonal `k`."""
    return xp.diag(flat(as_array("diagflat", v)), k)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A view of a diagonal of two axes, as the last axis."""
    return xp.diagonal(as_array("diagonal", a), offset, axis1, axis2)


@composite
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, like: Any = None) -> Array:
    """A matrix with ones on and below diagonal `k`, and zeros above."""
    shape = (max(N, 0), max(N if M is None else M, 0))
    return xp.tril(xp.ones(shape, dtype=dtype, device=placed(None, like)), k=k)


def _matrices(function: str, m: ArrayLike) -> Array:
    x = as_array(function, m)
    return xp.broadcast_to(x, (x.size, x.size)) if x.ndim == 1 else x


@composite
def tril(m: ArrayLike, k: int = 0) -> Array:
    """The matrices with zeros above diagonal `k`."""
    return xp.tril(_matrices("tril", m), k=k)


@composite
def triu(m: ArrayLike, k: int = 0) -> Array:
    """The matrices with zeros below diagonal `k`."""
    return xp.triu(_matrices("triu", m), k=k)


def _triangle(n: int, m: int | None, k: int, upper: bool, device: Any) -> tuple[Array, Array]:
    """The rows and columns of a triangle. Their number is known, so nothing waits."""
    n, m = as_shape("triu_indices" if upper else "tril_indices", (n, n if m is None else m))
    k = as_int("triu_indices" if upper else "tril_indices", "k", k) + (not upper)
    left = int(np.clip(np.arange(n) + k, 0, m).sum())
    edges = xp.clip(xp.arange(n, device=device) + k, 0, m)
    ends = xp.cumulative_sum(m - edges if upper else edges)
    places = positions(n * m - left if upper else left, ends)
    rows = trusted(xp.searchsorted(ends, places, side="right"), n)
    return rows, trusted(places - xp.take(ends - (m if upper else edges), rows), m)


@composite
def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The rows and columns on and below diagonal `k` of an n by m matrix."""
    return _triangle(n, m, k, False, None)


@composite
def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The rows and columns on and above diagonal `k` of an n by m matrix."""
    return _triangle(n, m, k, True, None)


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """`tril_indices` for a matrix, on its device."""
    x = as_array("tril_indices_from", arr)
    check_ndim("tril_indices_from", x, 2, 2)
    return _triangle(x.shape[0], x.shape[1], k, False, x.device)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """`triu_indices` for a matrix, on its device."""
    x = as_array("triu_indices_from", arr)
    check_ndim("triu_indices_from", x, 2, 2)
    return _triangle(x.shape[0], x.shape[1], k, True, x.device)


def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[Array, ...]:
    """The indices that a function such as `triu` keeps of an n by n matrix."""
    return xp.nonzero(mask_func(xp.ones((n, n), dtype=xp.int64), k))


@composite
def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The indices of the main diagonal of an array with `ndim` axes of size `n`."""
    return (xp.arange(n),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """`diag_indices` for an array, on its device."""
    x = as_array("diag_indices_from", arr)
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"diag_indices_from: needs two or more equal axes, got shape {x.shape}")
    return (positions(x.shape[0], x),) * x.ndim


@composite
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """The matrix whose columns are the first `N` powers of a vector, highest first by default."""
    base = as_array("vander", x)
    check_ndim("vander", base, 1, 1)
    shape = as_shape("vander", (base.size, base.size if N is None else N))
    base = cast_to(base, xp.result_type(base, xp.int64))
    factors = xp.where(positions(shape[1], base) == 0, 1, base[:, None])
    powers = xp.cumulative_prod(factors, axis=1)
    return powers if increasing else xp.flip(powers, axis=1).copy()
