"""Whether the host can look at an array's values, which steer some loops."""

from __future__ import annotations

from .._core.stack import innermost, interpreters, seen_by
from .._core.tensor import Tensor
from .._transforms.batching import Batching
from .._transforms.tracer import Tracer


def is_compiling() -> bool:
    """Whether a user's function is being traced.

    The library's trace of a `composite` does not count. It fails at a look, and the function then
    stays with the method that looks, which is the faster.
    """
    return any(isinstance(each, Tracer) and not each.inlines for each in interpreters())


def is_batched(*tensors: Tensor) -> bool:
    """Whether any of these differs between the members of a batch."""
    return any(each.follows(x) for each in _batches() for x in tensors)


def peek_largest(x: Tensor) -> int:
    """The largest of these counts or flags, among all the members of a batch. It waits."""
    if innermost(Tracer):
        return _peek_largest(x)
    for batch in _batches():
        x = batch.stacked(x) if batch.follows(x) else x
    with seen_by(None):
        return _peek_largest(x)


def _batches() -> list[Batching]:
    return [each for each in interpreters() if isinstance(each, Batching)]


def _peek_largest(x: Tensor) -> int:
    if not x.size:
        return 0
    return int(x.backend.peek(x.backend.reduce("max", x, tuple(range(x.ndim))) if x.ndim else x))
