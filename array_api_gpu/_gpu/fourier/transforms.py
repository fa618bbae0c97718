"""Reduce every transform to complex ones of smooth length. Lines lie along the last axis here."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ..._core import ops
from ..._core.dtypes import DType, complex_of, real_of
from ..._core.errors import LimitError
from ..._core.layout import Layout, cached, inverse, memory_order, permuted
from ..._core.tensor import Tensor, apply
from ..launch import Gpu, axes, gpu_of, is_aligned, launch, planned
from . import tables
from .launches import MAX_LENGTH, empty_like, run_passes
from .plan import Form, common_options, lines_like

_Routine = Callable[[Tensor, Tensor], None]


def transform(x: Tensor, axis: int, inverse: bool, scale: float) -> Tensor:
    return _along(x, axis, x.shape[axis], complex_of(x.dtype), _complex, inverse, scale)


def real_to_half(x: Tensor, axis: int, scale: float) -> Tensor:
    return _along(x, axis, x.shape[axis] // 2 + 1, complex_of(x.dtype), _real_to_half, scale)


def half_to_real(x: Tensor, axis: int, n: int, scale: float) -> Tensor:
    return _along(x, axis, n, real_of(x.dtype), _half_to_real, scale)


@planned
def _along(
    x: Tensor, axis: int, length: int, dtype: DType, function: Callable[..., None], *options: Any
) -> Tensor:
    """Run `function(lines, result, *options)` for a new result with the order of `x` in memory."""

    def routine(lines: Tensor, out: Tensor) -> None:
        function(lines, out, *options)

    lines, result = _arrange(x.layout, axis, length)
    x = x.view(lines)
    y = empty_like(x, length, dtype)
    try:
        _in_pieces(routine, x, y)
    except LimitError:
        y = x.backend.empty(y.shape, dtype)
        _on_rows(routine, x, y)
        return y.moveaxis(-1, axis)
    return y.view(result)


@cached
def _arrange(layout: Layout, axis: int, length: int) -> tuple[Layout, Layout]:
    """The layout with `axis` last, and the result's with it back in its place."""
    order = (*(a for a in range(len(layout.shape)) if a != axis), axis)
    lines = permuted(layout, order)
    return lines, permuted(lines_like(lines, length), inverse(order))


