"""Spectra of windowed segments, their averages, and the way back to a signal."""

from __future__ import annotations

from typing import Any

import numpy as np

import array_api_gpu as xp

from ..._api.arguments import as_axes, as_float
from ..._api.array_object import Array
from ..._api.composite import composite, warn
from ..._api.creation_functions import asarray
from ..._core.dtypes import FLOAT32, INT64, default_real, promote, real_of
from ..._core.layout import ceil_div
from ...numpy import angle, unwrap
from ...numpy._operands import ArrayLike, as_array, as_arrays
from .._lines import floating, joined, resized, steps
from . import _trends
from ._pieces import coefficients, designs, extended, lines_of, overlap_add, segments, table

_BOUNDARIES = {"constant": "edge", "even": "reflect", "odd": "antireflect", "zeros": "constant"}
_MODES = ("psd", "complex", "magnitude", "angle", "phase")
# Samples whose windows' squares add up to less than this cannot be recovered.
_LEAST_WEIGHT = 1e-10


def get_window(
    window: Any, Nx: int, fftbins: bool = True, *, xp: Any = None, device: Any = None
) -> Array:
    """SciPy's window of `Nx` samples, as an array on `device`. It is periodic if `fftbins`."""
    values = designs().get_window(window, Nx, fftbins)
    return asarray(values, dtype=default_real(), device=device)


class _Segmenting:
    """The checked arguments that say how a signal is cut up and transformed."""

    def __init__(
        self, name: str, x: Array, fs: Any, window: Any, nperseg: Any, nfft: Any, length: float
    ) -> None:
        self.name, self.fs = name, as_float(name, "fs", fs)
        if not self.fs > 0:
            raise ValueError(f"{name}: the sampling frequency fs must be positive, got {fs}")
        size = None if nperseg is None else int(nperseg)
        if size is not None and size < 1:
            raise ValueError(f"{name}: nperseg must be a positive integer, got {size}")
        if isinstance(window, (str, tuple)):
            if (size := size or 256) > length:
                warn(f"{name}: nperseg={size} is greater than the input length, so it is {length}")
            window = designs().get_window(window, min(size, length))
        else:
            window = coefficients(name, window, x) if type(window) is Array else np.asarray(window)
            if window.ndim != 1 or not window.size or size not in (None, window.size):
                raise ValueError(
                    f"{name}: window must be 1-D, of length nperseg; got {window.shape}"
                )
            if window.size > length:
                raise ValueError(f"{name}: window is longer than input signal")
        # A window from the host is scaled there, which saves launches.
        self.window, self.size = window * 1.0, window.size
        self.nfft = self.size if nfft is None else int(nfft)
        if self.nfft < self.size:
            raise ValueError(f"{name}: nfft must be greater than or equal to nperseg.")

    def step(self, noverlap: Any, share: int = 2) -> int:
        overlap = self.size // share if noverlap is None else int(noverlap)
        if overlap >= self.size:
            raise ValueError(f"{self.name}: noverlap must be less than nperseg.")
        return self.size - overlap

    def gain(self, scaling: str, density: str = "density") -> Any:
        """What the spectrum of a windowed segment is divided by."""
        if scaling == density:
            return (self.fs * (abs(self.window) ** 2).sum()) ** 0.5
        if scaling != "spectrum":
            raise ValueError(f"{self.name}: scaling must be {density!r} or 'spectrum': {scaling!r}")
        return abs(self.window.sum())

    def spectra(self, x: Array, step: int, detrend: Any, gain: Any, onesided: bool) -> Array:
        """A row for each segment."""
        rows = segments(x, self.size, step)
        if callable(detrend):
            rows = as_array(self.name, detrend(rows.copy()), x.device)
        elif detrend:
            rows = _trends.detrend(rows, type=detrend)
        transform = xp.fft.rfft if onesided else xp.fft.fft
        return transform(rows * table(self.window / gain, x), n=self.nfft)

    def frequencies(self, x: Array, onesided: bool) -> Array:
        make = xp.fft.rfftfreq if onesided else xp.fft.fftfreq
        return make(self.nfft, d=1 / self.fs, device=x.device)

    def times(self, rows: Array, step: int, start: float) -> Array:
        return (steps(rows.shape[-2], rows, default_real()) * step + start) / self.fs

    def folded(self, power: Array, onesided: bool) -> Array:
        """A one-sided spectrum also holds the power of the negative frequencies."""
        if not onesided:
            return power
        k = steps(power.shape[-1], power, INT64)
        return xp.where((k == 0) | (2 * k == self.nfft), power, 2 * power)


