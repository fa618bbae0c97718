"""NumPy's usual methods, each a call to the function of the same name.

That is the standard's where it will do, and otherwise the one in `array_api_gpu.numpy`.
"""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, Self

import numpy as np

from .._core.dtypes import DTypeLike, as_dtype, real_of
from .._core.layout import Shape, memory_order, overlaps
from .._devices.placement import DeviceLike
from .attributes import Flags, Flat
from .base import ArrayBase, namespaces

Axes = int | Shape | None

_UNSAFE = "unsafe"
_CASTINGS = ("no", "equiv", "safe", "same_kind", _UNSAFE)


def _call(name: str, out: Any, /, *args: Any, **options: Any) -> Any:
    """The standard's function, with its result written to `out` if there is one."""
    result = getattr(namespaces.standard, name)(*args, **options)
    if out is None:
        return result
    if type(out) is type(result) and out.shape != result.shape and name != "clip":
        raise ValueError(f"{name}: the result has shape {result.shape}, but out {out.shape}")
    casting = "same_kind" if name in ("clip", "around") else "unsafe"
    return namespaces.numpy.store(name, result, out, casting=casting)


def _numpy(name: str, /, *args: Any, **options: Any) -> Any:
    return getattr(namespaces.numpy.namespace, name)(*args, **options)


def _listed(value: Any, x: Any) -> Any:
    """A list as an array beside `x`; anything else as it is."""
    if isinstance(value, (list, tuple, range)):
        return namespaces.standard.asarray(value, device=x.device)
    return value


def _is_column_major(function: str, x: Any, order: Any) -> bool:
    if order is not None and (type(order) is not str or order not in ("C", "F", "A")):
        raise ValueError(f"{function}: order must be 'C', 'F' or 'A', got {order!r}")
    return order == "F" or (order == "A" and x.flags.f_contiguous and not x.flags.c_contiguous)


def _check_sorting(function: str, kind: Any, order: Any) -> None:
    """Every kind of sort is the stable one here."""
    if kind is not None and (type(kind) is not str or kind[:1].lower() not in tuple("qmhs")):
        raise ValueError(f"{function}: kind must name a sort, such as 'stable', got {kind!r}")
    if order is not None:
        raise ValueError(f"{function}: order= names the fields of records, which do not exist here")


def _unpacked(values: tuple[Any, ...]) -> Any:
    """The one argument of `f((2, 3))`, or all those of `f(2, 3)`."""
    return values[0] if len(values) == 1 else values


