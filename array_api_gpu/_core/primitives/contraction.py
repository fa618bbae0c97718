"""The contraction primitive."""

from __future__ import annotations

from typing import Protocol

from ..tensor import Tensor


class Contraction(Protocol):
    """Matrix products."""

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        """(..., m, k) @ (..., k, n), for one dtype, one batch shape and any strides.

        The result is row-major. float16 is summed in float32, and bool with "or".
        """
