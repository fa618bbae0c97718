"""The contraction primitives in NumPy."""
