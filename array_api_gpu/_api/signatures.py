"""Between users' nested arguments and results, and the flat tensors and numbers of a trace."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator, Sequence
from types import BuiltinFunctionType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core.dtypes import ALL, SCALAR_TYPES
from .._core.tensor import Tensor
from .._devices.device import Device
from .._transforms.draws import Stateful
from .._transforms.trees import leaves, map_leaves, rebuilt
from .array_object import Array

NUMBERS = frozenset({*SCALAR_TYPES, *[dtype.type for dtype in ALL]})


class Immutable:
    """An object of the library's that never changes, and so can be part of a signature."""


IMMUTABLE = (
    NoneType, EllipsisType, str, bytes, range, type, np.dtype, Device, enum.Enum, frozenset,
    Immutable,
)  # fmt: skip
CALLABLES = FunctionType, BuiltinFunctionType, ModuleType, np.ufunc, functools.partial

Builder: TypeAlias = Callable[[Sequence[Any], Sequence[Any]], Any]
"""From a trace's flat results, and the arrays and generators among the arguments, to a result."""


class _Result(NamedTuple):
    """In a template, the nth of the flat results."""

    number: int


class _Argument(NamedTuple):
    """In a template, the very object that was passed as the nth array or generator."""

    number: int


def is_passed_by_reference(x: object) -> bool:
    return type(x) is Array or isinstance(x, Stateful)


def flattened(result: Any, given: Sequence[Any]) -> tuple[list[Tensor], Builder]:
    """The tensors in what a traced function returned, and what puts others in their places.

    `given` are the stand-ins that it got for arrays and generators.
    """
    tensors: list[Tensor] = []
    arguments = {id(x): number for number, x in enumerate(given)}
    template: list[Any] = []
    for x in leaves(result):
        if id(x) in arguments:
            template.append(_Argument(arguments[id(x)]))
        elif type(x) is Array:
            template.append(_Result(len(tensors)))
            tensors.append(x._tensor)
        elif type(x) in NUMBERS or isinstance(x, (*IMMUTABLE, *CALLABLES)):
            template.append(x)
        else:
            raise TypeError(
                "jit: the function must return arrays and numbers, or tuples, lists and dicts of "
                f"them, got {type(x).__module__}.{type(x).__qualname__}"
            )
    if type(result) is Array and tensors:
        return tensors, lambda values, _: _boxed(values[0])
    if (
        type(result) in (tuple, list)
        and all(type(x) is Array for x in result)
        and len(result) == len(tensors)
    ):
        kind = type(result)
        return tensors, lambda values, _: kind(map(_boxed, values))
    model = map_leaves(id, result)

    def items(values: Sequence[Any], arguments: Sequence[Any]) -> Iterator[Any]:
        for x in template:
            if type(x) is _Result:
                yield _boxed(values[x.number])
            else:
                yield arguments[x.number] if type(x) is _Argument else x

    return tensors, lambda values, arguments: rebuilt(model, items(values, arguments))


def _boxed(value: Any) -> Any:
    return Array(value) if type(value) is Tensor else value
