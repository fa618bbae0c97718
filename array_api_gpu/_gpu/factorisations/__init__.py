"""The factorisations primitives as kernels."""
