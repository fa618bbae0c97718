"""The `fft` extension."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from .._core import dtypes
from .._core.dtypes import FLOAT16, FLOAT64, DType, DTypeLike, complex_of, real_of
from .._core.layout import Shape
from .._core.operation import REAL, check_kind
from .._core.primitives import (
    Fft,
    Irfft,
    Rfft,
)
from .._core.tensor import Tensor, where
from .._devices.placement import DeviceLike, as_device
from .arguments import as_axis, as_float, as_int, as_ints, as_shape, tensor_of
from .array_object import Array
from .composite import composite
from .manipulation_functions import roll

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
# Each axis to transform, with the length of the signal there or None for the default.
_Extents: TypeAlias = list[tuple[int, int | None]]

# The power of n that divides the forward transform. The inverse gets the rest.
_FORWARD_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


@composite
def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The discrete Fourier transform along `axis`, of `x` cut or padded with zeros to `n` terms.

    `norm` names the direction that is divided by n; "ortho" divides both by its square root.

    >>> import array_api_gpu as xp
    >>> xp.abs(xp.fft.fft(xp.ones(4))).tolist()
    [4.0, 0.0, 0.0, 0.0]
    """
    return _complex("fft", *_one_axis("fft", x, n, axis), norm, inverse=False)


@composite
def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    return _complex("ifft", *_one_axis("ifft", x, n, axis), norm, inverse=True)


@composite
def fftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`fft` along each of `axes` (all by default), with the lengths `s`; -1 keeps a length."""
    return _complex("fftn", *_many_axes("fftn", x, s, axes), norm, inverse=False)


@composite
def ifftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """The inverse of `fftn`."""
    return _complex("ifftn", *_many_axes("ifftn", x, s, axes), norm, inverse=True)


@composite
def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The first n // 2 + 1 terms of the `fft` of a real array. The others are their conjugates.

    >>> import array_api_gpu as xp
    >>> xp.fft.rfft(xp.ones(8)).shape
    (5,)
    """
    return Array(_from_real("rfft", *_one_axis("rfft", x, n, axis), norm, inverse=False))


