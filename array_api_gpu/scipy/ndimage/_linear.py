"""Filters that are weighted sums."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from ..._api.arguments import as_axis, as_float, as_int
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core import ops
from ..._core.errors import LimitError
from ..._core.image import FilterLine, FilterWindow, LineKind, Pad
from ..._core.tensor import Tensor, apply
from ._call import MAX_WINDOW, ImageCall, Output, cast, joined, parts

_DIFFERENCE, _SECOND_DIFFERENCE = np.array([-1, 0, 1]), np.array([1, -2, 1])
# The weights of a higher derivative of a Gaussian are lost to cancellation.
_MAX_ORDER = 64


@composite
def correlate1d(
    input: Array,
    weights: Any,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """Slide a vector of weights along an axis, and sum the products with its conjugate.

    `mode` says what lies outside the image: "reflect", "mirror", "nearest", "wrap", or "constant"
    for `cval`. A positive `origin` moves the window towards lower indices.
    """
    return _slide(ImageCall("correlate1d", input, output), weights, axis, mode, cval, origin, False)


@composite
def convolve1d(
    input: Array,
    weights: Any,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """`correlate1d` with the weights reversed, and not conjugated."""
    return _slide(ImageCall("convolve1d", input, output), weights, axis, mode, cval, origin, True)


@composite
def correlate(
    input: Array,
    weights: Any,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """`correlate1d` with weights that span several axes. A weight of zero hides even a NaN."""
    return _sweep(ImageCall("correlate", input, output), weights, mode, cval, origin, axes, False)


@composite
def convolve(
    input: Array,
    weights: Any,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """`correlate` with the weights reversed along every axis, and not conjugated."""
    return _sweep(ImageCall("convolve", input, output), weights, mode, cval, origin, axes, True)


@composite
def gaussian_filter1d(
    input: Array,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """Convolve an axis with a Gaussian, or with its derivative of some `order`.

    The weights reach `radius` elements to each side, or else `truncate` standard deviations.
    """
    call = ImageCall("gaussian_filter1d", input, output)
    axes = [as_axis(call.name, axis, input.ndim)]
    return call.result(_blurred(call, axes, [sigma], [order], [mode], cval, truncate, [radius]))


@composite
def gaussian_filter(
    input: Array,
    sigma: float | Sequence[float],
    order: int | Sequence[int] = 0,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Any = None,
) -> Array:
    """`gaussian_filter1d` along each axis in turn. An axis whose `sigma` is 0 is left as it is."""
    call = ImageCall("gaussian_filter", input, output)
    return call.result(_blurred(call, call.axes(axes), sigma, order, mode, cval, truncate, radius))


@composite
def gaussian_laplace(
    input: Array,
    sigma: float | Sequence[float],
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The sum of the second Gaussian derivatives. `kwargs` are `truncate` and `radius`."""
    call = ImageCall("gaussian_laplace", input, output)
    terms = _derivatives(call, call.axes(axes), sigma, 2, mode, cval, **kwargs)
    return call.result(sum(terms[1:], terms[0]) if terms else call.x)


