"""What a run moved, what it left to the host, and where it waited."""

from __future__ import annotations

import collections
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..._devices.domain import live_domains

_SHOWN_CALLS, _SHOWN_LINES = 6, 3


class Tally(collections.defaultdict[str, list[Any]]):
    """By name, how often something happened, and how long that took."""

    def __init__(self) -> None:
        super().__init__(lambda: [0, 0.0])

    def add(self, name: str, seconds: float) -> None:
        entry = self[name]
        entry[0] += 1
        entry[1] += seconds

    def longest(self, count: int) -> list[str]:
        ranked = sorted(self.items(), key=lambda item: -item[1][1])
        return [f"{name} ({n:,}x, {seconds:.2g} s)" for name, (n, seconds) in ranked[:count]]


on_host, waits = Tally(), Tally()


def note_wait(is_users: Callable[[dict[str, Any]], bool], seconds: float) -> None:
    """Charge a wait to the user's nearest line, which may have called some other library."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_users(frame.f_globals):
        frame = frame.f_back
    if frame:
        waits.add(f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}", seconds)


def _size(nbytes: float) -> str:
    for unit in ("B", "kB", "MB"):
        if nbytes < 999.5:
            return f"{nbytes:.3g} {unit}"
        nbytes /= 1000
    return f"{nbytes:,.1f} GB"


def summary() -> str:
    lines = []
    for domain in list(live_domains):
        stats = domain.stats()
        lines.append(
            f"{stats.dispatches:,} launches on {domain.adapter}; uploaded "
            f"{_size(stats.uploaded_bytes)}, downloaded {_size(stats.downloaded_bytes)}"
        )
    lines = lines or ["no GPU was used"]
    if on_host:
        more = f", and {len(on_host) - _SHOWN_CALLS} more" * (len(on_host) > _SHOWN_CALLS)
        lines.append(f"ran on the host: {', '.join(on_host.longest(_SHOWN_CALLS))}{more}")
    if any(name.startswith("numpy.random.") for name in on_host):
        lines.append("  Seeded draws are NumPy's own; --device-random draws others, and faster.")
    if waits:
        lines.append(f"waited most at: {', '.join(waits.longest(_SHOWN_LINES))}")
        lines.append(
            "  A line waits when it reads values, as `if`, print and plots do. Read less often, "
            "or use whole arrays and np.where."
        )
    return "\n".join(f"array_api_gpu: {line}" for line in lines)
