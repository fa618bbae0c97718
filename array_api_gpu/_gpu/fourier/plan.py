"""Cut a complex transform into passes, each of which reads and writes the array once.

A length n = a * b takes transforms of length a over terms b apart, a twiddle, and then transforms
of length b. Each pass writes its terms where the next wants them (Stockham), so none transposes.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from ..._core.dtypes import DType, complex_of, real_of
from ..._core.layout import Layout, cached, dense_like
from ..launch import Walk, axes as walk
from . import schedule
from .schedule import Room, Schedule, choose_schedule, prime_factors
from .tables import LOW_ROOTS

LARGEST_PRIME = 127
"""Lengths with a larger factor take Bluestein's way."""
UNROLL_FROM = 1 << 18
"""With fewer complex64 terms in all, or half as many complex128, a transform is quicker than its
launch, and is not worth a compile."""
# A pass over strided lines takes enough neighbours at once to use this many bytes in a row.
_LEAST_RUN = 64
_LOOPED_BYTES = 1 << 15
_LOOPED_THREADS = 256
_LOOPED_RANK = 3

Form: TypeAlias = Literal["plain", "pairs", "twisted", "half"]
"""How a line of n complex terms is stored.

plain    as they are, or only their real parts if the array is real
pairs    as 2n real values
twisted  as the n + 1 leading terms of the spectrum of those 2n real values
half     as the n // 2 + 1 leading terms, for an odd n, the rest being their conjugates
"""


class Side(NamedTuple):
    """The input or the output of a transform along the last axis."""

    form: Form
    dtype: DType
    layout: Layout

    @property
    def step(self) -> int:
        """The distance between two terms."""
        return self.layout.strides[-1] * (2 if self.form == "pairs" else 1)

    def is_across(self, step: int, *line_steps: int) -> bool:
        """Whether the next line is much nearer in memory than the next term."""
        others = [abs(s) for s in (*self.layout.strides[:-1], *line_steps) if s]
        return abs(step) * self.dtype.itemsize >= 32 and min(others, default=math.inf) < abs(step)


@dataclasses.dataclass(eq=False)
class Pass:
    """One launch."""

    template: str
    groups: int
    threads: int
    lines: _Lines
    least_rank: int
    words: dict[str, int]
    options: dict[str, Any]
    twiddles: Schedule | int
    """Whose twiddles it needs: a schedule's, or all the roots of a length."""

    def addressing(self, inputs: Mapping[str, Layout]) -> tuple[dict[str, int], Walk]:
        """The parameters, for a source that is computed from arrays with these layouts."""
        lines, words, strides = self.lines, dict(self.words), dict(self.lines.strides)
        for name, layout in inputs.items():
            strides[name] = tuple(layout.strides[axis] * times for axis, times in lines.moves)
            words[f"{name}_step"] = layout.strides[-1] * lines.source_step
            if lines.source.form == "pairs":
                words[f"{name}_gap"] = layout.strides[-1]
        return words, walk(lines.shape, least_rank=self.least_rank, **strides)


@cached
def lines_like(layout: Layout, length: int) -> Layout:
    """A layout without gaps that has the same order in memory, and a last axis of `length`."""
    return dense_like(layout, (*layout.shape[:-1], length))


