"""Convolution and correlation, summed directly or as a product of spectra."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np

import array_api_gpu as xp

from ..._api.arguments import unboxed
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core.dtypes import BOOL, FLOAT64, INT64, accumulator_of, promote, real_of
from ..._core.image import Boundary, FilterWindow, Pad
from ..._core.layout import Shape, ceil_div, strided
from ...numpy._operands import ArrayLike, as_array
from .._lines import floating, resized
from ..fft._fourier import lengths_and_axes
from ._pieces import by_parts, coefficients, designs, extended, overlap_add, polyphase

# Each of SciPy's boundaries, as `extended` and as `Pad` name it.
_BOUNDARIES: dict[str, tuple[str, Boundary]] = {
    **dict.fromkeys(("fill", "pad"), ("constant", "constant")),
    **dict.fromkeys(("wrap", "circular"), ("wrap", "wrap")),
    **dict.fromkeys(("symm", "symmetric"), ("symmetric", "reflect")),
}
# A thread of the window kernel takes every tap in turn. A reduction shares more of them out.
_MOST_TAPS = 1 << 13
# Products that are formed at once. The host stores them, where a GPU fuses them into their sum.
_MOST_PRODUCTS = 1 << 26


class _Region(NamedTuple):
    """The part of the full convolution that is wanted."""

    starts: Shape
    shape: Shape


def _operands(name: str, in1: ArrayLike, in2: ArrayLike) -> tuple[Array, Array]:
    x = as_array(name, in1, in2.device if type(in2) is Array else None)
    h = coefficients(name, in2, x)
    if x.ndim != h.ndim:
        raise ValueError(
            f"{name}: in1 and in2 should have the same dimensionality, got {x.shape} and {h.shape}"
        )
    return x, h


def _region(name: str, x: Array, h: Array, mode: str, axes: Shape | None = None) -> _Region:
    """Along the axes that are not among `axes`, the operands are broadcast."""
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"{name}: acceptable mode flags are 'valid', 'same', or 'full'")
    starts, shape, signs = [], [], set()
    for axis, (n, m) in enumerate(zip(x.shape, h.shape)):
        slides = axes is None or axis in axes
        if not slides and n != m and 1 not in (n, m):
            raise ValueError(
                f"{name}: incompatible shapes for in1 and in2: {x.shape} and {h.shape}"
            )
        full = n + m - 1 if slides else max(n, m)
        size = n if mode == "same" else abs(n - m) + 1 if mode == "valid" and slides else full
        starts.append((full - size) // 2)
        shape.append(size)
        signs |= {n > m} if slides and n != m else set()
    if mode == "valid" and len(signs) > 1:
        raise ValueError(
            f"{name}: for 'valid' mode, one must be at least as large as the other in every "
            f"dimension; got {x.shape} and {h.shape}"
        )
    return _Region(tuple(starts), tuple(shape))


def _cut(full: Array, region: _Region) -> Array:
    return full[tuple([slice(start, start + size) for start, size in zip(*region)])]


def _reversed(h: Array) -> Array:
    return xp.flip(xp.conj(h) if h.dtype.kind == "c" else h)


# Direct sums


def _direct(x: Array, h: Array, region: _Region, boundary: str = "fill", fill: Any = 0) -> Array:
    """The convolution of floats of one precision, or of integers or bools of one dtype."""
    before = tuple([m - 1 - start for m, start in zip(h.shape, region.starts)])
    after = tuple([start + size - n for n, start, size in zip(x.shape, *region)])
    x = x[tuple([slice(max(-a, 0), n + min(b, 0)) for a, n, b in zip(before, x.shape, after)])]
    before, after = (tuple([max(n, 0) for n in widths]) for widths in (before, after))
    mode, edge = _BOUNDARIES[boundary]
    fits_kernel = x.dtype.kind in "fc" and h.size <= _MOST_TAPS
    if fits_kernel and x.dtype.kind == "f":
        x = Array(Pad(before, after, edge, fill if fill == fill else math.nan)(x._tensor))
    else:
        for axis, widths in enumerate(zip(before, after)):
            x = xp.moveaxis(extended(xp.moveaxis(x, axis, -1), *widths, mode, fill), -1, axis)
    if not fits_kernel:
        return _window_sums(x, xp.flip(h), region.shape)
    window = FilterWindow("sum", h.shape, b"\1" * h.size, 0, False)
    taps = xp.reshape(h, (-1,))[::-1]
    return by_parts(lambda x, taps: Array(window(x._tensor, taps._tensor)), x, taps)


def _window_sums(x: Array, h: Array, shape: Shape) -> Array:
    """The correlation at the places where `h` lies inside `x`, as a reduction."""
    windows = Array(x._tensor.view(strided(shape + h.shape, x._tensor.strides * 2)))
    axes, rows = tuple(range(x.ndim, 2 * x.ndim)), max(_MOST_PRODUCTS * shape[0] // windows.size, 1)
    products = (windows[start : start + rows] * h for start in range(0, shape[0], rows))
    if x.dtype is BOOL:
        return xp.concat([xp.any(each, axis=axes) for each in products])
    return xp.concat([xp.sum(each, axis=axes, dtype=each.dtype) for each in products])


def _alike(x: Array, h: Array) -> tuple[Array, Array]:
    """Both in the dtype of their sums, except that real floats stay real."""
    dtype = accumulator_of(promote(x.dtype, h.dtype))
    x, h = (
        xp.astype(a, dtype if a.dtype.kind == "c" else real_of(dtype), copy=False) for a in (x, h)
    )
    return x, h


# Products of spectra


def _fast_length(n: int) -> int:
    """An even length from `n` on. There are few, so that few kernels serve all sizes."""
    return min(odd << max((ceil_div(n, odd) - 1).bit_length(), 1) for odd in (1, 3, 5, 7, 9))


def _transforms(x: Array, h: Array, axes: Shape) -> tuple[Any, Any]:
    """A transform that is long enough for the full convolution, and its inverse."""
    s = [_fast_length(x.shape[axis] + h.shape[axis] - 1) for axis in axes]
    is_complex = "c" in (x.dtype.kind, h.dtype.kind)
    there, back = (xp.fft.fftn, xp.fft.ifftn) if is_complex else (xp.fft.rfftn, xp.fft.irfftn)
    return functools.partial(there, s=s, axes=axes), functools.partial(back, s=s, axes=axes)


def _spectral(x: Array, h: Array, axes: Shape) -> Array:
    """The full convolution along `axes`, followed by what is left of the padding."""
    there, back = _transforms(x, h, axes)
    return back(there(x) * there(h))


def _spectral_integers(x: Array, h: Array, region: _Region) -> Array:
    """Long multiplication in base 256, whose sums float64 holds far better than to one half.

    The result wraps around as the direct sum does.
    """
    there, back = _transforms(x, h, tuple(range(x.ndim)))
    places = range(x.dtype.itemsize)
    first, second = (
        [there(xp.astype(xp.astype(a, INT64) >> 8 * place & 255, FLOAT64)) for place in places]
        for a in (x, h)
    )
    total: Any = 0
    for place in places:
        spectrum = functools.reduce(operator.add, map(operator.mul, first, second[place::-1]))
        total = total + (xp.astype(xp.round(_cut(back(spectrum), region)), INT64) << 8 * place)
    return total != 0 if x.dtype is BOOL else xp.astype(total, x.dtype)


def _in_blocks(x: Array, h: Array, axes: Shape) -> Array:
    """`_spectral`, by overlap and add along the axis where the lengths differ most."""
    axis = max(axes, key=lambda a: abs(math.log(x.shape[a] / h.shape[a])))
    x, h = (x, h) if x.shape[axis] > h.shape[axis] else (h, x)
    n, m = x.shape[axis], h.shape[axis]
    size = 1 << (max(8 * m, 256) - 1).bit_length()
    if n <= size:
        return _spectral(x, h, axes)
    step = size - m + 1
    x, h, count = xp.moveaxis(x, axis, -1), xp.moveaxis(h, axis, -1), ceil_div(n, step)
    blocks = xp.reshape(resized(x, count * step), (*x.shape[:-1], count, step))
    moved = (*[a - (a > axis) for a in axes if a != axis], x.ndim)
    return xp.moveaxis(overlap_add(_spectral(blocks, h[..., None, :], moved), step), -1, axis)


def _by_spectra(name: str, method: Any, in1: Any, in2: Any, mode: str, axes: Any) -> Array:
    x, h = _operands(name, in1, in2)
    if not x.ndim:
        return x * h
    if not x.size or not h.size:
        return xp.asarray([], device=x.device)
    if not (axes := lengths_and_axes(name, x, None, axes)[1]):
        raise ValueError(f"{name}: when provided, axes cannot be empty")
    axes = tuple([axis for axis in sorted(axes) if 1 not in (x.shape[axis], h.shape[axis])])
    region = _region(name, x, h, mode, axes)
    return _cut(method(floating(x), floating(h), axes) if axes else x * h, region)


@composite
def fftconvolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Any = None) -> Array:
    """The convolution along `axes` (all by default) as a product of spectra. Integers give floats.

    >>> xp.round(fftconvolve([1, 2, 3], [1, 1])).tolist()
    [1.0, 3.0, 5.0, 3.0]
    """
    return _by_spectra("fftconvolve", _spectral, in1, in2, mode, axes)


@composite
def oaconvolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Any = None) -> Array:
    """`fftconvolve` by overlap and add, which is less work if one operand is much the longer."""
    return _by_spectra("oaconvolve", _in_blocks, in1, in2, mode, axes)


# Either method


def choose_conv_method(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", measure: bool = False
) -> str:
    """Whether `convolve` would use "direct" or "fft". This is SciPy's choice for floats."""
    if measure:
        raise NotImplementedError("choose_conv_method: measure=True is not supported")
    first, second = (x.shape if type(x) is Array else np.shape(x) for x in (in1, in2))
    return _method(first, second, mode)