def _in_pieces(routine: _Routine, x: Tensor, y: Tensor) -> None:
    """Halve a batch until it spans a page at most. That bounds bindings and temporaries alike."""
    page_bytes = gpu_of(x).hardware.page_bytes
    if _span(x) >= page_bytes or _span(y) >= page_bytes:
        axis = max(range(y.ndim), key=y.strides.__getitem__)
        if y.strides[axis] > y.strides[-1]:
            size = y.shape[axis]
            for start, stop in ((0, size // 2), (size // 2, size)):
                _in_pieces(routine, x.narrow(axis, start, stop), y.narrow(axis, start, stop))
            return
    routine(x, y)


def _span(x: Tensor) -> int:
    return (x.layout.high - x.layout.low) * x.dtype.itemsize


def _on_rows(routine: _Routine, x: Tensor, y: Tensor) -> None:
    """For strided lines that cross more pages than a kernel can bind."""
    try:
        _in_pieces(routine, x.copy(), y)
    except LimitError:
        gpu = gpu_of(x)
        reach = (gpu.hardware.max_bindings - 2) // 2 * gpu.hardware.page_bytes
        raise LimitError(
            f"fft: one transform of {max(x.shape[-1], y.shape[-1]):,} terms is too long for this "
            f"device, where a kernel reaches {reach:,} bytes of it and {MAX_LENGTH:,} terms, and a "
            "length with a large prime factor needs up to three times the room; use shorter ones"
        ) from None


def _complex(
    x: Tensor, y: Tensor, inverse: bool, scale: float, load: Form = "plain", store: Form = "plain"
) -> None:
    n = x.shape[-1] // (2 if load == "pairs" else 1)
    if run_passes(n, x, y, inverse, scale, load, store):
        return
    if load == "pairs":
        x = x.contiguous() if is_aligned(x, 2) else x.copy()
        x = x.reinterpret(complex_of(x.dtype))
    result = _bluestein(x.conj(), scale).conj() if inverse else _bluestein(x, scale)
    y.assign(result.copy().reinterpret(y.dtype) if store == "pairs" else result)


def _real_to_half(x: Tensor, y: Tensor, scale: float) -> None:
    n = x.shape[-1]
    if n % 2:
        if not run_passes(n, x, y, False, scale, "plain", "half"):
            whole = empty_like(y, n, y.dtype)
            _complex(x, whole, False, scale)
            y.assign(whole[..., : y.shape[-1]])
            y[..., :1] = apply(ops.REAL_PART, whole[..., :1])
    elif not run_passes(n // 2, x, y, False, scale / 2, "pairs", "twisted"):
        packed = empty_like(y, n // 2, y.dtype)
        _complex(x, packed, False, 1.0, load="pairs")
        _twist(n // 2, packed, y, False, scale / 2)


def _half_to_real(x: Tensor, y: Tensor, scale: float) -> None:
    n, half = y.shape[-1], x.shape[-1]
    if n % 2:
        if not run_passes(n, x, y, True, scale, "half", "plain"):
            whole, result = empty_like(y, n, x.dtype), empty_like(y, n, x.dtype)
            whole[..., :1] = apply(ops.REAL_PART, x[..., :1])
            whole[..., 1:half] = x[..., 1:]
            whole[..., half:] = x[..., :0:-1].conj()
            _complex(whole, result, True, scale)
            y.assign(apply(ops.REAL_PART, result))
    elif not run_passes(n // 2, x, y, True, scale, "twisted", "pairs"):
        packed = empty_like(y, n // 2, x.dtype)
        _twist(n // 2, x, packed, True, 1.0)
        _complex(packed, y, True, scale, store="pairs")


def _twist(half: int, x: Tensor, y: Tensor, inverse: bool, scale: float) -> None:
    gpu, real = gpu_of(x), real_of(x.dtype).type
    order = memory_order(y.layout)
    shape, k = (*y.shape[:-1], half // 2 + 1), (*[0] * (y.ndim - 1), 1)
    shape, x_steps, y_steps, k = (
        tuple(each[axis] for axis in order) for each in (shape, x.strides, y.strides, k)
    )
    launch(
        "fft/twist",
        -(-math.prod(shape) // 256),
        reads={"x": x, "roots": gpu.table(tables.roots, x.dtype, 2 * half)},
        writes={"y": y},
        params={
            "count": math.prod(shape),
            "items": axes(shape, least_rank=2, x=x_steps, y=y_steps, k=k),
            "half": half,
            "x_step": x.strides[-1],
            "y_step": y.strides[-1],
            "inverse": inverse,
            "sign": real(-1 if inverse else 1),
            "scale": real(scale),
        },
        options=common_options(x.dtype),
    )


def _bluestein(x: Tensor, scale: float) -> Tensor:
    """The forward transform as a convolution with a chirp, since 2jk = j^2 + k^2 - (k - j)^2."""
    gpu, n, dtype = gpu_of(x), x.shape[-1], complex_of(x.dtype)
    chirp, response = gpu.table(tables.chirp, dtype, n), gpu.table(_chirp_spectrum, dtype, n)
    z = empty_like(x, response.size, dtype)
    z[..., :n] = x * chirp
    z[..., n:] = 0
    z = transform(z, z.ndim - 1, False, 1.0) * response
    return transform(z, z.ndim - 1, True, scale)[..., :n] * chirp


def _chirp_spectrum(gpu: Gpu, dtype: DType, n: int) -> Tensor:
    # Few lengths, so that few kernels serve all primes.
    length = min(odd << (-(-(2 * n - 1) // odd) - 1).bit_length() for odd in (1, 3, 5))
    if length > MAX_LENGTH:
        raise LimitError
    chirp = gpu.table(tables.chirp, dtype, n)
    wrapped = gpu.empty((length,), dtype)
    wrapped[:n] = chirp.conj()
    wrapped[n : length - n + 1] = 0
    wrapped[length - n + 1 :] = chirp[:0:-1].conj()
    return transform(wrapped, 0, False, 1 / length)
