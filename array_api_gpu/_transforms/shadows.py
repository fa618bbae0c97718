"""What batching and forward derivatives share: both keep a second array beside some storages.

That array is the storage's *shadow*. A view of the storage is the same view of its shadow, so views
cost nothing, and a write is seen through all of them.
"""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Iterator
from typing import Any

from .._core.dtypes import DType
from .._core.stack import Interpreter
from .._core.storage import Storage
from .._core.tensor import Tensor


class Shadowing(Interpreter, abc.ABC):
    extra_axes = 0
    """How many axes the `parts` of an array have before its own."""

    def shadow_of(self, x: object) -> Any:
        """The shadow of a tensor's storage, or None."""
        shadows = x.storage.shadows if type(x) is Tensor else None
        return shadows.get(self) if shadows else None

    def follows(self, x: object) -> bool:
        return self.shadow_of(x) is not None

    def _attach(self, storage: Storage, shadow: object) -> None:
        storage.shadows = {**(storage.shadows or {}), self: shadow}

    def _detach(self, storage: Storage) -> None:
        storage.shadows = {k: x for k, x in storage.shadows.items() if k is not self} or None

    def refuse_in_other_thread(self, storage: Storage) -> None:
        if storage.shadows and self in storage.shadows:
            raise RuntimeError(
                "another thread is taking this array through vmap or jvp, and would not see this "
                "use of it; do the work in that thread"
            )

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        """`pushed`, for an interpreter that may be further down the stack as well."""
        parent = self.parent
        try:
            with self.pushed():
                yield
        finally:
            self.parent = parent

    # Loops and branches are written once for both, in terms of these.

    @abc.abstractmethod
    def can_follow(self, dtype: DType) -> bool: ...

    @abc.abstractmethod
    def parts(self, x: Tensor) -> list[Tensor]:
        """The parent's arrays that stand for `x`, as if it had a shadow."""

    @abc.abstractmethod
    def joined(self, parts: Iterator[Tensor]) -> Tensor:
        """The array for which the next of these `parts` stand. Each fills a storage of its own."""

    def adopted(self, x: Tensor) -> Tensor:
        """A new array of the parent's, which has no shadow."""
        return x