def _method(first: Shape, second: Shape, mode: str) -> str:
    x, h = (np.broadcast_to(0.0, shape) for shape in (first, second))
    return str(designs().choose_conv_method(x, h, mode))


def _convolve(name: str, x: Array, h: Array, mode: str, method: str) -> Array:
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"{name}: acceptable method flags are 'auto', 'direct', or 'fft'")
    region, dtype = _region(name, x, h, mode), promote(x.dtype, h.dtype)
    if not x.size or not h.size:
        raise ValueError(f"{name}: in1 and in2 cannot be empty, got {x.shape} and {h.shape}")
    if not x.ndim:
        return x * h
    method = _method(x.shape, h.shape, mode) if method == "auto" else method
    x, h = _alike(x, h)
    if method == "fft" and dtype.kind not in "fc":
        return _spectral_integers(x, h, region)
    if h.size > x.size:
        x, h = h, x
    if method == "fft":
        y = _cut(_spectral(x, h, tuple(range(x.ndim))), region)
    elif x.ndim > 1 or dtype.kind not in "fc":
        y = _direct(x, h, region)
    elif region.shape[0] < h.size:  # few long sums, and no padding
        y = _window_sums(x, h[::-1], region.shape)
    else:
        y = polyphase(name, x, h, 1, 1, region.starts[0], region.shape[0])
    return xp.astype(y, dtype, copy=False)


