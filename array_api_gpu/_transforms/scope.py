"""What a trace shares with the loops and branches inside it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core import ops
from .._core.accumulation import ScatterAdd
from .._core.checks import Check, CheckStatus, Report
from .._core.dtypes import INT64
from .._core.primitives import Assign, Select
from .._core.stack import Interpreter, interpreters, seen_by
from .._core.tensor import Backend, Tensor, apply, where
from .numbers import HostProgram


class Scope:
    """Its arrays are made at `home`, outside all loops, so a loop that changes one carries it."""

    def __init__(self, home: Interpreter | None, host: HostProgram | None) -> None:
        self.home, self.host = home, host
        self.checks: list[Check] = []
        self.status: tuple[Tensor, Tensor] | None = None
        """The number of the first check that has failed, or 0, and the detail for its error."""
        self.counters: dict[Any, Tensor] = {}
        """For each generator that a loop uses, the number of its next draw."""

    def at_home(self, make: Callable[[], Tensor]) -> Tensor:
        with seen_by(self.home):
            return make()

    def note(self, check: Check, x: Tensor) -> None:
        """Make a check on the device."""
        if self.status is None:
            self.status = self._zero(x.backend), self._zero(x.backend)
        self.checks.append(check)
        (number, detail), (failed, found) = self.status, check.summary(x)
        is_first = failed & self.passed()
        detail.assign(where(is_first, found, detail))
        number.assign(where(is_first, len(self.checks), number))

    def _zero(self, backend: Backend) -> Tensor:
        return self.at_home(lambda: backend.full((), 0, INT64))

    def passed(self) -> Tensor:
        """Whether all the checks so far have."""
        assert self.status is not None
        return apply(ops.EQUAL, self.status[0], 0)

    def is_status(self, x: Tensor) -> bool:
        return any(x.storage is each.storage for each in self.status or ())

    def unless_failed(self, primitive: Any, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        """The operands of a write that changes nothing if a check has failed, as it would have
        raised by now."""
        if self.status is None:
            return operands
        target, values, *indices = operands
        if type(primitive) is Assign:
            return target, where(self.passed(), values.astype(target.dtype), target)
        if type(primitive) is ScatterAdd and primitive.kind in ("sum", "prod"):
            zero = -0.0 if target.dtype.kind in "fc" else False
            return target, where(self.passed(), values, primitive.kind == "prod" or zero), *indices
        return target, where(self.passed(), values, Select()(target, *indices)), *indices

    def report(self) -> None:
        """Raise for the first check that has failed. This is one wait."""
        if self.status:
            both = self.status[0].backend.empty((2,), INT64)
            both[0], both[1] = self.status
            # The members of a batch have a scope of their own, which may be inside another trace.
            if any(x is not self.home and hasattr(x, "scope") for x in interpreters()):
                for number, check in enumerate(self.checks, 1):
                    CheckStatus(check, number)(both)
            else:
                Report(tuple(self.checks))(both)
