"""The calls that a device has recorded and not yet run, and the trie's nodes for them."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.dtypes import UINT8
from .._core.layout import Layout
from .._core.primitives import Type
from .._core.program import Atom, Equation, Input, Operand, Parameter, Program, resized
from .._core.storage import Storage
from .calls import AbstractCall
from .policy import Place

# A storage that only the window holds has this many references while they are counted.
is_referenced = next(map(sys.getrefcount, [object()])).__lt__


class Pattern:
    """The windows that differ only in shapes, strides and offsets."""

    __slots__ = ("children", "place", "schedules", "typed")

    def __init__(self, place: Place) -> None:
        self.place = place
        self.children: dict[Any, Pattern] = {}
        self.typed: dict[Any, tuple[Pattern, AbstractCall]] = {}
        """By the key of a call that has followed any of these windows."""
        self.schedules: dict[Any, Any] = {}


class Node:
    """A window, as the node that its entries lead to from the root of the trie.

    An entry is a call, or a storage that enters from memory. One lookup in `children` both extends
    the window's key and gives the type of the next result.
    """

    __slots__ = (
        "_equation", "call", "children", "closed", "cuts", "key", "offsets", "parent", "pattern",
        "reserved", "resized", "scalars", "schedules", "slot", "statement", "work",
    )  # fmt: skip

    def __init__(
        self, window: Window | None, key: Any, pattern: Pattern, call: AbstractCall
    ) -> None:
        self.key = key
        """For a storage, its size and whether it is shared. For a call, the primitive, and then
        each tensor's dtype, layout and slot, each scalar's type, or a layout."""
        self.pattern = pattern
        self.call = call
        self.closed = False
        """Whether the window ends before any further call."""
        self.statement: tuple[int, int] | None = None
        """Of a write: its calls' hash and its target's size, which tell it from other programs'."""
        self.cuts: tuple[Any, ...] = ()
        """The keys of the calls before which it ends."""
        self.children: dict[Any, Node] = {}
        self.schedules: dict[Any, Any] = {}
        self._equation: Equation | None = None
        if window is None:
            self.parent: Node | None = None
            self.slot = self.offsets = self.scalars = self.work = self.reserved = 0
            self.resized = False
            return
        self.parent = parent = window.node
        # These say where this entry's items begin in each of the window's lists.
        self.slot = len(window.storages)
        self.offsets = len(window.offsets)
        self.scalars = len(window.scalars)
        # These are totals over the whole window.
        self.work = parent.work + call.work
        self.reserved = parent.reserved + call.reserved
        self.resized = parent.resized
        """Whether a call belongs to a loop whose shapes are new at every step."""

    @property
    def is_input(self) -> bool:
        return self.call.primitive is None

    @property
    def equation(self) -> Equation:
        """The call, with zero for each offset. Most windows are replayed without it."""
        if self._equation is None:
            items, parameters = iter(self.key[1:]), map(Parameter, itertools.count(self.scalars))
            operands: list[Atom] = []
            for item in items:
                if isinstance(item, np.dtype):
                    layout = next(items)
                    operands.append(Operand(next(items), item, layout, 0))
                else:
                    operands.append(item if type(item) is Layout else next(parameters))
            call = self.call
            self._equation = Equation(call.primitive, tuple(operands), self.slot, call.results)
        return self._equation

    def path(self) -> list[Node]:
        nodes, node = [], self
        while node.parent is not None:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def calls(self) -> list[Node]:
        return [node for node in self.path() if not node.is_input]

    def program(self, numbers: Sequence[int], live: bytes) -> Program:
        """The window as a program, whose outputs are the `live` results.

        `numbers` takes the place of the `sizes` of its entries, and then has all the offsets.
        """
        path = self.path()
        sizes, offsets = iter(numbers), iter(numbers[sum(len(x.call.sizes) for x in path) :])

        def atom(x: Atom) -> Atom:
            if type(x) is Operand:
                return Operand(x.slot, x.dtype, resized(x.layout, sizes), next(offsets))
            return resized(x, sizes) if type(x) is Layout else x

        inputs, equations = [], []
        for node in path:
            if node.is_input:
                inputs.append(Input(node.slot, Type(UINT8, Layout((next(sizes),), (1,)))))
                continue
            primitive, operands, slot, results = node.equation
            operands = tuple(map(atom, operands))
            if type(primitive) is Program and not node.call.alone:
                primitive = primitive.resized(sizes)
            equations.append(Equation(primitive, operands, slot, results))
        scalars = [dtype for node in self.calls() for dtype in node.call.scalar_dtypes]
        outputs = [slot for each in equations for slot in each.makes() if live[slot]]
        return Program(tuple(inputs), tuple(scalars), tuple(equations), tuple(outputs))


class Window:
    """The key of the recorded calls, and the rest of their operands in order."""

    __slots__ = ("node", "offsets", "overdue", "scalars", "storages")

    def __init__(self, root: Node) -> None:
        self.node = root
        self.storages: list[Storage] = []
        self.offsets: list[int] = []
        self.scalars: list[Any] = []
        self.overdue: tuple[int, ...] = ()
        """The slots of recipes that have been computed so often that they should be stored."""

    def live(self) -> bytes:
        """For each slot, whether anything but the window refers to its storage."""
        return bytes(map(is_referenced, map(sys.getrefcount, self.storages)))

    def named(self) -> list[int]:
        """The sizes of the results that are still referred to."""
        storages = itertools.compress(self.storages, self.live())
        return [x.nbytes for x in storages if x.allocation is None]

    def has_dropped_input(self) -> bool:
        """Whether nothing refers any more to one of the arrays that were in memory."""
        return any(
            x.allocation is not None for live, x in zip(self.live(), self.storages) if not live
        )

    def values(self, node: Node) -> list[Any]:
        """The offset, the value or the layout of each operand of one of the calls."""
        offsets = iter(self.offsets[node.offsets : node.offsets + len(node.equation.operands)])
        return [
            next(offsets)
            if type(x) is Operand
            else self.scalars[x.number]
            if type(x) is Parameter
            else x
            for x in node.equation.operands
        ]
