"""Least-squares polynomials: removing a trend, and smoothing."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.polynomial import legendre

import array_api_gpu as xp

from ..._api.arguments import as_float, as_int, as_ints
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core.errors import LimitError
from ...numpy._operands import ArrayLike
from .._lines import floating, steps
from ..ndimage import convolve1d
from ..ndimage._call import MAX_WINDOW
from ._pieces import designs, lines_of, table


def _without_line(x: Array) -> Array:
    n, x = x.shape[-1], x - xp.mean(x, axis=-1, keepdims=True)
    if n == 1:
        return x
    ramp = (steps(n, x) - (n - 1) / 2) * (12 / (n**3 - n)) ** 0.5  # it has a norm of one
    return x - xp.sum(x * ramp, axis=-1, keepdims=True) * ramp


@composite
def detrend(
    data: ArrayLike, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False
) -> Array:
    """Subtract the mean ("constant"), or the best line between each two breakpoints `bp`.

    >>> detrend([1.0, 2.0, 6.0], type="constant").tolist()
    [-2.0, -1.0, 3.0]
    """
    if type not in ("linear", "l", "constant", "c"):
        raise ValueError(f"detrend: type must be 'linear' or 'constant', got {type!r}")
    lines, axis = lines_of("detrend", data, axis)
    lines, n = floating(lines), lines.shape[-1]
    if not lines.size:
        y = lines.copy()
    elif type in ("constant", "c"):
        y = lines - xp.mean(lines, axis=-1, keepdims=True)
    else:
        breaks = sorted({0, n, *as_ints("detrend", "bp", bp)})
        if breaks[0] < 0 or breaks[-1] > n:
            raise ValueError(f"detrend: breakpoints must be from 0 to the length {n}, got {bp}")
        pieces = [_without_line(lines[..., a:b]) for a, b in itertools.pairwise(breaks)]
        y = xp.concat(pieces, axis=-1) if len(pieces) > 1 else pieces[0]
    return xp.moveaxis(y, -1, axis)


@composite
def savgol_filter(
    x: ArrayLike,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: float = 0.0,
) -> Array:
    """Smooth or differentiate with the polynomial that best fits the window about each sample.

    With `mode="interp"`, the samples near an end take the polynomial of the window at that end.

    >>> xp.round(savgol_filter([1.0, 4.0, 9.0, 16.0], 3, 2, deriv=1)).tolist()
    [2.0, 4.0, 6.0, 8.0]
    """
    name = "savgol_filter"
    if mode not in ("mirror", "constant", "nearest", "interp", "wrap"):
        raise ValueError(
            f"{name}: mode must be 'mirror', 'constant', 'nearest', 'wrap' or 'interp'"
        )
    lines, axis = lines_of(name, x, axis)
    lines, size = floating(lines), as_int(name, "window_length", window_length)
    order, deriv = as_int(name, "polyorder", polyorder), as_int(name, "deriv", deriv)
    delta = as_float(name, "delta", delta)
    if not 0 <= order < size or deriv < 0:
        raise ValueError(
            f"{name}: polyorder must be less than window_length, and neither it nor deriv negative"
        )
    if size > MAX_WINDOW:
        raise LimitError(f"{name}: window_length is {size:,}, and the limit is {MAX_WINDOW:,}")
    if mode == "interp" and size > lines.shape[-1]:
        raise ValueError(
            f"{name}: if mode is 'interp', window_length must not exceed the size of x"
        )
    weights = table(designs().savgol_coeffs(size, order, deriv, delta), lines)
    y = convolve1d(lines, weights, mode="constant" if mode == "interp" else mode, cval=cval)
    if mode == "interp" and (half := size // 2):
        # Legendre's polynomials keep the fit well conditioned in single precision.
        at = np.linspace(-1, 1, size)
        fit = table(np.linalg.pinv(legendre.legvander(at, order)).T, lines)
        basis = legendre.legder(np.eye(order + 1), deriv, 2 / ((size - 1) * delta))
        values = table(legendre.legval(at, basis), lines)
        y[..., :half] = lines[..., :size] @ fit @ values[:, :half]
        y[..., -half:] = lines[..., -size:] @ fit @ values[:, -half:]
    return xp.moveaxis(y, -1, axis)
