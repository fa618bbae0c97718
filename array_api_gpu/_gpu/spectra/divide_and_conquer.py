"""Divide and conquer for a tridiagonal or bidiagonal band; `merge.wgsl` has the method."""

from __future__ import annotations

from ..._core.dtypes import UINT32
from ..._core.layout import strided
from ..._core.tensor import Tensor
from ..contraction import matmul_into
from ..launch import gpu_of, prepare
from .stacks import team_size, typed

# One workgroup solves this many slots from start to end.
BLOCK = 64
# That workgroup gives a slot one thread, where a launch for each phase gives it a team. So blocks
# are short unless there are enough slots to fill the card.
_SHORT_BLOCK, _MANY_SLOTS = 16, 1 << 12
_ROWS = 5
_THREADS = 256
_PHASES = ("arrange", "solve", "reweigh", "combine", "commit")


def divide_and_conquer(band: Tensor, failed: Tensor, *, singular: bool) -> tuple[Tensor, Tensor]:
    """Sorted values, and vectors of shape (count, sides, n, n). Sets `failed` where need be.

    A bidiagonal matrix has two sides: the right vectors, then the left.
    """
    gpu, dtype = gpu_of(band), band.dtype
    count, n = band.shape[0], band.shape[1] // 2
    q, spare, mix = (gpu.empty((count, 1 + singular, n, n), dtype) for _ in range(3))
    work, index = gpu.empty((count, _ROWS, n), dtype), gpu.empty((count, _ROWS, n), UINT32)
    real = gpu.hardware.types[dtype]
    team = team_size(band)

    def run(phase: str, size: int, groups: int, team: int, **written: Tensor) -> None:
        prepare(
            "linalg/spectra/merge",
            threads=BLOCK if gpu.hardware.software else _THREADS,
            reads={"band": band},
            writes={"work": work, "index": index, "failed": failed, "q": q, **written},
            params={"count": count, "n": n, "size": size},
            options={**typed(dtype), "singular": singular, "phase": phase, "team": team},
        )(groups, work=64 * count * n * size * real.cost)

    block = _SHORT_BLOCK if team > 1 and count * n < _MANY_SLOTS else BLOCK
    # With an emulated type, a kernel of all the phases would take too long to compile.
    size = block if real.native else 1
    run("blocks", size, count * -(-n // size), 1, mix=mix, spare=spare)
    groups = -(-count * n * team // (BLOCK if gpu.hardware.software else _THREADS))
    while size < n:
        size *= 2
        for phase in _PHASES:
            run(phase, size, groups, team, mix=mix)
        whole = n // size
        for start, blocks, width in ((0, whole, size), (whole * size, 1, n % size)):
            if blocks and width:
                out, a, b = (_diagonal_blocks(x, start, blocks, width) for x in (spare, q, mix))
                matmul_into(out, a, b.mT)
        q, spare = spare, q
    return work[:, 0], q


def _diagonal_blocks(x: Tensor, start: int, blocks: int, width: int) -> Tensor:
    count, sides, n, _ = x.shape
    layout = strided((count * sides, blocks, width, width), (n * n, width * (n + 1), n, 1))
    return x.view(layout, start * (n + 1))
