"""Abstract evaluation: the dtypes and layouts of results, from those of the operands.

It needs no device. Every back end gives its results exactly these types, so that the views which a
program takes of them mean the same everywhere.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .dtypes import OperandType, python_type_of
from .layout import SCALAR, WEAK, Layout, align, broadcast, memory_order, permuted, same
from .operation import COPY, GATHER, Op, Signature
from .primitives import Type
from .storage import Storage
from .tensor import AnyPrimitive, Argument, Backend, Tensor, map_tensors, tensors_in


class ElementwiseType(NamedTuple):
    signature: Signature
    storage: Layout
    """Row-major, with the result's axes from the slowest in memory to the fastest."""
    result: Layout
    operands: tuple[Layout, ...]
    """The layout of each tensor, broadcast to `storage`. A gather's source is not broadcast."""


def operand_type(x: object) -> OperandType:
    """What promotion knows of an operand. A weak tensor counts as the Python number that it is."""
    if type(x) is not Tensor:
        return type(x)
    return python_type_of(x.dtype) if x.layout is WEAK else x.dtype


def elementwise_type(op: Op | Signature, operands: Sequence[Argument]) -> ElementwiseType:
    """Promote and broadcast. A layout as the last operand asks for a row-major result like it."""
    wanted = operands[-1] if type(operands[-1]) is Layout else None
    if isinstance(op, Op):
        op = op.resolve(list(map(operand_type, operands)))
    layouts = [x.layout for x in operands if type(x) is Tensor]
    if wanted:
        tables = int(op.op is GATHER)
        layouts[tables:] = [broadcast(layout, wanted.shape) for layout in layouts[tables:]]
        return ElementwiseType(op, wanted, wanted, tuple(layouts))
    storage, result, stretched = align(op.op.name, *layouts)
    if result.shape:
        pass
    elif op.op is COPY:
        result = SCALAR if layouts[0] is WEAK else layouts[0]
    else:
        result = WEAK if layouts.count(WEAK) == len(layouts) else SCALAR
    return ElementwiseType(op, storage, result, stretched)


def abstract_eval(primitive: AnyPrimitive, operands: Sequence[Argument]) -> Any:
    """The `Type` of each result, in the tuples in which the results come."""
    if isinstance(primitive, (Op, Signature)):
        signature, _, layout, _ = elementwise_type(primitive, operands)
        return Type(signature.output, layout)
    return primitive.abstract_eval(*operands)


def conform(results: Any, types: Any) -> Any:
    """An algorithm's new results, each copied unless it fills a storage as its type says."""
    if type(types) is not Type:
        wanted, taken = iter(tensors_in(types, Type)), set[Storage]()
        return map_tensors(lambda x: conform(_unshared(x, taken), next(wanted)), results)
    x, (dtype, layout) = results, types
    if x.dtype is dtype and same(x.layout, layout) and x.nbytes == x.storage.nbytes:
        return x if x.layout is layout else x.view(layout)
    order = memory_order(layout)
    return x.permute(order).copy(dtype).view(layout).bounded(x.bounds)


def own(results: Any, operands: Sequence[Argument]) -> Any:
    """Results, each copied unless it fills a new storage of its own in some order of its axes."""
    taken = {x.storage for x in operands if type(x) is Tensor}

    def filling(x: Tensor) -> Tensor:
        is_dense = permuted(x.layout, memory_order(x.layout)).is_contiguous
        return _unshared(x if is_dense and x.nbytes == x.storage.nbytes else x.clone(), taken)

    return map_tensors(filling, results)


def _unshared(x: Tensor, taken: set[Storage]) -> Tensor:
    x = x.clone() if x.storage in taken else x
    taken.add(x.storage)
    return x


class AbstractBackend(Backend):
    """Gives results that have types and no values."""

    def bind(self, primitive: AnyPrimitive, *operands: Argument) -> Any:
        return self.run(primitive, operands)

    def run(self, primitive: AnyPrimitive, operands: tuple[Argument, ...]) -> Any:
        def blank(kind: Type) -> Tensor:
            return Tensor(self, Storage.of(kind.nbytes), *kind)

        return map_tensors(blank, abstract_eval(primitive, operands), Type)

    def stand_in(self, x: Argument) -> Argument:
        """An operand of the same type that has no values."""
        if type(x) is not Tensor:
            return x
        return Tensor(self, Storage.of(x.storage.nbytes), x.dtype, x.layout, x.offset)
