"""The class of ufuncs, with the methods that fold a binary one."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axes, as_axis, is_unreadable
from .._api.array_object import Array, check_writable
from .._api.composite import composite_of_numbers
from .._api.implicit import not_an_array
from .._api.lending import sharing_uploads, writes_to
from .._api.selection import checked
from .._api.signatures import Immutable
from .._api.subscript import as_index, scatter_operands
from .._core.accumulation import Accumulation, ScatterAdd
from .._core.dtypes import DType, as_dtype, narrowed
from .._core.primitives import Scatter, Select
from . import _ufunc_folds as folds
from ._common import cut, refuse
from ._operands import ArrayLike, as_array, as_arrays, cast_to, is_scalar, store
from ._ufunc_call import Elementwise, mask_of
from ._ufunc_formulas import lcm_or_zero

_NO_VALUE: Any = np._NoValue  # type: ignore[attr-defined]

# The functions that the device folds with one primitive, and those that a tree can fold.
_PRIMITIVE: dict[str, Accumulation] = {
    "add": "sum", "logical_or": "sum", "multiply": "prod", "logical_and": "prod",
    "maximum": "max", "minimum": "min",
}  # fmt: skip
_REORDERABLE = {
    *_PRIMITIVE, "bitwise_and", "bitwise_or", "bitwise_xor", "fmax", "fmin", "gcd", "hypot", "lcm",
    "logaddexp", "logaddexp2", "logical_xor",
}  # fmt: skip
# NumPy keeps the order of the last two, but on the bools that they fold it makes no difference.
_ASSOCIATIVE = _REORDERABLE | {"equal", "not_equal"}
# The low bits of these depend on the operands' low bits alone.
_WRAPPING = {"add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"}
_EXTREMES = {"maximum", "minimum", "fmax", "fmin"}
_LOGICAL = {"logical_and", "logical_or", "logical_xor"}


def _fits(number: Any, dtype: DType) -> bool:
    limits = np.iinfo(dtype)
    return np.isrealobj(number) and limits.min <= np.asarray(number).item() <= limits.max


@functools.cache
def _fold_dtype(twin: np.ufunc, given: DType, wanted: DType | None, out: DType | None) -> DType:
    options: Any = {} if wanted is None else {"signature": (wanted, None, None)}
    loop = twin.resolve_dtypes((out, given, None), casting="unsafe", reduction=True, **options)  # type: ignore[arg-type]
    if len(set(loop)) > 1:
        raise TypeError(f"{twin.__name__}: cannot fold {given}, since its result has another dtype")
    return as_dtype(twin.__name__, loop[0])


def _finish(function: str, result: Array, out: Any) -> Array:
    target = out[0] if type(out) is tuple and len(out) == 1 else out
    if type(target) is Array and target.shape != result.shape:
        raise ValueError(f"{function}: the result has shape {result.shape}, but out {target.shape}")
    return store(function, result, None if out is Ellipsis else out, casting="unsafe")


class ufunc(Elementwise, Immutable):
    """A function of each element, with NumPy's broadcasting, promotion, keywords and methods.

    >>> import array_api_gpu.numpy as np
    >>> np.maximum.accumulate(np.asarray([1, 3, 2, 5])).tolist()
    [1, 3, 3, 5]
    """

    __module__ = "array_api_gpu.numpy"

    @sharing_uploads
    def reduce(
        self,
        array: ArrayLike,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = _NO_VALUE,
        where: Any = True,
    ) -> Array:
        """Combine the elements along `axis` into one, from `initial`, where `where` holds."""
        name, x = self._folded("reduce", array, dtype, out)
        axes = () if not x.ndim and axis in (0, -1) else as_axes(name, axis, x.ndim)
        if len(axes) > 1 and self.__name__ not in _REORDERABLE:
            raise ValueError(f"{name}: the order matters to this function, so give one axis")
        start: Any = None
        identity: Any = None
        if self.identity is not None and initial is not None:
            identity = np.asarray(self.identity).astype(x.dtype).item()
        if initial is not _NO_VALUE and initial is not None:
            start = cast_to(as_arrays(name, x, initial)[1], x.dtype)
            if start.ndim:
                raise ValueError(f"{name}: initial must be a scalar, got shape {start.shape}")
        mask = None if where is True else xp.broadcast_to(mask_of(name, where, x.device), x.shape)
        count = math.prod(x.shape[axis] for axis in axes)
        if start is None and identity is None and (mask is not None or not count):
            reason = "where=" if count else "an axis of no elements"
            raise ValueError(f"{name}: there is no identity, so {reason} needs initial=")
        if start is None and identity is not None and not (count and self._primitive(x.dtype)):
            start = xp.full((), identity, dtype=x.dtype, device=x.device)
        if mask is not None and self.__name__ in _REORDERABLE:
            # Those without an identity are idempotent: the start may be counted many times.
            x, mask = xp.where(mask, x, start if identity is None else identity), None
        total = self._total(x, axes, start, mask)
        if keepdims:
            total = total.reshape([1 if axis in axes else n for axis, n in enumerate(x.shape)])
        return _finish(name, total, out)

    def _total(self, x: Array, axes: Any, start: Any, mask: Array | None) -> Array:
        kept = [axis for axis in range(x.ndim) if axis not in axes]
        shape = tuple(x.shape[axis] for axis in kept)
        count = math.prod(x.shape[axis] for axis in axes)
        if not count:
            return xp.broadcast_to(start, shape).copy()

        def stacked(y: Array) -> Array:
            return y.transpose((*axes, *kept)).reshape((count, *shape))

        if kind := self._primitive(x.dtype):
            options = {"dtype": x.dtype} if kind in ("sum", "prod") else {}
            total = getattr(xp, kind)(x, axis=axes, **options)
        elif self.__name__ in ("fmax", "fmin") and x.dtype.kind == "f":
            largest, gaps = self.__name__ == "fmax", xp.isnan(x)
            numbers = xp.where(gaps, -math.inf if largest else math.inf, x)
            total = xp.where(
                gaps.all(axes), math.nan, (xp.max if largest else xp.min)(numbers, axis=axes)
            )
        elif mask is None and self._may_regroup(folds.tree_reduce, [stacked(x)], start=start):
            total = folds.tree_reduce(self._formula, stacked(x))
        elif self.__name__ == "subtract":
            x = stacked(x if mask is None else xp.where(mask, x, 0))
            start, x = (x[0], x[1:]) if start is None else (start, x)
            total = xp.sum(x, axis=0, dtype=x.dtype)
        elif start is None:
            return folds.serial_reduce(self._formula, stacked(x)[0].copy(), stacked(x)[1:], None)
        else:
            each = None if mask is None else stacked(mask)
            return folds.serial_reduce(self._formula, start, stacked(x), each)
        return total if start is None else self._formula(start, total)

    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: Any = None, out: Any = None
    ) -> Array:
        """The running results of `reduce` along one axis."""
        name, x = self._folded("accumulate", array, dtype, out)
        axis = self._one_axis(name, x, axis)
        kind = self._primitive(x.dtype)
        if self.__name__ == "subtract":
            kind, x = "sum", xp.concat([cut(x, axis, 0, 1), -cut(x, axis, 1)], axis=axis)
        if kind in ("sum", "prod"):
            totals = getattr(xp, f"cumulative_{kind}")(x, axis=axis, dtype=x.dtype)
        else:
            x = xp.moveaxis(x, axis, 0)
            scan = folds.tree_scan if self._may_regroup(folds.tree_scan, [x]) else folds.serial_scan
            totals = xp.moveaxis(scan(self._formula, x), 0, axis)
        return _finish(name, totals, out)

    @sharing_uploads
    def reduceat(
        self, array: ArrayLike, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None
    ) -> Array:
        """`reduce` from each index up to the next, or of one element if the next is no larger."""
        name, x = self._folded("reduceat", array, dtype, out)
        axis = self._one_axis(name, x, axis)
        x, index = xp.moveaxis(x, axis, 0), as_index(name, indices, x._tensor)
        if index.ndim != 1:
            raise ValueError(f"{name}: indices must have one axis, got shape {index.shape}")
        start = Array(checked(name, [index], x.shape[:1], [axis])[0])
        totals = folds.rows(x, start)
        if index.size:
            if index.backend.ranges([index])[0][0] < 0:
                refuse(Array(index < 0), IndexError, f"{name}: indices cannot be negative")
            stop = xp.concat([start[1:], xp.full_like(start[:1], len(x))])
            function, terms = (add, -x) if self.__name__ == "subtract" else (self, x)
            is_tree = function._may_regroup(folds.tree_segments, [totals, terms], start + 1, stop)
            segments = folds.tree_segments if is_tree else folds.serial_segments
            totals = segments(function._formula, totals, terms, start + 1, stop)
        return _finish(name, xp.moveaxis(totals, 0, axis), out)

    def outer(self, A: ArrayLike, B: ArrayLike, /, **options: Any) -> Any:
        """The function of each pair of elements, with the axes of `A` and then those of `B`."""
        name = self._binary("outer")
        if is_scalar(A) and is_scalar(B):
            return self(A, B, **options)
        a, b = as_arrays(name, A, B)
        return self(a[(..., *[None] * b.ndim)], b, **options)

    @writes_to("a")
    @composite_of_numbers
    def at(self, a: Array, indices: Any, b: ArrayLike = None, /) -> None:
        """Apply the function to `a[indices]` in place, once for each time that an index occurs.

        >>> import array_api_gpu.numpy as np
        >>> counts = np.asarray([0, 0, 0])
        >>> np.add.at(counts, [0, 2, 2], 1)
        >>> counts.tolist()
        [1, 0, 2]
        """
        name = f"{self.__name__}.at"
        if type(a) is not Array:
            raise not_an_array(name, a)
        if self.nout > 1 or self.signature or (b is None) != (self.nin == 1):
            wanted = "no second operand" if self.nin == 1 else "a second operand"
            raise ValueError(f"{name}: needs an elementwise function of one result, and {wanted}")
        check_writable(name, a._tensor)
        # As in NumPy, a Python scalar has its own dtype here.
        values = as_arrays(name, a, False if b is None else b)[1]
        loop = self._loop((a, values)[: self.nin], None, "unsafe")
        function, fitted = self._narrowed(a.dtype, loop, values, b)
        values = values if fitted is None else fitted
        view, spread, *key = scatter_operands(name, a._tensor, indices, values._tensor)
        if not spread.size:
            return
        if fitted is not None and (kind := function._primitive(a.dtype)):
            ScatterAdd(kind)(view, spread, *key)
            return

        # Sorting brings together the values for one element, in their order.
        flat = [Array(index).reshape(-1) for index in key]
        place = flat[0]
        for index, size in zip(flat[1:], view.shape[1:]):
            place = place * size + index
        order = xp.argsort(place)
        ordered = folds.rows(place, order)
        start, stop = (ordered.searchsorted(place, side) for side in ("left", "right"))
        terms = folds.rows(Array(spread).reshape((place.size, *view.shape[len(key) :])), order)
        key = [index._tensor for index in flat]
        totals = Array(Select()(view, *key))

        def combine(x: Array, y: Array) -> Array:
            return cast_to(function(*(x, y)[: self.nin]), a.dtype)

        if fitted is not None:
            if function._may_regroup(folds.tree_segments, [totals, terms], start, stop):
                totals = folds.tree_segments(combine, totals, terms, start, stop)
            else:
                totals = folds.serial_segments(
                    combine, totals, cast_to(terms, loop[1]), start, stop
                )
        elif self.__name__ in _LOGICAL:
            truths = cast_to(totals, xp.bool), cast_to(terms, xp.bool)
            totals = cast_to(folds.tree_segments(self, *truths, start, stop), a.dtype)
        elif self.__name__ in _EXTREMES and a.dtype.kind in "iu" and loop[0].kind != "c":
            totals = self._narrowing_extremes(totals, terms, start, stop)
        else:
            totals = folds.serial_segments(combine, totals, terms, start, stop)
        Scatter()(view, totals._tensor, *key)

    def _may_regroup(
        self, tree: Any, operands: list[Array], *bounds: Array, start: Array | None = None
    ) -> bool:
        """Whether the fold `tree` gives what going in order would. For `lcm`, that is a wait."""
        if self.__name__ != "lcm":
            return self.__name__ in _ASSOCIATIVE
        if any(map(is_unreadable, (*operands, *bounds, start))):
            return False

        # It is associative until it overflows. With the zeros taken out, a zero marks that.
        def nonzero(x: Array) -> Array:
            return xp.where(x == 0, 1, x)

        operands = list(map(nonzero, operands))
        if bounds:  # If one multiple of everything fits, the segments need no costlier fold.
            everything = xp.concat(operands, axis=None)
            if not everything.size or folds.tree_reduce(lcm_or_zero, everything):
                return True
        totals = tree(lcm_or_zero, *operands, *bounds)
        return bool(xp.all(totals if start is None else lcm_or_zero(nonzero(start), totals)))

    def _narrowed(
        self, dtype: DType, loop: Any, values: Array, given: Any
    ) -> tuple[ufunc, Array | None]:
        """A function and values in `dtype` with which `at` may go in any order, if there are any.

        NumPy computes in the dtypes of `loop`, and casts to `dtype` after each element.
        """
        name, wide = self.__name__, loop[0]
        if name not in _ASSOCIATIVE | {"subtract"} or loop[-1] is not wide:
            return self, None
        whole = values.dtype.kind in "iu"
        if wide is dtype or (wide.kind == dtype.kind and dtype.kind in "fc"):
            harmless = True
        elif name in _LOGICAL or (dtype.kind == "b" and name in ("subtract", "gcd", "lcm")):
            harmless = False  # no loop of the function takes the target's dtype and keeps it
        elif dtype.kind in "fc":
            harmless = name in ("add", "subtract")  # the imaginary parts are dropped
        elif dtype.kind != "b" and name in _EXTREMES:
            harmless = is_scalar(given) and _fits(given, dtype)
        elif whole and name in (("multiply", "bitwise_or") if dtype.kind == "b" else _WRAPPING):
            harmless = True
        else:
            # This wait takes the place of the one for the length of a serial fold.
            closed = name in _WRAPPING | _EXTREMES | {"gcd", "lcm"} and not is_unreadable(values)
            harmless = closed and bool(xp.all(cast_to(values, dtype) == values))
        if not harmless:
            return self, None
        values = cast_to(values, dtype)
        return (add, -values) if name == "subtract" else (self, values)

    def _narrowing_extremes(self, totals: Array, terms: Array, start: Array, stop: Array) -> Array:
        """The segments of a maximum or a minimum, whose terms the integer totals may not hold.

        A term that wins but does not fit replaces the total, so all that came before it is lost.
        """
        limits, largest = np.iinfo(totals.dtype), self.__name__ in ("maximum", "fmax")
        neutral = limits.min if largest else limits.max
        wide = cast_to(terms, xp.float64) if terms.dtype.kind == "f" else terms
        above, below = wide > limits.max, wide < limits.min
        replaces, loses = (above, below) if largest else (below, above)
        if self.__name__ in ("fmax", "fmin"):
            loses = loses | xp.isnan(terms)
        else:
            replaces = replaces | xp.isnan(terms)
        terms = xp.where(loses, neutral, cast_to(terms, totals.dtype))
        return folds.restarting_segments(self._formula, totals, terms, start, stop, replaces)

    def _primitive(self, dtype: DType) -> Accumulation | None:
        """The kind of primitive that folds this function in `dtype`, if there is one."""
        kind = _PRIMITIVE.get(self.__name__)
        return None if dtype.kind == "c" and kind in ("min", "max") else kind

    def _binary(self, method: str) -> str:
        name = f"{self.__name__}.{method}"
        if self.nin != 2 or self.signature or (self.nout > 1 and method != "outer"):
            raise ValueError(
                f"{name}: needs an elementwise function of two operands and one result"
            )
        return name

    def _folded(self, method: str, array: Any, dtype: Any, out: Any) -> tuple[str, Array]:
        """The method's name, and its operand in the dtype of the fold."""
        name = self._binary(method)
        target = out[0] if type(out) is tuple and len(out) == 1 else out
        device, stored = (target.device, target.dtype) if type(target) is Array else (None, None)
        x = as_array(name, array, device)
        wanted = None if dtype is None else as_dtype(name, dtype)
        sources = [each for each in (x.dtype, wanted, stored) if each is not None]
        return name, cast_to(
            x, narrowed(_fold_dtype(self._twin, x.dtype, wanted, stored), *sources)
        )

    def _one_axis(self, name: str, x: Array, axis: Any) -> int:
        if not x.ndim:
            raise TypeError(f"{name}: needs an array with an axis, got a scalar")
        if axis is None and x.ndim > 1:
            raise ValueError(f"{name}: works along one axis, so axis cannot be None")
        return as_axis(name, axis or 0, x.ndim)


