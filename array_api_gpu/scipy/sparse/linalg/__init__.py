"""Iterative solvers under SciPy's names. They need only products with the matrix."""

from ._eigen import ArpackError, ArpackNoConvergence, eigsh, svds
from ._gmres import gmres
from ._krylov import bicgstab, cg, minres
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
    "lsqr",
    "minres",
    "svds",
]
