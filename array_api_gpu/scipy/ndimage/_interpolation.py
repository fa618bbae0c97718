"""Resampling with B-splines."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..._api.arguments import as_axis, as_float, as_int, as_shape, unboxed
from ..._api.array_object import Array
from ..._api.composite import composite, warn
from ..._core import ops, splines
from ..._core.checks import raise_where
from ..._core.dtypes import FLOAT32, FLOAT64, INT64, DType
from ..._core.image import FilterLine, Interpolate, Mode, Pad
from ..._core.layout import Shape, inverse
from ..._core.tensor import Tensor, apply, where
from ..._transforms.trees import leaves, map_leaves
from ._call import ImageCall, Output, joined, parts

Real: TypeAlias = float | Tensor
"""A parameter of a transform: a number, or a 0-d float64 tensor on the image's device."""

# The border that SciPy adds before the prefilter, in the modes that have no period.
_MARGIN = 12
# Along a longer axis, float32 cannot hold the halves between the elements.
_SINGLE_LENGTH = 1 << 22


@composite
def spline_filter1d(
    input: Array, order: int = 3, axis: int = -1, output: Output = FLOAT64, mode: str = "mirror"
) -> Array:
    """The coefficients of the B-spline that passes through the values along an axis."""
    call = ImageCall("spline_filter1d", input, output)
    return _coefficients(call, _order(call, order), [as_axis(call.name, axis, input.ndim)], mode)


@composite
def spline_filter(
    input: Array, order: int = 3, output: Output = FLOAT64, mode: str = "mirror"
) -> Array:
    """`spline_filter1d` along every axis. Pass the result on with `prefilter=False`."""
    call = ImageCall("spline_filter", input, output)
    return _coefficients(call, _order(call, order, 2), range(input.ndim), mode)


