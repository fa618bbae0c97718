"""What the types of its operands say about a call. Only here are they checked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._core.abstract import elementwise_type
from .._core.dtypes import UINT32, DType, plain_range
from .._core.layout import Layout
from .._core.operation import Op, Signature
from .._core.primitives import ASSIGN, Type
from .._core.program import Program
from .._core.tensor import AnyPrimitive, Tensor, map_tensors, tensors_in
from . import policy
from .graph import Graph

# An algorithm of more steps, or a program of more equations, gets a window to itself, so that it is
# scheduled only once.
_MAX_SHARED_STEPS, _MAX_SHARED_EQUATIONS = 48, 128


class AbstractCall:
    """A call without its values. Without a primitive, it stands for a storage that enters a window
    from memory."""

    __slots__ = (
        "alone", "converts", "dtype", "high", "is_plain", "kind", "layout", "low", "nbytes",
        "primitive", "reserved", "resized", "results", "scalar_dtypes", "sizes", "tree", "urgent",
        "work",
    )  # fmt: skip

    kind: tuple[Any, ...]
    """The call without its `sizes`."""
    tree: Any
    """None for no result, 0 for one, or nested tuples of their numbers."""
    # These three describe the first result, if there is one.
    dtype: DType
    layout: Layout
    nbytes: int
    scalar_dtypes: tuple[DType, ...]
    converts: bool
    """Whether the scalars may still need converting to those dtypes."""
    # Between these two, no scalar needs conversion.
    low: float
    high: float
    urgent: bool
    """Whether the window runs as soon as it has this call."""
    is_plain: bool
    """Whether it is an assignment or only makes one array, and can wait."""

    def __init__(self, sizes: tuple[int, ...] = ()) -> None:
        self.sizes = sizes
        """The shapes and strides of its operands, and then those inside a short program."""
        self.primitive: Any = None
        self.results: tuple[Type, ...] = ()
        self.work = self.reserved = 0
        self.alone = False
        """Whether it shares a window with no other call."""
        self.resized = False
        """Whether it first came deep in a loop whose shapes are new at every step."""


def abstract_call(
    primitive: AnyPrimitive, operands: Sequence[Any], new_graph: Callable[[], Graph]
) -> AbstractCall:
    kind: tuple[Any, ...] = (primitive,)
    sizes: tuple[int, ...] = ()
    moved = 0
    for x in operands:
        if type(x) is Tensor:
            layout = x.layout
            kind += x.dtype, len(layout.shape)
            sizes += layout.shape + layout.strides
            moved += layout.size * x.dtype.itemsize
        elif type(x) is Layout:
            kind += (len(x.shape),)
            sizes += x.shape + x.strides
        else:
            kind += (type(x),)
    call = AbstractCall(sizes)
    call.kind, call.primitive, call.scalar_dtypes, call.converts = kind, primitive, (), True
    types: Any
    if isinstance(primitive, (Op, Signature)):
        signature, _, layout, _ = elementwise_type(primitive, operands)
        call.primitive, inputs, types = signature, signature.inputs, Type(signature.output, layout)
        call.scalar_dtypes = tuple([t for x, t in zip(operands, inputs) if type(x) is not Tensor])
    elif type(primitive) is Program:
        types = primitive.abstract_eval()
        _describe_program(call, primitive, operands, new_graph)
    elif primitive.written:  # its scalars are words for a kernel
        types = None
        call.scalar_dtypes = (UINT32,) * sum([type(x) is int for x in operands])
    elif primitive.is_typed:
        types = primitive.abstract_eval(*operands)
    else:
        types = _try_on_graph(call, operands, new_graph())

    if type(types) is Type:
        call.results, call.tree = (types,), 0
    else:
        call.results = tuple(tensors_in(types, Type))
        numbers = iter(range(len(call.results)))
        call.tree = map_tensors(lambda _: next(numbers), types, Type)
    for dtype, layout in reversed(call.results):
        call.dtype, call.layout, call.nbytes = dtype, layout, layout.size * dtype.itemsize
        call.reserved += call.nbytes
    if call.scalar_dtypes:
        lows, highs = zip(*map(plain_range, set(call.scalar_dtypes)))
        call.low, call.high = max(lows), min(highs)
    call.work, call.urgent = policy.weigh(primitive, operands, moved + call.reserved)
    makes_one = call.tree == 0 and not primitive.written
    call.is_plain = (makes_one or primitive is ASSIGN) and not call.urgent
    return call


def _describe_program(
    call: AbstractCall, program: Program, operands: Sequence[Any], new_graph: Callable[[], Graph]
) -> None:
    call.scalar_dtypes, call.converts = program.scalars, False
    if program.reach >= 0:
        _try_on_graph(call, operands, new_graph())
    call.alone |= len(program.equations) > _MAX_SHARED_EQUATIONS
    if not call.alone:
        call.kind = program.structure, *call.kind[1:]
        call.sizes += program.sizes


def _try_on_graph(call: AbstractCall, operands: Sequence[Any], graph: Graph) -> Any:
    """The types that a call's algorithms choose. They refuse now what they could not do later."""
    stand_ins = [
        Tensor(graph, graph.given(x.storage.nbytes, slot), x.dtype, x.layout, x.offset)
        if type(x) is Tensor
        else x
        for slot, x in enumerate(operands)
    ]
    results = graph.bind(call.primitive, *stand_ins)
    call.alone = len(graph.steps) > _MAX_SHARED_STEPS + len(
        getattr(call.primitive, "equations", ())
    )
    return map_tensors(lambda x: Type(x.dtype, x.layout), results)
