"""The fourier primitives in NumPy."""