def _inexact(*signals: Array) -> list[Array]:
    """In one precision. As in SciPy, that is single for integers of up to 16 bits."""
    dtype = promote(*[x.dtype for x in signals], FLOAT32)
    return [
        xp.astype(x, dtype if x.dtype.kind == "c" else real_of(dtype), copy=False) for x in signals
    ]


def _nothing(x: Array, axis: int, count: int) -> tuple[Array, ...]:
    return tuple([xp.empty(xp.moveaxis(x, -1, axis).shape, device=x.device) for _ in range(count)])


def _power(spectra: Array) -> Array:
    return spectra.real * spectra.real + spectra.imag * spectra.imag


def _median(rows: Array) -> Array:
    """The median of the rows, over the ratio of median to mean that Gaussian noise would give."""
    if rows.dtype.kind == "c":
        return joined(_median(rows.real), _median(rows.imag))
    even = 2.0 * np.arange(1, (rows.shape[-2] + 1) // 2)
    return xp.median(rows, axis=-2) / float(1 + np.sum(1 / (even + 1) - 1 / even))


def _averaged(
    name: str,
    signals: list[Array],
    fs: float,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    onesided: bool,
    scaling: str,
    axis: int,
    average: str,
) -> tuple[Array, ...]:
    """The power spectrum of one signal, or the cross spectrum of two."""
    if average not in ("mean", "median"):
        raise ValueError(f"{name}: average must be 'median' or 'mean', got {average!r}")
    signals = _inexact(*[lines_of(name, x, axis)[0] for x in signals])
    x, lengths = signals[0], [each.shape[-1] for each in signals]
    try:
        outer = np.broadcast_shapes(*[each.shape[:-1] for each in signals])
    except ValueError:
        raise ValueError(f"{name}: x and y cannot be broadcast together.") from None
    if not all(each.size for each in signals):
        return _nothing(xp.empty((*outer, min(lengths)), device=x.device), axis, 2)
    cut = _Segmenting(name, x, fs, window, nperseg, nfft, max(lengths))
    onesided = onesided and all(each.dtype.kind != "c" for each in signals)
    options = cut.step(noverlap), detrend, cut.gain(scaling), onesided
    first, *second = (cut.spectra(resized(each, max(lengths)), *options) for each in signals)
    rows = xp.conj(first) * second[0] if second else _power(first)
    power = xp.mean(rows, axis=-2) if average == "mean" else _median(rows)
    return cut.frequencies(x, onesided), xp.moveaxis(cut.folded(power, onesided), -1, axis)


@composite
def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, ...]:
    """The frequencies, and the power spectrum as an average over overlapping segments.

    >>> f, power = welch(xp.sin(xp.pi / 4 * xp.arange(512.0)), fs=8000)
    >>> float(f[xp.argmax(power)])
    1000.0
    """
    options = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average
    return _averaged("welch", [as_array("welch", x)], *options)


@composite
def csd(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, ...]:
    """The frequencies, and the complex cross spectrum of two signals by Welch's method."""
    options = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average
    return _averaged("csd", as_arrays("csd", x, y), *options)


@composite
def periodogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "boxcar",
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> tuple[Array, ...]:
    """The frequencies, and the power spectrum of the whole signal as one segment."""
    lines, axis = lines_of("periodogram", x, axis)
    if nfft is not None and nfft < 1:
        raise ValueError(f"periodogram: nfft must be positive, got {nfft}")
    lines = _inexact(lines[..., :nfft])[0]
    if window is None or (isinstance(window, str) and window == "boxcar"):
        window = xp.ones(lines.shape[-1], dtype=real_of(lines.dtype), device=lines.device)
    options = fs, window, lines.shape[-1], 0, nfft, detrend, return_onesided, scaling, axis, "mean"
    return _averaged("periodogram", [xp.moveaxis(lines, -1, axis)], *options)


def _is_onesided(name: str, x: Array, wanted: bool) -> bool:
    if wanted and x.dtype.kind == "c":
        warn(f"{name}: Input data is complex, switching to return_onesided=False")
    return wanted and x.dtype.kind != "c"


