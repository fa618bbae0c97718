"""When the library compiles one of its own functions.

Compiling a call changes the windows around it, which must then be planned again and may need new
kernels. So a signature is traced at its first call, when those windows are new anyway. A function
whose signatures do not come again, as in a loop over shrinking slices, soon loses that trust, and
each must then come often enough to repay its trace.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .._core.dtypes import is_single
from .._core.layout import Layout
from .._core.operation import Signature
from .._core.primitives import Argsort, Select, Sort
from .._core.program import Equation
from .._core.stack import current
from .._core.storage import Storage
from .._core.tensor import Backend, Tensor, map_tensors, tensors_in
from .compiled import Compiled, compile_body
from .trees import leaves, map_leaves

# So many of a function's traces may be waiting for their second call.
_MAX_TRIALS = 24
TRACE_AFTER = 32
"""Past that, how many calls with one signature run before it is traced."""
# A function that has missed no trace for so many windows is trusted again.
_QUIET_WINDOWS = 64
_MAX_SIGNATURES = 4096
# After so many new signatures in a row, as many calls again and again are not even looked up.
_MISSES, _MAX_REST = 32, 256
_MAX_EQUATIONS = 400
# Looking up a derivative rule costs the host as much as so many calls.
_LOOKUP_COST = 4
# Up to this many keys are sorted in one launch, whatever their range.
_FEW_KEYS = 1 << 12
_BOUNDED = Signature, Select, Sort


class Memo:
    """One function's record of what has paid. Its traces are in each back end's `programs`."""

    __slots__ = ("_is_trusted", "_last_window", "_misses", "_trials", "rest")

    def __init__(self) -> None:
        self._is_trusted, self._trials = True, list[Callable[[], Compiled | None]]()
        self._misses = self._last_window = 0
        self.rest = 0
        """How many of the next calls should not be looked up."""

    def miss(
        self, backend: Backend, key: Hashable, tensors: Sequence[Tensor], trace: Callable[[], Any]
    ) -> Any:
        """Count a call whose signature has no trace, and return its trace if it has earned one.

        `trace` gives a tuple that starts with a `Compiled`.
        """
        programs, limit = backend.programs, backend.largest_compiled
        calls = programs.get(key, 0)
        if calls is None or not all(type(x.layout) is Layout for x in tensors):
            return None
        if abs(backend.windows - self._last_window) > _QUIET_WINDOWS:
            self._is_trusted, self._trials, self._misses = True, [], 0
        self._last_window = backend.windows
        self._misses = 0 if calls else self._misses + 1
        if self._misses > _MISSES and not self._is_trusted:
            self.rest = min(self._misses, _MAX_REST) | 1  # odd, so as not to keep step with a loop
        if any(x.backend is not backend or x.storage.nbytes > limit for x in tensors):
            return None
        if len(programs) >= _MAX_SIGNATURES:
            programs.clear()
        if calls < TRACE_AFTER and (calls or not self._has_room_for_trial()):
            programs[key] = calls + 1
            return None
        try:
            entry = trace()
        except (TypeError, ValueError, IndexError, NotImplementedError, ArithmeticError):
            entry = None  # it needs values, or else the plain call will raise this too
        programs[key] = entry = entry if entry and _pays(entry[0], backend) else None
        if not calls:
            self._trials.append(weakref.ref(entry[0]) if entry else lambda: None)
        if entry:
            backend.note_trace()
        return entry

    def _has_room_for_trial(self) -> bool:
        if self._is_trusted:
            self._trials = [each for each in self._trials if not ((x := each()) and x.is_reused)]
            self._is_trusted = len(self._trials) < _MAX_TRIALS
        return self._is_trusted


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
        else:
            entry[0].is_reused = True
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
    # Unlike a composite function, a rule is called with no check for arguments that share memory.
    is_plain = (
        all(type(x) in (Tensor, bool) for x in leaves(results)) and not traced.program.written
    )
    return (traced, results) if is_plain and len(traced.program.equations) > _LOOKUP_COST else None


def _sorts_many_integers(equation: Equation) -> bool:
    """A plain call would find their range, and then skip most of their digits."""
    if not isinstance(equation.primitive, (Sort, Argsort)):
        return False
    x: Any = equation.operands[0]
    return x.dtype.kind in "iu" and x.layout.size > _FEW_KEYS


def _pays(compiled: Compiled, backend: Backend) -> bool:
    """Whether calling the program is as good as calling the function, in every way."""
    program = compiled.program
    if compiled.backend is not backend or compiled.captured or compiled.widened:
        return False
    if program.waits or len(program.equations) > _MAX_EQUATIONS:
        return False
    kinds = [*program.types.values()]
    if any(kind.nbytes > backend.largest_compiled for kind in kinds):
        return False
    if any(map(_sorts_many_integers, program.equations)):
        return False
    # The window works out the range of integers from their history, which a program would hide.
    bounded = {place - len(program.inputs) for place, _ in compiled.facts}
    integers = [x for x in program.equations if x.results and isinstance(x.primitive, _BOUNDED)]
    made = {x.slot for x in integers if x.results[0].dtype.kind in "iu"}
    from_integers = any(x.type.dtype.kind in "iu" for x in program.inputs)
    hidden = [n for n, slot in enumerate(program.outputs) if slot in made and n not in bounded]
    return not (hidden and from_integers)
