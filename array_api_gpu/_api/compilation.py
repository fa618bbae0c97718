"""`jit`."""

from __future__ import annotations

import collections
import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from types import MethodType
from typing import Any, NamedTuple, overload

from .._core.dtypes import is_single
from .._core.errors import DeviceMismatchError
from .._core.layout import Layout
from .._core.program import Operand, view_of
from .._core.stack import innermost
from .._core.storage import Storage
from .._core.tensor import Tensor
from .._devices.placement import as_device, chosen_device
from .._transforms.batching import batches_after
from .._transforms.compiled import Compiled, compile_body
from .._transforms.draws import Stateful
from .._transforms.numbers import HostProgram
from .._transforms.traced import as_tensor, specialised
from .._transforms.tracer import Tracer, covering
from .._transforms.trees import (
    children,
    containers,
    is_nest,
    leaves,
    map_leaves,
    rebuilt,
    refill,
    static_part,
)
from .._transforms.watching import Watched
from .array_object import Array
from .implicit import is_uploadable, not_an_array, uploaded
from .lending import call_on_device, has_uploadable
from .signatures import CALLABLES, IMMUTABLE, NUMBERS, Builder, flattened, is_passed_by_reference

__all__ = ["jit"]

_NONE: frozenset[Storage] = frozenset()
_MAX_SIGNATURES, _MAX_VARIANTS = 64, 16
# The warning comes at this many traces, unless each has served this many calls on average.
_TRACES_TO_WARN, _CALLS_PER_TRACE = 8, 8


class _Trace(NamedTuple):
    compiled: Compiled
    build: Builder
    changed: list[int]
    """The numbers of the `containers` among the arguments that the function changes."""
    needs_arguments: bool
    shared: frozenset[Storage]
    """The storages that it has captured, if it writes to any array from outside."""


class _Arguments:
    """The arguments of one call, taken apart."""

    __slots__ = ("key", "numbers", "pinned", "tensors", "views")

    def __init__(self, dynamic: Any, static: Hashable, pinned: frozenset[Storage]) -> None:
        """Arrays in the `pinned` storages are captured as they are, instead of being arguments."""
        self.key: list[Any] = [static, chosen_device(), is_single()]
        self.tensors: list[Tensor] = []
        self.numbers: list[Any] = []
        self.pinned = pinned
        self.views: list[Operand] | None = None
        """If arrays share memory, each as a view of the nth of the `tensors`."""
        self._add(dynamic)
        if len(self.tensors) > 1 and len({x.storage for x in self.tensors}) < len(self.tensors):
            self._merge()

    def _add(self, values: Iterable[Any]) -> None:
        key = self.key
        for x in values:
            if (kind := type(x)) is Array:
                tensor = x._tensor
                if type(tensor.layout) is not Layout:
                    tensor.storage.nbytes  # noqa: B018, since this counts the mask of a selection
                key += tensor.backend, tensor.dtype, tensor.layout
                if tensor.storage in self.pinned:
                    key += tensor.storage, tensor.offset
                else:
                    self.tensors.append(tensor)
            elif kind in NUMBERS or isinstance(x, Stateful):
                key += kind, getattr(x, "device", None)
                self.numbers.append(x)
            elif isinstance(x, (tuple, list)):
                key += kind, len(x)
                self._add(x)
            elif is_nest(x):
                items = children(x)
                key += kind, len(items), *items, _static_key(kind.__name__, static_part(x))
                self._add(items.values())
            elif isinstance(x, (*IMMUTABLE, *CALLABLES)):
                key += kind, x
            else:
                wanted = "arrays, numbers and generators, or tuples, lists and dicts of them"
                raise not_an_array("jit", x, wanted, "name it in static_argnums")

    def _merge(self) -> None:
        """Make one input of the arrays whose spans of memory overlap."""

        def span(x: Tensor) -> tuple[int, int]:
            size = x.dtype.itemsize
            return (x.offset + x.layout.low) * size, (x.offset + x.layout.high + 1) * size

        tensors, groups, end = self.tensors, list[list[int]](), 0
        for n in sorted(
            range(len(tensors)), key=lambda n: (id(tensors[n].storage), span(tensors[n]))
        ):
            start, stop = span(tensors[n])
            if groups and tensors[groups[-1][0]].storage is tensors[n].storage and start < end:
                groups[-1].append(n)
                end = max(end, stop)
            else:
                groups.append([n])
                end = stop
        if len(groups) == len(tensors):
            return
        self.tensors, views = [], {}
        for slot, group in enumerate(sorted(groups, key=min)):
            members = [tensors[n] for n in group]
            whole = (
                members[0]
                if len(group) == 1
                else covering(members[0].backend, members[0].storage, members)
            )
            self.tensors.append(whole)
            for n, x in zip(group, members):
                views[n] = Operand(
                    slot, x.dtype, x.layout, x.offset - span(whole)[0] // x.dtype.itemsize
                )
        self.views = [views[n] for n in range(len(tensors))]
        self.key += self.views


