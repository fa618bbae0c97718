"""A generator of random arrays, with the methods of NumPy's."""

from __future__ import annotations

import math
import threading
from typing import Any

import numpy as np

from .._core import ops, philox
from .._core.dtypes import BOOL, FLOAT64, INT64, UINT64, DType, DTypeLike, as_dtype
from .._core.layout import Shape, broadcast_shapes
from .._core.operation import INTEGRAL, REAL, Signature, check_kind
from .._core.primitives import (
    Reduction,
)
from .._core.tensor import Tensor, apply, device_mismatch, where
from .._devices.device import Device
from .._devices.placement import DeviceLike, as_device
from .arguments import as_axis, as_int, as_shape, tensor_of, unboxed
from .array_object import Array, check_writable
from .creation_functions import asarray
from .searching_functions import searchsorted
from .sorting_functions import argsort, sort
from .statistical_functions import cumulative_sum

Size = int | Shape | None

_counting = threading.Lock()
_STATE = {"device": Device, "_key": int, "_draws": int}


def default_rng(seed: Any = None, *, device: DeviceLike | None = None) -> Generator:
    """A generator whose arrays are drawn on `device`.

    `seed` is a non-negative integer, a sequence of them, a NumPy `SeedSequence`, or None for fresh
    entropy. A `Generator` is returned as it is.

    >>> rng = default_rng(0)
    >>> rng.normal(size=(2, 3)).shape
    (2, 3)
    """
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    if device is not None and as_device("default_rng", device) is not seed.device:
        raise ValueError(f"default_rng: the generator is on {seed.device}; pass a seed instead")
    return seed


