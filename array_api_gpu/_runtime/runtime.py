"""Everything that one domain owns on its adapter."""

from __future__ import annotations

import atexit
import contextlib
import os
import weakref

from .._core.errors import KernelError
from .._core.lock import Lock
from . import workers
from .adapters import PORTABLE_LIMITS, Adapter
from .memory import Pool
from .native import Connection
from .recording import Stopwatch
from .shared import SharedPool, SharedStaging, SharedStream
from .staging import Staging
from .stream import Stream


class Runtime:
    """A logical device with its stream, pool and staging buffers."""

    def __init__(
        self, adapter: Adapter, *, portable: bool, shared: bool, memory_limit: int | None
    ) -> None:
        self.adapter = adapter
        self.portable = portable
        self.memory_limit = memory_limit
        self.lock = Lock()
        """Held around every use of the stream, the pool and the staging buffers."""
        self.features = frozenset() if portable else adapter.features
        if shared:
            self.features |= {"mappable-primary-buffers"}
        limits = dict(PORTABLE_LIMITS if portable else adapter.limits)
        if "immediates" not in self.features:
            limits["max-immediate-size"] = 0
        # Lets tests reach arrays of several pages with little memory.
        if page_bytes := os.environ.get("ARRAY_API_GPU_PAGE_BYTES"):
            limits["max-storage-buffer-binding-size"] = int(page_bytes)
        self.needs_receipts = adapter.backend == "Metal"
        """Whether work can be cancelled without a report. Other back ends lose the device."""
        for_receipts = {"mappable-primary-buffers"} if self.needs_receipts else set()
        connection = Connection(adapter._handle, self.features | for_receipts, limits)
        self.limits = connection.limits
        self.stream = (SharedStream if shared else Stream)(
            connection, software=adapter.type == "software"
        )
        self.stopwatch = Stopwatch(self.stream) if "timestamp-query" in self.features else None
        least_cap = 4 << 30 if adapter.type == "discrete" else 512 << 20
        pool = SharedPool if shared else Pool
        self.pool = pool(self.stream, limit=memory_limit, least_cap=least_cap)
        mappable = "mappable-primary-buffers" in self.features and not shared
        staging = SharedStaging if shared else Staging
        self.staging = staging(self.stream, adapter.backend, mappable=mappable)
        _runtimes.add(self)

    def complaint_about(self, source: str) -> str | None:
        """What the compiler finds wrong with some WGSL, if anything."""
        connection = self.stream.connection
        try:
            connection.create_pipeline(source, connection.create_layout((), False), 0)
        except KernelError as error:
            return str(error)
        return None


_runtimes: weakref.WeakSet[Runtime] = weakref.WeakSet()


@atexit.register
def _finish_submitted_work() -> None:
    """Drivers crash when they are unloaded under running work.

    This thread keeps the locks, so daemon threads stop and later exit hooks can still read arrays.
    """
    for runtime in list(_runtimes):
        with contextlib.suppress(RuntimeError):
            runtime.stream.connection.check()
            runtime.lock.acquire()
            runtime.stream.exiting = True
            runtime.stream.connection.stop_releasing()
            runtime.stream.wait_until(bool)
    for job in list(workers.unfinished):
        with job:
            pass


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=workers.unfinished.clear)
