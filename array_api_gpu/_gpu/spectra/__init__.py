"""Eigenvalues and singular values."""

from .hermitian import eigh
from .singular import svd

__all__ = ["eigh", "svd"]
