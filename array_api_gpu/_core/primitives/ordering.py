"""The ordering primitives: indexing by arrays, scans, sorts, searches and histograms."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias

from ..dtypes import DType
from ..tensor import Tensor

Range: TypeAlias = tuple[int, int]
"""The least and the greatest of some integers."""
Scan: TypeAlias = Literal["sum", "prod"]


class Ordering(Protocol):
    """Indices that are passed in are int64, in range and not negative. Those returned are int64.

    In the order of values, -0 equals 0, NaN comes last, and complex numbers go by their real
    parts first, as in NumPy.
    """

    def ranges(self, tensors: Sequence[Tensor], *, exact: bool = False) -> list[Range]:
        """A range that holds the values of each non-empty integer tensor, in at most one wait.

        Unless `exact`, a wider one may be given where that saves the wait.
        """

    def select(self, source: Tensor, indices: Sequence[Tensor], place: int) -> Tensor:
        """Index the leading axes by tensors of one shape, whose axes start at `place`."""

    def scatter(
        self, target: Tensor, indices: Sequence[Tensor], values: Tensor, *, distinct: bool = False
    ) -> None:
        """Write to the leading axes at tensors of one shape. The last write to an element wins.

        `values` has the dtype of `target`, and the indices' shape followed by the other axes.
        `distinct` promises that no element is named twice.
        """

    def nonzero(self, mask: Tensor) -> Tensor:
        """The row-major positions at which a bool tensor is true."""

    def compress(self, x: Tensor, mask: Tensor) -> Tensor:
        """The elements of `x` at which a bool tensor of its shape is true."""

    def scan(self, kind: Scan, x: Tensor, axis: int, dtype: DType, *, initial: bool) -> Tensor:
        """Running totals of `x` cast to `dtype`, after the identity if `initial`."""

    def sort(self, x: Tensor, *, descending: bool = False) -> Tensor:
        """Sort the last axis, stably. NaN comes last in either direction."""

    def argsort(self, x: Tensor, *, descending: bool = False) -> Tensor:
        """The indices by which `sort` would arrange the last axis."""

    def search(self, ordered: Tensor, needles: Tensor, *, right: bool) -> Tensor:
        """How many elements of a sorted vector precede each needle, or also tie if `right`."""

    def histogram(self, bins: Tensor, size: int, weights: Tensor | None) -> Tensor:
        """How often a vector names each of `size` bins, or the sum of its float64 weights."""
