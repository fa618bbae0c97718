"""Running sums and products along any axis."""

from __future__ import annotations

import contextlib
import math
from typing import NamedTuple

from ..._core.dtypes import DType, numpy_promote, real_of
from ..._core.errors import LimitError
from ..._core.layout import cached, inverse, memory_order
from ..._core.primitives import ScanKind
from ..._core.tensor import Tensor
from ..launch import VECTORISE_FROM, axes, gpu_of, is_aligned, launch, planned
from ..paging import MAX_SPAN
from .pieces import THREADS, groups_for, halves, reach, widened

_ITEMS = 4
# The children of a node in the tree over a line's chunks.
_FAN = 8
# With this many workgroups the lines keep a GPU busy, and are not cut into chunks.
_ENOUGH_GROUPS = 512
_CHUNKED_GROUPS = 4096
# Up to this many steps, a workgroup finishes a line before two more launches would.
_FEW_STEPS = 16
_MAX_STEPS = 256


class _ScanParameters(NamedTuple):
    """The parameters that `kernels/scan/scan.wgsl` explains."""

    length: int
    lines: int
    along: int
    apart: int
    line_groups: int
    span: int


@planned
def scan(x: Tensor, kind: ScanKind, axis: int, dtype: DType, initial: bool = False) -> Tensor:
    if numpy_promote(x.dtype, dtype) is not dtype:
        x = x.astype(dtype)
    order = memory_order(x.layout)
    x, axis = x.permute(order), order.index(axis)
    shape = (*x.shape[:axis], x.shape[axis] + initial, *x.shape[axis + 1 :])
    out = x.backend.empty(shape, widened(dtype))
    if initial:
        out.narrow(axis, 0, 1).assign(int(kind == "prod"))
    if x.size:
        _scan_in_pieces(kind, x, out.narrow(axis, int(initial), shape[axis]), axis)
    return out.permute(inverse(order)).astype(dtype)


def _scan_in_pieces(kind: ScanKind, x: Tensor, out: Tensor, axis: int) -> None:
    if x.size <= MAX_SPAN:
        with contextlib.suppress(LimitError):
            _scan(kind, x, out, axis)
            return
    cut = max(range(x.ndim), key=lambda other: max(reach(x, other), reach(out, other)))
    first, second = halves(out, cut)
    for part in zip(halves(x, cut), (first, second)):
        _scan_in_pieces(kind, *part, axis)
    if cut == axis:  # This is one more level of Sklansky's order, so sums stay monotonic.
        carry = first.narrow(axis, first.shape[axis] - 1, first.shape[axis])
        joined = carry + second if kind == "sum" else carry * second
        x.backend.assign(second, joined)


def _scan(kind: ScanKind, x: Tensor, out: Tensor, axis: int) -> None:
    gpu, dtype = gpu_of(x), out.dtype
    items = 1 if gpu.hardware.types[dtype].cost > 4 else _ITEMS
    length, inner = x.shape[axis], math.prod(x.shape[axis + 1 :])
    plan = _plan(length, x.size // length, inner, items)
    chunks = groups_for(length, plan.span)
    leaves = chunks - 1
    scaled = kind == "prod" and dtype.kind in "fc"
    sizes, x_strides, out_strides = (
        (*each[:axis], *each[axis + 1 :]) for each in (x.shape, x.strides, out.strides)
    )
    params = {
        **plan._asdict(),
        "leaves": leaves,
        "x_step": x.strides[axis],
        "out_step": out.strides[axis],
        "line": axes(sizes, x=x_strides, out=out_strides),
    }
    vectors = (
        items > 1
        and x.size >= VECTORISE_FROM
        and is_aligned(x, 4, axis)
        and is_aligned(out, 4, axis)
    )
    totals = {"T": dtype, "R": real_of(dtype), "kind": kind, "scaled": scaled, "fan": _FAN}
    options = {**totals, "S": x.dtype, "items": items, "vectors": vectors}

    def run(stage: str, chunks: int, reads: dict[str, Tensor], **writes: Tensor) -> None:
        launch(
            "scan/scan",
            chunks * plan.line_groups,
            reads=reads,
            writes=writes,
            params=params,
            options={**options, "stage": stage},
            lanes={"x": 4, "out": 4} if vectors else {},
        )

    if chunks == 1:
        run("whole", 1, {"x": x}, out=out)
        return
    tree = gpu.empty((leaves + leaves // (_FAN - 1), plan.lines, 1 + scaled), dtype)
    run("reduce", leaves, {"x": x}, tree=tree)
    team = min(_power_of_two(groups_for(leaves, _FAN)), THREADS)
    launch(
        "scan/tree",
        groups_for(plan.lines * team),
        writes={"tree": tree},
        params={"leaves": leaves, "lines": plan.lines, "team": team},
        options=totals,
    )
    run("continue", chunks, {"x": x, "tree": tree}, out=out)


@cached
def _plan(length: int, lines: int, inner: int, items: int) -> _ScanParameters:
    """How to scan `lines`, of which each `inner` lie side by side in memory."""
    # Enough neighbouring lines to fill whole memory transactions, and no more threads than work.
    least_across = min(_power_of_two(inner), 32 if length * lines > 1 << 20 else 8)
    along = min(_power_of_two(groups_for(length, items)), THREADS // least_across)
    if inner >= 32 and lines >= _ENOUGH_GROUPS * THREADS:
        along = 1
    line_groups = groups_for(lines, THREADS // along)
    steps = groups_for(length, along * items)
    if steps > _FEW_STEPS and line_groups < _ENOUGH_GROUPS:
        steps = min(groups_for(steps * line_groups, _CHUNKED_GROUPS), steps)
    apart = min(_power_of_two(inner), THREADS // along)
    return _ScanParameters(
        length, lines, along, apart, line_groups, min(steps, _MAX_STEPS) * along * items
    )


def _power_of_two(n: int) -> int:
    """The least that is `n` or more."""
    return 1 << (n - 1).bit_length()
