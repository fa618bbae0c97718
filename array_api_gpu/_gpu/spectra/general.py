"""The general eigenproblem: balancing, Hessenberg form, shifted QR, then back substitution."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._core import ops
from ..._core.dtypes import INT32, UINT32, complex_of
from ..._core.primitives import Spectrum
from ..._core.tensor import Tensor, apply, where
from ..contraction import matmul
from ..factorisations.stacks import upper_triangle
from ..launch import gpu_of, prepare
from .balance import balance
from .reduction import to_hessenberg
from .stacks import in_pieces, normalise, team_size, typed, until_converged

_WINDOWS = (64, 48, 32, 20)
_SMALL_WINDOW = 16
_PROPAGATION_THREADS = 256
_SUBSTITUTION_THREADS = 64
# The loop iterations of one thread in one launch of the back substitution.
_SUBSTITUTION_STEPS = 1 << 14


class Chase(NamedTuple):
    """The shape of the QR kernel's work."""

    window: int
    bulges: int
    lanes: int


def eig(a: Tensor, *, vectors: bool) -> Spectrum:
    elements = max(2 * a.shape[-1] ** 2, _SMALL_WINDOW**2)
    return in_pieces(a, elements, lambda piece: _solve(piece, vectors, scaling=True))


def _solve(a: Tensor, vectors: bool, *, scaling: bool) -> Spectrum:
    n = a.shape[-1]
    balanced = balance(a, vectors=vectors, scaling=scaling)
    h, _, failed = balanced.scaled
    if n > 2:
        subdiagonal = to_hessenberg(h)
        h[:, :n] = upper_triangle(h[:, :n])
        h.diagonal(-1)[:, : n - 1] = subdiagonal
        _triangularise(h, failed)
    values, x = _substitute(h, vectors)
    values = balanced.scaled.restore(values)
    if x is None:
        return Spectrum(failed, values, ())
    v = matmul(h[:, n:].astype(x.dtype), x.mT).contiguous()
    balanced.restore_vectors(v)
    # Scaling nearly always helps, but it can magnify the errors of the vectors.
    if balanced.rescaled:
        spoilt = _has_large_residual(a, values, v)
        if a.backend.peek(a.backend.reduce("max", spoilt.astype(UINT32), (0,))):
            plain = _solve(a, vectors, scaling=False)
            failed = where(spoilt, plain.failed, failed)
            values = where(spoilt[:, None], plain.values, values)
            v = where(spoilt[:, None, None], plain.vectors[0], v)
    return Spectrum(failed, values, (v,))


def _has_large_residual(a: Tensor, values: Tensor, v: Tensor) -> Tensor:
    """Below this bound, no residual exceeds 8 n eps times the 2-norm."""

    def squares(x: Tensor, *axes: int) -> Tensor:
        return a.backend.reduce("sum", apply(ops.REAL_PART, x * x.conj()), axes)

    scaled = normalise(a)
    unit = scaled.matrices.astype(v.dtype)
    residuals = squares(matmul(unit, v) - v * scaled.shrink(values)[:, None], 1)
    bound = squares(unit, 1, 2) * (64 * a.shape[-1] * float(np.finfo(a.dtype).eps) ** 2)
    return ~(a.backend.reduce("max", residuals, (1,)) <= bound)


def chase_of(h: Tensor) -> Chase:
    hardware, n = gpu_of(h).hardware, h.shape[-1]
    room = (hardware.workgroup_bytes - 256) // (2 * h.dtype.itemsize)
    window = next(size for size in _WINDOWS if size * (size + 1) <= room)
    if hardware.software:  # which pays for every thread at every barrier
        return Chase(min(window, 32), 3, 8)
    if n <= _SMALL_WINDOW:
        return Chase(_SMALL_WINDOW, 1, 32)
    lanes = 64 if window > 32 else 32
    return Chase(window, min(window // 6, hardware.max_threads // lanes), lanes)


def _triangularise(h: Tensor, failed: Tensor) -> None:
    """Leave blocks of one or two rows on the diagonal. Rows below the square follow the columns."""
    gpu = gpu_of(h)
    count, rows, n = h.shape
    window, bulges, lanes = chase_of(h)
    turn, shifts = (gpu.empty((count, size), h.dtype) for size in (window**2, 3 * bulges))
    plans, progress = gpu.empty((count, 8), INT32), gpu.full((1,), 0, UINT32)
    sizes = {"count": count, "rows": rows, "n": n}
    sweep = prepare(
        "linalg/spectra/schur",
        threads=bulges * lanes,
        writes={"h": h, "turn": turn, "shifts": shifts, "plans": plans, "failed": failed},
        atomics={"progress": progress},
        params=sizes,
        options={**typed(h.dtype), "C": complex_of(h.dtype), "window": window, "bulges": bulges},
        varying=("round",),
    )
    lines = _PROPAGATION_THREADS // window
    propagate = prepare(
        "linalg/spectra/propagate",
        threads=lines * window,
        reads={"turn": turn, "plans": plans},
        writes={"h": h},
        params=sizes,
        options={"T": h.dtype, "window": window},
    )
    line_work = count * min(n, window) ** 2 * h.dtype.itemsize * gpu.hardware.types[h.dtype].cost

    def take_round(round: int) -> None:
        sweep(count, round, work=64 * min(n, window) * line_work)
        propagate(count * -(-rows // lines), work=rows * line_work // 8)

    until_converged(take_round, progress, 1 if n <= window else n // 4)


def _substitute(h: Tensor, vectors: bool) -> tuple[Tensor, Tensor | None]:
    """The eigenvalues of the triangle, and its eigenvectors as rows."""
    gpu, dtype = gpu_of(h), complex_of(h.dtype)
    count, rows, n = h.shape
    writes = {"values": gpu.empty((count, n), dtype)}
    if vectors:
        writes["x"] = gpu.empty((count, n, n), dtype)
    team = team_size(h) if vectors and n > 32 else 1
    run = prepare(
        "linalg/spectra/substitute",
        threads=max(_SUBSTITUTION_THREADS, team),
        reads={"h": h},
        writes=writes,
        params={"count": count, "rows": rows, "n": n},
        options={**typed(h.dtype), "C": dtype, "vectors": vectors, "team": team},
        varying=("start", "stop"),
    )
    groups = -(-count * n * team // max(_SUBSTITUTION_THREADS, team))
    step = max(_SUBSTITUTION_STEPS * team // n, 1) if vectors else n
    work = count * n * n * min(step, n) * dtype.itemsize * gpu.hardware.types[h.dtype].cost
    for stop in range(n, 0, -step):
        run(groups, max(stop - step, 0), stop, work=work if vectors else None)
    return writes["values"], writes.get("x")
