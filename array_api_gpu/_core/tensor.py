"""The internal array, and `bind`, through which every call on one reaches its device.

A tensor has views and operators, so that an algorithm reads like its textbook form. Arguments are
trusted: the API layer checks what users pass.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import layout as layouts, ops, stack
from .dtypes import DType, Scalar, convert_scalar
from .errors import DeviceMismatchError
from .layout import Layout, Shape, contiguous, indexed, strided
from .lock import Lock
from .operation import COPIES, GATHER, POSITION, WHERE, Op, Signature
from .primitives import (
    ASSIGN,
    AnyPrimitive,
    Empty,
    Range,
    Ranges,
    Read,
    Reduce,
    Reduction,
)
from .storage import Storage

_new = object.__new__


class Backend(abc.ABC):
    """Computes on the tensors of one device."""

    device: Any = None
    """The public `Device` that this back end serves."""
    on_host = False
    """Whether calls run at once, on memory that NumPy can change unseen."""
    lock: Lock
    """Held around calls between which no other thread may write."""
    selections: Any = None
    """The `Selections` that defer `x[mask]` on this device, or None if it is computed at once."""
    largest_compiled = -1
    """The library calls its functions as programs on storages of up to this many bytes."""
    programs: dict[Hashable, Any]
    """For each signature, its program, or a count of its calls while it is not yet compiled."""
    windows = 0
    """How many windows have run."""

    def bind(self, primitive: AnyPrimitive, *operands: Argument) -> Any:
        """Apply a primitive to tensors of this device, scalars and layouts. Every call comes here.

        Returns a tensor, nested tuples of them, or None.
        """
        if stack.active and (interpreter := stack.interpreter_for(operands)):
            return interpreter.bind(self, primitive, operands)
        return self.run(primitive, operands)

    @abc.abstractmethod
    def run(self, primitive: AnyPrimitive, operands: tuple[Argument, ...]) -> Any:
        """Compute a call or record it, beneath all interpreters."""

    def note_trace(self) -> None:  # noqa: B027
        """A function of the library has been compiled, which changes the windows around it."""

    # Shorthands for primitives

    def empty(self, shape: Shape, dtype: DType) -> Tensor:
        return self.bind(Empty(dtype), contiguous(shape))

    def full(self, shape: Shape, value: Scalar, dtype: DType) -> Tensor:
        layout = contiguous(shape)
        self.refuse_impossible(layout.size * dtype.itemsize)
        return self.bind(COPIES[dtype], convert_scalar("full", value, dtype), layout)

    def arange(self, size: int) -> Tensor:
        """0, 1, ... `size` - 1 as int64."""
        return self.bind(POSITION, contiguous((size,))).bounded((0, size - 1))

    def gather(self, source: Tensor, positions: Tensor) -> Tensor:
        """The elements that lie `positions` (int64) after `source`'s first, in memory.

        A position is a sum of indices times `source.strides`, and names an element of `source`.
        """
        signature = GATHER.typed((source.dtype, positions.dtype), source.dtype)
        return self.bind(signature, source, positions, contiguous(positions.layout.shape))

    def assign(self, target: Tensor, value: Tensor) -> None:
        same = target.storage is value.storage and target.offset == value.offset
        if not (same and target.dtype is value.dtype and target.strides == value.strides):
            self.bind(ASSIGN, target, value)

    def reduce(self, kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
        result = self.bind(Reduce(kind, axes), x)
        if kind[0] == "a":
            result.bounded((0, x.layout.size // (result.layout.size or 1) - 1))
        return result

    # These compute no array, so they are not primitives.

    def allocate(self, shape: Shape, dtype: DType) -> Tensor:
        """An `empty` array that is in memory at once."""
        return self.empty(shape, dtype)

    def copy_on_write(self, x: Tensor) -> Tensor:
        """A clone, which may share the memory of `x` until either is written to."""
        return x.clone()

    def refuse_impossible(self, nbytes: int) -> None:  # noqa: B027
        """Raise if an array that is not yet stored could never be."""

    def has_room_for(self, nbytes: int) -> bool:
        """Whether so much more would stay under the device's limit on memory."""
        return True

    def evaluate(self, tensors: Iterable[Tensor]) -> None:  # noqa: B027
        """Queue whatever work these tensors still wait for."""

    def synchronize(self) -> None:  # noqa: B027
        """Run what is recorded, and wait for it."""

    def peek(self, status: Tensor) -> np.ndarray:
        """Read a few size or status words. This is a wait, not a transfer; never use it on data."""
        announce_read("This function", status)
        return self.read_status(status)

    def ranges(
        self, tensors: Sequence[Tensor], *, exact: bool = False, limits: tuple[Range, ...] = ()
    ) -> list[Range]:
        """A range that holds the values of each non-empty integer tensor, in at most one wait.

        Unless `exact`, a wider one may be given where that saves the wait. `limits` has for each
        the range that the caller hopes for, which a trace may assume and check at each call.
        """
        known = stack.current() and self.bind(Ranges(exact, limits), *tensors)
        return known or self.measure(tensors, exact)

    def read_status(self, status: Tensor) -> np.ndarray:
        raise NotImplementedError

    def measure(self, tensors: Sequence[Tensor], exact: bool) -> list[Range]:
        raise NotImplementedError


