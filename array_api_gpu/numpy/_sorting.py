"""Sorting, searching and sets. Every sort is stable, whatever its `kind`."""

from __future__ import annotations

from typing import Any

import array_api_gpu as xp

from .._api.arguments import as_axis, as_ints
from .._api.array_object import Array
from .._api.composite import composite
from .._core.dtypes import COMPLEX128, narrowed
from .._core.layout import memory_order
from ._common import check_choice, flat, flat_unless, positions, row_major, trusted
from ._operands import ArrayLike, as_array, as_arrays, as_places, cast_to, device_of

__all__ = [
    "argpartition", "argsort", "in1d", "intersect1d", "isin", "lexsort", "partition",
    "searchsorted", "setdiff1d", "setxor1d", "sort", "sort_complex", "union1d", "unique",
    "unique_all", "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable", "introselect")


def _sortable(function: str, a: ArrayLike, axis: Any, kind: Any, order: Any) -> tuple[Array, int]:
    check_choice(function, "kind", kind, _KINDS)
    if order is not None:
        raise ValueError(f"{function}: order names fields, and arrays have none; use lexsort")
    return flat_unless(function, as_array(function, a), axis)


def _sorted(x: Array, axis: int, descending: bool) -> Array:
    """NumPy sorts a copy, so the result has the order of `x` in memory."""
    result = xp.sort(x, axis=axis, descending=descending)
    order = memory_order(x._tensor.layout)
    arranged = row_major(xp.permute_dims(result, order))
    return xp.permute_dims(arranged, tuple(map(order.index, range(x.ndim))))


@composite
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """A copy sorted along `axis`, or flattened. NaN comes last.

    >>> sort([3, 1, 2]).tolist()
    [1, 2, 3]
    """
    x, axis = _sortable("sort", a, axis, kind, order)
    return _sorted(x, axis, descending)


@composite
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """The indices that sort the array along `axis`, or flattened."""
    x, axis = _sortable("argsort", a, axis, kind, order)
    return xp.argsort(x, axis=axis, descending=descending)


@composite
def sort_complex(a: ArrayLike) -> Array:
    """A complex copy, sorted by real part and then by imaginary part."""
    x = xp.sort(as_array("sort_complex", a))
    narrow = x.dtype == xp.complex64 or (x.dtype.kind in "iu" and x.itemsize <= 2)
    return cast_to(x, xp.complex64 if narrow else narrowed(COMPLEX128, x.dtype))


def _partitionable(function: str, a: ArrayLike, kth: Any, *options: Any) -> tuple[Array, int]:
    x, axis = _sortable(function, a, *options)
    size = x.shape[axis]
    if isinstance(kth, bool):
        raise ValueError(f"{function}: kth must be an integer, got a bool")
    if x.size and not all(-size <= k < size for k in as_ints(function, "kth", kth)):
        raise ValueError(f"{function}: kth {kth} is out of bounds for an axis of size {size}")
    return x, axis


@composite
def partition(
    a: ArrayLike,
    kth: Any,
    axis: int | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool = False,
) -> Array:
    """A copy with each element `kth` in its sorted place, between the lesser and the greater.

    It is the GPU's radix sort, whose time is linear in the length for any number of `kth`.
    """
    x, axis = _partitionable("partition", a, kth, axis, kind, order)
    return _sorted(x, axis, descending)


@composite
def argpartition(
    a: ArrayLike,
    kth: Any,
    axis: int | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool = False,
) -> Array:
    """The indices that arrange the array as `partition` does."""
    x, axis = _partitionable("argpartition", a, kth, axis, kind, order)
    return xp.argsort(x, axis=axis, descending=descending)


@composite
def lexsort(keys: Any, axis: int = -1) -> Array:
    """The indices that sort by the last of `keys`, ties by the one before it, and so on."""
    columns = as_arrays("lexsort", *keys)
    if not columns:
        raise TypeError("lexsort: needs at least one key")
    if len({column.shape for column in columns}) > 1:
        raise ValueError("lexsort: the keys must have one shape")
    if not columns[0].ndim:
        return xp.zeros_like(columns[0], dtype=xp.int64)
    order = xp.argsort(columns[0], axis=axis)
    for column in columns[1:]:
        refined = xp.argsort(xp.take_along_axis(column, order, axis=axis), axis=axis)
        order = trusted(xp.take_along_axis(order, refined, axis=axis), column.shape[axis])
    return order


