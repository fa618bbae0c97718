"""`x[mask]` without a wait, for as long as nothing needs to know how many elements it has.

Elementwise work on such a selection is done on the whole array, and writing it back under the same
mask is a `where`. A sum or an extreme of it leaves the count on the device. Any other use, a look
at its shape too, compresses it first.
"""

from __future__ import annotations

import abc
import math
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import stack
from .abstract import operand_type
from .dtypes import DType, Scalar
from .layout import Layout, Shape, broadcast_shapes, contiguous
from .operation import Op, Signature
from .primitives import ReduceChosen, Reduction
from .storage import Storage
from .tensor import AnyPrimitive, Argument, Backend, Tensor, where


class Selected(Storage):
    """The elements or rows of `whole` that `mask` chooses. Compressing makes it a plain storage."""

    whole: Tensor
    mask: Tensor
    owner: Selections
    tensor: weakref.ref[Tensor]
    broadcasts = False
    """Whether a 0-d float array went into it. The gradient of that would be a sum over the whole
    array, whose last bits differ from those of a sum over the selection."""

    @property
    def row(self) -> Shape:
        """The shape of what each element of the mask stands for."""
        return self.whole.layout.shape[len(self.mask.layout.shape) :]

    def __getattr__(self, name: str) -> Any:
        if name == "nbytes" and self.whole:
            self.owner.compress([self])
        return object.__getattribute__(self, name)


class _Uncounted(Layout):
    """The layout of a selection, which fills itself in when it is first looked at."""

    __slots__ = ("_itemsize", "_row", "_storage")

    def __init__(self, storage: Selected) -> None:
        self._storage: Storage | None = storage
        self._itemsize, self._row = storage.whole.dtype.itemsize, storage.row

    def __getattr__(self, name: str) -> Any:
        if storage := self._storage:
            count = storage.nbytes // (self._itemsize * math.prod(self._row))
            known = contiguous((count, *self._row))
            super().__init__(known.shape, known.strides)
            self._storage = None
        return object.__getattribute__(self, name)


def is_selection(x: object) -> bool:
    """Whether it is a tensor that has not been compressed yet."""
    return type(x) is Tensor and type(x.storage) is Selected and x.storage.tensor() is x


def ndim_of(x: Tensor) -> int:
    """The number of axes, for a reduction. A selected vector need not be counted for that."""
    if type(storage := x.storage) is Selected:
        with x.backend.lock:
            if is_selection(x) and not storage.row:
                return 1
    return len(x.layout.shape)


