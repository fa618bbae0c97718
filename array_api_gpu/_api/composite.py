"""Compiling the library's own functions, so that a call costs one lookup whatever its body."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any, TypeVar, cast

from .._core.dtypes import FLOAT32, is_single, may_be_single
from .._core.errors import callers_frame
from .._core.program import Program
from .._core.stack import active, innermost, thread
from .._core.tensor import Backend, Tensor
from .._devices.device import Device
from .._devices.placement import open_default
from .._transforms.compiled import compile_body
from .._transforms.draws import Stateful
from .._transforms.memo import Memo
from .._transforms.numbers import HostProgram
from .._transforms.traced import number_of
from .._transforms.tracer import Tracer
from .._transforms.trees import leaves, map_leaves, rebuilt
from .array_object import Array, new
from .lending import call_beside
from .signatures import IMMUTABLE, NUMBERS, flattened, is_passed_by_reference

_Function = TypeVar("_Function", bound=Callable[..., Any])

_EXACT = frozenset({int, bool, str, NoneType})
_LONGEST_SEQUENCE = 32


def composite(function: _Function) -> _Function:
    """For a function whose work follows from its arrays' types and its other arguments' values.

    It has no side effect but on arrays and generators. If it turns out to need the values of an
    array or to upload one, that signature simply stays uncompiled.

    Under `jit` it sees the value of each traced float, for which that trace is then made.
    """
    return _compiling(function, lambda *args, **kwargs: function(*_known(args), **_known(kwargs)))


def composite_of_numbers(function: _Function) -> _Function:
    """`composite`, for a function that does the same with a traced number as with a Python one."""
    return _compiling(function, function)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn the user. A compiled call would not, so this keeps its signature from being compiled."""
    if (tracer := innermost(Tracer)) and tracer.inlines:
        raise TypeError(message)
    warnings.warn(message, category, stacklevel=callers_frame()[1])


def _known(arguments: Any) -> Any:
    def value_of(x: Any) -> Any:
        number = number_of(x._tensor) if type(x) is Array and x.dtype.kind in "fc" else None
        return number.specialise("") if number and number.is_pure else x

    has_numbers = any(type(x) is Array and number_of(x._tensor) for x in leaves(arguments))
    return map_leaves(value_of, arguments) if has_numbers else arguments


def _compiling(function: _Function, traced: Callable[..., Any]) -> _Function:
    memo = Memo()

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if active and (top := thread.top):
            return (function if top.selections is None else traced)(*args, **kwargs)
        if memo.rest:
            memo.rest -= 1
            return call_beside(function, args, kwargs)
        key, tensors, objects = [function, *kwargs], [], []  # type: ignore[var-annotated]
        if may_be_single and is_single():
            key.append(FLOAT32)
        if not _describe((*args, *kwargs.values()) if kwargs else args, key, tensors, objects):
            return call_beside(function, args, kwargs)
        backend = tensors[0].backend if tensors else _backend_of(objects, kwargs)
        if backend is None or backend.largest_compiled < 0:
            return function(*args, **kwargs)
        entry = backend.programs.get(signature := tuple(key))
        if type(entry) is not tuple:
            trace = functools.partial(_trace, function, args, kwargs, tensors)
            if (entry := memo.miss(backend, signature, tensors, trace)) is None:
                return function(*args, **kwargs)
        else:
            entry[0].is_reused = True
        compiled, build, is_direct = entry
        if not is_direct:
            values = compiled(tensors, objects) if _may_write(compiled.program, tensors) else None
            if values is None:
                return function(*args, **kwargs)
            given = is_direct is None and [*filter(is_passed_by_reference, leaves((args, kwargs)))]
            return build(values, given)
        if compiled.assumes and not compiled.holds_for(tensors):
            return function(*args, **kwargs)
        scalars = compiled.host(*objects) if compiled.host else compiled.constants
        result = new(Array)
        result._tensor = made = backend.bind(compiled.program, *tensors, *scalars)
        if compiled.facts:
            made.storage.facts = compiled.facts[0][1].copy()
        return result

    return cast(_Function, call)


def _may_write(program: Program, tensors: Sequence[Tensor]) -> bool:
    """Whether what it writes is writable, and shares no memory with another argument."""
    for place in program.written:
        storage = tensors[place].storage
        if storage.is_read_only or [x.storage for x in tensors].count(storage) > 1:
            return False
    return True


def _describe(
    values: Sequence[Any], key: list[Any], tensors: list[Tensor], objects: list[Stateful]
) -> bool:
    """Add arguments to a signature. Returns False if no signature can say all that they mean."""
    for x in values:
        if (kind := type(x)) is Array:
            tensors.append(tensor := x._tensor)
            key += tensor.backend, tensor.dtype, tensor.layout
        elif kind in _EXACT:
            key += kind, x
        elif kind is tuple or kind is list:
            key += kind, len(x)
            if len(x) > _LONGEST_SEQUENCE or not _describe(x, key, tensors, objects):
                return False
        elif kind in NUMBERS:
            key += kind, x if kind is float and x else repr(x)  # -0.0 is not 0.0
        elif isinstance(x, Stateful):
            key.append(kind)
            objects.append(x)
        elif kind is slice:
            key.append(kind)
            parts = x.start, x.stop, x.step
            if Array in map(type, parts) or not _describe(parts, key, tensors, objects):
                return False
        elif kind is Device:  # a key must not keep another domain alive
            key += kind, str(x)
        elif isinstance(x, IMMUTABLE):
            key += kind, x
        else:
            return False
    return True


def _backend_of(objects: Sequence[Stateful], kwargs: dict[str, Any]) -> Backend | None:
    """Where a call without arrays would make its result, if that is plain to see."""
    device = getattr(objects[0], "device", None) if objects else kwargs.get("device")
    if device is None:
        device = open_default()
    return device._backend if type(device) is Device else None


def _trace(
    function: Callable[..., Any], args: Any, kwargs: Any, tensors: Sequence[Tensor]
) -> tuple[Any, ...]:
    """The trace, what builds its result, and whether the program's output is that result. None
    for the last says that the result includes an argument."""
    found: list[Any] = []

    def body(tracer: Tracer, host: HostProgram, stand_ins: list[Tensor]) -> list[Tensor]:
        arrays = map(Array, stand_ins)
        given = [
            next(arrays)
            if type(x) is Array
            else x._stand_in(host)
            if isinstance(x, Stateful)
            else x
            for x in leaves((args, kwargs))
        ]
        own_args, own_kwargs = rebuilt((args, kwargs), given)
        result = function(*own_args, **own_kwargs)
        references = [*filter(is_passed_by_reference, given)]
        results, build = flattened(result, references)
        returns_argument = any(x is y for x in leaves(result) for y in references)
        found[:] = build, None if returns_argument else type(result) is Array
        return results

    compiled = compile_body(body, tensors, is_library=True)
    build, is_direct = found
    return (
        compiled,
        build,
        is_direct and compiled.returns_its_output and not compiled.program.written,
    )
