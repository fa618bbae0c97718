"""In a loop, `x[i]` is a gather. The host knows `i` at each turn, so it can be a view instead."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .._core import ops
from .._core.accumulation import ScatterAdd
from .._core.dtypes import BOOL, INT64
from .._core.layout import compose, strided
from .._core.operation import COPIES, COPY, WHERE, Signature
from .._core.primitives import Matmul, Reduce, Scatter, Select
from .._core.program import Parameter
from .._core.storage import Storage
from .._core.tensor import AnyPrimitive, Backend, Tensor
from .graph import Graph, Value, View

_ON_HOST: dict[object, Callable[..., Any]] = {
    COPY: lambda x: x,
    WHERE: lambda condition, x, y: x if condition else y,
    ops.ADD: operator.add,
    ops.SUBTRACT: operator.sub,
    ops.MULTIPLY: operator.mul,
    ops.NEGATIVE: operator.neg,
    ops.FLOOR_DIVIDE: lambda x, y: x // y if y else 0,
    ops.REMAINDER: lambda x, y: x % y if y else 0,
    ops.MINIMUM: min,
    ops.MAXIMUM: max,
    ops.LESS: operator.lt,
    ops.GREATER_EQUAL: operator.ge,
    ops.BITWISE_AND: operator.and_,
}
_MAX_DEPTH = 32


class Rows(Backend):
    """Passes calls on to a graph, and follows the integers that depend only on scalars."""

    def __init__(self, graph: Graph, scalars: Sequence[Any] | None, unpaged_bytes: int) -> None:
        """`scalars` has the values of the integer parameters, which may be symbols. Without them,
        all calls are passed on as they are."""
        self._graph, self._scalars, self._unpaged_bytes = graph, scalars, unpaged_bytes
        self.needed_scalars = False
        self._originals: dict[Value, Storage] = {}
        # An integer is computed only once it is an index, since each decision on it costs a plan.
        self._integers: dict[Value, tuple[Callable[[], Any], int]] = {}

    def bind(self, primitive: AnyPrimitive, *operands: Any) -> Any:
        return self.run(primitive, operands)

    def run(self, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        if self._scalars is None:
            pass
        elif type(primitive) is Select:
            if row := self._row(operands[0], operands[1:]):
                return row.copy().view(primitive.abstract_eval(*operands).layout)
        elif type(primitive) is Scatter or primitive is ScatterAdd():
            target, values, *indices = operands
            if row := self._row(target, indices):
                values = values.reshape(row.shape)
                return row.assign(values if type(primitive) is Scatter else row + values)
        elif type(primitive) is Reduce:
            operands = tuple(map(self._uncopied, operands))
        elif type(primitive) is Matmul:
            a, b = operands
            operands = self._uncopied(a, _scales_rows(a, b)), self._uncopied(b)
        elif type(primitive) is Signature and primitive.op in _ON_HOST:
            return self._follow(primitive, operands)
        return self._graph.run(primitive, operands)

    def _integer(self, x: Any) -> tuple[Callable[[], Any], int] | None:
        """What computes it on the host, and through how many operations."""
        if type(x) is Tensor:
            value = self._graph.current[x.storage]
            return self._integers.get(value) if value.signature and x.dtype is value.dtype else None
        return (lambda: self._scalars[x.number] if type(x) is Parameter else x), 0  # type: ignore[index]

    def _follow(self, signature: Signature, operands: tuple[Any, ...]) -> Tensor:
        known = list(map(self._integer, operands[: len(signature.inputs)]))
        result = self._graph.run(signature, operands)
        dtypes = {signature.output, *signature.inputs}
        is_plain = dtypes <= {INT64, BOOL} and (INT64 in dtypes or signature.op is ops.BITWISE_AND)
        casts = [x.dtype is not t for x, t in zip(operands, signature.inputs) if type(x) is Tensor]
        if is_plain and not any(casts) and result.size == 1 and all(known):
            parts, depths = zip(*known)

            @functools.cache
            def compute() -> Any:
                x = _ON_HOST[signature.op](*[part() for part in parts])
                return x if -(1 << 63) <= x < 1 << 63 else (x + (1 << 63)) % (1 << 64) - (1 << 63)

            if max(depths) < _MAX_DEPTH:
                self._integers[self._graph.current[result.storage]] = compute, max(depths) + 1
        return result

    def _row(self, x: Tensor, indices: Sequence[Tensor]) -> Tensor | None:
        known = list(map(self._integer, indices))
        if indices[0].size != 1 or not x.size or not all(known):
            return None
        self.needed_scalars, count = True, len(indices)
        places = [each[0]() for each in known if each]
        if not all(0 <= place < n for place, n in zip(places, x.shape)):
            return None
        shift = sum([place * stride for place, stride in zip(places, x.strides)])
        return x.view(strided(x.shape[count:], x.strides[count:]), shift)

    def _uncopied(self, x: Tensor, any_strides: bool = False) -> Tensor:
        """`x` over the memory from which it was copied, if it was. The order of a sum follows from
        the layout, so that stays as it is unless `any_strides`."""
        value, layout, offset = self._graph.current[x.storage], x.layout, x.offset
        while value.signature is COPIES[x.dtype] and type(source := value.operands[0]) is View:
            if source.dtype is not x.dtype:
                return x
            if not source.layout.is_contiguous:
                # A product whose operands span too many pages is summed in parts.
                is_free = any_strides and source.value.nbytes <= self._unpaged_bytes
                if not (is_free and (seen := compose(layout, offset, source.layout))):
                    return x
                layout, offset = seen
            value, offset = source.value, offset + source.offset
        if value.signature or value.overwritten < len(self._graph.steps):
            return x
        # A product sees by their storage that its operands are one matrix.
        storage = self._originals.setdefault(value, Storage.of(value.nbytes))
        self._graph.current[storage] = value
        return Tensor(self._graph, storage, x.dtype, layout, offset)


def _scales_rows(a: Tensor, b: Tensor) -> bool:
    """Whether `a @ b` is a weighted sum of dense rows. The weights are then loaded one at a time,
    so their strides change no bit."""
    return (
        a.ndim == b.ndim == 2 and a.shape[0] == 1 < b.shape[1] and b.strides[1] == 1 < b.strides[0]
    )