class Product(ufunc):
    """A ufunc of whole vectors and matrices, which are the last axes unless `axes` names others."""

    __module__ = "array_api_gpu.numpy"

    def __init__(
        self, name: str, signature: str, ranks: tuple[int, int], formula: Any, doc: str
    ) -> None:
        def checked_formula(a: Array, b: Array) -> Array:
            if a.ndim < ranks[0] or b.ndim < ranks[1]:
                raise ValueError(f"{name}: shapes {a.shape} and {b.shape} do not fit {signature}")
            return formula(a, b)

        super().__init__(np.matmul, checked_formula, doc)
        self.__name__ = self.__qualname__ = name
        self._twin = getattr(np, name, np.matmul)
        self.signature = signature

    def _call(self, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        name = self.__name__
        axes, axis, keepdims = (options.pop(key, None) for key in ("axes", "axis", "keepdims"))
        if "where" in options or (name != "vecdot" and (axis is not None or keepdims)):
            raise TypeError(f"{name}: takes no where=, and only vecdot takes axis= and keepdims=")
        if axes is not None and axis is not None:
            raise TypeError(f"{name}: give axis or axes, not both")
        if axes is None and axis is None and not keepdims:
            return super()._call(args, options)
        inputs, (out,) = self._split(args, options.pop("out", None))
        axes = [-1 if axis is None else axis] * (2 + bool(keepdims)) if axes is None else axes
        if not 2 <= len(axes) <= 3:
            raise ValueError(f"{name}: axes needs an entry for each operand and for the result")
        cores = [entry if isinstance(entry, tuple) else (entry,) for entry in axes]
        moved = [
            xp.moveaxis(x, core, tuple(range(-len(core), 0)))
            for x, core in zip(as_arrays(name, *inputs), cores)
        ]
        result = super()._call(tuple(moved), options)
        result = result[..., None] if keepdims else result
        for core in cores[2:]:
            result = xp.moveaxis(result, tuple(range(-len(core), 0)), core)
        return store(name, result, out, casting=options.get("casting", "same_kind"))


# This ufunc is defined here because `subtract` folds by adding the negated terms.
add = ufunc(np.add, xp.add, "`x1 + x2`.", plain=True)
