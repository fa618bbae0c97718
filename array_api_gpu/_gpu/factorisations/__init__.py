"""Cholesky, LU and QR factorisations."""

from .cholesky import cholesky
from .elimination import det, slogdet, solve
from .householder import apply_reflectors, qr, tall_qr
from .triangular import solve_upper

__all__ = [
    "apply_reflectors",
    "cholesky",
    "det",
    "qr",
    "slogdet",
    "solve",
    "solve_upper",
    "tall_qr",
]
