"""The back-end protocol: the primitives that carry the whole namespace."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .dtypes import DType, Scalar, convert_scalar
from .layout import Layout, Shape, contiguous
from .operation import COPIES, Signature
from .primitives.contraction import Contraction
from .primitives.factorisations import Factorisations
from .primitives.fourier import Fourier
from .primitives.ordering import Ordering
from .primitives.spectra import Spectra
from .tensor import Tensor

Reduction: TypeAlias = Literal["sum", "prod", "min", "max", "argmin", "argmax", "spread"]


class Backend(abc.ABC):
    """Computes on the tensors of one device. Arguments are already checked and promoted."""

    device: Any
    """The public `Device` that this back end serves."""

    # The larger families are modules of functions, which find the back end through their tensors.
    contraction: Contraction
    ordering: Ordering
    fourier: Fourier
    factorisations: Factorisations
    spectra: Spectra

    @abc.abstractmethod
    def empty(self, shape: Shape, dtype: DType) -> Tensor:
        """Row-major memory with any contents."""

    def refuse_impossible(self, nbytes: int) -> None:  # noqa: B027
        """Raise if an array that is not yet stored could never be."""

    def full(self, shape: Shape, value: Scalar, dtype: DType) -> Tensor:
        layout = contiguous(shape)
        self.refuse_impossible(layout.size * dtype.itemsize)
        return self.map(COPIES[dtype], (convert_scalar("full", value, dtype),), layout, layout)

    @abc.abstractmethod
    def arange(self, size: int) -> Tensor:
        """0, 1, ... `size` - 1 as int64."""

    @abc.abstractmethod
    def map(
        self, signature: Signature, args: Sequence[Any], storage: Layout, result: Layout
    ) -> Tensor:
        """Apply an operation to scalars and to tensors of the shape of `storage`.

        The new cell is laid out as `storage`, and is returned under the view `result`.
        """

    @abc.abstractmethod
    def gather(self, source: Tensor, positions: Tensor) -> Tensor:
        """The elements that lie `positions` (int64) after `source`'s first, in memory.

        A position is a sum of indices times `source.strides`, and names an element of `source`.
        """

    @abc.abstractmethod
    def assign(self, target: Tensor, value: Tensor, *, consume: bool = False) -> None:
        """Write `value`, of the same shape, as if it were copied and cast first.

        With `consume`, the caller promises that nothing else refers to `value`'s cell.
        """

    @abc.abstractmethod
    def reduce(self, kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
        """Reduce away sorted, non-empty `axes`, in `x`'s dtype.

        "argmin" and "argmax" give the first row-major position within those axes, as int64.
        "spread" is the sum of squared deviations from the mean, for real floats.
        """

    @abc.abstractmethod
    def evaluate(self, tensors: Iterable[Tensor]) -> None:
        """Queue whatever work these tensors still wait for."""

    @abc.abstractmethod
    def peek(self, status: Tensor) -> np.ndarray:
        """Read a few size or status words. This is a wait, not a transfer; never use it on data."""

    @abc.abstractmethod
    def synchronize(self) -> None:
        """Wait for the queued work."""
