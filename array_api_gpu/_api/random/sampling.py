"""Uniform integers, and random orders and choices."""

from __future__ import annotations

import builtins
import math
from typing import Any

import numpy as np

from ..._api.precision import in_float64
from ..._core import ops, philox
from ..._core.dtypes import BOOL, FLOAT64, INT64, UINT64, DTypeLike, as_dtype
from ..._core.layout import Shape
from ..._core.operation import INTEGRAL, REAL, check_kind
from ..._core.tensor import Tensor, apply, where
from ..arguments import as_axis, as_int, as_shape, tensor_of, unboxed
from ..array_object import Array, check_writable
from ..composite import composite
from ..indexing_functions import take_along_axis
from ..lending import writes_to
from ..searching_functions import searchsorted
from ..sorting_functions import argsort, sort
from ..statistical_functions import cumulative_sum
from .stream import Size, Stream, refuse, shape_of


class Sampling(Stream):
    @composite
    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Uniform integers in [low, high), or in [0, low). `endpoint` includes the upper end."""
        dtype = as_dtype("integers", dtype)
        check_kind("integers", dtype, INTEGRAL)
        ends = (0, low) if high is None else (low, high)
        low, high = (self._integer("integers", "a bound", end) for end in ends)
        shape, gap = shape_of("integers", size, low, high), int(not endpoint)
        if not math.prod(shape):
            return Array(self.device._backend.empty(shape, dtype))
        limits = (0, 1) if dtype is BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        for outside in (_exceeds(limits[0], low), _exceeds(high, limits[1] + gap)):
            refuse(
                "integers", outside, f"the range is out of bounds for {dtype}; use a wider dtype"
            )
        wording = "below" if gap else "at most"
        refuse("integers", _is_empty(low, high, gap), f"low must be {wording} high")
        start = _wrapped(low)
        offsets = self._below(shape, _wrapped(_wrapped(high) - start + (1 - gap)))
        result = (offsets + start).astype(dtype)
        if dtype is not BOOL and type(low) is int and type(high) is int:
            result.bounded((low, high - gap))
        return Array(result)

    @composite
    def permutation(self, x: Any, axis: int = 0) -> Array:
        """0 to `x` - 1 in random order, or a copy of an array shuffled along `axis`."""
        items, count = self._population("permutation", x, axis)
        order = self._permutation("permutation", max(count, 0))
        return Array(order if items is None else _take(items, order, axis))

    @writes_to("x")
    def shuffle(self, x: Array, axis: int = 0) -> None:
        """Put an array's slices along `axis` in random order, in place."""
        items = self._here("shuffle", tensor_of("shuffle", x))
        check_writable("shuffle", items)
        order = self._permutation("shuffle", items.shape[as_axis("shuffle", axis, items.ndim)])
        items.assign(_take(items, order, axis))

    @composite
    @writes_to("out")
    def permuted(self, x: Any, *, axis: int | None = None, out: Array | None = None) -> Array:
        """A copy in which each line along `axis` is shuffled by itself, or all elements if None."""
        items = self._array("permuted", x)
        if out is not None:
            target = self._here("permuted", tensor_of("permuted", out))
            check_writable("permuted", target)
            refuse("permuted", target.shape != items.shape, f"out must have shape {items.shape}")
            if not np.can_cast(items.dtype, target.dtype):
                raise TypeError(f"permuted: {items.dtype} cannot be stored in {target.dtype}")
        lines = Array(items.reshape((items.size,)) if axis is None else items)
        along = 0 if axis is None else as_axis("permuted", axis, items.ndim)
        order = argsort(Array(self._below(lines.shape, 0)), axis=along)
        result = take_along_axis(lines, order, axis=along)._tensor.reshape(items.shape)
        if out is None:
            return Array(result)
        target.assign(result)
        return out

    @composite
    def bytes(self, length: int) -> builtins.bytes:
        """Random bytes on the host, which are a counted download."""
        (length,) = as_shape("bytes", as_int("bytes", "length", length))
        words = Array(self._below((-(-length // 8),), 0))
        return np.asarray(words.to_device("cpu")).tobytes()[:length]

    @composite
    @in_float64
    def choice(
        self,
        a: Any,
        size: Size = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """A sample of 0 to `a` - 1, or of an array's slices along `axis`, with probabilities `p`.

        The sample is in random order whatever `shuffle` says.
        """
        items, count = self._population("choice", a, axis)
        shape = shape_of("choice", size)
        refuse("choice", count > 2**63, "the population is larger than an int64 can count")
        if items is not None:
            as_shape("choice", (*shape, *items.moveaxis(axis, 0).shape[1:]))
        wanted = math.prod(shape)
        weights = None if p is None else self._probabilities(p, count)
        if not wanted:
            chosen = self.device._backend.empty(shape, INT64)
        elif count < (1 if replace else wanted):
            raise ValueError(f"choice: cannot take {wanted} from a population of {count}")
        elif weights is not None:
            chosen = self._weighted(weights, wanted, replace)
        elif replace:
            chosen = self.integers(count, size=wanted)._tensor
        else:
            chosen = self._distinct(count, wanted)
        chosen = chosen.reshape(shape)
        return Array(chosen if items is None else _take(items, chosen, axis))

    def _below(self, shape: Shape, count: Any) -> Tensor:
        return self._draw(philox.BELOW, shape, count)._tensor

    def _permutation(self, function: str, count: int) -> Tensor:
        return _argsort(self._below(as_shape(function, count), 0))

    def _distinct(self, count: int, wanted: int) -> Tensor:
        """From a large population: a few too many with replacement, less the repeats.

        The chance that too few are left is below 2^-128. That would be an index out of range.
        """
        drawn = 2 * wanted + 64
        if count <= 4 * drawn:
            return self._permutation("choice", count)[:wanted].copy()
        draws = self.integers(count, size=drawn)._tensor
        order = _argsort(draws)
        ranked = _take(draws, order, 0)
        order[1:] = where(apply(ops.EQUAL, ranked[1:], ranked[:-1]), drawn, order[1:])
        return _take(draws, sort(Array(order))._tensor[:wanted], 0)

    def _weighted(self, weights: Tensor, wanted: int, replace: bool) -> Tensor:
        if replace:
            # Integer sums are exact: they never decrease, and are the same on every device.
            ends = cumulative_sum(Array((weights * 2.0**62).astype(INT64)))
            tickets = self._below((wanted,), ends._tensor[-1]).astype(INT64)
            return searchsorted(ends, Array(tickets), side="right")._tensor
        possible = weights > 0
        count = weights.backend.reduce("sum", possible.astype(INT64), (0,))
        refuse("choice", count < wanted, f"fewer than {wanted} entries of p are above zero")
        # A race of exponential clocks, each as fast as its weight.
        times = apply(ops.LOG, self._exponential(weights.shape)._tensor) - apply(ops.LOG, weights)
        return _argsort(where(possible, times, math.inf))[:wanted].copy()

    def _population(self, function: str, value: Any, axis: int) -> tuple[Tensor | None, int]:
        """The array to pick from, if there is one, and how many there are to pick from."""
        if isinstance(value := unboxed(value), (int, np.integer)):
            return None, int(value)
        items = self._array(function, value)
        return items, items.shape[as_axis(function, axis, items.ndim)]

    def _probabilities(self, p: Any, count: int) -> Tensor:
        given = self._array("choice", p, REAL)
        if given.shape != (count,) or not count:
            raise ValueError(f"choice: p must have shape ({count},), got {given.shape}")
        weights = given.astype(FLOAT64)
        total = weights.backend.reduce("sum", where(weights < 0, math.nan, weights), (0,))
        slack = math.sqrt(np.finfo(given.dtype if given.dtype.kind == "f" else FLOAT64).eps)
        is_valid = abs(total - 1) <= slack
        refuse("choice", ~Array(is_valid), "p must be non-negative and sum to 1")
        # In a trace the error comes later, and until then all that is drawn must be in range.
        return where(is_valid, weights, 1 / count)


def _exceeds(a: Any, b: Any) -> Tensor | bool:
    """a > b, of which one at most is a tensor. The other may lie outside that one's dtype."""
    x, number = (a, b) if type(a) is Tensor else (b, a)
    if type(x) is not Tensor:
        return bool(a > b)
    x = x.astype(INT64) if x.dtype is BOOL else x
    if np.iinfo(x.dtype).min <= number <= np.iinfo(x.dtype).max:
        return x > number if type(a) is Tensor else x < number
    return bool(number < 0 if type(a) is Tensor else number > 0)


def _is_empty(low: Any, high: Any, gap: int) -> Tensor | bool:
    """Where low > high - gap."""
    if type(low) is Tensor and type(high) is Tensor:
        return low >= high if gap else low > high
    return _exceeds(low, high - gap) if type(low) is Tensor else _exceeds(low + gap, high)


def _wrapped(x: Any) -> Any:
    return x.astype(UINT64) if type(x) is Tensor else x % 2**64


def _argsort(keys: Tensor) -> Tensor:
    return argsort(Array(keys))._tensor


def _take(items: Tensor, indices: Tensor, axis: int) -> Tensor:
    return Array(items)[(slice(None),) * (axis % items.ndim) + (Array(indices),)]._tensor
