"""Dtypes, layouts, tensors and the expression graph. Pure Python: no device is needed."""
