"""Matrix products."""

from __future__ import annotations

from ..._core.tensor import Tensor
from ..launch import Axes, launch

_MAX_DEPTH = 1 << 14


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """(..., m, k) @ (..., k, n), for one dtype, one batch shape and any strides."""
    out = a.backend.empty((*a.shape[:-1], b.shape[-1]), a.dtype)
    matmul_into(out, a, b)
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
    a, b = a.conj() if conj_a else a, b.conj() if conj_b else b
    at = Axes(
        out.shape,
        a=(*a.strides[:-1], 0),
        b=(*b.strides[:-2], 0, b.strides[-1]),
        out=out.strides,
    )
    depth = a.shape[-1]
    for start in range(0, max(depth, 1), _MAX_DEPTH):
        stop = min(start + _MAX_DEPTH, depth)
        launch(
            "matmul/direct",
            -(-out.size // 256),
            reads={"a": a[..., start:stop], "b": b[..., start:stop, :]}
            if depth
            else {"a": out, "b": out},
            writes={"out": out},
            params={
                "size": out.size,
                "depth": stop - start,
                "step": (a.strides[-1], b.strides[-2]),
                "at": at,
                "alpha": out.dtype.type(alpha),
                "beta": out.dtype.type(1 if start else beta),
            },
            options={"T": out.dtype, "accumulate": bool(beta or start)},
        )
