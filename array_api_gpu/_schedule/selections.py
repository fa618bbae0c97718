"""When a device makes `x[mask]` without counting the mask, and how it counts it later."""

from __future__ import annotations

import weakref
from collections.abc import Sequence

from .._core.masks import compressed
from .._core.operation import Signature
from .._core.primitives import Range
from .._core.program import Program
from .._core.selections import Selected, Selections
from .._core.stack import seen_by
from .._core.storage import COUNTED, EXTREMES, Storage
from .._core.tensor import Backend, Tensor
from .window import Node, Window

# Past these, work on the elements that are not chosen may cost more than a wait.
_MAX_BYTES, _MAX_WORK = 1 << 26, 1 << 29
# Each keeps a whole array alive.
_MAX_OPEN = 8
# A longer vector may need a third pass.
_MAX_PACKED = 1 << 27
# Two masks are compared through this many calls.
_RECENT_CALLS = 48
# Each reduction of uncounted floats packs them first, and a fact of the mask counts those times.
# After this many, one wait for the count is cheaper than going on.
_PACKED, _MAX_PACKINGS = "packed", 12


class WindowSelections(Selections):
    def __init__(self, recorder: Backend) -> None:
        self._recorder = weakref.proxy(recorder)

    def select(self, x: Tensor, mask: Tensor) -> Tensor:
        small = 0 < x.nbytes <= _MAX_BYTES >= max(x.storage.nbytes, mask.storage.nbytes)
        if not small or _is_worth_counting(mask) or self._recorder.careful:
            return compressed(x, mask).bounded(_known_range(x))
        with self._recorder.lock:
            return self.new(x, mask).bounded(_known_range(x))

    def new(self, whole: Tensor, mask: Tensor) -> Tensor:
        if len(self) >= _MAX_OPEN:
            self.compress(self.open()[: 1 - _MAX_OPEN])
        return super().new(whole, mask)

    def is_cheap(self, signature: Signature, selected: Selected) -> bool:
        recorder, size = self._recorder, selected.whole.layout.size
        if selected.row and size * signature.output.itemsize > _MAX_BYTES:
            return False  # it would be stored if its rows were ever counted
        work = size * recorder.limits.costs[signature]
        return work <= _MAX_WORK and not (recorder.careful or _is_worth_counting(selected.mask))

    def reaches(self, whole: Tensor) -> bool:
        """Whether one launch can pack the array, and two can reduce it, without the count."""
        return whole.size <= min(self._recorder.limits.page_bytes // 8, _MAX_PACKED)

    def can_pack(self, selected: Selected) -> bool:
        whole, mask = selected.whole, selected.mask.storage
        if self._recorder.careful:
            return False
        if whole.dtype.kind not in "fc":
            return True
        mask.note(_PACKED, (mask.facts or {}).get(_PACKED, 0) + 1)
        return whole.nbytes <= _MAX_BYTES

    def are_equal(self, a: Tensor, b: Tensor) -> bool:
        return _are_equal(self._recorder.window, a, b)

    def before_writing(self, storages: Sequence[Storage]) -> None:
        self.compress(
            [x for x in self.open() if x.whole.storage in storages or x.mask.storage in storages]
        )

    def compress(self, storages: Sequence[Storage]) -> None:
        recorder = self._recorder
        with recorder.lock, seen_by(None):
            for storage in storages:
                if type(storage) is not Selected:
                    continue
                made = compressed(storage.whole, storage.mask)
                state = vars(made.storage) | {"whole": None, "mask": None, "owner": None}
                state["facts"] = storage.facts or made.storage.facts
                window, x, adopt = recorder.window, storage.tensor(), vars(storage).update
                # No signal is handled from here to the end, since nothing is called before it.
                if made.storage.window is window:
                    window.storages[made.storage.slot] = storage
                if x is not None:
                    x.layout = made.layout
                storage.__class__ = Storage  # type: ignore[assignment]
                adopt(state)


def _is_worth_counting(mask: Tensor) -> bool:
    """Whether the count is known already, or the mask has served so long that it will again."""
    facts = mask.storage.facts
    return bool(facts) and (COUNTED in facts or facts.get(_PACKED, 0) >= _MAX_PACKINGS)


def _known_range(x: Tensor) -> Range | None:
    """A range that holds these integers: their storage's, or one measured on a run around them."""
    if not (facts := x.storage.facts) or x.bounds:
        return x.bounds
    first, last = x.offset + x.layout.low, x.offset + x.layout.high
    for (dtype, layout, offset), bounds in facts.get(EXTREMES, ()):
        covers = layout.is_contiguous and offset <= first and last < offset + layout.size
        if covers and dtype is x.dtype:
            return bounds
    return None


def _are_equal(window: Window, a: Tensor, b: Tensor) -> bool:
    """Whether two masks are one, or come of the same calls with no write since."""
    if a.layout is not b.layout or a.offset != b.offset:
        return False
    if a.storage is b.storage:
        return True
    if not (a.storage.window is b.storage.window is window):
        return False
    calls, node = dict[int, Node](), window.node
    while node.parent and len(calls) < _RECENT_CALLS:
        if (primitive := node.call.primitive) and primitive.written:
            break
        if type(primitive) in (Signature, Program) and node.call.tree == 0:
            calls[node.slot] = node
        node = node.parent

    def sources(slot: int) -> list[int]:
        return calls[slot].equation.reads()

    def call(slot: int) -> object:
        return calls[slot].call, repr(window.values(calls[slot]))  # -0.0 is not 0.0

    pending = [(a.storage.slot, b.storage.slot)]
    seen = set(pending)
    while pending:
        i, j = pending.pop()
        if i != j:
            if i not in calls or j not in calls or call(i) != call(j):
                return False
            new = {*zip(sources(i), sources(j))} - seen
            seen |= new
            pending += new
    return True
