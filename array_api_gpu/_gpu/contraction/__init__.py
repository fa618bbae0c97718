"""The contraction primitives as kernels."""
