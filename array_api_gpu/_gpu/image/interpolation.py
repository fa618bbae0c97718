"""B-splines at arbitrary coordinates."""

from __future__ import annotations

from typing import get_args

from ..._core import splines
from ..._core.image import Mode
from ..._core.tensor import Tensor
from ..launch import Constant, axes, launch, planned
from ..ordering.pieces import THREADS, groups_for
from .filters import BOUNDARIES, check_reach, cost_of, fill_for, is_native

_MODES = get_args(Mode)
_MAX_UNROLLED_TAPS = 64


def interpolate(x: Tensor, *coordinates: Tensor, order: int, mode: Mode, cval: float) -> Tensor:
    check_reach(x, 2 * (order + 1) ** len(coordinates))
    return _interpolate(x, *coordinates, order=order, mode=mode, cval=fill_for(x, cval))


@planned
def _interpolate(x: Tensor, *coordinates: Tensor, order: int, mode: Mode, cval: Constant) -> Tensor:
    ndim, first = len(coordinates), coordinates[0]
    out = x.backend.empty(first.shape + x.shape[ndim:], x.dtype)
    named = {f"at{axis}": at for axis, at in enumerate(coordinates)}
    strides = {name: at.strides + (0,) * (x.ndim - ndim) for name, at in named.items()}
    taps = (order + 1) ** ndim
    unrolled = taps <= _MAX_UNROLLED_TAPS and is_native(x) and is_native(first)
    # A light kernel needs several loads in flight to fill the memory bus.
    items = 2 if unrolled and taps <= 4 else 1
    launch(
        "image/interpolate",
        groups_for(out.size, items * THREADS),
        reads={"x": x, **named},
        writes={"out": out},
        params={
            "size": out.size,
            "point": axes(
                out.shape, least_rank=1, x=(0,) * first.ndim + x.strides[ndim:], **strides
            ),
            "length": x.shape[:ndim],
            "stride": x.strides[:ndim],
            "mode": _MODES.index(mode),
            "boundary": BOUNDARIES.index(splines.TAP_BOUNDARIES[mode]),
            "cval": cval,
        },
        options={
            "T": x.dtype,
            "S": first.dtype,
            "ndim": ndim,
            "pieces": splines.pieces(order),
            "beyond": splines.BEYOND,
            "unrolled": unrolled,
            "items": items,
        },
        work=out.nbytes * (ndim + taps) * max(cost_of(x), cost_of(first)),
    )
    return out
