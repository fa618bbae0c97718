"""The contraction primitive."""

from __future__ import annotations

from typing import Protocol

from ..tensor import Tensor


class Contraction(Protocol):
    """Matrix products."""

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        """(..., m, k) @ (..., k, n), for one batch shape, any dtypes and any strides.

        The result is row-major, in the promoted dtype. float16 is summed in float32, and bool
        with "or".
        """
