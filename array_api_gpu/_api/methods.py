"""NumPy's usual methods, each a call to the function of the same name."""

from __future__ import annotations

from typing import Any, Self

from .._core.dtypes import DTypeLike
from .._core.layout import Shape
from .._devices.placement import DeviceLike
from .base import ArrayBase, namespace

Axes = int | Shape | None


def _call(name: str, out: None, /, *args: Any, **options: Any) -> Any:
    """`out=None` is accepted because `np.sum(x)` and its kin pass it to the method."""
    if out is not None:
        raise TypeError(f"{name}: out= is not supported; write `out[...] = x.{name}(...)`")
    return getattr(namespace(), name)(*args, **options)


def _unpacked(values: tuple[Any, ...]) -> Any:
    """The one argument of `f((2, 3))`, or all those of `f(2, 3)`."""
    return values[0] if len(values) == 1 else values


class NumpyMethods(ArrayBase):
    """The part of `Array` that NumPy has and the standard lacks."""

    __slots__ = ()

    # Reductions and scans

    def all(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Self:
        """Whether every element along `axis` is true."""
        return _call("all", out, self, axis=axis, keepdims=keepdims)

    def any(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Self:
        """Whether some element along `axis` is true."""
        return _call("any", out, self, axis=axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Self:
        """The position of the first largest element along `axis`."""
        return _call("argmax", out, self, axis=axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Self:
        """The position of the first smallest element along `axis`."""
        return _call("argmin", out, self, axis=axis, keepdims=keepdims)

    def max(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Self:
        """The largest element along `axis`."""
        return _call("max", out, self, axis=axis, keepdims=keepdims)

    def min(self, axis: Axes = None, out: None = None, keepdims: bool = False) -> Self:
        """The smallest element along `axis`."""
        return _call("min", out, self, axis=axis, keepdims=keepdims)

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> Self:
        """The sum along `axis`."""
        return _call("sum", out, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> Self:
        """The product along `axis`."""
        return _call("prod", out, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> Self:
        """The mean along `axis`."""
        return _call("mean", out, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Self:
        """The variance along `axis`, with `ddof` as the correction."""
        x = self if dtype is None else self.astype(dtype, copy=False)
        return _call("var", out, x, axis=axis, correction=ddof, keepdims=keepdims)

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Self:
        """The standard deviation along `axis`, with `ddof` as the correction."""
        x = self if dtype is None else self.astype(dtype, copy=False)
        return _call("std", out, x, axis=axis, correction=ddof, keepdims=keepdims)

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None
    ) -> Self:
        """The running sum along `axis`, or of the flattened array."""
        x = self.ravel() if axis is None else self
        return _call("cumulative_sum", out, x, axis=axis, dtype=dtype)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None
    ) -> Self:
        """The running product along `axis`, or of the flattened array."""
        x = self.ravel() if axis is None else self
        return _call("cumulative_prod", out, x, axis=axis, dtype=dtype)

    # Shapes

    def reshape(self, *shape: Any, copy: bool | None = None) -> Self:
        """The elements under another shape, given as a tuple or as separate sizes."""
        return namespace().reshape(self, _unpacked(shape), copy=copy)

    def ravel(self) -> Self:
        """The elements in one axis: a view where strides allow one."""
        return self.reshape(-1)

    def flatten(self) -> Self:
        """A copy of the elements in one axis."""
        return self.reshape(-1, copy=True)

    def squeeze(self, axis: Axes = None) -> Self:
        """A view without the given axes of size 1, or without all of them."""
        if axis is None:
            axis = tuple(i for i, n in enumerate(self._tensor.shape) if n == 1)
        return namespace().squeeze(self, axis)

    def transpose(self, *axes: Any) -> Self:
        """A view with the axes in the given order, or reversed."""
        order = _unpacked(axes) if axes else None
        return namespace().permute_dims(
            self, range(self._tensor.ndim)[::-1] if order is None else order
        )

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        """A view with two axes exchanged."""
        return namespace().swapaxes(self, axis1, axis2)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """A view of the diagonal of two axes, as the last axis."""
        return namespace().diagonal(self, offset, axis1, axis2)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """The sum of the diagonal of two axes."""
        return self.diagonal(offset, axis1, axis2).sum(-1)

    # Elements

    def astype(
        self, dtype: DTypeLike, *, copy: bool = True, device: DeviceLike | None = None
    ) -> Self:
        """The elements converted to `dtype`."""
        return namespace().astype(self, dtype, copy=copy, device=device)

    def clip(self, min: Any = None, max: Any = None, out: None = None) -> Self:
        """The elements limited to a range."""
        return _call("clip", out, self, min, max)

    def conj(self) -> Self:
        """The complex conjugate."""
        return namespace().conj(self)

    conjugate = conj

    def round(self, decimals: int = 0, out: None = None) -> Self:
        """The elements rounded to `decimals` places, halves to even."""
        return _call("around", out, self, decimals)

    def dot(self, other: Any, /) -> Self:
        """NumPy's `dot` product."""
        return namespace().dot(self, other)

    # Order and selection

    def argsort(self, axis: int | None = -1) -> Self:
        """The positions that sort the array stably along `axis`, or flattened."""
        return self.ravel().argsort() if axis is None else namespace().argsort(self, axis=axis)

    def sort(self, axis: int = -1) -> None:
        """Sort along `axis`, in place."""
        self[...] = namespace().sort(self, axis=axis)  # type: ignore[index]

    def nonzero(self) -> tuple[Self, ...]:
        """The indices of the elements that are not zero, one array for each axis."""
        return namespace().nonzero(self)

    def repeat(self, repeats: Any, axis: int | None = None) -> Self:
        """Each element along `axis`, repeated."""
        return namespace().repeat(self, repeats, axis=axis)

    def searchsorted(self, values: Any, side: str = "left", sorter: Any = None) -> Self:
        """Where `values` would go in this sorted array."""
        return namespace().searchsorted(self, values, side=side, sorter=sorter)

    def take(self, indices: Any, axis: int | None = None) -> Self:
        """The elements at `indices` along `axis`, or in the flattened array."""
        return namespace().take(self.ravel() if axis is None else self, indices, axis=axis)
