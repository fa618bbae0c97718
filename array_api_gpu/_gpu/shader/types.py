"""How each dtype appears in WGSL."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from ..._core import dtypes
from ..._core.dtypes import DType

_KIND_TRAITS = {
    "b": (),
    "i": ("real", "integer", "signed"),
    "u": ("real", "integer", "unsigned"),
    "f": ("real", "float"),
    "c": ("complex",),
}


def _name(dtype: DType) -> str:
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


NAMES = tuple(map(_name, dtypes.ALL))


class Type:
    """A dtype on one adapter. Templates see these as `T`, `R` and so on."""

    def __init__(self, dtype: DType, table: Types, native: bool) -> None:
        self.dtype = dtype
        self.native = native
        self._table = table
        self.name = _name(dtype)
        self.alias = self.name.capitalize()
        self.kind = dtype.kind
        self.size = dtype.itemsize
        self.bits = 8 * dtype.itemsize
        self.words = max(dtype.itemsize // 4, 1)
        # A narrow type is computed as its 32-bit relative, and has only its storage to itself.
        self.narrow = self.kind != "b" and self.size < 4
        general = ("narrow",) if self.narrow else ("any", *_KIND_TRAITS[self.kind])
        self.traits = {self.name, "native" if native else "emulated", *general}
        # The size of the code for one addition.
        self.cost = (1 if native else 2 if self.kind in "iu" else 24) * (1 + (self.kind == "c"))

    def __str__(self) -> str:
        return self.alias

    @property
    def computed(self) -> Type:
        return self._table[np.dtype(f"{self.kind}4")] if self.narrow else self

    @property
    def real(self) -> Type:
        return self._table[dtypes.real_of(self.dtype)]

    @property
    def complex(self) -> Type:
        return self._table[dtypes.complex_of(self.dtype)]

    @property
    def unsigned(self) -> Type:
        """The type of a component's bits."""
        return self._table[dtypes.UINT64 if self.real.size == 8 else dtypes.UINT32]

    @property
    def info(self) -> Any:
        """NumPy's `finfo` or `iinfo`."""
        return np.finfo(self.dtype) if self.kind in "fc" else np.iinfo(self.dtype)

    def literal(self, value: Any) -> str:
        """A finite constant, as WGSL."""
        if self.kind == "b":
            return "true" if value else "false"
        if self.kind == "c":
            return f"{self.alias}({self.real.literal(value)}, {self.real.literal(0)})"
        if self.kind == "f" and self.size < 8:
            return f"{float(np.float32(value))!r}f"
        if self.kind == "f" and self.native:
            return f"{float(value)!r}lf"
        if self.kind == "f":
            value = int.from_bytes(struct.pack("<d", value), "little")
        elif value != int(value):
            raise ValueError(f"{value} is not a value of {self.name}")
        value = int(value)
        if not self.native:
            return f"Words({value & 0xFFFFFFFF:#x}u, {value >> 32 & 0xFFFFFFFF:#x}u)"
        wide = "l" if self.size == 8 else ""
        if self.kind == "u":
            return f"{value % (1 << self.computed.bits)}{wide}u"
        return f"({value + 1}{wide}i - 1{wide}i)" if value < 0 else f"{value}{wide}i"


class Types(dict[DType, Type]):
    """Every dtype's type. A float64 can be taken apart only through a native 64-bit integer."""

    def __init__(self, *, int64: bool, float64: bool) -> None:
        for dtype in dtypes.ALL:
            wide = dtypes.real_of(dtype).itemsize == 8
            native = not wide or (int64 and (float64 or dtype.kind in "iu"))
            self[dtype] = Type(dtype, self, native)
        self.named = {each.name: each for each in self.values()}
