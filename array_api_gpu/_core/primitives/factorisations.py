"""The primitives that factor matrices in a fixed number of steps."""

from typing import Literal, Protocol, TypeAlias

from ..tensor import Tensor

QRMode: TypeAlias = Literal["reduced", "complete", "r"]


class Factorisations(Protocol):
    """Operands are stacks of matrices of one dtype: float32, float64, complex64 or complex128.

    They may be empty. A second result of the stack's shape flags the matrices that failed.
    """

    def cholesky(self, a: Tensor) -> tuple[Tensor, Tensor]:
        """The lower factor, from the lower triangle; fails unless `a` is positive definite."""

    def solve(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """x with a @ x = b, for stacks of one shape; fails if a pivot is zero."""

    def inv(self, a: Tensor) -> tuple[Tensor, Tensor]:
        """The inverse; fails if a pivot is zero."""

    def det(self, a: Tensor) -> Tensor:
        """The determinant."""

    def slogdet(self, a: Tensor) -> tuple[Tensor, Tensor]:
        """The determinant's sign, and the logarithm of its magnitude."""

    def qr(self, a: Tensor, mode: QRMode) -> tuple[Tensor | None, Tensor]:
        """Q and R. Mode "r" gives the reduced R alone."""
