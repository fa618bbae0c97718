"""Householder's reductions to tridiagonal, bidiagonal and Hessenberg form, in place.

Each step is one launch over what is left of the matrix, until one workgroup can own all of that and
takes the remaining steps alone. A band holds the diagonal and its neighbour, in alternation.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from ..._core.dtypes import real_of
from ..._core.tensor import Tensor
from ..launch import gpu_of, prepare
from .stacks import typed

# With fewer workgroups than this, each line gets more threads.
_ENOUGH_GROUPS = 128
_FEW_LINES, _MANY_LINES = 8, 32
_MAX_THREADS = 1024
_THREADS_PER_OWN_LINE = 8


class Reflectors(NamedTuple):
    """As `apply_reflectors` takes them."""

    v: Tensor
    tau: Tensor


def tridiagonalise(a: Tensor) -> tuple[Tensor, Reflectors]:
    """The band of Q^H a Q, and the reflectors of Q, which leave the first row alone."""
    gpu = gpu_of(a)
    count, n, _ = a.shape
    band, tau = gpu.empty((count, 2 * n), real_of(a.dtype)), gpu.empty((count, n), a.dtype)
    carry = gpu.full((count, 4 * n), 0, a.dtype)
    writes = {"a": a, "band": band, "tau": tau, "carry": carry}
    _take_steps("tridiagonal", writes, {}, range(n - 1, -1, -1))
    return band, Reflectors(a[:, 1:, :-1], tau[:, :-1])


def bidiagonalise(a: Tensor) -> tuple[Tensor, Callable[[], tuple[Reflectors, Reflectors]]]:
    """The band of B, where a = Q B P^T, and a function that gives the reflectors of Q and of P.

    Those of P leave the first row alone.
    """
    n = a.shape[-1]
    band, tau, scale = _reflect(a, [n - 1 - step // 2 for step in range(2 * n - 1)])

    def reflectors() -> tuple[Reflectors, Reflectors]:
        left = Reflectors(a * scale[:, None, ::2], tau[:, ::2])
        return left, Reflectors(a.mT[:, 1:, :-1] * scale[:, None, 1:-1:2], tau[:, 1:-1:2])

    return band, reflectors


def to_hessenberg(a: Tensor) -> Tensor:
    """Replace the top square of `a` by Q^H a Q, and any rows below it by their product with Q.

    What is left below the diagonal means nothing. The subdiagonal is returned.
    """
    _, rows, n = a.shape
    lines = [rows if step % 2 else n - 1 - step // 2 for step in range(2 * n - 2)]
    return _reflect(a, lines, similarity=True)[0][:, :-2:2]


def _reflect(
    a: Tensor, lines: Sequence[int], *, similarity: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    gpu, shape = gpu_of(a), (a.shape[0], 2 * a.shape[2])
    band = gpu.empty(shape, real_of(a.dtype))
    tau, scale = gpu.empty(shape, a.dtype), gpu.empty(shape, a.dtype)
    writes = {"a": a, "band": band, "tau": tau, "scale": scale}
    _take_steps("reflect", writes, {"similarity": similarity}, lines)
    return band, tau, scale


def _take_steps(
    kernel: str, writes: dict[str, Tensor], options: dict[str, Hashable], lines: Sequence[int]
) -> None:
    """`lines` has the number of rows or columns that each step changes."""
    a = writes["a"]
    hardware = gpu_of(a).hardware
    count, rows, n = a.shape
    line_bytes = 2 * count * n * a.dtype.itemsize * hardware.types[a.dtype].cost

    def bind(threads: int, owned: int) -> Callable[..., None]:
        return prepare(
            f"linalg/spectra/{kernel}",
            threads=threads,
            writes=writes,
            params={"count": count, "rows": rows, "n": n},
            options={**typed(a.dtype), **options, "lines": owned},
            varying=("step", "steps"),
        )

    if hardware.software:  # which pays for every thread at every barrier
        threads, owned, alone_threads, alone = 32, 16, 64, 64
    else:
        threads = min(hardware.max_threads, _MAX_THREADS)
        owned = _FEW_LINES if count * n < _ENOUGH_GROUPS * _MANY_LINES else _MANY_LINES
        alone = 64 if max(lines, default=0) <= 64 else max(threads // _THREADS_PER_OWN_LINE, 64)
        alone_threads = min(alone * _THREADS_PER_OWN_LINE, threads)
    shared = len(lines)
    while shared and lines[shared - 1] <= alone:
        shared -= 1
    if shared:
        run = bind(threads, owned)
        for step, length in zip(range(shared), lines):
            run(count * -(-length // owned), step, 1, work=length * line_bytes)
    if steps := len(lines) - shared:
        work = steps * alone * alone * line_bytes // n
        bind(alone_threads, alone)(count, shared, steps, work=work)
