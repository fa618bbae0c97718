"""A back end that records its calls in a window. Recording is the cost of every operation."""

from __future__ import annotations

import abc
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._core.dtypes import convert_scalar
from .._core.errors import KernelError
from .._core.layout import Layout
from .._core.lock import Lock
from .._core.operation import COPIES
from .._core.primitives import ASSIGN, Empty
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor, check_devices, map_tensors
from .graph import Graph
from .recipes import Recipe, whole
from .selections import Selections
from .trie import Trie
from .typings import Typing
from .window import Node, Window

_new = object.__new__
_ONE_OWNER = 2  # what `getrefcount` says of an attribute that nothing else refers to


def is_shared(storage: Storage) -> bool:
    """Whether a recipe still holds the storage's allocation too."""
    return storage.shared and sys.getrefcount(storage.allocation) > _ONE_OWNER


def _overwrites(primitive: AnyPrimitive, operands: Sequence[Any], x: Tensor) -> bool:
    """Whether a call replaces all of the storage of `x`, and so needs none of its values."""
    is_target = primitive is ASSIGN and x is operands[0] and x.storage is not operands[1].storage
    return is_target and x.layout.is_contiguous and x.nbytes == x.storage.nbytes


class Recorder(Backend):
    """Appends to the window. A subclass runs it.

    Python handles a signal only at a call or a backward jump. Every change to the window is a run
    of statements without either, so an interrupt finds it before or after, never between.
    """

    composites: Mapping[type, Callable[..., Any]] = {}
    """The primitives that are not recorded themselves, but call others, or wait for a size."""

    def __init__(self, lock: Lock) -> None:
        self.lock = lock
        self.careful = False
        """Whether each call goes through `record_carefully`."""
        self.before_first_use: Callable[[AnyPrimitive, Sequence[Any]], None] | None = None
        """If set, it sees each call that may be the first of its kind."""
        self.selections = Selections(self)
        self.trie = Trie(self.new_graph, self.admit)
        self.window = Window(self.trie.root)

    @abc.abstractmethod
    def new_graph(self) -> Graph: ...

    @abc.abstractmethod
    def flush(self, demanded: Iterable[Storage] = ()) -> None:
        """Run the window, and leave these storages of it in memory."""

    @abc.abstractmethod
    def record_carefully(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any: ...

    @abc.abstractmethod
    def admit(self, typing: Typing) -> None:
        """See each new kind of call first, and raise if it can never run."""

    def prepare_input(self, storage: Storage) -> None:  # noqa: B027
        """See each storage that is about to enter the window from memory."""

    def run(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        with self.lock:
            if self.selections and (selection := self.selections.intercept(primitive, operands)):
                return selection
            if self.before_first_use:
                self.before_first_use(primitive, operands)
            if composite := self.composites.get(type(primitive)):
                return composite(*operands, **primitive.parameters)  # type: ignore[union-attr]
            if self.careful:
                return self.record_carefully(primitive, operands)
            return self.record(primitive, operands)

    def bind_pair(
        self, op: Any, x: Tensor, other: Any, swapped: bool = False, seen: bool = False
    ) -> Tensor:
        if self.observer and not seen:
            return Backend.bind_pair(self, op, x, other, swapped)
        # `record`, unrolled for a call that has followed this window before.
        with self.lock:
            window, a = self.window, x.storage
            node = None
            if self.careful or (a.window is not window and not self._enters(a)):
                pass
            elif type(other) is Tensor:
                b = other.storage
                if other.backend is self and (b.window is window or self._enters(b)):
                    key: Any = op, x.dtype, x.layout, a.slot, other.dtype, other.layout, b.slot
                    node = window.node.children.get(key)
                    offsets: Any = x.offset, other.offset
                    scalars: Any = ()
            elif other is None:
                node = window.node.children.get((op, x.dtype, x.layout, a.slot))
                offsets, scalars = (x.offset,), ()
            elif (kind := type(other)) is not complex:
                if swapped:
                    key = op, kind, x.dtype, x.layout, a.slot
                else:
                    key = op, x.dtype, x.layout, a.slot, kind
                node = window.node.children.get(key)
                if node is not None and not node.typing.low <= other <= node.typing.high:
                    other = convert_scalar(op.name, other, node.typing.scalar_dtypes[0])
                offsets, scalars = (x.offset,), (other,)
            if node is None or (typing := node.typing).urgent:
                return Backend.bind_pair(self, op, x, other, swapped, True)
            if op is ASSIGN:
                if self.selections:
                    return self.run(op, (x, other))
                a.facts = None
                window.offsets += offsets
                window.node = node
                return x

            result = _new(Tensor)
            result.storage = storage = Storage()
            result.backend = self
            result.dtype = typing.dtype
            result.layout = typing.layout
            result.offset = 0
            storage.nbytes = typing.nbytes
            storage.window = window
            storage.slot = node.slot
            window.storages += (storage,)
            window.offsets += offsets
            window.scalars += scalars
            window.node = node
            return result

    def record(self, primitive: AnyPrimitive, operands: Sequence[Any], may_end: bool = True) -> Any:
        """Append a call to the window. The caller holds the lock."""
        if may_end and self.window.node.closed:
            self.flush()
        window = self.window
        key: list[Any] = [primitive]
        offsets, scalars = [], []
        for x in operands:
            if type(x) is Tensor:
                if x.backend is not self:
                    check_devices(getattr(primitive, "name", "operation"), self, operands)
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
        typing = node.typing
        if scalars:
            name = getattr(primitive, "name", "operation")
            scalars = [convert_scalar(name, *pair) for pair in zip(scalars, typing.scalar_dtypes)]

        storages = []
        if typing.tree == 0:
            storages.append(storage := Storage())
            storage.nbytes, storage.window, storage.slot = typing.nbytes, window, node.slot
            results: Any = Tensor(self, storage, typing.dtype, typing.layout)
        elif typing.tree is None:
            results = None
            for place in primitive.written:
                operands[place].storage.facts = None
        else:
            results = self._results(node, storages)
        window.storages += storages
        window.offsets += offsets
        window.scalars += scalars
        window.node = node
        if typing.urgent and may_end:
            self.flush()
        return results

    def _results(self, node: Node, storages: list[Storage]) -> Any:
        tensors = []
        for slot, (dtype, layout) in enumerate(node.typing.results, node.slot):
            storages.append(storage := Storage.of(layout.size * dtype.itemsize))
            storage.window, storage.slot = self.window, slot
            tensors.append(Tensor(self, storage, dtype, layout))
        return map_tensors(tensors.__getitem__, node.typing.tree, int)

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
            slot = operands[output].storage.slot
        else:
            self.record(primitive, operands, False)
            slot = self.window.node.slot + output
        window = self.window
        window.storages[slot] = storage
        storage.window = window
        storage.slot = slot
        storage.recipe = storage.failure = None

    def _copy(self, x: Tensor) -> Storage:
        return self.record(COPIES[x.dtype], (x,), False).storage
