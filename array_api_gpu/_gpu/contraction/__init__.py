"""Matrix products."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._core.backend import Backend
from ..._core.dtypes import accumulator_of, promote, real_of
from ..._core.errors import LimitError
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch
from .plan import Plan, View, plan_product
from .product import Pass

if TYPE_CHECKING:
    from ..compiler import Hardware


class _Update(NamedTuple):
    """The keywords of `matmul_into`."""

    alpha: float = 1
    beta: float = 0
    conj_a: bool = False
    conj_b: bool = False
    lower: bool = False


_OVERWRITE = _Update()
_planners: weakref.WeakKeyDictionary[Backend, Callable[..., Plan]] = weakref.WeakKeyDictionary()


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """(..., m, k) @ (..., k, n), for one batch shape, any dtypes and any strides."""
    dtype = a.dtype if a.dtype is b.dtype else promote(a.dtype, b.dtype)
    shape = a.layout.shape[:-1] + b.layout.shape[-1:]
    if not a.layout.size or not b.layout.size:
        return a.backend.full(shape, 0, dtype)
    out = a.backend.empty(shape, dtype)
    _multiply(out, a, b, _OVERWRITE)
    return out


def matmul_into(
    out: Tensor,
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1,
    beta: float = 0,
    conj_a: bool = False,
    conj_b: bool = False,
    lower: bool = False,
) -> None:
    """`out = alpha * a @ b + beta * out`, in place on any view.

    `out` may share a cell, but no element, with `a` and `b`. If `beta` is zero, its contents are
    ignored. With `lower`, the elements above the diagonal may or may not be updated.
    """
    if a.layout.size and b.layout.size:
        conj_a, conj_b = conj_a and a.dtype.kind == "c", conj_b and b.dtype.kind == "c"
        _multiply(out, a, b, _Update(alpha, beta, conj_a, conj_b, lower))
    elif beta != 1:
        out.assign(out * beta if beta else 0)


def _multiply(out: Tensor, a: Tensor, b: Tensor, update: _Update) -> None:
    try:
        _launch_product(out, a, b, update)
    except LimitError:
        if a.size == b.size == 1:
            raise
        _multiply_halves(out, a, b, update._replace(lower=False))


def _multiply_halves(out: Tensor, a: Tensor, b: Tensor, update: _Update) -> None:
    """Halve the axis that reaches furthest through memory, for arrays of too many pages."""
    rows, columns, inner = out.ndim - 2, out.ndim - 1, out.ndim
    batch = range(rows)
    names = [(*batch, rows, columns), (*batch, rows, inner), (*batch, inner, columns)]
    _, axis, size = max(
        ((n - 1) * max(abs(stride), 1) * x.dtype.itemsize, axis, n)
        for x, axes in zip((out, a, b), names)
        for axis, n, stride in zip(axes, x.shape, x.strides)
    )
    if axis == inner and out.dtype is not accumulator_of(out.dtype):
        wide = out.copy(accumulator_of(out.dtype))
        _multiply_halves(wide, a, b, update)
        out.assign(wide)
        return
    for start, stop in (0, size // 2), (size // 2, size):
        part, left, right = (
            x.narrow(axes.index(axis), start, stop) if axis in axes else x
            for x, axes in zip((out, a, b), names)
        )
        _multiply(part, left, right, update._replace(beta=1) if axis == inner and start else update)


def _launch_product(out: Tensor, a: Tensor, b: Tensor, update: _Update) -> None:
    gpu = gpu_of(out)
    planner = _planners.get(gpu)
    if planner is None:
        planner = _planners[gpu] = functools.lru_cache(4096)(functools.partial(_plan, gpu.hardware))
    plan = planner(
        (out.dtype, out.layout, out.offset & 3),
        (a.dtype, a.layout, a.offset & 3),
        (b.dtype, b.layout, b.offset & 3),
        a.cell is b.cell and a.offset == b.offset,
        update,
    )
    reads = {"a": b, "b": a} if plan.swapped else {"a": a, "b": b}
    if plan.second is None:
        _run(plan.first, reads, out)
    else:
        partial = gpu.empty((plan.partial_size,), plan.dtype)
        _run(plan.first, reads, partial)
        _run(plan.second, {"a": partial}, out)


def _run(step: Pass, reads: dict[str, Tensor], out: Tensor) -> None:
    launch(
        step.template,
        step.groups,
        threads=step.threads,
        reads=reads,
        writes={"out": out},
        params=step.params,
        options=step.options,
        lanes=step.lanes,
        work=step.work,
    )


def _plan(hardware: Hardware, out: Any, a: Any, b: Any, same_start: bool, update: _Update) -> Plan:
    out, a, b = View(*out), View(*a), View(*b)
    *batch, down, across = b.layout.strides
    symmetric = (
        same_start
        and a.dtype is b.dtype
        and a.layout.strides == (*batch, across, down)
        and a.layout.shape[-2] == b.layout.shape[-1]
        and update.conj_a == update.conj_b
        and not update.beta
    )
    plan = plan_product(hardware, out, a, b, lower=update.lower, symmetric=symmetric)
    conj_a, conj_b = update.conj_a, update.conj_b
    if plan.swapped:
        conj_a, conj_b = conj_b, conj_a
    for step in filter(None, (plan.first, plan.second)):
        step.options.update(conj_a=False, conj_b=False, scale=False, accumulate=False)
    plan.first.options.update(conj_a=conj_a, conj_b=conj_b)
    if update.alpha != 1 or update.beta:
        last, real = plan.second or plan.first, real_of(plan.dtype).type
        last.options.update(scale=True, accumulate=bool(update.beta))
        last.params.update(alpha=real(update.alpha), beta=real(update.beta))
    return plan
