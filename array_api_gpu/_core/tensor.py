"""The internal array: views and operators, so that an algorithm reads like its textbook form.

Arguments are trusted. The API layer checks what users pass.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from . import layout as layouts, ops
from .cell import Cell
from .dtypes import DType, Scalar, convert_scalar
from .errors import DeviceMismatchError
from .layout import Layout, Shape, contiguous, strided
from .operation import COPIES, WHERE, Op, Signature
from .plain_keys import plain_plan

if TYPE_CHECKING:
    from .backend import Backend


class Tensor:
    """A dtype and a layout over a cell, on one back end. Never changed once made."""

    __slots__ = ("backend", "cell", "dtype", "layout", "offset")

    def __init__(
        self, backend: Backend, cell: Cell, dtype: DType, layout: Layout, offset: int = 0
    ) -> None:
        self.backend = backend
        self.cell = cell
        self.dtype = dtype
        self.layout = layout
        self.offset = offset

    def __repr__(self) -> str:
        return f"Tensor(cell {self.cell.serial}, {self.dtype}, {self.layout}, {self.offset})"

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

    # Views

    def view(self, layout: Layout, shift: int = 0) -> Tensor:
        """Another layout over the same cell, starting `shift` elements later."""
        offset = self.offset + shift if layout.size else 0
        return Tensor(self.backend, self.cell, self.dtype, layout, offset)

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
        return Tensor(self.backend, self.cell, dtype, layout, self.offset * old // new)

    def __getitem__(self, key: Any) -> Tensor:
        """Basic indexing: integers, slices, None and one ellipsis."""
        return self.plain_view(key) or self.view(
            *layouts.indexed(self.layout, key if type(key) is tuple else (key,))
        )

    def plain_view(self, key: Any) -> Tensor | None:
        """The view under a key that `plain_plan` accepts."""
        plan = plain_plan(self.layout, key)
        if plan is None:
            return None
        layout, shift = plan
        offset = self.offset + shift if layout.size else 0
        return Tensor(self.backend, self.cell, self.dtype, layout, offset)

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
        layout = contiguous(self.layout.shape)
        signature = COPIES[self.dtype if dtype is None else dtype]
        return self.backend.map(signature, (self,), layout, layout)

    def clone(self, dtype: DType | None = None) -> Tensor:
        """A copy that keeps the order of the axes in memory."""
        return apply_typed(COPIES[self.dtype if dtype is None else dtype], self)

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
        return apply_pair(ops.ADD, self, other)

    def __radd__(self, other: Scalar) -> Tensor:
        return apply_pair(ops.ADD, other, self)

    def __sub__(self, other: Operand) -> Tensor:
        return apply_pair(ops.SUBTRACT, self, other)

    def __rsub__(self, other: Scalar) -> Tensor:
        return apply_pair(ops.SUBTRACT, other, self)

    def __mul__(self, other: Operand) -> Tensor:
        return apply_pair(ops.MULTIPLY, self, other)

    def __rmul__(self, other: Scalar) -> Tensor:
        return apply_pair(ops.MULTIPLY, other, self)

    def __truediv__(self, other: Operand) -> Tensor:
        return apply_pair(ops.DIVIDE, self, other)

    def __rtruediv__(self, other: Scalar) -> Tensor:
        return apply_pair(ops.DIVIDE, other, self)

    def __and__(self, other: Operand) -> Tensor:
        return apply_pair(ops.BITWISE_AND, self, other)

    def __or__(self, other: Operand) -> Tensor:
        return apply_pair(ops.BITWISE_OR, self, other)

    def __lt__(self, other: Operand) -> Tensor:
        return apply_pair(ops.LESS, self, other)

    def __le__(self, other: Operand) -> Tensor:
        return apply_pair(ops.LESS_EQUAL, self, other)

    def __gt__(self, other: Operand) -> Tensor:
        return apply_pair(ops.GREATER, self, other)

    def __ge__(self, other: Operand) -> Tensor:
        return apply_pair(ops.GREATER_EQUAL, self, other)


class Table(Tensor):
    """An operand of an expression that is read at computed positions, not element by element."""

    __slots__ = ()


Operand: TypeAlias = Tensor | Scalar


def apply(op: Op, *operands: Any) -> Tensor:
    """Promote and broadcast tensors and Python scalars, then apply `op` to them."""
    key = tuple([type(x.dtype) if type(x) is Tensor else type(x) for x in operands])
    signature = op.signatures.get(key)
    if signature is None:
        signature = op.resolve([x.dtype if type(x) is Tensor else type(x) for x in operands])
    return apply_typed(signature, *operands)


def apply_one(op: Op, x: Tensor) -> Tensor:
    """`apply`, with a short cut for one row-major operand."""
    signature, layout = op.signatures.get((type(x.dtype),)), x.layout
    if signature and layout.is_contiguous:
        return x.backend.map(signature, (x,), layout, layout)
    return apply(op, x)


def apply_pair(op: Op, a: Any, b: Any) -> Tensor:
    """`apply`, with short cuts for the row-major operands that are most of all calls."""
    if type(b) is not Tensor:
        signature, layout = op.signatures.get((type(a.dtype), type(b))), a.layout
        if signature and layout.is_contiguous:
            b = convert_scalar(op.name, b, signature.inputs[1])
            return a.backend.map(signature, (a, b), layout, layout)
    elif type(a) is not Tensor:
        signature, layout = op.signatures.get((type(a), type(b.dtype))), b.layout
        if signature and layout.is_contiguous:
            a = convert_scalar(op.name, a, signature.inputs[0])
            return b.backend.map(signature, (a, b), layout, layout)
    else:
        signature, layout = op.signatures.get((type(a.dtype), type(b.dtype))), a.layout
        if signature and a.backend is b.backend:
            if layout is b.layout and layout.is_contiguous:
                return a.backend.map(signature, (a, b), layout, layout)
            storage, result, (first, second) = layouts.align(op.name, layout, b.layout)
            args = (
                a if first is layout else a.view(first),
                b if second is b.layout else b.view(second),
            )
            return a.backend.map(signature, args, storage, result)
    return apply(op, a, b)


def apply_typed(signature: Signature, *operands: Any) -> Tensor:
    """Broadcast tensors and Python scalars, then apply `signature` to them."""
    name = signature.op.name
    args = list(operands)
    first = None
    aligned = True
    for i, x in enumerate(operands):
        if type(x) is not Tensor:
            args[i] = convert_scalar(name, x, signature.inputs[i])
        elif first is None:
            first = x
        elif x.backend is not first.backend:
            raise device_mismatch(name, first, x)
        elif x.layout is not first.layout:
            aligned = False
    assert first is not None
    if aligned and first.layout.is_contiguous:
        return first.backend.map(signature, args, first.layout, first.layout)
    places = [i for i, x in enumerate(args) if type(x) is Tensor]
    storage, result, views = layouts.align(name, *[args[i].layout for i in places])
    for i, view in zip(places, views):
        if view is not args[i].layout:
            args[i] = args[i].view(view)
    return first.backend.map(signature, args, storage, result)


def where(condition: Tensor, if_true: Operand, if_false: Operand) -> Tensor:
    return apply(WHERE, condition, if_true, if_false)


def device_mismatch(function: str, a: Tensor, b: Tensor) -> DeviceMismatchError:
    return DeviceMismatchError(
        f"{function}: the operands are on {a.backend.device} and {b.backend.device}. Move one "
        "with x.to_device(y.device); if library code made it without device=, call that code "
        "inside `with array_api_gpu.default_device(x.device):`"
    )
