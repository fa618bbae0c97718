"""The fourier primitives as kernels."""
