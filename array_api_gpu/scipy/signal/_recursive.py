"""Recursive filters, forwards and in both directions, and decimation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from ..._api.arguments import as_axis, as_int, tensors_of
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core.checks import raise_where
from ..._core.dtypes import DType, accumulator_of, complex_of, default_real, floating_of, promote
from ..._core.errors import LinAlgError
from ..._core.recurrence import MOST_STATES, Recurrence
from ...numpy._operands import ArrayLike, as_array, as_arrays, device_of
from .._lines import joined
from ._pieces import designs, polyphase
from ._resampling import resample_poly, upfirdn

# The scan's work grows with the square of the states, so a longer cascade runs in several calls.
_SECTIONS_AT_ONCE = 8


def lfilter(
    b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> Array | tuple[Array, Array]:
    """Filter `x` along an axis, with the numerator `b` and the denominator `a`.

    With an initial state `zi`, the result is `(y, zf)`. The order of `a` is at most 32, or 16 if
    the coefficients are complex; `sosfilt` has no limit.

    >>> lfilter([1.0], [1.0, -0.5], [1.0, 0.0, 0.0, 2.0]).tolist()
    [1.0, 0.5, 0.25, 2.125]
    """
    name = "lfilter"
    x, (b, a, *given) = _arguments(name, x, b, a, *([] if zi is None else [zi]))
    axis = _axis(name, x, axis)
    b, a = _fraction(name, b, a)
    state = None
    if given:
        shape = (*x.shape[:axis], max(b.size, a.size) - 1, *x.shape[axis + 1 :])
        (zi,) = given
        fits = zi.ndim == x.ndim and zi.shape[axis] == shape[axis]
        if not fits or any(m not in (1, n) for m, n in zip(zi.shape, shape)):
            raise ValueError(f"{name}: Unexpected shape for zi: expected {shape}, found {zi.shape}")
        state = xp.moveaxis(xp.broadcast_to(_beside(x, zi), shape), axis, -1)
    y, zf = _lfilter(_beside(x, b), _beside(x, a), xp.moveaxis(x, axis, -1), state)
    y = xp.moveaxis(y, -1, axis)
    return (y, xp.moveaxis(zf, -1, axis)) if given else y


def sosfilt(
    sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> Array | tuple[Array, Array]:
    """Filter `x` along an axis with a cascade of second-order sections, one in each row of `sos`.

    With an initial state `zi`, the result is `(y, zf)`.

    >>> sosfilt([[1.0, 1.0, 0.0, 1.0, -0.5, 0.0]], [1.0, 0.0, 0.0]).tolist()
    [1.0, 1.5, 0.75]
    """
    name = "sosfilt"
    x, (sos, *given) = _arguments(name, x, sos, *([] if zi is None else [zi]))
    axis, sos, state = _axis(name, x, axis), _sections(name, sos), None
    if given:
        shape = (sos.shape[0], *x.shape[:axis], 2, *x.shape[axis + 1 :])
        if given[0].shape != shape:
            raise ValueError(f"{name}: Invalid zi shape: expected {shape}, got {given[0].shape}")
        state = xp.moveaxis(_beside(x, given[0]), (0, axis + 1), (-2, -1))
    y, zf = _cascade(_beside(x, sos[:, [0, 1, 2, 4, 5]]), xp.moveaxis(x, axis, -1), state)
    y = xp.moveaxis(y, -1, axis)
    return (y, xp.moveaxis(zf, (-2, -1), (0, axis + 1))) if given else y


def filtfilt(
    b: ArrayLike,
    a: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: str | None = "odd",
    padlen: int | None = None,
    method: str = "pad",
    irlen: int | None = None,
) -> Array:
    """Apply `lfilter` forwards and then backwards, which leaves no shift of phase.

    `x` is first extended by `padlen` samples at each end, in the manner of `padtype`: "odd",
    "even", "constant" or None.
    """
    name = "filtfilt"
    if method == "gust":
        raise NotImplementedError(f"{name}: method='gust' is not implemented; use 'pad'")
    if method != "pad":
        raise ValueError(f"{name}: method must be 'pad' or 'gust', got {method!r}")
    x, (b, a) = _arguments(name, x, b, a)
    axis, (b, a) = _axis(name, x, axis), _fraction(name, b, a)
    taps = max(b.size, a.size)
    edge = _edge(name, x.shape[axis], padtype, 3 * taps if padlen is None else padlen)
    steady = _steady(name, _padded(b, taps)[None], _padded(a, taps)[None])[0]
    arrays = _beside(x, b), _beside(x, a), _beside(x, steady)
    return xp.moveaxis(_both_ways(xp.moveaxis(x, axis, -1), padtype, edge, *arrays), -1, axis)


def sosfiltfilt(
    sos: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: str | None = "odd",
    padlen: int | None = None,
) -> Array:
    """Apply `sosfilt` forwards and then backwards, with the padding of `filtfilt`.

    The default `padlen` depends on the values of `sos`, so give one if `sos` is traced or batched.

    >>> sosfiltfilt([[0.5, 0.5, 0, 1, 0, 0]], [0.0, 0.0, 4.0, 0.0, 0.0], padlen=1).tolist()
    [0.0, 1.0, 2.0, 1.0, 0.0]
    """
    name = "sosfiltfilt"
    x, (sos,) = _arguments(name, x, sos)
    axis, sos = _axis(name, x, axis), _sections(name, sos)
    if padlen is None and padtype is not None:
        zeros = _namespace(sos).count_nonzero(sos[:, 2::3] == 0, axis=0)
        padlen = 3 * (2 * sos.shape[0] + 1 - int(_namespace(sos).min(zeros)))
    edge = _edge(name, x.shape[axis], padtype, padlen)
    arrays = _beside(x, sos[:, [0, 1, 2, 4, 5]]), _beside(x, _steady(name, sos[:, :3], sos[:, 3:]))
    return xp.moveaxis(_both_ways(xp.moveaxis(x, axis, -1), padtype, edge, *arrays), -1, axis)


def decimate(
    x: ArrayLike,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> Array:
    """Keep every `q`th sample, after a low-pass filter of order `n` that SciPy designs.

    `ftype` is "iir" for a Chebyshev filter, "fir" for a Hamming window, or a `scipy.signal.dlti`.
    """
    name, design = "decimate", designs()
    x = as_array(name, x)
    axis, q = _axis(name, x, axis), as_int(name, "q", q)
    n = None if n is None else as_int(name, "n", n)
    if q < 1:
        raise ValueError(f"{name}: q must be positive, got {q}")
    dtype = default_real() if x.dtype == xp.float16 else floating_of(x.dtype)
    x, real, before = xp.astype(x, dtype, copy=False), np.finfo(dtype).dtype, [slice(None)] * axis
    taps = sos = None
    if isinstance(ftype, design.dlti):
        roots, fraction = ftype.to_zpk(), ftype.to_tf()
        if not roots.poles.size:
            taps = fraction.num / fraction.den
        elif np.isreal([*roots.poles, roots.gain]).all():
            sos = design.zpk2sos(roots.zeros, roots.poles, roots.gain)
    elif ftype == "fir":
        taps = design.firwin((20 * q if n is None else n) + 1, 1 / q).astype(real)
    elif ftype == "iir":
        sos = design.cheby1(8 if n is None else n, 0.05, 0.8 / q, output="sos")
    else:
        raise ValueError(f"{name}: invalid ftype {ftype!r}; use 'iir', 'fir' or a dlti")
    if taps is not None:
        if zero_phase:
            return resample_poly(x, 1, q, axis=axis, window=taps)
        return upfirdn(taps, x, 1, q, axis=axis)[*before, : -(-x.shape[axis] // q)]
    y: Any
    if sos is None:
        y = (filtfilt if zero_phase else lfilter)(fraction.num, fraction.den, x, axis)
    else:
        y = (sosfiltfilt if zero_phase else sosfilt)(sos.astype(real), x, axis)
    return xp.asarray(y[*before, ::q], copy=True)


# Arguments. Coefficients from the host are checked and prepared there, which needs no wait.
# So these functions take NumPy's arrays as well as ours.


def _namespace(x: Any) -> Any:
    return xp if type(x) is Array else np


def _arguments(name: str, x: Any, *values: Any) -> tuple[Array, list[Any]]:
    """All in the precision of the result. Real values stay real."""
    ours = [value for value in values if device_of(value)]
    x, *ours = map(Array, tensors_of(name, *as_arrays(name, x, *ours)))
    given = [ours.pop(0) if device_of(value) else _from_host(name, value) for value in values]
    dtype = accumulator_of(floating_of(promote(x.dtype, *[each.dtype for each in given])))

    def cast(value: Any) -> Any:
        wanted: DType = dtype if value.dtype.kind == "c" else np.finfo(dtype).dtype
        return _namespace(value).astype(value, wanted, copy=False)

    return xp.astype(x, dtype, copy=False), list(map(cast, given))


def _from_host(name: str, value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise TypeError(f"{name}: needs numbers of up to double precision, got {array.dtype}")
    if hasattr(value, "dtype") or array.dtype.kind not in "fc":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    return array.astype(complex_of(default_real()) if array.dtype.kind == "c" else default_real())


def _beside(x: Array, value: Any) -> Array:
    return value if type(value) is Array else xp.asarray(value.copy(), device=x.device)


def _axis(name: str, x: Array, axis: Any) -> int:
    if not x.ndim:
        raise ValueError(f"{name}: x must be at least 1-D")
    return as_axis(name, axis, x.ndim)


def _refuse(flags: Any, kind: type[Exception], message: str) -> None:
    if type(flags) is Array:
        raise_where(flags._tensor, kind, message)
    elif flags.any():
        raise kind(message)


def _fraction(name: str, b: Any, a: Any) -> tuple[Any, Any]:
    """The two vectors, scaled so that a[0] is 1."""
    for letter, value in zip("ba", (b, a)):
        if value.ndim > 1 or not value.size:
            raise ValueError(
                f"{name}: Parameter {letter} is not a non-empty 1d array: shape {value.shape}"
            )
    if type(b) is not type(a):
        like = b if type(b) is Array else a
        b, a = _beside(like, b), _beside(like, a)
    b, a = (_namespace(value).reshape(value, (-1,)) for value in (b, a))
    if a.size - 1 > (most := _most_order(b, a)):
        raise ValueError(
            f"{name}: the denominator has order {a.size - 1}, and the limit is {most}; use sosfilt"
        )
    _refuse(a[:1] == 0, ValueError, f"{name}: a[0] must not be zero")
    return b / a[0], a / a[0]


def _most_order(*coefficients: Any) -> int:
    return MOST_STATES // (1 + any(each.dtype.kind == "c" for each in coefficients))


def _sections(name: str, sos: Any) -> Any:
    sos = sos[None] if sos.ndim == 1 else sos
    if sos.ndim != 2 or sos.shape[1] != 6 or not sos.size:
        raise ValueError(f"{name}: sos array must be shape (n_sections, 6), got {sos.shape}")
    _refuse(sos[:, 3] != 1, ValueError, f"{name}: sos[:, 3] should be all ones")
    return sos


def _edge(name: str, length: int, padtype: Any, padlen: Any) -> int:
    if padtype not in ("even", "odd", "constant", None):
        raise ValueError(f"{name}: padtype must be 'even', 'odd', 'constant', or None: {padtype!r}")
    edge = 0 if padtype is None else max(as_int(name, "padlen", padlen), 0)
    if length <= edge:
        raise ValueError(
            f"{name}: The length of the input vector x must be greater than padlen, which is {edge}"
        )
    return edge


def _padded(x: Any, length: int) -> Any:
    """With zeros at the end of the last axis."""
    if x.shape[-1] == length:
        return x
    space, shape = _namespace(x), (*x.shape[:-1], length - x.shape[-1])
    return space.concat([x, space.zeros(shape, dtype=x.dtype, device=x.device)], axis=-1)


def _steady(name: str, b: Any, a: Any) -> Any:
    """The state that an input of ones leaves unchanged. Each row is a section of a cascade."""
    space = _namespace(b)
    total = space.sum(a, axis=1)
    _refuse(total == 0, LinAlgError, f"{name}: a filter with a pole at 1 has no steady state")
    gain = space.sum(b, axis=1) / total
    terms = (b - gain[:, None] * a)[:, :0:-1]
    inputs = space.cumulative_prod(gain, include_initial=True)[:-1, None]
    return inputs * space.cumulative_sum(terms, axis=1)[:, ::-1]


# Filters along the last axis


@composite
def _cascade(taps: Array, x: Array, state: Array | None) -> tuple[Array, Array]:
    """`Recurrence`, for one filter of any number of sections."""
    sections, order = taps.shape[0], taps.shape[1] // 2
    if state is None:
        state = xp.zeros((*x.shape[:-1], sections, order), dtype=x.dtype, device=x.device)
    state = xp.astype(state, x.dtype, copy=False)
    if not x.size:
        return xp.asarray(x, copy=True), xp.asarray(state, copy=True)
    if x.dtype.kind == "c" and taps.dtype.kind != "c":
        parts = [xp.stack([xp.real(each), xp.imag(each)]) for each in (x, state)]
        y, final = _cascade(taps, *parts)
        return joined(y[0], y[1]), joined(final[0], final[1])
    filters, signal, finals = taps._tensor[(*[None] * (x.ndim - 1), ...)], x._tensor, []
    for start in range(0, sections, _SECTIONS_AT_ONCE):
        some = (..., slice(start, start + _SECTIONS_AT_ONCE), slice(None))
        signal, last = Recurrence()(signal, filters[some], state._tensor[some])
        finals.append(Array(last))
    return Array(signal), xp.concat(finals, axis=-2) if finals[1:] else finals[0]


@composite
def _lfilter(b: Array, a: Array, x: Array, state: Array | None) -> tuple[Array, Array]:
    length, order = x.shape[-1], max(b.shape[0], a.shape[0]) - 1
    if a.shape[0] > 1 and order <= _most_order(b, a):
        taps = xp.concat([_padded(b, order + 1), _padded(a, order + 1)[1:]])
        y, final = _cascade(taps[None], x, None if state is None else state[..., None, :])
        return y, final[..., 0, :]
    # A numerator that is long, or stands alone, is a convolution, and the poles follow it.
    full = polyphase("lfilter", x, b, 1, 1, 0, length + order)
    if state is not None:
        full = full + _padded(state, length + order)
    if a.shape[0] == 1:
        return full[..., :length], full[..., length:]
    y, final = _lfilter(xp.ones_like(a[:1]), a, full[..., :length], None)
    return y, full[..., length:] + _padded(final, order)


@composite
def _both_ways(x: Array, padtype: str | None, edge: int, *arrays: Array) -> Array:
    """`arrays` are the coefficients for `_cascade` or for `_lfilter`, and then the steady state."""
    *coefficients, steady = arrays
    run: Callable[..., tuple[Array, Array]] = _cascade if steady.ndim == 2 else _lfilter
    y, length = x, x.shape[-1]
    if edge:
        ends = x[..., :1], x[..., -1:]
        pads = [x[..., 1 : edge + 1][..., ::-1], x[..., -edge - 1 : -1][..., ::-1]]
        if padtype == "odd":
            pads = [2 * end - pad for end, pad in zip(ends, pads)]
        elif padtype == "constant":
            pads = [xp.broadcast_to(end, pads[0].shape) for end in ends]
        y = xp.concat([pads[0], x, pads[1]], axis=-1)
    for _ in range(2):
        y = run(*coefficients, y, y[..., 0, *[None] * steady.ndim] * steady)[0][..., ::-1]
    return y[..., edge : edge + length]
