"""What the scheduler gives: kernels in order, on numbered buffers."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, NamedTuple, TypeAlias

from .._core.dtypes import DType
from .._core.layout import Layout
from .._core.operation import Signature


class Buffer:
    """An allocation that a schedule is given or makes. It may hold several values in turn."""

    __slots__ = ("nbytes", "origin")

    def __init__(self, nbytes: int, origin: Any = None) -> None:
        self.nbytes = nbytes
        self.origin = origin
        """The slot or the table that it comes from, or None for a new one."""


class Region(NamedTuple):
    """A view of a buffer."""

    buffer: Buffer
    dtype: DType
    layout: Layout
    offset: int


class Source(NamedTuple):
    """What an expression reads: an array element by element, a table at computed positions, or an
    index, whose elements are the positions that a load with its layout would read."""

    name: str
    kind: Literal["load", "table", "index"]
    region: Region


class Operation(NamedTuple):
    signature: Signature
    operands: tuple[str, ...]
    """The names of sources, scalars and earlier operations. The nth operation is `v<n>`."""


class Iteration(NamedTuple):
    """Makes an expression the body of a loop that each thread runs for its own element."""

    turns: str
    """The scalar that has their number."""
    feedback: tuple[tuple[str, str], ...]
    """Each source or operation that gives only a first value, and the operation for the next."""


class Expression(NamedTuple):
    """Fused elementwise work on operands of one shape."""

    sources: list[Source]
    scalars: list[tuple[DType, Any]]
    """The nth is named `s<n>`. Each is a constant or a `Parameter`."""
    operations: tuple[Operation, ...]
    results: tuple[str, ...]
    cost: int
    code_size: int = 0
    """In inlined operations, which set its time to compile."""

    iteration: Iteration | None = None

    @property
    def is_load(self) -> bool:
        return not self.operations and self.sources[0].kind == "load"

    @property
    def has_loops(self) -> bool:
        return any(x.signature.op.loops for x in self.operations)

    @classmethod
    def loading(cls, *regions: Region) -> Expression:
        sources = [Source(f"in{n}", "load", region) for n, region in enumerate(regions)]
        return cls(sources, [], (), tuple(source.name for source in sources), 0)


class MapTask(NamedTuple):
    """Write each result of an expression to its target."""

    expression: Expression
    targets: list[Region]
    spent: Collection[Buffer] = ()
    """The buffers whose contents no later task reads."""


class LaunchTask(NamedTuple):
    launcher: Any
    operands: list[Region | Any]
    """Without the fused one."""
    fused: Expression | None


Task: TypeAlias = MapTask | LaunchTask
