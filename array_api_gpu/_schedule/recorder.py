"""A back end that records its calls in a window. Recording is the cost of every operation."""

from __future__ import annotations

import abc
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._core.abstract import conform
from .._core.control_flow import Loop, While
from .._core.dtypes import FLOAT64, convert_scalar, defaulting_to, is_single, may_be_single
from .._core.errors import KernelError
from .._core.layout import Layout
from .._core.lock import Lock
from .._core.operation import COPIES, Op
from .._core.primitives import ASSIGN, Empty, Primitive
from .._core.program import Program
from .._core.stack import active, interpreter_for
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor, check_devices, map_tensors
from .calls import AbstractCall
from .fusion import Limits, is_small_part
from .graph import Graph
from .recipes import Recipe, whole
from .selections import WindowSelections
from .trie import Trie
from .window import Node, Window

_new = object.__new__
_ONE_OWNER = 2  # what `getrefcount` says of an attribute that nothing else refers to
# A costly recipe that window after window reads is stored after all, unless it is vast.
_MAX_DEFERRALS, _MAX_OVERDUE_BYTES = 3, 1 << 30


def is_shared(storage: Storage) -> bool:
    """Whether a recipe still holds the storage's allocation too."""
    return storage.shared and sys.getrefcount(storage.allocation) > _ONE_OWNER


def _overwrites(primitive: AnyPrimitive, operands: Sequence[Any], x: Tensor) -> bool:
    """Whether a call replaces all of the storage of `x`, and so needs none of its values."""
    is_target = primitive is ASSIGN and x is operands[0] and x.storage is not operands[1].storage
    return is_target and x.layout.is_contiguous and x.nbytes == x.storage.nbytes


def _head(primitive: AnyPrimitive) -> AnyPrimitive:
    """What a call's key starts with. The dtypes of an `Op` may follow from the default dtype."""
    return primitive.single if type(primitive) is Op and is_single() else primitive


