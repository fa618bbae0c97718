"""Errors that depend on the values of an array.

A check raises at once, after a wait. In a trace it only notes the first failure on the device, and
one `Report` at the end of the call raises for that.
"""

from __future__ import annotations

import numpy as np

from .compound import Compound
from .dtypes import BOOL, INT64, UINT64
from .layout import Shape
from .primitives import Reduction, Uninterned
from .tensor import Tensor, where

# Reading this many flags takes less time than searching them on the device.
_MAX_FLAGS_READ = 1 << 14


def _overall(kind: Reduction, x: Tensor) -> Tensor:
    return x.backend.reduce(kind, x, tuple(range(x.ndim))) if x.size > 1 else x.reshape(())


class Check(Compound):
    """(x): raise if something is wrong with the values of a non-empty `x`."""

    has_effect = waits = True

    def summary(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Whether it fails, and an int64 that the error needs. Both are 0-d."""
        raise NotImplementedError

    def error(self, detail: int) -> Exception:
        raise NotImplementedError

    def abstract_eval(self, *operands: object) -> None:
        return None

    def compute(self, *operands: Tensor) -> None:
        failed, detail = self.summary(*operands)
        if failed.backend.peek(failed):
            raise self.error(int(detail.backend.peek(detail)))


class CheckIndex(Check):
    """(index): each of these integers names a place along an axis, counted from either end."""

    function: str
    axis: int
    size: int
    unsigned: bool

    def summary(self, x: Tensor) -> tuple[Tensor, Tensor]:
        high = _overall("max", x).astype(UINT64 if self.unsigned else INT64)
        if self.unsigned:
            return high >= self.size, high.astype(INT64)
        low, above = _overall("min", x).astype(INT64), high >= self.size
        return above | (low < -self.size), where(above, high, low)

    def error(self, detail: int) -> Exception:
        index = detail % (1 << 64) if self.unsigned else detail
        return IndexError(
            f"{self.function}: index {index} is out of bounds for axis {self.axis} with size "
            f"{self.size}"
        )


class CheckFlags(Check):
    """(flags): none is set. `message` may have a place for the index of the first that is."""

    kind: type[Exception]
    message: str
    shape: Shape

    def summary(self, x: Tensor) -> tuple[Tensor, Tensor]:
        first = _overall("argmax", x.astype(BOOL)) if x.size > 1 else x.backend.full((), 0, INT64)
        return _overall("max", x).astype(BOOL), first

    def error(self, detail: int) -> Exception:
        index = ", ".join(map(str, np.unravel_index(detail, self.shape)))
        return self.kind(self.message.replace("{index}", index))

    def compute(self, *operands: Tensor) -> None:
        (x,) = operands
        if x.size > _MAX_FLAGS_READ:
            super().compute(x)
        elif (flags := x.backend.peek(x)).any():
            raise self.error(int(flags.astype(bool).argmax()))


def raise_where(flags: Tensor, kind: type[Exception], message: str) -> None:
    """Raise if any of the flags is set."""
    if flags.size:
        CheckFlags(kind, message, flags.shape)(flags)


class CheckStatus(Check):
    """(status): a `Report`'s check of this number has not failed. A trace can take this over."""

    check: Check
    number: int

    def summary(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return ~(x[0] - self.number).astype(BOOL), x[1]

    def error(self, detail: int) -> Exception:
        return self.check.error(detail)


class Report(Compound, metaclass=Uninterned):
    """(status): raise for the first of the `checks` that failed.

    The status is two int64: that check's number, counted from 1, or else 0; and its detail.
    """

    checks: tuple[Check, ...]

    has_effect = waits = True

    def abstract_eval(self, *operands: object) -> None:
        return None

    def compute(self, *operands: Tensor) -> None:
        number, detail = operands[0].backend.peek(operands[0]).tolist()
        if number:
            raise self.checks[number - 1].error(detail)
