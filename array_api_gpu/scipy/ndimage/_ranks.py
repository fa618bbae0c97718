"""Filters that pick an element of each window by its order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from ..._api.arguments import as_axis, as_float, as_int
from ..._api.array_object import Array
from ..._api.composite import composite, warn
from ..._core.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, DType
from ..._core.image import Boundary, FilterLine, FilterWindow, Pad, WindowKind
from ..._core.primitives import Select
from ..._core.tensor import Tensor
from .._values import is_batched, is_compiling
from ._call import ImageCall, Neighbourhood, Output

Extreme: TypeAlias = Literal["min", "max"]
Sizes: TypeAlias = int | Sequence[int] | None


@composite
def minimum_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """The least of `size` neighbours along an axis."""
    call = ImageCall("minimum_filter1d", input, output, real=True)
    axes, size = as_axis(call.name, axis, input.ndim), call.size(size)
    return call.result(extreme(call, call.x, "min", size, None, None, mode, cval, origin, axes))


@composite
def maximum_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """The greatest of `size` neighbours along an axis."""
    call = ImageCall("maximum_filter1d", input, output, real=True)
    axes, size = as_axis(call.name, axis, input.ndim), call.size(size)
    return call.result(extreme(call, call.x, "max", size, None, None, mode, cval, origin, axes))


@composite
def minimum_filter(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The least element in a box of some `size`, or under the true entries of `footprint`."""
    call = ImageCall("minimum_filter", input, output, real=True)
    return call.result(
        extreme(call, call.x, "min", size, footprint, None, mode, cval, origin, axes)
    )