class Recorder(Backend):
    """Appends to the window. A subclass runs it.

    Python handles a signal only at a call or a backward jump. Every change to the window is a run
    of statements without either, so an interrupt finds it before or after, never between.
    """

    algorithms: Mapping[type, Callable[..., Any]] = {}
    """For the primitives that are not recorded themselves, but call others or wait for a size."""
    limits: Limits

    def __init__(self, lock: Lock) -> None:
        self.lock = lock
        self.programs = {}
        self.careful = False
        """Whether each call goes through `record_carefully`."""
        self.before_first_use: Callable[[AnyPrimitive, Sequence[Any]], None] | None = None
        """If set, it sees each call that may be the first of its kind."""
        self.selections = WindowSelections(self)
        self.trie = Trie(self.new_graph, self.admit)
        self.window = Window(self.trie.root)

    @abc.abstractmethod
    def new_graph(self) -> Graph: ...

    @abc.abstractmethod
    def flush(self, demanded: Iterable[Storage] = ()) -> None:
        """Run the window, and leave these storages of it in memory."""

    @abc.abstractmethod
    def record_carefully(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any: ...

    def run_loop(self, loop: Loop | While, operands: Sequence[Any]) -> Any:
        return loop.turn_by_turn(self, operands)

    @abc.abstractmethod
    def admit(self, call: AbstractCall) -> None:
        """See each new kind of call first, and raise if it can never run."""

    def prepare_input(self, storage: Storage) -> None:  # noqa: B027
        """See each storage that is about to enter the window from memory."""

    def bind(self, primitive: AnyPrimitive, *operands: Any) -> Any:
        if active and (interpreter := interpreter_for(operands)):
            return interpreter.bind(self, primitive, operands)
        head = _head(primitive) if may_be_single else primitive
        # Nearly every call has followed this very window before, and then needs no check. This is
        # `record` for those, with the loop written out for one operand and for two.
        lock = self.lock
        lock.acquired  # noqa: B018
        try:
            window, node = self.window, None
            x: Any = None
            y: Any = None
            swapped = False
            if len(operands) == 2:
                x, y = operands
                if swapped := type(x) is not Tensor:
                    y, x = operands
            elif len(operands) == 1:
                (x,) = operands
            if self.careful:
                pass
            elif type(x) is not Tensor:
                node, offsets, scalars = self._look_up(head, operands)
            elif x.backend is not self or (
                (a := x.storage).window is not window and not self._enters(a)
            ):
                pass
            elif (kind := type(y)) is Tensor:
                b = y.storage
                if y.backend is self and (b.window is window or self._enters(b)):
                    key: Any = head, x.dtype, x.layout, a.slot, y.dtype, y.layout, b.slot
                    node = window.node.children.get(key)
                    offsets, scalars = (x.offset, y.offset), ()
            elif y is None or kind is Layout:
                key = head, x.dtype, x.layout, a.slot
                node = window.node.children.get(key if y is None else (*key, y))
                offsets, scalars = (x.offset,), ()
            elif kind is not complex:
                if swapped:
                    key = head, kind, x.dtype, x.layout, a.slot
                else:
                    key = head, x.dtype, x.layout, a.slot, kind
                node = window.node.children.get(key)
                if node is not None and not node.call.low <= y <= node.call.high:
                    y = convert_scalar(primitive.name, y, node.call.scalar_dtypes[0])
                offsets, scalars = (x.offset,), (y,)

            if node is not None and (call := node.call).is_plain:
                if primitive is not ASSIGN:
                    result = _new(Tensor)
                    result.storage = storage = Storage()
                    result.backend = self
                    result.dtype = call.dtype
                    result.layout = call.layout
                    result.offset = 0
                    storage.nbytes = call.nbytes
                    storage.window = window
                    storage.slot = node.slot
                    window.storages += (storage,)
                    window.offsets += offsets
                    window.scalars += scalars
                    window.node = node
                    return result
                if not self.selections:
                    a.facts = None
                    window.offsets += offsets
                    window.node = node
                    return None
        finally:
            lock.release()
        return self.run(primitive, operands)

    def _look_up(
        self, primitive: AnyPrimitive, operands: tuple[Any, ...]
    ) -> tuple[Node | None, Sequence[int], Sequence[Any]]:
        """The window after a call, if that is known, and the call's offsets and scalars."""
        window, offsets, scalars = self.window, [], []
        key: list[Any] = [primitive]
        for x in operands:
            if (kind := type(x)) is Tensor:
                storage = x.storage
                if x.backend is not self or (
                    storage.window is not window and not self._enters(storage)
                ):
                    return None, (), ()
                key += x.dtype, x.layout, storage.slot
                offsets.append(x.offset)
            elif kind is Layout:
                key.append(x)
            else:
                key.append(kind)
                scalars.append(x)
        node = window.node.children.get(tuple(key))
        if scalars and node and (call := node.call).converts:
            for x in scalars:
                if type(x) is complex or not call.low <= x <= call.high:
                    return None, (), ()
        return node, offsets, scalars

    def run(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        if primitive.expand:
            return primitive.expand(*operands)
        with self.lock:
            if self.selections and (selection := self.selections.intercept(primitive, operands)):
                return selection
            if self.before_first_use:
                self.before_first_use(primitive, operands)
            if type(primitive) is Program:
                if not self.can_schedule(primitive, operands):
                    return (primitive.staged if primitive.waits else primitive).evaluate(
                        self, operands
                    )
            elif type(primitive) is Loop or type(primitive) is While:
                check_devices(primitive.name, self, operands)
                return self.run_loop(primitive, operands)
            elif algorithm := self.algorithms.get(type(primitive)):
                return self._apply(algorithm, primitive, operands)  # type: ignore[arg-type]
            if self.careful:
                return self.record_carefully(primitive, operands)
            return self.record(primitive, operands)

    def _apply(
        self, algorithm: Callable[..., Any], primitive: Primitive, operands: Sequence[Any]
    ) -> Any:
        check_devices(primitive.name, self, operands)
        if is_single():  # a primitive means the same under any default
            with defaulting_to(FLOAT64):
                return self._apply(algorithm, primitive, operands)
        results = algorithm(*operands, **primitive.parameters)
        return (
            conform(results, primitive.abstract_eval(*operands)) if primitive.is_typed else results
        )

    def can_schedule(self, program: Program, operands: Sequence[Any]) -> bool:
        """Whether a program can be one call. If not, each equation needs checks of its own."""
        if self.careful or program.waits:
            return False
        if program.reach < 0:
            return True
        tensors = [x for x in operands if type(x) is Tensor]
        if any(x.storage.allocation is None and is_small_part(x) for x in tensors):
            return False
        return (
            max([program.reach, *[x.storage.nbytes for x in tensors]]) <= self.limits.unpaged_bytes
        )

    def record(self, primitive: AnyPrimitive, operands: Sequence[Any], may_end: bool = True) -> Any:
        """Append a call to the window. The caller holds the lock."""
        if may_end and self.window.node.closed:
            self.flush()
        window = self.window
        key: list[Any] = [_head(primitive) if may_be_single else primitive]
        offsets, scalars = [], []
        for x in operands:
            if type(x) is Tensor:
                if x.backend is not self:
                    check_devices(primitive.name, self, operands)
                storage = x.storage
                if storage.window is not window:
                    if storage.failure:
                        if not _overwrites(primitive, operands, x):
                            raise KernelError(storage.failure)
                        storage.recipe = Recipe(Empty(x.dtype), [x.layout], 0)
                    self.enter(storage)
                key += x.dtype, x.layout, storage.slot
                offsets.append(x.offset)
            elif type(x) is Layout:
                key.append(x)
            else:
                key.append(type(x))
                scalars.append(x)
        node = window.node.children.get(known := tuple(key))
        if node is None:
            node = self.trie.add_call(window, known, operands, may_end)
            if node is None:
                self.flush()
                return self.record(primitive, operands, False)
        call = node.call
        if scalars and call.converts:
            name = primitive.name
            scalars = [convert_scalar(name, *pair) for pair in zip(scalars, call.scalar_dtypes)]

        storages = []
        if call.tree == 0:
            storages.append(storage := Storage())
            storage.nbytes, storage.window, storage.slot = call.nbytes, window, node.slot
            results: Any = Tensor(self, storage, call.dtype, call.layout)
        else:
            results = call.tree and self._results(node, storages)
        for place in primitive.written:
            operands[place].storage.facts = None
        window.storages += storages
        window.offsets += offsets
        window.scalars += scalars
        window.node = node
        if call.urgent and may_end:
            self.flush()
        return results

    def _results(self, node: Node, storages: list[Storage]) -> Any:
        tensors = []
        for slot, (dtype, layout) in enumerate(node.call.results, node.slot):
            storages.append(storage := Storage.of(layout.size * dtype.itemsize))
            storage.window, storage.slot = self.window, slot
            tensors.append(Tensor(self, storage, dtype, layout))
        return map_tensors(tensors.__getitem__, node.call.tree, int)

    def _enters(self, storage: Storage) -> bool:
        """Give a plain storage in memory a slot, if one of its size has had that slot before."""
        if storage.allocation is None or storage.shared:
            return False
        window = self.window
        if (node := window.node.children.get((storage.nbytes, False))) is None:
            return False
        storage.window = window
        storage.slot = node.slot
        window.storages += (storage,)
        window.node = node
        return True

    def enter(self, storage: Storage) -> None:
        """Give a storage a slot in the window. If it is a recipe, its calls are recorded again."""
        if self._enters(storage):
            return
        window, waiting = self.window, [storage]
        while waiting:
            storage = waiting.pop()
            if storage.window is window:
                continue
            if unused := storage.unused:
                storage.unused = None
                unused[0].note_use(unused[1])
            if storage.recipe is None:
                self._enter_from_memory(storage)
                continue
            sources = [x.storage for x in storage.recipe.operands if type(x) is Tensor]
            if missing := [source for source in sources if source.window is not window]:
                waiting += storage, *reversed(missing)
            else:
                self._follow_recipe(storage)

    def _enter_from_memory(self, storage: Storage) -> None:
        self.prepare_input(storage)
        storage.shared = is_shared(storage)
        window, key = self.window, (storage.nbytes, storage.shared)
        node = window.node.children.get(key) or self.trie.add_input(window, key)
        storage.window = window
        storage.slot = node.slot
        window.storages += (storage,)
        window.node = node

    def _follow_recipe(self, storage: Storage) -> None:
        primitive, operands, output = storage.recipe
        if primitive.written:
            written = {
                operands[place].storage: operands[place].dtype for place in primitive.written
            }
            copies = {old: self._copy(whole(self, old, dtype)) for old, dtype in written.items()}
            operands = [
                Tensor(self, copies.get(x.storage, x.storage), x.dtype, x.layout, x.offset)
                if type(x) is Tensor
                else x
                for x in operands
            ]
        self.record(primitive, operands, False)
        window = self.window
        changed = [operands[place].storage.slot for place in primitive.written]
        slot = [*changed, *window.node.equation.makes()][output]
        window.storages[slot] = storage
        storage.window = window
        storage.slot = slot
        storage.recipe = storage.failure = None
        is_overdue = storage.deferrals >= _MAX_DEFERRALS and storage.nbytes <= _MAX_OVERDUE_BYTES
        if is_overdue and self.has_room_for(window.node.reserved):
            window.overdue += (slot,)

    def _copy(self, x: Tensor) -> Storage:
        return self.record(COPIES[x.dtype], (x,), False).storage
