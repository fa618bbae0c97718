"""The spectra primitives as kernels."""
