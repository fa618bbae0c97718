"""The spectra primitives in NumPy."""