@composite
def maximum_filter(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The greatest element in a box of some `size`, or under the true entries of `footprint`."""
    call = ImageCall("maximum_filter", input, output, real=True)
    return call.result(
        extreme(call, call.x, "max", size, footprint, None, mode, cval, origin, axes)
    )


@composite
def rank_filter(
    input: Array,
    rank: int,
    size: Sizes = None,
    footprint: Any = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The element at index `rank` of each sorted window. A negative one counts from the end."""
    call = ImageCall("rank_filter", input, output, real=True)
    rank, chosen = as_int(call.name, "rank", rank), _footprint(call, size, footprint, axes)
    return _ranked(call, rank, chosen, mode, cval, origin, axes)


@composite
def median_filter(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The middle element of each sorted window; of two, the greater."""
    call = ImageCall("median_filter", input, output, real=True)
    chosen = _footprint(call, size, footprint, axes)
    return _ranked(call, int(chosen.sum()) // 2, chosen, mode, cval, origin, axes)


@composite
def percentile_filter(
    input: Array,
    percentile: float,
    size: Sizes = None,
    footprint: Any = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The element so many percent into each sorted window. A negative share counts from the end."""
    call = ImageCall("percentile_filter", input, output, real=True)
    share = as_float(call.name, "percentile", percentile)
    if not -100 <= share <= 100:
        raise RuntimeError(f"{call.name}: percentile must be from -100 to 100, got {share}")
    chosen = _footprint(call, size, footprint, axes)
    count = int(chosen.sum())
    rank = min(int(count * (share + 100 * (share < 0)) / 100), count - 1)
    return _ranked(call, rank, chosen, mode, cval, origin, axes)


def extreme(
    call: ImageCall,
    x: Tensor,
    kind: Extreme,
    size: Any,
    footprint: Any,
    structure: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    flipped: bool = False,
) -> Tensor:
    """The minimum of each window less `structure`, or the maximum with it added."""
    axes, fill = call.axes(axes), call.fill(cval).real
    heights = None if structure is None else _heights(call, structure)
    if heights is not None and footprint is None:
        size, footprint = None, np.ones(heights.shape, bool)
    if footprint is not None or size is None:
        chosen = _footprint(call, size, footprint, axes)
        if chosen.size and not chosen.any():
            raise ValueError(f"{call.name}: the footprint has no true entry")
        if heights is not None and heights.shape != chosen.shape:
            raise RuntimeError(
                f"{call.name}: structure has shape {heights.shape}, and footprint {chosen.shape}"
            )
        if heights is not None or not chosen.all():
            window = call.window("footprint", chosen.shape, origin, axes, flipped)
            boundary, step = call.boundary(mode), -1 if flipped else 1
            x, fill = _widened(x, boundary, fill)
            weights = []
            if heights is not None and (isinstance(heights, Tensor) or heights.any()):
                x = x.astype(call.precision(x))
                places = np.flatnonzero(chosen)[::step]
                weights.append(_at(call, heights if kind == "max" else -heights, places, x.dtype))
            return over_window(x, kind, window, chosen.ravel()[::step], boundary, fill, *weights)
        size = chosen.shape
    named = {"size": call.sizes(size, len(axes)), "mode": mode, "origin": origin}
    for axis, n, way, shift in zip(axes, *[call.each(*item, len(axes)) for item in named.items()]):
        boundary, before = call.boundary(way), call.before(n, shift, flipped)
        if n > 1 and x.size:
            x, outside = _widened(x, boundary, fill)
            x = FilterLine(kind, axis, n, before, boundary, outside)(x)
    return x


def _heights(call: ImageCall, structure: Any) -> Tensor | np.ndarray:
    """On the host if they can be read, since those that are all zero need no arithmetic."""
    if isinstance(structure, Array) and (is_compiling() or is_batched(structure._tensor)):
        if structure.dtype.kind == "c":
            raise TypeError(f"{call.name}: structure cannot be complex")
        return call.on_device(structure).astype(FLOAT64)
    return call.on_host(structure, FLOAT64)


def _at(call: ImageCall, heights: Tensor | np.ndarray, places: np.ndarray, dtype: DType) -> Tensor:
    """The heights at these row-major places."""
    if isinstance(heights, np.ndarray):
        return call.constant(heights.ravel()[places], dtype)
    index = call.constant(places, INT64).bounded((0, heights.size - 1))
    return Select()(heights.reshape((heights.size,)), index).astype(dtype)


def over_window(
    x: Tensor,
    kind: WindowKind,
    window: Neighbourhood,
    chosen: np.ndarray,
    boundary: Boundary,
    cval: float,
    *weights: Tensor,
    rank: int = 0,
) -> Tensor:
    if not x.size or not x.ndim:
        return x + weights[0][0] if weights else x
    padded = Pad(window.before, window.after, boundary, cval)(x)
    footprint = (chosen.view(np.uint8) != 0).tobytes()
    return FilterWindow(kind, window.shape, footprint, rank)(padded, *weights)


def _widened(x: Tensor, boundary: Boundary, cval: float) -> tuple[Tensor, float]:
    """`x` in a dtype that the kernels take and that holds `cval`, and that value."""
    cval = cval if boundary == "constant" else 0.0
    dtype = x.dtype if x.dtype.itemsize >= 4 else FLOAT32 if x.dtype.kind == "f" else INT32
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        if cval == float(limits.max):  # that of 64 bits is rounded up
            cval = limits.max
        elif not (math.isfinite(cval) and cval == int(cval) and limits.min <= cval <= limits.max):
            dtype = FLOAT64
    return x.astype(dtype), cval


def _footprint(call: ImageCall, size: Any, footprint: Any, axes: Any) -> np.ndarray:
    if footprint is not None:
        if size is not None:
            warn(f"{call.name}: ignoring size because footprint is set")
        return call.on_host(footprint, BOOL)
    if size is None:
        raise RuntimeError(f"{call.name}: needs a size or a footprint")
    shape = [call.size(n) for n in call.each("size", size, len(call.axes(axes)))]
    call.check_window(math.prod(shape), "size")
    return np.ones(shape, bool)


def _ranked(
    call: ImageCall, rank: int, chosen: np.ndarray, mode: Any, cval: Any, origin: Any, axes: Any
) -> Array:
    window = call.window("footprint", chosen.shape, origin, call.axes(axes), False)
    count, boundary = int(chosen.sum()), call.boundary(mode)
    if not -count <= rank < count:
        raise RuntimeError(
            f"{call.name}: rank {rank} is not within a footprint of {count} elements"
        )
    x, fill = _widened(call.x, boundary, call.fill(cval).real)
    return call.result(over_window(x, "rank", window, chosen, boundary, fill, rank=rank % count))
