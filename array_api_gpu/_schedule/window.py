"""The calls that a device has recorded and not yet run, and the trie that keys them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import DType
from .._core.layout import Layout
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive
from .._core.type_rules import Type
from .policy import Place
from .typings import Typing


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

    __slots__ = ("children", "place", "schedules", "typed")

    def __init__(self, place: Place) -> None:
        self.place = place
        self.children: dict[Any, Family] = {}
        self.typed: dict[Any, tuple[Family, Typing]] = {}
        """By the key of a call that has followed any of these windows."""
        self.schedules: dict[Any, Any] = {}


class Node:
    """A window, as the node that its entries lead to from the root of the trie.

    One lookup in `children` both extends the key and gives the type of the next result.
    """

    __slots__ = (
        "_entry", "children", "closed", "cuts", "family", "key", "offsets", "parent", "reserved",
        "resized", "scalars", "schedules", "slot", "statement", "typing", "work",
    )  # fmt: skip

    def __init__(self, window: Window | None, key: Any, family: Family, typing: Typing) -> None:
        self.key = key
        self.family = family
        self.typing = typing
        self.closed = False
        """Whether the window ends before any further call."""
        self.statement: tuple[int, int] | None = None
        """Of a write: its calls' hash and its target's size, which tell it from other programs'."""
        self.cuts: tuple[Any, ...] = ()
        """The keys of the calls before which it ends."""
        self.children: dict[Any, Node] = {}
        self.schedules: dict[Any, Any] = {}
        self._entry: Instruction | Input | None = None
        if window is None:
            self.parent: Node | None = None
            self.slot = self.offsets = self.scalars = self.work = self.reserved = 0
            self.resized = False
            return
        self.parent = parent = window.node
        # Where the entry's own start in the window's lists
        self.slot = len(window.storages)
        self.offsets = len(window.offsets)
        self.scalars = len(window.scalars)
        # Totals over the window
        self.work = parent.work + typing.work
        self.reserved = parent.reserved + typing.reserved
        self.resized = parent.resized
        """Whether a call belongs to a loop whose shapes are new at every step."""

    @property
    def entry(self) -> Instruction | Input:
        """The key, spelled out. Most windows are replayed without it."""
        if self._entry is None:
            self._entry = self._instruction() if self.typing.primitive else Input(*self.key)
        return self._entry

    def _instruction(self) -> Instruction:
        typing, items = self.typing, iter(self.key[1:])
        dtypes = iter(typing.scalar_dtypes)
        operands: list[Any] = []
        for item in items:
            if isinstance(item, np.dtype):
                layout = next(items)
                operands.append(Operand(next(items), item, layout))
            else:
                operands.append(item if type(item) is Layout else next(dtypes))
        return Instruction(typing.primitive, tuple(operands), typing.results)

    def path(self) -> list[Node]:
        nodes, node = [], self
        while node.parent is not None:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def calls(self) -> list[Node]:
        return [node for node in self.path() if node.typing.primitive]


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
