"""Matrix products."""

from __future__ import annotations

from ..._core.dtypes import accumulator_of, numpy_promote
from ..._core.errors import LimitError
from ..._core.tensor import Tensor
from .launches import run_product
from .product import Update

_OVERWRITE = Update()


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """(..., m, k) @ (..., k, n), for one batch shape, any dtypes and any strides."""
    dtype = a.dtype if a.dtype is b.dtype else numpy_promote(a.dtype, b.dtype)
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

    `out` may share a storage, but no element, with `a` and `b`. If `beta` is zero, its contents are
    ignored. With `lower`, the elements above the diagonal may or may not be updated.
    """
    if a.layout.size and b.layout.size:
        conj_a, conj_b = conj_a and a.dtype.kind == "c", conj_b and b.dtype.kind == "c"
        _multiply(out, a, b, Update(alpha, beta, conj_a, conj_b, lower))
    elif beta != 1:
        out.assign(out * beta if beta else 0)


def _multiply(out: Tensor, a: Tensor, b: Tensor, update: Update) -> None:
    try:
        run_product(out, a, b, update)
    except LimitError:
        if a.size == b.size == 1:
            raise
        _multiply_halves(out, a, b, update._replace(lower=False))


def _multiply_halves(out: Tensor, a: Tensor, b: Tensor, update: Update) -> None:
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
