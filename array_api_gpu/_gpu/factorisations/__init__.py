"""Cholesky, LU and QR factorisations."""

from .householder import apply_reflectors, qr, tall_qr

__all__ = ["apply_reflectors", "qr", "tall_qr"]
