"""Value numbering, which is how two masks are found to be one without reading them."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

from .._core.tensor import AnyPrimitive, Tensor
from .traced import number_of


class Numbering:
    """It keeps no array alive."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._of_storages: dict[int, int] = {}
        self._unique = itertools.count(-1, -1)

    def version_of(self, x: Tensor) -> Any:
        """What is equal for two tensors only if their values are."""
        if number := number_of(x):
            return number
        if (version := self._of_storages.get(x.storage.identity)) is None:
            version = self._of_storages[x.storage.identity] = next(self._unique)
        return version, x.dtype, x.layout, x.offset

    def see(
        self, primitive: AnyPrimitive, operands: Sequence[Any], results: Sequence[Tensor]
    ) -> None:
        """Number what a call has made and written."""
        if results:
            inputs = [self.version_of(x) if type(x) is Tensor else repr(x) for x in operands]
        for place, x in enumerate(results):
            key = primitive, place, *inputs
            self._of_storages[x.storage.identity] = self._numbers.setdefault(
                key, len(self._numbers)
            )
        for place in primitive.written:
            self._of_storages.pop(operands[place].storage.identity, None)
