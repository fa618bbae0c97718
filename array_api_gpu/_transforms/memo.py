"""When the library compiles one of its own functions.

A signature runs as plain Python until it has come a few times, so one that comes only once, as in a
loop over shrinking slices, costs no trace. Compiling a call changes the windows around it, which
must then be planned again. So signatures that first come together are compiled together, and one
that only leads up to a long loop is left alone.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .._core.dtypes import is_single
from .._core.layout import Layout
from .._core.operation import Signature
from .._core.primitives import Select, Sort
from .._core.stack import current
from .._core.storage import Storage
from .._core.tensor import Backend, Tensor, map_tensors, tensors_in
from .compiled import Compiled, compile_body
from .trees import leaves, map_leaves

TRACE_AFTER = 2
"""How many calls with one signature run before it is traced."""
_MAX_SIGNATURES = 4096
# Each so many traces of a function, its new signatures must come once more to be traced.
_TRACES_PER_CALL = 32
# After so many new signatures in a row, as many calls again and again are not even looked up.
_MISSES, _MAX_REST = 32, 256
_MANY_WINDOWS = 16
_MAX_EQUATIONS = 400
# Looking up a derivative rule costs the host as much as so many calls.
_LOOKUP_COST = 4
_BOUNDED = Signature, Select, Sort


class _Count:
    """The calls of a signature that has no trace yet."""

    __slots__ = ("calls", "last", "last_window", "needed")

    def __init__(self, needed: int, backend: Backend) -> None:
        self.calls, self.needed = 0, needed
        self.note(backend)

    def note(self, backend: Backend) -> None:
        """Keep the device's counts of windows at this call."""
        self.last, self.last_window = backend.full_windows, backend.windows

    def is_rare(self, backend: Backend) -> bool:
        """Whether a loop of many windows has run since. A trace would save nothing beside that,
        and would change those windows, which takes new kernels."""
        return backend.loop_start > self.last or backend.windows - self.last_window > _MANY_WINDOWS


class Memo:
    """One function's record of what has paid. Its traces are in each back end's `programs`."""

    __slots__ = ("_misses", "_traces", "rest")

    def __init__(self) -> None:
        self._traces = self._misses = 0
        self.rest = 0
        """How many of the next calls should not be looked up."""

    def miss(
        self, backend: Backend, key: Hashable, tensors: Sequence[Tensor], trace: Callable[[], Any]
    ) -> Any:
        """Count a call whose signature has no trace, and return its trace if it has earned one.

        `trace` gives a tuple that starts with a `Compiled`.
        """
        programs, limit = backend.programs, backend.largest_compiled
        count = programs.get(key, 0)
        if count is None or not all(type(x.layout) is Layout for x in tensors):
            return None
        if count:
            self._misses = 0
        else:
            if len(programs) >= _MAX_SIGNATURES:
                programs.clear()
            self._misses += 1
            if self._misses > _MISSES:
                # An odd number does not keep step with a loop.
                self.rest = min(self._misses, _MAX_REST) | 1
        if any(x.backend is not backend or x.storage.nbytes > limit for x in tensors):
            return None
        if not count:
            needed = TRACE_AFTER + self._traces // _TRACES_PER_CALL
            count = programs[key] = _Count(needed, backend)
        elif count.is_rare(backend):
            count.calls = 0
        if count.calls < count.needed:
            count.calls += 1
            count.note(backend)
            return None
        self._traces += 1
        try:
            entry = trace()
        except (TypeError, ValueError, IndexError, NotImplementedError, ArithmeticError):
            entry = None  # it needs values, or else the plain call will raise this too
        programs[key] = entry = entry if entry and _pays(entry[0], backend) else None
        if entry:
            backend.note_trace()
        return entry


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a pure function of tensors, constants and nests of them, such as a derivative rule.

    It returns tensors in nested tuples. A tensor that has a type and no storage is a constant.
    """
    memo = Memo()

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if memo.rest:
            memo.rest -= 1
            return function(*arguments)
        key: list[Any] = [function, is_single()]
        tensors: list[Tensor] = []
        _describe(arguments, key, tensors)
        if current() or not tensors or (backend := tensors[0].backend).largest_compiled < 0:
            return function(*arguments)
        entry = backend.programs.get(signature := tuple(key))
        if type(entry) is not tuple:
            trace = functools.partial(_trace, function, arguments, tensors)
            if (entry := memo.miss(backend, signature, tensors, trace)) is None:
                if backend.programs.get(signature, 0) is None:
                    memo.rest = _MAX_REST + 1
                return function(*arguments)
        if (results := entry[0](tensors, ())) is None:
            return function(*arguments)
        return map_tensors(functools.partial(next, iter(results)), entry[1])

    return call


def _has_values(x: object) -> bool:
    return type(x) is Tensor and isinstance(x.storage, Storage)


def _describe(values: Sequence[Any], key: list[Any], tensors: list[Tensor]) -> None:
    for x in values:
        if (kind := type(x)) is Tensor:
            key += x.dtype, x.layout, (is_given := isinstance(x.storage, Storage))
            if is_given:
                tensors.append(x)
        elif kind is list or isinstance(x, tuple):
            key += kind, len(x)
            _describe(x, key, tensors)
        else:
            key += kind, repr(x) if kind is complex or (kind is float and not x) else x


def _trace(
    function: Callable[..., Any], arguments: Sequence[Any], tensors: Sequence[Tensor]
) -> tuple[Compiled, Any] | None:
    """The trace, and the tuples in which its results come."""
    results = None

    def body(tracer: object, host: object, stand_ins: list[Tensor]) -> list[Tensor]:
        nonlocal results
        rest = iter(stand_ins)
        results = function(*map_leaves(lambda x: next(rest) if _has_values(x) else x, arguments))
        results = tuple(results) if type(results) is list else results
        return tensors_in(results)

    traced = compile_body(body, tensors, is_library=True)
    is_plain = all(type(x) in (Tensor, bool) for x in leaves(results))
    return (traced, results) if is_plain and len(traced.program.equations) > _LOOKUP_COST else None


def _pays(compiled: Compiled, backend: Backend) -> bool:
    """Whether calling the program is as good as calling the function, in every way."""
    program = compiled.program
    if compiled.backend is not backend or compiled.captured or compiled.widened:
        return False
    if program.written or program.waits or len(program.equations) > _MAX_EQUATIONS:
        return False
    kinds = [*program.types.values()]
    if any(kind.nbytes > backend.largest_compiled for kind in kinds):
        return False
    # The window works out the range of integers from their history, which a program would hide.
    bounded = {place - len(program.inputs) for place, _ in compiled.facts}
    integers = [x for x in program.equations if x.results and isinstance(x.primitive, _BOUNDED)]
    made = {x.slot for x in integers if x.results[0].dtype.kind in "iu"}
    from_integers = any(x.type.dtype.kind in "iu" for x in program.inputs)
    hidden = [n for n, slot in enumerate(program.outputs) if slot in made and n not in bounded]
    return not (hidden and from_integers)
