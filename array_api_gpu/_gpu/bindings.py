"""Which of a kernel's arrays share a binding.

Compilers take two bindings for two pieces of memory. FXC, for one, drops a barrier between a store
through one and a load through the other. So the arrays in a buffer that the kernel writes go
through one binding wherever they can.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._core.dtypes import DType
from .._schedule.tasks import Buffer, Region
from .launch import Mode


class Port(NamedTuple):
    """One array of a job."""

    name: str
    mode: Mode
    region: Region
    lanes: int

    @property
    def words(self) -> int:
        """The width of the cells that suit it."""
        return min(max(self.region.dtype.itemsize * self.lanes // 4, 1), 4)

    @property
    def owns_word(self) -> bool:
        """Whether it is written, and narrower than a word, but all that its buffer holds."""
        size = self.region.dtype.itemsize
        is_narrow = self.mode == "write" and self.lanes == 1 and size < 4
        return is_narrow and bool(self.region.buffer.nbytes == size)

    @property
    def atomic(self) -> bool:
        """A lone store to an element that shares its word must be atomic too."""
        narrow = self.region.dtype.itemsize * self.lanes < 4 and not self.owns_word
        return self.mode == "atomic" or (self.mode == "write" and narrow)


class Binding(NamedTuple):
    """How a kernel declares one page: as cells of one, two or four raw words."""

    words: int
    atomic: bool
    writable: bool


class BoundArray(NamedTuple):
    """How a template sees one array."""

    name: str
    dtype: DType
    mode: Mode
    lanes: int
    pages: tuple[int, ...]
    """The number of each page's binding. They are all declared alike."""
    starts_early: bool = False
    """Whether some positions lie before its buffer, as in a slice that was stretched."""
    owns_word: bool = False


class Bindings:
    def __init__(self, ports: Sequence[Port], ordered: bool) -> None:
        """If `ordered`, all elements of one size in a buffer get the narrowest of their cells."""
        self.declared: list[Binding] = []
        self.pages: list[tuple[Buffer, int]] = []
        self._ordered = ordered
        self._written = {x.region.buffer for x in ports if x.mode != "read"}
        self._atomic = {x.region.buffer for x in ports if x.atomic}
        self._ports = ports
        self._numbers: dict[tuple[Buffer, int, int], int] = {}

    def bind(self, port: Port, pages: range) -> BoundArray:
        buffer, dtype = port.region.buffer, port.region.dtype
        words, writable = port.words, buffer in self._written
        if writable and self._ordered:
            peers = [x for x in self._ports if x.region.buffer is buffer]
            words = min([x.words for x in peers if x.region.dtype.itemsize == dtype.itemsize])
        binding = Binding(words, words == 1 and buffer in self._atomic, writable)
        numbers = []
        for page in pages:
            number = new = len(self.pages)
            if writable:
                number = self._numbers.setdefault((buffer, page, words), new)
            if number == new:
                self.pages.append((buffer, page))
                self.declared.append(binding)
            numbers.append(number)
        lowest = port.region.offset + port.region.layout.low
        is_early = type(lowest) is int and lowest < 0
        return BoundArray(
            port.name, dtype, port.mode, port.lanes, tuple(numbers), is_early, port.owns_word
        )
