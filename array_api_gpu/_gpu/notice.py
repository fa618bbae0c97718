"""The line that tells someone at a terminal or in a notebook why nothing seems to happen."""

from __future__ import annotations

import _thread
import sys
import time

_PATIENCE = 2.0
_TEXT = "array_api_gpu: compiling kernels for this GPU. Later runs will reuse them."


class Notice:
    """It is shown once, when compiling has taken so long without a pause of the same length."""

    def __init__(self) -> None:
        self._spent = self._last = 0.0
        self._is_shown = False

    def wait(self, compiling: _thread.LockType) -> None:
        if self._is_shown:
            return
        start = time.monotonic()
        spent = self._spent if start - self._last < _PATIENCE else 0.0
        if compiling.acquire(timeout=max(_PATIENCE - spent, 0)):
            compiling.release()
            self._last = time.monotonic()
            self._spent = spent + self._last - start
            return
        self._is_shown = True
        if "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()):
            print(_TEXT, file=sys.stderr, flush=True)


NOTICE = Notice()
