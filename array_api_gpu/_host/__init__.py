"""The primitives in NumPy, for arrays on the host."""
