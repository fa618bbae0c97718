"""Reductions."""

from __future__ import annotations

from .._core.backend import Reduction
from .._core.layout import Shape
from .._core.tensor import Tensor


def reduce(kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
    raise NotImplementedError
