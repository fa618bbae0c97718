"""The discrete Fourier transform along one axis."""

from typing import Protocol

from ..tensor import Tensor


class Fourier(Protocol):
    """Inputs are non-empty, of single or double precision, and already padded or truncated.

    Each result is the unnormalised transform times `scale`.
    """

    def transform(self, x: Tensor, axis: int, inverse: bool, scale: float) -> Tensor:
        """The complex transform of a real or complex `x`."""

    def real_to_half(self, x: Tensor, axis: int, scale: float) -> Tensor:
        """The first n // 2 + 1 terms of the forward transform of n real values."""

    def half_to_real(self, x: Tensor, axis: int, n: int, scale: float) -> Tensor:
        """The n real values of a spectrum's inverse transform, from its first n // 2 + 1 terms.

        Imaginary parts that a real signal cannot have are ignored.
        """
