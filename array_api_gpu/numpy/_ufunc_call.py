"""Calling a ufunc: NumPy chooses the dtypes, and a formula over the namespace computes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.array_object import Array
from .._core.dtypes import (
    BOOL,
    SCALAR_TYPES,
    DType,
    as_dtype,
    is_single,
    may_be_single,
    narrowed,
    numpy_promote,
    promote,
    python_type_of,
    weakened,
)
from .._core.stack import active
from .._core.tensor import device_mismatch
from ._operands import as_array, beside, cast_to, device_of, in_numpy, is_number, is_scalar, store

_KEYWORDS = {"out", "where", "dtype", "casting", "order", "subok", "signature"}
_USUAL = {Array, *SCALAR_TYPES}
_NUMBERS = (*SCALAR_TYPES, np.number, np.bool)


def overrides_ufuncs(value: Any) -> bool:
    """Whether `value` is a wrapper, such as xarray's, that applies ufuncs itself."""
    method = getattr(type(value), "__array_ufunc__", None)
    return type(value) is not Array and method not in (None, np.ndarray.__array_ufunc__)


@functools.lru_cache(maxsize=4096)
def _loop(
    twin: np.ufunc, kinds: tuple[type, ...], signature: Any, casting: Any, single: bool
) -> tuple[DType, ...]:
    """The dtypes of NumPy's loop, for the classes of dtypes and of Python's scalars."""
    given = [BOOL if kind is bool else kind if kind in SCALAR_TYPES else kind() for kind in kinds]
    options = {} if signature is None else {"signature": signature}
    found = twin.resolve_dtypes((*given, *[None] * twin.nout), casting=casting, **options)
    loop = tuple(as_dtype(twin.__name__, dtype) for dtype in found)
    # A comparison stays exact, and a signature is the user's own choice.
    if single and signature is None and loop[-1] is not BOOL:
        sources = [kind for kind in given if isinstance(kind, np.dtype)]
        return tuple(narrowed(dtype, *sources) for dtype in loop)
    return loop


def _kind(operand: Any) -> type:
    if type(operand) is Array and is_number(operand):
        return python_type_of(operand.dtype)
    return type(operand) if type(operand) in SCALAR_TYPES else type(operand.dtype)


