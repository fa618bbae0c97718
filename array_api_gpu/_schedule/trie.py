"""Grows the trie of windows, and notices the loops that must keep theirs short."""

from __future__ import annotations

import collections
from collections.abc import Callable, Sequence
from typing import Any

from .._core.layout import Layout
from .._core.program import Program
from .._core.tensor import Tensor
from . import policy
from .calls import AbstractCall, abstract_call
from .graph import Graph
from .window import Node, Pattern, Window

_MAX_NODES = 1 << 15
_MAX_TYPES = 1 << 13
# A loop changes its shapes at every step if one kind of call has had this many new ones in a row,
# each within so many calls of the last.
_RESIZES, _RESIZE_GAP = 12, 32
# From this many on, the steps stay windows of their own when the loop runs again.
_LASTING_RESIZES = 32
# Planning a window costs as much as a few replays save. A statement in windows of many writes may
# be planned only so often before those replays have come.
_MANY_WRITES, _MAX_PLANS, _REPLAYS_PER_PLAN = 6, 12, 8


class Trie:
    def __init__(
        self, new_graph: Callable[[], Graph], admit: Callable[[AbstractCall], None]
    ) -> None:
        """`admit` sees each new kind of call first, and may refuse it."""
        self._new_graph, self._admit = new_graph, admit
        # For each kind of call: how many new shapes it has had in a row, and when the last came.
        self._resizes: dict[tuple[Any, ...], tuple[int, int]] = {}
        self._clock = 0
        # How often each statement has been planned in a long window, since that last paid off.
        self._plans: collections.Counter[object] = collections.Counter()
        self.replays_owed = 0
        self.last_novel: Window | None = None
        """The last window that had a call of a kind and size that the device had not seen."""
        self.clear()

    def clear(self) -> None:
        self.root = Node(None, None, Pattern(policy.Place()), AbstractCall())
        self._nodes = 0
        self._calls: dict[tuple[Any, ...], AbstractCall] = {}
        self._stepwise: set[object] = set()
        self._branching: set[AbstractCall] = set()

    def _count(self) -> None:
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            self.clear()

    def note_planning(self, node: Node) -> None:
        """A statement whose long windows must be planned again and again gets short ones instead.

        Those cost a little more at each run, but come in far fewer variants.
        """
        writes = [each for each in node.calls() if each.statement]
        if len(writes) < _MANY_WRITES:
            return
        if self.replays_owed <= 0:
            self._plans.clear()
        self.replays_owed = max(self.replays_owed, 0) + _REPLAYS_PER_PLAN
        statements = {each.statement for each in writes}
        self._plans.update(statements)
        if max(map(self._plans.__getitem__, statements)) >= _MAX_PLANS:
            self._stepwise |= statements
            writes[0].closed = True
            writes[0].children.clear()

    def note_branching(self, node: Node) -> None:
        """The long windows of a loop never recur, so from now on each of its steps gets its own."""
        calls = {each.call for each in node.calls()}
        self._branching |= calls
        waiting = [self.root]
        while waiting:
            children = waiting.pop().children
            waiting += [x for x in children.values() if x.is_input]
            for key in [key for key, x in children.items() if x.call in calls]:
                del children[key]

    def _ends_branch(self, window: Window, call: AbstractCall) -> bool:
        """A step is over once it has written to an array, or let go of one that it began with."""
        if call not in self._branching:
            return False
        return window.node.pattern.place.writes or window.has_dropped_input()

    def _linked(self, window: Window, node: Node) -> Node:
        # Shapes that are new at every step would only fill the trie.
        if not (node.resized and self.last_novel is window):
            window.node.children[node.key] = node
            self._count()
        return node

    def add_input(self, window: Window, key: tuple[int, bool]) -> Node:
        before = window.node.pattern
        if (pattern := before.children.get(key[1])) is None:
            pattern = before.children[key[1]] = Pattern(before.place)
            self._count()
        return self._linked(window, Node(window, key, pattern, AbstractCall(key[:1])))

    def add_call(
        self, window: Window, key: tuple[Any, ...], operands: Sequence[Any], may_end: bool
    ) -> Node | None:
        """The window with one more call, or None if it should end first."""
        parent = window.node
        if may_end and key in parent.cuts:
            return None
        self._clock += 1
        if typed := parent.pattern.typed.get(key):
            pattern, call = typed
            resizes = call.resized
        else:
            pattern, call, resizes = self._typed(window, key, operands)
        before, after = parent.pattern.place, pattern.place
        if (
            may_end
            and before.length
            and (
                call.alone
                or self._ends_branch(window, call)
                or policy.ends_before(
                    before, after, parent.work, parent.resized, resizes, window.named
                )
            )
        ):
            parent.cuts = (*parent.cuts[-15:], key)
            return None
        node = Node(window, key, pattern, call)
        node.resized |= resizes
        if after.writes:
            node.statement = after.statement, operands[key[0].written[0]].storage.nbytes
        ends_step = after.writes and (node.resized or node.statement in self._stepwise)
        node.closed = call.alone or ends_step
        return self._linked(window, node)

    def _typed(
        self, window: Window, key: tuple[Any, ...], operands: Sequence[Any]
    ) -> tuple[Pattern, AbstractCall, bool]:
        """Also whether the call is of a loop whose shapes are new at every step."""
        types, slots = key[:1], key[:0]
        for x in operands:
            if type(x) is Tensor:
                types += x.dtype, x.layout
                slots += (x.storage.slot,)
            else:
                types += (x if type(x) is Layout else type(x),)
        known = self._calls.get(types)
        if known:
            call, resizes = known, known.resized
        else:
            self.last_novel = window
            call = abstract_call(key[0], operands, self._new_graph)
            self._admit(call)
            if len(self._calls) >= _MAX_TYPES:
                self._calls.clear()
                self._resizes.clear()
            count, last = self._resizes.get(call.kind, (0, 0))
            count = count + 1 if self._clock - last <= _RESIZE_GAP else 1
            self._resizes[call.kind] = count, self._clock
            call.resized = count >= _LASTING_RESIZES
            # A program is new when it has just been compiled, which is for shapes that recur.
            resizes = call.resized if type(key[0]) is Program else count >= _RESIZES
            self._calls[types] = call

        before = window.node.pattern
        if (pattern := before.children.get(kind := (call.kind, slots))) is None:
            place = policy.extended(before.place, key[0], operands, len(window.storages))
            pattern = before.children[kind] = Pattern(place)
            self._count()
        if known and window.node.resized and not resizes:
            before.typed[key] = pattern, call
            self._count()
        return pattern, call, resizes