class Tensor:
    """A dtype and a layout over a storage, on one back end. It names the same elements for life."""

    __slots__ = ("backend", "storage", "dtype", "layout", "offset", "__weakref__")

    def __init__(
        self, backend: Backend, storage: Storage, dtype: DType, layout: Layout, offset: int = 0
    ) -> None:
        self.backend = backend
        self.storage = storage
        self.dtype = dtype
        self.layout = layout
        self.offset = offset

    def __repr__(self) -> str:
        return (
            f"Tensor(storage {self.storage.identity}, {self.dtype}, {self.layout}, {self.offset})"
        )

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def strides(self) -> Shape:
        return self.layout.strides

    @property
    def ndim(self) -> int:
        return len(self.layout.shape)

    @property
    def size(self) -> int:
        return self.layout.size

    @property
    def nbytes(self) -> int:
        return self.layout.size * self.dtype.itemsize

    @property
    def bounds(self) -> Range | None:
        """A range that holds these integers, if their history tells one."""
        facts = self.storage.facts
        return facts and facts.get(self.dtype)

    def bounded(self, bounds: Range | None) -> Tensor:
        """Note a range that holds the whole storage's integers, and return this tensor."""
        if bounds:
            self.storage.note(self.dtype, bounds)
        return self

    # Views

    def view(self, layout: Layout, shift: int = 0) -> Tensor:
        """Another layout over the same storage, starting `shift` elements later."""
        offset = self.offset + shift if layout.size else 0
        return Tensor(self.backend, self.storage, self.dtype, layout, offset)

    def permute(self, axes: Iterable[int]) -> Tensor:
        return self.view(layouts.permuted(self.layout, tuple(axes)))

    def moveaxis(self, source: int, destination: int) -> Tensor:
        axes = list(range(self.ndim))
        axes.insert(destination % self.ndim, axes.pop(source))
        return self.permute(axes)

    @property
    def mT(self) -> Tensor:
        return self.moveaxis(-1, -2)

    def broadcast_to(self, shape: Shape) -> Tensor:
        if shape == self.layout.shape:
            return self
        return self.view(layouts.broadcast(self.layout, shape))

    def reshape(self, shape: Shape) -> Tensor:
        """A view where strides allow one, else a copy."""
        if shape == self.layout.shape:
            return self
        layout = layouts.reshaped(self.layout, shape)
        return self.view(layout) if layout else self.copy().view(contiguous(shape))

    def narrow(self, axis: int, start: int, stop: int) -> Tensor:
        """The slice `start:stop` of one axis; both ends are within it."""
        shape = list(self.shape)
        shape[axis] = stop - start
        return self.view(strided(tuple(shape), self.strides), start * self.strides[axis])

    def diagonal(self, offset: int = 0) -> Tensor:
        """A diagonal of the last two axes."""
        *batch, rows, columns = self.shape
        *batch_strides, down, across = self.strides
        row, column = max(-offset, 0), max(offset, 0)
        length = max(min(rows - row, columns - column), 0)
        layout = strided((*batch, length), (*batch_strides, down + across))
        return self.view(layout, row * down + column * across)

    def reinterpret(self, dtype: DType) -> Tensor:
        """The same bytes as `dtype`, with the last axis resized as in NumPy's `view`.

        If the item size differs, that axis is contiguous, and the offset and the other strides are
        whole items of `dtype`.
        """
        old, new = self.dtype.itemsize, dtype.itemsize
        layout = self.layout
        if old != new:
            strides = (*(stride * old // new for stride in self.strides[:-1]), 1)
            layout = strided((*self.shape[:-1], self.shape[-1] * old // new), strides)
        return Tensor(self.backend, self.storage, dtype, layout, self.offset * old // new)

    def __getitem__(self, key: Any) -> Tensor:
        """Basic indexing: integers, slices, None and one ellipsis."""
        if (view := self.plain_view(key)) is None:
            raise IndexError(f"{key} is no basic key for shape {self.shape}")
        return view

    def plain_view(self, key: Any) -> Tensor | None:
        """The view under a valid key of basic indexing, and None for any other."""
        if (found := indexed(self.layout, key)) is None:
            return None
        view = _new(Tensor)
        view.backend, view.storage, view.dtype = self.backend, self.storage, self.dtype
        view.layout = layout = found[0]
        view.offset = self.offset + found[1] if layout.size else 0
        return view

    def as_scalar(self) -> Tensor:
        """This tensor; if it has no axes, marked as one that NumPy would give as a scalar."""
        return self if self.layout.shape else self.view(layouts.SCALAR)

    # Copies and writes

    def __setitem__(self, key: Any, value: Operand) -> None:
        self[key].assign(value)

    def assign(self, value: Operand) -> None:
        """Overwrite the elements with `value`, broadcast and cast."""
        if not isinstance(value, Tensor):
            value = self.backend.full(self.shape, value, self.dtype)
        self.backend.assign(self, value.broadcast_to(self.shape))

    def copy(self, dtype: DType | None = None) -> Tensor:
        """A row-major copy."""
        signature = COPIES[self.dtype if dtype is None else dtype]
        return self.backend.bind(signature, self, contiguous(self.layout.shape))

    def clone(self, dtype: DType | None = None) -> Tensor:
        """A copy that keeps the order of the axes in memory."""
        return self.backend.bind(COPIES[self.dtype if dtype is None else dtype], self)

    def astype(self, dtype: DType) -> Tensor:
        """This tensor if it has `dtype`, else a converted copy."""
        return self if dtype is self.dtype else self.clone(dtype)

    def contiguous(self) -> Tensor:
        """This tensor if it is row-major, else a copy that is."""
        return self if self.layout.is_contiguous else self.copy()

    # Elementwise work. `==` keeps its identity meaning; use `apply(ops.EQUAL, ...)`.

    def conj(self) -> Tensor:
        return apply(ops.CONJ, self) if self.dtype.kind == "c" else self

    def __abs__(self) -> Tensor:
        return apply(ops.ABS, self)

    def __neg__(self) -> Tensor:
        return apply(ops.NEGATIVE, self)

    def __invert__(self) -> Tensor:
        return apply(ops.BITWISE_INVERT, self)

    def __add__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.ADD, self, other)

    def __radd__(self, other: Scalar) -> Tensor:
        return self.backend.bind(ops.ADD, other, self)

    def __sub__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.SUBTRACT, self, other)

    def __rsub__(self, other: Scalar) -> Tensor:
        return self.backend.bind(ops.SUBTRACT, other, self)

    def __mul__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.MULTIPLY, self, other)

    def __rmul__(self, other: Scalar) -> Tensor:
        return self.backend.bind(ops.MULTIPLY, other, self)

    def __truediv__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.DIVIDE, self, other)

    def __rtruediv__(self, other: Scalar) -> Tensor:
        return self.backend.bind(ops.DIVIDE, other, self)

    def __and__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.BITWISE_AND, self, other)

    def __or__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.BITWISE_OR, self, other)

    def __lt__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.LESS, self, other)

    def __le__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.LESS_EQUAL, self, other)

    def __gt__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.GREATER, self, other)

    def __ge__(self, other: Operand) -> Tensor:
        return self.backend.bind(ops.GREATER_EQUAL, self, other)


