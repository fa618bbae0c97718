"""How a workgroup of `fft/unrolled.wgsl` shares out the butterflies of its lines."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.layout import Shape

LARGEST_PRIME = 31
_LARGEST_RADIX = 25
# The bytes of terms in one thread's registers, past which fewer workgroups run at once.
_THREAD_BYTES = {8: 128, 16: 192}
_THREADS_ALONG = 128
_THREADS_ACROSS = 256
# Workgroup memory serves this many bytes at once, if they lie in different banks.
_BANK_BYTES = 128


class Room(NamedTuple):
    """What a workgroup may use, and the size of a term."""

    bytes: int
    threads: int
    itemsize: int

    @property
    def terms(self) -> int:
        """The most terms that it can hold, with their parts taking turns in memory."""
        return 2 * self.bytes // self.itemsize


class ButterflyStage(NamedTuple):
    """Joins `radix` transforms of `done` terms each, in `count` butterflies a line."""

    number: int
    radix: int
    done: int
    count: int  # type: ignore[assignment]
    rounds: int
    """How many butterflies a thread takes."""
    across: bool
    """Whether neighbouring threads take neighbouring lines, and not neighbouring terms."""
    table: int
    """Where the stage's twiddles start: a row of `done` for each power of two below the radix."""

    @property
    def table_rows(self) -> int:
        return (self.radix - 1).bit_length() if self.number else 0


class Trade(NamedTuple):
    """Where terms lie in workgroup memory between two stages. `pad` follows every `block`."""

    block: int
    pad: int
    step: int
    pitch: int
    size: int

    def position(self, term: int) -> int:
        return (term + term // self.block * self.pad) * self.step


class Schedule(NamedTuple):
    """A workgroup takes `width` lines, with a `team` of threads for each."""

    radices: Shape
    width: int
    team: int
    across: tuple[bool, bool]
    """For reading, and for writing."""
    room: Room

    @property
    def length(self) -> int:
        return math.prod(self.radices)

    @property
    def halved(self) -> bool:
        """Whether the real and imaginary parts take turns in workgroup memory."""
        return self.width * self.length * self.room.itemsize > self.room.bytes

    def stages(self) -> list[ButterflyStage]:
        stages, done, table = [], 1, 0
        for number, radix in enumerate(self.radices):
            count = self.length // radix
            across = self.across[0 < number == len(self.radices) - 1]
            stages.append(
                ButterflyStage(number, radix, done, count, -(-count // self.team), across, table)
            )
            table += stages[-1].table_rows * done
            done *= radix
        return stages

    def trades(self, after_last: bool) -> list[Trade]:
        stages = self.stages()
        readers = stages[1:] + stages[-1:] * after_last
        return [self._best_trade(writer, reader) for writer, reader in zip(stages, readers)]

    def _best_trade(self, writer: ButterflyStage, reader: ButterflyStage) -> Trade:
        """The smallest layout of those with the fewest bank conflicts."""
        itemsize = self.room.itemsize // (1 + self.halved)
        banks, block, width = _BANK_BYTES // itemsize, writer.done * writer.radix, self.width
        choices = []
        for pad in range(banks if block < self.length else 1):
            span = self.length // block * (block + pad)
            choices += [Trade(block, pad, step, 1, span * step) for step in range(width, width + 3)]
            pitches = range(span, span + (banks if width > 1 else 0))
            choices += [Trade(block, pad, 1, pitch, pitch * width) for pitch in pitches]
        choices = [trade for trade in choices if trade.size * itemsize <= self.room.bytes]
        _, pad, step, pitch, size = np.array(choices).T[:, :, None]

        threads = np.arange(4 * banks)
        waits = 0
        for stage, run in ((writer, writer.done), (reader, block)):
            b, line = divmod(threads, width) if stage.across else divmod(threads, self.team)[::-1]
            bank = (line * pitch + (b // run * (block + pad) + b % run) * step) % banks
            hits = bank.reshape(len(choices), -1, banks, 1) == np.arange(banks)
            waits += hits.sum(axis=2).max(axis=2).sum(axis=1)
        # A larger layout lets fewer workgroups run at once, so it has to earn its size.
        return choices[int(np.argmin(waits * size[:, 0]))]

    def butterflies(self) -> dict[int, tuple[int, int, bool] | None]:
        """The lengths that need code, with a composite's rows, columns and their being coprime."""
        grids: dict[int, tuple[int, int, bool] | None] = {}
        lengths = list(self.radices)
        for n in lengths:
            splits = [(a, n // a, math.gcd(a, n // a) == 1) for a in range(2, n) if n % a == 0]
            grid = grids[n] = min(splits, key=lambda s: (not s[2], s[0] + s[1]), default=None)
            lengths += grid[:2] if grid else ()
        return grids

    @staticmethod
    def sin(k: int, n: int) -> float:
        """sin(2 pi k / n), from an angle reduced in integers."""
        halves = 2 * k % n
        return math.sin(math.pi * min(halves, n - halves) / n) * (-1) ** (2 * k // n)

    @staticmethod
    def cos(k: int, n: int) -> float:
        return Schedule.sin(4 * k + n, 4 * n)


def prime_factors(n: int, largest: int) -> list[int] | None:
    """The factors in ascending order, or None if one is above `largest`."""
    factors = []
    for prime in range(2, min(largest, n) + 1):
        while n % prime == 0:
            factors.append(prime)
            n //= prime
    return factors if n == 1 else None


@functools.lru_cache(maxsize=1024)
def choose_schedule(
    length: int, across: tuple[bool, bool], least_width: int, room: Room
) -> Schedule:
    """The schedule for a length that is above 1, has small factors and fits `least_width` times."""

    def cost(choice: tuple[Shape, int]) -> tuple[float, int]:
        radices, team = choice
        held = [radix * -(-length // (radix * team)) for radix in radices]
        crowding = max(held) * room.itemsize / _THREAD_BYTES[room.itemsize]
        # A stage is a trade, whatever its radix, and some arithmetic in which idle threads count.
        total = sum(0.5 + 0.5 * terms * team / length for terms in held)
        total += max(crowding - 1, 0) + max(0.5 - crowding, 0)
        if not all(across):  # a team's accesses should fill a memory transaction
            total += max(64 / (team * room.itemsize) - 1, 0)
        return round(total, 6), -team

    most = room.threads // least_width
    radices, team = min(
        (
            (radices, min(-(-length // (radix * rounds)), most))
            for radices in _factorisations(length, length)
            for radix in set(radices)
            for rounds in (1, 2, 3, 4)
        ),
        key=cost,
    )
    threads = _THREADS_ACROSS if any(across) else _THREADS_ALONG
    width = min(threads // team, room.bytes // (length * room.itemsize))
    return Schedule(
        radices, max(1 << max(width, 1).bit_length() - 1, least_width), team, across, room
    )


def _factorisations(n: int, largest: int) -> Iterator[Shape]:
    """Every way to write `n` as a descending product of radices."""
    if n == 1:
        yield ()
    for radix in range(2, min(n, largest, max(LARGEST_PRIME, _LARGEST_RADIX)) + 1):
        if n % radix == 0 and (radix <= _LARGEST_RADIX or prime_factors(radix, radix) == [radix]):
            yield from ((radix, *rest) for rest in _factorisations(n // radix, radix))
