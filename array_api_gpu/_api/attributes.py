"""The objects behind `x.flags` and `x.flat`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .base import namespace


@dataclass(frozen=True)
class Flags:
    """How an array lies in memory. `flags["C"]` is `flags.c_contiguous`, as in NumPy."""

    c_contiguous: bool
    f_contiguous: bool
    writeable: bool
    aligned: bool = True

    @property
    def contiguous(self) -> bool:
        """Whether the array is row-major and has no gaps."""
        return self.c_contiguous

    @property
    def forc(self) -> bool:
        """Whether the array is row-major or column-major, and has no gaps."""
        return self.c_contiguous or self.f_contiguous

    def __getitem__(self, key: str) -> bool:
        short = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}
        flag = getattr(self, short.get(key) or key.lower(), None)
        if type(flag) is not bool:
            raise KeyError(f"flags: there is no flag {key!r}")
        return flag


class Flat:
    """An array's elements in row-major order, to read, write and iterate over."""

    def __init__(self, base: Any) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self.base.ravel())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.base.ravel().__array__(dtype, copy)

    def copy(self) -> Any:
        """The elements as a new array of one axis."""
        return self.base.flatten()

    def __getitem__(self, key: Any) -> Any:
        return self.base.ravel()[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        """Too few values are repeated, and too many are cut short."""
        xp, x = namespace(), self.base
        if not x.flags.writeable:
            raise ValueError(
                "flat: the array is a broadcast view, so it is read-only; use x.copy()"
            )
        flat = x.ravel()
        if isinstance(value, (list, tuple, range)):
            value = xp.asarray(value, dtype=x.dtype, device=x.device)
        if type(value) is type(x) and value.ndim:
            if not value.size:
                return
            chosen, value = flat[key], value.ravel()
            value = xp.tile(value, (-(-chosen.size // value.size),))[: chosen.size]
            value = value.reshape(chosen.shape)
        flat[key] = value
        if flat.allocation_id != x.allocation_id:
            x[...] = flat.reshape(x.shape)