class Selections(list[weakref.ref[Selected]], abc.ABC):
    """The selections of one device, or of one trace, that may not have been compressed yet."""

    @abc.abstractmethod
    def select(self, x: Tensor, mask: Tensor) -> Tensor:
        """`x[mask]`, for a mask of the same shape. A device also takes one of the leading axes."""

    @abc.abstractmethod
    def are_equal(self, a: Tensor, b: Tensor) -> bool:
        """Whether two masks are known to hold the same values."""

    @abc.abstractmethod
    def before_writing(self, storages: Sequence[Storage]) -> None:
        """Keep the selections from seeing a write to these."""

    @abc.abstractmethod
    def compress(self, storages: Sequence[Storage]) -> None:
        """Compress those of the storages that are selections."""

    def is_cheap(self, signature: Signature, selected: Selected) -> bool:
        """Whether to apply an operation to the elements that are not chosen too."""
        return True

    def can_pack(self, selected: Selected) -> bool:
        """Whether to spend a copy of the whole array on a reduction, to save the count."""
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

    def spread(self, x: Tensor, mask: Tensor, ndim: int) -> Tensor | None:
        """An array with `ndim` axes of which `x` is the selection by `mask`, if that is known
        without counting."""
        storage: Any = x.storage
        with x.backend.lock:
            alike = is_selection(x) and storage.owner is self and self.are_equal(storage.mask, mask)
            return storage.whole if alike and storage.whole.ndim == ndim else None

    def update(self, target: Tensor, value: Tensor) -> bool:
        """Give a selection the values of another, if that needs no count. It has no views yet."""
        storage: Any = target.storage
        with target.backend.lock:
            alike = is_selection(target) and target.dtype is value.dtype
            whole = alike and self.spread(value, storage.mask, storage.whole.ndim)
            if whole and whole.shape == storage.whole.shape:
                storage.whole, storage.facts = whole, None
                storage.broadcasts = _broadcasts(value)
                return True
        return False

    def intercept(self, primitive: AnyPrimitive, operands: Sequence[Any]) -> Tensor | None:
        """The call's result as a selection, or None after compressing those that the call needs."""
        used = [x.storage for x in operands if type(x) is Tensor and type(x.storage) is Selected]
        if used:
            mask = used[0].mask
            if wholes := self._on_whole_arrays(primitive, operands, used[0]):
                broadcasts = any(map(_broadcasts, operands))
                result = self.new(mask.backend.bind(primitive, *wholes), mask)
                vars(result.storage)["broadcasts"] = broadcasts
                return result
            for storage in used:
                if type(storage) is Selected:
                    storage.owner.compress([storage])
        if primitive.written:
            self.before_writing([operands[place].storage for place in primitive.written])
        elif not used:
            self.open()
        return None

    def _on_whole_arrays(
        self, op: AnyPrimitive, operands: Sequence[Any], first: Selected
    ) -> list[Argument]:
        if not isinstance(op, (Op, Signature)):
            return []
        wholes, mask, row = [], first.mask, first.row
        for x in operands:
            if type(x) is Tensor and type(x.storage) is Selected:
                x = self.spread(x, mask, len(mask.layout.shape) + len(row))
            elif isinstance(x, Layout) or (type(x) is Tensor and x.ndim > len(row)):
                return []
            if x is None:
                return []
            wholes.append(x)
        if row and not _rows_broadcast(wholes, len(row)):
            return []  # the error must name the shapes that the user knows
        signature = op.resolve(list(map(operand_type, wholes))) if isinstance(op, Op) else op
        # A user's kernel may not end on the elements that were left out.
        return wholes if signature.op.source is None and self.is_cheap(signature, first) else []


def _rows_broadcast(operands: Sequence[Argument], ndim: int) -> bool:
    """Whether the last `ndim` axes broadcast to a row that is not empty."""
    rows = [x.shape[-ndim:] for x in operands if type(x) is Tensor]
    try:
        return 0 not in broadcast_shapes("", *rows)
    except ValueError:
        return False


def _broadcasts(x: object) -> bool:
    if type(x) is not Tensor:
        return False
    return x.storage.broadcasts if type(x.storage) is Selected else x.dtype.kind in "fc"


class Uncounted(NamedTuple):
    """A selection as it is now. Hold its back end's lock for as long as this is used."""

    whole: Tensor
    mask: Tensor
    broadcasts: bool

    @classmethod
    def of(cls, x: Tensor) -> Uncounted | None:
        """None unless `x` is a selected vector that this thread can reduce without counting it."""
        storage: Any = x.storage
        owner = selections_for(x.backend)
        if owner is not None and is_selection(x) and storage.owner is owner and not storage.row:
            whole, device = storage.whole, x.backend.selections
            is_reached = device is None or device.reaches(whole)
            fits = whole.size and is_reached and owner.can_pack(storage)
            return cls(whole, storage.mask, storage.broadcasts) if fits else None
        return None

    def reduce(self, kind: Reduction) -> Tensor:
        return ReduceChosen(kind, kind != "prod" and not self.broadcasts)(self.whole, self.mask)


def identity_of(kind: Reduction, dtype: DType) -> Scalar:
    """The term that changes no sum, product or extreme."""
    if kind in ("sum", "prod"):
        return kind == "prod"
    if dtype.kind == "b":
        return kind == "min"
    if dtype.kind == "f":
        return math.inf if kind == "min" else -math.inf
    return np.iinfo(dtype).max if kind == "min" else np.iinfo(dtype).min


def reduce_filled(kind: Reduction, x: Tensor, mask: Tensor) -> Tensor:
    """Reduce all of `x`, with the identity in place of each element that is not chosen."""
    return x.backend.reduce(kind, where(mask, x, identity_of(kind, x.dtype)), tuple(range(x.ndim)))


def selections_for(backend: Backend) -> Selections | None:
    """What makes this thread's selections on a device, if anything does."""
    return (stack.current() or backend).selections
