"""A user's operation on a driver that may end its loops early."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .abstract import abstract_eval
from .compound import Compound
from .operation import Signature
from .tensor import Tensor


class Guarded(Compound):
    """(*operands) -> the result of `signature`, by a function that raises unless it ran in full.

    That function waits, so a trace must record it whole.
    """

    signature: Signature
    run: Callable[[Signature, Sequence[Any]], Tensor]

    waits = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.signature.name

    def abstract_eval(self, *operands: Any) -> Any:
        return abstract_eval(self.signature, operands)

    def compute(self, *operands: Any) -> Tensor:
        return self.run(self.signature, operands)
