"""Small arrays that reach the device as kernel parameters, such as a filter's weights."""

from __future__ import annotations

import numpy as np

from ..._core.dtypes import UINT32
from ..._core.layout import Shape
from ..._core.tensor import Tensor
from ..launch import Gpu, axes, gpu_of, launch, planned
from ..ordering.pieces import groups_for

# As many as fit the immediates of any adapter that has them.
_WORDS = 24


@planned
def constant(like: Tensor, *, data: bytes) -> Tensor:
    gpu = gpu_of(like)
    made = words(gpu, data) if len(data) <= 4 * _WORDS else gpu.table(words, data).copy()
    return made.reinterpret(like.dtype).reshape(like.shape)


def words(gpu: Gpu, data: bytes) -> Tensor:
    """The bytes as uint32."""
    values = np.frombuffer(data, UINT32).tolist()
    out = gpu.empty((len(values),), UINT32)
    for start in range(0, len(values), _WORDS):
        part = values[start : start + _WORDS]
        launch(
            "image/constant",
            1,
            threads=32,
            writes={"out": out},
            params={
                "start": start,
                "count": len(part),
                "word": (*part, *[0] * (_WORDS - len(part))),
            },
            options={"words": _WORDS},
        )
    return out


def tap_positions(x: Tensor, window: Shape, footprint: bytes) -> Tensor:
    """How far after a window's first element in `x` each element of its footprint lies."""
    gpu = gpu_of(x)
    places = gpu.table(_places, footprint)
    out = gpu.empty(places.shape, UINT32)
    launch(
        "image/taps",
        groups_for(out.size),
        reads={"places": places},
        writes={"out": out},
        params={"size": out.size, "window": axes(window, least_rank=3, x=x.strides)},
    )
    return out


def _places(gpu: Gpu, footprint: bytes) -> Tensor:
    return words(gpu, np.flatnonzero(np.frombuffer(footprint, bool)).astype(UINT32).tobytes())