@composite
def searchsorted(a: ArrayLike, v: ArrayLike, side: Any = "left", sorter: ArrayLike = None) -> Array:
    """Where each element of `v` would go in the ascending vector `a`."""
    x = as_array("searchsorted", a, device_of(v))
    order = None if sorter is None else as_places("searchsorted", sorter, x.device)
    return xp.searchsorted(x, as_array("searchsorted", v, x.device), side=side, sorter=order)


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along `axis`, in ascending order.

    On request it adds each one's first position, each element's index among them, and their
    counts. It waits once, to learn their number.

    >>> [part.tolist() for part in unique([3, 1, 3], return_counts=True)]
    [[1, 3], [1, 2]]
    """
    x = as_array("unique", ar)
    if axis is not None:
        axis = as_axis("unique", axis, x.ndim)
    by_slices = axis is not None and x.ndim > 1
    items = xp.moveaxis(x, axis or 0, 0) if by_slices else flat(x)
    n = len(items)
    if by_slices:
        keys = xp.reshape(items, (n, x.size // max(n, 1))).T
        order = lexsort(keys[::-1]) if x.size else positions(n, x)
    elif return_index or return_inverse:
        order = xp.argsort(items)
    plain = not (by_slices or return_index or return_inverse)
    ordered = xp.sort(items) if plain else xp.take(items, order, axis=0)
    opens = xp.ones(n, dtype=xp.bool, device=x.device)
    differs = ordered[1:] != ordered[:-1]
    if by_slices:
        differs = xp.any(differs, axis=tuple(range(1, x.ndim)))
    elif equal_nan and x.dtype.kind in "fc":
        differs = differs & ~xp.isnan(ordered[:-1])
    opens[1:] = differs
    (starts,) = xp.nonzero(opens)
    results = [xp.moveaxis(xp.take(ordered, starts, axis=0), 0, axis or 0)]
    if return_index:
        results.append(xp.take(order, starts))
    if return_inverse:
        inverse = xp.empty_like(order)
        inverse[order] = xp.cumulative_sum(opens) - 1
        inverse = trusted(inverse, starts.size)
        results.append(xp.reshape(inverse, x.shape) if axis is None else inverse)
    if return_counts:
        results.append(xp.diff(starts, append=n))
    return tuple(results) if len(results) > 1 else results[0]


def unique_all(x: ArrayLike) -> xp.UniqueAllResult:
    """The distinct values, their first positions, the inverse indices and the counts."""
    return xp.unique_all(as_array("unique_all", x))


def unique_counts(x: ArrayLike) -> xp.UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    return xp.unique_counts(as_array("unique_counts", x))


def unique_inverse(x: ArrayLike) -> xp.UniqueInverseResult:
    """The distinct values, and each element's index among them."""
    return xp.unique_inverse(as_array("unique_inverse", x))


def unique_values(x: ArrayLike) -> Array:
    """The distinct values. Every NaN is distinct."""
    return xp.unique_values(as_array("unique_values", x))


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element equals one of `test_elements`. Every `kind` gives the same result."""
    check_choice("isin", "kind", kind, (None, "sort", "table"))
    return row_major(xp.isin(*as_arrays("isin", element, test_elements), invert=invert))


def in1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """`isin`, flattened."""
    return flat(isin(ar1, ar2, assume_unique, invert, kind=kind))


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values that are in either array, ascending."""
    return unique(xp.concat(as_arrays("union1d", ar1, ar2), axis=None))


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that are in both arrays, and on request their first positions in each."""
    a, b = map(flat, as_arrays("intersect1d", ar1, ar2))
    if not return_indices:
        values = unique(a)
        return cast_to(values[xp.isin(values, b)], xp.result_type(a, b))
    (values, in_a), (others, in_b) = unique(a, True), unique(b, True)
    (common,) = xp.nonzero(xp.isin(values, others))
    values = cast_to(values[common], xp.result_type(a, b))
    return values, in_a[common], in_b[trusted(xp.searchsorted(others, values), others.size)]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values of `ar1` that are not in `ar2`; in their order if `assume_unique`."""
    a, b = as_arrays("setdiff1d", ar1, ar2)
    values = flat(a) if assume_unique else unique(a)
    return values[xp.isin(values, b, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values that are in just one of the arrays, ascending."""
    both = [x if assume_unique else unique(x) for x in as_arrays("setxor1d", ar1, ar2)]
    values, counts = xp.unique_counts(xp.concat(both, axis=None))
    return values[counts == 1]
