"""Covariance and correlation."""

from __future__ import annotations

from typing import Any

import array_api_gpu as xp

from .._api.arguments import straight_through
from .._api.array_object import Array
from .._api.composite import composite
from .._api.precision import real_for
from ._common import check_choice, check_ndim, from_parts, refuse, row_major
from ._operands import ArrayLike, as_arrays, cast_to
from ._shapes import with_axes

__all__ = ["convolve", "corrcoef", "correlate", "cov"]


def _variables(x: Array, by_rows: bool) -> Array:
    check_ndim("cov", x, 0, 2)
    return with_axes(x, 2) if by_rows or x.ndim < 2 else x.T


def _weights(name: str, given: ArrayLike, data: Array) -> Array:
    weights = as_arrays("cov", data, given)[1]
    weights = cast_to(weights, real_for(data, weights))
    if weights.shape != data.shape[1:]:
        raise RuntimeError(f"cov: {name} must have shape {data.shape[1:]}, got {weights.shape}")
    if name == "fweights":
        refuse(weights != xp.round(weights), TypeError, "cov: fweights must be whole numbers")
    refuse(weights < 0, ValueError, f"cov: {name} cannot be negative")
    return weights


@composite
def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: Any = None,
) -> Array:
    """The covariance matrix of the rows of `m` and `y`, or of their columns without `rowvar`.

    `fweights` counts the repeats of each observation, and `aweights` weighs its importance.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, got {ddof}")
    ddof = int(not bias) if ddof is None else ddof
    parts = [_variables(x, rowvar) for x in as_arrays("cov", *([m] if y is None else [m, y]))]
    if y is not None and len(parts[1].T) == 1:  # a single row of y is one variable either way
        parts[1] = parts[1] if rowvar else parts[1].T
    data = xp.concat(parts) if y is not None else parts[0]
    data = cast_to(data, xp.result_type(data, float) if dtype is None else dtype)
    freedom: Any
    if fweights is None and aweights is None:
        gaps = data - xp.mean(data, axis=1, keepdims=True)
        products, freedom = gaps @ gaps.conj().T, max(data.shape[1] - ddof, 0)
    else:
        importance: Any = 1.0 if aweights is None else _weights("aweights", aweights, data)
        weights = importance * (1.0 if fweights is None else _weights("fweights", fweights, data))
        total = xp.sum(weights)
        gaps = data - xp.sum(data * weights, axis=1, keepdims=True) / total
        products = gaps @ (gaps * weights).conj().T
        freedom = xp.maximum(total - ddof * xp.sum(weights * importance) / total, 0.0)
    return (products / freedom).squeeze()


@composite
def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: Any = None) -> Array:
    """Pearson's correlation coefficients of the variables that `cov` takes."""
    matrix = cov(x, y, rowvar, dtype=dtype)
    if not matrix.ndim:
        return matrix / matrix
    scale = xp.sqrt(xp.diagonal(matrix).real)
    matrix = matrix / scale[:, None] / scale
    if matrix.dtype.kind == "c":
        clipped = from_parts(xp.clip(matrix.real, -1, 1), xp.clip(matrix.imag, -1, 1))
    else:
        clipped = xp.clip(matrix, -1, 1)
    return straight_through(clipped, matrix)  # the clip only takes off rounding errors


@composite
def convolve(a: ArrayLike, v: ArrayLike, mode: Any = "full") -> Array:
    """The linear convolution of two vectors: "full", of the "same" length, or "valid"."""
    x, y = as_arrays("convolve", a, v)
    return xp.convolve(x, y, mode)


@composite
def correlate(a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> Array:
    """The sums of `a[n + k] * conj(v[n])` for each shift k, with the modes of `convolve`."""
    check_choice("correlate", "mode", mode, ("full", "same", "valid"))
    x, y = as_arrays("correlate", a, v)
    for vector in (x, y):
        check_ndim("correlate", vector, 1, 1)
    y = xp.conj(y) if y.dtype.kind == "c" else y
    if x.size < y.size:  # "same" then rounds its centre the other way
        return row_major(xp.flip(xp.convolve(xp.flip(x), y, mode)))
    return xp.convolve(x, xp.flip(y), mode)
