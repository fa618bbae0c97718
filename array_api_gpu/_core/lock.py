"""A lock that Ctrl-C cannot leave held."""

from __future__ import annotations

import _thread
from typing import Any


class Lock(_thread.RLock):  # type: ignore[misc]
    """A reentrant lock for `with` statements.

    From Python 3.14 on, a signal is handled when an `__enter__` written in C returns, which is
    before the block is guarded. No signal is handled after reading an attribute, or when a function
    written in Python returns, so this one takes the lock in that way.
    """

    __slots__ = ()
    acquired: Any = property(_thread.RLock.acquire)
    """Reading this takes the lock."""

    def __enter__(self) -> bool:  # type: ignore[override]
        return self.acquired
