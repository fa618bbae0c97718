"""Fourier, cosine and sine transforms under SciPy's names, of any length in O(n log n)."""

from ..._api.names import missing_from as _missing_from

__all__: list[str] = []

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
