"""Polyphase filtering in one launch."""

from __future__ import annotations

from .._core.errors import LimitError
from .._core.layout import ceil_div
from .._core.tensor import Tensor
from .launch import gpu_of, launch, planned
from .ordering.pieces import groups_for

_SOFTWARE_STEPS = 65_000


def polyphase(x: Tensor, h: Tensor, *, up: int, down: int, start: int, count: int) -> Tensor:
    steps = min(ceil_div(h.size, up), x.shape[-1])
    if steps > _SOFTWARE_STEPS and gpu_of(x).hardware.software:
        raise LimitError(
            f"signal: the filter takes {steps:,} steps for each result, and a software adapter "
            f"allows {_SOFTWARE_STEPS:,}; use fftconvolve, or the 'cpu' device"
        )
    return _polyphase(x, h, up=up, down=down, start=start, count=count)


@planned
def _polyphase(x: Tensor, h: Tensor, *, up: int, down: int, start: int, count: int) -> Tensor:
    out = x.backend.empty((*x.shape[:-1], count), x.dtype)
    cost = gpu_of(x).hardware.types[x.dtype].cost
    launch(
        "signal/polyphase",
        groups_for(out.size),
        reads={"x": x.contiguous(), "h": h},
        writes={"out": out},
        params={
            "size": out.size,
            "count": count,
            "length": x.shape[-1],
            "taps": h.size,
            "step": h.strides[0],
            "up": up,
            "down": down,
            "newest": start // up,
            "phase": start % up,
        },
        options={"T": x.dtype},
        work=x.nbytes + out.nbytes * (1 + ceil_div(h.size, up) * cost // 4),
    )
    return out
