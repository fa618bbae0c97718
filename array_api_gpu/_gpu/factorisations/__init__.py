"""Cholesky, LU and QR factorisations."""

from .definite import cholesky
from .elimination import det, inv, slogdet, solve
from .householder import apply_reflectors, qr, tall_qr

__all__ = ["apply_reflectors", "cholesky", "det", "inv", "qr", "slogdet", "solve", "tall_qr"]
