"""The dtypes and layouts of results, from those of the operands.

These cover the primitives that loops call with ever new shapes. The layout of any other result is
whatever its algorithm finds best.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .dtypes import INT64, DType, promote
from .layout import (
    SCALAR,
    Layout,
    Shape,
    align,
    broadcast,
    cached,
    contiguous,
    inverse,
    memory_order,
    permuted,
)
from .operation import COPY, GATHER, Op, Signature
from .primitives import Empty, Matmul, Reduce
from .tensor import Tensor


class Type(NamedTuple):
    """A new array, which fills its storage."""

    dtype: DType
    layout: Layout


class ElementwiseType(NamedTuple):
    signature: Signature
    storage: Layout
    """Row-major, with the result's axes from the slowest in memory to the fastest."""
    result: Layout
    operands: tuple[Layout, ...]
    """Those of the tensors, with the shape of `storage`. A table keeps its own."""


def elementwise_type(op: Op | Signature, operands: Sequence[Any]) -> ElementwiseType:
    """Promote and broadcast. A layout as the last operand asks for a row-major result like it."""
    wanted = operands[-1] if type(operands[-1]) is Layout else None
    if isinstance(op, Op):
        op = op.resolve([x.dtype if type(x) is Tensor else type(x) for x in operands])
    layouts = [x.layout for x in operands if type(x) is Tensor]
    if wanted:
        tables = int(op.op is GATHER)
        layouts[tables:] = [broadcast(layout, wanted.shape) for layout in layouts[tables:]]
        return ElementwiseType(op, wanted, wanted, tuple(layouts))
    storage, result, stretched = align(op.op.name, *layouts)
    if not result.shape:
        result = layouts[0] if op.op is COPY else SCALAR
    return ElementwiseType(op, storage, result, stretched)


@cached
def reduced_layout(layout: Layout, axes: Shape) -> Layout:
    """The axes that a reduction leaves keep their order in memory."""
    kept = tuple(axis for axis in memory_order(layout) if axis not in axes)
    storage = contiguous(tuple(layout.shape[axis] for axis in kept))
    return permuted(storage, inverse(kept)) if kept else SCALAR


def _of_reduction(reduce: Reduce, x: Tensor) -> Type:
    dtype = INT64 if reduce.kind in ("argmin", "argmax") else x.dtype
    return Type(dtype, reduced_layout(x.layout, reduce.axes))


def _of_product(_: Matmul, a: Tensor, b: Tensor) -> Type:
    dtype = a.dtype if a.dtype is b.dtype else promote(a.dtype, b.dtype)
    return Type(dtype, contiguous(a.layout.shape[:-1] + b.layout.shape[-1:]))


RULES: dict[type, Any] = {
    Empty: lambda empty, layout: Type(empty.dtype, layout),
    Matmul: _of_product,
    Reduce: _of_reduction,
}
