"""Grows the trie of windows. Only here are a call's types checked and its results worked out."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core.dtypes import UINT32, DType, plain_range
from .._core.layout import Layout
from .._core.operation import Op, Signature
from .._core.tensor import AnyPrimitive, Tensor, map_tensors
from .._core.type_rules import RULES, Type, elementwise_type
from . import policy
from .graph import Graph
from .window import Family, Input, Instruction, Node, Operand, Window

_MAX_NODES = 1 << 15
_MAX_TYPES = 1 << 13
# An algorithm of more steps gets a window to itself, so that it is scheduled only once.
_MAX_SHARED_STEPS = 48
# A loop changes its shapes at every step if one kind of call has had this many new ones in a row,
# each within so many calls of the last.
_RESIZES, _RESIZE_GAP = 12, 32
# From this many on, the steps stay windows of their own when the loop runs again.
_LASTING_RESIZES = 32
# Planning a window costs as much as a few replays save. A statement in windows of many writes may
# be planned only so often before those replays have come.
_MANY_WRITES, _MAX_PLANS, _REPLAYS_PER_PLAN = 6, 7, 8


class Typing(NamedTuple):
    """What the types of its operands say about a call."""

    primitive: AnyPrimitive
    results: tuple[Type, ...]
    tree: Any
    scalar_dtypes: tuple[DType, ...]
    alone: bool = False
    resized: bool = False
    """Whether it first came deep in a loop whose shapes are new at every step."""


class Trie:
    def __init__(self, new_graph: Callable[[], Graph]) -> None:
        self._new_graph = new_graph
        # For each kind of call: how many new shapes it has had in a row, and when the last came.
        self._resizes: dict[tuple[Any, ...], tuple[int, int]] = {}
        self._clock = 0
        # How often each statement has been planned in a long window, since that last paid off.
        self._plans: collections.Counter[int] = collections.Counter()
        self.replays_owed = 0
        self._stepwise: set[int] = set()
        self.strange: Window | None = None
        """The last window that had a call of a kind and size that the device had not seen."""
        self.clear()

    def clear(self) -> None:
        self.root = Node(None, None, Family(), (), 0)
        self.root.tally = policy.Tally()
        self._nodes = 0
        self._typings: dict[tuple[Any, ...], Typing] = {}

    def _node(self, window: Window, entry: Any, kind: Any, numbers: Any, linked: bool) -> Node:
        parent = window.node
        family = parent.family.children.get(kind)
        if family is None:
            family = parent.family.children[kind] = Family()
            self._nodes += 1
        node = Node(parent, entry, family, numbers, len(window.storages))
        self._nodes += linked
        if self._nodes > _MAX_NODES:
            self.clear()
        return node

    def note_planning(self, node: Node) -> None:
        """A statement whose long windows must be planned again and again gets short ones instead.

        Those cost a little more at each run, but come in far fewer variants.
        """
        writes = [each for each in node.calls() if each.entry.primitive.written]  # type: ignore[union-attr]
        if len(writes) < _MANY_WRITES:
            return
        if self.replays_owed <= 0:
            self._plans.clear()
        self.replays_owed = max(self.replays_owed, 0) + _REPLAYS_PER_PLAN
        statements = {each.tally.statement for each in writes}
        self._plans.update(statements)
        if max(map(self._plans.__getitem__, statements)) >= _MAX_PLANS:
            self._stepwise |= statements
            writes[0].closed = True
            writes[0].children.clear()

    def _may_recur(self, window: Window, tally: policy.Tally) -> bool:
        """Shapes that are new at every step would only fill the trie."""
        return not (tally.resized and self.strange is window)

    def add_input(self, window: Window, key: tuple[int, bool]) -> Node:
        linked = self._may_recur(window, window.node.tally)
        node = self._node(window, Input(*key), key[1], key[:1], linked)
        node.tally = window.node.tally
        if linked:
            window.node.children[key] = node
        return node

    def add_call(
        self,
        window: Window,
        key: tuple[Any, ...],
        operands: Sequence[Any],
        admit: Callable[[Typing], None],
        may_end: bool,
    ) -> Node | None:
        """The window with one more call, or None if it should end first. `admit` may refuse it."""
        parent, primitive = window.node, key[0]
        if may_end and key in parent.cuts:
            return None
        types, kind, numbers, slots = [primitive], [primitive], list[int](), []
        for x in operands:
            if type(x) is Tensor:
                layout = x.layout
                types += x.dtype, layout
                kind += x.dtype, len(layout.shape)
                numbers += layout.shape + layout.strides
                slots.append(x.storage.slot)
            elif type(x) is Layout:
                types.append(x)
                kind.append(len(x.shape))
                numbers += x.shape + x.strides
            else:
                types.append(type(x))
                kind.append(type(x))

        self._clock += 1
        typing = self._typings.get(known := tuple(types))
        resized = typing is not None and typing.resized
        if typing is None:
            self.strange = window
            typing = self._typing(primitive, operands)
            admit(typing)
            if len(self._typings) >= _MAX_TYPES:
                self._typings.clear()
                self._resizes.clear()
            count, last = self._resizes.get(sort := tuple(kind), (0, 0))
            count = count + 1 if self._clock - last <= _RESIZE_GAP else 1
            self._resizes[sort] = count, self._clock
            resized = count >= _RESIZES
            self._typings[known] = (
                typing._replace(resized=True) if count >= _LASTING_RESIZES else typing
            )

        dtypes = iter(typing.scalar_dtypes)
        described = [
            Operand(x.storage.slot, x.dtype, x.layout) if type(x) is Tensor
            else x if type(x) is Layout
            else next(dtypes)
            for x in operands
        ]  # fmt: skip
        instruction = Instruction(typing.primitive, tuple(described), typing.results)
        before = parent.tally
        if (
            may_end
            and before.length
            and (typing.alone or policy.ends_before(before, instruction, resized))
        ):
            parent.cuts = (*parent.cuts[-15:], key)
            return None

        tally = policy.extended(before, instruction, len(window.storages), resized)
        linked = self._may_recur(window, tally)
        node = self._node(window, instruction, (*kind, *slots), numbers, linked)
        node.tally, node.tree, node.scalar_dtypes = tally, typing.tree, typing.scalar_dtypes
        node.offsets, node.scalars = len(window.offsets), len(window.scalars)
        ends_step = tally.resized or tally.statement in self._stepwise
        node.closed = typing.alone or (ends_step and bool(primitive.written))
        node.urgent = policy.is_urgent(instruction, tally.work - before.work)
        if typing.results:
            node.dtype, node.layout = dtype, layout = typing.results[0]
            node.nbytes = layout.size * dtype.itemsize
        node.low, node.high = (
            plain_range(typing.scalar_dtypes[0]) if typing.scalar_dtypes else _NONE
        )
        if linked:
            parent.children[key] = node
        return node

    def _typing(self, primitive: AnyPrimitive, operands: Sequence[Any]) -> Typing:
        if isinstance(primitive, (Op, Signature)):
            signature, _, layout, _ = elementwise_type(primitive, operands)
            dtypes = [t for x, t in zip(operands, signature.inputs) if type(x) is not Tensor]
            return Typing(signature, (Type(signature.output, layout),), 0, tuple(dtypes))
        if rule := RULES.get(type(primitive)):
            return Typing(primitive, (rule(primitive, *operands),), 0, ())
        if primitive.written:  # its scalars are words for a kernel
            return Typing(primitive, (), None, (UINT32,) * sum(type(x) is int for x in operands))
        # The algorithm chooses its layouts, and refuses now what it could not do later.
        graph = self._new_graph()
        stand_ins = [
            Tensor(graph, graph.given(x.storage.nbytes, slot), x.dtype, x.layout, x.offset)
            if type(x) is Tensor
            else x
            for slot, x in enumerate(operands)
        ]
        results: list[Type] = []

        def number(x: Tensor) -> int:
            results.append(Type(x.dtype, x.layout))
            return len(results) - 1

        tree = map_tensors(number, graph.fresh(graph.run(primitive, tuple(stand_ins)), stand_ins))
        return Typing(primitive, tuple(results), tree, (), len(graph.steps) > _MAX_SHARED_STEPS)


_NONE = math.inf, -math.inf
