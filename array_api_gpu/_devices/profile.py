"""The profiler."""

from __future__ import annotations

import json
import os
from pathlib import Path
from types import TracebackType

from .._runtime import recording
from .._runtime.recording import Event
from .domain import live_domains

_TABLE_ROWS = 24


class Profile:
    """What happened on every GPU device during a `with` block. Print it for a table."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        """Each kernel, compilation, transfer and wait, in order."""

    def __enter__(self) -> Profile:
        _catch_up()
        recording.active.append(self.events)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None:
                _catch_up()
        finally:
            recording.active[:] = [each for each in recording.active if each is not self.events]
        if error is None:
            for domain in list(live_domains):
                with domain._backend.lock:
                    if stopwatch := domain._runtime.stopwatch:
                        stopwatch.read()

    def __str__(self) -> str:
        return self.table()

    def table(self, rows: int = _TABLE_ROWS) -> str:
        """Totals for each kind of event, then the longest `rows` of those that share a line."""
        totals: dict[tuple[str, str, str], list[Event]] = {}
        groups: dict[tuple[str, str, str], list[Event]] = {}
        for event in self.events:
            totals.setdefault((event.kind, "(all)", ""), []).append(event)
            place = os.path.basename(event.line)
            groups.setdefault((event.kind, event.name, place), []).append(event)
        longest = sorted(groups.items(), key=lambda group: -_seconds(group[1]))[:rows]
        lines = [f"{'':8} {'calls':>6} {'ms':>9} {'MB':>9} {'GB/s':>6}  {'name':44} line"]
        for (kind, name, place), events in [*totals.items(), *longest]:
            seconds, nbytes = _seconds(events), sum(event.nbytes for event in events)
            rate = f"{nbytes / seconds / 1e9:.0f}" if seconds and nbytes else ""
            lines.append(
                f"{kind:8} {len(events):6} {seconds * 1e3:9.3f} {nbytes / 1e6:9.1f} {rate:>6}  "
                f"{name:44.44} {place}".rstrip()
            )
        return "\n".join(lines)

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a Chrome trace, for Perfetto or `chrome://tracing`.

        Kernels have their measured lengths, and start when they were queued or the GPU fell free.
        """
        origin = gpu_free = self.events[0].start if self.events else 0.0
        entries = []
        for event in self.events:
            start, seconds = event.start, event.seconds or 0.0
            if event.kind == "kernel":
                start = max(start, gpu_free)
                gpu_free = start + seconds
            entries.append(
                {
                    "name": event.name,
                    "cat": event.kind,
                    "ph": "X",
                    "pid": 0,
                    "tid": "GPU" if event.kind == "kernel" else "host",
                    "ts": (start - origin) * 1e6,
                    "dur": seconds * 1e6,
                    "args": {"bytes": event.nbytes, "line": event.line},
                }
            )
        Path(path).write_text(json.dumps({"traceEvents": entries}), encoding="utf-8")


def _catch_up() -> None:
    for domain in list(live_domains):
        domain._backend.catch_up()


def _seconds(events: list[Event]) -> float:
    return sum(event.seconds or 0.0 for event in events)


def profile() -> Profile:
    """Record kernels, compilations, transfers and waits in a `with` block.

    Leaving the block waits for its kernels. Elementwise work that is still deferred then is not
    recorded.
    """
    return Profile()
