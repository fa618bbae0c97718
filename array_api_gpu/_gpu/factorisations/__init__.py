"""Cholesky, LU and QR factorisations."""

from .cholesky import cholesky
from .elimination import det, slogdet, solve
from .factors import lu, row_order
from .householder import apply_reflectors, qr, tall_qr
from .triangular import solve_upper

__all__ = [
    "apply_reflectors",
    "cholesky",
    "det",
    "lu",
    "qr",
    "row_order",
    "slogdet",
    "solve",
    "solve_upper",
    "tall_qr",
]
