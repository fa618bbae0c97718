"""`x[mask]` without a wait, for as long as nothing needs to know how many elements it has.

Elementwise work on such a selection is done on the whole array, and writing it back under the same
mask is a `where`. Any other use, a look at its shape too, compresses it first.
"""

from __future__ import annotations

import abc
import weakref
from collections.abc import Sequence
from typing import Any

from . import stack
from .abstract import operand_type
from .layout import Layout, contiguous
from .operation import Op, Signature
from .storage import Storage
from .tensor import AnyPrimitive, Argument, Backend, Tensor


class Selected(Storage):
    """The elements of `whole` that `mask` chooses. Compressing makes it a plain storage."""

    whole: Tensor
    mask: Tensor
    owner: Selections
    tensor: weakref.ref[Tensor]

    def __getattr__(self, name: str) -> Any:
        if name == "nbytes" and self.whole:
            self.owner.compress([self])
        return object.__getattribute__(self, name)


class _Uncounted(Layout):
    """The layout of a selection, which fills itself in when it is first looked at."""

    __slots__ = ("_itemsize", "_storage")

    def __init__(self, storage: Selected) -> None:
        self._storage: Storage | None = storage
        self._itemsize = storage.whole.dtype.itemsize

    def __getattr__(self, name: str) -> Any:
        if storage := self._storage:
            known = contiguous((storage.nbytes // self._itemsize,))
            super().__init__(known.shape, known.strides)
            self._storage = None
        return object.__getattribute__(self, name)


def _is_selection(x: object) -> bool:
    """Whether it is a tensor that has not been compressed yet."""
    return type(x) is Tensor and type(x.storage) is Selected and x.storage.tensor() is x


class Selections(list[weakref.ref[Selected]], abc.ABC):
    """The selections of one device, or of one trace, that may not have been compressed yet."""

    @abc.abstractmethod
    def select(self, x: Tensor, mask: Tensor) -> Tensor:
        """`x[mask]`, for a mask of the same shape."""

    @abc.abstractmethod
    def are_equal(self, a: Tensor, b: Tensor) -> bool:
        """Whether two masks are known to hold the same values."""

    @abc.abstractmethod
    def before_writing(self, storages: Sequence[Storage]) -> None:
        """Keep the selections from seeing a write to these."""

    @abc.abstractmethod
    def compress(self, storages: Sequence[Storage]) -> None:
        """Compress those of the storages that are selections."""

    def is_cheap(self, signature: Signature, mask: Tensor) -> bool:
        """Whether to apply an operation to the elements that are not chosen too."""
        return True

    def open(self) -> list[Selected]:
        self[:] = [each for each in self if type(each()) is Selected]
        return [storage for each in self if (storage := each())]

    def new(self, whole: Tensor, mask: Tensor) -> Tensor:
        storage = Selected()
        storage.whole, storage.mask, storage.owner = whole, mask, self
        x = Tensor(whole.backend, storage, whole.dtype, _Uncounted(storage))
        storage.tensor = weakref.ref(x)
        self.append(weakref.ref(storage))
        return x

    def spread(self, x: Tensor, mask: Tensor) -> Tensor | None:
        """An array of which `x` is the selection by `mask`, if that is known without counting."""
        storage: Any = x.storage
        with x.backend.lock:
            alike = (
                _is_selection(x) and storage.owner is self and self.are_equal(storage.mask, mask)
            )
            return storage.whole if alike else None

    def update(self, target: Tensor, value: Tensor) -> bool:
        """Give a selection the values of another, if that needs no count. It has no views yet."""
        storage: Any = target.storage
        with target.backend.lock:
            alike = _is_selection(target) and target.dtype is value.dtype
            if alike and (whole := self.spread(value, storage.mask)):
                storage.whole, storage.facts = whole, None
                return True
        return False

    def intercept(self, primitive: AnyPrimitive, operands: Sequence[Any]) -> Tensor | None:
        """The call's result as a selection, or None after compressing those that the call needs."""
        used = [x.storage for x in operands if type(x) is Tensor and type(x.storage) is Selected]
        if used:
            mask = used[0].mask
            if wholes := self._on_whole_arrays(primitive, operands, mask):
                return self.new(mask.backend.bind(primitive, *wholes), mask)
            for storage in used:
                if type(storage) is Selected:
                    storage.owner.compress([storage])
        if primitive.written:
            self.before_writing([operands[place].storage for place in primitive.written])
        elif not used:
            self.open()
        return None

    def _on_whole_arrays(
        self, op: AnyPrimitive, operands: Sequence[Any], mask: Tensor
    ) -> list[Argument]:
        if not isinstance(op, (Op, Signature)):
            return []
        wholes = []
        for x in operands:
            if type(x) is Tensor and type(x.storage) is Selected:
                x = self.spread(x, mask)
            elif isinstance(x, Layout) or (type(x) is Tensor and x.layout.shape):
                return []
            if x is None:
                return []
            wholes.append(x)
        signature = op.resolve(list(map(operand_type, wholes))) if isinstance(op, Op) else op
        # A user's kernel may not end on the elements that were left out.
        return wholes if signature.op.source is None and self.is_cheap(signature, mask) else []


def selections_for(backend: Backend) -> Selections | None:
    """What makes this thread's selections on a device, if anything does."""
    return (stack.current() or backend).selections
