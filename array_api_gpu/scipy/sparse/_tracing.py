"""What sparse matrices and their solvers must know of the trace that they may be in."""

from __future__ import annotations

import contextlib
from typing import Any

from ..._core.errors import TracedValueError
from ..._core.stack import innermost, interpreters, seen_by
from ..._core.tensor import Tensor
from ..._transforms.batching import batches_after, latest_batch
from ..._transforms.traced import Traced
from ..._transforms.tracer import Tracer, host_program


def is_tracing() -> bool:
    """Whether this thread is in a function that `jit`, a loop or a branch is tracing."""
    return innermost(Tracer) is not None


def is_traced(x: Tensor) -> bool:
    """Whether `x` stands for values that only a later call will have."""
    return type(x.storage) is Traced


def outside_traces() -> Any:
    """A block whose calls no tracer sees, though a tape beneath the tracers does."""
    tracers = [each for each in interpreters() if isinstance(each, Tracer)]
    return seen_by(tracers[-1].parent) if tracers else contextlib.nullcontext()


class Version:
    """Counts how often a matrix has been given other arrays, which a trace would not notice."""

    def __init__(self) -> None:
        self.number = 0
        self.batch = latest_batch()

    def _read(self) -> int:
        return self.number

    def watch(self) -> None:
        """If `jit` is tracing, make that trace serve only until the next change."""
        if host := host_program():
            host.derive(self._read).specialise("sparse array")


def refuse_rebinding(function: str, data: Tensor, version: Version) -> None:
    """Raise if these are the entries of a matrix that outlives the function being traced."""
    if batches_after(version.batch):
        raise TracedValueError(
            f"{function}: under vmap, every member would give other arrays to one matrix from "
            "outside the function; change A.copy()"
        )
    if (tracer := innermost(Tracer)) and tracer.is_outside(data.storage):
        raise TracedValueError(
            f"{function}: a traced function cannot give other arrays to a matrix from outside "
            "it; write to the entries with A.data[...] = values, or change A.copy()"
        )
