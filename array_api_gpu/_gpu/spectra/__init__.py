"""Eigenvalues and singular values."""

from .general import eig
from .hermitian import eigh
from .singular import svd

__all__ = ["eig", "eigh", "svd"]
