"""The size of a kernel once a driver has inlined every call, which sets its time to compile."""

from array_api_gpu._gpu.code_size import inlined_operations

__all__ = ["MAX_OPERATIONS", "inlined_operations"]

MAX_OPERATIONS = 24_000
"""Drivers take 0.13 to 0.2 ms for each, and no kernel may take 5 s."""
