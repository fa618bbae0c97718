"""The primitives that find eigenvalues and singular values by iteration."""

from typing import NamedTuple, Protocol

from ..tensor import Tensor


class Spectrum(NamedTuple):
    """A stack's values and vectors, and flags for the matrices that failed or were not finite."""

    failed: Tensor
    values: Tensor
    vectors: tuple[Tensor, ...]
    """Empty if they were not asked for."""


class Spectra(Protocol):
    """Operands are stacks of matrices of float32, float64, complex64 or complex128, not empty."""

    def eigh(self, a: Tensor, *, vectors: bool) -> Spectrum:
        """Ascending eigenvalues and orthonormal eigenvectors, from the lower triangle."""

    def svd(self, a: Tensor, *, vectors: bool, full: bool = False) -> Spectrum:
        """Descending singular values, with U and Vh, which are square if `full`."""

    def eig(self, a: Tensor, *, vectors: bool) -> Spectrum:
        """Complex eigenvalues, and eigenvectors of unit length."""
