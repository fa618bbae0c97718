"""`cupyx.jit`, whose kernels can be defined and never run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..cupy._kernels import CudaKernel


class JitRawKernel(CudaKernel):
    """A Python function that CuPy would turn into CUDA C. Launching it raises."""

    def __getitem__(self, grid_and_block: Any) -> JitRawKernel:
        return self


def rawkernel(
    *, mode: str = "cuda", device: bool = False
) -> Callable[[Callable[..., Any]], JitRawKernel]:
    """A decorator for a kernel that raises when it is launched; use `elementwise_kernel`."""
    return lambda function: JitRawKernel(function.__name__)
