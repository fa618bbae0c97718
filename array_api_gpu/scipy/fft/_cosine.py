"""Cosine and sine transforms, each as one Fourier transform of a rearranged line.

Types 2 to 4 take the even samples and then the odd ones backwards (Makhoul), which needs a
transform of the line's own length. The formulas are linear over the complex numbers, so two real
lines can share a transform.
"""

from __future__ import annotations

import math
from typing import Any

import array_api_gpu as xp

from ..._api.arguments import as_axis, as_int
from ..._api.array_object import Array
from ..._core.dtypes import INT64, complex_of
from ..._core.layout import Shape
from ...numpy._operands import ArrayLike
from .._lines import padded, resized, steps
from ._fourier import Transform, lengths_and_axes, named, operand, opposite

_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}
_INVERSES = {1: 1, 2: 3, 3: 2, 4: 4}
_ROOT_TWO = math.sqrt(2)
# With fewer elements, the launches that pair lines cost more than the work that they save.
_PAIRED_FROM = 1 << 20


def _turns(x: Array, step: float, start: float = 0) -> Array:
    """exp(-i pi (start + step k) / n) for each place k of a line of n."""
    angles = (steps(x.shape[-1], x) * step + start) * (-math.pi / x.shape[-1])
    return xp.exp(xp.astype(angles, complex_of(x.dtype)) * 1j)


def _folded(x: Array, sign: int = 1) -> Array:
    odd = x[..., 1::2][..., ::-1]
    return xp.concat([x[..., ::2], odd if sign > 0 else -odd], axis=-1)


def _alternating(x: Array) -> Array:
    return xp.where(steps(x.shape[-1], x, INT64) % 2 == 0, x, -x)


def _ends_times(x: Array, factor: float, *, last: bool = False) -> Array:
    """`x` with its first element scaled, and perhaps its last."""
    k = steps(x.shape[-1], x, INT64)
    return xp.where((k == 0) | (k == x.shape[-1] - 1) if last else k == 0, x * factor, x)


def _cosine1(x: Array, scale: float) -> Array:
    even = xp.concat([x, x[..., -2:0:-1]], axis=-1)
    if x.dtype.kind == "c":
        return xp.fft.fft(even)[..., : x.shape[-1]] * scale
    return xp.real(xp.fft.rfft(even)) * scale


def _sine1(x: Array, scale: float) -> Array:
    odd, inner = xp.concat([padded(x, 1, 1), -x[..., ::-1]], axis=-1), slice(1, x.shape[-1] + 1)
    if x.dtype.kind == "c":
        return xp.fft.fft(odd)[..., inner] * (1j * scale)
    return xp.imag(xp.fft.rfft(odd)[..., inner]) * -scale


def _cosine2(x: Array, scale: float) -> Array:
    spectrum, turns = xp.fft.fft(_folded(x)), _turns(x, 0.5) * scale
    if x.dtype.kind != "c":
        return 2 * xp.real(spectrum * turns)
    rest = spectrum[..., 1:] * turns[1:] + spectrum[..., :0:-1] * xp.conj(turns[1:])
    return xp.concat([spectrum[..., :1] * (2 * scale), rest], axis=-1)


