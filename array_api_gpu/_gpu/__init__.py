"""The primitives as kernels."""