@composite
def convolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> Array:
    """The convolution of two arrays of one rank. Integers are exact with every `method`.

    "full" gives every overlap, "same" the middle ones in the shape of `in1`, and "valid" the
    complete ones. A NaN spreads to the whole result if the method is "fft".

    >>> convolve([1, 2, 3], [1, 1]).tolist()
    [1, 3, 5, 3]
    """
    return _convolve("convolve", *_operands("convolve", in1, in2), mode, method)


@composite
def correlate(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> Array:
    """The cross-correlation: `convolve` with `in2` reversed and conjugated.

    >>> correlate([1, 2, 3], [0, 1], "valid").tolist()
    [2, 3]
    """
    x, h = _operands("correlate", in1, in2)
    return _convolve("correlate", x, _reversed(h), mode, method)


def _planar(name: str, in1: Any, in2: Any, mode: str, boundary: str, fillvalue: Any) -> Array:
    x, h = _operands(name, in1, in2)
    if x.ndim != 2:
        raise ValueError(f"{name}: inputs must both be 2-D arrays, got {x.shape} and {h.shape}")
    if boundary not in _BOUNDARIES:
        raise ValueError(f"{name}: boundary must be 'fill', 'wrap' or 'symm', got {boundary!r}")
    region, dtype = _region(name, x, h, mode), promote(x.dtype, h.dtype)
    fill = np.asarray(unboxed(fillvalue))
    if fill.size != 1 or (fill.dtype.kind == "c" and dtype.kind != "c"):
        raise ValueError(f"{name}: fillvalue must be one number that {dtype} can hold")
    if not x.size or not h.size:
        shape = [max(size, 0) for size in region.shape]
        return xp.zeros(tuple(shape), dtype=dtype, device=x.device)
    if mode == "valid" and h.size > x.size:
        x, h = (h, x) if name == "convolve2d" else (xp.flip(h), xp.flip(x))
    if name == "correlate2d":
        h = _reversed(h)
        if mode == "same":  # SciPy centres an even window one place later than in `correlate`
            region = region._replace(starts=tuple([m // 2 for m in h.shape]))
    x, h = _alike(xp.astype(x, dtype, copy=False) if fill.dtype.kind == "c" else x, h)
    y = _direct(x, h, region, boundary, fill.astype(x.dtype).item())
    return xp.astype(y, dtype, copy=False)


@composite
def convolve2d(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    """The direct convolution of two matrices. `boundary` is "fill", "wrap" or "symm".

    >>> convolve2d([[1, 2], [3, 4]], [[1, 1]], "same", "wrap").tolist()
    [[3, 3], [7, 7]]
    """
    return _planar("convolve2d", in1, in2, mode, boundary, fillvalue)


@composite
def correlate2d(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    """The direct cross-correlation of two matrices, with the options of `convolve2d`."""
    return _planar("correlate2d", in1, in2, mode, boundary, fillvalue)
