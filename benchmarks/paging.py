"""Whether arrays of several buffers keep the bandwidth of those in one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .libraries import OURS, Ours
from .measure import seconds_for
from .rows import Measured, Scale, measured


def measurements(scale: Scale, libraries: Sequence[str]) -> Iterator[Measured]:
    ours = Ours()
    xp = ours.xp
    for label, nbytes in (("1 GB", 1 << 30), ("16 GB", 1 << 34)):
        size = scale.length(nbytes // 4)
        x = xp.full(size, 0.5, dtype=xp.float32, device=ours.device)
        xp.evaluate(x)
        assert float(xp.min(x + x)) == 1 and abs(float(xp.sum(x)) / size - 0.5) < 1e-6
        for name, call, passes in (("add", lambda x=x: x + x, 2), ("sum", x.sum, 1)):
            xp.evaluate(call())  # allocates the result
            seconds = {OURS: seconds_for(ours, call)}
            yield measured("paging", f"{name}, {label} float32", seconds, passes * x.nbytes)
    del x, call
    ours.device.domain.release_memory()