@composite
def map_coordinates(
    input: Array,
    coordinates: Any,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """The image at fractional indices. `coordinates[k]` holds those along axis `k`.

    `order` is the spline's degree: 0 takes the nearest element, and 1 is linear. With "constant",
    a point outside the image is `cval`; with "grid-constant", the spline runs on into `cval`.
    "wrap" lays the last element on the first, and "grid-wrap" next to it. A NaN coordinate gives
    `cval`.
    """
    call = _resampling("map_coordinates", input, output)
    if isinstance(coordinates, (list, tuple)) and any(isinstance(x, Array) for x in coordinates):
        rows = [call.on_device(row) for row in coordinates]
    else:
        stacked = call.on_device(coordinates)
        rows = [stacked[k] for k in range(stacked.shape[0])] if stacked.ndim else []
    if any(row.dtype.kind == "c" for row in rows):
        raise TypeError(f"{call.name}: coordinates cannot be complex")
    if len(rows) != input.ndim or not rows[0].ndim or any(x.shape != rows[0].shape for x in rows):
        raise RuntimeError(
            f"{call.name}: coordinates must hold {input.ndim} arrays of one shape, with an axis or "
            f"more; got shapes {[row.shape for row in rows[:8]]}"
        )
    single = all(row.dtype is FLOAT32 for row in rows) and max(input.shape) <= _SINGLE_LENGTH
    single = single and call.precision(call.x) is FLOAT32
    rows = [row.astype(FLOAT32 if single else FLOAT64) for row in rows]
    return call.result(_resampled(call, call.x, rows, order, mode, cval, prefilter))


@composite
def affine_transform(
    input: Array,
    matrix: Any,
    offset: float | Array | Sequence[float | Array] = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """At each index of the result, the image at `matrix @ index + offset`.

    A vector stands for a diagonal matrix. A matrix with one more column than the image has axes
    holds the offset in it, and may end with the row 0, ..., 0, 1. Both may be or hold arrays on
    the image's device, and then have derivatives.
    """
    call, ndim = _resampling("affine_transform", input, output), input.ndim
    if output_shape is None:
        output_shape = (input if call.target is None else call.target).shape
    shape, offsets = as_shape(call.name, output_shape), reals(call, "offset", offset)
    matrix, sides = _matrix(call, matrix)

    def entries(row: Any) -> list[Real]:
        return [_real(call, "matrix", x) for x in row]

    if sides in ((ndim, ndim + 1), (ndim + 1, ndim + 1)):
        table = list(map(entries, matrix))
        if len(table) > ndim:
            _check_last_row(call, table.pop())
        factors, offsets, sides = [x[:-1] for x in table], [x[-1] for x in table], (ndim, ndim)
    elif sides == (ndim, len(shape)):
        factors = list(map(entries, matrix))
    if shape and sides == (ndim, len(shape)):
        rows = _affine(call, shape, factors, offsets)
    elif sides == (ndim,) == (len(shape),):
        rows = list(map(_scaled, _grid(call, shape), entries(matrix), offsets))
    else:
        raise RuntimeError(
            f"{call.name}: a matrix of shape {sides} cannot map {len(shape)} axes to {ndim}"
        )
    return call.result(_resampled(call, call.x, rows, order, mode, cval, prefilter))


@composite
def shift(
    input: Array,
    shift: float | Array | Sequence[float | Array],
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """The image moved towards higher indices, by a distance that need not be whole.

    `shift` may be or hold arrays on the image's device, and then has a derivative.
    """
    call = _resampling("shift", input, output)
    rows = [x - by for x, by in zip(_grid(call, input.shape), reals(call, "shift", shift))]
    return call.result(_resampled(call, call.x, rows, order, mode, cval, prefilter))


@composite
def zoom(
    input: Array,
    zoom: float | Sequence[float],
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """The image with each length multiplied by `zoom` and rounded.

    The centres of the corner elements stay in place, or with `grid_mode` their outer edges.
    """
    call = _resampling("zoom", input, output)
    factors = [as_float(call.name, "zoom", x) for x in call.each("zoom", zoom, input.ndim)]
    if not all(map(math.isfinite, factors)):
        raise ValueError(f"zoom: the factors must be finite, got {factors}")
    shape = as_shape(call.name, [round(n * factor) for n, factor in zip(input.shape, factors)])
    if prefilter and set(factors) == {1}:
        _order(call, order), _mode(call, mode), call.fill(cval)
        return call.result(call.x)
    if grid_mode and mode in ("constant", "wrap"):
        message = f"It is recommended to use mode grid-{mode} when grid_mode is True"
        warn(f"zoom: {message}")
    rows = []
    for index, old, new in zip(_grid(call, shape), input.shape, shape):
        if grid_mode:
            rows.append((index + 0.5) * (old / max(new, 1)) - 0.5)
        else:  # rounding must not push the last element out of the image
            rows.append(apply(ops.MINIMUM, index * ((old - 1) / max(new - 1, 1)), old - 1))
    return call.result(_resampled(call, call.x, rows, order, mode, cval, prefilter))


@composite
def rotate(
    input: Array,
    angle: float | Array,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """The image turned about its centre by `angle` degrees, in the plane of two axes.

    With `reshape`, the result grows to hold all of it. Without it, `angle` may be an array on the
    image's device, and then has a derivative.
    """
    call = ImageCall("rotate", input, output)
    plane = sorted(call.axes(axes))
    if len(plane) != 2:
        raise ValueError(f"rotate: needs two axes, got {axes}")
    cos, sin = _cos_and_sin(_fixed_angle(angle) if reshape else _real(call, "angle", angle))
    matrix, old = [[cos, sin], [-sin, cos]], [input.shape[axis] for axis in plane]
    new = (np.abs(matrix) @ old + 0.5).astype(int).tolist() if reshape else old
    offsets = [
        (length - 1) / 2 - (a * ((new[0] - 1) / 2) + b * ((new[1] - 1) / 2))
        for length, (a, b) in zip(old, matrix)
    ]
    rows = _affine(call, tuple(new), matrix, offsets)
    arranged = (*plane, *[axis for axis in range(input.ndim) if axis not in plane])
    turned = _resampled(call, call.x.permute(arranged), rows, order, mode, cval, prefilter)
    return call.result(turned.permute(inverse(arranged)))


def _fixed_angle(angle: Any) -> float:
    try:
        angle = unboxed(angle)
    except TypeError as error:
        raise type(error)(
            "rotate: with reshape=True the result's shape depends on the angle, so jit, vmap and "
            "derivatives cannot follow that; pass reshape=False"
        ) from None
    return as_float("rotate", "angle", angle)


def _cos_and_sin(degrees: Real) -> tuple[Any, Any]:
    """Exact for quarter turns."""
    if isinstance(degrees, Tensor):
        raise_where(~apply(ops.ISFINITE, degrees), ValueError, "rotate: angle must be finite")
        turns = apply(ops.ROUND, degrees / 90)
        angle, turns = (degrees - 90 * turns) * (math.pi / 180), apply(ops.REMAINDER, turns, 4)
        x, y = apply(ops.COS, angle), apply(ops.SIN, angle)
        for n in range(3):
            x, y = where(turns > n, -y, x), where(turns > n, x, y)
        return x, y
    if not math.isfinite(degrees):
        raise ValueError(f"rotate: angle must be finite, got {degrees}")
    quarters = round(degrees / 90)
    rest = math.radians(degrees - 90 * quarters)
    cos, sin = math.cos(rest), math.sin(rest)
    for _ in range(quarters % 4):
        cos, sin = -sin, cos
    return cos, sin


def _resampling(name: str, image: Array, output: Output) -> ImageCall:
    call = ImageCall(name, image, output)
    if not image.ndim:
        raise RuntimeError(f"{name}: the image must have an axis")
    return call


def _order(call: ImageCall, order: Any, least: int = 0) -> int:
    if not least <= (order := as_int(call.name, "order", order)) <= 5:
        raise RuntimeError(f"{call.name}: order must be from {least} to 5, got {order}")
    return order


def _mode(call: ImageCall, mode: Any) -> Mode:
    call.boundary(mode)
    return "reflect" if mode == "grid-mirror" else mode


def _is_beside(call: ImageCall, value: Any) -> bool:
    return type(value) is Array and value._tensor.backend is call.x.backend


def _real(call: ImageCall, name: str, value: Any) -> Real:
    if not _is_beside(call, value):
        return as_float(call.name, name, value)
    if value.ndim or value.dtype.kind == "c":
        raise TypeError(
            f"{call.name}: {name} needs a real number, got {value.dtype} of shape {value.shape}"
        )
    return value._tensor.astype(FLOAT64)


def reals(call: ImageCall, name: str, value: Any) -> list[Real]:
    """One for each axis."""
    ndim = call.x.ndim
    if _is_beside(call, value) and value.shape[:1] in ((), (ndim,)):
        value = list(value) if value.ndim else [value] * ndim
    elif _is_beside(call, value):
        value = range(len(value))  # which `each` refuses for its length, with no download
    return [_real(call, name, item) for item in call.each(name, value, ndim)]


def _matrix(call: ImageCall, matrix: Any) -> tuple[Any, Shape]:
    """The matrix and its shape. Arrays on the image's device stay as they are."""
    if not any(_is_beside(call, x) for x in leaves(matrix)):
        matrix = call.on_host(matrix, FLOAT64)
        return matrix, matrix.shape
    blanks = map_leaves(lambda x: np.broadcast_to(0, getattr(x, "shape", ())), matrix)
    return matrix, call.on_host(blanks, INT64).shape


def _check_last_row(call: ImageCall, row: list[Real]) -> None:
    message, flags = f"{call.name}: the last row must be 0, ..., 0, 1", []
    for x, wanted in zip(row, [0] * (len(row) - 1) + [1]):
        if isinstance(x, Tensor):
            flags.append(apply(ops.NOT_EQUAL, x, wanted))
        elif x != wanted:
            raise ValueError(f"{message}, got {x} in place of {wanted}")
    if flags:
        raise_where(functools.reduce(operator.or_, flags), ValueError, message)


def _scaled(index: Tensor, scale: Real, start: Real) -> Tensor:
    """In SciPy's order, which decides whether a point on the edge is inside."""
    if not isinstance(scale, Tensor):
        return (index + start / scale) * scale if scale else index * 0.0 + start
    is_zero = apply(ops.EQUAL, scale, 0)
    divisor = where(is_zero, 1, scale)
    return where(is_zero, index * scale + start, (index + start / divisor) * divisor)


def _grid(call: ImageCall, shape: Shape) -> list[Tensor]:
    """Each axis's indices in float64, ready to broadcast."""
    # This raises for a result that cannot exist, whose indices could themselves fill the memory.
    call.x.backend.empty(shape, call.dtype)
    return [
        call.x.backend.arange(n).astype(FLOAT64)[(..., *[None] * (len(shape) - 1 - axis))]
        for axis, n in enumerate(shape)
    ]


def _affine(
    call: ImageCall, shape: Shape, matrix: list[list[Real]], offsets: list[Real]
) -> list[Tensor]:
    grid, rows = _grid(call, shape), []
    for factors, offset in zip(matrix, offsets):
        terms = [index * factor for index, factor in zip(grid, factors)]
        rows.append(sum(terms[1:], terms[0] + offset))
    return rows


def _resampled(
    call: ImageCall,
    x: Tensor,
    rows: list[Tensor],
    order: Any,
    mode: Any,
    cval: Any,
    prefilter: bool,
) -> Tensor:
    """`x` at these coordinates along its leading axes."""
    order, mode, cval = _order(call, order), _mode(call, mode), call.fill(cval)
    dtype, axes = call.precision(x), range(len(rows))
    points = np.broadcast_shapes(*[row.shape for row in rows])
    shape = points + x.shape[len(rows) :]
    smooths = prefilter and order > 1
    margin = _MARGIN if smooths and mode in ("nearest", "grid-constant") else 0
    rows = [(row + margin if margin else row).broadcast_to(points) for row in rows]

    def run(x: Tensor, cval: float) -> Tensor:
        if not x.size or not math.prod(shape):
            return x.backend.full(shape, cval, dtype)
        x = x.astype(dtype)
        if margin:
            border = tuple([margin * (axis in axes) for axis in range(x.ndim)])
            x = Pad(border, border, splines.TAP_BOUNDARIES[mode], cval)(x)
        x = _prefiltered(call, x, order, axes, mode) if smooths else x
        return Interpolate(order, mode, cval)(x, *rows)

    if x.dtype.kind == "c":
        return joined(*map(run, parts(x), (cval.real, cval.imag)))
    values = run(x, cval.real)
    if call.dtype.kind not in "iu":
        return values
    # Halves round away from zero, and what does not fit saturates.
    rounded, limits = values + where(values > 0, 0.5, -0.5), np.iinfo(call.dtype)
    if call.dtype.itemsize == 8:
        return rounded.astype(call.dtype)
    clipped = apply(ops.MINIMUM, apply(ops.MAXIMUM, rounded, limits.min), limits.max)
    return clipped.astype(INT64)


def _coefficients(call: ImageCall, order: int, axes: Sequence[int], mode: Any) -> Array:
    x, mode = call.x, _mode(call, mode)
    if order < 2 or not x.size:
        return call.result(x)
    each = parts(x) if x.dtype.kind == "c" else [x]
    found = [_prefiltered(call, part.astype(call.precision(x)), order, axes, mode) for part in each]
    return call.result(joined(*found) if len(found) == 2 else found[0])


def _prefiltered(call: ImageCall, x: Tensor, order: int, axes: Sequence[int], mode: Mode) -> Tensor:
    weights = call.constant(_inverse_spline(order, x.dtype), x.dtype)
    boundary = "reflect" if mode in ("nearest", "reflect") else "mirror"
    boundary = "wrap" if mode == "grid-wrap" else boundary
    for axis in axes:
        x = FilterLine("sum", axis, weights.size, weights.size // 2, boundary, 0.0)(x, weights)  # type: ignore[arg-type]
    return x


@functools.cache
def _inverse_spline(order: int, dtype: DType) -> np.ndarray:
    """The filter that undoes sampling a B-spline, cut where its terms vanish in `dtype`.

    The usual recursion takes one element after another. Its response to an impulse dies away
    geometrically, so a short filter gives the same values, all at once.
    """
    offset = 0 if order % 2 else 0.5
    samples = [np.polyval(piece[::-1], offset) for piece in splines.pieces(order)]
    poles = [z.real for z in np.roots(samples[: order // 2 * 2 + 1]) if abs(z) < 1]
    radius = math.ceil(math.log(np.finfo(dtype).eps / 4, max(map(abs, poles))))
    distance = np.abs(np.arange(-radius, radius + 1))
    responses = [(1 - z) / (1 + z) * z**distance for z in poles]
    return functools.reduce(functools.partial(np.convolve, mode="same"), responses)
