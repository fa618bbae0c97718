"""The factorisations primitives in NumPy."""
