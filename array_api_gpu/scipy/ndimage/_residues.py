"""Differences between an image and its grey erosions and dilations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._api.array_object import Array
from ..._api.composite import composite
from ..._core import ops
from ..._core.dtypes import BOOL
from ..._core.tensor import Tensor, apply
from ._call import ImageCall, Output, cast
from ._morphology import grey_steps
from ._ranks import Sizes


@composite
def white_tophat(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The image less its grey opening, which leaves the narrow peaks."""
    call = ImageCall("white_tophat", input, output, real=True)
    settings = size, footprint, structure, mode, cval, origin, axes
    opened = cast(grey_steps(call, ["min", "max"], *settings), call.dtype)
    return call.result(_difference(call.x, opened))


@composite
def black_tophat(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The grey closing less the image, which leaves the narrow valleys."""
    call = ImageCall("black_tophat", input, output, real=True)
    settings = size, footprint, structure, mode, cval, origin, axes
    closed = cast(grey_steps(call, ["max", "min"], *settings), call.dtype)
    return call.result(_difference(closed, call.x))


@composite
def morphological_gradient(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The grey dilation less the grey erosion, which is large at edges."""
    call = ImageCall("morphological_gradient", input, output, real=True)
    settings = size, footprint, structure, mode, cval, origin, axes
    return call.result(_difference(*_dilated_and_eroded(call, settings)))


@composite
def morphological_laplace(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The grey dilation plus the grey erosion, less twice the image."""
    call = ImageCall("morphological_laplace", input, output, real=True)
    settings = size, footprint, structure, mode, cval, origin, axes
    if call.dtype is BOOL:
        raise TypeError(f"{call.name}: the result has a sign, so output cannot be bool")
    high, low = _dilated_and_eroded(call, settings)
    return call.result(high + low - call.x - call.x)


def _dilated_and_eroded(call: ImageCall, settings: tuple[Any, ...]) -> tuple[Tensor, Tensor]:
    high, low = grey_steps(call, ["max"], *settings), grey_steps(call, ["min"], *settings)
    return cast(high, call.x.dtype), cast(low, call.dtype)


def _difference(a: Tensor, b: Tensor) -> Tensor:
    return apply(ops.NOT_EQUAL, a, b) if a.dtype is b.dtype is BOOL else a - b
