"""The folder that keeps what every new process would otherwise parse again."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path


def cache_folder() -> Path | None:
    """The user's cache folder for this library, or None if it cannot be written."""
    with contextlib.suppress(OSError, RuntimeError):
        usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
        root = os.getenv("XDG_CACHE_HOME") or os.getenv("LOCALAPPDATA") or Path.home() / usual
        folder = Path(root, "array_api_gpu")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Its files are run as code, so a folder that another user could fill is not used.
        status = folder.stat()
        private = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
        if private and os.access(folder, os.W_OK):
            return folder
    return None
