"""The ordering primitives in NumPy."""
