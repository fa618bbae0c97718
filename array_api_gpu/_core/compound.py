"""Steps that no back end runs, and that only an observer of the door can tell apart."""

from __future__ import annotations

from typing import Any

from .primitives import Primitive
from .tensor import Tensor


class Compound(Primitive):
    """A function of other primitives that is differentiated as a whole, by a rule of its own."""

    def compute(self, *operands: Any) -> Any:
        """The results, in new storages."""
        raise NotImplementedError

    def __call__(self, *operands: Any) -> Any:
        backend = operands[0].backend
        observer = backend.observer
        return observer(backend, self, operands) if observer else self.compute(*operands)


class Export(Compound):
    """(x): its values are about to go where the door does not see what becomes of them."""

    function: str

    def compute(self, *operands: Any) -> None:
        pass


class ExportForWriting(Export):
    """(x): as `Export`, and they may be changed there."""

    written = (0,)


class ReadNumber(Export):
    """(x): its one value is about to become a Python number."""


def announce_number(function: str, x: Tensor) -> None:
    """Raises if a gradient is being taken through `x`."""
    ReadNumber(function)(x)


def announce_export(function: str, x: Tensor, *, writable: bool = False) -> None:
    """Raises if a gradient is being taken through `x`."""
    if x.backend.observer:
        (ExportForWriting if writable else Export)(function)(x)