class Jitted:
    """A compiled function, which `jit` makes."""

    def __init__(
        self,
        f: Callable[..., Any],
        numbers: Sequence[int],
        names: Sequence[str],
        *,
        warns: bool = True,
    ) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f, self._given = f, (numbers, names)
        self._numbers, self._names = _static_parameters(f, numbers, names)
        self._traces: collections.OrderedDict[Hashable, list[_Trace]] = collections.OrderedDict()
        self._watched: Watched | None = None
        self._calls = self._traced = 0
        self._warned = not warns

    def __repr__(self) -> str:
        return f"<jit of {self._f!r}>"

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return jit, (self._f, *self._given)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if innermost(Tracer) or batches_after(0):
            return self._inlined(args, kwargs)
        self._calls += 1
        dynamic, static = self._split(args, kwargs)
        if self._watched and self._watched.changed():
            self._traces.clear()
        try:
            call = _Arguments(dynamic, static, _NONE)
        except TypeError:
            if not has_uploadable(dynamic):
                raise
            return call_on_device(self, args, kwargs)
        while True:
            variants = self._traces.get(key := tuple(call.key), ())
            for trace in variants:
                if trace.shared and (
                    both := trace.shared.intersection([x.storage for x in call.tensors])
                ):
                    call = _Arguments(dynamic, static, call.pinned | both)
                    break
                compiled = trace.compiled
                if compiled.widened and not _is_aligned(compiled, call.tensors):
                    return self._f(*args, **kwargs)
                if compiled.program.written and any(x.storage.is_read_only for x in call.tensors):
                    return self._f(*args, **kwargs)  # which raises, if that is what it writes to
                values = compiled(call.tensors, call.numbers)
                if values is not None:
                    return _result(trace, values, dynamic)
            else:
                try:
                    self._keep(key, self._trace(call, dynamic, args, kwargs))
                except DeviceMismatchError:
                    raise
                except (ArithmeticError, IndexError, ValueError):
                    break
        # Nothing has run, so the plain call makes the writes and checks that precede the error.
        return self._f(*args, **kwargs)

    def program(self, *args: Any, **kwargs: Any) -> str:
        """The program for these arguments, as text. Nothing is computed."""
        dynamic, static = self._split(args, kwargs)
        return str(
            self._trace(_Arguments(dynamic, static, frozenset()), dynamic, args, kwargs).compiled
        )

    def _split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Hashable]:
        """The arguments that are traced, and a key for the rest."""
        if not (self._numbers or self._names or kwargs):
            return args, None
        places: list[Any] = [*range(len(args)), *kwargs]
        values = [*args, *kwargs.values()]
        fixed = [n for n, place in enumerate(places) if self._is_static(place, len(args))]
        key = tuple(places), tuple([_static_key(places[n], values[n]) for n in fixed])
        return [x for n, x in enumerate(values) if n not in fixed], key

    def _is_static(self, place: int | str, count: int) -> bool:
        if isinstance(place, str):
            return place in self._names
        return place in self._numbers or place - count in self._numbers

    def _inlined(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Inside another trace or a batch, the function becomes a part of that one."""
        tracer = innermost(Tracer)

        def read_only(x: Any) -> Any:
            """A write to the NumPy array itself would happen only while tracing."""
            device = tracer.backend.device if tracer and tracer.backend else None
            return Array(uploaded("jit", x, device)) if is_uploadable(x) else x

        def known(place: int | str, x: Any) -> Any:
            if type(x) is not Array and tracer and not self._is_static(place, len(args)):
                return map_leaves(read_only, x) if has_uploadable(x) else x
            if type(x) is not Array or not self._is_static(place, len(args)):
                return x
            value = specialised("jit", x._tensor)
            return x if value is x._tensor else value

        return self._f(
            *map(known, range(len(args)), args), **{k: known(k, x) for k, x in kwargs.items()}
        )

    def _trace(
        self, call: _Arguments, dynamic: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> _Trace:
        found: list[Any] = []

        def body(tracer: Tracer, host: HostProgram, inputs: list[Tensor]) -> list[Tensor]:
            arrays = iter(
                [view_of(x, inputs[x.slot]) for x in call.views] if call.views else inputs
            )

            def stand_in(x: Any) -> Any:
                if type(x) is Array:
                    return x if x._tensor.storage in call.pinned else Array(next(arrays))
                if type(x) in NUMBERS:
                    backend = tracer.backend or as_device("jit", None)._backend
                    return Array(as_tensor(host.argument(x), backend))
                return x._stand_in(host) if isinstance(x, Stateful) else x

            originals = leaves(dynamic)
            given = list(map(stand_in, originals))
            own = rebuilt(dynamic, given)
            nests = containers(tuple(own))
            before = [_contents(x) for x in nests]
            rest = iter(own)
            result = self._f(
                *[x if self._is_static(n, len(args)) else next(rest) for n, x in enumerate(args)],
                **{name: x if name in self._names else next(rest) for name, x in kwargs.items()},
            )
            changed = [n for n, x in enumerate(nests) if _contents(x)[0] != before[n][0]]
            if changed:
                result = result, [nests[n] for n in changed]
            references = [x for x, was in zip(given, originals) if is_passed_by_reference(was)]
            tensors, build = flattened(result, references)
            returned = set(map(id, leaves(result)))
            found[:] = build, changed, any(id(x) in returned for x in references)
            return tensors

        compiled = compile_body(body, call.tensors)
        shared = [x.storage for x in compiled.captured] if compiled.program.written else []
        return _Trace(compiled, found[0], found[1], found[2], frozenset(shared))

    def _keep(self, key: Hashable, trace: _Trace) -> None:
        self._watched = Watched(self._f)
        self._traces[key] = [trace, *self._traces.pop(key, [])[: _MAX_VARIANTS - 1]]
        if len(self._traces) > _MAX_SIGNATURES:
            self._traces.popitem(last=False)
        self._traced += 1
        wasteful = self._traced >= _TRACES_TO_WARN and self._calls < _CALLS_PER_TRACE * self._traced
        if wasteful and not self._warned:
            self._warned = True
            warnings.warn(
                f"jit: {getattr(self, '__qualname__', self._f)} has been traced {self._traced} "
                f"times in {self._calls} calls. It is traced again for each new shape, dtype or "
                "static argument, and when a global or closure variable that it names is rebound; "
                "keep shapes fixed, and pass what changes as an argument",
                RuntimeWarning,
                stacklevel=3,
            )


def _is_aligned(compiled: Compiled, tensors: Sequence[Tensor]) -> bool:
    for place, size in compiled.widened:
        x = tensors[place]
        if (x.offset + x.layout.low) * x.dtype.itemsize % size:
            return False
    return True


def _contents(nest: Any) -> tuple[list[Any], list[Any]]:
    """What tells whether a nest has changed, and its items, to keep their ids taken."""
    items = children(nest)
    return [*map(id, items.values()), *items], list(items.values())


def _result(trace: _Trace, values: Sequence[Any], dynamic: Any) -> Any:
    arguments = [*filter(is_passed_by_reference, leaves(dynamic))] if trace.needs_arguments else ()
    result = trace.build(values, arguments)
    if not trace.changed:
        return result
    nests = containers(tuple(dynamic))
    for number, contents in zip(trace.changed, result[1]):
        refill(nests[number], children(contents))
    return result[0]


def _static_key(place: int | str, x: Any) -> tuple[object, ...]:
    if type(x) in NUMBERS:
        return type(x), repr(x)
    if isinstance(x, tuple):
        return type(x), *[_static_key(place, item) for item in x]
    try:
        hash(x)
    except TypeError:
        raise TypeError(
            f"jit: static argument {place!r} must be hashable, got {type(x).__name__}; pass a "
            "tuple, or do not make it static"
        ) from None
    return type(x), x


def _static_parameters(
    f: Callable[..., Any], numbers: Sequence[int], names: Sequence[str]
) -> tuple[frozenset[int], frozenset[str]]:
    """A static parameter is static whether it is passed by position or by name."""
    try:
        parameters = list(inspect.signature(f).parameters.values()) if numbers or names else []
    except ValueError:  # some built-in functions have no signature
        parameters = []
    kinds = {x.kind for x in parameters}
    positional = [x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD]
    if parameters and inspect.Parameter.VAR_POSITIONAL not in kinds:
        if not all(-len(positional) <= n < len(positional) for n in numbers):
            raise ValueError(
                f"jit: static_argnums is {numbers}, but the function has {len(positional)} "
                "positional parameters"
            )
        numbers = [n % len(positional) for n in numbers]
    unknown = set(names) - {x.name for x in parameters}
    if parameters and unknown and inspect.Parameter.VAR_KEYWORD not in kinds:
        raise ValueError(f"jit: static_argnames has {min(unknown)!r}, which is no parameter")
    by_name = [n for n, name in enumerate(positional) if name in names]
    by_number = [name for n, name in enumerate(positional) if n in numbers]
    return frozenset({*numbers, *by_name}), frozenset({*names, *by_number})


def _several(name: str, value: Any, kind: type) -> tuple[Any, ...]:
    items = (
        ()
        if value is None
        else tuple(value)
        if isinstance(value, (tuple, list, range, set))
        else (value,)
    )
    if not all(type(item) is kind for item in items):
        raise TypeError(
            f"jit: {name} must be one {kind.__name__} or a tuple of them, got {value!r}"
        )
    return items


@overload
def jit(
    f: Callable[..., Any],
    /,
    static_argnums: int | Sequence[int] | None = None,
    static_argnames: str | Sequence[str] | None = None,
) -> Jitted: ...
@overload
def jit(
    *,
    static_argnums: int | Sequence[int] | None = None,
    static_argnames: str | Sequence[str] | None = None,
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(
    f: Callable[..., Any] | None = None,
    /,
    static_argnums: int | Sequence[int] | None = None,
    static_argnames: str | Sequence[str] | None = None,
) -> Any:
    """`f`, compiled: its Python runs once for each signature, and later calls only repeat its work.

    Arguments and results are arrays, numbers and random generators, in nested tuples, lists, dicts
    and dataclasses. A number may change from call to call, unless it is named in `static_argnums`
    or `static_argnames`, which it must be to decide a shape or a branch. `f` may write to arrays
    and draw random numbers, but cannot read an array's values. `.program(*args)` shows its work.

    >>> import array_api_gpu as xp
    >>> @xp.jit
    ... def step(u, rate):
    ...     u[1:-1] += rate * (u[2:] - 2 * u[1:-1] + u[:-2])
    >>> u = xp.asarray([0.0, 4.0, 0.0])
    >>> step(u, 0.25)
    >>> u.tolist()
    [0.0, 2.0, 0.0]
    """
    numbers = _several("static_argnums", static_argnums, int)
    names = _several("static_argnames", static_argnames, str)
    if f is None:
        return lambda f: jit(f, numbers, names)
    if not callable(f):
        raise TypeError(f"jit: needs a function, got {type(f).__name__}")
    return Jitted(f, numbers, names)
