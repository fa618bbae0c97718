"""Changes of the sampling rate, and the analytic signal."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from ..._api.arguments import as_int, unboxed
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core.dtypes import FLOAT32, INT64, promote, real_of
from ..._core.errors import LimitError
from ..._core.layout import ceil_div
from ...numpy._operands import ArrayLike, as_array, device_of
from .._lines import floating, padded, steps
from ._pieces import EXTENSIONS, coefficients, designs, extended, lines_of, polyphase, table

_BACKGROUNDS = {"maximum": xp.max, "mean": xp.mean, "median": xp.median, "minimum": xp.min}
# The host designs twenty taps for each unit of the greater rate.
_MAX_RATE = 1 << 20


def _rate(name: str, label: str, value: Any) -> int:
    if (value := unboxed(value)) != int(value) or value < 1:
        raise ValueError(f"{name}: {label} must be an integer >= 1, got {value}")
    return int(value)


def _taps(name: str, label: str, values: ArrayLike, x: Array) -> Array:
    h = coefficients(name, values, x)
    if h.ndim != 1 or not h.size:
        raise ValueError(f"{name}: {label} must be 1-D with non-zero length, got shape {h.shape}")
    return h


def _filtered(
    name: str, x: Array, h: Array, up: int, down: int, start: int, count: int, mode: str, cval: Any
) -> Array:
    dtype, depth = promote(x.dtype, h.dtype, FLOAT32), ceil_div(h.size, up)
    x = xp.astype(x, dtype if x.dtype.kind == "c" else real_of(dtype), copy=False)
    # SciPy gives every phase the same number of taps, which decides how far a NaN reaches.
    h = padded(h, 0, depth * up - h.size)
    if x.size and (mode != "constant" or cval):
        after = max((start + (count - 1) * down) // up + 1 - x.shape[-1], 0)
        x, start = extended(x, depth - 1, after, mode, cval), start + (depth - 1) * up
    return polyphase(name, x, h, up, down, start, count)


@composite
def upfirdn(
    h: ArrayLike,
    x: ArrayLike,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: float = 0,
) -> Array:
    """Put `up - 1` zeros between the samples, filter with `h`, and keep every `down`-th result.

    >>> upfirdn([1, 1], [1.0, 2.0], up=2).tolist()
    [1.0, 1.0, 2.0, 2.0]
    """
    name = "upfirdn"
    lines, axis = lines_of(name, as_array(name, x, device_of(x, h)), axis)
    taps, up, down = _taps(name, "h", h, lines), _rate(name, "up", up), _rate(name, "down", down)
    if mode not in EXTENSIONS:
        raise ValueError(f"{name}: mode must be one of {', '.join(EXTENSIONS)}; got {mode!r}")
    count = max(ceil_div((lines.shape[-1] - 1) * up + taps.size, down), 0)
    return xp.moveaxis(_filtered(name, lines, taps, up, down, 0, count, mode, cval), -1, axis)


@functools.lru_cache(maxsize=16)
def _low_pass(rate: int, window: Any) -> np.ndarray:
    return designs().firwin(20 * rate + 1, 1 / rate, window=window)


@composite
def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: float | None = None,
) -> Array:
    """Resample by the ratio `up / down` with a polyphase low-pass filter.

    `window` names the window that the filter is designed with, or holds the filter's taps.

    >>> resample_poly(xp.ones(441), 160, 147).shape
    (480,)
    """
    name = "resample_poly"
    lines, axis = lines_of(name, x, axis)
    up, down = _rate(name, "up", up), _rate(name, "down", down)
    if padtype not in (known := (*_BACKGROUNDS, *EXTENSIONS)):
        raise ValueError(f"{name}: padtype must be one of {', '.join(known)}; got {padtype!r}")
    if cval is not None and padtype != "constant":
        raise ValueError(f"{name}: cval has no effect when padtype is {padtype!r}")
    common = math.gcd(up, down)
    up, down = up // common, down // common
    if (rate := max(up, down)) == 1:
        return xp.moveaxis(lines, -1, axis).copy()
    if rate > _MAX_RATE:
        raise LimitError(f"{name}: up and down in lowest terms must be at most {_MAX_RATE:,}")
    if isinstance(window, (list, np.ndarray, Array)):
        h = _taps(name, "window", window, lines) * up
    else:
        lines = floating(lines)
        h = table(_low_pass(rate, window) * up, lines)
    half, count = (h.size - 1) // 2, ceil_div(lines.shape[-1] * up, down)
    delay, background = down - half % down, None
    if padtype in _BACKGROUNDS:
        if lines.size:
            background = _BACKGROUNDS[padtype](floating(lines), axis=-1, keepdims=True)
            lines = lines - background
        padtype = "constant"
    y = _filtered(
        name, lines, padded(h, delay, 0), up, down, half + delay, count, padtype, cval or 0
    )
    return xp.moveaxis(y if background is None else y + background, -1, axis)


def _spectral_window(window: Any, x: Array) -> Array:
    n = x.shape[-1]
    if callable(window):
        window = window(xp.fft.fftfreq(n, device=x.device))
    elif not hasattr(window, "shape"):
        return table(np.fft.fftshift(designs().get_window(window, n)), x)
    if (weights := coefficients("resample", window, x)).shape != (n,):
        raise ValueError(f"resample: window must have shape {(n,)}, got {weights.shape}")
    return table(weights, x)


@composite
def resample(
    x: ArrayLike,
    num: int,
    t: ArrayLike = None,
    axis: int = 0,
    window: Any = None,
    domain: str = "time",
) -> Any:
    """Resample a periodic signal to `num` samples, by cutting or padding its spectrum.

    With the times `t` of the samples, the result is a pair of the new samples and their times.

    >>> xp.round(resample([1.0, 3.0], 4)).tolist()
    [1.0, 2.0, 3.0, 2.0]
    """
    if domain not in ("time", "freq"):
        raise ValueError(f"resample: domain must be 'time' or 'freq', got {domain!r}")
    lines, axis = lines_of("resample", x, axis)
    lines, n, num = floating(lines), lines.shape[-1], as_int("resample", "num", num)
    if (kept := min(n, num)) < 1:
        raise ValueError(f"resample: needs samples and a positive num, got {n} and {num}")
    weights = None if window is None else _spectral_window(window, lines)
    half, is_split = kept // 2, kept % 2 == 0 and n != num
    if domain == "time" and lines.dtype.kind != "c":
        spectrum = xp.fft.rfft(lines, norm="forward")[..., : half + 1]
        if weights is not None:
            spectrum = spectrum * ((weights + xp.roll(weights[::-1], 1)) / 2)[: half + 1]
        if is_split:  # the highest frequency is one term of the shorter spectrum, two of the longer
            is_last = steps(half + 1, lines, INT64) == half
            spectrum = xp.where(is_last, spectrum * (2 if num < n else 0.5), spectrum)
        y = xp.fft.irfft(spectrum, n=num, norm="forward")
    else:
        spectrum = xp.fft.fft(lines, norm="forward") if domain == "time" else lines / n
        spectrum = spectrum if weights is None else spectrum * weights
        low, high = spectrum[..., : (kept + 1) // 2], spectrum[..., n - (kept - 1) // 2 :]
        middle = spectrum[..., half : half + 1 - kept % 2]
        if is_split and num < n:
            middle = middle + spectrum[..., n - half : n - half + 1]
        elif is_split:
            middle = xp.concat([padded(middle, 0, num - n - 1), middle], axis=-1) / 2
        else:
            middle = padded(middle, 0, num - kept)
        y = xp.fft.ifft(xp.concat([low, middle, high], axis=-1), norm="forward")
    y = xp.moveaxis(y, -1, axis)
    if t is None:
        return y
    times = floating(coefficients("resample", t[:2], lines))
    return y, times[0] + (times[1] - times[0]) * (n / num) * steps(num, times)


@composite
def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> Array:
    """The analytic signal of a real one, from `N` terms. Its magnitude is the envelope.

    >>> xp.round(abs(hilbert([2.0, 0.0, -2.0, 0.0]))).tolist()
    [2.0, 2.0, 2.0, 2.0]
    """
    lines, axis = lines_of("hilbert", x, axis)
    if lines.dtype.kind == "c":
        raise ValueError("hilbert: x must be real.")
    if (n := lines.shape[-1] if N is None else as_int("hilbert", "N", N)) < 1:
        raise ValueError("hilbert: N must be positive.")
    spectrum, k = xp.fft.rfft(floating(lines), n=n), steps(n // 2 + 1, lines, INT64)
    doubled = xp.where((k == 0) | (2 * k == n), spectrum, 2 * spectrum)
    return xp.moveaxis(xp.fft.ifft(doubled, n=n), -1, axis)
