"""The calls that a device has recorded and not yet run, and the trie that keys them."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._core.dtypes import DType
from .._core.layout import Layout
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive
from .._core.type_rules import Type


class Operand(NamedTuple):
    """A tensor without its offset, which comes with each run."""

    slot: int
    dtype: DType
    layout: Layout


class Instruction(NamedTuple):
    """A call. Its results take the next slots."""

    primitive: AnyPrimitive
    operands: tuple[Operand | Layout | DType, ...]
    """A dtype stands for a scalar of that dtype, whose value comes with each run."""
    results: tuple[Type, ...]


class Input(NamedTuple):
    """A storage in memory takes the next slot."""

    nbytes: int
    shared: bool


class Family:
    """The windows that differ only in sizes, strides and offsets."""

    __slots__ = ("children", "schedules")

    def __init__(self) -> None:
        self.children: dict[Any, Family] = {}
        self.schedules: dict[Any, Any] = {}


class Node:
    """A window, as the node that its entries lead to from the root of the trie.

    One lookup in `children` both extends the key and gives the type of the next result.
    """

    __slots__ = (
        "children", "closed", "cuts", "dtype", "entry", "family", "high", "layout", "low", "nbytes",
        "numbers", "offsets", "parent", "scalar_dtypes", "scalars", "schedules", "slot", "tally",
        "tree", "urgent",
    )  # fmt: skip

    # Of the entry's first result, if it has one
    dtype: DType
    layout: Layout
    nbytes: int
    # Its scalar operands. Between `low` and `high`, the first needs no conversion.
    scalar_dtypes: tuple[DType, ...]
    low: float
    high: float
    tree: Any
    """None for no result, 0 for one, or nested tuples of their numbers."""
    offsets: int
    scalars: int
    """Where its own start in the window's lists."""
    urgent: bool
    """Whether the window runs as soon as it has this call."""
    tally: Any
    """What the policy has added up about the window."""

    def __init__(
        self, parent: Node | None, entry: Any, family: Family, numbers: tuple[int, ...], slot: int
    ) -> None:
        self.parent = parent
        self.entry: Instruction | Input = entry
        self.family = family
        self.numbers = numbers
        """The entry's sizes and strides, which `family` leaves out."""
        self.slot = slot
        """The first slot that the entry takes."""
        self.closed = False
        """Whether the window ends before any further call."""
        self.cuts: tuple[Any, ...] = ()
        """The keys of the calls before which it ends."""
        self.children: dict[Any, Node] = {}
        self.schedules: dict[Any, Any] = {}

    def path(self) -> list[Node]:
        nodes, node = [], self
        while node.parent is not None:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def calls(self) -> list[Node]:
        return [node for node in self.path() if type(node.entry) is Instruction]


class Window:
    """The key of the recorded calls, and the rest of their operands in order."""

    __slots__ = ("node", "offsets", "scalars", "storages")

    def __init__(self, root: Node) -> None:
        self.node = root
        self.storages: list[Storage] = []
        self.offsets: list[int] = []
        self.scalars: list[Any] = []

    def values(self, node: Node) -> list[Any]:
        """The offset, the value or the layout of each operand of one of the instructions."""
        operands = node.entry.operands  # type: ignore[union-attr]
        offsets = iter(self.offsets[node.offsets : node.offsets + len(operands)])
        scalars = iter(self.scalars[node.scalars : node.scalars + len(operands)])
        return [
            x if type(x) is Layout else next(offsets if type(x) is Operand else scalars)
            for x in operands
        ]
