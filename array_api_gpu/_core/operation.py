"""What an elementwise operation is: one declaration, resolved to a signature per operand types."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import dtypes
from .dtypes import BOOL, DType, OperandType

# The dtype kinds that an operation accepts, in NumPy's letters.
ANY = "biufc"
NUMERIC = "iufc"
REAL = "biuf"
INTEGRAL = "biu"
INTEGER = "iu"

_KIND_NAMES = {
    "b": "bool",
    "i": "signed integer",
    "u": "unsigned integer",
    "f": "real floating",
    "c": "complex",
}

# From the operands' types to the dtypes they are cast to, and the result's dtype.
Rule: TypeAlias = Callable[[Sequence[OperandType]], tuple[tuple[DType, ...], DType]]


def rule(
    compute: Callable[[DType], DType] = lambda common: common,
    result: Callable[[DType], DType] = lambda computed: computed,
    promote: Callable[..., DType] = dtypes.promote,
) -> Rule:
    """The rule that promotes all operands, casts them to `compute(common)` and gives `result`."""

    def resolve(operands: Sequence[OperandType]) -> tuple[tuple[DType, ...], DType]:
        dtype = compute(promote(*operands))
        return (dtype,) * len(operands), result(dtype)

    return resolve


SAME = rule()
INEXACT = rule(dtypes.inexact_of)
QUOTIENT = rule(dtypes.floating_of)
COMPONENT = rule(result=dtypes.real_of)
# Integers compare with floats as exactly as in NumPy, whatever the default dtype.
PREDICATE = rule(result=lambda _: BOOL, promote=dtypes.numpy_promote)
LOGICAL = rule(lambda _: BOOL)


def check_kind(function: str, dtype: DType, kinds: str) -> None:
    if dtype.kind not in kinds:
        *others, last = (_KIND_NAMES[kind] for kind in kinds)
        wanted = f"{', '.join(others)} or {last}" if others else last
        raise TypeError(f"{function}: needs a {wanted} dtype, got {dtype}; convert with astype")


class Op:
    """An elementwise operation.

    `numpy` computes it on the host. A GPU calls the WGSL function `<wgsl>_<type>`, where the type
    is that of the last operand; `source` instead brings WGSL that defines `wgsl` itself. `cost` is
    roughly the size of that code, in additions. A `fenced` function fences its own result. A
    `random` one costs as much as a read, so its results are stored like data. One that `loops`
    might never end on a value that it was not given, so it is never computed on padding.
    """

    # These are as in a `Primitive`.
    written: tuple[int, ...] = ()
    expand = None

    def __init__(
        self,
        name: str,
        kinds: str,
        rule: Rule,
        numpy: Callable[..., Any],
        *,
        cost: int = 1,
        wgsl: str | None = None,
        source: str | None = None,
        fenced: bool = False,
        random: bool = False,
        loops: bool = False,
    ) -> None:
        self.name = name
        self.kinds = kinds
        self.rule = rule
        self.numpy = numpy
        self.cost = cost
        self.wgsl = wgsl or name
        self.source = source
        self.fenced = fenced
        self.random = random
        self.loops = loops
        # Keyed by each operand's class: a dtype's, or a Python scalar's. The dtypes themselves
        # would not do, since float64 compares equal to `float`. First comes `is_single()`.
        self.signatures: dict[tuple[object, ...], Signature] = {}
        self._interned: dict[tuple[tuple[DType, ...], DType], Signature] = {}

    def __repr__(self) -> str:
        return f"Op({self.name})"

    @functools.cached_property
    def single(self) -> Op:
        """A twin that stands for it in keys while float32 is the default, to keep those apart."""
        twin = copy.copy(self)
        twin.typed = self.typed  # type: ignore[method-assign]
        return twin

    def resolve(self, operands: Sequence[OperandType]) -> Signature:
        key = dtypes.is_single(), *[x if isinstance(x, type) else type(x) for x in operands]
        if key not in self.signatures:
            check_kind(self.name, dtypes.promote(*operands), self.kinds)
            self.signatures[key] = self.typed(*self.rule(operands))
        return self.signatures[key]

    def typed(self, inputs: tuple[DType, ...], output: DType) -> Signature:
        """The one signature of this operation with exactly these dtypes."""
        signature = self._interned.get((inputs, output))
        return signature or self._interned.setdefault(
            (inputs, output), Signature(self, inputs, output)
        )


class Signature:
    """An operation with its dtypes fixed. Operands are cast to `inputs` as they are read."""

    __slots__ = ("inputs", "op", "output")
    # These are as in a `Primitive`.
    written: tuple[int, ...] = ()
    waits = has_effect = False
    expand = None

    def __init__(self, op: Op, inputs: tuple[DType, ...], output: DType) -> None:
        self.op = op
        self.inputs = inputs
        self.output = output

    @property
    def name(self) -> str:
        return self.op.name

    def __repr__(self) -> str:
        return f"{self.op.name}({', '.join(map(str, self.inputs))}) -> {self.output}"


def _choice(operands: Sequence[OperandType]) -> tuple[tuple[DType, ...], DType]:
    dtype = dtypes.promote(*operands[1:])
    return (BOOL, dtype, dtype), dtype


# The operations that back ends know by name.
COPY = Op("copy", ANY, SAME, np.array)
WHERE = Op("where", ANY, _choice, np.where, wgsl="choose", fenced=True)
GATHER = Op("gather", ANY, SAME, np.take, cost=2)
WRAP = Op(
    "wrap", INTEGER, SAME, lambda at, i, end, before, after: at + np.where(i < end, before, after)
)
POSITION = Op("arange", INTEGER, SAME, np.arange).typed((), dtypes.INT64)

COPIES = {dtype: COPY.typed((dtype,), dtype) for dtype in dtypes.ALL}
