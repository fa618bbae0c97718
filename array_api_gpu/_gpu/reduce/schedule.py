"""The passes of a reduction: one over its terms, then any that merge the chunks' states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..._core.backend import Reduction
from ..._core.dtypes import INT64
from ..._core.layout import Layout, Shape, contiguous, inverse, permuted
from ..._core.tensor import Tensor
from ..._core.trace import LOAD, Program
from ..map import Plan
from .order import order_of
from .plan import Pass, make_plan

if TYPE_CHECKING:
    from ..backend import GpuBackend

FIELDS = {
    **dict.fromkeys(("sum", "prod", "min", "max"), ("value",)),
    "argmin": ("index", "value"),
    "argmax": ("index", "value"),
    "spread": ("value", "mean", "count"),
}
"""The fields of each kind's state, the result first."""

_STATE_BYTES_PER_THREAD = 64


class Schedule(NamedTuple):
    passes: list[tuple[Plan, list[int], list[int]]]
    """Each plan, with the bytes and the number of pages of each array that it writes."""
    storage: Layout
    result: Layout


def make_schedule(
    gpu: GpuBackend, kind: Reduction, program: Program, x: Tensor, axes: Shape, pages: Sequence[int]
) -> Schedule:
    """`program` computes `x`, from leaves that have so many `pages` each."""
    fields = [(field, INT64 if field == "index" else x.dtype) for field in FIELDS[kind]]
    lanes = min(_STATE_BYTES_PER_THREAD // (len(fields) * max(x.dtype.itemsize, 4)), 4)
    if not gpu.hardware.types[x.dtype].native:
        lanes = 1
    layout, inputs, positional = x.layout, [x.dtype], kind[0] == "a"
    order = order_of(layout, axes, positional=positional, max_lanes=lanes)
    storage = contiguous(tuple(x.shape[axis] for axis in order.kept))
    schedule = Schedule([], storage, permuted(storage, inverse(order.kept)))
    while True:
        outputs = tuple(fields[:1] if order.chunks == 1 else fields)
        sizes = [storage.size * order.chunks * dtype.itemsize for _, dtype in outputs]
        counts = [gpu.runtime.pool.pages_for(nbytes) for nbytes in sizes]
        job = Pass(kind, layout.shape, order, tuple(inputs), outputs, bool(schedule.passes), lanes)
        plan = make_plan(gpu, program, job, (*pages, *counts))
        schedule.passes.append((plan, sizes, counts))
        if order.chunks == 1:
            return schedule
        layout, pages, lanes = contiguous((*storage.shape, order.chunks)), counts, 4
        inputs = [dtype for _, dtype in fields]
        program = tuple((LOAD, dtype, layout, 0) for dtype in inputs)
        order = order_of(layout, (len(storage.shape),), positional=positional, max_lanes=1)
