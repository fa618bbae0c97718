"""Functions that apply a user's function. It gets arrays on the device, never NumPy's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.arguments import as_axes, as_axis, is_unreadable
from .._api.array_object import Array
from ._operands import ArrayLike, as_array, as_arrays, cast_to, device_of, scalars_only

__all__ = ["apply_along_axis", "apply_over_axes", "piecewise", "vectorize"]


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """Call `func1d` on each line along `axis`, whose place the result's axes take."""
    x = as_array("apply_along_axis", arr)
    axis = as_axis("apply_along_axis", axis, x.ndim)
    lines = xp.moveaxis(x, axis, -1)
    if 0 in lines.shape[:-1]:
        raise ValueError(f"apply_along_axis: an array of shape {x.shape} has no line to call it on")
    results = [
        as_array("apply_along_axis", func1d(lines[(*index, ...)], *args, **kwargs), x.device)
        for index in np.ndindex(lines.shape[:-1])
    ]
    first = results[0]
    joined = xp.reshape(cast_to(xp.stack(results), first.dtype), lines.shape[:-1] + first.shape)
    return xp.moveaxis(joined, tuple(range(-first.ndim, 0)), tuple(range(axis, axis + first.ndim)))


def apply_over_axes(func: Callable[..., Any], a: ArrayLike, axes: Any) -> Array:
    """Call `func(x, axis)` for each axis in turn, keeping those that it removes."""
    x = as_array("apply_over_axes", a)
    for axis in as_axes("apply_over_axes", axes, x.ndim):
        result = func(x, axis)
        if x.ndim - result.ndim not in (0, 1):
            raise ValueError("apply_over_axes: the function may remove one axis at most")
        x = result if result.ndim == x.ndim else xp.expand_dims(result, axis)
    return x


def piecewise(x: ArrayLike, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Array:
    """Each function or constant where its condition holds; an extra last one where none does."""
    x = as_array("piecewise", x, device_of(condlist))
    conditions = cast_to(as_array("piecewise", condlist, x.device), xp.bool)
    single = not conditions.ndim or (x.ndim and conditions.ndim == 1)
    masks = [conditions] if single else list(conditions)
    if len(funclist) == len(masks) + 1:
        masks.append(~functools.reduce(xp.logical_or, masks))
    if len(funclist) != len(masks):
        raise ValueError(
            f"piecewise: needs {len(masks)} functions or one more, got {len(funclist)}"
        )
    result = xp.zeros_like(x)
    for mask, piece in zip(masks, funclist):
        if not callable(piece):
            result[mask] = piece
        elif is_unreadable(mask):
            result[mask] = piece(x[mask], *args, **kw)
        elif (chosen := x[mask]).size:
            result[mask] = piece(chosen, *args, **kw)
    return result


class vectorize:
    """Call a function of scalars for each element of the broadcast arguments, as 0-d arrays.

    This is a Python loop, and each `if` on an element waits for the device. A function that is
    written with `where` takes whole arrays, and needs no `vectorize`.
    """

    def __init__(
        self,
        pyfunc: Any = None,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Any = None,
        cache: bool = False,
        signature: None = None,
    ) -> None:
        if signature is not None:
            raise NotImplementedError("vectorize: signature is not supported; use apply_along_axis")
        self.pyfunc, self.otypes, self.excluded = pyfunc, otypes, set(excluded or ())
        self.__name__ = getattr(pyfunc, "__name__", "vectorize")
        self.__doc__ = doc or getattr(pyfunc, "__doc__", None)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:  # a decorator with options
            return vectorize(args[0], self.otypes, self.__doc__, self.excluded)
        given: dict[Any, Any] = dict(enumerate(args)) | kwargs
        keys = [key for key in given if key not in self.excluded]
        if scalars_only(*(given[key] for key in keys)):
            return self.pyfunc(*args, **kwargs)
        arrays = xp.broadcast_arrays(*as_arrays("vectorize", *(given[key] for key in keys)))
        shape, device = arrays[0].shape, arrays[0].device
        if not arrays[0].size:
            if self.otypes is None:
                raise ValueError("vectorize: needs otypes for arrays with no elements")
            outputs = [xp.empty(shape, dtype=dtype, device=device) for dtype in self.otypes]
            return outputs[0] if len(outputs) == 1 else tuple(outputs)
        results = []
        for index in np.ndindex(shape):
            now = given | {key: x[index] for key, x in zip(keys, arrays)}
            results.append(self.pyfunc(*[now.pop(i) for i in range(len(args))], **now))
        several = isinstance(results[0], tuple)
        outputs = []
        for number, column in enumerate(zip(*results) if several else [results]):
            dtype = (
                self.otypes[number]
                if self.otypes
                else as_array("vectorize", column[0], device).dtype
            )
            outputs.append(
                xp.reshape(cast_to(as_array("vectorize", list(column), device), dtype), shape)
            )
        return tuple(outputs) if several else outputs[0]