def _cosine3(x: Array, scale: float) -> Array:
    n, turns = x.shape[-1], _turns(x, -0.5) * scale
    rest = (x[..., 1:] - 1j * x[..., :0:-1]) * turns[1:]
    spectrum = xp.concat([x[..., :1] * turns[:1], rest], axis=-1)
    if x.dtype.kind == "c":
        folded = xp.fft.ifft(spectrum, norm="forward")
    else:
        folded = xp.fft.irfft(spectrum, n=n, norm="forward")
    y = xp.empty_like(folded)
    y[..., ::2] = folded[..., : (n + 1) // 2]
    y[..., 1::2] = folded[..., (n + 1) // 2 :][..., ::-1]
    return y


def _cosine4(x: Array, scale: float) -> Array:
    half = xp.fft.fft(_folded(x, -1) * _turns(x, 1)) * (_turns(x, 0.5, 0.25) * scale)
    return half + 1j * half[..., ::-1] if x.dtype.kind == "c" else 2 * xp.real(half)


def _line(x: Array, sine: bool, kind: int, power: float, orthogonal: bool) -> Array:
    n = x.shape[-1]
    scale = (2 * (n if kind > 1 else n + 1 if sine else n - 1)) ** -power
    if sine and kind == 1:
        return _sine1(x, scale)
    if sine and kind == 3:
        return _alternating(_line(x[..., ::-1], False, kind, power, orthogonal))
    if sine:
        return _line(_alternating(x), False, kind, power, orthogonal)[..., ::-1]
    if orthogonal and kind in (1, 3):
        x = _ends_times(x, _ROOT_TWO, last=kind == 1)
    y = (_cosine1, _cosine2, _cosine3, _cosine4)[kind - 1](x, scale)
    return _ends_times(y, 1 / _ROOT_TWO, last=kind == 1) if orthogonal and kind in (1, 2) else y


def _along(x: Array, axis: int, *options: Any) -> Array:
    return xp.moveaxis(_line(xp.moveaxis(x, axis, -1), *options), -1, axis)


def _in_pairs(x: Array, axis: int, other: int, *options: Any) -> Array:
    """`_along`, with the two halves of axis `other` as the parts of complex lines.

    Paired lines share their rounding and their NaNs. So `other` is an axis that is transformed
    too, which mixes them in any case.
    """
    size, lead = x.shape[other], (slice(None),) * other
    # If their number is odd, the middle line is in both halves.
    pairs = x[(*lead, slice((size + 1) // 2))] + 1j * x[(*lead, slice(size // 2, None))]
    y = _along(pairs, axis, *options)
    return xp.concat([y.real[(*lead, slice(size // 2))], y.imag], axis=other)


def _transform(
    name: str, x: Array, kind: Any, s: Shape | None, axes: Shape, norm: Any, orthogonalize: Any
) -> Array:
    if kind not in _INVERSES:
        raise ValueError(f"{name}: type must be 1, 2, 3 or 4, got {kind!r}")
    if not isinstance(norm, str | None) or norm not in _POWERS:
        raise ValueError(f"{name}: norm must be 'backward', 'ortho' or 'forward', got {norm!r}")
    sine, orthogonal = "dst" in name, norm == "ortho" if orthogonalize is None else orthogonalize
    if name.startswith("i"):
        kind, norm = _INVERSES[kind], opposite(norm)
    for axis, n in zip(axes, s or [x.shape[axis] for axis in axes]):
        if n < 1:
            raise ValueError(f"{name}: invalid number of data points ({n}) specified")
        if n == 1 and kind == 1 and not sine:
            raise RuntimeError(f"{name}: type 1 needs at least two points along each axis")
        x = xp.moveaxis(resized(xp.moveaxis(x, axis, -1), n), -1, axis)
    if not x.size or not axes:
        return x.copy()
    options = sine, int(kind), _POWERS[norm], bool(orthogonal)
    for axis in axes:
        other = max(set(axes) - {axis}, key=x.shape.__getitem__, default=None)
        if other is not None and x.dtype.kind == "f" and x.size >= _PAIRED_FROM and kind > 1:
            x = _in_pairs(x, axis, other, *options)
        else:
            x = _along(x, axis, *options)
    return x


def _along_one(name: str, doc: str) -> Transform:
    def transform(
        x: ArrayLike,
        type: int = 2,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        array, s = operand(name, x, workers), None if n is None else (as_int(name, "n", n),)
        axes = (as_axis(name, axis, array.ndim),)
        return _transform(name, array, type, s, axes, norm, orthogonalize)

    return named(transform, name, doc)


def _along_several(name: str) -> Transform:
    def transform(
        x: ArrayLike,
        type: int = 2,
        s: Any = None,
        axes: Any = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        array = operand(name, x, workers)
        s, axes = lengths_and_axes(name, array, s, axes)
        return _transform(name, array, type, s, axes, norm, orthogonalize)

    doc = f"`{name[:-1]}` along each of `axes` (all by default), with the lengths `s`."
    return named(transform, name, doc)


dct = _along_one(
    "dct",
    """The discrete cosine transform of `type` 1 to 4, of `x` cut or padded to `n` terms.

    `orthogonalize` weights the end terms so that `norm="ortho"` gives an orthogonal matrix. It is
    on by default with that norm.

    >>> round(float(dct([1.0, 1.0, 1.0, 1.0], norm="ortho")[0]), 5)
    2.0
    """,
)
dst = _along_one("dst", "The discrete sine transform of `type` 1 to 4, with the options of `dct`.")
idct, idst = (
    _along_one("idct", "The inverse of `dct`."),
    _along_one("idst", "The inverse of `dst`."),
)
dctn, idctn = _along_several("dctn"), _along_several("idctn")
dstn, idstn = _along_several("dstn"), _along_several("idstn")