@composite
def gaussian_gradient_magnitude(
    input: Array,
    sigma: float | Sequence[float],
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The norm of the first Gaussian derivatives. `kwargs` are `truncate` and `radius`."""
    call = ImageCall("gaussian_gradient_magnitude", input, output)
    terms = [x * x for x in _derivatives(call, call.axes(axes), sigma, 1, mode, cval, **kwargs)]
    return call.result(apply(ops.SQRT, sum(terms[1:], terms[0])) if terms else call.x)


@composite
def uniform_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """The mean of `size` neighbours along an axis."""
    call = ImageCall("uniform_filter1d", input, output)
    axis = as_axis(call.name, axis, input.ndim)
    return call.result(_averaged(call, call.x, axis, size, mode, cval, origin))


@composite
def uniform_filter(
    input: Array,
    size: int | Sequence[int] = 3,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """`uniform_filter1d` along each axis in turn."""
    call = ImageCall("uniform_filter", input, output)
    x, axes = call.x, call.axes(axes)
    named = {"size": call.sizes(size, len(axes)), "mode": mode, "origin": origin}
    for axis, n, way, shift in zip(axes, *[call.each(*item, len(axes)) for item in named.items()]):
        x = _averaged(call, x, axis, n, way, cval, shift)
    return call.result(x)


@composite
def sobel(
    input: Array,
    axis: int = -1,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
) -> Array:
    """The central difference along an axis, smoothed along the others by 1, 2, 1."""
    return _edges(ImageCall("sobel", input, output), axis, np.array([1, 2, 1]), mode, cval)


@composite
def prewitt(
    input: Array,
    axis: int = -1,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
) -> Array:
    """The central difference along an axis, smoothed along the others by 1, 1, 1."""
    return _edges(ImageCall("prewitt", input, output), axis, np.ones(3), mode, cval)


@composite
def laplace(
    input: Array,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
) -> Array:
    """The sum of the second differences along the axes."""
    call = ImageCall("laplace", input, output)
    axes = call.axes(axes)
    terms = [
        along(call, call.x, _SECOND_DIFFERENCE, axis, way, cval)
        for axis, way in zip(axes, call.each("mode", mode, len(axes)))
    ]
    return call.result(sum(terms[1:], terms[0]) if terms else call.x)


def along(
    call: ImageCall,
    x: Tensor,
    weights: Tensor | np.ndarray,
    axis: int,
    mode: str,
    cval: Any,
    before: int | None = None,
    divisor: int = 1,
) -> Tensor:
    """One pass of a separable filter. As in SciPy, each is rounded to the result's dtype."""
    size, boundary = weights.size, call.boundary(mode)
    start = size // 2 if before is None else before
    kind: LineKind = "sum" if call.dtype.kind in "fc" else "paired"
    if isinstance(weights, np.ndarray):
        weights = call.constant(weights, call.precision(x))

    def run(x: Tensor, weights: Tensor, cval: float) -> Tensor:
        total = FilterLine(kind, axis, size, start, boundary, cval)(x, weights)
        return total if divisor == 1 else total / divisor

    return _by_parts(call, run, x, weights, call.fill(cval))


def _by_parts(
    call: ImageCall,
    run: Callable[[Tensor, Tensor, float], Tensor],
    x: Tensor,
    weights: Tensor,
    cval: complex,
) -> Tensor:
    """Apply a filter of real floats to any image and weights."""
    dtype = call.precision(x)

    def filtered(weights: Tensor) -> list[Tensor]:
        each = zip(parts(x) if x.dtype.kind == "c" else [x], (cval.real, cval.imag))
        return [run(part.astype(dtype), weights.astype(dtype), fill) for part, fill in each]

    if not x.size:
        return x.astype(call.dtype)
    if weights.dtype.kind != "c":
        found = filtered(weights)
    else:
        first, second = map(filtered, parts(weights))
        found = first + second if len(first) == 1 else [first[0] - second[1], first[1] + second[0]]
    return cast(joined(*found) if len(found) == 2 else found[0], call.dtype)


def _weights(call: ImageCall, weights: Any, flipped: bool) -> Tensor:
    tensor = call.on_device(weights)
    if tensor.dtype.kind == "c":
        call.make_complex()
    return tensor[(slice(None, None, -1),) * tensor.ndim] if flipped else tensor.conj()


def _slide(
    call: ImageCall, weights: Any, axis: int, mode: str, cval: Any, origin: int, flipped: bool
) -> Array:
    axis, taps = as_axis(call.name, axis, call.x.ndim), _weights(call, weights, flipped)
    cval = call.fill(cval)
    if taps.ndim != 1 or not taps.size:
        raise RuntimeError(f"{call.name}: needs a vector of weights, got shape {taps.shape}")
    before = call.before(taps.size, origin, flipped)
    return call.result(along(call, call.x, taps, axis, mode, cval, before))


def _sweep(
    call: ImageCall, weights: Any, mode: str, cval: Any, origin: Any, axes: Any, flipped: bool
) -> Array:
    taps, boundary = _weights(call, weights, flipped), call.boundary(mode)
    window = call.window("weights", taps.shape, origin, call.axes(axes), flipped)

    def run(x: Tensor, weights: Tensor, cval: float) -> Tensor:
        if not x.ndim:
            return x * weights[0]
        padded = Pad(window.before, window.after, boundary, cval)(x)
        return FilterWindow("sum", window.shape, b"\1" * weights.size)(padded, weights)

    return call.result(_by_parts(call, run, call.x, taps.reshape((taps.size,)), call.fill(cval)))


def _averaged(
    call: ImageCall, x: Tensor, axis: int, size: Any, mode: str, cval: Any, origin: Any
) -> Tensor:
    size = call.size(size)
    before = call.before(size, origin)
    if size == 1:
        call.boundary(mode)
        return x
    if call.dtype.kind in "fc":
        return along(call, x, np.full(size, 1 / size), axis, mode, cval, before)
    return along(call, x, np.ones(size), axis, mode, cval, before, size)  # a whole mean is exact


def _edges(call: ImageCall, axis: int, smoothing: np.ndarray, mode: Any, cval: Any) -> Array:
    x, axis = call.x, as_axis(call.name, axis, call.x.ndim)
    modes = call.each("mode", mode, x.ndim)
    for each in sorted(range(x.ndim), key=lambda other: other != axis):
        x = along(call, x, _DIFFERENCE if each == axis else smoothing, each, modes[each], cval)
    return call.result(x)


def _derivatives(
    call: ImageCall,
    axes: Sequence[int],
    sigma: Any,
    order: int,
    mode: Any,
    cval: Any,
    truncate: float = 4.0,
    radius: Any = None,
) -> list[Tensor]:
    return [
        _blurred(
            call, axes, sigma, [order * (a == axis) for a in axes], way, cval, truncate, radius
        )
        for axis, way in zip(axes, call.each("mode", mode, len(axes)))
    ]


def _blurred(
    call: ImageCall,
    axes: Sequence[int],
    sigma: Any,
    order: Any,
    mode: Any,
    cval: Any,
    truncate: float,
    radius: Any,
) -> Tensor:
    x, name = call.x, call.name
    named = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    truncate, passes = as_float(name, "truncate", truncate), []
    for axis, width, degree, way, reach in zip(
        axes, *[call.each(*item, len(axes)) for item in named.items()]
    ):
        width, degree = as_float(name, "sigma", width), as_int(name, "order", degree)
        if not (0 <= width < math.inf and 0 <= truncate < math.inf and degree >= 0):
            raise ValueError(
                f"{name}: sigma, truncate and order must be finite and not negative, "
                f"got {width}, {truncate} and {degree}"
            )
        if degree > _MAX_ORDER:
            raise LimitError(f"{name}: order is {degree}, and the limit is {_MAX_ORDER}")
        reach = int(min(truncate * width + 0.5, MAX_WINDOW)) if reach is None else reach
        if not isinstance(reach, numbers.Integral) or reach < 0:
            raise ValueError(f"{name}: radius must be an integer and not negative, got {reach!r}")
        call.boundary(way)
        if width > 1e-15:
            call.check_window(2 * int(reach) + 1, "sigma, truncate or radius")
            passes.append((axis, way, (width, degree, int(reach))))
    for axis, way, bell in passes:
        x = along(call, x, _gaussian(*bell), axis, way, cval)
    return cast(x, call.dtype)


@functools.lru_cache(maxsize=64)
def _gaussian(sigma: float, order: int, radius: int) -> np.ndarray:
    """Weights to correlate with. Each derivative of the bell is a polynomial times the bell."""
    at = np.arange(radius, -radius - 1, -1)
    bell = np.exp(-0.5 / (sigma * sigma) * at**2)
    factor, slope = Polynomial([1.0]), Polynomial([0.0, -1 / (sigma * sigma)])
    for _ in range(order):
        factor = factor.deriv() + factor * slope
    return factor(at) * (bell / bell.sum())
