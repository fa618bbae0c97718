"""Primitives that are functions of other primitives."""

from __future__ import annotations

from typing import Any

from .abstract import AbstractBackend, own
from .primitives import Primitive, Type
from .tensor import map_tensors

_ABSTRACT = AbstractBackend()


class Compound(Primitive):
    """It is differentiated as a whole, by a rule of its own. Back ends see only its parts."""

    def compute(self, *operands: Any) -> Any:
        """The results, in new storages."""
        raise NotImplementedError

    def expand(self, *operands: Any) -> Any:  # type: ignore[override]
        return own(self.compute(*operands), operands)

    def abstract_eval(self, *operands: Any) -> Any:
        results = self.expand(*map(_ABSTRACT.stand_in, operands))
        return map_tensors(lambda x: Type(x.dtype, x.layout), results)
