"""The ordering primitives as kernels."""
