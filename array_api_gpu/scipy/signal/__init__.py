"""Signal processing under SciPy's names: convolution, filtering, resampling and spectra.

Single precision stays single. Coefficients and windows may be host data, which is uploaded.
"""

from ..._api.names import missing_from as _missing_from

__all__: list[str] = []

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
