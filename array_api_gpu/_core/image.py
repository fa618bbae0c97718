"""The primitives of image processing.

Images are not empty. They are real, with elements of four or eight bytes, and floats wherever there
are weights. Weights have the image's dtype.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from .dtypes import INT32
from .layout import Shape
from .primitives import InternedExactly, Primitive, Type, Typed, row_major

Boundary: TypeAlias = Literal["constant", "nearest", "wrap", "reflect", "mirror"]
"""What lies before `a b c`: `k k`, `a a`, `b c`, `b a`, or `c b`."""
Mode: TypeAlias = Literal[Boundary, "grid-constant", "grid-wrap"]
"""SciPy's treatments of a coordinate outside the image."""
LineKind: TypeAlias = Literal["sum", "paired", "min", "max"]
WindowKind: TypeAlias = Literal["sum", "min", "max", "rank"]
Metric: TypeAlias = Literal["euclidean", "taxicab", "chessboard"]


class Constant(Primitive):
    """(like) -> row-major `data` with the shape and dtype of `like`, whose values are not read."""

    data: bytes

    def abstract_eval(self, like: Typed) -> Type:
        return row_major(like.dtype, like.shape)


class Pad(Primitive, metaclass=InternedExactly):
    """(x) -> x extended by `before` and `after` elements along each axis."""

    before: Shape
    after: Shape
    boundary: Boundary
    cval: float

    def abstract_eval(self, x: Typed) -> Type:
        return row_major(x.dtype, tuple(map(sum, zip(self.before, x.shape, self.after))))


class FilterLine(Primitive, metaclass=InternedExactly):
    """(x[, weights]) -> for each element, a reduction of the `size` along `axis` that start
    `before` it. Sums are weighted.

    "paired" is a sum with SciPy's roundings, for results that will be cut to integers. It starts
    with the middle term, and joins opposite elements first, if the weights are of odd length and
    symmetric or antisymmetric. Otherwise it starts with the last term.
    """

    kind: LineKind
    axis: int
    size: int
    before: int
    boundary: Boundary
    cval: float

    def abstract_eval(self, x: Typed, *weights: Typed) -> Type:
        return row_major(x.dtype, x.shape)


class FilterWindow(Primitive):
    """(x[, weights]) -> a reduction of every window of shape `window` that fits inside x.

    `footprint` has a byte for each element of the window, and those with 0 take no part. The vector
    `weights` has an entry for each of the others: a factor in a sum, where 0 skips the element if
    `skips_zeros`, and an addend in a minimum or maximum. NaN wins those, and has the last `rank`. A
    sum's footprint is the whole window.
    """

    kind: WindowKind
    window: Shape
    footprint: bytes
    rank: int = 0
    skips_zeros: bool = True

    def abstract_eval(self, x: Typed, *weights: Typed) -> Type:
        return row_major(x.dtype, tuple([n - size + 1 for n, size in zip(x.shape, self.window)]))


class Interpolate(Primitive, metaclass=InternedExactly):
    """(x, *coordinates) -> the B-spline with coefficients x, at float coordinates of one shape and
    dtype along the leading axes. The other axes of x come last."""

    order: int
    mode: Mode
    cval: float

    def abstract_eval(self, x: Typed, *coordinates: Typed) -> Type:
        return row_major(x.dtype, coordinates[0].shape + x.shape[len(coordinates) :])


class NearestZero(Primitive):
    """(mask) -> the row-major position of a nearest false element, or -1 if there is none.

    An image has fewer than 2^31 elements. It takes the last axes of the bool `mask`, one for each
    of the finite, non-negative steps in `sampling`. Those are all 1 unless `metric` is "euclidean".
    """

    metric: Metric
    sampling: tuple[float, ...]

    def abstract_eval(self, mask: Typed) -> Type:
        return row_major(INT32, mask.shape)


class Label(Primitive):
    """(mask) -> (int32 labels, their number as an int), for the connected parts of a bool tensor.

    Parts count from 1 in the row-major order of their first elements. `structure` has a byte for
    each of the 3^ndim neighbours, and is symmetric about its centre.
    """

    structure: bytes

    is_typed = False
