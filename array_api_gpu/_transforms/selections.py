"""`x[mask]` in a trace, where the mask can never be counted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NoReturn

from .._core.errors import needs_values
from .._core.selections import Selected, Selections
from .._core.storage import Storage
from .._core.tensor import Tensor


class TracedSelections(Selections):
    def __init__(self, version_of: Callable[[Tensor], object]) -> None:
        """`version_of` gives equal results only for tensors with equal values."""
        self._version_of = version_of

    def select(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.new(x, mask)

    def are_equal(self, a: Tensor, b: Tensor) -> bool:
        return self._version_of(a) == self._version_of(b)

    def before_writing(self, storages: Sequence[Storage]) -> None:
        for selected in self.open():
            if selected.whole.storage in storages:
                selected.whole = selected.whole.clone()
            if selected.mask.storage in storages:
                selected.mask = selected.mask.clone()

    def compress(self, storages: Sequence[Storage]) -> None:
        if any(type(x) is Selected for x in storages):
            self.refuse()

    def refuse(self) -> NoReturn:
        raise needs_values("x[mask]")