class Elementwise:
    """The part of `ufunc` that calls it. `twin` is NumPy's ufunc of the same name.

    A `plain` formula takes Python scalars too, as the standard's functions do.
    """

    signature: str | None = None

    def __init__(
        self, twin: np.ufunc, formula: Callable[..., Any], doc: str, plain: bool = False
    ) -> None:
        self.__name__ = self.__qualname__ = twin.__name__
        self.__doc__ = doc
        self.nin, self.nout, self.nargs = twin.nin, twin.nout, twin.nargs
        self.identity = twin.identity
        self.types = [loop for loop in twin.types if not set(loop) & set("gGmMO")]
        self.ntypes = len(self.types)
        self._twin, self._formula, self._plain = twin, formula, plain
        # The kinds of operands that need no conversion, and what to call with them. While float32
        # is the default, None comes first.
        self._direct: dict[tuple[type | None, ...], Callable[..., Any]] = {}

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, *args: Any, **options: Any) -> Any:
        """Apply the function to each element, with `out`, `where`, `dtype` and `casting`."""
        if (
            active
            and self.nout == 1
            and (number := in_numpy(self._twin, args, options)) is not None
        ):
            return number
        if options and len(options) == 1 == self.nout and len(args) == self.nin:
            out = options.get("out")
            if type(out) is type(args[0]) is Array and type(args[-1]) in _USUAL:
                return store(self.__name__, self(*args), out)
        if options or (active and any(type(x) is Array and is_number(x) for x in args)):
            return self._call(args, options)
        kinds: tuple[Any, ...] = tuple(
            [type(x._tensor.dtype) if type(x) is Array else type(x) for x in args]
        )
        if may_be_single and is_single():
            if (np.float64 in kinds or np.complex128 in kinds) and not all(map(is_scalar, args)):
                return self(*map(weakened, args))
            kinds = None, *kinds
        if direct := self._direct.get(kinds):
            return direct(*args)
        if len(args) != self.nin:
            return self._call(args, options)
        numbers = [x for x in args if isinstance(x, _NUMBERS)]
        arrays = [x for x in args if type(x) is Array]
        if len(numbers) == self.nin:
            self._direct[kinds] = self._twin
        if not arrays or len(arrays) + len(numbers) < self.nin:
            return self._call(args, options)
        operands = self._converted(args, None, "same_kind")
        # A formula that is not plain leaves it to `_converted` to compare the devices.
        if self._plain or self.nin == 1:
            if all(new is old for new, old in zip(operands, args)):
                self._direct[kinds] = self._formula
            elif isinstance(args[0], np.generic) and operands[1] is args[1]:
                self._direct[kinds] = _unboxing(self._formula, type(operands[0]), 0)
            elif isinstance(args[-1], np.generic) and operands[0] is args[0]:
                self._direct[kinds] = _unboxing(self._formula, type(operands[1]), 1)
        return self._formula(*operands)

    def _call(self, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        name = self.__name__
        if unknown := options.keys() - _KEYWORDS:
            raise TypeError(f"{name}: unexpected keyword argument {min(unknown)!r}")
        inputs, outs = self._split(args, options.get("out"))
        if not options and len(outs) == 1 and type(outs[0]) is Array:
            return self(*inputs, out=outs[0])
        where, casting = options.get("where", True), options.get("casting", "same_kind")
        everything = (*inputs, *outs, where)
        device = device_of(*everything)
        if any(map(overrides_ufuncs, everything)) or (not device and all(map(is_scalar, inputs))):
            return self._twin(*args, **options)
        order = options.get("order") or "K"
        if order not in ("C", "F", "A", "K"):
            raise ValueError(f"{name}: order must be 'C', 'F', 'A' or 'K', got {order!r}")
        inputs = tuple(map(weakened, inputs))
        with beside(*inputs):
            operands = [
                x if is_scalar(x) or is_number(x) else as_array(name, x, device) for x in inputs
            ]
        if all(map(is_scalar, operands)):
            loop = self._loop(operands, self._signature(options), casting)
            first = np.asarray(operands[0], loop[0])[()]
            operands[0] = xp.asarray(first, dtype=loop[0], device=device)
        results = self._formula(*self._converted(operands, self._signature(options), casting))
        if where is not True:
            where = mask_of(name, where, device_of(*operands))
        stored = []
        for result, out in zip(results if self.nout > 1 else (results,), outs):
            if where is not True and out is None:
                result = xp.where(where, result, False)
            if out is None and order in "CF":
                result = result.copy(order)
            stored.append(store(name, result, out, where, casting))
        return tuple(stored) if self.nout > 1 else stored[0]

    def _split(self, args: tuple[Any, ...], out: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The inputs, and an array or None for each output."""
        name, outs = self.__name__, args[self.nin :]
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"{name}: takes {self.nin} to {self.nargs} positional arguments, got {len(args)}"
            )
        if out is not None and out is not Ellipsis:
            if outs:
                raise TypeError(f"{name}: out is given both by position and by name")
            outs = out if type(out) is tuple else (out,)
            if len(outs) != self.nout:
                raise ValueError(f"{name}: out needs {self.nout} entries, got {len(outs)}")
        return args[: self.nin], (*outs, *[None] * (self.nout - len(outs)))

    def _signature(self, options: dict[str, Any]) -> Any:
        signature, dtype = options.get("signature"), options.get("dtype")
        if dtype is None:
            return signature
        if signature is not None:
            raise TypeError(f"{self.__name__}: give dtype or signature, not both")
        return (None,) * self.nin + (as_dtype(self.__name__, dtype),) * self.nout

    def _loop(self, operands: Any, signature: Any, casting: Any) -> tuple[DType, ...]:
        for x in operands:
            if type(x) is not Array and hasattr(x, "dtype"):
                as_dtype(self.__name__, x.dtype)
        kinds = [_kind(x if hasattr(x, "dtype") else _builtin(x)) for x in operands]
        return _loop(self._twin, tuple(kinds), signature, casting, is_single())

    def _converted(self, operands: Any, signature: Any, casting: Any) -> list[Any]:
        """Arrays and scalars, of which one is an array, as the formula takes them."""
        first, *others = (x for x in operands if type(x) is Array)
        for other in others:
            if other.device is not first.device:
                raise device_mismatch(self.__name__, first._tensor, other._tensor)
        converted = []
        for x, dtype in zip(operands, self._loop(operands, signature, casting)):
            if type(x) is Array:
                # A traced number stays one where a Python number would.
                stays = is_number(x) and self._plain and promote(dtype, _kind(x)) is dtype
                converted.append(
                    x
                    if stays and not all(map(is_number, operands))
                    else cast_to(as_array("", x) if x.dtype == dtype else x, dtype)
                )
                continue
            number = x.item() if hasattr(x, "dtype") else _builtin(x)
            if numpy_promote(dtype, type(number)) is not dtype:  # only under an unsafe cast
                number = np.asarray(number).astype(dtype).item()
            if not self._plain:
                number = xp.full((), number, dtype=dtype, device=first.device)
            converted.append(number)
        return converted


def _unboxing(formula: Callable[..., Any], kind: type, place: int) -> Callable[..., Any]:
    """`formula` for a NumPy scalar as one of its two operands, which is how `alpha * x` arrives."""
    if place:
        return lambda x, number: formula(x, kind(number))
    return lambda number, x: formula(kind(number), x)


def _builtin(number: Any) -> Any:
    """A Python scalar as its plain type, if it is of a subclass such as an enumeration."""
    return next(base(number) for base in SCALAR_TYPES if isinstance(number, base))


def mask_of(function: str, where: Any, device: Any) -> Array:
    """The argument `where` as an array of bools."""
    mask = as_array(function, where, device)
    if type(where) is Array and mask.dtype is not BOOL:
        raise TypeError(f"{function}: where must be an array of bool, got {mask.dtype}")
    return cast_to(mask, BOOL)
