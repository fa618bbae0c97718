"""When the library compiles one of its own functions.

A signature runs as plain Python until it has come a few times, so one that comes only once, as in a
loop over shrinking slices, costs no trace.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .._core.layout import Layout
from .._core.operation import Signature
from .._core.primitives import Select, Sort
from .._core.tensor import Backend, Tensor
from .compiled import Compiled

TRACE_AFTER = 2
"""How many calls with one signature run before it is traced."""
_MAX_SIGNATURES = 4096
# Each so many traces of a function, its next signature must come once more to be traced.
_TRACES_PER_CALL = 8
# After so many new signatures in a row, as many calls again and again are not even looked up.
_MISSES, _MAX_REST = 16, 256
_MAX_EQUATIONS = 400
_BOUNDED = Signature, Select, Sort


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
        calls = programs.get(key, 0)
        if calls is None or not all(type(x.layout) is Layout for x in tensors):
            return None
        if calls:
            self._misses = 0
        else:
            if len(programs) >= _MAX_SIGNATURES:
                programs.clear()
            self._misses += 1
            if self._misses > _MISSES:
                self.rest = (
                    min(self._misses, _MAX_REST) | 1
                )  # odd, so as not to keep step with a loop
        if any(x.backend is not backend or x.storage.nbytes > limit for x in tensors):
            return None
        if calls < TRACE_AFTER + self._traces // _TRACES_PER_CALL:
            programs[key] = calls + 1
            return None
        self._traces += 1
        try:
            entry = trace()
        except (TypeError, ValueError, IndexError, NotImplementedError, ArithmeticError):
            entry = None  # it needs values, or else the plain call will raise this too
        programs[key] = entry = entry if entry and _pays(entry[0], backend) else None
        return entry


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
