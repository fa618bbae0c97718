"""Iterative solvers under SciPy's names. They need only products with the matrix."""

from ...._api.names import missing_from as _missing_from
from ._eigen import ArpackError, ArpackNoConvergence, eigsh, svds
from ._gmres import gmres
from ._krylov import bicgstab, cg, minres
from ._lobpcg import lobpcg
from ._lsqr import lsqr
from ._operator import LinearOperator, aslinearoperator

__all__ = [
    "ArpackError",
    "ArpackNoConvergence",
    "LinearOperator",
    "aslinearoperator",
    "bicgstab",
    "cg",
    "eigsh",
    "gmres",
    "lobpcg",
    "lsqr",
    "minres",
    "svds",
]

globals()["__getattr__"] = _missing_from(__name__, "SciPy")