Operand: TypeAlias = Tensor | Scalar
Argument: TypeAlias = Operand | Layout
"""What a primitive is applied to. A layout stands for a shape."""


def apply(op: Op | Signature, *operands: Any) -> Tensor:
    """Promote and broadcast tensors and Python scalars, then apply `op` to them."""
    for x in operands:
        if type(x) is Tensor:
            break
    return x.backend.bind(op, *operands)


def map_tensors(function: Callable[[Any], Any], tree: Any, leaf: type = Tensor) -> Any:
    """Nested tuples, named ones too, with `function` applied to each tensor."""
    if type(tree) is leaf:
        return function(tree)
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), [map_tensors(function, item, leaf) for item in tree])
    return tree


def tensors_in(tree: Any, leaf: type = Tensor) -> list[Any]:
    """The tensors in nested tuples, in order."""
    if type(tree) is leaf:
        return [tree]
    return [x for item in tree for x in tensors_in(item, leaf)] if isinstance(tree, tuple) else []


def announce_read(function: str, x: Tensor, kind: type[Read] = Read) -> None:
    """Tell the interpreters that the host is about to see these values. One may refuse."""
    if stack.current() or (stack.active and kind is not Read):
        kind(function)(x)


def check_devices(function: str, backend: Backend, operands: Sequence[object]) -> None:
    tensors = [x for x in operands if type(x) is Tensor]
    for x in tensors:
        if x.backend is not backend:
            other = next(y for y in tensors if y.backend is backend)
            raise device_mismatch(function, *sorted((x, other), key=tensors.index))


def where(condition: Tensor, if_true: Operand, if_false: Operand) -> Tensor:
    return apply(WHERE, condition, if_true, if_false)


def device_mismatch(function: str, a: Tensor, b: Tensor) -> DeviceMismatchError:
    return DeviceMismatchError(
        f"{function}: the operands are on {a.backend.device} and {b.backend.device}. Move one "
        "with x.to_device(y.device); if library code made it without device=, call that code "
        "inside `with array_api_gpu.default_device(x.device):`"
    )
