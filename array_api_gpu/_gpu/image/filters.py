"""Filters along one axis, which handle the boundary themselves, and over a padded image."""

from __future__ import annotations

import math
from typing import Any, get_args

from ..._core.errors import LimitError
from ..._core.image import Boundary, LineKind, WindowKind
from ..._core.layout import Shape, ceil_div
from ..._core.tensor import Tensor
from ..launch import Constant, axes, gpu_of, launch, planned
from ..ordering.pieces import THREADS, bits_of, groups_for
from .constants import tap_positions

BOUNDARIES = get_args(Boundary)
_ITEMS = 4
# The sizes of the sorting networks. A window takes the least that holds it.
_NETWORKS = (9, 27, 49)
_MAX_LENGTH = 1 << 29
_SOFTWARE_STEPS = 65_000


def check_reach(x: Tensor, steps: int = 0) -> None:
    """Raise if an axis would overflow an i32, or a thread's `steps` would be cut short."""
    if max(x.shape) > _MAX_LENGTH:
        raise LimitError(f"ndimage: an axis of shape {x.shape} is longer than the limit of 2^29")
    if steps > _SOFTWARE_STEPS and gpu_of(x).hardware.software:
        raise LimitError(
            f"ndimage: the window takes up to {steps:,} steps for each element, and a software "
            f"adapter allows {_SOFTWARE_STEPS:,}; use a smaller window, or the 'cpu' device"
        )


def cost_of(x: Tensor) -> int:
    """How many native operations one on an element takes."""
    return gpu_of(x).hardware.types[x.dtype].cost


def is_native(x: Tensor) -> bool:
    return gpu_of(x).hardware.types[x.dtype].native


def fill_for(x: Tensor, cval: float) -> Constant:
    """`cval` as an element's bits, so that a plan for 0.0 is not taken for one for -0.0."""
    return Constant(x.dtype, x.dtype.type(cval).tobytes())


def pad(x: Tensor, *, cval: float, **rest: Any) -> Tensor:
    check_reach(x)
    return _pad(x, cval=fill_for(x, cval), **rest)


@planned
def _pad(x: Tensor, *, before: Shape, after: Shape, boundary: Boundary, cval: Constant) -> Tensor:
    out = x.backend.empty(tuple(map(sum, zip(before, x.shape, after))), x.dtype)
    launch(
        "image/pad",
        groups_for(out.size, _ITEMS * THREADS),
        reads={"x": x},
        writes={"out": out},
        params={
            "size": out.size,
            "padded": out.shape,
            "length": x.shape,
            "stride": x.strides,
            "before": before,
            "boundary": BOUNDARIES.index(boundary),
            "cval": cval,
        },
        options={"T": x.dtype, "ndim": x.ndim, "items": _ITEMS},
    )
    return out


def filter_line(
    x: Tensor, *weights: Tensor, kind: LineKind, size: int, cval: float, **rest: Any
) -> Tensor:
    check_reach(x, 2 * size if kind == "paired" else size // (_ITEMS if is_native(x) else 1))
    return _filter_line(x, *weights, kind=kind, size=size, cval=fill_for(x, cval), **rest)


@planned
def _filter_line(
    x: Tensor,
    *weights: Tensor,
    kind: LineKind,
    axis: int,
    size: int,
    before: int,
    boundary: Boundary,
    cval: Constant,
) -> Tensor:
    out = x.backend.empty(x.shape, x.dtype)
    length, inner = x.shape[axis], math.prod(x.shape[axis + 1 :])
    # Along the last axis, more results for each thread would spread a warp's loads too far.
    items = _ITEMS if axis == x.ndim - 1 else 2 * _ITEMS
    items = items if is_native(x) and kind != "paired" else 1
    blocks = ceil_div(length, items)
    count = math.prod(x.shape[:axis]) * blocks * inner
    launch(
        "image/line",
        groups_for(count),
        reads={"x": x.contiguous(), **dict(zip(["weights"], weights))},
        writes={"out": out},
        params={
            "count": count,
            "length": length,
            "inner": inner,
            "blocks": blocks,
            "taps": size,
            "before": before,
            "step": weights[0].strides[0] if weights else 0,
            "boundary": BOUNDARIES.index(boundary),
            "cval": cval,
        },
        options={"T": x.dtype, "kind": kind, "items": items},
        work=x.nbytes * (2 + size * cost_of(x) // 8),
    )
    return out


def filter_window(
    x: Tensor,
    *weights: Tensor,
    kind: WindowKind,
    window: Shape,
    footprint: bytes,
    rank: int,
    skips_zeros: bool,
) -> Tensor:
    taps = footprint.count(1)
    check_reach(x, (taps + 2) * (8 * x.dtype.itemsize + 1 if kind == "rank" else 1))
    if kind == "rank":
        return _rank(x, window, footprint, rank)
    return _reduce(x, *weights, kind=kind, window=window, footprint=footprint, skips=skips_zeros)


def _windows(x: Tensor, window: Shape, footprint: bytes) -> tuple[Tensor, Tensor, dict[str, Any]]:
    """The result, the positions of the taps, and the parameters that both kernels take."""
    out = x.backend.empty(tuple([n - size + 1 for n, size in zip(x.shape, window)]), x.dtype)
    taps = tap_positions(x, window, footprint)
    corner = axes(out.shape, least_rank=2, x=x.strides)
    return out, taps, {"size": out.size, "taps": taps.size, "corner": corner}


@planned
def _reduce(
    x: Tensor, *weights: Tensor, kind: WindowKind, window: Shape, footprint: bytes, skips: bool
) -> Tensor:
    out, taps, params = _windows(x, window, footprint)
    launch(
        "image/window",
        groups_for(out.size, _ITEMS * THREADS),
        reads={"x": x, "taps": taps, **dict(zip(["weights"], weights))},
        writes={"out": out},
        params={**params, "step": weights[0].strides[0] if weights else 0},
        options={
            "T": x.dtype,
            "kind": kind,
            "weighted": bool(weights),
            "skips": skips,
            "items": _ITEMS,
        },
        work=out.nbytes * (2 + taps.size * cost_of(x) // 4),
    )
    return out


@planned
def _rank(x: Tensor, window: Shape, footprint: bytes, rank: int) -> Tensor:
    out, taps, params = _windows(x, window, footprint)
    bits = x.reinterpret(bits_of(x.dtype))
    networks = _NETWORKS if is_native(bits) else _NETWORKS[:1]
    slots = next((size for size in networks if taps.size <= size), 0)
    launch(
        "image/rank",
        groups_for(out.size),
        reads={"x": bits, "taps": taps},
        writes={"out": out.reinterpret(bits.dtype)},
        params={**params, "rank": rank},
        options={"U": bits.dtype, "kind": x.dtype.kind, "slots": slots, "network": _network(slots)},
        work=out.nbytes * taps.size * (1 if slots else 8),
    )
    return out


def _network(size: int) -> tuple[tuple[int, int], ...]:
    """The comparisons of Batcher's odd-even merge sort."""
    pairs = []
    for level in range(size.bit_length()):
        run = 1 << level
        for gap in (run >> n for n in range(level + 1)):
            for start in range(gap % run, size - gap, 2 * gap):
                for low in range(start, min(start + gap, size - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        pairs.append((low, low + gap))
    return tuple(pairs)
