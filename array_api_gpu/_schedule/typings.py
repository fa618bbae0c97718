"""What the types of its operands say about a call. Only here are they checked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._core.dtypes import UINT32, DType, plain_range
from .._core.layout import Layout
from .._core.operation import Op, Signature
from .._core.tensor import Tensor, map_tensors
from .._core.type_rules import RULES, Type, elementwise_type
from . import policy
from .graph import Graph

# An algorithm of more steps gets a window to itself, so that it is scheduled only once.
_MAX_SHARED_STEPS = 48


class Typing:
    """Without a primitive, it stands for a storage that enters from memory."""

    __slots__ = (
        "alone", "dtype", "high", "kind", "layout", "low", "nbytes", "numbers", "primitive",
        "reserved", "resized", "results", "scalar_dtypes", "tree", "urgent", "work",
    )  # fmt: skip

    primitive: Any
    kind: tuple[Any, ...]
    """The call without its `numbers`."""
    results: tuple[Type, ...]
    tree: Any
    """None for no result, 0 for one, or nested tuples of their numbers."""
    # Of the first result, if there is one
    dtype: DType
    layout: Layout
    nbytes: int
    # Between `low` and `high`, the first scalar needs no conversion.
    scalar_dtypes: tuple[DType, ...]
    low: float
    high: float
    urgent: bool
    """Whether the window runs as soon as it has this call."""

    def __init__(self, numbers: tuple[int, ...] = ()) -> None:
        self.numbers = numbers
        """The sizes and strides."""
        self.primitive = None
        self.work = self.reserved = 0
        self.alone = self.resized = False
        """The latter: whether it first came deep in a loop whose shapes are new at every step."""


def typing_of(primitive: Any, operands: Sequence[Any], new_graph: Callable[[], Graph]) -> Typing:
    kind: tuple[Any, ...] = (primitive,)
    numbers: tuple[int, ...] = ()
    moved = 0
    for x in operands:
        if type(x) is Tensor:
            layout = x.layout
            kind += x.dtype, len(layout.shape)
            numbers += layout.shape + layout.strides
            moved += layout.size * x.dtype.itemsize
        elif type(x) is Layout:
            kind += (len(x.shape),)
            numbers += x.shape + x.strides
        else:
            kind += (type(x),)
    typing = Typing(numbers)
    typing.kind, typing.primitive, typing.tree, typing.scalar_dtypes = kind, primitive, 0, ()
    if type(primitive) is Op or type(primitive) is Signature:
        signature, _, layout, _ = elementwise_type(primitive, operands)
        typing.primitive, inputs = signature, signature.inputs
        typing.results = (Type(signature.output, layout),)
        typing.scalar_dtypes = tuple([t for x, t in zip(operands, inputs) if type(x) is not Tensor])
    elif rule := RULES.get(type(primitive)):
        typing.results = (rule(primitive, *operands),)
    elif primitive.written:  # its scalars are words for a kernel
        typing.results, typing.tree = (), None
        typing.scalar_dtypes = (UINT32,) * sum([type(x) is int for x in operands])
    else:
        _ask_algorithm(typing, operands, new_graph())

    for dtype, layout in reversed(typing.results):
        typing.dtype, typing.layout, typing.nbytes = dtype, layout, layout.size * dtype.itemsize
        typing.reserved += typing.nbytes
    if typing.scalar_dtypes:
        typing.low, typing.high = plain_range(typing.scalar_dtypes[0])
    typing.work, typing.urgent = policy.weigh(primitive, operands, moved + typing.reserved)
    return typing


def _ask_algorithm(typing: Typing, operands: Sequence[Any], graph: Graph) -> None:
    """It chooses its layouts, and refuses now what it could not do later."""
    stand_ins = [
        Tensor(graph, graph.given(x.storage.nbytes, slot), x.dtype, x.layout, x.offset)
        if type(x) is Tensor
        else x
        for slot, x in enumerate(operands)
    ]
    results: list[Type] = []

    def number(x: Tensor) -> int:
        results.append(Type(x.dtype, x.layout))
        return len(results) - 1

    returned = graph.run(typing.primitive, tuple(stand_ins))
    typing.tree = map_tensors(number, graph.fresh(returned, stand_ins))
    typing.results, typing.alone = tuple(results), len(graph.steps) > _MAX_SHARED_STEPS
