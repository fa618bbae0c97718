"""The objects behind `x.flags` and `x.flat`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .base import namespaces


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


def _comparison(compare: Callable[[Any, Any], Any]) -> Any:
    def method(self: Flat, other: Any) -> Any:
        return compare(
            self.base.reshape(-1), other.base.reshape(-1) if type(other) is Flat else other
        )

    return method


class Flat:
    """An array's elements in row-major order, to read, write and iterate over."""

    __hash__ = None  # type: ignore[assignment]
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __init__(self, base: Any) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self.base.reshape(-1))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.base.ravel().__array__(dtype, copy)

    def copy(self) -> Any:
        """The elements as a new array of one axis."""
        return self.base.flatten()

    def __getitem__(self, key: Any) -> Any:
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        """Too few values are repeated, and too many are cut short."""
        xp, x = namespaces.standard, self.base
        if not x.flags.writeable:
            raise ValueError(
                "flat: the array is a broadcast view, so it is read-only; use x.copy()"
            )
        flat = x.reshape(-1)
        if isinstance(value, (list, tuple, range)):
            value = xp.asarray(value, dtype=x.dtype, device=x.device)
        if type(value) is type(x) and value.ndim:
            if not value.size:
                return
            chosen, value = flat[key], value.reshape(-1)
            value = xp.tile(value, (-(-chosen.size // value.size),))[: chosen.size]
            value = value.reshape(chosen.shape)
        flat[key] = value
        if flat.allocation_id != x.allocation_id:
            x[...] = flat.reshape(x.shape)
