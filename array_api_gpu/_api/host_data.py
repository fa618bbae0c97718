"""From what users hold on the host to a NumPy array of numbers, or an error that says why not."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from .._core.dtypes import SCALAR_TYPES, DType, as_dtype, is_single, narrowed
from .._core.layout import MAX_RANK

_SEQUENCES = (list, tuple)


def types_within(sequence: list[Any] | tuple[Any, ...]) -> set[type]:
    """The types of the items in nested lists and tuples, other than those containers."""
    found: set[type] = set()
    level = [sequence]
    for _ in range(MAX_RANK):
        types = set(map(type, chain.from_iterable(level)))
        nested = {kind for kind in types if issubclass(kind, _SEQUENCES)}
        found |= types - nested
        if not nested:
            return found
        level = list({id(x): x for x in chain.from_iterable(level) if type(x) in nested}.values())
    raise ValueError(f"asarray: the lists are nested deeper than the limit of {MAX_RANK} axes")


def check_cast(function: str, source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "bc":
        raise TypeError(
            f"{function}: converting {source} to {target} would drop the imaginary part; "
            "take real(x) or abs(x) first"
        )


def as_host_array(
    function: str, obj: Any, dtype: DType | None, types: set[type] | None = None
) -> np.ndarray:
    """`obj` in `dtype` or a supported one, sharing its memory where it can.

    `types` is `types_within(obj)`, if the caller has it.
    """
    if types is None:
        types = types_within(obj) if isinstance(obj, _SEQUENCES) else {type(obj)}
    masked = sys.modules.get("numpy.ma")  # NumPy imports it on first use
    if masked and any(issubclass(kind, masked.MaskedArray) for kind in types):
        raise TypeError(f"{function}: a masked array would lose its mask; pass x.filled(value)")
    # Python's numbers go straight to `dtype`, so that NumPy checks their range.
    plain = types.issubset(SCALAR_TYPES) or type(obj) is range
    array = _read(function, obj, dtype if plain else None)
    if array.dtype.kind in "SUT":
        raise TypeError(
            f"{function}: strings are not supported; convert them to numbers or codes first "
            "(for packed bytes, use frombuffer)"
        )
    if array.dtype.kind == "O":
        _check_objects(function, array, dtype)
    elif dtype is None or array.dtype.kind not in "biufc":
        dtype = as_dtype(function, array.dtype)
        if isinstance(obj, (*_SEQUENCES, float, complex)) and is_single():
            dtype = narrowed(dtype, *_dtypes_within(obj, types))
    assert dtype is not None
    if array.dtype == dtype:
        return array
    check_cast(function, array.dtype, dtype)
    with np.errstate(all="ignore"):
        return array.astype(dtype)


def _dtypes_within(obj: Any, types: set[type]) -> Iterator[DType]:
    """The dtypes of the arrays in nested lists and tuples. Scalars do not count."""
    if all(issubclass(kind, (numbers.Number, np.generic)) for kind in types):
        return
    for item in obj:
        if isinstance(item, _SEQUENCES):
            yield from _dtypes_within(item, types)
        elif not isinstance(item, (numbers.Number, np.generic)):
            yield np.asarray(item).dtype.newbyteorder("=")


def _read(function: str, obj: Any, dtype: DType | None) -> np.ndarray:
    if hasattr(obj, "__dlpack__") and not hasattr(obj, "__array__"):
        return np.from_dlpack(obj)
    try:
        with np.errstate(all="ignore"):
            return np.asarray(obj, dtype)
    except (TypeError, ValueError) as error:
        if "inhomogeneous" in str(error):
            raise ValueError(
                f"{function}: the nested sequences are ragged; give them all the same length"
            ) from error
        if dtype is not None:  # a Python number that does not convert
            raise type(error)(f"{function}: {error}") from None
        raise
    except OverflowError as error:
        raise OverflowError(f"{function}: {error}; use a wider dtype") from None


def _check_objects(function: str, array: np.ndarray, dtype: DType | None) -> None:
    """Objects pass only if they are numbers and the caller says which dtype they become."""
    kinds = set(map(type, array.flat))
    others = sorted(k.__name__ for k in kinds if not issubclass(k, (numbers.Number, np.bool)))
    if others:
        raise TypeError(
            f"{function}: Python objects ({', '.join(others)}) are not supported; pass numbers, "
            "nested lists of them, or a dense array"
        )
    if dtype is None:
        if kinds == {int} and max(map(abs, array.flat)) >= 1 << 63:
            raise OverflowError(f"{function}: an integer needs over 64 bits; pass dtype=float64")
        raise TypeError(f"{function}: the numbers are held as Python objects; pass dtype=")
