"""The kernels of image processing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._core import image
from .constants import constant
from .distances import nearest_zero
from .filters import filter_line, filter_window, pad
from .interpolation import interpolate
from .labels import label

ALGORITHMS: dict[type, Callable[..., Any]] = {
    image.Constant: constant,
    image.FilterLine: filter_line,
    image.FilterWindow: filter_window,
    image.Interpolate: interpolate,
    image.Label: label,
    image.NearestZero: nearest_zero,
    image.Pad: pad,
}
