"""Dense linear algebra under SciPy's names, on matrices or on stacks of them.

Integers are computed in float64, and float16 in float32. `check_finite=False` saves a wait. No
input is overwritten, whatever `overwrite_a` and `overwrite_b` allow.
"""

from ..._api.names import missing_from as _missing_from
from ..._core.errors import LinAlgError
from ._banded import solve_banded
from ._exponential import expm
from ._matrices import block_diag, toeplitz
from ._operands import LinAlgWarning
from ._solvers import cho_factor, cho_solve, lu_factor, lu_solve, solve_triangular
from ._spectra import eigh
from ._standard import (
    cholesky,
    det,
    eig,
    eigvals,
    eigvalsh,
    inv,
    lstsq,
    norm,
    pinv,
    qr,
    solve,
    svd,
    svdvals,
)

__all__ = [
    "LinAlgError",
    "LinAlgWarning",
    "block_diag",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "norm",
    "pinv",
    "qr",
    "solve",
    "solve_banded",
    "solve_triangular",
    "svd",
    "svdvals",
    "toeplitz",
]

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
