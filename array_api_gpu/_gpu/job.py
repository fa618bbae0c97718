"""A launch with its arrays, as the builder takes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._schedule.symbols import exact
from .._schedule.tasks import Expression, LaunchTask, Region
from .bindings import Port
from .launch import Mode, Spec


class Job(NamedTuple):
    spec: Spec
    arrays: Sequence[tuple[str, Mode, Region]] = ()
    expression: Expression | None = None
    varying: Sequence[tuple[str, Any]] = ()
    parts: Sequence[Job] = ()
    """Other templates in the same kernel. It sees the declarations of the nth as `part<n>_...`."""

    @classmethod
    def of(cls, task: LaunchTask) -> Job:
        launcher, operands, fused = task
        spec = launcher.spec if fused is None else launcher.spec(fused)
        arrays = [(name, mode, x) for (name, mode), x in zip(launcher.ports, operands)]
        if spec.stored_as and fused:
            arrays, fused = [(spec.stored_as, "read", fused.sources[0].region), *arrays], None
        return cls(spec, arrays, fused, list(zip(launcher.words, operands[len(launcher.ports) :])))

    def walk(self) -> list[Job]:
        """This job and those within it."""
        return [self, *[each for part in self.parts for each in part.walk()]]

    def ports(self) -> list[Port]:
        """Its own arrays, with those of the expression first."""
        sources = self.expression.sources if self.expression else ()
        fused: list[Any] = [(name, "read", x) for name, kind, x in sources if kind != "index"]
        lanes = dict(self.spec.lanes)
        return [
            Port(name, mode, region, exact(lanes.get(name, 1)))
            for name, mode, region in (*fused, *self.arrays)
        ]

    def with_epilogue(self, port: str, epilogue: Job) -> Job:
        """This job, handing to `epilogue` the elements that it would have stored to `port`."""
        return self._replace(arrays=[x for x in self.arrays if x[0] != port], parts=[epilogue])