@functools.lru_cache(maxsize=1024)
def plan(n: int, source: Side, target: Side, room: Room, native: bool) -> list[Pass] | None:
    """The passes for lines of `n` terms. Between them the terms lie as `lines_like` the target.

    None if `n` has a large prime factor, or if a form needs a whole line in one workgroup and the
    line does not fit.
    """
    factors = prime_factors(n, LARGEST_PRIME)
    if factors is None:
        return None
    size = n * math.prod(source.layout.shape[:-1])
    unroll = native and size * room.itemsize >= 8 * UNROLL_FROM
    least_width = max(_LEAST_RUN // room.itemsize, 1)

    def is_unrolled(length: int) -> bool:
        return unroll and length > 1 and bool(prime_factors(length, schedule.LARGEST_PRIME))

    def fits(length: int, strided: bool) -> bool:
        if is_unrolled(length):
            return length * (least_width if strided else 1) <= room.terms
        return length <= _looped_capacity(room)

    if fits(n, source.is_across(source.step) or target.is_across(target.step)):
        lengths = [n]
    elif {source.form, target.form} <= {"plain", "pairs"}:
        splits = (_share_out(factors, parts) for parts in range(2, len(factors) + 1))
        lengths = next((s for s in splits if all(fits(length, True) for length in s)), factors)
    else:
        return None

    between = Side("plain", complex_of(source.dtype), lines_like(target.layout, n))
    sides = [source, *[between] * (len(lengths) - 1), target]
    passes, done = [], 1
    for length, before, after in zip(lengths, sides, sides[1:]):
        lines = _Lines(n, done, length, before, after)
        passes.append(lines.plan(room, is_unrolled(length), least_width, native))
        done *= length
    return passes


def _share_out(factors: list[int], parts: int) -> list[int]:
    """Products of about equal size."""
    lengths = [1] * parts
    for factor in reversed(factors):
        lengths[lengths.index(min(lengths))] *= factor
    return lengths


def _looped_capacity(room: Room) -> int:
    return min(room.bytes, _LOOPED_BYTES) // (2 * room.itemsize)


class _Lines:
    """The short lines of one pass, which follows passes whose lengths multiply to `done`.

    Term r of line (p, q) moves from `q + done * (p + rest * r)` to `q + done * (r + length * p)`,
    and is turned by the root `done * p * r` of n.
    """

    def __init__(self, n: int, done: int, length: int, source: Side, target: Side) -> None:
        self.length, self.source, self.target = length, source, target
        self.rest = rest = n // (done * length)
        # A move in the source is an axis and a count of elements along it, whatever its strides.
        term, y = 2 if source.form == "pairs" else 1, target.step
        batch = enumerate(zip(source.layout.shape[:-1], target.layout.strides))
        axes = [(size, (axis, 1), stride, 0) for axis, (size, stride) in batch]
        within = [(rest, (-1, done * term), done * length * y, done), (done, (-1, term), y, 0)]
        within = [axis for axis in within if axis[0] > 1]
        axes = sorted(axes + within, key=lambda axis: -abs(axis[2]))
        self.shape = tuple(axis[0] for axis in axes)
        self.moves = [axis[1] for axis in axes]
        self.strides = {
            "y": tuple(axis[2] for axis in axes),
            "turn": tuple(axis[3] for axis in axes),
        }
        self.source_step, self.target_step = done * rest * term, done * y
        x = source.layout.strides[-1]
        self.across = (
            source.is_across(self.source_step * x, *(axis[1][1] * x for axis in within)),
            target.is_across(self.target_step, *(axis[2] for axis in within)),
        )

    def plan(self, room: Room, unrolled: bool, least_width: int, native: bool) -> Pass:
        source, target, length = self.source, self.target, self.length
        count, dtype = math.prod(self.shape), complex_of(source.dtype)
        words = {"count": count, "y_step": self.target_step}
        if target.form == "pairs":
            words["y_gap"] = target.layout.strides[-1]
        options = {
            **common_options(dtype),
            "X": source.dtype,
            "Y": target.dtype,
            "load": source.form,
            "store": target.form,
        }
        if not any(self.across):
            least_width = 1

        if unrolled:
            chosen = choose_schedule(
                length, self.across, min(least_width, room.terms // length), room
            )
            options |= {"schedule": chosen, "turned": self.rest > 1}
            groups, threads = -(-count // chosen.width), chosen.width * chosen.team
            return Pass("fft/unrolled", groups, threads, self, 1, words, options, chosen)

        capacity = _looped_capacity(room)
        # With emulated arithmetic a thread takes up to four terms at once.
        threads, terms = (_LOOPED_THREADS, 1) if native else (_LOOPED_THREADS // 2, 4)
        width = min(max(threads * terms // length, least_width), capacity // length)
        words |= {"length": length, "width": width, "across": self.across[0] + 2 * self.across[1]}
        words["radices0"], words["radices1"] = _packed_radices(length)
        options["capacity"] = capacity
        groups = -(-count // width)
        return Pass("fft/looped", groups, threads, self, _LOOPED_RANK, words, options, length)


def common_options(dtype: DType) -> dict[str, Any]:
    """What `fft/common.wgsl` is rendered from."""
    return {"T": dtype, "R": real_of(dtype), "low_roots": LOW_ROOTS}


def _packed_radices(length: int) -> tuple[int, int]:
    """The radices as the bytes of two words, with the twos joined into fours."""
    factors = prime_factors(length, LARGEST_PRIME) or []
    fours = factors.count(2) // 2
    high, low = divmod(int.from_bytes([4] * fours + factors[2 * fours :], "little"), 1 << 32)
    return low, high