class NumpyMethods(ArrayBase):
    """The part of `Array` that NumPy has and the standard lacks."""

    __slots__ = ()

    @property
    def flags(self) -> Flags:
        """Whether the array is contiguous, and whether it can be written."""
        x = self._tensor
        columns = x.permute(range(x.ndim)[::-1]).layout.is_contiguous
        return Flags(
            x.layout.is_contiguous, columns, not (overlaps(x.layout) or x.storage.is_read_only)
        )

    @property
    def flat(self) -> Flat:
        """The elements in row-major order, which can be indexed and assigned to."""
        return Flat(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        Flat(self)[:] = value

    # Reductions and scans. `more` is NumPy's `initial`, `where` and `mean`.

    def all(self, axis: Axes = None, out: Any = None, keepdims: bool = False, **more: Any) -> Self:
        """Whether every element along `axis` is true."""
        if more:
            return _numpy("all", self, axis, out, keepdims, **more)
        return _call("all", out, self, axis=axis, keepdims=keepdims)

    def any(self, axis: Axes = None, out: Any = None, keepdims: bool = False, **more: Any) -> Self:
        """Whether some element along `axis` is true."""
        if more:
            return _numpy("any", self, axis, out, keepdims, **more)
        return _call("any", out, self, axis=axis, keepdims=keepdims)

    # The standard gives complex numbers no order, so their extremes go by NumPy's namespace.

    def argmax(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Self:
        """The position of the first largest element along `axis`."""
        if self._tensor.dtype.kind == "c":
            return _numpy("argmax", self, axis, out, keepdims=keepdims)
        return _call("argmax", out, self, axis=axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Self:
        """The position of the first smallest element along `axis`."""
        if self._tensor.dtype.kind == "c":
            return _numpy("argmin", self, axis, out, keepdims=keepdims)
        return _call("argmin", out, self, axis=axis, keepdims=keepdims)

    def max(self, axis: Axes = None, out: Any = None, keepdims: bool = False, **more: Any) -> Self:
        """The largest element along `axis`."""
        if more or self._tensor.dtype.kind == "c":
            return _numpy("max", self, axis, out, keepdims, **more)
        return _call("max", out, self, axis=axis, keepdims=keepdims)

    def min(self, axis: Axes = None, out: Any = None, keepdims: bool = False, **more: Any) -> Self:
        """The smallest element along `axis`."""
        if more or self._tensor.dtype.kind == "c":
            return _numpy("min", self, axis, out, keepdims, **more)
        return _call("min", out, self, axis=axis, keepdims=keepdims)

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        **more: Any,
    ) -> Self:
        """The sum along `axis`."""
        if more:
            return _numpy("sum", self, axis, dtype, out, keepdims, **more)
        return _call("sum", out, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        **more: Any,
    ) -> Self:
        """The product along `axis`."""
        if more:
            return _numpy("prod", self, axis, dtype, out, keepdims, **more)
        return _call("prod", out, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        **more: Any,
    ) -> Self:
        """The mean along `axis`."""
        if more:
            return _numpy("mean", self, axis, dtype, out, keepdims, **more)
        return _call("mean", out, self, axis=axis, dtype=dtype, keepdims=keepdims)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        **more: Any,
    ) -> Self:
        """The variance along `axis`, with `ddof` as the correction."""
        if more:
            return _numpy("var", self, axis, dtype, out, ddof, keepdims, **more)
        x = self if dtype is None else self.astype(dtype, copy=False)
        return _call("var", out, x, axis=axis, correction=ddof, keepdims=keepdims)

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        **more: Any,
    ) -> Self:
        """The standard deviation along `axis`, with `ddof` as the correction."""
        if more:
            return _numpy("std", self, axis, dtype, out, ddof, keepdims, **more)
        x = self if dtype is None else self.astype(dtype, copy=False)
        return _call("std", out, x, axis=axis, correction=ddof, keepdims=keepdims)

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None
    ) -> Self:
        """The running sum along `axis`, or of the flattened array."""
        x = self.reshape(-1) if axis is None else self
        return _call("cumulative_sum", out, x, axis=axis, dtype=dtype)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None
    ) -> Self:
        """The running product along `axis`, or of the flattened array."""
        x = self.reshape(-1) if axis is None else self
        return _call("cumulative_prod", out, x, axis=axis, dtype=dtype)

    # Shapes

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Self:
        """The elements under another shape, given as a tuple or as separate sizes."""
        if (type(order) is not str or order != "C") and _is_column_major("reshape", self, order):
            sizes: Any = _unpacked(shape)
            sizes = sizes[::-1] if isinstance(sizes, (list, tuple)) else sizes
            return self.transpose().reshape(sizes, copy=copy).transpose()
        return namespaces.standard.reshape(self, _unpacked(shape), copy=copy)

    def ravel(self, order: str = "C") -> Self:
        """The elements in one axis: a view if they are contiguous in `order`, and else a copy.

        "K" is their order in memory.
        """
        x = self._in_order("ravel", order)
        return x.reshape(-1, copy=not x._tensor.layout.is_contiguous)

    def flatten(self, order: str = "C") -> Self:
        """A copy of the elements in one axis."""
        return self._in_order("flatten", order).reshape(-1, copy=True)

    def _in_order(self, function: str, order: Any) -> Self:
        """A view whose row-major order is this array's `order`."""
        if type(order) is str and order == "K":
            return self.transpose(memory_order(self._tensor.layout))
        return self.transpose() if _is_column_major(function, self, order) else self

    def squeeze(self, axis: Axes = None) -> Self:
        """A view without the given axes of size 1, or without all of them."""
        if axis is None:
            axis = tuple(i for i, n in enumerate(self._tensor.shape) if n == 1)
        return namespaces.standard.squeeze(self, axis)

    def transpose(self, *axes: Any) -> Self:
        """A view with the axes in the given order, or reversed."""
        order = _unpacked(axes) if axes else None
        return namespaces.standard.permute_dims(
            self, range(self._tensor.ndim)[::-1] if order is None else order
        )

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        """A view with two axes exchanged."""
        return namespaces.standard.swapaxes(self, axis1, axis2)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """A view of the diagonal of two axes, as the last axis."""
        return namespaces.standard.diagonal(self, offset, axis1, axis2)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Self:
        """The sum of the diagonal of two axes."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype, out)

    # Elements

    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
        *,
        device: DeviceLike | None = None,
    ) -> Self:
        """The elements converted to `dtype`, if the rule `casting` allows that."""
        if casting is not _UNSAFE:
            if type(casting) is not str or casting not in _CASTINGS:
                raise ValueError(f"astype: casting must be one of {_CASTINGS}, got {casting!r}")
            if not np.can_cast(self._tensor.dtype, as_dtype("astype", dtype), casting):  # type: ignore[arg-type]
                raise TypeError(
                    f"astype: {self._tensor.dtype} cannot become {dtype} under the rule {casting!r}"
                )
        x = namespaces.standard.astype(self, dtype, copy=copy, device=device)
        if type(order) is str and order == "K":
            return x
        layout = "F" if _is_column_major("astype", self, order) else "C"
        return x if x.flags[layout] else x.copy(layout)

    def byteswap(self, inplace: bool = False) -> Self:
        """The elements with the bytes of each number reversed."""
        x: Any = self
        width = real_of(x.dtype).itemsize
        octets = x.flatten().view("uint8").reshape(-1, width)
        swapped = octets[:, ::-1].flatten().view(x.dtype).reshape(x.shape)
        if inplace:
            x[...] = swapped
        return x if inplace else swapped

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Self:
        """The elements limited to a range."""
        return _call("clip", out, self, _listed(min, self), _listed(max, self))

    def conj(self) -> Self:
        """The complex conjugate. As in NumPy, that of a real array is the array itself."""
        return namespaces.standard.conj(self) if self._tensor.dtype.kind == "c" else self

    conjugate = conj

    def round(self, decimals: int = 0, out: Any = None) -> Self:
        """The elements rounded to `decimals` places, halves to even."""
        return _call("around", out, self, decimals)

    def dot(self, other: Any, /, out: Any = None) -> Self:
        """NumPy's `dot` product."""
        return _call("dot", out, self, _listed(other, self))

    # Order and selection

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> Self:
        """The positions that sort the array stably along `axis`, or flattened."""
        _check_sorting("argsort", kind, order)
        x, axis = (self.reshape(-1), 0) if axis is None else (self, axis)
        return namespaces.standard.argsort(x, axis=axis, descending=descending)

    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> None:
        """Sort along `axis`, stably and in place."""
        _check_sorting("sort", kind, order)
        self[...] = namespaces.standard.sort(self, axis=axis, descending=descending)  # type: ignore[index]

    def argpartition(
        self, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
    ) -> Self:
        """The positions that `partition` would take the elements from."""
        return _numpy("argpartition", self, kth, axis, kind, order)

    def partition(
        self, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None
    ) -> None:
        """In place, put element `kth` where sorting would, with none larger before it."""
        self[...] = _numpy("partition", self, kth, axis, kind, order)  # type: ignore[index]

    def choose(self, choices: Any, out: Any = None, mode: str = "raise") -> Self:
        """For each of these integers, the element of the choice that it names."""
        if not isinstance(choices, Sized):
            raise TypeError(f"choose: needs a sequence of choices, got {type(choices).__name__}")
        return _numpy("choose", self, choices, out, mode)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Self:
        """The slices along `axis` at which `condition` is true."""
        return _numpy("compress", condition, self, axis, out)

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Write `values` at row-major positions."""
        _numpy("put", self, indices, values, mode)

    def nonzero(self) -> tuple[Self, ...]:
        """The indices of the elements that are not zero, one array for each axis."""
        return namespaces.standard.nonzero(self)

    def repeat(self, repeats: Any, axis: int | None = None) -> Self:
        """Each element along `axis`, repeated."""
        return namespaces.standard.repeat(self, repeats, axis=axis)

    def searchsorted(self, values: Any, side: str = "left", sorter: Any = None) -> Self:
        """Where `values` would go in this sorted array."""
        return namespaces.standard.searchsorted(
            self, _listed(values, self), side=side, sorter=sorter
        )

    def take(
        self, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
    ) -> Self:
        """The elements at `indices` along `axis`, or in the flattened array."""
        if type(mode) is not str or mode != "raise":
            return _numpy("take", self, indices, axis, out, mode)
        return _call("take", out, self, indices, axis=axis)
