"""Cholesky, LU and QR factorisations."""

from .cholesky import cholesky
from .elimination import det, slogdet, solve
from .householder import apply_reflectors, qr, tall_qr

__all__ = ["apply_reflectors", "cholesky", "det", "qr", "slogdet", "solve", "tall_qr"]
