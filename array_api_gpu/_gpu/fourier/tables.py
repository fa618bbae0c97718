"""Tables of roots of unity, made on the device and kept for a while."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from ..._core.cell import Cell
from ..._core.dtypes import COMPLEX128, DType, real_of
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch
from ..replay import note_constant
from .schedule import Schedule

if TYPE_CHECKING:
    from ..backend import GpuBackend

LOW_ROOTS = 4096
_MAX_TABLES = 128
_MAX_BYTES = 256 << 20
_THREADS = 64

# Cells, since a tensor would keep its back end alive. The least recently used comes first.
_kept: weakref.WeakKeyDictionary[GpuBackend, OrderedDict[Hashable, Cell]]
_kept = weakref.WeakKeyDictionary()


def table(make: Callable[..., Tensor], gpu: GpuBackend, *args: Any) -> Tensor:
    """The stored vector `make(gpu, *args)`, from the cache if it is there. Needs the lock."""
    cells = _kept.get(gpu)
    if cells is None:
        cells = _kept[gpu] = OrderedDict()
    key = (make, *args)
    if cell := cells.get(key):
        cells.move_to_end(key)
        note_constant(gpu, cell)
        return Tensor(gpu, cell, cell.dtype, cell.layout)
    made = make(gpu, *args)
    limit = gpu.runtime.memory_limit
    budget = _MAX_BYTES if limit is None else min(_MAX_BYTES, limit // 8)
    if made.nbytes <= budget:
        cells[key] = made.cell
        while len(cells) > _MAX_TABLES or sum(cell.nbytes for cell in cells.values()) > budget:
            cells.popitem(last=False)
    return made


def forget_tables(gpu: GpuBackend) -> None:
    _kept.pop(gpu, None)


def roots(gpu: GpuBackend, dtype: DType, n: int) -> Tensor:
    """The first `LOW_ROOTS` of the n-th roots, and then every `LOW_ROOTS`-th."""
    made = gpu.empty((LOW_ROOTS + -(-n // LOW_ROOTS),), dtype)
    _fill(made[: min(n, LOW_ROOTS)], n)
    _fill(made[LOW_ROOTS:], n, step=LOW_ROOTS)
    return made


def stage_twiddles(gpu: GpuBackend, dtype: DType, schedule: Schedule) -> Tensor:
    stages = schedule.stages()
    last = stages[-1]
    made = gpu.empty((max(last.table + last.table_rows * last.done, 1),), dtype)
    for stage in stages:
        for row in range(stage.table_rows):
            start = stage.table + row * stage.done
            _fill(made[start : start + stage.done], stage.done * stage.radix, step=1 << row)
    return made


def chirp(gpu: GpuBackend, dtype: DType, n: int) -> Tensor:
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