class Generator:
    """Draws from Philox4x32-10. Make one with `default_rng`.

    A seed gives the same integers and uniforms on every device, though not NumPy's. Parameters are
    scalars or arrays that broadcast to `size`. Without a size, scalars give a 0-d array.
    """

    def __init__(self, seed: Any = None, *, device: DeviceLike | None = None) -> None:
        if not isinstance(seed, np.random.SeedSequence):
            try:
                seed = np.random.SeedSequence(_as_entropy(seed))
            except (TypeError, ValueError) as error:
                raise type(error)(
                    "default_rng: seed must be a non-negative integer, a sequence of them or None, "
                    f"got {type(seed).__name__}"
                ) from None
        self.device = as_device("default_rng", device)
        self._key = int(seed.generate_state(1, np.uint64)[0])
        self._draws = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        if {name: type(value) for name, value in state.items()} != _STATE:
            raise ValueError(
                "pickle: this generator's state is damaged; make it again from its seed"
            )
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"<Generator (Philox) on {self.device}>"

    def random(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Uniform floats in [0, 1), as float32 or float64."""
        return self._standard("random", philox.UNIFORM, size, dtype, out)

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Normal floats of mean 0 and standard deviation 1, as float32 or float64."""
        return self._standard("standard_normal", philox.NORMAL, size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Array:
        """Uniform float64 in [low, high)."""
        low, high = self._real("uniform", low), self._real("uniform", high)
        shape, width = _shape("uniform", size, low, high), high - low
        if _holds(
            ~apply(ops.ISFINITE, width) if type(width) is Tensor else not math.isfinite(width)
        ):
            raise OverflowError("uniform: high - low must be finite")
        if _holds(width < 0):
            raise ValueError("uniform: high must not be below low")
        return Array(self._draw(philox.UNIFORM[FLOAT64], shape) * width + low)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """Normal float64 of mean `loc` and standard deviation `scale`."""
        loc, scale = self._real("normal", loc), self._scale("normal", scale)
        shape = _shape("normal", size, loc, scale)
        return Array(self._draw(philox.NORMAL[FLOAT64], shape) * scale + loc)

    def exponential(self, scale: Any = 1.0, size: Size = None) -> Array:
        """Exponential float64 of mean `scale`."""
        scale = self._scale("exponential", scale)
        return Array(self._exponential(_shape("exponential", size, scale)) * scale)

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
        low, high = (self._parameter("integers", end, INTEGRAL) for end in ends)
        shape, gap = _shape("integers", size, low, high), int(not endpoint)
        if not math.prod(shape):
            return Array(self.device._backend.empty(shape, dtype))
        (least, _), (_, greatest) = _extremes(low), _extremes(high)
        limits = (0, 1) if dtype is BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if least < limits[0] or greatest - gap > limits[1]:
            raise ValueError(f"integers: the range is out of bounds for {dtype}; use a wider dtype")
        if _is_empty(low, high, gap):
            raise ValueError(f"integers: low must be {'below' if gap else 'at most'} high")
        start = _wrapped(low)
        offsets = self._draw(philox.BELOW, shape, _wrapped(_wrapped(high) - start + (1 - gap)))
        result = (offsets + start).astype(dtype)
        if dtype is not BOOL:
            result.bounded((least, greatest - gap))
        return Array(result)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """0 to `x` - 1 in random order, or a copy of an array shuffled along `axis`."""
        items, count = self._population("permutation", x, axis)
        order = self._permutation(max(count, 0))
        return Array(order if items is None else _take(items, order, axis))

    def shuffle(self, x: Array, axis: int = 0) -> None:
        """Put an array's slices along `axis` in random order, in place."""
        items = self._here("shuffle", tensor_of("shuffle", x))
        check_writable("shuffle", items)
        order = self._permutation(items.shape[as_axis("shuffle", axis, items.ndim)])
        items.assign(_take(items, order, axis))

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
        shape = _shape("choice", size)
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

    def _draw(self, signature: Signature, shape: Shape, *operands: Any) -> Tensor:
        with _counting:
            number, self._draws = self._draws, self._draws + 1
        index = self.device._backend.arange(math.prod(shape)).reshape(shape)
        return apply(signature, index, number, self._key, *operands)

    def _standard(
        self, function: str, signatures: dict[DType, Signature], size: Size, dtype: Any, out: Any
    ) -> Array:
        dtype = as_dtype(function, dtype)
        if dtype not in signatures:
            raise TypeError(f"{function}: dtype must be float32 or float64, got {dtype}")
        if out is None:
            return Array(self._draw(signatures[dtype], _shape(function, size)))
        target = self._here(function, tensor_of(function, out))
        if target.dtype is not dtype:
            raise TypeError(f"{function}: out is {target.dtype}; pass dtype={target.dtype}")
        if size is not None and as_shape(function, size) != target.shape:
            raise ValueError(f"{function}: size {size} is not the shape of out, {target.shape}")
        check_writable(function, target)
        out[...] = Array(self._draw(signatures[dtype], target.shape))
        return out

    def _exponential(self, shape: Shape) -> Tensor:
        return -apply(ops.LOG1P, -self._draw(philox.UNIFORM[FLOAT64], shape))

    def _permutation(self, count: int) -> Tensor:
        return _argsort(self._draw(philox.BELOW, as_shape("permutation", count), 0))

    def _distinct(self, count: int, wanted: int) -> Tensor:
        """From a large population: a few too many with replacement, less the repeats."""
        drawn = 2 * wanted + 64
        if count <= 4 * drawn:
            return self._permutation(count)[:wanted].copy()
        while True:
            draws = self.integers(count, size=drawn)._tensor
            order = _argsort(draws)
            ranked = _take(draws, order, 0)
            order[1:] = where(apply(ops.EQUAL, ranked[1:], ranked[:-1]), drawn, order[1:])
            firsts = sort(Array(order))._tensor[:wanted]
            if _holds(firsts[-1] < drawn):
                return _take(draws, firsts, 0)

    def _weighted(self, weights: Tensor, wanted: int, replace: bool) -> Tensor:
        if replace:
            # Integer sums are exact: they never decrease, and are the same on every device.
            ends = cumulative_sum(Array((weights * 2.0**62).astype(INT64)))
            tickets = self._draw(philox.BELOW, (wanted,), ends._tensor[-1]).astype(INT64)
            return searchsorted(ends, Array(tickets), side="right")._tensor
        possible = weights > 0
        if _holds(weights.backend.reduce("sum", possible.astype(INT64), (0,)) < wanted):
            raise ValueError(f"choice: fewer than {wanted} entries of p are above zero")
        # A race of exponential clocks, each as fast as its weight.
        times = apply(ops.LOG, self._exponential(weights.shape)) - apply(ops.LOG, weights)
        return _argsort(where(possible, times, math.inf))[:wanted].copy()

    def _here(self, function: str, x: Tensor) -> Tensor:
        if x.backend is not self.device._backend:
            raise device_mismatch(function, x, self.device._backend.empty((0,), BOOL))
        return x

    def _array(self, function: str, value: Any) -> Tensor:
        array = value if type(value) is Array else asarray(value, device=self.device)
        return self._here(function, array._tensor)

    def _parameter(self, function: str, value: Any, kinds: str) -> Any:
        """A Python scalar or a tensor."""
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, int) or (isinstance(value, float) and "f" in kinds):
            return value
        if isinstance(value, float):
            return int(value) if value.is_integer() else as_int(function, "a bound", value)
        x = self._array(function, value)
        check_kind(function, x.dtype, kinds)
        return x

    def _real(self, function: str, value: Any) -> Any:
        x = self._parameter(function, value, REAL)
        return x.astype(FLOAT64) if type(x) is Tensor else float(x)

    def _scale(self, function: str, value: Any) -> Any:
        scale = self._real(function, value)
        if _holds(scale < 0):
            raise ValueError(f"{function}: scale must not be negative")
        return scale

    def _population(self, function: str, value: Any, axis: int) -> tuple[Tensor | None, int]:
        """The array to pick from, if there is one, and how many there are to pick from."""
        if isinstance(value := unboxed(value), (int, np.integer)):
            return None, int(value)
        items = self._array(function, value)
        return items, items.shape[as_axis(function, axis, items.ndim)]

    def _probabilities(self, p: Any, count: int) -> Tensor:
        given = self._array("choice", p)
        check_kind("choice", given.dtype, REAL)
        if given.shape != (count,) or not count:
            raise ValueError(f"choice: p must have shape ({count},), got {given.shape}")
        weights = given.astype(FLOAT64)
        total = weights.backend.reduce("sum", where(weights < 0, math.nan, weights), (0,))
        slack = math.sqrt(np.finfo(given.dtype if given.dtype.kind == "f" else FLOAT64).eps)
        if not _holds(abs(total - 1) <= slack):
            raise ValueError("choice: p must be non-negative and sum to 1")
        return weights


def _as_entropy(seed: Any) -> Any:
    if isinstance(seed, (Array, np.ndarray)):
        return seed.tolist()
    return list(map(unboxed, seed)) if isinstance(seed, (list, tuple)) else seed


def _shape(function: str, size: Size, *parameters: Any) -> Shape:
    shapes = [x.shape for x in parameters if type(x) is Tensor]
    wanted = None if size is None else as_shape(function, size)
    common = broadcast_shapes(function, *shapes, wanted or ()) if shapes else wanted or ()
    if wanted not in (None, common):
        raise ValueError(f"{function}: parameters of shapes {shapes} do not fit size {wanted}")
    return common


def _holds(condition: Tensor | bool) -> bool:
    """Whether a condition is true anywhere."""
    if not isinstance(condition, Tensor):
        return condition
    return bool(condition.size and _extremes(condition, ("max",))[0])


def _extremes(x: Tensor | int, kinds: tuple[Reduction, ...] = ("min", "max")) -> list[int]:
    if not isinstance(x, Tensor):
        return [int(x)] * len(kinds)
    backend, axes = x.backend, tuple(range(x.ndim))
    return [int(backend.peek(backend.reduce(kind, x, axes) if axes else x)) for kind in kinds]


def _is_empty(low: Any, high: Any, gap: int) -> bool:
    """Whether low > high - gap anywhere. A Python integer may lie outside an array's dtype."""
    if type(low) is Tensor and type(high) is Tensor:
        return _holds(low >= high if gap else low > high)
    return _extremes(low, ("max",))[0] > _extremes(high, ("min",))[0] - gap


def _wrapped(x: Any) -> Any:
    return x.astype(UINT64) if type(x) is Tensor else x % 2**64


def _argsort(keys: Tensor) -> Tensor:
    return argsort(Array(keys))._tensor


def _take(items: Tensor, indices: Tensor, axis: int) -> Tensor:
    return Array(items)[(slice(None),) * (axis % items.ndim) + (Array(indices),)]._tensor