@composite
def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`: `n` real values, by default 2 (m - 1) from m terms."""
    return _to_real("irfft", *_one_axis("irfft", x, n, axis), norm, inverse=True)


@composite
def rfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`rfft` along the last of `axes`, then `fft` along the others."""
    return Array(_from_real("rfftn", *_many_axes("rfftn", x, s, axes), norm, inverse=False))


@composite
def irfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """The inverse of `rfftn`. `s` is the shape of the result along `axes`."""
    return _to_real("irfftn", *_many_axes("irfftn", x, s, axes), norm, inverse=True)


@composite
def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The real spectrum of a Hermitian signal of `n` terms, from its first n // 2 + 1."""
    tensor, extents = _one_axis("hfft", x, n, axis)
    return _to_real("hfft", tensor.conj(), extents, norm, inverse=False)


@composite
def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return Array(_from_real("ihfft", *_one_axis("ihfft", x, n, axis), norm, inverse=True).conj())


@composite
def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """The frequencies of the terms of an `fft` of `n` samples that lie `d` apart."""
    n = _as_length("fftfreq", "n", n)
    k = as_device("fftfreq", device)._backend.arange(n)
    return _frequencies("fftfreq", where(k > (n - 1) // 2, k - n, k), n, d, dtype)


@composite
def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """The frequencies of the terms of an `rfft` of `n` samples that lie `d` apart."""
    n = _as_length("rfftfreq", "n", n)
    k = as_device("rfftfreq", device)._backend.arange(n // 2 + 1)
    return _frequencies("rfftfreq", k, n, d, dtype)


@composite
def fftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Move the zero frequency to the middle of each of `axes` (all by default)."""
    return _shift("fftshift", x, axes, 1)


@composite
def ifftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift("ifftshift", x, axes, -1)


# Arguments


def _as_length(function: str, name: str, value: Any) -> int:
    n = as_int(function, name, value)
    if not 0 < n < 1 << 63:
        raise ValueError(f"{function}: {name} must be at least 1 and fit an int64, got {n}")
    return n


def _as_axes(function: str, axes: Any, ndim: int) -> Shape:
    """As in NumPy, an axis may be named twice."""
    if axes is None:
        return tuple(range(ndim))
    return tuple(as_axis(function, axis, ndim) for axis in as_ints(function, "axes", axes))


def _one_axis(function: str, x: Any, n: Any, axis: Any) -> tuple[Tensor, _Extents]:
    tensor = tensor_of(function, x)
    n = None if n is None else _as_length(function, "n", n)
    return tensor, [(as_axis(function, axis, tensor.ndim), n)]


def _many_axes(function: str, x: Any, s: Any, axes: Any) -> tuple[Tensor, _Extents]:
    tensor = tensor_of(function, x)
    if s is None:
        return tensor, [(axis, None) for axis in _as_axes(function, axes, tensor.ndim)]
    s = as_ints(function, "s", s)
    axes = _as_axes(function, range(-len(s), 0) if axes is None else axes, tensor.ndim)
    if len(s) != len(axes):
        raise ValueError(f"{function}: s {s} and axes {axes} must have the same length")
    lengths = [None if n == -1 else _as_length(function, "each length in s", n) for n in s]
    return tensor, list(zip(axes, lengths))


def _power(function: str, norm: Any, inverse: bool) -> float:
    """The power of n that divides this direction."""
    if not isinstance(norm, str | None) or norm not in _FORWARD_POWERS:
        got = repr(norm) if isinstance(norm, str) else type(norm).__name__
        raise ValueError(f"{function}: norm must be 'backward', 'ortho' or 'forward', got {got}")
    return 1 - _FORWARD_POWERS[norm] if inverse else _FORWARD_POWERS[norm]


def _last(function: str, extents: _Extents) -> tuple[int, int | None]:
    if not extents:
        raise ValueError(f"{function}: needs at least one axis to transform, got none")
    return extents[-1]


def _length(function: str, x: Tensor, axis: int, n: int | None, *, half: bool = False) -> int:
    """The length of the signal along `axis`, where `x` may hold only `half` of its spectrum."""
    if n is None:
        n = 2 * (x.shape[axis] - 1) if half else x.shape[axis]
    if n < 1:
        raise ValueError(
            f"{function}: axis {axis} has size {x.shape[axis]}, which leaves nothing to transform; "
            "give a length to pad it to"
        )
    return n


# Transforms


def _complex(function: str, x: Tensor, extents: _Extents, norm: Any, *, inverse: bool) -> Array:
    power = _power(function, norm, inverse)
    if not extents:
        return Array(x.clone(_spectrum_dtype(x)))
    return Array(_along_each(function, x, extents, power, inverse))


def _along_each(function: str, x: Tensor, extents: _Extents, power: float, inverse: bool) -> Tensor:
    for axis, n in extents:  # what is cut from one axis need not be transformed along another
        if n is not None and n < x.shape[axis] and len(dict(extents)) == len(extents):
            x = x.narrow(axis, 0, n)
    for axis, n in reversed(extents):
        n, dtype = _length(function, x, axis, n), _spectrum_dtype(x)
        x = _resized(function, x, axis, n, dtype if x.dtype.kind == "c" else real_of(dtype))
        x = Fft(axis, inverse, n**-power)(x) if x.size else x.clone(dtype)
    return x


def _from_real(function: str, x: Tensor, extents: _Extents, norm: Any, *, inverse: bool) -> Tensor:
    check_kind(function, x.dtype, REAL)
    power, dtype = _power(function, norm, inverse), _spectrum_dtype(x)
    axis, n = _last(function, extents)
    n = _length(function, x, axis, n)
    x = _resized(function, x, axis, n, real_of(dtype))
    x = Rfft(axis, n**-power)(x) if x.size else _resized(function, x, axis, n // 2 + 1, dtype)
    return _along_each(function, x, extents[:-1], power, False)


def _to_real(function: str, x: Tensor, extents: _Extents, norm: Any, *, inverse: bool) -> Array:
    power, dtype = _power(function, norm, inverse), _spectrum_dtype(x)
    axis, n = _last(function, extents)
    n = _length(function, x, axis, n, half=True)
    x = _along_each(function, x, extents[-2::-1], power, True)
    result = FLOAT16 if x.dtype is FLOAT16 else real_of(dtype)
    x = _resized(function, x, axis, n // 2 + 1, dtype)
    if not x.size:
        return Array(_resized(function, x, axis, n, result))
    return Array(Irfft(axis, n, n**-power)(x).astype(result))


def _spectrum_dtype(x: Tensor) -> DType:
    return complex_of(dtypes.floating_of(x.dtype))


def _resized(function: str, x: Tensor, axis: int, n: int, dtype: DType) -> Tensor:
    """`x` as `dtype`, cut or padded with zeros to `n` along `axis`."""
    size = x.shape[axis]
    if x.size and n <= size:
        return (x if n == size else x.narrow(axis, 0, n)).astype(dtype)
    padded = x.backend.empty(as_shape(function, (*x.shape[:axis], n, *x.shape[axis + 1 :])), dtype)
    if padded.size:
        padded.narrow(axis, 0, size).assign(x)
        padded.narrow(axis, size, n).assign(0)
    return padded


# Helpers


def _frequencies(function: str, k: Tensor, n: int, d: Any, dtype: DTypeLike | None) -> Array:
    dtype = dtypes.default_real() if dtype is None else dtypes.as_dtype(function, dtype)
    check_kind(function, dtype, "f")
    d = as_float(function, "d", d)
    if d == 0 or math.isnan(d):
        raise ValueError(f"{function}: the spacing d must be a number other than zero, got {d}")
    k.backend.refuse_impossible(k.size * dtype.itemsize)
    return Array((k.astype(FLOAT64) * (1 / (n * d))).astype(dtype))


def _shift(function: str, x: Array, axes: Any, direction: int) -> Array:
    tensor = tensor_of(function, x)
    axes = _as_axes(function, axes, tensor.ndim)
    shifts = {axis: direction * axes.count(axis) * (tensor.shape[axis] // 2) for axis in axes}
    if not shifts:
        return Array(tensor.clone())
    return roll(x, tuple(shifts.values()), axis=tuple(shifts))
