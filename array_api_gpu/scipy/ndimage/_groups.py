"""The elements of an image, grouped by the labels that a measurement asks for."""

from __future__ import annotations

import abc
from typing import Any

import numpy as np

from ..._api.array_object import Array
from ..._core import ops
from ..._core.accumulation import ScatterAdd
from ..._core.dtypes import BOOL, FLOAT64, INT32, INT64, SCALAR_TYPES, DType, promote
from ..._core.layout import broadcast_shapes
from ..._core.primitives import Histogram, Search, Select, Sort
from ..._core.tensor import Tensor, apply, where
from ._call import ImageCall, joined, parts
from ._ranks import Extreme


class Groups(abc.ABC):
    """There are `count` bins for the groups and one for the rest, so no size depends on the data.

    Values that are reduced have the shape of `x`, and their results have an entry for each bin.
    """

    x: Tensor
    """The image, in the shape that it shares with the labels."""
    count: int
    bins: Tensor
    """The bin of each element, in row-major order."""
    places: Tensor
    """The bin of each label in `index`, in the shape of that."""

    def total(self, values: Tensor | None = None) -> Tensor:
        """The sums of `values` in double precision, or without them the sizes."""
        if values is not None and values.dtype.kind == "c":
            return joined(*map(self.total, parts(values)))
        if not self.x.size:
            return self.x.backend.full((self.count + 1,), 0, FLOAT64)
        return self._total(None if values is None else values.astype(FLOAT64)).astype(FLOAT64)

    @abc.abstractmethod
    def wanted(self, results: Tensor) -> Tensor:
        """The results for the labels in `index`."""

    @abc.abstractmethod
    def _total(self, values: Tensor | None) -> Tensor: ...

    @abc.abstractmethod
    def extreme(self, kind: Extreme, values: Tensor) -> Tensor:
        """NaN wins, and an empty bin has the value that would lose to any other."""

    @abc.abstractmethod
    def spread(self, results: Tensor) -> Tensor:
        """For each element that is in a group, that group's result."""


def groups_of(call: ImageCall, labels: Any, index: Any) -> Groups:
    """Without `index` the positive labels are one group, and without `labels` the image is."""
    if labels is None and index is not None:
        raise ValueError(f"{call.name}: index needs labels")
    names = call.x.backend.full((), True, BOOL) if labels is None else call.on_device(labels)
    shape = broadcast_shapes(call.name, call.x.shape, names.shape)
    x, names = call.x.broadcast_to(shape), names.broadcast_to(shape)
    if index is None:
        return _Masked(x, names > 0)
    if type(index) not in SCALAR_TYPES and (index := call.on_device(index)).ndim:
        return _Binned(x, names, index)
    return _Masked(x, apply(ops.EQUAL, names, index))


class _Masked(Groups):
    """One group, which plain reductions serve."""

    def __init__(self, x: Tensor, chosen: Tensor) -> None:
        self.x, self._chosen, self.count = x, chosen, 1
        self.bins = (~chosen).astype(INT64).reshape((x.size,)).bounded((0, 1))
        self.places = x.backend.full((), 0, INT64)

    def wanted(self, results: Tensor) -> Tensor:
        return results[0]

    def _total(self, values: Tensor | None) -> Tensor:
        terms = where(self._chosen, 1.0 if values is None else values, 0.0)
        return Array(terms).sum()._tensor[None]

    def extreme(self, kind: Extreme, values: Tensor) -> Tensor:
        terms = Array(where(self._chosen, values, _loser(kind, values.dtype)))
        return (terms.min() if kind == "min" else terms.max())._tensor[None]

    def spread(self, results: Tensor) -> Tensor:
        return results[0]


class _Binned(Groups):
    def __init__(self, x: Tensor, names: Tensor, index: Tensor) -> None:
        self.x, self.count = x, index.size
        dtype = promote(names.dtype, index.dtype, INT32)
        names, index = names.astype(dtype).reshape((names.size,)), index.astype(dtype)
        ordered = Sort()(index.reshape((index.size,))) if index.size else index
        self.bins, self.places = self._bins_of(ordered, names), self._bins_of(ordered, index)

    def _bins_of(self, ordered: Tensor, keys: Tensor) -> Tensor:
        if not self.count or not keys.size:
            return keys.backend.full(keys.shape, 0, INT64)
        place = apply(ops.MINIMUM, Search()(ordered, keys), self.count - 1)
        is_wanted = apply(ops.EQUAL, Select()(ordered, place), keys)
        return where(is_wanted, place, self.count).bounded((0, self.count))

    def wanted(self, results: Tensor) -> Tensor:
        if not self.count:
            return results.backend.empty(self.places.shape + results.shape[1:], results.dtype)
        return Select()(results, self.places)

    def _total(self, values: Tensor | None) -> Tensor:
        weights = [] if values is None else [values.reshape(self.bins.shape)]
        totals = Histogram(self.count + 1)(self.bins, *weights)
        # An `index` of NaN names the last bin, and has no elements.
        return where(self.x.backend.arange(self.count + 1) < self.count, totals, 0)

    def extreme(self, kind: Extreme, values: Tensor) -> Tensor:
        found = values.backend.full((self.count + 1,), _loser(kind, values.dtype), values.dtype)
        if values.size:
            found = found.copy()
            ScatterAdd(kind)(found, values.reshape(self.bins.shape), self.bins)
        return found

    def spread(self, results: Tensor) -> Tensor:
        return (Select()(results, self.bins) if self.x.size else results[:0]).reshape(self.x.shape)


def _loser(kind: Extreme, dtype: DType) -> float:
    if dtype is BOOL:
        return kind == "min"
    if dtype.kind == "f":
        return np.inf if kind == "min" else -np.inf
    return np.iinfo(dtype).max if kind == "min" else np.iinfo(dtype).min
