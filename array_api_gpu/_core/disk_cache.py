"""Keeps on disk what every new process would otherwise parse or measure again.

Some entries are run as code. So each starts with its checksum, and counts as missing if that is
wrong or if another user could have written it.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

import platformdirs

OF_AN_ADAPTER = "adapter "
"""Keys that start so are kept in a folder of their own, which users can delete to try again."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def load(key: str) -> bytes | None:
    """The entry, if there is a sound one."""
    with contextlib.suppress(OSError), _path(key).open("rb") as file:
        checksum, data = file.read(_CHECKSUM_BYTES), file.read()
        if _is_private(os.fstat(file.fileno())) and checksum == _checksum(key, data):
            return data
    return None


def store(key: str, data: bytes) -> None:
    """Replace the entry, where the folder can be written."""
    import tempfile  # which most processes never need

    with contextlib.suppress(OSError):
        path = _path(key)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(_checksum(key, data) + data)
        os.replace(draft.name, path)


def _path(key: str) -> Path:
    folder = platformdirs.user_cache_path("array_api_gpu", appauthor=False)
    for place in (folder, folder / "adapters")[: 1 + key.startswith(OF_AN_ADAPTER)]:
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_private(place.stat()):
            raise PermissionError(place)
    return place / hashlib.sha256(key.encode()).hexdigest()[:32]


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()


def _is_private(status: os.stat_result) -> bool:
    # Windows has no such bits, and keeps other users out of the profile that holds the folder.
    return os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
