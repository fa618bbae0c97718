"""Tables of roots of unity, for `Gpu.table` to keep."""

from __future__ import annotations

from ..._core.dtypes import COMPLEX128, DType, real_of
from ..._core.tensor import Tensor
from ..launch import Gpu, gpu_of, launch
from .schedule import Schedule

LOW_ROOTS = 4096
_THREADS = 64


def roots(gpu: Gpu, dtype: DType, n: int) -> Tensor:
    """The first `LOW_ROOTS` of the n-th roots, and then every `LOW_ROOTS`-th."""
    made = gpu.empty((LOW_ROOTS + -(-n // LOW_ROOTS),), dtype)
    _fill(made[: min(n, LOW_ROOTS)], n)
    _fill(made[LOW_ROOTS:], n, step=LOW_ROOTS)
    return made


def stage_twiddles(gpu: Gpu, dtype: DType, schedule: Schedule) -> Tensor:
    stages = schedule.stages()
    last = stages[-1]
    made = gpu.empty((max(last.table + last.table_rows * last.done, 1),), dtype)
    for stage in stages:
        for row in range(stage.table_rows):
            start = stage.table + row * stage.done
            _fill(made[start : start + stage.done], stage.done * stage.radix, step=1 << row)
    return made


def chirp(gpu: Gpu, dtype: DType, n: int) -> Tensor:
    """exp(-pi i k^2 / n) for k below n."""
    made = gpu.empty((n,), dtype)
    _fill(made, 2 * n, squared=True)
    return made


def _fill(out: Tensor, n: int, *, step: int = 1, squared: bool = False) -> None:
    precise = COMPLEX128 if gpu_of(out).hardware.types[COMPLEX128].native else out.dtype
    launch(
        "fft/roots",
        -(-out.size // _THREADS),
        threads=_THREADS,
        writes={"table": out},
        params={"count": out.size, "n": n, "step": step, "squared": squared},
        options={"T": out.dtype, "C": precise, "R": real_of(precise)},
    )