@composite
def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = ("tukey", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> tuple[Array, ...]:
    """The frequencies, the times, and the spectrum of each segment. Time is the last axis.

    >>> f, t, power = spectrogram(xp.zeros(1000), nperseg=100, noverlap=0)
    >>> power.shape
    (51, 10)
    """
    name = "spectrogram"
    if mode not in _MODES:
        raise ValueError(f"{name}: mode must be one of {', '.join(_MODES)}; got {mode!r}")
    lines, axis = lines_of(name, x, axis)
    if not lines.size:
        return _nothing(lines, axis, 3)
    cut = _Segmenting(name, lines, fs, window, nperseg, nfft, lines.shape[-1])
    step, onesided = cut.step(noverlap, 8), _is_onesided(name, lines, return_onesided)
    rows = cut.spectra(_inexact(lines)[0], step, detrend, cut.gain(scaling), onesided)
    if mode == "psd":
        rows = cut.folded(_power(rows), onesided)
    elif mode == "magnitude":
        rows = xp.abs(rows)
    elif mode != "complex":
        rows = angle(rows) if mode == "angle" else unwrap(angle(rows))
    times = cut.times(rows, step, cut.size / 2)
    return cut.frequencies(lines, onesided), times, xp.moveaxis(rows, -1, axis)


@composite
def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> tuple[Array, ...]:
    """The frequencies, the times, and the short-time Fourier transform, which `istft` inverts.

    >>> x = xp.arange(64.0)
    >>> f, t, z = stft(x, nperseg=16)
    >>> bool(xp.allclose(istft(z)[1], x, atol=1e-4))
    True
    """
    name = "stft"
    if boundary is not None and boundary not in _BOUNDARIES:
        raise ValueError(f"{name}: boundary must be None or one of {', '.join(_BOUNDARIES)}")
    lines, axis = lines_of(name, x, axis)
    if not lines.size:
        return _nothing(lines, axis, 3)
    cut = _Segmenting(name, lines, fs, window, nperseg, nfft, lines.shape[-1])
    lines, step, gain = _inexact(lines)[0], cut.step(noverlap), cut.gain(scaling, "psd")
    if boundary is not None:
        lines = extended(lines, cut.size // 2, cut.size // 2, _BOUNDARIES[boundary])
    if padded:
        lines = resized(lines, lines.shape[-1] + (cut.size - lines.shape[-1]) % step % cut.size)
    onesided = _is_onesided(name, lines, return_onesided)
    rows = cut.spectra(lines, step, detrend, gain, onesided)
    times = cut.times(rows, step, cut.size / 2 if boundary is None else 0)
    return cut.frequencies(lines, onesided), times, xp.moveaxis(rows, -1, axis)


def _check_overlap(window: np.ndarray, step: int, count: int, trim: int) -> None:
    """Warn of samples that no window covers. A few segments show all the sums that occur."""
    count = min(count, 2 * ceil_div(window.size, step) + 1)
    weight, squares = np.zeros((count - 1) * step + window.size), abs(window) ** 2
    for start in range(0, count * step, step):
        weight[start : start + window.size] += squares
    if not np.all(weight[trim : weight.size - trim] > _LEAST_WEIGHT):
        warn("istft: NOLA condition failed, STFT may not be invertible.")


@composite
def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
) -> tuple[Array, Array]:
    """The times, and the signal whose `stft` is nearest to `Zxx`."""
    name, z = "istft", floating(as_array("istft", Zxx))
    if z.ndim < 2 or not z.size:
        raise ValueError(f"{name}: input stft must be at least 2d and not empty, got {z.shape}")
    time_axis, freq_axis = as_axes(name, (time_axis, freq_axis), z.ndim)
    z = xp.moveaxis(z, (time_axis, freq_axis), (-2, -1))
    full = 2 * (z.shape[-1] - 1) if input_onesided else z.shape[-1]
    size = full if nperseg is None else nperseg
    if nfft is None:
        nfft = full + 1 if input_onesided and size == full + 1 else full
    cut = _Segmenting(name, z, fs, window, size, nfft, np.inf)
    step, gain, count = cut.step(noverlap), cut.gain(scaling, "psd"), z.shape[-2]
    trim = cut.size // 2 if boundary else 0
    if type(cut.window) is not Array:
        _check_overlap(cut.window, step, count, trim)
    rows = (xp.fft.irfft if input_onesided else xp.fft.ifft)(z, n=cut.nfft)[..., : cut.size]
    total = overlap_add(rows * table(cut.window * gain, z), step)
    weight = overlap_add(xp.broadcast_to(table(abs(cut.window) ** 2, z), (count, cut.size)), step)
    x = (total / xp.where(weight > _LEAST_WEIGHT, weight, 1))[..., trim : weight.size - trim]
    x = xp.moveaxis(x, -1, time_axis - (freq_axis < time_axis))
    return steps(x.shape[0], x, default_real()) / cut.fs, x
