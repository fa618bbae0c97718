"""Interpolation on a rectilinear grid of any rank."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import array_api_gpu as xp

from ..._api.array_object import Array
from ..._api.composite import composite
from ...numpy._operands import ArrayLike, as_array, beside, device_of
from ._knots import array_beside, at, floating, interval_of, padded, require_each

_METHODS = "linear", "nearest", "slinear"
_NOT_BUILT = "cubic quintic pchip splinef2d slinear_legacy cubic_legacy quintic_legacy".split()  # noqa: SIM905
# A linear interpolant reads 2 ** rank corners.
_MAX_LINEAR_RANK = 10


class RegularGridInterpolator:
    """A function that has the `values` on the grid whose coordinates along each axis are `points`.

    Those ascend or descend, evenly or not. Further axes of `values` become the result's last ones.
    `method` is "linear" or "nearest". A point outside raises `ValueError`; with
    `bounds_error=False` it gets `fill_value`, or is extrapolated if that is None.

    >>> f = RegularGridInterpolator(([0, 1], [0, 2]), [[0.0, 2.0], [4.0, 6.0]])
    >>> f([[0.5, 1.0], [1.0, 0.5]]).tolist()
    [3.0, 4.5]
    """

    def __init__(
        self,
        points: Sequence[ArrayLike],
        values: ArrayLike,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: ArrayLike = math.nan,
        *,
        solver: Any = None,
        solver_args: Any = None,
    ) -> None:
        name = type(self).__name__
        _check_method(name, method)
        if solver is not None or solver_args:
            raise ValueError(f"{name}: method {method!r} takes no solver")
        self.grid, self.values = _grid_of(name, points, values)
        _check_order(name, self.grid)
        self.method, self.bounds_error = method, bounds_error
        self.fill_value = _fill_of(name, fill_value, self.values)

    def __call__(self, xi: ArrayLike, method: str | None = None, *, nu: Any = None) -> Array:
        """The values at points of shape (..., rank), or at a tuple of their coordinates."""
        name, method = type(self).__name__, self.method if method is None else method
        _check_method(name, method)
        if nu is not None:
            raise NotImplementedError(f"{name}: nu is not supported; use grad or jvp")
        fill, x = _fill_of(name, self.fill_value, self.values), _points(name, xi, self.values)
        return _interpolated(name, self.grid, self.values, x, method, self.bounds_error, fill)


def interpn(
    points: Sequence[ArrayLike],
    values: ArrayLike,
    xi: ArrayLike,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: ArrayLike = math.nan,
) -> Array:
    """The values at `xi` of a `RegularGridInterpolator` with the other arguments.

    >>> interpn(([0, 1, 3],), [0.0, 10.0, 30.0], [0.5, 2.0]).tolist()
    [5.0, 20.0]
    """
    _check_method("interpn", method)
    grid, table = _grid_of("interpn", points, values, xi)
    fill = _fill_of("interpn", fill_value, table)
    return _interpn(grid, table, _points("interpn", xi, table), method, bounds_error, fill)


@composite
def _interpn(grid: tuple[Array, ...], *others: Any) -> Array:
    """One program, so that the checks can share a wait."""
    _check_order("interpn", grid)
    return _interpolated("interpn", grid, *others)


def _check_method(function: str, method: Any) -> None:
    if method in _NOT_BUILT:
        raise NotImplementedError(f"{function}: method {method!r} is not supported")
    if method not in _METHODS:
        raise ValueError(f"{function}: method must be one of {_METHODS}, got {method!r}")


def _grid_of(
    function: str, points: Sequence[ArrayLike], values: ArrayLike, xi: ArrayLike = None
) -> tuple[tuple[Array, ...], Array]:
    points = list(points)
    with beside(*points, xi):
        table = as_array(function, values, device_of(*points, xi))
    grid = tuple(array_beside(function, x, table) for x in points)
    if not 0 < len(grid) <= table.ndim:
        raise ValueError(
            f"{function}: there are {len(grid)} point arrays, but values has shape {table.shape}"
        )
    for axis, (knots, size) in enumerate(zip(grid, table.shape)):
        if knots.ndim != 1 or not knots.size or knots.dtype.kind == "c":
            raise ValueError(
                f"{function}: the points in dimension {axis} must be 1-dimensional, real and "
                f"not empty, got {knots.dtype} of shape {knots.shape}"
            )
        if knots.size != size:
            raise ValueError(
                f"{function}: there are {knots.size} points and {size} values in dimension {axis}"
            )
    return grid, table


@composite
def _check_order(function: str, grid: tuple[Array, ...]) -> None:
    require_each(
        [xp.where(x[-1] < x[0], x[1:] < x[:-1], x[1:] > x[:-1]) for x in grid],
        f"{function}: the points in dimension {{index}} must be strictly ascending or descending",
    )


def _fill_of(function: str, fill: ArrayLike, values: Array) -> Any:
    if fill is None or type(fill) in (int, float):
        return fill
    fill = array_beside(function, fill, values)
    if fill.dtype.kind == "c" and values.dtype.kind != "c":
        raise ValueError(f"{function}: fill_value is complex, but the values are real")
    return fill


def _points(function: str, xi: ArrayLike, values: Array) -> Array | tuple[Array, ...]:
    with beside(values):
        if type(xi) is not tuple:
            return as_array(function, xi, values.device)
        given = tuple(as_array(function, x, values.device) for x in xi)
    return given[0] if len(given) == 1 else given


def _coordinates(function: str, xi: Array | tuple[Array, ...], rank: int) -> Sequence[Array]:
    if isinstance(xi, tuple):
        found = xp.broadcast_arrays(*xi)
    else:
        if xi.ndim == 1 and not xi.size % rank:
            xi = xp.reshape(xi, (xi.size // rank, rank))
        found = xp.unstack(xi, axis=-1) if xi.ndim else (xi,)
    if len(found) != rank:
        raise ValueError(
            f"{function}: the points xi have dimension {len(found)}, but the grid has {rank}"
        )
    return found


@composite
def _interpolated(
    function: str,
    grid: tuple[Array, ...],
    values: Array,
    xi: Array | tuple[Array, ...],
    method: str,
    bounds_error: bool,
    fill: Any,
) -> Array:
    rank = len(grid)
    if method != "nearest" and rank > _MAX_LINEAR_RANK:
        raise ValueError(f"{function}: a linear grid has at most {_MAX_LINEAR_RANK} dimensions")
    widened, *reals = floating(function, values, *grid, *_coordinates(function, xi, rank))
    if method != "nearest" or values.dtype.kind not in "fc":
        values = widened
    extra, axes = values.ndim - rank, list(zip(reals[:rank], reals[rank:]))
    if bounds_error:
        require_each(
            [_is_inside(knots, x) for knots, x in axes],
            f"{function}: one of the requested xi is out of bounds in dimension {{index}}",
        )
    # With one index for all the axes, every corner is a gather from the same few arrays.
    table = xp.reshape(values, (math.prod(values.shape[:rank]), *values.shape[rank:]))
    strides = [math.prod(values.shape[axis + 1 : rank]) for axis in range(rank)]
    cells = [_cell(knots, x, stride) for (knots, x), stride in zip(axes, strides)]
    corner = functools.reduce(operator.add, [below for below, _, _ in cells])
    if method == "nearest":
        for _, step, share in cells:
            corner = xp.where(share <= 0.5, corner, corner + step)
        result = at(table, corner)
    else:
        result = _blended(table, corner, [(step, padded(share, extra)) for _, step, share in cells])
    if bounds_error:
        return result
    if fill is not None:
        inside = functools.reduce(operator.and_, [_is_inside(knots, x) for knots, x in axes])
        fill = xp.astype(fill, result.dtype) if type(fill) is Array else fill
        result = xp.where(padded(inside, extra), result, fill)
    undefined = functools.reduce(operator.or_, [xp.isnan(x) for _, x in axes])
    return xp.where(padded(undefined, extra), math.nan, result)


def _blended(table: Array, corner: Array, axes: Sequence[tuple[Array | int, Array]]) -> Array:
    """The weighted sum of a cell's corners, given the step and the share along each axis."""
    if not axes:
        return at(table, corner)
    (step, share), *rest = axes
    below, above = _blended(table, corner, rest), _blended(table, corner + step, rest)
    return below * (1 - share) + above * share


def _is_inside(knots: Array, x: Array) -> Array:
    return ((knots[0] <= x) & (x <= knots[-1])) | ((knots[-1] <= x) & (x <= knots[0]))


def _cell(knots: Array, x: Array, stride: int) -> tuple[Array, Array | int, Array]:
    """For each x: where the knot below is in the table, the step to the knot above, and its share
    of the way between them."""
    if knots.size == 1:
        return xp.zeros_like(x, dtype=xp.int64), 0, xp.zeros_like(x)
    descends = knots[-1] < knots[0]
    knots = xp.where(descends, xp.flip(knots), knots)
    index = interval_of(knots, x)
    start = at(knots, index)
    share = (x - start) / (at(knots[1:], index) - start)
    step = stride - 2 * stride * xp.astype(descends, xp.int64)
    return (index - (knots.size - 1) * xp.astype(descends, xp.int64)) * step, step, share
