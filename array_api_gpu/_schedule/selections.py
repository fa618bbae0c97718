"""`x[mask]` without a wait, for as long as nothing needs to know how many elements it has.

Elementwise work on such a selection is done on the whole array, and writing it back under the same
mask is a `where`. Any other use, a look at its shape too, compresses it first.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence
from typing import Any

from .._core.layout import Layout, contiguous
from .._core.operation import Op, Signature
from .._core.primitives import Compress
from .._core.storage import Storage
from .._core.tensor import Backend, Tensor
from .window import Instruction, Node, Operand, Window

# Past these, work on the elements that are not chosen may cost more than a wait.
_MAX_BYTES, _MAX_WORK = 1 << 26, 1 << 29
# Each keeps a whole array alive.
_MAX_OPEN = 8
# Two masks are compared through this many calls.
_RECENT_CALLS = 48


class _Selected(Storage):
    """The elements of `whole` that `mask` chooses. Compressing makes it a plain storage."""

    whole: Tensor
    mask: Tensor
    tensor: weakref.ref[Tensor]

    def __getattr__(self, name: str) -> Any:
        if name == "nbytes" and (whole := self.whole):
            whole.backend.selections.compress([self])  # type: ignore[union-attr]
        return object.__getattribute__(self, name)


class _Uncounted(Layout):
    """The layout of a selection, which fills itself in when it is first looked at."""

    __slots__ = ("_itemsize", "_storage")

    def __init__(self, storage: _Selected) -> None:
        self._storage: Storage | None = storage
        self._itemsize = storage.whole.dtype.itemsize

    def __getattr__(self, name: str) -> Any:
        if storage := self._storage:
            known = contiguous((storage.nbytes // self._itemsize,))
            super().__init__(known.shape, known.strides)
            self._storage = None
        return object.__getattribute__(self, name)


def _is_selection(x: Any) -> bool:
    """Whether it is a tensor that has not been compressed yet."""
    return type(x) is Tensor and type(x.storage) is _Selected and x.storage.tensor() is x


class Selections(list[weakref.ref[_Selected]]):
    """Those of one device that may not have been compressed."""

    def __init__(self, recorder: Backend) -> None:
        self._recorder = weakref.proxy(recorder)

    def _open(self) -> list[_Selected]:
        self[:] = [each for each in self if type(each()) is _Selected]
        return [storage for each in self if (storage := each())]

    def select(self, x: Tensor, mask: Tensor) -> Tensor:
        """`x[mask]`, for a mask of the same shape."""
        recorder = self._recorder
        small = 0 < x.nbytes <= _MAX_BYTES >= max(x.storage.nbytes, mask.storage.nbytes)
        counted = mask.storage.facts
        if counted or not small or recorder.observer or recorder.careful:
            return Compress()(x, mask)
        with recorder.lock:
            return self._new(x, mask).bounded(x.bounds)

    def _new(self, whole: Tensor, mask: Tensor) -> Tensor:
        if len(self) >= _MAX_OPEN:
            self.compress(self._open()[: 1 - _MAX_OPEN])
        storage = _Selected()
        storage.whole, storage.mask = whole, mask
        x = Tensor(whole.backend, storage, whole.dtype, _Uncounted(storage))
        storage.tensor = weakref.ref(x)
        self.append(weakref.ref(storage))
        return x

    def spread(self, x: Tensor, mask: Tensor) -> Tensor | None:
        """An array of which `x` is the selection by `mask`, if that is known without counting."""
        storage: Any = x.storage
        with self._recorder.lock:
            alike = _is_selection(x) and _are_equal(self._recorder.window, storage.mask, mask)
            return storage.whole if alike else None

    def update(self, target: Tensor, value: Tensor) -> bool:
        """Give a selection the values of another, if that needs no count. It has no views yet."""
        storage: Any = target.storage
        with self._recorder.lock:
            alike = _is_selection(target) and target.dtype is value.dtype
            if alike and (whole := self.spread(value, storage.mask)):
                storage.whole, storage.facts = whole, None
                return True
        return False

    def intercept(self, primitive: Any, operands: Sequence[Any]) -> Tensor | None:
        """The call's result as a selection, or None after compressing those that the call needs."""
        used = [x for x in operands if type(x) is Tensor and type(x.storage) is _Selected]
        if any(x.backend.selections is not self for x in used):
            return None  # and the call is refused
        if used:
            mask = used[0].storage.mask  # type: ignore[attr-defined]
            if wholes := self._on_whole_arrays(primitive, operands, mask):
                return self._new(self._recorder.run(primitive, wholes), mask)
            self.compress([x.storage for x in used])
        if primitive.written:
            self.before_writing([operands[place].storage for place in primitive.written])
        elif not used:
            self._open()
        return None

    def _on_whole_arrays(self, op: Any, operands: Sequence[Any], mask: Tensor) -> Any:
        if type(op) not in (Op, Signature) or self._recorder.careful:
            return None
        wholes = []
        for x in operands:
            if type(x) is Tensor and type(x.storage) is _Selected:
                x = self.spread(x, mask)
            elif isinstance(x, Layout) or (type(x) is Tensor and x.layout.shape):
                return None
            if x is None:
                return None
            wholes.append(x)
        signature = op
        if type(op) is Op:
            signature = op.resolve([x.dtype if type(x) is Tensor else type(x) for x in wholes])
        # A user's kernel may not end on the elements that were left out.
        cheap = mask.size * self._recorder.limits.costs[signature] <= _MAX_WORK
        return tuple(wholes) if cheap and signature.op.source is None else None

    def before_writing(self, storages: Sequence[Storage]) -> None:
        """Compress the selections that would see a write to these."""
        self.compress(
            [x for x in self._open() if x.whole.storage in storages or x.mask.storage in storages]
        )

    def compress(self, storages: Sequence[Any] | None = None) -> None:
        """Compress those of the storages that are selections, or all."""
        recorder = self._recorder
        with recorder.lock:
            for storage in self._open() if storages is None else storages:
                if type(storage) is not _Selected:
                    continue
                made = recorder.run(Compress(), (storage.whole, storage.mask))
                state = vars(made.storage) | {"whole": None, "mask": None}
                state["facts"] = storage.facts or made.storage.facts
                window, x, adopt = recorder.window, storage.tensor(), vars(storage).update
                # No signal is handled from here to the end, since nothing is called before it.
                if made.storage.window is window:
                    window.storages[made.storage.slot] = storage
                if x is not None:
                    x.layout = made.layout
                storage.__class__ = Storage  # type: ignore[assignment]
                adopt(state)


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
        if type(primitive := node.typing.primitive) is Signature:
            calls[node.slot] = node
        elif primitive and primitive.written:
            break
        node = node.parent

    def sources(slot: int) -> list[int]:
        entry = calls[slot].entry
        assert type(entry) is Instruction
        return [x.slot for x in entry.operands if type(x) is Operand]

    def call(slot: int) -> Any:
        return calls[slot].typing, repr(window.values(calls[slot]))  # -0.0 is not 0.0

    @functools.cache
    def equal(i: int, j: int) -> bool:
        if i == j:
            return True
        alike = i in calls and j in calls and call(i) == call(j)
        return alike and all(map(equal, sources(i), sources(j)))

    return equal(a.storage.slot, b.storage.slot)
