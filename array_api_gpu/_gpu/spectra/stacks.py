"""What the solvers share: flat stacks that fit a page, and exact scaling into a safe range."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import NamedTuple

from ..._core.dtypes import UINT32, DType, real_of
from ..._core.primitives import Spectrum
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch

_THREADS = 256
_ELEMENTS_PER_THREAD = 16
_MAX_PIECE_BYTES = 1 << 29


def typed(dtype: DType) -> dict[str, Hashable]:
    """The type variables of every kernel here."""
    return {"T": dtype, "R": real_of(dtype)}


def team_size(x: Tensor) -> int:
    """How many threads can sum values of this type without a barrier."""
    hardware = gpu_of(x).hardware
    return (
        hardware.subgroup_size if hardware.subgroup_size and hardware.types[x.dtype].native else 1
    )


def until_converged(
    take_round: Callable[[int], None], progress: Tensor, batch: int
) -> tuple[int, list[int]]:
    """Take rounds until one leaves no more to do. One that does sets `progress[0]` to the number of
    the next. Gives the number of rounds taken, and the words of `progress`."""
    rounds = 0
    while True:
        for round in range(rounds, rounds + batch):
            take_round(round)
        rounds += batch
        words = progress.backend.peek(progress).tolist()
        if words[0] < rounds:
            return rounds, words
        batch = max(batch, rounds // 8)


def in_pieces(a: Tensor, elements: int, solve: Callable[[Tensor], Spectrum]) -> Spectrum:
    """Solve a stack of any rank as flat ones. `elements` is a matrix's share of the largest array
    that `solve` makes, which should fit a page."""
    gpu, stack = gpu_of(a), a.shape[:-2]
    page_bytes, count = gpu.hardware.page_bytes, math.prod(stack)
    if (a.layout.high - a.layout.low) * a.dtype.itemsize >= page_bytes:
        a = a.contiguous()
    a = a.reshape((count, *a.shape[-2:]))
    step = max(min(page_bytes, _MAX_PIECE_BYTES) // (elements * a.dtype.itemsize), 1)
    wholes: list[Tensor] = []
    for start in range(0, count, step):
        failed, values, vectors = solve(a[start : start + step] if step < count else a)
        parts = [failed, values, *vectors]
        if step >= count:
            wholes = parts
            break
        wholes = wholes or [gpu.empty((count, *x.shape[1:]), x.dtype) for x in parts]
        for whole, part in zip(wholes, parts):
            whole[start : start + step] = part
    failed, values, *rest = (x.reshape((*stack, *x.shape[1:])) for x in wholes)
    return Spectrum(failed, values, tuple(rest))


class Scaled(NamedTuple):
    """A row-major copy of a stack, with each matrix's largest entry near 1."""

    matrices: Tensor
    magnitudes: Tensor
    failed: Tensor
    """Flags the matrices that were not finite, and are now zero."""

    def restore(self, values: Tensor) -> Tensor:
        """The original matrices' eigenvalues or singular values, from those of the copies."""
        out = values.backend.empty(values.shape, values.dtype)
        _rescale(values[:, None, :], self.magnitudes, {"out": out}, hermitian=False)
        return out

    def shrink(self, values: Tensor) -> Tensor:
        """The inverse of `restore`."""
        out = values.backend.empty(values.shape, values.dtype)
        writes = {"out": out, "failed": self.failed}
        _rescale(values[:, None, :], self.magnitudes, writes, hermitian=False)
        return out


def normalise(a: Tensor, *, hermitian: bool = False) -> Scaled:
    """Scale by powers of two. With `hermitian`, also mirror the lower triangle."""
    gpu = gpu_of(a)
    count, rows, columns = a.shape
    out, failed = gpu.empty(a.shape, a.dtype), gpu.empty((count,), UINT32)
    magnitudes = gpu.full((count,), 0, UINT32)
    # A tall matrix may have more pages than one kernel can bind.
    step = max(gpu.hardware.page_bytes // (columns * a.dtype.itemsize), columns)
    slabs = [(a, out)]
    if step < rows:
        slabs = [(a[:, i : i + step], out[:, i : i + step]) for i in range(0, rows, step)]
    for slab, _ in slabs:
        size = slab.size // count
        parts = -(-size // (_THREADS * _ELEMENTS_PER_THREAD))
        launch(
            "linalg/spectra/magnitude",
            count * parts,
            threads=_THREADS if size > _THREADS else 32,
            reads={"a": slab},
            atomics={"magnitudes": magnitudes},
            params={"size": size, "parts": parts, "columns": columns, "strides": slab.strides},
            options={**typed(a.dtype), "hermitian": hermitian},
        )
    for slab, target in slabs:
        _rescale(slab, magnitudes, {"out": target, "failed": failed}, hermitian=hermitian)
    return Scaled(out, magnitudes, failed)


def _rescale(a: Tensor, magnitudes: Tensor, writes: dict[str, Tensor], *, hermitian: bool) -> None:
    _, rows, columns = a.shape
    launch(
        "linalg/spectra/rescale",
        -(-a.size // _THREADS),
        reads={"a": a, "magnitudes": magnitudes},
        writes=writes,
        params={"total": a.size, "size": rows * columns, "columns": columns, "strides": a.strides},
        options={**typed(a.dtype), "hermitian": hermitian, "restore": "failed" not in writes},
    )
